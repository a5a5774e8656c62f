"""Linear algebra."""

import torch
from torch.nn import functional

from optest_backends.torch.base import kernel, same_names

_FLOATS = ("float16", "bfloat16", "float32", "float64")

same_names(torch, "matmul outer")
same_names(functional, "linear")
kernel("vecdot", _FLOATS)(lambda x, y, *, axis: torch.linalg.vecdot(x, y, dim=axis))

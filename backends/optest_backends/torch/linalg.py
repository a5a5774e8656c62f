"""Linear algebra."""

import torch
from torch.nn import functional

from optest.dtypes import FLOATS
from optest_backends.torch.base import kernel, same_names

same_names(torch, "matmul outer")
same_names(functional, "linear")
kernel("vecdot", FLOATS)(lambda x, y, *, axis: torch.linalg.vecdot(x, y, dim=axis))

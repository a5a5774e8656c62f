"""The torch and torch_compile backends: PyTorch's own ops and autograd, eager and through inductor."""

from optest_backends.families import import_all
from optest_backends.torch.base import backend, compiled

import_all(__name__)

__all__ = ["backend", "compiled"]

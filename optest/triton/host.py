"""Answers what the Python around a kernel asks about the GPU, or declines the kernel. Neither is the kernel's fault."""

import sys
from typing import Any, NoReturn

import torch
import triton
from triton.backends.compiler import GPUTarget

from optest.errors import Unsupported


def stand_in_for_the_gpu() -> None:
    triton.runtime.driver.set_active(_Driver())
    torch.Tensor.is_cuda = property(_is_cuda)
    if not torch.cuda.is_available():
        # Every use of CUDA begins with this call.
        torch.cuda._lazy_init = _decline_cuda
        torch.cuda.synchronize = lambda device=None: None
        # A negative index makes this guard do nothing.
        torch.cuda.device.__init__ = lambda guard, device: guard.__dict__.update(idx=-1, prev_idx=-1)


class _Driver:
    """Answers the two questions that a module of kernels often asks on import."""

    def get_active_torch_device(self) -> Any:
        return torch.device("cpu")

    def get_current_target(self) -> Any:
        return GPUTarget("interpreter", 0, 32)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise Unsupported(f"the Triton interpreter has no GPU driver to ask for {name}")


def _is_cuda(tensor: Any) -> bool:
    """A module of kernels is told yes. It would otherwise fail an assertion, or pass by falling back on torch."""
    asker = sys._getframe(1).f_globals
    has_kernels = asker.get("triton") is triton and asker.get("__name__", "").partition(".")[0] != "torch"
    return has_kernels or bool(torch._C.TensorBase.is_cuda.__get__(tensor))


def _decline_cuda() -> NoReturn:
    raise Unsupported("the Triton interpreter has no CUDA device: take the device from an input, as in device=x.device")

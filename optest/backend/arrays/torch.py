"""PyTorch's tensors, for `Backend(..., arrays="torch")`."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import torch

from optest.backend.arrays import Arrays, memory_behind
from optest.dtypes import Array, name_of
from optest.errors import Unsupported, UsageError, describe_exception

# Torch raises a plain RuntimeError for each of these, as it does for a backward that is broken.
_NO_DERIVATIVE = re.compile(
    r"derivative for \S+ is not implemented"
    r"|no autograd formula was registered"
    r"|must implement either the backward or vjp method"
    r"|don't support automatic differentiation"
    r"|Can't call numpy\(\) on Tensor that requires grad"
)


class Library(Arrays):
    differentiates = True

    def __init__(self, device: str | None = None) -> None:
        super().__init__(device)
        try:
            torch.zeros(1, device=self.device).cpu()
        except Exception as error:
            cause = describe_exception(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(f"torch {torch.__version__} cannot use the device {self.device!r}: {cause}") from None

    def versions(self) -> dict[str, str]:
        return {"torch": str(torch.__version__)}

    def to_native(self, array: Array) -> Any:
        dtype = getattr(torch, name_of(array))
        if array.size == 0:
            return torch.empty(array.shape, dtype=dtype, device=self.device)
        if min(array.strides, default=0) < 0:
            array = array.copy()  # Torch has no negative strides.
        # The whole allocation goes to the device: copying the view alone would close its gaps and drop its offset.
        memory = memory_behind(array).view(np.uint8)
        storage = torch.tensor(memory, device=self.device).untyped_storage()
        offset = (array.ctypes.data - memory.ctypes.data) // array.itemsize
        strides = [stride // array.itemsize for stride in array.strides]
        return torch.empty(0, dtype=dtype, device=self.device).set_(storage, offset, array.shape, strides)

    def to_numpy(self, native: Any) -> Array:
        tensor = _tensor(native).detach()
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.resolve_neg().view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16))
        return np.asarray(tensor.numpy(force=True))

    def pull_back(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], primals: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        # These share the primals' memory, so the harness sees a write to one.
        inputs = [primal.detach().requires_grad_() for primal in primals]
        try:
            with torch.enable_grad():
                pairs = zip(function(inputs), cotangents, strict=True)
                attached = [(output, cotangent) for output, cotangent in pairs if _tensor(output).requires_grad]
                if not attached:
                    raise Unsupported("no backward kernel, and the result is cut off from autograd")
                outputs, seeds = zip(*attached, strict=True)
                gradients = torch.autograd.grad(outputs, inputs, seeds, materialize_grads=True)
        except RuntimeError as error:
            if missing := _NO_DERIVATIVE.search(str(error)):
                raise Unsupported(f"no backward kernel, and autograd has none: {missing[0]}") from error
            raise
        return list(gradients)


def _tensor(native: Any) -> Any:
    if not isinstance(native, torch.Tensor):
        raise TypeError(f"a {type(native).__name__} is not a torch tensor")
    return native

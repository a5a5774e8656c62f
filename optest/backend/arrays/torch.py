"""PyTorch's tensors, for `Backend(..., arrays="torch")`."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch

from optest.backend.arrays.base import Arrays, is_whole, place
from optest.dtypes import NAMES, NARROW, NARROW_FLOATS, NARROW_INTEGERS, Array, name_of, widen
from optest.errors import Unsupported, UsageError, describe_exception

# Torch raises a plain RuntimeError for each of these, as it does for a backward that is broken.
_NO_DERIVATIVE = re.compile(
    r"derivative for \S+ is not implemented"
    r"|no autograd formula was registered"
    r"|must implement either the backward or vjp method"
    r"|don't support automatic differentiation"
    r"|Can't call numpy\(\) on Tensor that requires grad"
)
_SHARED_WITH_NUMPY = frozenset(NAMES) - {"bfloat16", *NARROW}
_NUMPY_DTYPES = frozenset(getattr(torch, name) for name in _SHARED_WITH_NUMPY)
_FLOAT4 = "float4_e2m1fn"
_PAIRS = "torch packs float4 in pairs, so the last axis must be even and contiguous"


class Library(Arrays):
    copies = True
    negative_strides = False

    def __init__(self, device: str | None = None) -> None:
        # Triton's interpreter runs on the CPU, whatever device the backend names.
        super().__init__("cpu" if os.environ.get("TRITON_INTERPRET") == "1" else device)
        try:
            torch.zeros(1, device=self.device).cpu()
        except Exception as error:
            cause = describe_exception(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(f"torch {torch.__version__} cannot use the device {self.device!r}: {cause}") from None
        self._target = torch.device(self.device)
        self._module = torch.get_device_module(self._target)

    def versions(self) -> dict[str, str]:
        return {"torch": str(torch.__version__)}

    def to_native(self, array: Array) -> Any:
        if not is_whole(array):
            return place(self, array).native
        name = name_of(array)
        if name == _FLOAT4:
            return self.to_native(_in_pairs(array)).view(torch.float4_e2m1fn_x2)
        dtype = getattr(torch, name)
        if name in NARROW_INTEGERS:
            # Torch has next to no op for these, so a kernel views them as 8-bit integers.
            return self.to_native(widen(array)).view(dtype)
        if array.size == 0:
            return torch.empty(array.shape, dtype=dtype, device=self.device)
        if name in _SHARED_WITH_NUMPY:
            return torch.tensor(array, device=self.device)
        storage = torch.tensor(array.reshape(-1).view(np.uint8), device=self.device).untyped_storage()
        return torch.empty(0, dtype=dtype, device=self.device).set_(storage, 0, array.shape)

    def as_strided(self, memory: Any, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Any:
        if memory.dtype == torch.float4_e2m1fn_x2:
            if strides[-1] != 1 or any(each % 2 for each in (shape[-1], offset, *strides[:-1])):
                raise Unsupported(_PAIRS)
            shape, strides = (*shape[:-1], shape[-1] // 2), (*(each // 2 for each in strides[:-1]), 1)
            offset //= 2
        # Tensor.as_strided would give a view in autograd's sense, which has rules of its own for writes.
        return memory.new_empty(0).set_(memory.untyped_storage(), offset, shape, strides)

    def to_numpy(self, native: Any) -> Array:
        if _tensor(native).dtype in _NUMPY_DTYPES:
            return np.asarray(native.numpy(force=True))
        tensor = native.detach()
        name = str(tensor.dtype).removeprefix("torch.")
        if name == "bfloat16":
            return np.asarray(tensor.resolve_neg().view(torch.int16).numpy(force=True).view(name))
        if name in NARROW_INTEGERS:
            return np.asarray(tensor.view(torch.uint8).numpy(force=True) & 0xF).view(name)
        if name in NARROW_FLOATS:
            return np.asarray(tensor.view(torch.uint8).numpy(force=True).view(name))
        if tensor.dtype == torch.float4_e2m1fn_x2:
            pairs = np.atleast_1d(tensor.view(torch.uint8).numpy(force=True))
            halves = np.stack([pairs & 0xF, pairs >> 4], axis=-1)
            return halves.reshape(*pairs.shape[:-1], 2 * pairs.shape[-1]).view(_FLOAT4)
        return np.asarray(tensor.numpy(force=True))

    def shares_memory(self, first: Any, second: Any) -> bool:
        if first.device != second.device or not first.numel():
            return False
        storage = second.untyped_storage()
        return bool(0 <= first.data_ptr() - storage.data_ptr() < storage.nbytes())

    def on_device(self) -> AbstractContextManager[object]:
        # Triton, and any kernel that asks for the current stream, launches on the current device.
        if self._target.type == "cpu" or self._module.device_count() == 1:
            return nullcontext()
        selected: AbstractContextManager[object] = self._module.device(self._target)
        return selected

    def synchronize(self) -> None:
        self._module.synchronize()

    def writable(self, traced: Any) -> Any:
        # Autograd refuses a write to a leaf. This is no leaf, and has the same memory and strides.
        return traced.detach().copy_(traced)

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


def _in_pairs(array: Array) -> Array:
    """As float4_e2m1fn_x2 holds them: two neighbours in a byte, the first in the low bits."""
    if not array.ndim or array.shape[-1] % 2:
        raise Unsupported(_PAIRS)
    bits = array.view(np.uint8)
    return np.asarray(bits[..., ::2] | bits[..., 1::2] << 4)


def _tensor(native: Any) -> Any:
    if not isinstance(native, torch.Tensor):
        raise TypeError(f"a {type(native).__name__} is not a torch tensor")
    return native

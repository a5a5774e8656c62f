"""Paddle's tensors, for `Backend(..., arrays="paddle")`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import paddle

from optest.backend.arrays.base import Arrays, is_whole, place
from optest.dtypes import NARROW, Array, name_of
from optest.errors import Unsupported, UsageError, describe_exception

_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")


class Library(Arrays):
    def __init__(self, device: str | None = None) -> None:
        super().__init__(device)
        try:
            self.place = paddle.device._convert_to_place(self.device.replace("cuda", "gpu"))
            paddle.to_tensor(0, place=self.place).numpy()
        except Exception as error:
            cause = describe_exception(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(f"Paddle {paddle.__version__} cannot use the device {self.device!r}: {cause}") from None

    def versions(self) -> dict[str, str]:
        return {"paddlepaddle": paddle.__version__}

    def to_native(self, array: Array) -> Any:
        if not is_whole(array):
            return place(self, array).native
        if name_of(array) in _FLOAT8:
            return paddle.to_tensor(array.view(np.int8), place=self.place).view(getattr(paddle, name_of(array)))
        return paddle.to_tensor(_for_paddle(array), place=self.place)

    def as_strided(self, memory: Any, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Any:
        return paddle.as_strided(memory, shape, strides, offset * memory.element_size())

    def to_numpy(self, native: Any) -> Array:
        array, name = _tensor(native).numpy(), str(native.dtype).removeprefix("paddle.")
        return np.asarray(array.view(name) if name in ("bfloat16", *_FLOAT8) else array)

    def shares_memory(self, first: Any, second: Any) -> bool:
        return bool(first.size and first._is_shared_buffer_with(second))

    def on_device(self) -> AbstractContextManager[object]:
        selected: AbstractContextManager[object] = paddle.device.device_guard(self.place)
        return selected

    def synchronize(self) -> None:
        if not isinstance(self.place, paddle.CPUPlace):
            paddle.device.synchronize(self.place)

    def writable(self, traced: Any) -> Any:
        # Autograd refuses a write to a leaf.
        return traced.clone()

    def pull_back(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], primals: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        # These share the primals' memory, so the harness sees a write to one.
        inputs = [primal.detach() for primal in primals]
        for each in inputs:
            each.stop_gradient = False
        with paddle.enable_grad():
            pairs = zip(function(inputs), cotangents, strict=True)
            attached = [(output, cotangent) for output, cotangent in pairs if not _tensor(output).stop_gradient]
            if not attached:
                raise Unsupported("no backward kernel, and the result is cut off from autograd")
            outputs, seeds = zip(*attached, strict=True)
            _require_same_shapes(outputs, seeds)
            gradients = paddle.grad(list(outputs), inputs, list(seeds), allow_unused=True)
        return [
            self.to_native(np.zeros(each.shape, self.to_numpy(each).dtype)) if gradient is None else gradient
            for each, gradient in zip(inputs, gradients, strict=True)
        ]


def _require_same_shapes(outputs: Sequence[Any], cotangents: Sequence[Any]) -> None:
    """Paddle does not check this, and its backward kernels read past the end of a cotangent that is too small."""
    for output, cotangent in zip(outputs, cotangents, strict=True):
        if tuple(output.shape) != tuple(cotangent.shape):
            raise ValueError(f"the forward's result has shape {tuple(output.shape)}, not {tuple(cotangent.shape)}")


def _for_paddle(array: Array) -> Array:
    """Paddle takes and gives bfloat16 as the uint16 of the same bits, so a true uint16 cannot be passed."""
    if name_of(array) in ("uint16", "uint32", "uint64", *NARROW):
        raise Unsupported(f"Paddle takes no {name_of(array)} arrays")
    return array.view(np.uint16) if name_of(array) == "bfloat16" else array


def _tensor(native: Any) -> Any:
    if not isinstance(native, paddle.Tensor):
        raise TypeError(f"a {type(native).__name__} is not a Paddle tensor")
    return native

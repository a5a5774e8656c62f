"""Paddle's tensors, for `Backend(..., arrays="paddle")`."""

from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import paddle

from optest.backend.arrays import Arrays, memory_behind
from optest.dtypes import Array, name_of
from optest.errors import Unsupported, UsageError, describe_exception


class Library(Arrays):
    differentiates = True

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
        owner = memory_behind(array)
        if array.size == 0 or (array.flags.c_contiguous and array.nbytes == owner.nbytes):
            return self._copy(array)
        # The whole allocation goes to the device: copying the view alone would close its gaps and drop its offset.
        memory = owner.view(array.dtype)
        strides = [stride // array.itemsize for stride in array.strides]
        return paddle.as_strided(self._copy(memory), array.shape, strides, array.ctypes.data - memory.ctypes.data)

    def _copy(self, array: Array) -> Any:
        return paddle.to_tensor(for_paddle(array), place=self.place)

    def to_numpy(self, native: Any) -> Array:
        return from_paddle(_tensor(native).numpy())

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
            require_same_shapes(outputs, seeds)
            gradients = paddle.grad(list(outputs), inputs, list(seeds), allow_unused=True)
        return [
            self._copy(np.zeros_like(self.to_numpy(each))) if gradient is None else gradient
            for each, gradient in zip(inputs, gradients, strict=True)
        ]


def require_same_shapes(outputs: Sequence[Any], cotangents: Sequence[Any]) -> None:
    """Paddle does not check this, and its backward kernels read past the end of a cotangent that is too small."""
    for output, cotangent in zip(outputs, cotangents, strict=True):
        if tuple(output.shape) != tuple(cotangent.shape):
            raise ValueError(f"the forward's result has shape {tuple(output.shape)}, not {tuple(cotangent.shape)}")


def for_paddle(array: Array) -> Array:
    """Paddle takes and gives bfloat16 as the uint16 of the same bits, so a true uint16 cannot be passed."""
    if name_of(array) in ("uint16", "uint32", "uint64"):
        raise Unsupported(f"Paddle takes no {name_of(array)} arrays")
    return array.view(np.uint16) if name_of(array) == "bfloat16" else array


def from_paddle(array: Array) -> Array:
    return array.view(ml_dtypes.bfloat16) if array.dtype == np.uint16 else array


def _tensor(native: Any) -> Any:
    if not isinstance(native, paddle.Tensor):
        raise TypeError(f"a {type(native).__name__} is not a Paddle tensor")
    return native

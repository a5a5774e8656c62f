"""CuPy arrays, for `Backend(arrays="cupy")`. CuPy has no autodiff, and bfloat16 only from version 14."""

from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np

from optest.backend.arrays.base import Arrays, is_whole, place
from optest.dtypes import NARROW, Array, name_of
from optest.errors import Unsupported, UsageError


class Library(Arrays):
    copies = True

    def __init__(self, device: str | None = None) -> None:
        super().__init__(device or "cuda")
        kind, _, number = self.device.partition(":")
        if kind != "cuda":
            raise UsageError(f"CuPy has no device {self.device!r}. Give cuda or cuda:N.")
        try:
            self._target = cupy.cuda.Device(int(number or 0))
            self._target.synchronize()
        except (ValueError, cupy.cuda.runtime.CUDARuntimeError) as error:
            raise UsageError(f"CuPy has no device {self.device!r}: {error}") from None

    def versions(self) -> dict[str, str]:
        return {"cupy": cupy.__version__}

    def to_native(self, array: Array) -> Any:
        if name_of(array) in NARROW:
            raise Unsupported(f"CuPy has no {name_of(array)}")
        if not is_whole(array):
            return place(self, array).native
        with self._target:
            return cupy.asarray(array, blocking=True)

    def as_strided(self, memory: Any, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Any:
        size = memory.itemsize
        return cupy.ndarray(shape, memory.dtype, memory.data + offset * size, tuple(each * size for each in strides))

    def to_numpy(self, native: Any) -> Array:
        if not isinstance(native, cupy.ndarray):
            raise TypeError(f"a {type(native).__name__} is not a CuPy array")
        return np.asarray(cupy.asnumpy(native))

    def shares_memory(self, first: Any, second: Any) -> bool:
        return bool(cupy.may_share_memory(first, second))

    def on_device(self) -> AbstractContextManager[object]:
        selected: AbstractContextManager[object] = self._target
        return selected

    def synchronize(self) -> None:
        self._target.synchronize()

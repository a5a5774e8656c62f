"""CuPy arrays, for `Backend(arrays="cupy")`. CuPy has no autodiff, and bfloat16 only from version 14."""

from typing import Any

import cupy
import numpy as np
from numpy.lib.array_utils import byte_bounds

from optest.backend.arrays import Arrays, memory_behind
from optest.dtypes import Array
from optest.errors import UsageError


class Library(Arrays):
    def __init__(self, device: str | None = None) -> None:
        super().__init__(device or "cuda")
        kind, _, number = self.device.partition(":")
        if kind != "cuda":
            raise UsageError(f"CuPy has no device {self.device!r}. Give cuda or cuda:N.")
        try:
            cupy.cuda.Device(int(number or 0)).use()
        except (ValueError, cupy.cuda.runtime.CUDARuntimeError) as error:
            raise UsageError(f"CuPy has no device {self.device!r}: {error}") from None

    def versions(self) -> dict[str, str]:
        return {"cupy": cupy.__version__}

    def to_native(self, array: Array) -> Any:
        if array.flags.c_contiguous and array.base is None:
            return cupy.asarray(array, blocking=True)
        # cupy.asarray packs a view, so the memory behind it is copied whole and viewed in the same way.
        owner = memory_behind(array)
        memory = cupy.asarray(owner, blocking=True)
        offset = array.ctypes.data - byte_bounds(owner)[0]
        return cupy.ndarray(array.shape, array.dtype, memory.data + offset, array.strides)

    def to_numpy(self, native: Any) -> Array:
        if not isinstance(native, cupy.ndarray):
            raise TypeError(f"a {type(native).__name__} is not a CuPy array")
        return np.asarray(cupy.asnumpy(native))

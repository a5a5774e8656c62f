"""Tensors on the device, and how kernels load and store their elements.

Device code computes in four types: float32 (the half types too), float64, int64 (every integer) and bool.
bfloat16 travels as its uint16 bits.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

from optest import Unsupported
from optest_backends.arguments import Array
from optest_backends.numba_cuda import runtime
from optest_backends.numba_cuda.devmath import identity
from optest_backends.numba_cuda.runtime import (
    bits_to_float,
    by_element_type,
    by_type,
    device,
    float_to_bits,
    float_to_half,
    half_to_float,
)

Shape = tuple[int, ...]
DType = np.dtype[Any]

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
_COMPUTED_AS: dict[DType, Any] = {
    **dict.fromkeys((np.dtype(np.float16), BFLOAT16, np.dtype(np.float32)), np.float32),
    np.dtype(np.float64): np.float64,
    **dict.fromkeys(map(np.dtype, (np.int8, np.int32, np.int64)), np.int64),
    np.dtype(np.bool_): np.bool_,
}
_BFLOAT16_NAN = 0x7FC0


@dataclass(frozen=True)
class Tensor:
    """A C-contiguous array on the device. Kernels get `data`, which is flat."""

    data: Any
    shape: Shape
    dtype: DType

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def reshape(self, shape: Shape) -> "Tensor":
        return replace(self, shape=tuple(shape))


def compute_type(dtype: Any) -> Any:
    """The NumPy scalar type in which `load` gives the elements of `dtype`."""
    if np.dtype(dtype) not in _COMPUTED_AS:
        raise Unsupported(f"no kernels for {dtype}")
    return _COMPUTED_AS[np.dtype(dtype)]


def is_float(dtype: Any) -> bool:
    return compute_type(dtype) in (np.float32, np.float64)


def total_dtype(dtype: DType) -> DType:
    """The dtype of a sum or a product: integers give int64."""
    return dtype if is_float(dtype) else np.dtype(np.int64)


def _stored_as(dtype: DType) -> DType:
    compute_type(dtype)  # Declines what the kernels cannot load.
    return np.dtype(np.uint16) if dtype == BFLOAT16 else dtype


def upload(array: Array | Tensor) -> Tensor:
    if isinstance(array, Tensor):
        return array
    flat = array.flatten()  # A copy: one element counts as contiguous whatever its stride.
    return Tensor(runtime.to_device(flat.view(_stored_as(flat.dtype))), array.shape, flat.dtype)


def empty(shape: Shape, dtype: Any) -> Tensor:
    dtype = np.dtype(dtype)
    return Tensor(runtime.allocate(math.prod(shape), _stored_as(dtype)), tuple(shape), dtype)


def download(tensor: Tensor) -> Array:
    return runtime.to_host(tensor.data).view(tensor.dtype).reshape(tensor.shape)


@device
def _from_bfloat16(bits: Any) -> Any:
    return bits_to_float(int(bits) << 16)


@device
def _to_bfloat16(value: Any) -> Any:
    if value != value:
        return np.uint16(_BFLOAT16_NAN)
    bits = int(float_to_bits(value))
    return np.uint16((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)  # To the nearest, ties to even.


def _storing(convert: Any) -> Any:
    @device
    def store_as(array: Any, index: Any, value: Any) -> None:
        array[index] = convert(value)

    return store_as


widen = by_type(
    {
        np.float16: half_to_float,
        np.uint16: _from_bfloat16,
        **dict.fromkeys((np.int8, np.int32), np.int64),
        **dict.fromkeys((np.float32, np.float64, np.int64, np.bool_), identity),
    }
)
"""widen(element): a stored element in its compute type."""

store = by_element_type(
    {
        np.float16: _storing(device(lambda value: float_to_half(np.float32(value)))),
        np.uint16: _storing(device(lambda value: _to_bfloat16(np.float32(value)))),
        **{kind: _storing(kind) for kind in (np.float32, np.float64, np.int8, np.int32, np.int64, np.bool_)},
    }
)
"""store(array, index, value): floats are rounded to the nearest, and integers wrap."""


@device
def load(array: Any, index: Any) -> Any:
    return widen(array[index])

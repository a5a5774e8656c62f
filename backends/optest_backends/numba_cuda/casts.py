"""Conversions between dtypes, each rounded once."""

from typing import Any

import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.memory import DType, Tensor, compute_type, is_float
from optest_backends.numba_cuda.runtime import bits_to_float, device, float_to_bits
from optest_backends.numba_cuda.templates import Elementwise, convert

_EXACT_IN_FLOAT32 = 2**24


@device
def _float_to_odd(x: Any) -> Any:
    """float64 to float32, truncated, with the last bit set if inexact. Rounding that to a half type rounds once."""
    nearest = np.float32(x)
    if np.float64(nearest) == x or x != x:
        return nearest
    truncated = int(float_to_bits(nearest)) - (1 if abs(np.float64(nearest)) > abs(x) else 0)
    return bits_to_float(truncated | 1)


@device
def _integer_to_odd(x: Any) -> Any:
    dropped = 0
    while not -_EXACT_IN_FLOAT32 <= x >> dropped < _EXACT_IN_FLOAT32:
        dropped += 1
    kept = x >> dropped << dropped
    return np.float32(x if kept == x else kept | 1 << dropped)


@device
def _saturate(x: Any, lowest: Any, highest: Any) -> Any:
    """As CUDA's cvt does it, with NaN as 0."""
    if x != x:
        return np.int64(0)
    if x <= like(x, lowest):
        return lowest
    return highest if x >= like(x, highest) else np.int64(x)


_from_float64 = Elementwise(_float_to_odd)
_from_integer = Elementwise(_integer_to_odd)
_to_integer = Elementwise(_saturate)
_to_bool = Elementwise(device(lambda x: x != like(x, 0)), "cast.to_bool")


def _cast(x: Array, dtype: DType) -> Tensor:
    source = compute_type(x.dtype)
    if dtype.kind == "b":
        return _to_bool(x, dtype=dtype)
    if dtype.kind == "i" and is_float(x.dtype):
        limits = np.iinfo(dtype)
        return _to_integer(x, dtype=dtype, scalars=(np.int64(limits.min), np.int64(limits.max)))
    if is_float(dtype) and dtype.itemsize == 2 and source in (np.float64, np.int64):
        return (_from_float64 if source is np.float64 else _from_integer)(x, dtype=dtype)
    return convert(x, dtype=dtype)


@forward("cast")
def cast(x: Array, *, out_dtype: str) -> Tensor:
    require(out_dtype in np.sctypeDict, f"unknown dtype {out_dtype!r}")
    return _cast(x, np.dtype(out_dtype))


@backward("cast")
def cast_gradient(dout: Array, x: Array, *, out_dtype: str) -> Tensor:
    return _cast(dout, x.dtype)

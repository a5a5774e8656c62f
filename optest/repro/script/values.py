"""Writes arrays as Python source, briefly and exactly."""

import zlib
from base64 import b64encode
from textwrap import wrap
from typing import Any

import numpy as np

from optest.backend.arrays.base import geometry, is_whole, memory_behind
from optest.cases.layouts import lay_out
from optest.dtypes import NARROW, NARROW_FLOATS, Array, is_float, name_of
from optest.oracle.evidence import show

_MOST_LISTED = 48
_MOST_EXCEPTIONS = 8
_LINE = 112


def background(array: Array) -> tuple[Any, list[tuple[int, ...]]] | None:
    """The value of nearly all elements, and where the others are; None if there is no such value."""
    flat = array.ravel()
    bits = flat.view(f"uint{8 * array.itemsize}")
    _, firsts, counts = np.unique(bits, return_index=True, return_counts=True)
    if not array.size or array.size - counts.max() > min(_MOST_EXCEPTIONS, array.size // 4):
        return None
    usual = firsts[counts.argmax()]
    return flat[usual], [tuple(index) for index in np.argwhere((bits != bits[usual]).reshape(array.shape)).tolist()]


def dtype_source(dtype: str) -> str:
    return f"ml_dtypes.{dtype}" if dtype in ("bfloat16", *NARROW) else f"np.{dtype}"


def array_source(array: Array, layout: str = "", *, writable: bool = False) -> str:
    view = lay_out(array, layout, writable=writable)
    if is_whole(view):
        return _contiguous(array)
    strides, offset = geometry(view)
    return f"strided({_contiguous(array)}, {strides=}, {offset=}, size={memory_behind(view).size})"


def _contiguous(array: Array) -> str:
    dtype = dtype_source(name_of(array))

    def number(value: Any) -> str:
        sign = "-" if is_float(array) and np.isnan(value) and np.signbit(value) else ""
        # In full, since ml_dtypes misrounds a number that is only near e8m0's smallest value.
        return sign + (repr(float(value)) if name_of(array) in NARROW_FLOATS else show(value, name_of(array)))

    def nested(part: Any) -> str:
        return f"[{', '.join(map(nested, part))}]" if np.ndim(part) else number(part[()])

    if not array.size:
        return f"np.empty({array.shape}, {dtype})"
    if array.size > _MOST_EXCEPTIONS and (sparse := background(array)):
        usual, places = sparse
        full = f"np.full({array.shape}, {number(usual)}, {dtype})"
        others = ", ".join(f"{index}: {number(array[index])}" for index in places)
        return f"put({full}, {{{others}}})" if places else full
    if array.size <= _MOST_LISTED:
        return f"np.array({nested(array)}, {dtype})"
    lines = wrap(b64encode(zlib.compress(array.tobytes())).decode(), _LINE)
    return f"unpack({array.shape}, {dtype}, (\n" + "".join(f'    "{line}"\n' for line in lines) + "))"

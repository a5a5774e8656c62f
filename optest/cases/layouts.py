"""The ways in which the same values can lie in memory."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided

from optest.dtypes import Array, is_float


def _padding(shape: tuple[int, ...], like: Array) -> Array:
    """Memory around a view, filled so that a kernel which reads it gets a wrong answer."""
    return np.full(shape, np.nan if is_float(like) else 101, like.dtype)


def _filled(view: Array, values: Array) -> Array:
    view[...] = values
    return view


def _strided(array: Array) -> Array:
    return _filled(_padding((*array.shape[:-1], 2 * array.shape[-1]), array)[..., ::2], array)


def _padded_rows(array: Array) -> Array:
    return _filled(_padding((*array.shape[:-1], array.shape[-1] + 3), array)[..., :-3], array)


def _offset(array: Array) -> Array:
    return _filled(_padding((array.size + 2,), array)[1:-1].reshape(array.shape), array)


def _broadcast(array: Array) -> Array:
    if not np.array_equal(array, repeat_first(array), equal_nan=is_float(array)):
        return array.copy()
    # The whole array stays allocated behind the view, so a kernel that ignores strides reads no foreign memory.
    memory = _padding(array.shape, array)
    memory[:1] = array[:1]
    return as_strided(memory, array.shape, (0, *memory.strides[1:]))


def repeat_first(array: Array) -> Array:
    """Values that the broadcast layout can hold."""
    return np.repeat(array[:1], len(array), axis=0)


LAYOUTS: dict[str, tuple[int, Callable[[Array], Array]]] = {
    "transposed": (2, lambda array: array.copy(order="F")),
    "strided": (1, _strided),
    "reversed": (1, lambda array: np.flip(np.flip(array).copy())),
    "broadcast": (1, _broadcast),
    "offset": (1, _offset),
    "padded-rows": (2, _padded_rows),
    "channels-last": (3, lambda array: np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)),
}
"""Each layout, with the lowest rank at which it differs from the others."""


def lay_out(array: Array, layout: str = "") -> Array:
    """A private, writable copy of `array`: contiguous, or in `layout`."""
    if layout and array.size and array.ndim >= LAYOUTS[layout][0]:
        return LAYOUTS[layout][1](array)
    return array.copy()

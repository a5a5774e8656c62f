"""The ways in which the same values can lie in memory."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from optest.dtypes import DTYPES, Array

# Elements after a contiguous array that a kernel writes to. A tile that is stored without a mask lands here.
_GUARD = 128


@cache
def padding_of(dtype: np.dtype[Any]) -> Array:
    """What the memory around a view is filled with, so that a kernel which reads it gets a wrong answer."""
    form = DTYPES[dtype.name]
    return np.array(np.nan if form.has_nan else min(101, form.max), dtype)


def _padding(shape: tuple[int, ...], like: Array) -> Array:
    return np.full(shape, padding_of(like.dtype))


def poison_for(right: Array) -> Array:
    """An array like `right` that differs from it everywhere, so that an element which is never written is wrong."""
    poison = _padding(right.shape, right)
    same = (poison == right) | (right != right)
    poison[same] = 0 if right.dtype == bool else 1
    return poison


def view_of(memory: Array, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Array:
    """A view into flat memory. The strides and the offset count elements."""
    return np.ndarray(
        shape, memory.dtype, memory, offset * memory.itemsize, [each * memory.itemsize for each in strides]
    )


def _filled(view: Array, values: Array) -> Array:
    view[...] = values
    return view


def _swapped(first: int, second: int) -> Callable[[Array], Array]:
    return lambda array: array.swapaxes(first, second).copy().swapaxes(first, second)


def _strided(array: Array) -> Array:
    return _filled(_padding((*array.shape[:-1], 2 * array.shape[-1]), array)[..., ::2], array)


def _padded_rows(array: Array) -> Array:
    return _filled(_padding((*array.shape[:-1], array.shape[-1] + 3), array)[..., :-3], array)


def _half_rows(array: Array) -> Array:
    return _filled(_padding((*array.shape[:-1], 2 * array.shape[-1]), array)[..., array.shape[-1] :], array)


def _padded_batches(array: Array) -> Array:
    return _filled(_padding((len(array), array.shape[1] + 1, *array.shape[2:]), array)[:, :-1], array)


def _offset(array: Array) -> Array:
    return _filled(_padding((array.size + 2,), array)[1:-1].reshape(array.shape), array)


BROADCASTS = {"broadcast": slice(0, 1), "broadcast-last": slice(-1, None), "broadcast-all": slice(None)}
"""The layouts that hold only repeated values, each with the axes whose stride is 0."""


def _first_entries(array: Array, layout: str) -> Array:
    index = [slice(None)] * array.ndim
    index[BROADCASTS[layout]] = [slice(1)] * len(index[BROADCASTS[layout]])
    return np.asarray(array[tuple(index)])


def _broadcast(layout: str, array: Array) -> Array:
    first, bits = _first_entries(array, layout), f"uint{8 * array.itemsize}"
    if (array.view(bits) != first.view(bits)).any():
        return array.copy()
    # The whole array stays allocated behind the view, so a kernel that ignores strides reads no foreign memory.
    memory = _padding((array.size,), array)
    strides = list(_filled(memory[: first.size].reshape(first.shape), first).strides)
    strides[BROADCASTS[layout]] = [0] * len(strides[BROADCASTS[layout]])
    return np.ndarray(array.shape, array.dtype, memory, 0, strides)


def held_in(layout: str, array: Array) -> Array:
    """Values that the layout can hold: `array` itself, unless it is a broadcast."""
    if layout not in BROADCASTS:
        return array
    return np.broadcast_to(_first_entries(array, layout), array.shape).copy()


LAYOUTS: dict[str, tuple[int, Callable[[Array], Array]]] = {
    "transposed": (2, lambda array: array.copy(order="F")),
    "strided": (1, _strided),
    "reversed": (1, lambda array: np.flip(np.flip(array).copy())),
    "broadcast": (1, partial(_broadcast, "broadcast")),
    "offset": (1, _offset),
    "padded-rows": (2, _padded_rows),
    "channels-last": (3, lambda array: np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)),
    "half-rows": (2, _half_rows),
    "last-two-swapped": (3, _swapped(-2, -1)),
    "outer-two-swapped": (3, _swapped(-3, -2)),
    "padded-batches": (3, _padded_batches),
    "broadcast-last": (2, partial(_broadcast, "broadcast-last")),
    "broadcast-all": (2, partial(_broadcast, "broadcast-all")),
}
"""Each layout, with the lowest rank at which it differs from the others."""


def lay_out(array: Array, layout: str = "", *, writable: bool = False) -> Array:
    """A private copy of `array`: contiguous, or in `layout`.

    One that is `writable` is meant to be written to. It is never broadcast, since its rows would be one and the same
    memory, and if it is contiguous there is padding after it.
    """
    if layout and array.size and array.ndim >= LAYOUTS[layout][0] and not (writable and layout in BROADCASTS):
        return LAYOUTS[layout][1](array)
    if writable and array.size:
        return np.concatenate([array, _padding((_GUARD,), array)], axis=None)[: array.size].reshape(array.shape)
    return array.copy()

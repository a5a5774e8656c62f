"""Ops that treat elements by their distance from an edge or a diagonal: pad, roll, tril and triu."""

import math
from typing import Any

from optest_backends.arguments import Array, Axes, one_axis, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.gathers import NOWHERE, Gather, PerElement, coordinates, resized_along
from optest_backends.numba_cuda.memory import Tensor, compute_type, load, upload
from optest_backends.numba_cuda.runtime import device

_MODES = ("constant", "reflect", "edge", "wrap")
_CONSTANT, _REFLECT, _EDGE, _WRAP = range(len(_MODES))


@Gather
@device
def _shifted(index: Any, size: Any, padded: Any, inner: Any, before: Any, mode: Any) -> Any:
    outer, position, lane = coordinates(index, padded, inner)
    position -= before
    if not 0 <= position < size:
        if mode == _CONSTANT:
            return NOWHERE
        edge = 0 if position < 0 else size - 1
        position = edge if mode == _EDGE else 2 * edge - position if mode == _REFLECT else position % size
    return (outer * size + position) * inner + lane


@device
def _copies(position: Any, size: Any, padded: Any, before: Any, mode: Any) -> Any:
    """Where the padding before and after repeats an element: two spans of the padded axis, which may overshoot it."""
    if mode == _EDGE:
        return (0, before if position == 0 else 0), (before + size, padded if position == size - 1 else 0)
    if mode == _REFLECT:
        early, late = before - position, before + 2 * (size - 1) - position
    else:
        early, late = before + position - size, before + position + size
    return (early, early + 1), (late, late + 1)


@PerElement
@device
def _unpadded(index: Any, dout: Any, size: Any, padded: Any, inner: Any, before: Any, mode: Any) -> Any:
    outer, position, lane = coordinates(index, size, inner)
    line = outer * padded * inner + lane
    part = load(dout, line + (before + position) * inner)
    if mode != _CONSTANT:
        early, late = _copies(position, size, padded, before, mode)
        for copy in range(max(early[0], 0), min(early[1], before)):
            part += load(dout, line + copy * inner)
        for copy in range(max(late[0], before + size), min(late[1], padded)):
            part += load(dout, line + copy * inner)
    return part


def _padded_axes(pad_width: list[list[int]]) -> list[int]:
    return [axis for axis, widths in enumerate(pad_width) if any(widths)]


@forward("pad")
def pad(x: Array, *, pad_width: list[list[int]], mode: str, value: float) -> Tensor:
    require(mode in _MODES, f"unknown mode {mode!r}")
    require([len(widths) for widths in pad_width] == [2] * x.ndim, "pad_width needs a [before, after] for each axis")
    out = upload(x)
    for axis in _padded_axes(pad_width):
        size, widths = x.shape[axis], pad_width[axis]
        widest = {"reflect": size - 1, "wrap": size, "edge": math.inf if size else 0}.get(mode, math.inf)
        require(min(widths) >= 0 and max(widths) <= widest, f"an axis of size {size} cannot be padded by {widths}")
        padded, inner = size + sum(widths), math.prod(x.shape[axis + 1 :])
        shape = resized_along(out.shape, axis, padded)
        out = _shifted(out, shape, size, padded, inner, widths[0], _MODES.index(mode), fill=value)
    return out


@backward("pad")
def pad_grad(dout: Array, x: Array, *, pad_width: list[list[int]], mode: str, value: float) -> Tensor:
    dx, axes = upload(dout), _padded_axes(pad_width)
    for axis in axes:
        sizes = x.shape[axis], dout.shape[axis], math.prod(dout.shape[axis + 1 :])
        dtype = x.dtype if axis == axes[-1] else compute_type(x.dtype)
        shape = resized_along(dx.shape, axis, x.shape[axis])
        dx = _unpadded(shape, dtype, dx.data, *sizes, pad_width[axis][0], _MODES.index(mode))
    return dx


def _rolled(x: Array, shift: int | list[int], axis: Axes, direction: int) -> Tensor:
    """A roll is a wrapped padding, cut back to the old size."""
    out = upload(x).reshape((x.size,) if axis is None else x.shape)
    shifts = shift if isinstance(shift, list) else [shift]
    axes = axis if isinstance(axis, list) else [0 if axis is None else axis]
    require(len(shifts) == len(axes), "shift and axis differ in length")
    for places, along in zip(shifts, [one_axis(each, out.ndim) for each in axes], strict=True):
        size, inner = out.shape[along], math.prod(out.shape[along + 1 :])
        out = _shifted(out, out.shape, size, size, inner, direction * places % max(size, 1), _WRAP)
    return out.reshape(x.shape)


@forward("roll")
def roll(x: Array, *, shift: int | list[int], axis: Axes) -> Tensor:
    return _rolled(x, shift, axis, 1)


@backward("roll")
def roll_grad(dout: Array, x: Array, *, shift: int | list[int], axis: Axes) -> Tensor:
    return _rolled(dout, shift, axis, -1)


@Gather
@device
def _in_triangle(index: Any, rows: Any, columns: Any, k: Any, side: Any) -> Any:
    _, row, column = coordinates(index, rows, columns)
    return index if (column - row - k) * side >= 0 else NOWHERE


def _register_triangle(op: str, side: int) -> None:
    @forward(op)
    def triangle(x: Array, *, k: int) -> Tensor:
        require(x.ndim >= 2, "x must have two axes or more")
        return _in_triangle(x, x.shape, *x.shape[-2:], k, side)

    @backward(op)
    def triangle_grad(dout: Array, x: Array, *, k: int) -> Tensor:
        return triangle(dout, k=k)


_register_triangle("tril", -1)
_register_triangle("triu", 1)

"""Image resizing. A pixel's position is kept as a ratio of integers, so its weights are right at any size."""

from typing import Any

from optest_backends import geometry
from optest_backends.arguments import Array
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.gathers import PerElement, coordinates
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, load, upload
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.windows import Axis, steps_inside

_OLD, _NEW, _START, _STEP, _UNIT, _BLENDS = range(6)
"""The fields of an axis. Output pixel i lies at (start + i * step) / unit in the input."""


def _axis(old: int, new: int, mode: str, align_corners: bool) -> Axis:
    if mode == "nearest" or old == 1:
        return old, new, 0, old, new, 0
    if align_corners:
        return old, new, 0, old - 1, max(new - 1, 1), 1
    return old, new, old - new, 2 * old, 2 * new, 1


@device
def _position(axis: Any, pixel: Any) -> Any:
    """The input pixel at or before an output pixel, and how many units past it the output pixel lies."""
    units = min(max(axis[_START] + pixel * axis[_STEP], 0), (axis[_OLD] - 1) * axis[_UNIT])
    return units // axis[_UNIT], units % axis[_UNIT] * axis[_BLENDS]


@device
def _weight(axis: Any, low: Any, past: Any, source: Any, zero: Any) -> Any:
    """The weight of an input pixel, in an output pixel at the position (low, past)."""
    units = axis[_UNIT] - abs((source - low) * axis[_UNIT] - past)
    return like(zero, max(units, 0)) / like(zero, axis[_UNIT])


@device
def _readers(axis: Any, source: Any) -> Any:
    """The output pixels that are near enough to an input pixel to use it."""
    first = source - axis[_BLENDS]
    width = (1 + axis[_BLENDS]) * axis[_UNIT]
    return steps_inside(axis[_START] - first * axis[_UNIT], axis[_STEP], axis[_NEW], width)


@PerElement
@device
def _resize(index: Any, image: Any, down: Any, across: Any, zero: Any) -> Any:
    plane, p, q = coordinates(index, down[_NEW], across[_NEW])
    (top, below), (left, beside) = _position(down, p), _position(across, q)
    part = -zero  # Unlike 0, it leaves a lone -0 as it is.
    for y in range(top, top + 1 + min(below, 1)):
        line, height = (plane * down[_OLD] + y) * across[_OLD], _weight(down, top, below, y, zero)
        for x in range(left, left + 1 + min(beside, 1)):
            part += height * _weight(across, left, beside, x, zero) * load(image, line + x)
    return part


@PerElement
@device
def _resize_grad(index: Any, dout: Any, down: Any, across: Any, zero: Any) -> Any:
    plane, y, x = coordinates(index, down[_OLD], across[_OLD])
    columns, part = _readers(across, x), zero
    for p in _readers(down, y):
        top, below = _position(down, p)
        line, height = (plane * down[_NEW] + p) * across[_NEW], _weight(down, top, below, y, zero)
        for q in columns:
            left, beside = _position(across, q)
            part += height * _weight(across, left, beside, x, zero) * load(dout, line + q)
    return part


def _axes(old: Shape, new: Shape, mode: str, align_corners: bool) -> list[Axis]:
    return [_axis(old[axis], new[axis], mode, align_corners) for axis in (2, 3)]


@forward("interpolate")
def interpolate(x: Array, *, size: list[int], mode: str, align_corners: bool) -> Tensor:
    shape = geometry.resized(x.shape, size=size, mode=mode, align_corners=align_corners)
    axes = _axes(x.shape, shape, mode, align_corners)
    return _resize(shape, x.dtype, upload(x).data, *axes, compute_type(x.dtype)(0))


@backward("interpolate")
def interpolate_grad(dout: Array, x: Array, *, size: list[int], mode: str, align_corners: bool) -> Tensor:
    axes = _axes(x.shape, dout.shape, mode, align_corners)
    return _resize_grad(x.shape, x.dtype, upload(dout).data, *axes, compute_type(x.dtype)(0))

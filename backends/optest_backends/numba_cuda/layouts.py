"""Strided addressing, by which kernels broadcast, transpose and slice without copying."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optest_backends.numba_cuda.memory import Shape, Tensor, widen
from optest_backends.numba_cuda.runtime import device, for_each

Layout = tuple[int, ...]
"""Passed to kernels by value: its used length, the start, the outermost stride, then (size, stride) inside out."""

_LAYOUT_STEP = 11
"""Layouts are padded to a multiple of this, which holds five axes, because each length is compiled apart."""


def strides_of(shape: Shape) -> Shape:
    """The strides, in elements, of a C-contiguous array."""
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size
    return tuple(reversed(strides))


def broadcast_strides(shape: Shape, rank: int) -> Shape:
    """The strides that broadcast a C-contiguous array to `rank` axes."""
    own = [0 if size == 1 else stride for size, stride in zip(shape, strides_of(shape), strict=True)]
    return (0,) * (rank - len(shape)) + tuple(own)


def layout(shape: Sequence[int], strides: Sequence[int], start: int = 0) -> Layout:
    """Describes a view to `offset`. Axes that follow one another in memory are merged, which saves divisions."""
    axes: list[int] = []
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if axes and stride == axes[-2] * axes[-1]:
            axes[-2] *= size
        elif size != 1:
            axes += (size, stride)
    inner = axes[:-2]
    used = (3 + len(inner), start, axes[-1] if axes else 0, *inner)
    return used + (0,) * (-len(used) % _LAYOUT_STEP)


@device
def offset(view: Any, index: Any) -> Any:
    """Where the view's element number `index`, counted in C order, lies."""
    if view[0] == 3:
        return view[1] + index * view[2]
    at = view[1]
    for axis in range(3, view[0], 2):
        at += index % view[axis] * view[axis + 1]
        index //= view[axis]
    return at + index * view[2]


@dataclass(frozen=True)
class Rows:
    """An array seen as rows: each is what some of its axes hold, at one place along the others."""

    shape: Shape
    axes: tuple[int, ...]

    @property
    def kept(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.axes)

    @property
    def order(self) -> tuple[int, ...]:
        """The order of the axes in which element `k` of a row is number `row * length + k`."""
        return (*self.kept, *sorted(self.axes))

    @property
    def count(self) -> int:
        return math.prod(self.shape[axis] for axis in self.kept)

    @property
    def length(self) -> int:
        return math.prod(self.shape[axis] for axis in self.axes)

    def reduced(self, keepdims: bool = True) -> Shape:
        """The shape with one element for each row."""
        if keepdims:
            return tuple(1 if axis in self.axes else size for axis, size in enumerate(self.shape))
        return tuple(self.shape[axis] for axis in self.kept)

    def view(self) -> Layout:
        strides = strides_of(self.shape)
        return layout([self.shape[axis] for axis in self.order], [strides[axis] for axis in self.order])


def operands(tensors: Sequence[Tensor], shape: Shape, order: Sequence[int] | None = None) -> tuple[Any, ...]:
    """The argument of `read` for `tensors`, broadcast to `shape`, with their axes then put in `order`."""
    axes = range(len(shape)) if order is None else order
    sizes = [shape[axis] for axis in axes]
    described = []
    for tensor in tensors:
        strides = broadcast_strides(tensor.shape, len(shape))
        described.append((tensor.data, layout(sizes, [strides[axis] for axis in axes])))
    return tuple(described)


@device
def _read_one(operand: Any, index: Any) -> Any:
    return widen(operand[0][offset(operand[1], index)])


read = for_each(_read_one)
"""read(operands, index): the tuple of each operand's element."""

"""Ops that rearrange elements. The host describes two strided views, and one kernel copies between them."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from optest_backends.arguments import Array, Axes, many_axes, one_axis, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.gathers import PerElement, resized_along
from optest_backends.numba_cuda.layouts import Layout, broadcast_strides, layout, offset, strides_of
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, empty, upload
from optest_backends.numba_cuda.runtime import Kernel, cuda, device
from optest_backends.numba_cuda.templates import total

_DENSE = layout([2], [1])
"""Consecutive elements. A layout does not hold its outermost size, so this serves any number of them."""


@Kernel
def _copy(count: Any, out: Any, out_view: Any, x: Any, x_view: Any) -> None:
    for index in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[offset(out_view, index)] = x[offset(x_view, index)]


@PerElement
@device
def _filled(index: Any, value: Any) -> Any:
    return value


def zeros(shape: Shape, dtype: Any) -> Tensor:
    return _filled(shape, dtype, compute_type(dtype)(0))


def _extract(x: Array | Tensor, shape: Shape, view: Layout = _DENSE) -> Tensor:
    out = empty(shape, x.dtype)
    _copy.over(out.size, out.size, out.data, _DENSE, upload(x).data, view)
    return out


def _insert(out: Tensor, view: Layout, x: Array | Tensor) -> None:
    _copy.over(x.size, x.size, out.data, view, upload(x).data, _DENSE)


@forward("reshape")
def reshape(x: Array, *, shape: list[int]) -> Tensor:
    known = math.prod(size for size in shape if size != -1)
    require(min(shape, default=0) >= -1 and shape.count(-1) <= (known > 0), f"{shape} is not a shape")
    sizes = tuple(x.size // known if size == -1 else size for size in shape)
    require(math.prod(sizes) == x.size, f"{x.size} elements do not fill the shape {shape}")
    return _extract(x, sizes)


@backward("reshape")
def reshape_grad(dout: Array, x: Array, *, shape: list[int]) -> Tensor:
    return _extract(dout, x.shape)


@forward("permute_dims")
def permute_dims(x: Array, *, axes: list[int]) -> Tensor:
    order = [one_axis(axis, x.ndim) for axis in axes]
    require(sorted(order) == list(range(x.ndim)), f"{axes} is not a permutation of {x.ndim} axes")
    shape, strides = tuple(x.shape[axis] for axis in order), strides_of(x.shape)
    return _extract(x, shape, layout(shape, [strides[axis] for axis in order]))


@backward("permute_dims")
def permute_dims_grad(dout: Array, x: Array, *, axes: list[int]) -> Tensor:
    order = [axis % x.ndim for axis in axes]
    return permute_dims(dout, axes=[order.index(axis) for axis in range(x.ndim)])


def _sliced(shape: Shape, cuts: dict[int, slice]) -> tuple[Shape, Layout]:
    """The shape and the view of an array's slice, given Python's slices of some axes."""
    picks = [range(size)[cuts.get(axis, slice(None))] for axis, size in enumerate(shape)]
    pairs = list(zip(picks, strides_of(shape), strict=True))
    sizes = tuple(map(len, picks))
    start = sum(pick.start * stride for pick, stride in pairs)
    # A step may be far larger than its axis, and than a kernel's integers.
    return sizes, layout(sizes, [pick.step * stride if len(pick) > 1 else 0 for pick, stride in pairs], start)


def _cuts(rank: int, axes: list[int], starts: list[int], ends: list[int], steps: list[int] | None) -> dict[int, slice]:
    steps = [1] * len(axes) if steps is None else steps
    require(len(axes) == len(starts) == len(ends) == len(steps), "axes, starts, ends and steps differ in length")
    require(0 not in steps, "a step is 0")
    return dict(zip(many_axes(axes, rank) if axes else (), map(slice, starts, ends, steps), strict=True))


@forward("slice")
def slice_axes(x: Array, **bounds: Any) -> Tensor:
    return _extract(x, *_sliced(x.shape, _cuts(x.ndim, **bounds)))


@backward("slice")
def slice_axes_grad(dout: Array, x: Array, **bounds: Any) -> Tensor:
    dx = zeros(x.shape, x.dtype)
    _insert(dx, _sliced(x.shape, _cuts(x.ndim, **bounds))[1], dout)
    return dx


@forward("flip")
def flip(x: Array, *, axis: Axes) -> Tensor:
    return _extract(x, *_sliced(x.shape, dict.fromkeys(many_axes(axis, x.ndim), slice(None, None, -1))))


@backward("flip")
def flip_grad(dout: Array, x: Array, *, axis: Axes) -> Tensor:
    return flip(dout, axis=axis)


def _parts(shape: Shape, axis: int, sizes: Sequence[int]) -> list[tuple[Shape, Layout]]:
    ends = accumulate(sizes)
    return [_sliced(shape, {axis: slice(end - size, end)}) for size, end in zip(sizes, ends, strict=True)]


def _joined(xs: Sequence[Array | Tensor], axis: int) -> Tensor:
    sizes = [x.shape[axis] for x in xs]
    out = empty(resized_along(xs[0].shape, axis, sum(sizes)), xs[0].dtype)
    for x, (_, view) in zip(xs, _parts(out.shape, axis, sizes), strict=True):
        _insert(out, view, x)
    return out


def _parted(x: Array, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    whole = upload(x)
    return [_extract(whole, shape, view) for shape, view in _parts(x.shape, axis, sizes)]


def _require_alike(xs: list[Array], shapes: list[Shape]) -> None:
    require(len(set(shapes)) == 1, f"the shapes {[x.shape for x in xs]} do not agree")
    require(len({x.dtype for x in xs}) == 1, "the arrays differ in dtype")


@forward("concat")
def concat(xs: list[Array], *, axis: int) -> Tensor:
    require(xs, "there is no array to join")
    axis = one_axis(axis, min(x.ndim for x in xs))
    _require_alike(xs, [resized_along(x.shape, axis, 0) for x in xs])
    return _joined(xs, axis)


@backward("concat")
def concat_grad(dout: Array, xs: list[Array], *, axis: int) -> tuple[list[Tensor]]:
    return (_parted(dout, axis % dout.ndim, [x.shape[axis] for x in xs]),)


@forward("stack")
def stack(xs: list[Array], *, axis: int) -> Tensor:
    _require_alike(xs, [x.shape for x in xs])
    axis = one_axis(axis, xs[0].ndim + 1)
    return _joined([upload(x).reshape((*x.shape[:axis], 1, *x.shape[axis:])) for x in xs], axis)


@backward("stack")
def stack_grad(dout: Array, xs: list[Array], *, axis: int) -> tuple[list[Tensor]]:
    return ([part.reshape(xs[0].shape) for part in _parted(dout, axis % dout.ndim, [1] * len(xs))],)


@forward("split")
def split(x: Array, *, sections: int | list[int], axis: int) -> list[Tensor]:
    axis = one_axis(axis, x.ndim)
    length = x.shape[axis]
    if isinstance(sections, int):
        sizes = [length // sections for _ in range(sections)]
    else:
        require(sections.count(-1) <= 1, "only one size may be -1")
        sizes = [length - sum(sections) - 1 if size == -1 else size for size in sections]
    require(sizes and min(sizes) >= 0 and sum(sizes) == length, f"sections={sections} does not divide {length}")
    return _parted(x, axis, sizes)


@backward("split")
def split_grad(dout: list[Array], x: Array, *, sections: int | list[int], axis: int) -> Tensor:
    return _joined(dout, axis % x.ndim)


def _broadcast(x: Array, seen_as: Shape, shape: Shape) -> Tensor:
    return _extract(x, shape, layout(shape, broadcast_strides(seen_as, len(shape))))


def _broadcast_grad(dout: Array, x: Array, seen_as: Shape, shape: Shape) -> Tensor:
    copies = [axis for axis, size in enumerate(seen_as) if size == 1]
    return total(upload(dout).reshape(shape), axes=copies).reshape(x.shape)


def _with_rank(shape: Sequence[int], rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + tuple(shape)


@forward("broadcast_to")
def broadcast_to(x: Array, *, shape: list[int]) -> Tensor:
    new = len(shape) - x.ndim
    require(new >= 0, f"the shape {shape} has fewer axes than {x.shape}")
    sizes = (*shape[:new], *(old if size == -1 else size for size, old in zip(shape[new:], x.shape, strict=True)))
    require(np.broadcast_shapes(x.shape, sizes) == sizes, f"{x.shape} does not broadcast to {shape}")
    return _broadcast(x, x.shape, sizes)


@backward("broadcast_to")
def broadcast_to_grad(dout: Array, x: Array, *, shape: list[int]) -> Tensor:
    return _broadcast_grad(dout, x, _with_rank(x.shape, dout.ndim), dout.shape)


def _repeating(shape: Shape, repeats: int, axis: int | None) -> tuple[Shape, Shape, Shape]:
    """repeat as a broadcast: from which shape, to which, and the shape of the result."""
    require(repeats >= 0, "repeats is negative")
    shape, axis = ((math.prod(shape),), 0) if axis is None else (shape, one_axis(axis, len(shape)))
    outer, inner = math.prod(shape[: axis + 1]), math.prod(shape[axis + 1 :])
    return (outer, 1, inner), (outer, repeats, inner), resized_along(shape, axis, shape[axis] * repeats)


@forward("repeat")
def repeat(x: Array, *, repeats: int, axis: int | None) -> Tensor:
    seen_as, copied, shape = _repeating(x.shape, repeats, axis)
    return _broadcast(x, seen_as, copied).reshape(shape)


@backward("repeat")
def repeat_grad(dout: Array, x: Array, *, repeats: int, axis: int | None) -> Tensor:
    return _broadcast_grad(dout, x, *_repeating(x.shape, repeats, axis)[:2])


def _tiling(shape: Shape, reps: list[int]) -> tuple[Shape, Shape, Shape]:
    """tile as a broadcast, along a new axis before each old one."""
    require(min(reps, default=0) >= 0, "a count is negative")
    rank = max(len(shape), len(reps))
    pairs = list(zip(_with_rank(reps, rank), _with_rank(shape, rank), strict=True))
    seen_as = tuple(each for _, size in pairs for each in (1, size))
    return seen_as, tuple(each for pair in pairs for each in pair), tuple(map(math.prod, pairs))


@forward("tile")
def tile(x: Array, *, reps: list[int]) -> Tensor:
    seen_as, copied, shape = _tiling(x.shape, reps)
    return _broadcast(x, seen_as, copied).reshape(shape)


@backward("tile")
def tile_grad(dout: Array, x: Array, *, reps: list[int]) -> Tensor:
    return _broadcast_grad(dout, x, *_tiling(x.shape, reps)[:2])

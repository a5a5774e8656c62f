"""Ops that move elements.

Most are written as a map from each output element to its source in x. The forward gathers through that map, and the
backward adds the cotangent back through it.
"""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from optest_backends.arguments import Array, Axes, many_axes, one_axis, require, require_indices
from optest_backends.numpy.base import grad, kernel, like, wide

Sources = Callable[..., Array]


def _places(x: Array) -> Array:
    """Each element's place in the flattened x."""
    return np.arange(x.size).reshape(x.shape)


def _gather(x: Array, sources: Array) -> Array:
    return np.asarray(x.ravel()[sources])


def _add_back(dout: Array, x: Array, sources: Array) -> Array:
    return like(np.bincount(sources.ravel(), wide(dout).ravel(), x.size).reshape(x.shape), x)


def _moves(op: str) -> Callable[[Sources], Sources]:
    """Registers `op`, given a function that does it to `_places(x)`."""

    def register(sources: Sources) -> Sources:
        @kernel(op)
        def forward(x: Array, *indices: Array, **attrs: Any) -> Array:
            return _gather(x, sources(_places(x), *indices, **attrs))

        @grad(op)
        def backward(dout: Array, x: Array, *indices: Array, **attrs: Any) -> Array:
            return _add_back(dout, x, sources(_places(x), *indices, **attrs))

        return sources

    return register


def _on_axis(axis: int, index: Array | slice) -> tuple[Array | slice, ...]:
    return (*[slice(None)] * axis, index)


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]


@_moves("take")
def take(places: Array, indices: Array, *, axis: int) -> Array:
    axis = one_axis(axis, places.ndim)
    require_indices(indices, -places.shape[axis], places.shape[axis])
    return places[_on_axis(axis, indices)]


@_moves("embedding")
def embedding(places: Array, indices: Array) -> Array:
    require(places.ndim == 2, f"weight must be a matrix, not of shape {places.shape}")
    require_indices(indices, 0, len(places))
    return np.asarray(places[indices])


@_moves("take_along_axis")
def take_along_axis(places: Array, indices: Array, *, axis: int) -> Array:
    axis = one_axis(axis, places.ndim)
    require(
        indices.ndim == places.ndim and _without(indices.shape, axis) == _without(places.shape, axis),
        f"x {places.shape} and indices {indices.shape} differ off axis {axis}",
    )
    require_indices(indices, -places.shape[axis], places.shape[axis])
    grid: list[Array] = list(np.indices(indices.shape, sparse=True))
    grid[axis] = indices
    return places[tuple(grid)]


@kernel("scatter_add")
def scatter_add(x: Array, indices: Array, updates: Array, *, axis: int) -> Array:
    require(indices.shape == updates.shape, f"indices {indices.shape} and updates {updates.shape} differ in shape")
    targets = take_along_axis(_places(x), indices, axis=axis)
    totals = wide(x).flatten()
    np.add.at(totals, targets.ravel(), wide(updates).ravel())
    return like(totals.reshape(x.shape), x)


@grad("scatter_add")
def scatter_add_grad(dout: Array, x: Array, indices: Array, updates: Array, *, axis: int) -> tuple[Array, Array]:
    return dout.copy(), _gather(dout, take_along_axis(_places(x), indices, axis=axis))


@kernel("one_hot")
def one_hot(indices: Array, *, num_classes: int) -> Array:
    require(num_classes > 0, f"num_classes must be positive, not {num_classes}")
    require_indices(indices, 0, num_classes)
    result = np.zeros((indices.size, num_classes), np.int64)
    result[np.arange(indices.size), indices.ravel()] = 1
    return result.reshape(*indices.shape, num_classes)


@_moves("broadcast_to")
def broadcast_to(places: Array, *, shape: list[int]) -> Array:
    new = len(shape) - places.ndim
    require(new >= 0 and min(shape[:new], default=0) >= 0, f"{places.shape} does not broadcast to {shape}")
    places = places.reshape((1,) * new + places.shape)
    for axis, size in enumerate(shape):
        if size not in (-1, places.shape[axis]):
            require(size >= 0 and places.shape[axis] == 1, f"an axis of {places.shape[axis]} cannot become {size}")
            places = places.repeat(size, axis)
    return places


@_moves("flip")
def flip(places: Array, *, axis: Axes) -> Array:
    axes = many_axes(axis, places.ndim)
    return places[tuple(slice(None, None, -1 if each in axes else 1) for each in range(places.ndim))]


@_moves("roll")
def roll(places: Array, *, shift: int | list[int], axis: Axes) -> Array:
    require(np.shape(shift) == np.shape(0 if axis is None else axis), f"shift {shift} and axis {axis} differ in length")
    if axis is None:
        return roll(places.ravel(), shift=shift, axis=0).reshape(places.shape)
    for steps, each in zip(np.ravel(shift).tolist(), np.ravel(axis).tolist(), strict=True):
        size = places.shape[one_axis(each, places.ndim)]
        places = places.take((np.arange(size) - steps) % max(size, 1), each)
    return places


@_moves("permute_dims")
def permute_dims(places: Array, *, axes: list[int]) -> Array:
    order = [one_axis(each, places.ndim) for each in axes]
    require(sorted(order) == list(range(places.ndim)), f"{axes} is no permutation of {places.ndim} axes")
    return np.moveaxis(places, order, range(places.ndim))


@_moves("reshape")
def reshape(places: Array, *, shape: list[int]) -> Array:
    return places.reshape(_with_rest(shape, places.size // max(-math.prod(shape), 1), math.prod, places.size))


def _with_rest(sizes: list[int], rest: int, combine: Callable[[list[int]], int], total: int) -> list[int]:
    """`sizes` with `rest` in place of a -1. Combined, they must make `total`."""
    filled = [rest if size == -1 else size for size in sizes]
    fits = sizes.count(-1) <= 1 and min(filled, default=0) >= 0 and combine(filled) == total
    require(fits, f"the sizes {sizes} do not make {total}")
    return filled


@_moves("repeat")
def repeat(places: Array, *, repeats: int, axis: int | None) -> Array:
    require(repeats >= 0, f"repeats may not be negative, as {repeats} is")
    if axis is None:
        places, axis = places.ravel(), 0
    size = places.shape[one_axis(axis, places.ndim)]
    return places.take(np.arange(size * repeats) // max(repeats, 1), axis)


@_moves("tile")
def tile(places: Array, *, reps: list[int]) -> Array:
    require(min(reps, default=0) >= 0, f"no count in {reps} may be negative")
    places = places.reshape((1,) * (len(reps) - places.ndim) + places.shape)
    for axis, count in enumerate(reps, start=places.ndim - len(reps)):
        size = places.shape[axis]
        places = places[_on_axis(axis, np.arange(size * count) % max(size, 1))]
    return places


@_moves("slice")
def slice_(places: Array, *, axes: list[int], starts: list[int], ends: list[int], steps: list[int] | None) -> Array:
    steps = [1] * len(axes) if steps is None else steps
    require(len(axes) == len(starts) == len(ends) == len(steps), "axes, starts, ends and steps differ in length")
    require(all(steps), "a step is 0")
    for axis, start, end, step in zip(many_axes(axes, places.ndim), starts, ends, steps, strict=True):
        places = places[_on_axis(axis, slice(start, end, step))]
    return places


def _padded(x: Array, pad_width: list[list[int]], mode: str) -> Array:
    """The source of each padded element. The constant's is x.size, one past the last."""
    require(mode in ("constant", "reflect", "edge", "wrap"), f"unknown mode {mode!r}")
    require([len(pair) for pair in pad_width] == [2] * x.ndim, f"pad_width needs a pair for each of {x.ndim} axes")
    places = _places(x)
    for axis, (size, (before, after)) in enumerate(zip(x.shape, pad_width, strict=True)):
        require(min(before, after) >= 0, f"no width in {pad_width} may be negative")
        widest = {"reflect": size - 1, "wrap": size, "edge": math.inf if size else 0}.get(mode, math.inf)
        require(max(before, after) <= widest, f"an axis of {size} is too short to {mode} by {[before, after]}")
        at = np.arange(-before, size + after)
        if mode == "constant":
            places, at = np.insert(places, size, x.size, axis), np.where(at < 0, size, np.minimum(at, size))
        elif mode == "reflect":
            at = size - 1 - np.abs(size - 1 - np.abs(at))
        else:
            at = at.clip(0, size - 1) if mode == "edge" else at % max(size, 1)
        places = places[_on_axis(axis, at)]
    return places


@kernel("pad")
def pad(x: Array, *, pad_width: list[list[int]], mode: str, value: float) -> Array:
    return _gather(np.append(x, like(value, x)), _padded(x, pad_width, mode))


@grad("pad")
def pad_grad(dout: Array, x: Array, *, pad_width: list[list[int]], mode: str, value: float) -> Array:
    sources = _padded(x, pad_width, mode)
    return _add_back(dout[sources < x.size], x, sources[sources < x.size])


def _triangle(op: str, keeps: np.ufunc) -> None:
    @kernel(op)
    def forward(x: Array, *, k: int) -> Array:
        require(x.ndim >= 2, f"x must have at least 2 axes, not the shape {x.shape}")
        diagonal = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
        return np.where(keeps(diagonal, k), x, like(0, x))

    @grad(op)
    def backward(dout: Array, x: Array, *, k: int) -> Array:
        return forward(dout, k=k)


_triangle("tril", np.less_equal)
_triangle("triu", np.greater_equal)


def _parts(sizes: list[int], axis: int) -> list[tuple[Array | slice, ...]]:
    return [_on_axis(axis, slice(start, end)) for start, end in pairwise(accumulate(sizes, initial=0))]


@kernel("concat")
def concat(xs: list[Array], *, axis: int) -> Array:
    require(len(xs) > 0, "there is nothing to join")
    first = xs[0]
    axis = one_axis(axis, first.ndim)
    agree = all(x.ndim == first.ndim and _without(x.shape, axis) == _without(first.shape, axis) for x in xs)
    require(agree, f"the shapes {[x.shape for x in xs]} differ off axis {axis}")
    sizes = [x.shape[axis] for x in xs]
    result = np.empty((*first.shape[:axis], sum(sizes), *first.shape[axis + 1 :]), first.dtype)
    for x, part in zip(xs, _parts(sizes, axis), strict=True):
        result[part] = x
    return result


@grad("concat")
def concat_grad(dout: Array, xs: list[Array], *, axis: int) -> list[Array]:
    return split(dout, sections=[x.shape[axis] for x in xs], axis=axis)


@kernel("stack")
def stack(xs: list[Array], *, axis: int) -> Array:
    return concat([np.expand_dims(x, one_axis(axis, x.ndim + 1)) for x in xs], axis=axis)


@grad("stack")
def stack_grad(dout: Array, xs: list[Array], *, axis: int) -> list[Array]:
    return [part.squeeze(axis) for part in split(dout, sections=len(xs), axis=axis)]


@kernel("split")
def split(x: Array, *, sections: int | list[int], axis: int) -> list[Array]:
    axis = one_axis(axis, x.ndim)
    total = x.shape[axis]
    sizes = [total // sections for _ in range(sections)] if isinstance(sections, int) else sections
    require(sizes, f"sections={sections} asks for no part")
    return [x[part].copy() for part in _parts(_with_rest(sizes, total - 1 - sum(sizes), sum, total), axis)]


@grad("split")
def split_grad(dout: list[Array], x: Array, *, sections: int | list[int], axis: int) -> Array:
    return concat(dout, axis=axis)

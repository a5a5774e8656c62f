"""Finds the elements of an input that share no output, and so can be perturbed together."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from weakref import WeakKeyDictionary

import numpy as np

from optest.dtypes import Array, is_float
from optest.oracle.gradient.objective import Objective
from optest.spec.model import OpSpec

Axes = dict[int, tuple[int, ...]]
"""For each independent axis of an input, its counterpart in each output."""

_FOUND: WeakKeyDictionary[OpSpec, dict[object, Axes]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Groups:
    """Each group of an input's elements reaches only its own group of outputs."""

    members: Array
    """Flat input indices: a row for each group."""
    outputs: Array
    """Flat output indices: a row for each group."""

    @cached_property
    def group_of(self) -> Array:
        groups = np.empty(self.members.size, np.intp)
        groups[self.members] = np.arange(len(self.members))[:, None]
        return groups

    @cached_property
    def _in_order(self) -> bool:
        return bool(np.array_equal(self.outputs.ravel(), np.arange(self.outputs.size)))

    def any_in_group(self, mask: Array) -> Array:
        """For each input element: whether `mask` is set at any of its group's outputs."""
        return np.asarray(np.asarray(self.split(mask).any(axis=1))[self.group_of])

    def split(self, flat: Array) -> Array:
        """A vector over the outputs, with a row for each group."""
        return flat.reshape(self.outputs.shape) if self._in_order else flat.take(self.outputs)


def _rows(shape: tuple[int, ...], axes: list[int], start: int = 0) -> Array:
    count = prod(shape[axis] for axis in axes)
    order = [*axes, *(axis for axis in range(len(shape)) if axis not in axes)]
    return np.arange(start, start + prod(shape)).reshape(shape).transpose(order).reshape(count, prod(shape) // count)


def _groups(objective: Objective, position: int, axes: Axes) -> Groups:
    members = _rows(objective.case.arrays[position].shape, list(axes))
    parts, start = [np.empty((len(members), 0), np.intp)], 0
    for number, shape in enumerate(objective.shapes):
        parts.append(_rows(shape, [counterparts[number] for counterparts in axes.values()], start))
        start += prod(shape)
    return Groups(members, np.concatenate(parts, axis=1))


def one_group(objective: Objective, position: int) -> Groups:
    return _groups(objective, position, {})


def guess_groups(objective: Objective, position: int) -> Groups:
    """A guess, since NaN does not show every dependence. The judge confirms it before it reports a failure."""
    case = objective.case
    found = _FOUND.setdefault(objective.spec, {})
    key = (position, repr(case.attrs), *(array.shape for array in case.arrays), *objective.shapes)
    if key not in found:
        found[key] = _aligned_axes(objective, position) or _probed_axes(objective, position)
    return _groups(objective, position, found[key])


def _aligned_axes(objective: Objective, position: int) -> Axes:
    """In an elementwise op, inputs line up with outputs from the right."""
    shape = objective.case.arrays[position].shape
    axes = {axis: tuple(axis + len(each) - len(shape) for each in objective.shapes) for axis in range(len(shape))}
    axes = {axis: counterparts for axis, counterparts in axes.items() if shape[axis] > 1}
    fits = all(
        other >= 0 and each[other] == shape[axis]
        for axis, counterparts in axes.items()
        for each, other in zip(objective.shapes, counterparts, strict=True)
    )
    return axes if objective.case.elementwise and fits else {}


def _probed_axes(objective: Objective, position: int) -> Axes:
    case = objective.case
    rng = np.random.default_rng(0)
    tame = {place: rng.uniform(0.5, 0.9, each.shape) for place, each in enumerate(case.wide_arrays) if is_float(each)}
    plain = objective.at(objective.scope(tame))
    shape = tame[position].shape
    starts = np.cumsum([prod(each) for each in objective.shapes])[:-1]

    def reached(axis: int, mask: Array) -> list[Array]:
        marked = tame[position].copy()
        marked[(slice(None),) * axis + (mask,)] = np.nan
        changed = (objective.at(objective.scope({**tame, position: marked})) != plain) & (plain == plain)
        return [part.reshape(each) for part, each in zip(np.split(changed, starts), objective.shapes, strict=True)]

    axes: Axes = {}
    for axis, size in enumerate(shape):
        if size < 2 or not all(size in each for each in objective.shapes):
            continue
        # No flip or shift maps this mask onto itself.
        mask = (np.arange(size) % 3 == 2) & (size != 4)
        mask[0], mask[-1] = True, False
        counterparts = []
        for number, (inside, outside) in enumerate(zip(reached(axis, mask), reached(axis, ~mask), strict=True)):
            taken = [each[number] for each in axes.values()]
            candidates = sorted(range(inside.ndim), key=lambda other: other - inside.ndim != axis - len(shape))
            counterparts += [
                other
                for other in candidates
                if inside.shape[other] == size
                and other not in taken
                and not inside.compress(~mask, other).any()
                and not outside.compress(mask, other).any()
            ][:1]
        if len(counterparts) == len(objective.shapes):
            axes[axis] = tuple(counterparts)
    return axes

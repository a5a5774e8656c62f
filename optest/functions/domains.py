"""Learns which values each input may hold: the range of an index, the order of offsets, the sign of a variance."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations
from math import inf, prod
from typing import Any

import numpy as np

from optest.cases.case import seeded
from optest.dtypes import DTYPES, Array, is_float
from optest.functions.probe import Axis, Probe, Values, close, count_nonfinite, same_results
from optest.functions.sizes import Shapes
from optest.functions.stated import names_in
from optest.spec.model import Code

_FLOAT_DOMAINS = ((-inf, inf), (0.0, inf), (-1.0, 1.0), (0.0, 1.0), (1.0, inf), (-inf, 0.0))


@dataclass(frozen=True)
class Bound:
    """The product of some axes' sizes, less the size of another, plus an offset."""

    axes: tuple[Axis, ...] = ()
    offset: int = 0
    less: Axis | None = None

    def __call__(self, values: Mapping[str, Any]) -> int:
        sizes = [values[name].shape[axis] for name, axis in self.axes]
        taken = values[self.less[0]].shape[self.less[1]] if self.less else 0
        return int((prod(sizes) if sizes else 0) - taken + self.offset)


@dataclass(frozen=True)
class Domain:
    limits: tuple[float | Code, float | Code] | None = None
    constrain: Code | None = None
    room: tuple[Axis, Bound] | None = None
    """For indices that must all differ: their axis, and the bound that must leave room for them."""


def float_domains(probe: Probe, *, without_nans: bool = False) -> dict[str, Domain | None]:
    """The widest of a few domains in which the reference gives an answer. None where it takes no drawn values."""
    floats = [name for name, array in probe.values.items() if is_float(array)]
    usual = count_nonfinite(probe.results() or [])
    # With one input, the NaNs are cases of their own. With more, they would hide the other inputs' values.
    takes_nans = len(floats) == 1 and not without_nans

    def fits(name: str, low: float, high: float) -> bool:
        shape = probe.values[name].shape
        drawn = seeded(name).uniform(max(low, -3), min(high, 3), shape)
        # A single element must show both signs too.
        variants = [drawn, np.clip(-drawn, low, high)][: 1 + (drawn.size < 8)]
        results = [probe.with_values({name: each}).results() for each in variants]
        return all(each is not None and (takes_nans or count_nonfinite(each) <= usual) for each in results)

    def domain(name: str) -> Domain | None:
        array = probe.values[name]
        for low, high in _FLOAT_DOMAINS:
            if not ((array < low) | (array > high)).any() and fits(name, low, high):
                return Domain() if low == -high == -inf else Domain((low, high))
        drawn = seeded(name).standard_normal(array.shape)
        return None if probe.with_values({name: drawn}).results() is None else Domain()

    return {name: domain(name) for name in floats}


def offsets_in(example: Probe) -> dict[str, Axis]:
    """The inputs that rise from 0 to the length of a float input's axis, each with that axis."""
    axes = sorted((axis for axis in example.axes if is_float(example.values[axis[0]])), key=lambda axis: axis[1])
    return {
        name: axis
        for name, x in example.values.items()
        if x.dtype.kind in "iu" and x.ndim == 1 and x.size > 1 and x[0] == 0 and (x[1:] >= x[:-1]).all()
        for axis in axes[::-1]
        # Positions or sorted indices that end at a size by chance are as many as the entries of some other axis.
        if example.size(axis) == x[-1] and all(example.size(each) != x.size for each in axes if each[1] == 0)
    }


def as_offsets(name: str, total: Axis, values: Values) -> Array:
    length = values[total[0]].shape[total[1]]
    offsets = np.sort(np.minimum(values[name], length))
    if offsets.size < 2:
        raise ValueError("offsets have two ends")
    offsets[0], offsets[-1] = 0, length
    return np.asarray(offsets)


@dataclass(frozen=True)
class Integers:
    """Learns the domain of one integer input."""

    name: str
    dtype: str
    example: Probe
    probe: Probe
    shapes: Shapes
    earlier: Collection[str]
    """The inputs whose shapes its bounds may use."""
    named: Collection[int] = ()
    """The numbers in the reference's own code."""

    def domain(self) -> Domain | None:
        """None where the reference takes no other values than the example's. No limits where it takes any number."""
        values = self.example.values[self.name]
        if self._at(self.probe, self._start) is None:
            return None
        high = self._bound()
        if high is None:
            return Domain()
        top = high(self.probe.values)
        marker = self._marker(top)
        low: float | Code = 0 if self._is_valid(self.probe, 0) or not values.size else min(1, top)
        repairs: list[Callable[[Array, Values], Array]] = []
        if marker is not None:
            low = -1
            repairs.append(partial(_with_marker, marker))
        elif values.size and values.min() < 0:
            wraps = self._is_valid(self.probe, -top - 1)
            low = Code(lambda scope: -high(scope) - 1) if wraps else float(values.min())
        axis = self._axis_without_repeats(top)
        if axis is not None:
            repairs.insert(0, partial(_without_repeats, axis, self._all_differ, high))

        def constrain(scope: Mapping[str, Any]) -> Array:
            array = np.array(scope[self.name])
            for repair in repairs:
                array = repair(array, scope)
            return array

        room = ((self.name, axis), high) if axis is not None and values.ndim == 1 else None
        return Domain((low, Code(high)), Code(constrain) if repairs else None, room)

    @property
    def follows_a_size(self) -> bool:
        bound = self._bound() if self._at(self.probe, self._start) else None
        return bound is not None and bool(bound.axes)

    def as_in_example(self) -> Domain:
        """For numbers that the reference does not limit. The kernel may, so they stay in the example's range."""
        values, form = self.example.values[self.name], DTYPES[self.dtype]
        low, high = int(values.min(initial=0)), int(values.max(initial=1))
        if high - low > (form.max - form.min) // 2 or high > 2**53:
            return Domain() if form.max > 2**53 else Domain((form.min, form.max))
        return Domain((low, high))

    @property
    def _start(self) -> int:
        """A value that is known to be valid."""
        values = self.probe.values[self.name]
        markers = [value for value in self.probe.spec.attrs.values() if type(value) is int]
        return int(values[~np.isin(values, markers)].max(initial=0))

    def _at(self, probe: Probe, value: int) -> list[Array] | None:
        array, form = probe.values[self.name], DTYPES[self.dtype]
        if not form.min <= value <= form.max:
            return None
        return probe.with_values({self.name: np.full_like(array, value)}).results()

    def _is_valid(self, probe: Probe, value: int) -> bool:
        results = self._at(probe, value)
        usual = self._at(probe, self._start) or []
        return results is not None and count_nonfinite(results) <= count_nonfinite(usual)

    def _highest(self, probe: Probe) -> int | None:
        """The last value that the reference takes, or after which the result stays as it is."""
        numbers = [value for value in probe.spec.attrs.values() if type(value) is int and value < 2**20]
        sizes = [size for array in probe.values.values() for size in array.shape]
        if self._start > max(prod(sorted(sizes)[-2:]), *numbers, 0):
            return None  # No index is so large, and as a count it would use up the memory.
        far = int(min(DTYPES[self.dtype].max, 4 * max(self._start, *numbers, *sizes, 1) + 1))
        if not self._is_valid(probe, far):
            return _first(self._start, far, lambda value: not self._is_valid(probe, value)) - 1
        last = self._at(probe, far)
        if not all(same_results(last, self._at(probe, far - step)) for step in (1, far // 8 + 2)):
            return None
        settled = _first(-1, far, lambda value: same_results(last, self._at(probe, value)))
        if settled < 2:
            return None
        # An index past the end selects nothing, as one before the start does. A length there selects everything.
        ignored = same_results(last, self._at(probe, -far))
        return max(settled - ignored, self._start)

    def _bound(self) -> Bound | None:
        probe = self.probe
        if (highest := self._highest(probe)) is None:
            return None
        seen = [(probe.values, highest)]
        for size in self.shapes.sizes:
            larger = probe.resized(probe.doubled(a for a, dim in self.shapes.dims.items() if size in names_in(dim)))
            if larger.results() is not None and (found := self._highest(larger)) is not None:
                seen.append((larger.values, found))
        fitting = (each for each in self._bounds(highest) if all(each(values) == found for values, found in seen))
        return next(fitting, Bound(offset=int(self.example.values[self.name].max(initial=0))))

    def _bounds(self, highest: int) -> Iterator[Bound]:
        axes = [(name, axis) for name in self.earlier for axis in range(self.probe.values[name].ndim)]
        yield Bound(offset=highest)
        for offset in (-1, 0):
            yield from (Bound(each, offset) for count in (1, 2) for each in combinations(axes, count))
        yield from (Bound((whole,), 0, part) for whole, part in permutations(axes, 2))
        yield from (Bound((axis,), highest - self.probe.size(axis)) for axis in axes)

    def _marker(self, top: int) -> int | None:
        """The one value outside the range that stands for "none", as -100 does among labels."""
        values = self.example.values[self.name]
        negative = np.unique(values[values < 0]).tolist()
        if negative or DTYPES[self.dtype].min == 0:
            return negative[0] if len(negative) == 1 else None
        numbers = [each for each in (*self.probe.spec.attrs.values(), *self.named) if type(each) is int and each < 0]
        return next((each for each in numbers if self._stands_out(each, top)), None)

    def _stands_out(self, value: int, top: int) -> bool:
        """Whether the reference treats the numbers below it alike, and it otherwise, though not as an index."""
        own, below, further = (self._at(self.probe, value - step) for step in range(3))
        if own is None or same_results(own, below):
            return False
        wraps = top + 1 + value >= 0 and same_results(own, self._at(self.probe, top + 1 + value))
        return not wraps and ((below is None and further is None) or same_results(below, further))

    @property
    def _all_differ(self) -> bool:
        return _differ(self.example.values[self.name].ravel())

    def _axis_without_repeats(self, top: int) -> int | None:
        """Where two equal indices write to one place, the result depends on which comes last, and is undefined."""
        example, values = self.example, self.example.values[self.name]
        for axis in (axis for axis in range(values.ndim)[::-1] if 1 < self.probe.size((self.name, axis)) <= top + 1):
            if not all(map(_differ, np.moveaxis(values, axis, -1).reshape(-1, values.shape[axis]))):
                continue
            own = self.probe.values[self.name]
            ramp = np.arange(own.shape[axis]).reshape([-1 if at == axis else 1 for at in range(own.ndim)])
            apart = np.arange(own.size).reshape(own.shape) if own.size <= top + 1 else ramp + 0 * own
            others = {name: 0 * x for name, x in self.probe.values.items() if x.shape == own.shape and not is_float(x)}
            dim = self.shapes.dims[self.name, axis]
            along = [each for each, text in self.shapes.dims.items() if text == dim and example.size(each) > 1]
            with_distinct = self._unmoved(self.probe.with_values({self.name: apart.astype(own.dtype)}), along)
            with_equal = self._unmoved(self.probe.with_values({**others, self.name: 0 * own}), along)
            if any(before and not after for before, after in zip(with_distinct, with_equal, strict=False)):
                return axis
        return None

    @staticmethod
    def _unmoved(probe: Probe, axes: list[Axis]) -> list[bool]:
        """For each result, whether it stays as it is when these axes are reversed."""
        values = dict(probe.values)
        for name, axis in axes:
            values[name] = np.flip(values[name], axis)
        return list(map(close, probe.results() or [], replace(probe, values=values).results() or []))


def _first(false: int, true: int, holds: Callable[[int], bool]) -> int:
    while true - false > 1:
        middle = (false + true) // 2
        false, true = (false, middle) if holds(middle) else (middle, true)
    return true


def _differ(indices: Array) -> bool:
    real = indices[indices >= 0]
    return bool(np.unique(real).size == real.size)


def _with_marker(marker: int, indices: Array, scope: Values) -> Array:
    if indices.size and (indices < 0).all():
        indices.flat[-1] = 0  # A mean over nothing is undefined.
    return np.asarray(np.where(indices < 0, marker, indices))


def _without_repeats(axis: int, everywhere: bool, high: Bound, indices: Array, scope: Values) -> Array:
    moved = np.moveaxis(indices, axis, -1).copy()
    for row in [moved.reshape(-1)] if everywhere else moved.reshape(prod(moved.shape[:-1]), moved.shape[-1]):
        repeated = row >= 0
        repeated[np.unique(row, return_index=True)[1]] = False
        unused = np.setdiff1d(np.arange(high(scope) + 1), row)
        if unused.size < repeated.sum():
            raise ValueError("there are more indices than places, and they must all differ")
        row[repeated] = seeded(row.size).permutation(unused)[: repeated.sum()]
    return np.moveaxis(moved, -1, axis)

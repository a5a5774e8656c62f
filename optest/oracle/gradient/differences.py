"""Finite differences for the elements of one input, each with a bound on its own error."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from optest.dtypes import FORMATS, Array
from optest.oracle.gradient.groups import Groups
from optest.oracle.gradient.objective import Objective

REFERENCE_NOISE = 4 * FORMATS["float64"].eps
"""The relative rounding error of one evaluation of a reference."""

# The cube root of float64's eps, where a central difference's truncation and rounding errors balance.
_FIRST_STEP = 2.0**-18
_LADDER_STEPS = 9
_SMALLEST_STEP = 2.0**-43
_LARGEST_STEP = 2.0**-8
# Steps on the ladder are at least 20 times apart, and a central difference's error falls at least as fast.
_ERROR_SHRINKS = 16
_SMOOTH_SHRINKS = 8
_CONFIRMATIONS = 3


@dataclass(frozen=True)
class Slopes:
    """For some elements, at one step each. A valid gradient lies within `width + noise` of `middle`."""

    step: Array
    middle: Array
    width: Array
    """Half the distance between the one-sided slopes, output by output."""
    size: Array
    """The root of the sum of squares of the terms that make up the gradient."""
    noise: Array
    bend: Array
    """The second derivative, as far as this step shows it."""

    def take(self, which: Array) -> "Slopes":
        return Slopes(*(getattr(self, each.name)[which] for each in fields(self)))


def norm(rows: Array) -> Array:
    """The Euclidean norm of each row, without overflow."""
    if rows.shape[1] == 1:
        return np.abs(rows[:, 0])
    squares = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    extreme = ~((squares > 1e-140) & (squares < 1e140))
    if extreme.any():
        squares[extreme] = np.abs(rows[extreme]).sum(axis=1)
    return np.asarray(squares)


def power_of_two(values: Array) -> Array:
    """Steps that are powers of two are added to an input exactly."""
    return np.asarray(np.ldexp(0.5, np.frexp(values)[1]))


class Differences:
    """Elements are named by flat index. What is measured is kept, for the next backend."""

    def __init__(self, objective: Objective, position: int, groups: Groups) -> None:
        self.objective, self.position, self.groups = objective, position, groups
        self.array = objective.case.wide_arrays[position]
        self.x = self.array.reshape(-1)
        self.weights = groups.split(objective.weights)
        self.weighted = self.weights * groups.split(objective.value)
        self._kept: dict[object, Any] = {}

    @cached_property
    def magnitude(self) -> Array:
        return np.asarray(np.where(np.isfinite(self.x), np.abs(self.x), 0))

    @cached_property
    def typical(self) -> float:
        sizes = self.magnitude[:: 1 + self.x.size // 256]
        sizes = np.sort(sizes[sizes > 0])
        return float(sizes[sizes.size // 2]) if sizes.size else 1.0

    @cached_property
    def decidable(self) -> Array:
        usable = ~self.groups.split(self.objective.unusable).any(axis=1)[self.groups.group_of]
        if self.objective.case.elementwise:
            return np.asarray(usable & self._all_inputs_finite())
        # An infinite element that leaves its outputs finite is masked out, and its gradient is zero.
        return np.asarray(usable & ~np.isnan(self.x))

    def _all_inputs_finite(self) -> Array:
        arrays, shape = self.objective.case.wide_arrays, self.array.shape
        finite = np.ones(self.x.size, bool)
        for array in arrays:
            finite &= np.isfinite(array).ravel() if array.shape == shape else np.isfinite(array).all()
        return finite

    @cached_property
    def output_size(self) -> Array:
        """For each group. One rounding, of a shared divisor say, can move all its outputs the same way."""
        return np.asarray(np.maximum(norm(self.weighted), np.abs(self.weighted.sum(axis=1))))

    @cached_property
    def _measured_size(self) -> Array:
        size = self.output_size + norm(self.weights * self.groups.split(self.objective.spread))
        # The roundings of a long sum add up like a random walk.
        return np.asarray(size * max(1, np.sqrt(self.objective.expected.sensitivity.terms) / 8))

    def first_steps(self, elements: Array) -> Array:
        return power_of_two(_FIRST_STEP * np.maximum(self.magnitude[elements], self.typical / 4))

    def first(self, elements: Array) -> Slopes:
        return self._keep("first", elements, lambda: self.measure(elements, self.first_steps(elements)))  # type: ignore[no-any-return]

    def second(self, elements: Array) -> Slopes:
        """At a step for ops that vary on the scale of 1 whatever the size of their input; or at a smaller one."""
        first = self.first_steps(elements)
        absolute = np.maximum(_FIRST_STEP, power_of_two(self.magnitude[elements]) * 2.0**-40)
        steps = np.where((first > 8 * absolute) | (first < absolute / 32), absolute, first / 64)
        return self._keep("second", elements, lambda: self.measure(elements, steps))  # type: ignore[no-any-return]

    def _keep(self, stage: str, elements: Array, measure: Any) -> Any:
        key = (stage, elements.tobytes())
        if key not in self._kept:
            self._kept[key] = measure()
        return self._kept[key]

    def _rounds(self, groups: Array) -> list[Any]:
        """Places in `groups`, split so that no round has two elements of one group."""
        count = len(self.groups.members)
        if groups.size % count == 0 and (groups.reshape(-1, count) == np.arange(count)).all():
            return [slice(start, start + count) for start in range(0, groups.size, count)]
        order = np.argsort(groups, kind="stable")
        ordered = groups[order]
        turn = np.arange(groups.size) - np.searchsorted(ordered, ordered)
        return np.split(order[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))[:-1])

    def measure(
        self,
        elements: Array,
        steps: Array,
        *,
        careful: bool = False,
        around: Mapping[int, Array] = {},
        attrs: Mapping[str, Any] = {},
        shift: Array | float = 0.0,
    ) -> Slopes:
        """The slopes at `elements`, each moved by `shift` first, with the inputs in `around` replaced."""
        objective, split = self.objective, self.groups.split
        work = around.get(self.position, self.array).copy()
        flat = work.reshape(-1)
        scope = objective.scope({**around, self.position: work}, attrs)
        centre = split(objective.at(scope).copy() if around or attrs else objective.value)
        groups = self.groups.group_of[elements]
        start = flat[elements]
        up, down = start + shift + steps, start + shift - steps
        middle, width, size = np.empty((3, elements.size))
        for part in self._rounds(groups):
            chosen = elements[part]
            rows = slice(None) if isinstance(part, slice) else groups[part]
            flat[chosen] = up[part]
            rise = split(objective.at(scope))[rows] - centre[rows]
            flat[chosen] = down[part]
            fall = centre[rows] - split(objective.at(scope))[rows]
            flat[chosen] = start[part]
            weights = self.weights[rows]
            total = (rise + fall) * weights
            middle[part], size[part] = total.sum(axis=1), norm(total)
            rise -= fall
            rise *= weights
            width[part] = np.abs(rise, out=rise).sum(axis=1)
        span = np.where(np.isfinite(start), up - down, 2 * steps)
        middle, width, size = middle / span, width / span, size / span
        behind = (self._measured_size if careful else self.output_size)[groups] + self.magnitude[elements] * size
        noise = REFERENCE_NOISE * behind / steps
        return Slopes(steps, middle, width, size, noise, 2 * (width + noise) / steps)

    def best(self, elements: Array) -> tuple[Slopes, Array]:
        """Each element's tightest slopes on a ladder of steps, and whether enough steps agree to trust them."""
        return self._keep("best", elements, lambda: self._climb(elements))  # type: ignore[no-any-return]

    def _climb(self, elements: Array) -> tuple[Slopes, Array]:
        magnitude = self.magnitude[elements]
        lowest = np.where(magnitude > 0, magnitude, min(1.0, self.typical)) * _SMALLEST_STEP
        highest = np.maximum(magnitude, max(1.0, self.typical)) * _LARGEST_STEP
        ladder = np.exp2(np.linspace(np.log2(lowest), np.log2(highest), _LADDER_STEPS))
        rungs = [self.measure(elements, power_of_two(steps), careful=True) for steps in ladder]
        step, middle, width, size, noise, bend = (
            np.array([getattr(rung, each.name) for rung in rungs]) for each in fields(Slopes)
        )
        # The one-sided slopes part in proportion to the step where the function is smooth, and not at a kink.
        smooth = width[1:] >= _SMOOTH_SHRINKS * (width[:-1] - noise[:-1] * np.sqrt(self.weights.shape[1]))
        drift = np.abs(middle[1:] - middle[:-1]) / _ERROR_SHRINKS
        tight = np.where(np.isnan(drift), width[:-1], np.where(smooth, drift, np.maximum(width[:-1], drift)))
        steepness = np.abs(middle) + width
        # At a jump or a pole, or where even the smallest step is too coarse, slopes grow as the step shrinks.
        diverges = steepness[:-2] - noise[:-2] * (1 + np.sqrt(self.weights.shape[1])) > 2 * (
            steepness[1:-1] + noise[1:-1]
        )
        reach = tight + noise[:-1]
        agrees = np.maximum.accumulate(middle[:-1] - reach) <= np.minimum.accumulate(middle[:-1] + reach)
        agrees[1:] &= ~diverges
        valid = np.logical_and.accumulate(agrees)
        chosen = (np.argmin(np.where(valid, reach, np.inf), axis=0), np.arange(elements.size))
        slopes = Slopes(step[chosen], middle[chosen], tight[chosen], size[chosen], noise[chosen], bend[chosen])
        return slopes, valid.sum(axis=0) >= _CONFIRMATIONS

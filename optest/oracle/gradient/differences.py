"""Finite differences for the elements of one input, each with a bound on its own error."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from optest.dtypes import DTYPES, Array, typical_size
from optest.oracle.gradient.groups import Groups
from optest.oracle.gradient.objective import Objective
from optest.spec.model import Tolerance

REFERENCE_NOISE = 4 * DTYPES["float64"].eps
"""The relative rounding error of one evaluation of a reference."""

# The cube root of float64's eps, where a central difference's truncation and rounding errors balance.
_FIRST_STEP = 2.0**-18
_LADDER_STEPS = 9
_SMALLEST_STEP = 2.0**-43
_LARGEST_STEP = 2.0**-8
# Keeps the first few steps well below a tiny element, however large its neighbours are.
_WIDEST_LADDER = 2.0**72
# Steps on the ladder are at least 16 times apart, and a central difference's error falls at least as fast.
_ERROR_SHRINKS = 12
_SMOOTH_SHRINKS = 8
_FLATTENS = 4
_CONFIRMATIONS = 3
# Eight bits each, so that the smallest step is still added exactly.
_OFF_THE_LADDER = (97 / 256, 159 / 256, 211 / 256)
_ALIASED = 2.0**-6
# Outputs that are worked on together: enough to spread NumPy's overhead, few enough to stay in cache.
_BATCH_ELEMENTS = 1 << 14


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
    reached: Array
    """The size of the weighted outputs that the element moves, each counted as far as it moves."""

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


def _row_sums(rows: Array) -> Array:
    return np.asarray(np.einsum("ij->i", rows))


def _reached(outputs: Array, moves: Array) -> Array:
    """The norm of each row of outputs, with each scaled by its move beside the largest. If none moves, all count."""
    if outputs.shape[1] <= 1:
        return norm(outputs)
    largest = moves.max(axis=1, keepdims=True)
    return norm(outputs * np.where(largest > 0, moves / largest, 1))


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
        return typical_size(self.x) or 1.0

    @cached_property
    def decidable(self) -> Array:
        usable = ~self.groups.any_in_group(self.objective.unusable)
        case = self.objective.case
        # A formula's derivative may be 0 * inf at such inputs; a selection's has no excuse.
        if case.elementwise and self.objective.spec.tolerance.get(case.dtype) != Tolerance("exact"):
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
        return np.asarray(size * max(1, np.sqrt(self.objective.expected.summation.terms) / 8))

    @cached_property
    def _measured_outputs(self) -> Array:
        return np.asarray(
            np.abs(self.weighted) + np.abs(self.weights * self.groups.split(self.objective.formula_spread))
        )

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

    def _batches(self, groups: Array) -> Iterator[Sequence[Array]]:
        """Places in `groups`, in rounds that each hold one element of a group at most, in the groups' order."""
        count = len(self.groups.members)
        rounds: Any
        if groups.size % count == 0 and (groups.reshape(-1, count) == np.arange(count)).all():
            rounds = np.arange(groups.size).reshape(-1, count)
        else:
            order = np.argsort(groups, kind="stable")
            turn = np.arange(groups.size) - np.searchsorted(groups[order], groups[order])
            rounds = np.split(order[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))[:-1])
        together = 1 + _BATCH_ELEMENTS // max(1, self.weights.size)
        return (rounds[start : start + together] for start in range(0, len(rounds), together))

    def measure(
        self,
        elements: Array,
        steps: Array,
        *,
        careful: bool = False,
        around: Mapping[int, Array] = {},
        attrs: Mapping[str, Any] = {},
        shift: Array | float = 0.0,
        evaluate: Callable[[Mapping[str, Any]], Array] | None = None,
    ) -> Slopes:
        """The slopes at `elements`, each moved by `shift` first, with the inputs in `around` replaced."""
        objective, split = self.objective, self.groups.split
        at = evaluate or objective.at
        work = around.get(self.position, self.array).copy()
        flat = work.reshape(-1)
        scope = objective.scope({**around, self.position: work}, attrs)
        centre = split(at(scope).copy() if around or attrs or evaluate else objective.value)
        groups = self.groups.group_of[elements]
        start = flat[elements]
        up, down = start + shift + steps, start + shift - steps
        middle, width, size, reached = np.empty((4, elements.size))
        outputs = self._measured_outputs if careful else np.abs(self.weighted)
        for rounds in self._batches(groups):
            places = np.concatenate(rounds)
            ends = np.empty((2, places.size, centre.shape[1]))
            done = 0
            for part in rounds:
                chosen, rows = elements[part], slice(None) if part.size == len(centre) else groups[part]
                flat[chosen] = up[part]
                ends[0, done : done + part.size] = split(at(scope))[rows]
                flat[chosen] = down[part]
                ends[1, done : done + part.size] = split(at(scope))[rows]
                flat[chosen] = start[part]
                done += part.size
            ends -= centre.take(groups[places], axis=0)
            ends *= self.weights.take(groups[places], axis=0)
            total = ends[0] - ends[1]
            middle[places], size[places] = _row_sums(total), norm(total)
            reached[places] = _reached(outputs.take(groups[places], axis=0), np.abs(total))
            width[places] = _row_sums(np.abs(np.add(ends[0], ends[1], out=total), out=total))
        span = np.where(np.isfinite(start), up - down, 2 * steps)
        middle, width, size = middle / span, width / span, size / span
        behind = (self._measured_size if careful else self.output_size)[groups] + self.magnitude[elements] * size
        noise = REFERENCE_NOISE * behind / steps
        return Slopes(steps, middle, width, size, noise, 2 * (width + noise) / steps, reached)

    def best(self, elements: Array) -> tuple[Slopes, Array]:
        """Each element's tightest slopes on a ladder of steps, and whether enough steps agree to trust them."""
        return self._keep("best", elements, lambda: self._best_of_ladder(elements))  # type: ignore[no-any-return]

    def aliased(self, elements: Array) -> Array:
        """Whether the smallest steps move the outputs about as far as the largest do.

        Then they pass over whole periods of the function, which may look smooth at a few powers of two.
        """

        def moved(relative: float) -> Array:
            steps = [share * relative * power_of_two(self.magnitude[elements]) for share in _OFF_THE_LADDER]
            measured = [self.measure(elements, step, careful=True) for step in steps]
            return np.array([(each.size + each.width - each.noise) * each.step for each in measured])

        nearby = moved(_SMALLEST_STEP).max(axis=0)
        return np.asarray((nearby > 0) & (nearby > _ALIASED * moved(_LARGEST_STEP).min(axis=0)))

    def _best_of_ladder(self, elements: Array) -> tuple[Slopes, Array]:
        """For steps h[0] < h[1] < ..., with central slope m[i] and half the gap w[i] between the one-sided slopes:

            drift[i] = |m[i + 1] - m[i]| / 12
            error[i] = drift[i]                                     where the function is smooth
                     = w[i] + drift[i] + |w[i + 1] - w[i]| / 12     at a kink
            radius[i] = error[i] + noise[i]

        Step i is valid if the intervals m ± radius of all steps up to it overlap. The valid step with the smallest
        radius is chosen.
        """
        magnitude = self.magnitude[elements]
        lowest = np.where(magnitude > 0, magnitude, min(1.0, self.typical)) * _SMALLEST_STEP
        highest = np.maximum(magnitude, max(1.0, self.typical)) * _LARGEST_STEP
        highest = np.fmin(highest, lowest * _WIDEST_LADDER)
        ladder = np.exp2(np.linspace(np.log2(lowest), np.log2(highest), _LADDER_STEPS))
        rungs = [self.measure(elements, power_of_two(steps), careful=True) for steps in ladder]
        step, middle, width, size, noise, bend, reached = (
            np.array([getattr(rung, each.name) for rung in rungs]) for each in fields(Slopes)
        )
        summed_noise = noise * np.sqrt(self.weights.shape[1])
        # The one-sided slopes part in proportion to the step where the function is smooth, and not at a kink.
        smooth = width[1:] >= _SMOOTH_SHRINKS * (width[:-1] - summed_noise[:-1])
        drift = np.abs(middle[1:] - middle[:-1]) / _ERROR_SHRINKS
        # At a kink each side's slope has an error of its own, which shows in how it moves between steps.
        error_at_kink = width[:-1] + drift + np.abs(width[1:] - width[:-1]) / _ERROR_SHRINKS
        # A step that passes over the function's detail finds it flat, and says nothing of how fast the error falls.
        error_if_smooth = np.where(size[1:] < size[:-1] / _FLATTENS, drift * _ERROR_SHRINKS, drift)
        error = np.where(np.isnan(drift), width[:-1], np.where(smooth, error_if_smooth, error_at_kink))
        # At a jump or a pole, or where a step passes over the function's detail, slopes grow as the step shrinks.
        growing = np.array([np.abs(middle) + width, width])
        diverges = (growing[:, :-2] - 2 * summed_noise[:-2] > 2 * (growing[:, 1:-1] + noise[1:-1])).any(axis=0)
        radius = error + noise[:-1]
        agrees = np.maximum.accumulate(middle[:-1] - radius) <= np.minimum.accumulate(middle[:-1] + radius)
        agrees[1:] &= ~diverges
        valid = np.logical_and.accumulate(agrees)
        chosen = (np.argmin(np.where(valid, radius, np.inf), axis=0), np.arange(elements.size))
        slopes = Slopes(*(each[chosen] for each in (step, middle, error, size, noise, bend, reached)))
        return slopes, valid.sum(axis=0) >= _CONFIRMATIONS

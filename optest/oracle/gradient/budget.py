"""The error model, with its terms measured by finite differences."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from optest.dtypes import Array, is_float
from optest.oracle.budget import least_budget
from optest.oracle.excuses import UNDERFLOW_MARGIN
from optest.oracle.gradient.differences import Differences, Slopes, norm
from optest.oracle.model import ErrorModel
from optest.oracle.sensitivity import nudge_attrs
from optest.reference.protocol import signed_noise
from optest.spec.model import Tolerance

RESOLUTION = 2.0**-30
"""What finite differences in float64 can resolve, as a share of a gradient's size."""
KINK = 1e-3
"""One-sided slopes further apart than this share of the gradient's size mark a kink."""

# The logarithmic slope of tanh's derivative, the steepest of the usual saturating functions.
_STEEPEST_SATURATION = 2.0
_JITTER, _FINE_JITTER = 2.0**-20, 2.0**-27
_JITTER_DRAWS = 6


def stated_floor(differences: Differences, elements: Array) -> Array:
    """The spec's `grad_floor`, which is for each output, weighted by the cotangent."""
    objective, groups = differences.objective, differences.groups
    if objective.floor is None or not objective.has_floor(differences.position):
        return np.zeros(elements.size)
    return np.asarray(norm(differences.weights * groups.split(objective.floor))[groups.group_of[elements]])


@dataclass(frozen=True)
class GradientBudget:
    differences: Differences
    model: ErrorModel
    tolerance: Tolerance

    def least(self, slopes: Slopes) -> Array:
        """The part of the budget that needs nothing more measured. The slope's terms are the cotangent's spread."""
        budget = least_budget(self.tolerance, slopes.middle, self.model) + RESOLUTION * slopes.size
        if self.tolerance.kind != "derived":
            return np.asarray(budget)
        return np.asarray(budget + self.model.storing(slopes.middle) + self.model.propagated(spread=slopes.size))

    def usual(self, elements: Array, slopes: Slopes, careful: bool = False) -> Array:
        """The least budget, with long sums, the spec's floor, and backward formulas that use the output."""
        budget, model = self.least(slopes), self.model
        if self.tolerance.kind != "derived":
            return budget
        floor = self.saturation(elements, slopes) + stated_floor(self.differences, elements)
        budget += model.propagated(np.abs(slopes.middle) + slopes.size, floor=floor, summing=self._summing(careful))
        return np.asarray(budget + model.range.tiny * UNDERFLOW_MARGIN)

    def _summing(self, careful: bool) -> float:
        summation = self.differences.objective.expected.summation
        return summation.error(self.model, self.differences.x.size, careful)

    def saturation(self, elements: Array, slopes: Slopes) -> Array:
        """The size of what cancels in a backward such as y * (1 - y), which starts from a rounded output.

        Rounding the output y moves the derivative by eps * y * |f''/f'|. The backward of a reduction to one value
        needs the input as well, as in exp(x - y), and then that is a share of the derivative.
        """
        differences, objective = self.differences, self.differences.objective
        groups = differences.groups.group_of[elements]
        outputs, members = differences.weights.shape[1], differences.groups.members.shape[1]
        limit = np.full(elements.size, _STEEPEST_SATURATION)
        if not objective.case.elementwise:
            # An op that normalises varies on the scale of its input's spread, however small that is.
            spread = np.ptp(differences.x[differences.groups.members], axis=1)[groups]
            limit *= np.maximum(1, 4 / np.fmin(differences.typical, np.where(spread > 0, spread, np.nan)))
        steepness = np.fmin(slopes.bend / np.sqrt(max(1, outputs)) / slopes.size, limit)
        if outputs == 1 < members:
            share = np.fmin(1, slopes.size / np.abs(differences.weights).max(axis=1, initial=0)[groups])
            steepness, limit = steepness * share, _STEEPEST_SATURATION * share
        return np.asarray(np.fmin(slopes.reached * steepness, 2 * limit * objective.case.cotangent_scale))

    def conditioning(self, elements: Array, slopes: Slopes) -> Array:
        """What rounding the inputs, or the reference's own steps, can do to the gradient: the most expensive part."""
        if self.tolerance.kind != "derived":
            return np.zeros(elements.size)
        by_inputs, by_formula, lost = self._jittered(elements, slopes, _JITTER)
        if lost.any():
            # The jitter has left the reference's domain, as it does near a singular matrix.
            by_inputs = np.fmax(by_inputs, lost * self._jittered(elements, slopes, _FINE_JITTER)[0])
        # Jitter breaks a tie, which says nothing about rounding.
        at_kink = slopes.width > KINK * slopes.size + slopes.noise
        cap = np.inf if self.tolerance.max_condition is None else self.tolerance.max_condition * slopes.size
        budget = self.model.propagated(0, np.fmin(by_inputs, cap), np.fmin(by_formula, cap), 0, self._summing(True))
        # One of the steps may be a long sum, such as a mean, whose error then moves every term the same way.
        budget += self._summing(False) / 4 * np.fmin(by_formula, cap)
        return np.asarray(np.where(at_kink, 0, budget))

    def _jittered(self, elements: Array, slopes: Slopes, size: float) -> tuple[Array, Array, Array]:
        """How fast the slopes move with the inputs, and with the reference's steps; and where that left no slope."""
        differences, case = self.differences, self.differences.objective.case
        by_inputs, by_formula = [], []
        for draw in range(_JITTER_DRAWS):
            rng = case.rng(f"jitter {draw // 2}")
            jitter = size if draw % 2 else -size
            around = {
                position: np.asarray(array * (1 + jitter * signed_noise(rng, array.shape)))
                for position, array in enumerate(case.wide_arrays)
                if is_float(array)
            }
            attrs = nudge_attrs(case.attrs, jitter * self.model.attr_share, rng)
            by_inputs.append(differences.measure(elements, slopes.step, around=around, attrs=attrs).middle)
            if draw % 2:
                noisy = partial(differences.objective.at_noisy, step=size, purpose=f"steps {draw}")
                by_formula.append(differences.measure(elements, slopes.step, evaluate=noisy).middle)

        def rate(moved: list[Array]) -> Array:
            beyond_noise = np.abs(np.array(moved) - slopes.middle) - 2 * slopes.noise
            return np.asarray(beyond_noise.max(axis=0, where=np.isfinite(beyond_noise), initial=0) / size)

        return rate(by_inputs), rate(by_formula), np.asarray(np.isnan(by_inputs).any(axis=0))

    def full(self, elements: Array, slopes: Slopes) -> Array:
        """How far from `slopes.middle` a valid gradient may lie, with everything measured."""
        low, high = self.neighbours(elements, slopes)
        budget = self.usual(elements, slopes, careful=True) + slopes.noise + self.conditioning(elements, slopes)
        return np.asarray(budget + np.maximum(high - slopes.middle, slopes.middle - low))

    def neighbours(self, elements: Array, slopes: Slopes) -> tuple[Array, Array]:
        """The range of slopes within one rounding of each element.

        A kernel holds a bound such as 0.1 in its own dtype, so it may see a kink where float64 sees none.
        """
        low, high = slopes.middle - slopes.width, slopes.middle + slopes.width
        if self.model.compute.name == "float64" or self.tolerance.max_condition is not None:
            return low, high
        reach = self.model.compute.eps * self.differences.magnitude[elements]
        steps = np.where(reach > 0, np.fmin(slopes.step, reach / 4), slopes.step)
        for shift in (reach, -reach):
            near = self.differences.measure(elements, steps, shift=shift, careful=True)
            low, high = np.fmin(low, near.middle + near.noise), np.fmax(high, near.middle - near.noise)
        return low, high

"""How much error each element of a gradient may have."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from optest.dtypes import Array, DType, is_float
from optest.oracle.budget import FLOOR_ROUNDINGS, FORMULA_ROUNDINGS, INPUT_ROUNDINGS, accumulation, least_budget
from optest.oracle.excuses import UNDERFLOW_MARGIN
from optest.oracle.gradient.differences import Differences, Slopes, norm
from optest.oracle.sensitivity import attr_precision, nudge_attrs
from optest.reference.protocol import signed_noise
from optest.spec.model import Tolerance

RESOLUTION = 2.0**-30
"""What finite differences in float64 can resolve, as a share of a gradient's size."""
KINK = 1e-3
"""One-sided slopes further apart than this share of the gradient's size mark a kink."""

# The logarithmic slope of tanh's derivative, the steepest of the usual saturating functions.
_STEEPEST_SATURATION = 2.0
_JITTER = 2.0**-20
_JITTER_DRAWS = 6


@dataclass(frozen=True)
class GradientBudget:
    differences: Differences
    dtype: str
    tolerance: Tolerance

    @property
    def eps(self) -> float:
        return self.differences.objective.case.precision.compute_for(self.dtype).eps

    @property
    def accumulator(self) -> DType:
        return self.differences.objective.case.precision.accumulator_for(self.dtype)

    @property
    def _repeats_cotangent(self) -> bool:
        """A sum along its first axis may then be of equal terms, whose roundings all go the same way."""
        return self.differences.objective.case.cotangent_layout == "broadcast"

    def least(self, slopes: Slopes, careful: bool = False) -> Array:
        """The part of the budget that needs nothing more measured."""
        budget = least_budget(self.tolerance, slopes.middle, self.dtype) + RESOLUTION * slopes.size
        if self.tolerance.kind != "derived":
            return np.asarray(budget)
        fan_out = self.differences.weights.shape[1] if self.differences.objective.case.elementwise else 1
        summing = accumulation(self.accumulator, fan_out, careful and self._repeats_cotangent)
        return np.asarray(budget + (INPUT_ROUNDINGS * self.eps + summing) * slopes.size + summing * abs(slopes.middle))

    def usual(self, elements: Array, slopes: Slopes, careful: bool = False) -> Array:
        """The least budget, with long sums, the spec's floor, and backward formulas that use the output."""
        budget = self.least(slopes, careful)
        if self.tolerance.kind != "derived":
            return budget
        differences, objective = self.differences, self.differences.objective
        budget += self._summing(careful) * (slopes.size + np.abs(slopes.middle))
        budget += self.accumulator.tiny * UNDERFLOW_MARGIN
        floor = self.saturation(elements, slopes, careful)
        floored = objective.spec.grad_floor_inputs or objective.spec.grad
        if objective.case.owners[differences.position] in floored and objective.floor is not None:
            stated = norm(differences.weights * differences.groups.split(objective.floor))
            floor = floor + stated[differences.groups.group_of[elements]]
        return np.asarray(budget + FLOOR_ROUNDINGS * self.eps * floor)

    def _summing(self, careful: bool) -> float:
        differences = self.differences
        if differences.objective.case.elementwise:
            return 0.0
        sensitivity = differences.objective.expected.sensitivity
        fan_out = sensitivity.terms * differences.objective.value.size / differences.x.size
        terms = max(sensitivity.terms, min(fan_out, differences.weights.shape[1]))
        return accumulation(self.accumulator, terms, careful and (sensitivity.repetitive or self._repeats_cotangent))

    def saturation(self, elements: Array, slopes: Slopes, careful: bool = False) -> Array:
        """The size of what cancels in a backward such as y * (1 - y), which starts from a rounded output.

        Rounding the output y moves the derivative by eps * y * |f''/f'|.
        """
        differences, objective = self.differences, self.differences.objective
        groups = differences.groups.group_of[elements]
        outputs = np.abs(differences.weighted)
        if careful:
            outputs = outputs + np.abs(differences.weights * differences.groups.split(objective.formula_spread))
        limit = np.full(elements.size, _STEEPEST_SATURATION)
        if not objective.case.elementwise:
            # An op that normalises varies on the scale of its input's spread, however small that is.
            spread = np.ptp(differences.x[differences.groups.members], axis=1)[groups]
            limit *= np.maximum(1, 4 / np.fmin(differences.typical, np.where(spread > 0, spread, np.nan)))
        steepness = np.fmin(slopes.bend / np.sqrt(max(1, outputs.shape[1])) / slopes.size, limit)
        return np.asarray(
            np.fmin(outputs.max(axis=1, initial=0)[groups] * steepness, 2 * limit * objective.case.cotangent_scale)
        )

    def conditioning(self, elements: Array, slopes: Slopes) -> Array:
        """What rounding the inputs, or the reference's own steps, can do to the gradient: the most expensive part."""
        differences, case = self.differences, self.differences.objective.case
        if self.tolerance.kind != "derived":
            return np.zeros(elements.size)
        by_inputs, by_formula = np.zeros((2, elements.size))

        def change(moved: Slopes) -> Array:
            beyond_noise = np.abs(moved.middle - slopes.middle) - 2 * slopes.noise
            return np.asarray(np.where(np.isfinite(beyond_noise), beyond_noise, 0) / _JITTER)

        for draw in range(_JITTER_DRAWS):
            rng = case.rng(f"jitter {draw // 2}")
            jitter = _JITTER if draw % 2 else -_JITTER
            around = {
                position: np.asarray(array * (1 + jitter * signed_noise(rng, array.shape)))
                for position, array in enumerate(case.wide_arrays)
                if is_float(array)
            }
            attrs = nudge_attrs(case.attrs, jitter * attr_precision(case), rng)
            by_inputs = np.fmax(
                by_inputs, change(differences.measure(elements, slopes.step, around=around, attrs=attrs))
            )
            if draw % 2:
                noisy = partial(differences.objective.at_noisy, step=_JITTER, purpose=f"steps {draw}")
                by_formula = np.fmax(by_formula, change(differences.measure(elements, slopes.step, evaluate=noisy)))
        # Jitter breaks a tie, which says nothing about rounding.
        at_kink = slopes.width > KINK * slopes.size + slopes.noise
        cap = np.inf if self.tolerance.max_condition is None else self.tolerance.max_condition * slopes.size
        summing = accumulation(self.accumulator, 1) + self._summing(True)
        budget = (INPUT_ROUNDINGS * self.eps + summing) * np.fmin(by_inputs, cap)
        # One of the steps may be a long sum, such as a mean, whose error then moves every term the same way.
        budget += (FORMULA_ROUNDINGS * self.eps + self._summing(False) / 4) * np.fmin(by_formula, cap)
        return np.asarray(np.where(at_kink, 0, budget))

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
        if self.dtype == "float64" or self.tolerance.max_condition is not None:
            return low, high
        reach = self.eps * self.differences.magnitude[elements]
        steps = np.where(reach > 0, np.fmin(slopes.step, reach / 4), slopes.step)
        for shift in (reach, -reach):
            near = self.differences.measure(elements, steps, shift=shift, careful=True)
            low, high = np.fmin(low, near.middle + near.noise), np.fmax(high, near.middle - near.noise)
        return low, high

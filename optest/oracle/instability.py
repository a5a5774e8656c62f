"""Finds the elements whose value a rounding inside the op decides. A slope says nothing of how far those can move."""

from functools import cached_property

import numpy as np

from optest.cases.evaluation import quietly
from optest.dtypes import DTYPES, Array, is_float, typical_size
from optest.oracle.model import FORMULA_ROUNDINGS, ErrorModel
from optest.oracle.sensitivity import UNIT, Sensitivity

_DRAWS, _MANY_DRAWS = 4, 16
# A change this many times what the slope predicts is a jump, or a square.
_NONLINEAR = 8
_LOPSIDED, _COARSE = 0.25, 2.0**-12
_SWITCH = 0.1
_FINE = DTYPES["float32"].eps
_POLE_STEPS = (2.0**-27, 2.0**-23, 2.0**-19)
_POLE_CHANGE = 1e-5


class Instability:
    def __init__(self, sensitivity: Sensitivity) -> None:
        self._sensitivity, self._computation = sensitivity, sensitivity.computation
        self._ranges: dict[tuple[float, int], list[tuple[Array, Array]]] = {}

    def explains(self, number: int, index: Array, got: Array, slack: Array, model: ErrorModel, summing: float) -> Array:
        """Which of `got` lie where rounding the reference's intermediate values can take it at a leap.

        That is a threshold on a sum, a quantiser's boundary, or the variance of equal values around a rounded mean.
        An op with no rounding step, such as floor or argmax, has no such element.
        """
        # A kernel may round far less than it is allowed to. Beside the larger step, a small leap looks like a slope.
        steps = {FORMULA_ROUNDINGS * rounding + summing for rounding in (model.rounding, min(model.rounding, _FINE))}
        margin = slack + model.storing(np.asarray(got, np.float64))
        return np.asarray(np.any([self._explains_at(step, number, index, got, margin) for step in steps], axis=0))

    def _explains_at(self, step: float, number: int, index: Array, got: Array, slack: Array) -> Array:
        low, high, linear, leaps = self._leaps(step, number, index)
        want = self._computation.results[number].ravel()[index]
        margin = slack + 2 * linear
        if 2 * leaps.sum() > leaps.size and (~leaps | (got < low - margin) | (got > high + margin)).any():
            # An element that hangs on several roundings is at its furthest only when they all fall one way.
            low, high, _, leaps = self._leaps(step, number, index, _MANY_DRAWS)
        # A rounding may turn a NaN into any number, as in 0 / 0. Where the divisor stays 0, it gives only infinities.
        unsettled = np.isnan(want) & (np.isfinite(low) | np.isfinite(high) | (np.isinf(got) & (high >= low)))
        return np.asarray((leaps & (got >= low - margin) & (got <= high + margin)) | unsettled)

    def switches(self, model: ErrorModel) -> list[Array]:
        """Elements that a rounding can turn into quite another value, as when it decides which of two keys wins."""
        found = []
        for number, result in enumerate(self._computation.results):
            low, high, _, leaps = self._leaps(FORMULA_ROUNDINGS * model.rounding, number, np.arange(result.size))
            found.append(leaps & (high - low > _SWITCH * (np.abs(result.ravel()) + typical_size(result))))
        return found

    def _leaps(self, step: float, number: int, index: Array, draws: int = _DRAWS) -> tuple[Array, Array, Array, Array]:
        """The lowest and highest values under noise, the change that the slope predicts, and where that fails."""
        low, high = (each[index] for each in self._range(step, draws)[number])
        linear = self._sensitivity.formula[number][index] * (step / UNIT)
        # The draws come in opposite pairs, so a slope alone moves an element equally far each way. A half type's
        # roundings are large enough for the square to matter as much.
        lopsided = np.abs(high + low - 2 * self._computation.results[number].ravel()[index]) > _LOPSIDED * (high - low)
        return (
            low,
            high,
            linear,
            (high > low) & (lopsided & (step > _COARSE) | ~(high - low <= 2 * _NONLINEAR * linear)),
        )

    def _range(self, step: float, draws: int) -> list[tuple[Array, Array]]:
        if (step, draws) not in self._ranges:
            computation = self._computation
            ranges = [(np.asarray(each, np.float64).ravel(),) * 2 for each in computation.results]
            with quietly():
                for draw, sign in np.ndindex(draws, 2):
                    moved = computation.with_noisy_steps(draw, step * (1 - 2 * sign))
                    for number, array in enumerate(moved or []):
                        low, high = ranges[number]
                        ranges[number] = np.fmin(low, array.ravel()), np.fmax(high, array.ravel())
            self._ranges[step, draws] = [(low, high) for low, high in ranges]
        return self._ranges[step, draws]

    @cached_property
    def poles(self) -> list[Array]:
        """Elements at a singularity, such as the logarithm of a singular matrix's determinant.

        Near a pole the result changes as much between two small steps as between two larger ones. A smooth function
        changes less, and past a jump nothing changes.
        """
        computation = self._computation
        found = [np.zeros(result.size, bool) for result in computation.results]
        if computation.case.elementwise:
            return found
        with quietly():
            runs = [computation.with_noisy_inputs(0, step) or [] for step in _POLE_STEPS]
            for number, (near, middle, far) in enumerate(zip(*runs, strict=False)):
                if is_float(middle):
                    inner, outer = np.abs(middle - near), np.abs(far - middle)
                    size = np.abs(middle) + typical_size(middle)
                    found[number] = np.ravel((inner > outer / 2) & (inner > _POLE_CHANGE * size))
        return found

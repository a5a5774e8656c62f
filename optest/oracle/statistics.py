"""Judges an array's errors as a whole, where its format is so coarse that a bound on each element says little.

The roundings of a right kernel average out, and a fault's errors do not. Three things are asked: whether the result
is cut off and not rounded, whether it is too large or too small on average, and whether its errors are too large on
average. What the declared precision explains is measured on the reference, as it is for each element's budget.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, isnan, sqrt

import numpy as np

from optest.dtypes import DTYPES, TF32, Array, is_float, widen
from optest.oracle.budget import DerivedBudget
from optest.oracle.comparison import Standard
from optest.oracle.model import ErrorModel
from optest.oracle.sensitivity import UNIT, sampling_step
from optest.oracle.verdict import Mismatch, Statistic

_RMS_ROUNDING = 0.42
"""The root mean square of one correct rounding, as a share of the largest."""
_DEVIATIONS = 5
_MOST_RMS = 3
"""Kernels that round every step have up to 1.1 times the error predicted. Other sound formulas may have more."""
_LEAST_BIAS = 0.3
"""In roundings. A kernel may have a constant that the formula lacks, such as the root of a row's length."""
_HIDDEN_CONSTANT, _MOST_CONSTANTS = 0.7, 1.7
"""In roundings. The half types hold log2(e) and ln(2) to within the first."""
_DISTINCT_SUMS = 19
"""A sum of n terms varies by about 1 / sqrt(n) of itself, and so falls on this many times 1 / (eps sqrt(n)) values."""
_UNSEEN_ROUNDINGS = 3
_FEWEST_ELEMENTS, _FEWEST_TRUNCATED = 16, 256
_MOSTLY, _HARDLY = 0.97, 0.005
# Where nine elements in ten are rounded correctly, no statistic can be far off.
_NEARLY_EXACT = 0.1
_LEAST_PART = 0.4
_MOST_AMPLIFIED, _FEW = 32, 0.05
_SAMPLE, _COUNTED = 512, 8192
_JUMP = 2.0**12 * UNIT


def sample_of(
    got: Array,
    standard: Standard,
    budget: DerivedBudget,
    constants: Callable[[], list[float] | None],
    skipped: Array | None,
    excused: Array,
) -> "Sample | None":
    """None where statistics say nothing more. `skipped` is a mask, and `excused` holds flat indices."""
    model, got, want = standard.model, got.reshape(-1), standard.values.reshape(-1)
    coarse = max(model.compute.eps, model.storage.eps) > DTYPES["float32"].eps
    case = budget.sensitivity.computation.case
    if not (
        coarse
        and (standard.derived or standard.tolerance.statistics)
        and got.size >= _FEWEST_ELEMENTS
        and case.ordinary
    ):
        return None
    index = np.arange(0, got.size, sampling_step(got.size))
    if not case.calibrates and np.count_nonzero(got[index] != want[index]) < _NEARLY_EXACT * index.size:
        return None
    # Errors average out only on values that are spread out, and of a size at which no function is flat.
    if not all(_spread_out(array) for array in case.wide_arrays if is_float(array)):
        return None
    usable = np.isfinite(widen(got[index]) - widen(want[index])) & ~np.isin(index, excused)
    index = index[usable if skipped is None else usable & ~skipped[index]]
    if index.size < _FEWEST_ELEMENTS or not want[index].any():
        return None
    return Sample(widen(got[index]), index, budget, constants)


def _spread_out(array: Array) -> bool:
    sample = array.reshape(-1)[:: 1 + array.size // _SAMPLE * 2]
    if sample.size < _FEWEST_ELEMENTS:
        return bool(np.isfinite(sample).all())
    size = _rms(sample)
    return bool(0.01 < size < 30 and np.std(sample) > size / 5 and np.unique(sample).size > min(sample.size, 256) / 4)


def _rms(values: Array) -> float:
    return sqrt(float(values @ values) / values.size)


@dataclass(frozen=True, eq=False)
class Sample:
    """The elements of one result that statistics are taken over, and what rounding is known to do to them."""

    got: Array
    index: Array
    budget: DerivedBudget
    constants: Callable[[], list[float] | None]

    @property
    def model(self) -> ErrorModel:
        return self.budget.model

    @property
    def case_size(self) -> int:
        computation = self.budget.sensitivity.computation
        return max(array.size for array in (*computation.inputs, *computation.results))

    @cached_property
    def want(self) -> Array:
        return self.budget.want(self.index)

    @cached_property
    def rounded(self) -> Array:
        return widen(self.model.storage.round(self.want))

    def mismatch(self, name: str) -> Mismatch | None:
        got, errors = self.got, self.got - self.rounded
        # Nothing need be measured for errors that the result's own rounding explains.
        slope, noise = _slope(errors, self.want)
        unit = self.model.rounding
        if abs(slope) <= max(_LEAST_BIAS * unit / 2, noise) and _rms(errors) <= 2 * unit * _rms(self.want):
            return None
        # A few elements in which the formula cancels, as at a row's maximum, would drown out the others.
        noisy = self._formula > _MOST_AMPLIFIED * (np.abs(self.want) + _rms(self.want))
        # Where noise moves an element thousands of times as far, it says nothing of how large the error may be.
        if (left_out := noisy & (noisy.mean() < _FEW) | ~self._is_linear(self._changes).all(axis=0)).any():
            return self._mismatch_without(left_out, name)
        found = self._truncation(got) or self._bias(errors) or self._scatter(got - self.want)
        if found is None:
            return None
        if (jumps := self.budget.sensitivity.jumps(self.budget.number, self.index)).any():
            # Where inputs tie, a kernel may be far from the reference and right.
            return self._mismatch_without(jumps, name)
        reason, text, used, statistic = found
        subject = "the result" if name == "output" else f"the {name}" if " " in name else name
        return Mismatch(
            reason, f"{subject} {text}", used, statistic=Statistic(name, self.index, self.rounded, *statistic)
        )

    def _mismatch_without(self, left_out: Array, name: str) -> Mismatch | None:
        rest = replace(self, got=self.got[~left_out], index=self.index[~left_out])
        return rest.mismatch(name) if rest.index.size >= _FEWEST_ELEMENTS and rest.want.any() else None

    def smallest_bias_caught(self) -> float | None:
        if self.model.compute == TF32:
            return None
        slope, noise = _slope(self.got - self.rounded, self.want)
        # A result that is scaled is rounded anew, even if this one has no error.
        rounding = _slope(_RMS_ROUNDING * self.model.storage.eps * self.want, self.want)[1]
        return abs(slope) + max(noise, rounding) + self._allowed_bias(self.want)

    def _truncation(self, got: Array) -> "_Finding | None":
        sizes, mine = np.abs(self.want), np.abs(got)
        spacing = self.model.storage.ulp(sizes)
        cut = np.floor(sizes / spacing) * spacing
        telling = cut != np.abs(self.rounded)
        if np.unique(sizes[telling]).size < _FEWEST_TRUNCATED or np.mean(mine > sizes) > _HARDLY:
            return None
        # Over a narrow range, a rounded constant may shift every value by half a step.
        wide_range = np.std(np.frexp(sizes[telling])[0]) > 0.1
        share = float(np.mean(mine[telling] == cut[telling]))
        # A rounded value that all elements share may cut those off too, but it also takes others a step further.
        if min(share, np.mean(mine[~telling] == cut[~telling])) < _MOSTLY or not wide_range:
            return None
        text = (
            f"rounds toward zero\n{share:.0%} of the {np.count_nonzero(telling):,} elements that should round away "
            "from zero are cut off instead"
        )
        return "bias", text, share / _MOSTLY, (self.want, abs(_slope(got - self.rounded, self.want)[0]) / 2)

    def _bias(self, errors: Array) -> "_Finding | None":
        # Tensor cores cut their operands off.
        if self.model.compute == TF32:
            return None
        # What one input contributes, such as the normalised values that a weight scales, may be off on its own.
        parts = [each for each in self._responses if _rms(each) > _LEAST_PART * _rms(self.want)]
        for direction in (self.want, *parts):
            slope, noise = _slope(errors, direction)
            if abs(slope) > noise and abs(slope) > (limit := noise + self._allowed_bias(direction)):
                way = f"{_percent(abs(slope))} too {'large' if slope > 0 else 'small'} on average"
                text = f"is {way}" if direction is self.want else f"has a term that is {way}"
                text += f"\nover {errors.size:,} elements, {self.model.compute.name} explains {_percent(limit)}"
                return "bias", text, abs(slope) / limit, (direction, limit)
        return None

    def _allowed_bias(self, direction: Array) -> float:
        """allowed = r * hypot(constants, concentration) + 5 * shared + s

        A rounded constant moves every row alike. So do the roundings of a long row's mean or sum, which takes nearly
        the same value in every row, and those of a result that takes few values. Other roundings are shared by one
        row, and average out over independent rows.
        """
        model, length = self.model, float(direction @ direction)
        gain = max(1.0, *(abs(float(each @ direction)) / length for each in (self.want, *self._responses)))
        amplified = max(2.0, _rms(self._formula) / _rms(direction))
        distinct_sums = max(1.0, _DISTINCT_SUMS / (sqrt(self._longest_sum) * model.compute.eps * amplified**2))
        concentration = 3 * _RMS_ROUNDING * amplified / sqrt(min(distinct_sums, self._distinct_values))
        shared = sqrt(np.mean([(float(each @ direction) / length) ** 2 for each in self._draws]))
        if self.constants() is None:
            shape = self.budget.sensitivity.computation.results[self.budget.number].shape
            shared += gain * sqrt(_UNSEEN_ROUNDINGS * max(shape, default=1) / self.want.size)
        floor = _rms(self._floor * direction) / _rms(direction) ** 2
        shared += floor / sqrt(self.want.size)
        systematic = hypot(gain * max(_LEAST_BIAS, self._constant_roundings), concentration)
        return model.rounding * (systematic + _DEVIATIONS * _RMS_ROUNDING * shared) + gain * self.budget.summing()

    @cached_property
    def _distinct_values(self) -> float:
        """About how many values hold the bulk of the result. A norm over two elements gives only four."""
        values, counts = np.unique(self.rounded[:: 1 + self.rounded.size // _COUNTED * 2], return_counts=True)
        weights = counts * (values / (np.abs(values).max() or 1)) ** 2
        return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 1.0

    @property
    def _longest_sum(self) -> float:
        """An element may depend on far more inputs than any one sum has, as attention's does on all the keys."""
        computation = self.budget.sensitivity.computation
        size = computation.results[self.budget.number].size
        lengths = [length for array in computation.inputs for length in (*array.shape, array.size / size)]
        return min(self.budget.terms(), max(*lengths, size / self._independent_rows))

    @property
    def _constant_roundings(self) -> float:
        if (constants := self.constants()) is None:
            return _HIDDEN_CONSTANT + 1
        # A kernel may multiply by the reciprocal of a divisor, so only a power of two is safe.
        inexact = {each for each in constants if not isnan(each) and abs(np.frexp(each)[0]) not in (0, 0.5)}
        return min(_MOST_CONSTANTS, _HIDDEN_CONSTANT * any(map(isnan, constants)) + len(inexact))

    def _scatter(self, errors: Array) -> "_Finding | None":
        model = self.model
        spread = self.budget.sensitivity.rough[self.budget.number][self.index] / UNIT
        variance = (_RMS_ROUNDING * model.rounding) ** 2 * (spread**2 + self._formula**2 + self._floor**2)
        variance += model.storage.ulp(self.want) ** 2 / 12 + (self.budget.summing() / 8) ** 2 * (
            spread**2 + self.want**2
        )
        # A few large elements, or a few rows, may hold most of the error.
        independent = min(variance.sum() ** 2 / (variance @ variance), self._degrees_of_freedom)
        limit, ratio = _MOST_RMS * (1 + 2 / sqrt(independent)), _rms(errors) / sqrt(variance.mean())
        if not ratio > limit:
            return None
        peer = (
            f"a {model.accumulator.name} accumulator" if self.budget.terms() > 1 else f"{model.compute.name} arithmetic"
        )
        text = (
            f"has {ratio:.{0 if ratio > 10 else 1}f} times the error of {peer}\n"
            f"over {errors.size:,} elements, the root mean square error is {_percent(_rms(errors) / _rms(self.want))} "
            "of the values"
        )
        return "precision", text, ratio / limit, (None, limit * sqrt(variance.mean()))

    @cached_property
    def _floor(self) -> Array | float:
        return self.budget.floor(self.index) if self.budget.floor else 0.0

    @property
    def _degrees_of_freedom(self) -> float:
        """How many independent errors there are. The fewer, the more two draws of noise resemble each other."""
        products = self._draws @ self._draws.T
        alike = np.mean(products[np.triu_indices_from(products, 1)] ** 2)
        return max(1.0, float(np.mean(np.diagonal(products)) ** 2 / alike)) if alike else np.inf

    @cached_property
    def _independent_rows(self) -> float:
        shared = np.mean([float(each @ self.want) ** 2 for each in self._draws])
        return max(1.0, float((self._formula @ self._formula) * (self.want @ self.want) / shared)) if shared else np.inf

    @cached_property
    def _changes(self) -> Array:
        return self._rows_of(self.budget.sensitivity.sampled_noise)

    @cached_property
    def _draws(self) -> Array:
        return self._response(self._changes)

    @cached_property
    def _formula(self) -> Array:
        return np.asarray(np.sqrt(np.mean(np.square(self._draws), axis=0)))

    @cached_property
    def _responses(self) -> list[Array]:
        return list(map(self._response, self._rows_of(self.budget.sensitivity.sampled_scaling)))

    def _rows_of(self, sampled: list[Array]) -> Array:
        size = self.budget.sensitivity.computation.results[self.budget.number].size
        return sampled[self.budget.number].take(self.index // sampling_step(size), axis=1)

    def _is_linear(self, change: Array) -> Array:
        return np.asarray(~(np.abs(change) > _JUMP * (np.abs(self.want) + _rms(self.want))))

    def _response(self, change: Array) -> Array:
        return np.asarray(np.where(self._is_linear(change) & np.isfinite(change), change / UNIT, 0))


_Finding = tuple[str, str, float, tuple[Array | None, float]]
"""The reason, what was seen, the share of the limit, and the direction and limit of a Statistic."""


def _slope(errors: Array, direction: Array) -> tuple[float, float]:
    """The errors as a multiple of `direction`, and how large that gets by chance if each is on its own."""
    terms, length = errors * direction, float(direction @ direction)
    return float(terms.sum()) / length, _DEVIATIONS * sqrt(float(terms @ terms)) / length


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"

"""Reasons why an element that is outside its budget is still no fault of the kernel's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.cases.evaluation import scope_with, try_arrays
from optest.cases.patterns import LARGE, TINY
from optest.dtypes import DTYPES, Array, floats_as, is_float, name_of, typical_size, widen
from optest.oracle.comparison import Compared
from optest.oracle.expected import Expected
from optest.oracle.model import ErrorModel
from optest.oracle.verdict import FLUSHED, ROUNDED_TWICE

# x * sigmoid(x) is still normal where sigmoid(x) has underflowed, by a factor of up to |x|, which is under 2**10.
UNDERFLOW_MARGIN = 2.0**10
# No product or exponential of a few numbers under this size leaves float64's range.
_HARMLESS = 30.0
_AGREEMENT = 1e-14
# No function that depends on its input has one value at all of these.
_STAND_INS = (0.3, 1e4, -1.4e4)


@dataclass(frozen=True)
class Outliers:
    """Elements of one array that are outside their budget."""

    expected: Expected
    number: int
    found: Compared
    model: ErrorModel
    derived: bool
    matches: Callable[[Array], Array]
    """Which of `got` are within their budget of other values."""

    @property
    def index(self) -> Array:
        return self.found.index

    @property
    def got(self) -> Array:
        return self.found.got

    @property
    def want(self) -> Array:
        return np.asarray(self.expected.arrays[self.number].ravel()[self.index])

    @property
    def dtype(self) -> str:
        return self.expected.dtypes[self.number]

    def result_on(self, arrays: list[Array]) -> Array | None:
        expected = self.expected
        results = try_arrays(expected.spec, scope_with(expected.case, arrays), expected.arrays)
        return None if results is None else np.asarray(widen(results[self.number]).ravel()[self.index])

    def touches(self, test: Callable[[Array], Array]) -> Array:
        """Which elements have an input that meets `test`. Unless the op is elementwise, all or none do."""
        case, shape = self.expected.case, self.expected.arrays[self.number].shape
        touched = np.zeros(self.index.size, bool)
        for array in filter(is_float, case.wide_arrays):
            met = test(np.abs(array))
            aligned = case.elementwise and array.shape == shape
            touched |= met.ravel()[self.index] if aligned else met.any()
        return touched


def conventions(outliers: Outliers, result: Any) -> Iterator[tuple[str, Array]]:
    """Each convention, with the elements that it explains."""
    expected = outliers.expected
    for reason, others in expected.conventions(result):
        yield reason, outliers.matches(widen(others[outliers.number][outliers.index]))
    if is_float(outliers.dtype):
        yield ROUNDED_TWICE, rounded_twice(outliers.got, outliers.want, outliers.model)
        yield FLUSHED, _underflowed(outliers, outliers.want)
    flushed = list(map(_flush, expected.case.wide_arrays, map(name_of, expected.case.arrays)))
    changed = [position for position, array in enumerate(flushed) if array is not expected.case.wide_arrays[position]]
    if changed and (other := outliers.result_on(flushed)) is not None:
        yield FLUSHED, outliers.matches(other)
        if is_float(outliers.dtype) and outliers.model.may_flush:
            # A selection that compares flushed values may return either of two that it saw as zero.
            tiny = DTYPES[outliers.dtype].tiny
            yield FLUSHED, (np.abs(other) < tiny) & (np.abs(outliers.got) < tiny) & (np.abs(outliers.want) < tiny)


def rounded_twice(got: Array, exact: Array, model: ErrorModel) -> Array:
    """Which values are the exact ones, rounded to the kernel's working format and then to a narrower one."""
    twice = widen(model.storage.round(model.range.round(exact)))
    return np.asarray((got == twice) & (model.range != model.storage))


def flushable(wide: Array, model: ErrorModel, derived: bool) -> Array:
    """The values that a kernel may return as zero."""
    near = model.range.tiny * UNDERFLOW_MARGIN * derived
    return np.asarray((wide != 0) & (np.abs(wide) < max(model.storage.tiny * model.may_flush, near)))


def _flush(wide: Array, dtype: str) -> Array:
    if not is_float(dtype) or not ErrorModel.of(dtype, dtype).may_flush:
        return wide
    subnormal = (np.abs(wide) < DTYPES[dtype].tiny) & (wide != 0)
    return np.where(subnormal, np.copysign(0, wide), wide) if subnormal.any() else wide


def _underflowed(outliers: Outliers, want: Array) -> Array:
    form = DTYPES[outliers.dtype]
    # A float64 reference may itself have rounded a subnormal result up to the smallest normal number.
    rounded_up = (np.abs(want) == DTYPES["float64"].tiny) & ("underflow" in outliers.expected.flags)
    flushed = outliers.model.may_flush & (outliers.got == 0) & ((np.abs(want) < form.tiny) | rounded_up)
    near = outliers.model.range.tiny * UNDERFLOW_MARGIN
    return np.asarray(
        flushed | (outliers.derived & (np.abs(want) < near) & (np.abs(outliers.got - want) <= np.abs(want)))
    )


def undecidable(outliers: Outliers) -> Iterator[Array]:
    """Elements of which the reference's value says nothing, for one reason after another."""
    expected, number = outliers.expected, outliers.number
    yield _beyond_the_reference(outliers)
    if not outliers.derived or not any(map(is_float, expected.case.arrays)):
        return
    yield outside_range(outliers.model, expected.case.wide_arrays, outliers.want, outliers.got)
    if not expected.spec.exact_nans and expected.case.generated:
        yield _accidental_nans(outliers)
        # Which of NaN and infinity an infinite input gives depends on the order of the formula's terms.
        yield np.isinf(outliers.want) & np.isnan(outliers.got) & outliers.touches(lambda size: ~np.isfinite(size))
    if outliers.found.stopped_early:
        return
    budget = expected.budget(number, outliers.model)
    yield expected.instability.explains(
        number, outliers.index, outliers.got, outliers.found.budget, outliers.model, budget.summing()
    )
    yield expected.instability.poles[number][outliers.index]
    if (jumps := expected.sensitivity.jumps(number, outliers.index)).any():
        yield jumps & (outliers.found.errors <= budget.beside_a_jump(outliers.index))


def _accidental_nans(outliers: Outliers) -> Array:
    """NaNs that are the formula's, and not the op's.

    One kind comes of an infinite input, as inf - inf, and not of a large finite one. The other comes of a NaN input on
    which the element does not depend, as 0 * NaN.
    """
    nans, arrays = np.isnan(outliers.want), outliers.expected.case.wide_arrays
    if not (nans & outliers.touches(lambda size: ~np.isfinite(size))).any():
        return np.zeros(nans.size, bool)

    def with_nan_as(value: float) -> Array:
        finite = [
            np.nan_to_num(x, nan=value, posinf=_HARMLESS, neginf=-_HARMLESS) if is_float(x) else x for x in arrays
        ]
        results = outliers.result_on(finite)
        return outliers.want if results is None else results

    first, *others = map(with_nan_as, _STAND_INS)
    return np.asarray(nans & np.all([np.isclose(first, other, 1e-9, 0) for other in others], axis=0))


def outside_range(model: ErrorModel, inputs: list[Array], want: Array, got: Array) -> Array:
    """A kernel that declares a narrow format overflows and underflows where a sum of products of two inputs would."""
    if (form := model.declared_range) is None:
        return np.zeros(want.size, bool)
    sizes = [np.abs(array[np.isfinite(array)]) for array in inputs if is_float(array)]
    largest, typical = max(each.max(initial=0) for each in sizes), min(typical_size(each) or 1.0 for each in sizes)
    overflows = (largest**2 > form.max) | (
        ~np.isfinite(got) & (largest**2 * max(each.size for each in sizes) > form.max)
    )
    return np.asarray((typical**2 < form.tiny) | (np.abs(want) < form.tiny) | overflows)


def _beyond_the_reference(outliers: Outliers) -> Array:
    """The reference's own formula runs out of range on these."""
    expected, case = outliers.expected, outliers.expected.case
    undecided = np.zeros(outliers.index.size, bool)
    if not is_float(outliers.dtype) or not case.generated:
        return undecided
    # In float64: what the reference gives after an overflow cannot condemn a kernel that has avoided it.
    if expected.flags & {"overflow", "underflow"}:
        large = outliers.touches(lambda size: np.isfinite(size) & ((size > _HARMLESS) | (size < TINY) & (size > 0)))
        undecided |= large & ~np.isnan(outliers.got) & _out_of_range(outliers)
    # Where the reference itself meets inf - inf or inf / inf, the algorithm decides how far the NaN spreads.
    if "invalid value" in expected.flags and not case.elementwise and np.isnan(expected.arrays[outliers.number]).any():
        undecided |= np.isnan(outliers.got) & any((array == np.inf).any() for array in case.wide_arrays)
    # The same goes for results past the range in which the kernel works.
    if not case.elementwise and outliers.derived and not np.isfinite(outliers.got).all():
        sizes = np.abs(expected.arrays[outliers.number])
        undecided |= ~np.isfinite(outliers.got) & ((sizes > outliers.model.range.max) & (sizes < np.inf)).any()
    if outliers.derived and case.elementwise:
        # A factor that has underflowed on the way, times an infinite input, is NaN.
        underflows = outliers.touches(lambda size: np.isfinite(size) & (size > _HARMLESS))
        undecided |= np.isnan(outliers.got) & np.isinf(outliers.want) & underflows & outliers.touches(np.isinf)
    return undecided | _beyond_the_kernel(outliers) if outliers.derived else undecided


def _beyond_the_kernel(outliers: Outliers) -> Array | bool:
    """On extreme inputs, no more is asked of a kernel than the formula itself can give in the kernel's range."""
    arrays, own_nans = outliers.expected.case.wide_arrays, outliers.expected.spec.exact_nans
    extreme = outliers.touches(lambda size: np.isfinite(size) & ((size > LARGE) | (size < TINY) & (size > 0)))
    # One large input shows a formula that needs its maximum subtracted. Two may meet as 0 * inf in any formula.
    two_large = not own_nans and sum(typical_size(array) > _HARMLESS for array in arrays if is_float(array)) > 1
    suspect = extreme | (two_large & np.isnan(outliers.got))
    if not suspect.any():
        return False
    undecided = _overflows_before_it_cancels(outliers)
    if (narrow := outliers.result_on(floats_as(arrays, outliers.model.range.name))) is None:
        return undecided
    # Where the formula breaks down altogether, another order of its steps gives another wrong value.
    breaks_down = np.isnan(narrow) & np.isfinite(outliers.want) & (not own_nans)
    return np.asarray(undecided | suspect & (outliers.matches(narrow) | breaks_down))


def _overflows_before_it_cancels(outliers: Outliers) -> Array | bool:
    """Terms past the largest float overflow if each is rounded, though a fused multiply-add lets them cancel."""
    case, accumulator = outliers.expected.case, outliers.model.range
    largest = outliers.touches(lambda size: np.isfinite(size) & (size > accumulator.max / 2))
    if case.elementwise or not largest.any():
        return False
    sizes = [np.abs(array) if is_float(array) else array for array in case.wide_arrays]
    uncancelled = outliers.result_on(floats_as(sizes, accumulator.name))
    if uncancelled is None:
        return False
    return np.asarray(np.isfinite(outliers.want) & ~np.isfinite(outliers.got) & (uncancelled == np.inf))


def _out_of_range(outliers: Outliers) -> Array:
    """Where the reference overflowed or underflowed, extended precision has the say, if it has the range."""
    expected = outliers.expected
    spoilt = ~np.isfinite(outliers.want) | ((outliers.want == 0) & ("overflow" in expected.flags))
    wider = outliers.result_on(floats_as(expected.case.wide_arrays, np.longdouble))
    if wider is None:
        return np.asarray(spoilt)
    in_range = np.isfinite(wider) & (wider != 0)
    at_the_edge = np.abs(np.abs(wider) / DTYPES["float64"].max - 1) < _AGREEMENT
    differs = ~np.isclose(wider.astype(np.float64), outliers.want, _AGREEMENT, 0)
    return np.asarray(np.where(in_range, differs | (at_the_edge & np.isinf(outliers.want)), spoilt))

"""Reasons why an element that is outside its budget is still no fault of the kernel's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.cases.evaluation import scope_with, try_arrays
from optest.cases.patterns import LARGE, TINY
from optest.dtypes import DTYPES, Array, DType, Precision, floats_as, is_float, name_of, round_to, widen
from optest.oracle.expected import Expected
from optest.oracle.verdict import FLUSHED, ROUNDED_TWICE

# x * sigmoid(x) is still normal where sigmoid(x) has underflowed, by a factor of up to |x|, which is under 2**10.
UNDERFLOW_MARGIN = 2.0**10
# No product or exponential of a few numbers under this size leaves float64's range.
_HARMLESS = 30.0
_AGREEMENT = 1e-14


@dataclass(frozen=True)
class Outliers:
    """Elements of one array that are outside their budget."""

    expected: Expected
    number: int
    index: Array
    got: Array
    derived: bool
    may_flush: bool
    matches: Callable[[Array], Array]
    """Which of `got` are within their budget of other values."""

    @property
    def want(self) -> Array:
        return np.asarray(self.expected.arrays[self.number].ravel()[self.index])

    @property
    def dtype(self) -> str:
        return self.expected.dtypes[self.number]

    @property
    def accumulator(self) -> DType:
        return self.expected.case.precision.accumulator_for(self.dtype)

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
        if outliers.accumulator.name != outliers.dtype:
            yield ROUNDED_TWICE, outliers.got == widen(round_to(round_to(outliers.want, "float32"), outliers.dtype))
        yield FLUSHED, _underflowed(outliers, outliers.want)
    if not outliers.may_flush:
        return
    flushed = list(map(_flush, expected.case.wide_arrays, map(name_of, expected.case.arrays)))
    changed = [position for position, array in enumerate(flushed) if array is not expected.case.wide_arrays[position]]
    if changed and (other := outliers.result_on(flushed)) is not None:
        yield FLUSHED, outliers.matches(other)
        if is_float(outliers.dtype):
            # A selection that compares flushed values may return either of two that it saw as zero.
            tiny = DTYPES[outliers.dtype].tiny
            yield FLUSHED, (np.abs(other) < tiny) & (np.abs(outliers.got) < tiny) & (np.abs(outliers.want) < tiny)


def may_flush(result: Array) -> bool:
    """float16's subnormals are everyday values, so a zero among others that were kept is a fault, not a flush."""
    if name_of(result) != "float16":
        return True
    return not ((result != 0) & (np.abs(result) < DTYPES["float16"].tiny)).any()


def flushable(wide: Array, dtype: str, precision: Precision, derived: bool) -> Array:
    """The values that a kernel may return as zero."""
    near = precision.accumulator_for(dtype).tiny * UNDERFLOW_MARGIN if derived else 0
    return np.asarray((wide != 0) & (np.abs(wide) < max(DTYPES[dtype].tiny, near)))


def _flush(wide: Array, dtype: str) -> Array:
    if not is_float(dtype):
        return wide
    subnormal = (np.abs(wide) < DTYPES[dtype].tiny) & (wide != 0)
    return np.where(subnormal, np.copysign(0, wide), wide) if subnormal.any() else wide


def _underflowed(outliers: Outliers, want: Array) -> Array:
    form = DTYPES[outliers.dtype]
    # A float64 reference may itself have rounded a subnormal result up to the smallest normal number.
    rounded_up = (np.abs(want) == DTYPES["float64"].tiny) & ("underflow" in outliers.expected.flags)
    flushed = outliers.may_flush & (outliers.got == 0) & ((np.abs(want) < form.tiny) | rounded_up)
    near = outliers.accumulator.tiny * UNDERFLOW_MARGIN
    return np.asarray(
        flushed | (outliers.derived & (np.abs(want) < near) & (np.abs(outliers.got - want) <= np.abs(want)))
    )


def beyond_the_reference(outliers: Outliers) -> Array:
    """Elements that cannot be decided, because the reference's own formula runs out of range on them."""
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
    # In the accumulator: on extreme inputs, no more is asked of a kernel than the formula itself can give there.
    extreme = outliers.touches(lambda size: np.isfinite(size) & ((size > LARGE) | (size < TINY) & (size > 0)))
    if outliers.derived and case.elementwise:
        # A factor that has underflowed on the way, times an infinite input, is NaN.
        underflows = outliers.touches(lambda size: np.isfinite(size) & (size > _HARMLESS))
        undecided |= np.isnan(outliers.got) & np.isinf(outliers.want) & underflows & outliers.touches(np.isinf)
    if outliers.derived and extreme.any():
        narrow = outliers.result_on(floats_as(case.wide_arrays, outliers.accumulator.name))
        if narrow is not None:
            undecided |= extreme & outliers.matches(narrow)
        undecided |= _overflows_before_it_cancels(outliers)
    return undecided


def _overflows_before_it_cancels(outliers: Outliers) -> Array | bool:
    """Terms past the largest float overflow if each is rounded, though a fused multiply-add lets them cancel."""
    case, accumulator = outliers.expected.case, outliers.accumulator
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

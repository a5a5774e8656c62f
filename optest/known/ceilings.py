"""Chooses a draft's `max_deviation`: above what other seeds will show, and below a new and larger error."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from optest.dtypes import DTYPES, is_float
from optest.report.causes import Finding
from optest.report.severity import common_excess

_HEADROOM = 3.0
# The largest of a few errors says less about the next one.
_FEW, _HEADROOM_FOR_FEW = 4, 10.0
_HEADROOM_FOR_SEARCHED = 100.0
"""Where only searched cases fail. Another seed has other sizes and other kinds of value."""
_GROSS = 1.0
"""How far a result that is simply wrong lies off is a matter of luck, so no ceiling would hold."""
_GROSS_AT_A_SIZE = 0.1
"""A fault that drops some elements is as large as those happen to be, and the search tries many kinds of value."""
_SAME_FACTOR = 1.5
"""Rounding adds to the error of a wrong factor, by less than this."""
_ALIKE = 3.0
"""Ops whose ceilings are within this factor share an entry."""


def by_ceiling(findings: list[Finding]) -> Iterator[tuple[list[Finding], float | None]]:
    """The findings of one cause, each with one fault, in groups of ops whose errors are of one size."""
    of_op: dict[str, list[Finding]] = defaultdict(list)
    for each in findings:
        of_op[each.record.op].append(each)
    ceilings = {op: _ceiling(same) for op, same in of_op.items()}
    bounded = {op: ceiling for op, ceiling in ceilings.items() if ceiling}
    if unbounded := [each for each in findings if each.record.op not in bounded]:
        yield unbounded, None
    while bounded:
        highest = max(bounded.values())
        yield [each for each in findings if _ALIKE * bounded.get(each.record.op, 0) >= highest], highest
        bounded = {op: ceiling for op, ceiling in bounded.items() if _ALIKE * ceiling < highest}


def _ceiling(findings: list[Finding]) -> float | None:
    seen = [fault.deviation for each in findings for fault in each.failure.faults if fault.deviation]
    if not seen:
        return None
    # Errors that differ widely between cases do so between seeds too.
    spread = max(seen) / median(seen)
    steady = sum(not each.failure.searched for each in findings)
    headroom = _HEADROOM if steady >= _FEW else _HEADROOM_FOR_FEW if steady else _HEADROOM_FOR_SEARCHED
    # The errors in tiny results differ by many orders, and none of them is worth telling from a rounding of 1.
    rounding = max((DTYPES[each.record.dtype].eps for each in findings if is_float(each.record.dtype)), default=0.0)
    ceiling = max(max(seen) * max(spread, headroom), _HEADROOM * rounding)
    # A wrong factor is the same on every seed, however large it is. Zeros in place of values are one.
    if (excess := abs(common_excess(findings) or 0)) and max(seen) <= _SAME_FACTOR * excess:
        return min(ceiling, _HEADROOM * max(excess, rounding))
    needs_size = any(each.failure.needs == "size" for each in findings)
    return ceiling if ceiling < (_GROSS_AT_A_SIZE if needs_size else _GROSS) else None

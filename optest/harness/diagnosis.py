"""Finds what it takes to provoke a failure, by trying the kernel on plainer forms of the failing case.

The plainest form is tried first. The case's traits are then put back one by one, the most harmful first, until the
kernel fails as it did. The trait that was put back last is the class. So a case costs about one more call for each
class, and most cost one small call.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import astuple, dataclass

import numpy as np

from optest.cases.case import Case
from optest.dtypes import DTYPES, is_float
from optest.harness.traits import Traits
from optest.oracle.verdict import Mismatch
from optest.results import NUMERICAL, STATISTICAL, Fault, raised_in

# A plainer case explains a failure only if its error is not this many times smaller.
_COMPARABLE = 30.0
_NEGLIGIBLE = _COMPARABLE**-2
# Errors are proportional if this many elements or more are off by shares that differ by less than this factor.
_FEW, _SAME_SHARE = 8, 2.0
_SHOWN_ONLY_IN_TURN = ("not_repeatable", "result_overwritten")
"""One call cannot show these, so nothing is learnt from a plainer one."""
_WITH_ANY_SIZE = ("layout", "attr", "magnitude", "nonfinite")

Retry = Callable[[Collection[str], Case, Mismatch], tuple[Case, Mismatch | None] | None]
"""Tries a case without these classes. At a plain size, it keeps the values around its mismatch's worst element.

It gives None where such a case cannot be made, or gets no verdict.
"""


@dataclass(frozen=True)
class Diagnosis:
    """One fault, with the plainest case that shows it."""

    needs: str
    trigger: str
    case: Case
    found: Mismatch
    reasons: tuple[str, ...]
    needs_size: bool = False

    @property
    def fault(self) -> Fault:
        errors = [part.budget_used for part in self.found.parts if part.reason in NUMERICAL]
        used = (
            None if None in errors or not errors else float(f"{min(max(filter(None, errors), default=0), 1e300):.3g}")
        )
        size = error_size(self.found)
        deviation = None if size is None else float(f"{size.deviation:.3g}")
        # The elements that a message lists differ from case to case, so an entry has no use for them.
        texts = (part.message.partition("\n")[0] if part.wrong else part.message for part in self.found.parts)
        return Fault(self.needs, list(self.reasons), "\n".join(texts), used, deviation, needs_size=self.needs_size)


def diagnose(case: Case, traits: Traits, found: Mismatch, retry: Retry) -> list[Diagnosis]:
    """The fault that `found` shows, and then any other that the plainer cases show."""
    if "arguments" in traits or found.reason in _SHOWN_ONLY_IN_TURN:
        needs = "arguments" if "arguments" in traits else "ordinary"
        return [Diagnosis(needs, "", case, found, tuple(found.reasons))]
    classes = ["size", *traits]

    def placed(needs: str, plainest: Case, shown: Mismatch, reasons: Iterable[str]) -> Diagnosis:
        if needs == "size" and traits and shown.wrong:
            # The first try kept the values around an extreme one. The fault may need a value elsewhere, and no size.
            smaller, again = retry(classes, plainest, shown) or (plainest, None)
            if again and _explains(again, shown, True):
                needs, plainest, shown = "ordinary", smaller, again
        needs_size = needs in _WITH_ANY_SIZE and not is_statistical(found)
        needs_size = needs_size and _passes(retry(["size", *classes[classes.index(needs) + 1 :]], case, found))
        if needs_size and needs == "attr":
            # An attr may do no more than choose the long axis.
            needs, needs_size = "size", False
        return Diagnosis(needs, traits.get(needs, ""), plainest, shown, tuple(dict.fromkeys(reasons)), needs_size)

    # It moves on only when a plainer case is seen to be free of the failure. What cannot be tried counts as harmful.
    needs, others, shown = "ordinary", list[Diagnosis](), (case, found)
    for kept, next_back in enumerate(classes):
        if (outcome := retry(classes[kept:], case, found)) is None:
            continue
        plainer, again = outcome
        if again and _explains(again, found, bool(others) or needs == "ordinary"):
            shown = (plainer, again)
            break
        if again and not any(_explains(other.found, again, True) for other in others):
            others.append(placed(needs, plainer, again, again.reasons))
        needs = next_back
    # An ordinary fault is in every case, so what else a case shows may be another one, and is kept in sight.
    return [placed(needs, *shown, [*shown[1].reasons, *(found.reasons if needs == "ordinary" else ())]), *others]


def _passes(outcome: tuple[Case, Mismatch | None] | None) -> bool:
    return outcome is not None and outcome[1] is None


def _explains(plainer: Mismatch, found: Mismatch, wary: bool) -> bool:
    """Whether one fault is likely to be behind both.

    A wrong NaN has no size. It is put down to any error that a plainer case shows, unless we are `wary` because the
    kernel fails whatever it is given. It then takes a gross error to explain it.
    """
    if not _kinds(found) <= _kinds(plainer):
        return False
    if is_statistical(plainer) and not is_statistical(found):
        return (found.budget_used or np.inf) <= _COMPARABLE
    small, large = error_size(plainer), error_size(found)
    if small is None or large is None or (not wary and "nan" in found.reasons):
        return True
    if "inf" in found.reasons and _NEGLIGIBLE * min(large.deviation, 1) > small.deviation:
        return False  # Cancellation can spoil a tiny result wholly, but it does not overflow.
    # A wrong factor cannot explain a gross error in small values, such as those of a long softmax. A wrong term can.
    by_a_term = not small.proportional and _COMPARABLE * small.absolute >= large.absolute
    return by_a_term or _COMPARABLE * small.relative >= large.relative


def is_statistical(found: Mismatch) -> bool:
    return STATISTICAL.issuperset(found.reasons)


def _kinds(found: Mismatch) -> set[tuple[str, str]]:
    return {("value" if part.reason in NUMERICAL else part.reason, raised_in(part.message)[0]) for part in found.parts}


@dataclass(frozen=True)
class ErrorSize:
    """The largest error among a failure's wrong elements."""

    absolute: float
    relative: float
    """As a share of the largest of those elements, right or wrong."""
    deviation: float
    """As a share of the largest right one, or of 1 if that is more. Unlike budgets, it hardly varies with the draw."""
    proportional: bool
    """Each element is off by about the same share of itself."""


def error_size(found: Mismatch) -> ErrorSize | None:
    sizes = []
    for wrong in filter(None, (part.wrong for part in found.parts)):
        # An overflow is as far off as the largest float is. Halves, so that their difference is finite.
        most = DTYPES[wrong.dtype].max if is_float(wrong.dtype) else np.inf
        got, want = (np.clip(each.astype(np.float64), -most, most) / 2 for each in (wrong.got, wrong.want))
        numbers = ~np.isnan(got) & ~np.isnan(want)
        error, right, given = (float(np.abs(each[numbers]).max(initial=0)) for each in (got - want, want, got))
        deviation = min(error / max(right, 0.5), 1e300)
        if numbers.all():
            relative = error / (max(right, given) or 1)
            bounded = np.abs(got - want) / _SAME_SHARE <= relative * np.abs(want)
            sizes.append(ErrorSize(2 * error, relative, deviation, got.size >= _FEW and bool(bounded.all())))
        else:
            sizes.append(ErrorSize(np.inf, 1.0, deviation, False))
    return ErrorSize(*map(max, zip(*map(astuple, sizes), strict=True))) if sizes else None

"""Holds each element of one array, an output or a gradient, to its budget. It measures only as much as that takes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from optest.dtypes import DTYPES, Array, is_float, name_of, round_to, typical_size, widen
from optest.oracle.budget import Budget, distance, least_budget, share
from optest.oracle.model import ErrorModel
from optest.oracle.verdict import SIGNED_ZERO, Verdict
from optest.spec.model import Tolerance

# Small enough for the temporaries to stay in cache, so that a large comparison needs next to no memory.
CHUNK = 1 << 15
LARGE = 1 << 19
"""Past this many elements, measuring a budget takes seconds."""
_GROSS_BUDGETS, _GROSS_SHARE = 100, 0.1
_COMFORTABLE = 0.25
"""A share of the budget that is good enough to report as an upper bound, without measuring the budget further."""


@dataclass(frozen=True)
class Standard:
    """What one array should hold."""

    values: Array
    """In the array's own dtype."""
    tolerance: Tolerance
    model: ErrorModel
    screened: bool = False
    """Errors inside the model's screen need no measured budget."""
    slack: float = 0.0
    """The share of each value by which the standard itself may be off."""

    @property
    def dtype(self) -> str:
        return name_of(self.values)

    @property
    def derived(self) -> bool:
        return self.tolerance.kind == "derived" and is_float(self.values)

    def least(self, want: Array) -> Array:
        budget = least_budget(self.tolerance, want, self.model)
        return budget + self.slack * np.abs(want) if self.slack else budget

    def screen(self, want: Array, neighbours: Array) -> Array | float:
        return self.model.screen * (np.abs(want) + typical_size(neighbours)) if self.screened and self.derived else 0.0


@dataclass(frozen=True)
class Compared:
    """Some elements, by flat index."""

    index: Array
    got: Array
    want: Array
    errors: Array
    budget: Array
    stopped_early: bool = False

    @property
    def used(self) -> Array:
        return share(self.errors, self.budget)

    def only(self, mask: Array) -> "Compared":
        index, got, want, errors, budget = (
            x[mask] for x in (self.index, self.got, self.want, self.errors, self.budget)
        )
        return Compared(index, got, want, errors, budget, self.stopped_early)


def errors_of(got: Array, want: Array, dtype: str) -> Array:
    if is_float(dtype):
        return distance(got, want, dtype)
    # float64 cannot tell neighbouring large integers apart.
    return np.asarray(np.maximum(np.abs(got.astype(np.float64) - want.astype(np.float64)), got != want))


def sift(got: Array, standard: Standard, skipped: Array | None, verdict: Verdict) -> Array:
    """The flat indices that need a measured budget. `got` is flat."""
    want = standard.values.reshape(-1)
    if got.size <= CHUNK and got.tobytes() == want.tobytes():
        return np.empty(0, np.intp)
    limit = _COMFORTABLE if standard.derived and not standard.screened and got.size <= LARGE else 1.0
    parts = []
    for start in range(0, got.size, CHUNK):
        part = slice(start, start + CHUNK)
        bits = f"uint{8 * got.itemsize}"
        differs = got[part].view(bits) != want[part].view(bits)
        if skipped is not None:
            differs &= ~skipped[part]
        index = np.flatnonzero(differs)
        parts.append(start + _sift_chunk(got[part], want[part], index, standard, limit, verdict))
    return np.concatenate(parts)


def _sift_chunk(got: Array, values: Array, index: Array, standard: Standard, limit: float, verdict: Verdict) -> Array:
    if not index.size:
        return index
    got, want = (widen(got), widen(values)) if index.size == got.size else (widen(got[index]), widen(values[index]))
    errors, least = errors_of(got, want, standard.dtype), standard.least(want)
    if is_float(values) and not errors.all() and ((got == 0) & (want == 0)).any():
        verdict.conventions.add(SIGNED_ZERO)
    budget = least + standard.screen(want, values)
    used = share(errors, budget)
    passed = used <= limit
    verdict.budget_used = max(verdict.budget_used, float(used.max(where=passed, initial=0)))
    if standard.screened:
        verdict.leave_undecided(passed & says_nothing(want, errors, budget, least))
    return np.asarray(index[~passed])


def says_nothing(want: Array, errors: Array, budget: Array, least: Array) -> Array:
    """Elements that are right only by a budget which zero would fit too."""
    return np.asarray((errors > least) & (budget >= np.abs(want)))


def gather(got: Array, index: Array, standard: Standard, exact: Array | None) -> Compared:
    """`exact` is the standard before it was rounded, if that is known."""
    mine, want, dtype = widen(got[index]), widen(standard.values.reshape(-1)[index]), standard.dtype
    budget = standard.least(want)
    if exact is not None and is_float(dtype):
        exact = np.asarray(exact.reshape(-1)[index], np.float64)
        # A result just past the dtype's range rounds to infinity, and its largest value may still be close enough.
        near_an_edge = np.isinf(want) | (standard.derived and standard.model.rounded_once)
        rounded = widen(round_to(exact, dtype))
        # In a format with no infinity, it rounds to NaN.
        past_the_edge = np.isnan(want) & np.isnan(rounded) & (np.abs(exact) > DTYPES[dtype].max)
        want = np.where((near_an_edge & (want == rounded)) | past_the_edge, exact, want)
        budget = standard.least(want) + (standard.model.storing(want) if standard.derived else 0.0)
    return Compared(index, mine, want, errors_of(mine, want, dtype), budget)


def outside(found: Compared, standard: Standard, stages: Iterable[Budget], large: bool, verdict: Verdict) -> Compared:
    """Those of `found` that are outside the best of the budgets, each of which costs more than the one before."""
    least, finite = found.budget, np.isfinite(found.errors)
    for measured in stages if standard.derived and finite.any() else ():
        found = replace(found, budget=np.fmax(found.budget, measured(found.index)))
        if found.used.max(where=finite, initial=0) <= (1.0 if large else 2 * _COMFORTABLE):
            break
        if large and (gross := _gross(found, standard)).any():
            return replace(found.only(gross), stopped_early=True)
    used = found.used
    passed = used <= 1
    verdict.budget_used = max(verdict.budget_used, float(used.max(where=passed, initial=0)))
    verdict.leave_undecided(passed & says_nothing(found.want, found.errors, found.budget, least))
    return found.only(~passed)


def _gross(found: Compared, standard: Standard) -> Array:
    """The errors that no better measured budget would cover, in a case of ordinary values."""
    typical = typical_size(standard.values)
    return np.asarray((found.used > _GROSS_BUDGETS) & (found.errors > _GROSS_SHARE * typical) & (typical > 0))

"""Judges a kernel's outputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optest.cases.evaluation import quietly
from optest.dtypes import Array, is_float, name_of, round_to, widen
from optest.oracle import excuses
from optest.oracle.budget import derived_budgets, distance, least_budget, screen_eps, share
from optest.oracle.evidence import mismatch
from optest.oracle.expected import Expected
from optest.oracle.form import form_then_values
from optest.oracle.verdict import SIGNED_ZERO, Verdict, WrongElements
from optest.spec.model import Tolerance
from optest.values import leaves

# Small enough for the temporaries to stay in cache, so that a large comparison needs next to no memory.
CHUNK = 1 << 16
_LARGE_CASE = 1 << 19
_GROSS_BUDGETS, _GROSS_SHARE = 100, 0.1
COMFORTABLE = 0.25
"""A share of the budget that is good enough to report as an upper bound, without measuring the budget further."""


def describe(tolerance: Tolerance) -> str:
    stated = {"ulp": f"{tolerance.ulp:g} ulp", "close": f"rtol={tolerance.rtol:g}, atol={tolerance.atol:g}"}
    return stated.get(tolerance.kind, tolerance.kind)


def judge_output(expected: Expected, got: Any) -> Verdict:
    return form_then_values(got, expected.value, expected.names, expected.dtypes, partial(_judge_values, expected))


def _judge_values(expected: Expected, got: Any) -> Verdict:
    tolerance = expected.tolerance
    verdict = Verdict()
    for number, array in enumerate(leaves(got)):
        target = Target(expected.names[number], expected.rounded[number], tolerance, lambda: expected, number, got)
        if expected.case.searched and tolerance.kind == "derived" and is_float(array):
            target = replace(target, screen=screen_eps(expected.case, name_of(array)))
        undefined = expected.undefined[number] if expected.undefined else None
        verdict.add(compare(array, target, undefined))
    return verdict


@dataclass(frozen=True)
class Target:
    """What one array should hold."""

    name: str
    values: Array
    """In the array's own dtype."""
    tolerance: Tolerance
    expected: Callable[[], Expected | None] = lambda: None
    """The reference's view of the case, asked for only where the values alone do not settle it."""
    number: int = 0
    result: Any = None
    """All that the kernel returned, for a convention to look at."""
    screen: float = 0.0
    """Errors under this share of the element's value plus the typical value need no measured budget."""


def compare(got: Array, target: Target, undefined: Array | None = None) -> Verdict:
    """Compares two arrays of one shape and dtype."""
    undecided = 0 if undefined is None else int(np.count_nonzero(undefined))
    verdict = Verdict(checked=got.size - undecided, undecided=undecided)
    mine, theirs = got.reshape(-1), target.values.reshape(-1)
    if got.size <= CHUNK and mine.tobytes() == theirs.tobytes():
        return verdict
    with quietly():
        parts = [_screen(mine, theirs, start, target, undefined, verdict) for start in range(0, got.size, CHUNK)]
        index = np.concatenate(parts)
        if index.size:
            _settle(mine, index, target, verdict)
    return verdict


def _errors(got: Array, want: Array, dtype: str) -> Array:
    if is_float(dtype):
        return distance(got, want, dtype)
    # float64 cannot tell neighbouring large integers apart.
    return np.asarray(np.maximum(np.abs(got.astype(np.float64) - want.astype(np.float64)), got != want))


def _typical(values: Array) -> float:
    """The median size of the values that are finite and not zero, from a sample."""
    sizes = np.abs(widen(values[:: 1 + values.size // 256 * 2]))
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    return float(sizes[sizes.size // 2]) if sizes.size else 0.0


def _screen(got: Array, want: Array, start: int, target: Target, undefined: Array | None, verdict: Verdict) -> Array:
    """The flat indices, in one chunk, that the cheapest budget does not settle."""
    got, want, dtype = got[start : start + CHUNK], want[start : start + CHUNK], name_of(want)
    bits = f"uint{8 * got.itemsize}"
    differs = got.view(bits) != want.view(bits)
    if undefined is not None:
        differs &= ~undefined[start : start + CHUNK]
    index = np.flatnonzero(differs)
    if not index.size:
        return index
    typical = _typical(want) if target.screen else 0.0
    got, want = (widen(got), widen(want)) if index.size == got.size else (widen(got[index]), widen(want[index]))
    if is_float(dtype) and ((got == 0) & (want == 0)).any():
        verdict.conventions.add(SIGNED_ZERO)
    budget = least_budget(target.tolerance, want, dtype)
    if target.screen:
        budget += target.screen * (np.abs(want) + typical)
    used = share(_errors(got, want, dtype), budget)
    open_ = used > (COMFORTABLE if target.tolerance.kind == "derived" and not target.screen else 1)
    verdict.budget_used = max(verdict.budget_used, float(used.max(where=~open_, initial=0)))
    return np.asarray(start + index[open_])


def _settle(result: Array, index: Array, target: Target, verdict: Verdict) -> None:
    got, want = widen(result[index]), widen(target.values.reshape(-1)[index])
    dtype, tolerance, expected = name_of(target.values), target.tolerance, target.expected()
    derived = tolerance.kind == "derived" and is_float(dtype)
    if expected is not None and is_float(dtype):
        # A result just past the dtype's range rounds to infinity, and its largest value may still be close enough.
        exact = np.asarray(expected.arrays[target.number].ravel()[index], np.float64)
        want = np.where(np.isinf(want) & np.isinf(round_to(exact, dtype)), exact, want)
    errors, budget = _errors(got, want, dtype), least_budget(tolerance, want, dtype)
    stopped_early = False
    if derived and expected is not None and np.isfinite(errors).any():
        for measured in derived_budgets(expected, target.number, dtype):
            budget = np.fmax(budget, measured(index))
            if share(errors, budget).max(where=np.isfinite(errors), initial=0) <= 2 * COMFORTABLE:
                break
            if target.screen and (gross := _gross(errors, budget, target, expected)).any():
                index, got, want, errors, budget = (each[gross] for each in (index, got, want, errors, budget))
                stopped_early = True
                break
    used = share(errors, budget)
    verdict.budget_used = max(verdict.budget_used, float(used.max(where=used <= 1, initial=0)))
    wrong = np.flatnonzero(used > 1)
    if wrong.size and expected is not None:
        wrong = wrong[~_excused(expected, target, result, index[wrong], budget[wrong], verdict)]
    if wrong.size:
        label = describe(tolerance) if is_float(dtype) or tolerance.kind == "close" else "exact"
        found = WrongElements(
            target.name,
            target.values.shape,
            dtype,
            index[wrong],
            got[wrong],
            want[wrong],
            used[wrong],
            label,
            stopped_early,
        )
        verdict.mismatch = mismatch(found, expected.case if expected else None)


def _gross(errors: Array, budget: Array, target: Target, expected: Expected) -> Array:
    """In a large case, the errors that no better measured budget would cover. Measuring one there takes minutes."""
    large = max(array.size for array in (target.values, *expected.case.arrays)) > _LARGE_CASE
    typical = _typical(target.values.reshape(-1)) if large else 0.0
    return np.asarray((errors > _GROSS_BUDGETS * budget) & (errors > _GROSS_SHARE * typical) & (typical > 0))


def _excused(expected: Expected, target: Target, result: Array, index: Array, budget: Array, verdict: Verdict) -> Array:
    dtype, got = name_of(target.values), widen(result[index])

    def matches(other: Array) -> Array:
        other = widen(round_to(other, dtype))
        allowed = np.fmax(np.where(np.isfinite(budget), budget, 0), least_budget(target.tolerance, other, dtype))
        return np.asarray(share(_errors(got, other, dtype), allowed) <= 1)

    derived = target.tolerance.kind == "derived"
    outliers = excuses.Outliers(expected, target.number, index, got, derived, excuses.may_flush(result), matches)
    # An excuse is about the reference's value, so it does not hold where a test states another.
    stated, own = widen(target.values.reshape(-1)[index]), widen(round_to(outliers.want, dtype))
    applies = share(_errors(stated, own, dtype), budget) <= 1
    excused = np.zeros(index.size, bool)
    for convention, explained in excuses.conventions(outliers, target.result):
        if (explained & applies & ~excused).any():
            verdict.conventions.add(convention)
            excused |= explained & applies
        if excused.all():
            return excused
    undecided = excuses.beyond_the_reference(outliers) & applies & ~excused
    verdict.undecided += int(np.count_nonzero(undecided))
    verdict.checked -= int(np.count_nonzero(undecided))
    return np.asarray(excused | undecided)

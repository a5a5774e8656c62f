"""Finds the `precision=` that a failing kernel's errors would fit."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace

from optest.dtypes import DTYPES, TF32, Precision, is_float
from optest.oracle.verdict import Mismatch, Verdict

_ROUNDING_FAULTS = frozenset({"value", "bias", "precision"})


def judged_by(judge: Callable[[Precision], Verdict], declared: Precision, dtype: str, advise: bool) -> Verdict:
    """The verdict under the declared precision. With `advise`, a failure names another under which it would pass."""
    verdict = judge(declared)
    if found := verdict.mismatch:
        fits = _fitting(judge, declared, dtype, found) if advise else None
        advice = (
            f"\nerrors of this size fit precision={_spelt(fits)}: declare that if the kernel works so" if fits else ""
        )
        verdict.mismatch = replace(found, message=found.message + advice, precision=declared)
    return verdict


def _fitting(
    judge: Callable[[Precision], Verdict], declared: Precision, dtype: str, found: Mismatch
) -> Precision | None:
    parts = found.parts
    derived = all(part.statistic or (part.wrong and part.wrong.tolerance == "derived") for part in parts)
    if not (is_float(dtype) and derived and _ROUNDING_FAULTS.issuperset(found.reasons)):
        return None
    worst = max(part.budget_used or float("inf") for part in parts)
    for coarser, ratio in _coarser(declared, dtype):
        # No term of a budget grows faster than the format's spacing.
        if worst <= ratio and (verdict := judge(coarser)).mismatch is None and verdict.checked:
            return coarser
    return None


def _coarser(declared: Precision, dtype: str) -> Iterator[tuple[Precision, float]]:
    """The next cheaper ways in which kernels really work, each with how much coarser it is."""
    compute, accumulator, single = declared.compute_for(dtype), declared.accumulator_for(dtype), DTYPES["float32"]
    if compute.eps < single.eps:
        yield Precision(single, single), single.eps / compute.eps
    elif compute == single:
        yield from ((replace(declared, compute=each), each.eps / single.eps) for each in (TF32, DTYPES["bfloat16"]))
    elif compute != TF32 and accumulator.eps < compute.eps:
        yield replace(declared, accumulate=compute), compute.eps / accumulator.eps


def _spelt(precision: Precision) -> str:
    roles = {"compute": precision.compute, "accumulate": precision.accumulate}
    return json.dumps({role: form.name for role, form in roles.items() if form})

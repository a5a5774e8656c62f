"""Judges a kernel's outputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from optest.cases.evaluation import quietly
from optest.dtypes import UNDECLARED, Array, Precision, is_float, name_of, round_to, widen
from optest.oracle import excuses
from optest.oracle.budget import share
from optest.oracle.comparison import LARGE, Compared, Standard, errors_of, gather, outside, sift
from optest.oracle.evidence import mismatch
from optest.oracle.expected import Expected
from optest.oracle.form import form_then_values
from optest.oracle.model import ErrorModel
from optest.oracle.resolution import smallest_error_caught
from optest.oracle.statistics import sample_of
from optest.oracle.verdict import FLUSHED, Verdict, WrongElements
from optest.spec.model import Tolerance
from optest.values import leaves, with_leaves


def describe(tolerance: Tolerance) -> str:
    stated = {"ulp": f"{tolerance.ulp:g} ulp", "close": f"rtol={tolerance.rtol:g}, atol={tolerance.atol:g}"}
    return stated.get(tolerance.kind, tolerance.kind)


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
    model: ErrorModel | None = None
    screened: bool = False

    @property
    def standard(self) -> Standard:
        model = self.model or ErrorModel.of(name_of(self.values), name_of(self.values))
        return Standard(self.values, self.tolerance, model, self.screened)


def judge_output(expected: Expected, got: Any, precision: Precision = UNDECLARED) -> Verdict:
    judge_values = partial(_judge_values, expected, precision)
    return form_then_values(got, expected.value, expected.names, expected.dtypes, judge_values)


def _judge_values(expected: Expected, precision: Precision, got: Any) -> Verdict:
    verdict, case = Verdict(), expected.case
    for number, array in enumerate(leaves(got)):
        name, model = expected.names[number], ErrorModel.of(expected.dtypes[number], case.dtype, precision)
        values, undefined = expected.rounded[number], expected.undefined[number] if expected.undefined else None
        target = Target(name, values, expected.tolerance, lambda: expected, number, got, model, case.screened)
        with quietly():
            own, excused = _compare(array.reshape(-1), target, undefined)
            if own.mismatch is None and is_float(array):
                standard, derived = target.standard, expected.budget(number, model)
                sample = sample_of(array, standard, derived, lambda: expected.constants, undefined, excused)
                own.mismatch = sample.mismatch(name) if sample else None
                if case.calibrates:
                    own.smallest_error_caught = smallest_error_caught(array, standard, derived.full, sample, undefined)
        verdict.add(own)
    return verdict


def compare(got: Array, target: Target, undefined: Array | None = None) -> Verdict:
    """Compares two arrays of one shape and dtype, element by element."""
    with quietly():
        return _compare(got.reshape(-1), target, undefined)[0]


def _compare(got: Array, target: Target, undefined: Array | None) -> tuple[Verdict, Array]:
    """Also gives the elements that are outside their budget."""
    verdict, standard = Verdict(checked=got.size), target.standard
    if undefined is not None:
        verdict.leave_undecided(undefined)
    index = sift(got, standard, undefined, verdict)
    if not index.size:
        return verdict, index
    expected = target.expected()
    in_blocks = expected and expected.split and expected.split.cut_outputs[target.number]
    wrong, outliers = (_settle_in_blocks if in_blocks else _settle)(got, target, index, verdict)
    if wrong.index.size:
        label = describe(target.tolerance) if is_float(got) or target.tolerance.kind == "close" else "exact"
        values = (wrong.index, wrong.got, wrong.want, wrong.used)
        lod = expected.lods[target.number] if expected else None
        elements = WrongElements(
            target.name, target.values.shape, name_of(got), *values, label, wrong.stopped_early, lod
        )
        verdict.mismatch = mismatch(elements, expected.case if expected else None)
    return verdict, outliers


def _settle(got: Array, target: Target, index: Array, verdict: Verdict) -> tuple[Compared, Array]:
    """Of the elements at `index`: those that are wrong, and those that are outside their budget, excused or not."""
    expected, standard = target.expected(), target.standard
    found = gather(got, index, standard, expected.arrays[target.number] if expected else None)
    if expected is None:
        found = outside(found, standard, (), False, verdict)
        return found, found.index
    case, stages = expected.case, expected.budget(target.number, standard.model).stages
    large = (case.searched or case.ordinary) and max(each.size for each in (got, *case.arrays)) > LARGE
    found = outside(found, standard, stages, large, verdict)
    return found.only(~_excused(expected, target, got, found, verdict)) if found.index.size else found, found.index


def _settle_in_blocks(got: Array, target: Target, index: Array, verdict: Verdict) -> tuple[Compared, Array]:
    """It measures only the blocks that hold such elements, and stops at the first with a wrong one."""
    whole, shape, outliers = target.expected(), target.values.shape, []
    assert whole and whole.split
    doubtful = np.zeros(shape, bool)
    doubtful.flat[index] = True
    for block in (each for each in whole.split.blocks if each.of(doubtful).any()):
        expected = cache(partial(Expected, whole.spec, whole.split.case_of(block)))
        result = target.result
        if result is not None:
            result = with_leaves(result, map(block.of, leaves(result), whole.split.cut_outputs))
        part = replace(target, values=block.of(target.values), expected=expected, result=result)
        wrong, found = _settle(block.of(got.reshape(shape)).ravel(), part, np.flatnonzero(block.of(doubtful)), verdict)
        outliers.append(block.in_whole(found, shape))
        if wrong.index.size:
            break
    return replace(wrong, index=block.in_whole(wrong.index, shape), stopped_early=True), np.concatenate(outliers)


def _excused(expected: Expected, target: Target, result: Array, found: Compared, verdict: Verdict) -> Array:
    standard, dtype = target.standard, name_of(result)

    def matches(other: Array) -> Array:
        other = widen(round_to(other, dtype))
        allowed = np.fmax(np.where(np.isfinite(found.budget), found.budget, 0), standard.least(other))
        return np.asarray(share(errors_of(found.got, other, dtype), allowed) <= 1)

    derived = target.tolerance.kind == "derived"
    outliers = excuses.Outliers(expected, target.number, found, standard.model, derived, matches)
    # An excuse is about the reference's value, so it does not hold where a test states another.
    stated, own = widen(target.values.reshape(-1)[found.index]), widen(round_to(outliers.want, dtype))
    applies = share(errors_of(stated, own, dtype), found.budget) <= 1
    excused = np.zeros(found.index.size, bool)
    for convention, explained in excuses.conventions(outliers, target.result):
        if (fresh := explained & applies & ~excused).any():
            verdict.conventions.add(convention)
            excused |= fresh
            # A result that is all flushed shows nothing of the kernel.
            verdict.leave_undecided(fresh & (convention == FLUSHED and not result.any()))
        if excused.all():
            return excused
    for undecidable in excuses.undecidable(outliers):
        verdict.leave_undecided(undecidable & applies & ~excused)
        excused |= undecidable & applies
        if excused.all():
            break
    return excused

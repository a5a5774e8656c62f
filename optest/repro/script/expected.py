"""What a script holds a kernel's result to: the judge's expected values and budgets, as plain arrays."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optest.dtypes import Array, is_float, name_of, round_to, widen
from optest.harness.trial import Trial
from optest.oracle.budget import least_budget
from optest.oracle.excuses import flushable
from optest.oracle.expected import Expected
from optest.oracle.gradient.differences import power_of_two
from optest.oracle.gradient.ties import joint_slope, slope_noise
from optest.oracle.model import ErrorModel
from optest.oracle.verdict import Mismatch
from optest.values import leaves

_MOST_DIFFERENCES = 48
_TIE_STEP = 2.0**-24
# A budget that is rounded up to two digits grows by a tenth at most.
_ROOM_TO_ROUND = 1.2
_NEARLY_UNIFORM = 4


@dataclass(frozen=True)
class Expectation:
    """For one array of the result. With no `values`, its shape and dtype alone."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    values: Array | None = None
    budget: Array | None = None
    at: list[tuple[int, ...]] | None = None
    """The elements that `values` is about, if not all."""
    others: list[Array] = field(default_factory=list)
    """Results that the spec accepts as conventions."""


@dataclass(frozen=True)
class TiedSum:
    """The gradients of all the elements that equal `value` must add up to `total`."""

    value: float
    total: float
    budget: float


def _worst(mismatch: Mismatch, name: str) -> list[tuple[int, ...]]:
    evidence = mismatch.evidence
    return [tuple(each.index) for each in evidence.worst] if evidence and evidence.tensor == name else []


def _tidy(budget: Array, mismatch: Mismatch) -> Array:
    if mismatch.budget_used is not None and mismatch.budget_used < _ROOM_TO_ROUND:
        return budget
    # One number in place of many that differ little, if the failure stands well clear of it.
    if budget.size and budget.max() <= budget.min() * min(_NEARLY_UNIFORM, (mismatch.budget_used or np.inf) / 2):
        budget = np.full_like(budget, budget.max())
    unit = 10.0 ** (np.floor(np.log10(budget)) - 1)
    rounded = np.where(np.isfinite(budget / unit), np.ceil(budget / unit) * unit, budget)
    distinct, places = np.unique(rounded, return_inverse=True)
    return np.array([float(f"{each:.1e}") for each in distinct])[places].reshape(budget.shape)


def _full_budget(expected: Expected, number: int, model: ErrorModel) -> Array:
    want = widen(expected.rounded[number]).ravel()
    least = least_budget(expected.tolerance, want, model)
    if expected.tolerance.kind != "derived" or not is_float(want):
        return least
    # The script compares with rounded values, and the judge sometimes with exact ones.
    return np.asarray(np.fmax(least, expected.budget(number, model).full(np.arange(want.size)) + model.storing(want)))


def for_outputs(trial: Trial, mismatch: Mismatch, got: Any) -> list[Expectation]:
    expected = trial.expected
    accepted = [others for _, others in expected.conventions(got)]
    strict, found = mismatch.reason == "convention", []
    for number, (name, dtype, values) in enumerate(zip(expected.names, expected.dtypes, expected.rounded, strict=True)):
        model = ErrorModel.of(dtype, trial.case.dtype, mismatch.precision)
        budget = _tidy(_full_budget(expected, number, model), mismatch).reshape(values.shape)
        excused = np.zeros(values.shape, bool)
        if is_float(dtype) and not strict:
            excused |= flushable(widen(values), model, expected.tolerance.kind == "derived")
        if mismatch.evidence:
            excused |= _passed_all_the_same(leaves(got)[number], values, budget, mismatch, name)
        for index in _worst(mismatch, name):
            excused[index] = False
        if expected.undefined:
            excused |= expected.undefined[number].reshape(values.shape)
        others = [round_to(each[number], dtype).reshape(values.shape) for each in accepted if each and not strict]
        others = [each for each in others if each.tobytes() != values.tobytes()]
        budget = np.where(excused, np.inf, budget)
        found.append(Expectation(name, values.shape, dtype, values, budget, others=others))
    return found


def _passed_all_the_same(got: Array, values: Array, budget: Array, mismatch: Mismatch, name: str) -> Array:
    """Elements outside their budget, if the judge had excuses for some: it names only the worst of the others."""
    assert mismatch.evidence
    mine, theirs = got.astype(np.float64), values.astype(np.float64)
    outside = ~((np.abs(mine - theirs) <= budget) | (mine == theirs) | (np.isnan(mine) & np.isnan(theirs)))
    wrong = mismatch.evidence.wrong if mismatch.evidence.tensor == name else 0
    return np.asarray(outside & (np.count_nonzero(outside) > wrong))


def gradient_positions(trial: Trial) -> list[int]:
    return [position for name in trial.spec.grad for position, owner in enumerate(trial.case.owners) if owner == name]


def for_gradients(trial: Trial, mismatch: Mismatch) -> list[Expectation]:
    case, found = trial.case, []
    for position in gradient_positions(trial):
        owner, array = case.owners[position], case.arrays[position]
        numbered = isinstance(case.inputs[owner], list)
        name = f"gradient of {owner}" + f"[{case.owners[:position].count(owner)}]" * numbered
        found.append(_gradient(trial, position, Expectation(name, array.shape, name_of(array)), mismatch))
    return found


def _gradient(trial: Trial, position: int, form: Expectation, mismatch: Mismatch) -> Expectation:
    """The worst elements, and in a small array each other one at which only one slope is valid."""
    objective, size = trial.gradient.objective, trial.case.arrays[position].size
    worst = [int(np.ravel_multi_index(index, form.shape)) if index else 0 for index in _worst(mismatch, form.name)]
    elements = np.arange(size) if size <= _MOST_DIFFERENCES else np.array(sorted(worst), np.intp)
    if not objective.value.size:
        return replace(form, values=np.zeros(form.shape), budget=np.zeros(form.shape))
    if not elements.size:
        return form
    middle, budget, certain = trial.gradient.expected_at(position, elements, mismatch.precision)
    budget, kept = _tidy(budget, mismatch), np.isin(elements, worst) | certain
    if not kept.any():
        return form
    middle, budget = middle[kept], np.where(np.isfinite(budget), budget, 0)[kept]
    if np.count_nonzero(kept) == size:
        return replace(form, values=middle.reshape(form.shape), budget=budget.reshape(form.shape))
    at = [tuple(map(int, np.unravel_index(element, form.shape))) for element in elements[kept]]
    return replace(form, values=middle, budget=budget, at=at)


def tied_sum(trial: Trial, got: Any) -> TiedSum:
    """The tie whose gradients are furthest from a valid sum, with a budget that reaches half way to them."""
    wide, positions = trial.case.wide_arrays, gradient_positions(trial)
    gradients = np.concatenate([widen(array).ravel() for array in leaves(got)])
    inputs = np.concatenate([wide[position].ravel() for position in positions])
    values, counts = np.unique(inputs[np.isfinite(inputs)], return_counts=True)
    sums = []
    for value in values[counts > 1]:
        tied = {position: wide[position].ravel() == value for position in positions}
        step = float(power_of_two(np.array(abs(value) or 1.0))) * _TIE_STEP
        total, width = joint_slope(trial.gradient.objective, tied, step)
        noise = slope_noise(trial.gradient.objective, step)
        excess = float(np.nan_to_num(abs(gradients[inputs == value].sum() - total) - width - noise))
        sums.append((excess, TiedSum(float(value), total, width + noise + excess / 2)))
    return max(sums, key=lambda each: each[0])[1]

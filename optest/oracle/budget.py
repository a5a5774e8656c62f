"""How much error each element may have."""

from collections.abc import Callable, Iterator
from math import sqrt

import numpy as np

from optest.cases.case import Case
from optest.dtypes import DTYPES, Array, DType, is_float, ulp, widen
from optest.oracle.expected import Expected
from optest.oracle.sensitivity import UNIT
from optest.spec.model import Tolerance

RESULT_ULPS = 4
"""Roundings of the result itself. Published limits for elementary functions are 2 to 5 ulp."""
INPUT_ROUNDINGS = 8
"""Roundings in the dtype under test, before the op's conditioning amplifies them. They do not grow with length."""
FORMULA_ROUNDINGS = 4
"""Roundings of each intermediate value in the reference's own formula."""
FLOOR_ROUNDINGS = 2
_RANDOM_WALK = 4
"""A sum of n terms is allowed this many times sqrt(n) roundings in the accumulator."""

_SCREEN_ROUNDINGS = 32

Budget = Callable[[Array], Array]
"""The budget at some flat indices."""


def accumulation(accumulator: DType, terms: float, repetitive: bool = False) -> float:
    """The relative error allowed for adding up `terms` values."""
    roundings = max(_RANDOM_WALK * sqrt(terms), terms / 2 if repetitive else 0)
    return accumulator.eps * roundings


def screen_eps(case: Case, dtype: str) -> float:
    """The share of an array's typical value within which a searched case passes with no budget measured.

    Measuring a budget takes dozens of evaluations of the reference, which the search spends on more cases instead.
    """
    return _SCREEN_ROUNDINGS * case.precision.accumulator_for(dtype).eps


def least_budget(tolerance: Tolerance, want: Array, dtype: str) -> Array:
    """The whole of a stated tolerance, or the part of a derived one that needs only the expected values."""
    if tolerance.kind == "close":
        return np.asarray(tolerance.atol + tolerance.rtol * np.abs(np.nan_to_num(want, posinf=0, neginf=0)))
    if tolerance.kind == "exact" or not is_float(dtype):
        return np.zeros(want.shape)
    return (RESULT_ULPS if tolerance.kind == "derived" else tolerance.ulp) * ulp(want, dtype)


def derived_budgets(expected: Expected, number: int, dtype: str) -> Iterator[Budget]:
    """Ever better measured budgets for one array of the result. Most cases pass before they need the last."""
    sensitivity = expected.sensitivity
    under_test, precision = expected.case.dtype, expected.case.precision
    # A result that is wider than its inputs cannot be asked for more precision than they were computed in.
    coarser = under_test if DTYPES[under_test].eps > DTYPES[dtype].eps else dtype
    eps, accumulator = precision.compute_for(coarser).eps, precision.accumulator_for(coarser)

    def budget(careful: bool) -> Budget:
        def at(index: Array) -> Array:
            want = np.asarray(expected.arrays[number].ravel()[index], np.float64)
            spread = (sensitivity.careful if careful else sensitivity.rough)[number][index]
            summing = accumulation(accumulator, sensitivity.terms, careful and sensitivity.repetitive)
            total = RESULT_ULPS * ulp(want, coarser) + summing * np.abs(want)
            total += (summing + INPUT_ROUNDINGS * eps) / UNIT * spread
            if expected.floor:
                total += FLOOR_ROUNDINGS * eps * np.nan_to_num(np.abs(expected.floor[number][index]))
            if careful:
                total += FORMULA_ROUNDINGS * eps / UNIT * sensitivity.formula[number][index]
                total += sensitivity.curvature(summing)[number][index]
                total += FORMULA_ROUNDINGS * sensitivity.observed[number][index]
            return np.asarray(total)

        return at

    yield budget(careful=False)
    yield budget(careful=True)


def full_budget(expected: Expected, number: int) -> Array:
    """The budget of each element of one array of the result, flat, with everything measured."""
    dtype, want = expected.dtypes[number], widen(expected.rounded[number]).ravel()
    budget = least_budget(expected.tolerance, want, dtype)
    if is_float(dtype) and expected.tolerance.kind == "derived" and want.size:
        for measured in derived_budgets(expected, number, dtype):
            budget = np.fmax(budget, measured(np.arange(want.size)))
    return np.asarray(np.where(np.isfinite(want) & np.isfinite(budget), budget, 0))


def distance(got: Array, want: Array, dtype: str) -> Array:
    """|got - want| in float64, infinite where no budget could excuse it.

    An infinite result stands for any value past the dtype's largest, so that it may be the rounding of one near it.
    """
    edge = DTYPES[dtype].max
    overflowed = np.isinf(got) & np.isfinite(want) & (np.sign(got) == np.sign(want))
    error = np.abs(got - want)
    if overflowed.any():
        short = edge - np.abs(want) + DTYPES[dtype].overflow_margin
        # Far from the edge, an infinity is wrong however ill-conditioned the element is.
        error = np.where(overflowed & (np.abs(want) > edge / 2), np.maximum(short, 0), error)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    return np.asarray(np.where(same, 0, np.where(np.isnan(error), np.inf, error)))


def share(error: Array, budget: Array) -> Array:
    """Each error over its budget: 0 for no error, and infinite for one that no budget covers."""
    ratio = np.where(error == 0, 0, error / budget)
    return np.asarray(np.where(np.isnan(ratio), np.inf, ratio))

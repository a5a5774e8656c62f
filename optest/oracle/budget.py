"""How much error each element may have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from optest.dtypes import DTYPES, Array
from optest.oracle.model import FORMULA_ROUNDINGS, ErrorModel
from optest.oracle.sensitivity import UNIT, Sensitivity
from optest.oracle.summation import Summation
from optest.spec.model import Tolerance

Budget = Callable[[Array], Array]
"""The budget at some flat indices."""
Floor = Callable[[Array], Array]
"""The same for a spec's floor."""


def least_budget(tolerance: Tolerance, want: Array, model: ErrorModel) -> Array:
    """The whole of a stated tolerance, or the part of a derived one that needs only the expected values."""
    if tolerance.kind == "close":
        return np.asarray(tolerance.atol + tolerance.rtol * np.abs(np.nan_to_num(want, posinf=0, neginf=0)))
    if tolerance.kind == "exact" or model.storage.kind != "float":
        return np.zeros(want.shape)
    return model.least(want) if tolerance.kind == "derived" else tolerance.ulp * model.storage.ulp(want)


@dataclass(frozen=True, eq=False)
class DerivedBudget:
    """The error model, with its terms measured for one of a computation's results: an output or a gradient."""

    model: ErrorModel
    sensitivity: Sensitivity
    summation: Summation
    number: int
    floor: Floor | None = None
    backward: bool = False
    max_condition: float | None = None

    @property
    def _gradient_size(self) -> int | None:
        return self.sensitivity.computation.results[self.number].size if self.backward else None

    def terms(self) -> float:
        size = self._gradient_size
        return self.summation.terms if size is None else self.summation.terms_of_gradient(size)

    def summing(self, careful: bool = True) -> float:
        return self.summation.error(self.model, self._gradient_size, careful)

    @property
    def stages(self) -> Iterator[Budget]:
        """Ever better measured. Most cases pass before they need the last."""
        yield lambda index: self._at(index, self.sensitivity.rough, self.model.summing())
        yield lambda index: self._at(index, self.sensitivity.rough, self.summing(careful=False))
        yield self.full
        yield partial(self.full, careful=True)

    def full(self, index: Array, careful: bool = False) -> Array:
        """An element is only called wrong by the `careful` one."""
        model, sensitivity, number = self.model, self.sensitivity, self.number
        attrs = self._capped(index, model.attr_share * sensitivity.attrs[number][index])
        formula = self._capped(index, (sensitivity.careful_formula if careful else sensitivity.formula)[number][index])
        extra = attrs * model.propagated(spread=1 / UNIT) + formula * model.propagated(formula=1 / UNIT)
        if self.backward:
            # One of the steps may be a long sum, such as a mean, whose error then moves every term the same way.
            extra += self.summing(careful=False) / 4 / UNIT * formula
        else:
            extra += FORMULA_ROUNDINGS * sensitivity.observed[number][index]
        return np.asarray(self._at(index, sensitivity.careful, self.summing()) + extra)

    def beside_a_jump(self, index: Array) -> Array:
        """With the spread that is measured on one side of it."""
        return self._at(index, self.sensitivity.one_sided, self.summing())

    def want(self, index: Array) -> Array:
        return np.asarray(self.sensitivity.computation.results[self.number].ravel()[index], np.float64)

    def _capped(self, index: Array, measure: Array) -> Array:
        if self.max_condition is None:
            return measure
        return np.asarray(np.fmin(measure, self.max_condition * UNIT * np.abs(self.want(index))))

    def _at(self, index: Array, spreads: list[Array], summing: float) -> Array:
        model, want = self.model, self.want(index)
        floor = 0.0 if self.floor is None else self.floor(index)
        # The factors first: a rounding of a tiny result's spread would underflow.
        by_inputs = self._capped(index, spreads[self.number][index]) * model.propagated(
            spread=1 / UNIT, summing=summing
        )
        own = model.least(want) + model.storing(want) + model.propagated(want, floor=floor, summing=summing)
        return np.asarray(own + by_inputs)


def distance(got: Array, want: Array, dtype: str) -> Array:
    """|got - want| in float64, infinite where no budget could excuse it.

    An overflow stands for the next value past the dtype's largest, so that it may be the rounding of one near it.
    """
    error = np.asarray(np.abs(got - want))
    if np.isfinite(error).all():
        return error
    form = DTYPES[dtype]
    edge = form.max
    past = np.isnan(got) if form.overflow == "nan" else np.isinf(got) & (np.sign(got) == np.sign(want))
    overflowed = past & np.isfinite(want)
    if overflowed.any():
        short = edge - np.abs(want) + 2 * form.overflow_margin
        # Far from the edge, an infinity is wrong however ill-conditioned the element is.
        error = np.where(overflowed & (np.abs(want) > edge / 2), np.maximum(short, 0), error)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    return np.asarray(np.where(same, 0, np.where(np.isnan(error), np.inf, error)))


def share(error: Array, budget: Array) -> Array:
    """Each error over its budget: 0 for no error, and infinite for one that no budget covers."""
    ratio = np.asarray(error / budget)
    unclear = np.isnan(ratio)
    return np.where(unclear, np.where(error == 0, 0, np.inf), ratio) if unclear.any() else ratio

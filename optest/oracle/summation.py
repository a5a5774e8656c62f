"""Finds how long the sums in a computation are, and how alike their terms."""

from functools import cached_property
from math import exp, pi, sqrt
from typing import Any

import numpy as np

from optest.cases.evaluation import quietly
from optest.cases.layouts import BROADCASTS
from optest.dtypes import Array, DType, is_float
from optest.oracle.computation import Computation
from optest.oracle.model import ErrorModel

_MANY_REPEATS = 64
_DEVIATIONS = 3
# The roundings of a shorter sum are within its random walk, even if they all go one way.
_SHORT = 256


class Summation:
    def __init__(self, computation: Computation) -> None:
        self._computation = computation

    @cached_property
    def terms(self) -> float:
        """About how many input elements one output element depends on: the reduction length."""
        computation = self._computation
        if computation.case.elementwise:
            return 1.0
        rng = computation.case.rng("terms")
        tame = [rng.uniform(0.5, 0.9, array.shape) if is_float(array) else array for array in computation.inputs]
        with quietly():
            plain = computation.on(tame)
            if plain is None:
                return float(max((size for array in tame for size in array.shape), default=1))

            def reached(position: int, index: Any) -> int:
                marked = tame[position].copy()
                marked.flat[index] = np.nan
                pairs = zip(
                    computation.on([*tame[:position], marked, *tame[position + 1 :]]) or [], plain, strict=False
                )
                return sum(int(np.count_nonzero((new != old) & (old == old))) for new, old in pairs)

            counts = [float(self._repeats)]
            for position, array in enumerate(tame):
                if is_float(array) and array.size:
                    middle = np.ravel_multi_index([size // 2 for size in array.shape], array.shape) if array.ndim else 0
                    widest = max(reached(position, index) for index in (0, middle, -1))
                    counts.append(min(array.size, widest * array.size / max(1, reached(position, slice(None)))))
        return max(counts)

    def error(self, model: ErrorModel, gradient: int | None, careful: bool) -> float:
        """The relative error of the sums behind an output, or behind the gradient of an input of this size."""
        terms = self.terms if gradient is None else self.terms_of_gradient(gradient)
        if not careful:
            return model.summing(terms)
        # A sum along an axis of a broadcast cotangent may be of equal terms.
        equal = gradient is not None and self._computation.case.cotangent_layout in BROADCASTS
        return model.summing(terms, 1.0 if equal else self._alike(model.accumulator, terms))

    def terms_of_gradient(self, size: int) -> float:
        """The same for the gradient of an input of this size, which sums over the outputs that an element reaches."""
        outputs = sum(result.size for result in self._computation.results)
        return max(self.terms, min(self.terms * outputs / max(size, 1), outputs))

    @cached_property
    def _repeats(self) -> int:
        """How often the commonest index occurs: one element may be added up that many times."""
        indices = [array for array in self._computation.inputs if array.dtype.kind in "iu" and array.size]
        return max((int(np.unique(array, return_counts=True)[1].max()) for array in indices), default=1)

    def _alike(self, accumulator: DType, terms: float) -> float:
        """The share of a sum's roundings that may go the same way, from 0 to 1.

        Equal terms are rounded alike. So are those whose deviation d is small beside the spacing q of the sum: the
        mean of a sawtooth over a normal distribution falls as exp(-2 (pi d / q)^2).
        """
        if terms <= _SHORT:
            return 0.0
        if self._repeats > _MANY_REPEATS:
            return 1.0
        shares = [0.0]
        for size, collisions, deviation, mean in self._distributions:
            if size >= terms / 4:
                spacing = terms * accumulator.eps * mean
                narrow = exp(-2 * (pi * min(deviation / spacing, 10)) ** 2) if spacing > 0 else 0
                shares.append(max(_DEVIATIONS * sqrt(collisions * max(1, size / terms)), narrow))
        return min(1.0, max(shares))

    @cached_property
    def _distributions(self) -> list[tuple[int, float, float, float]]:
        finite = (array[np.isfinite(array)] for array in self._computation.inputs if is_float(array))
        with quietly():
            return [_distribution(values) for values in finite if values.size]


def _distribution(values: Array) -> tuple[int, float, float, float]:
    """How many values there are, the chance that two are equal, their deviation, and the size of their mean."""
    counts = np.unique(values, return_counts=True)[1].astype(np.float64)
    collisions = float(counts @ (counts - 1)) / values.size**2
    return values.size, collisions, float(np.nan_to_num(np.std(values))), float(np.nan_to_num(abs(np.mean(values))))

"""Predicts the cost of a case from its sizes. The unit is about the time that one element takes to check."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from optest.cases.build import Recipe, build
from optest.cases.evaluation import evaluate, quietly
from optest.cases.template import Sizes, Template
from optest.dtypes import Array
from optest.ragged import Ragged
from optest.reference import Rejected, reference_of
from optest.reference.protocol import is_calls
from optest.spec.model import OpSpec
from optest.values import leaves

# Drawing, copying and comparing an element takes about as long as this many steps of a reference on it.
_STEPS_FOR_AN_ELEMENT = 8
# Their lengths are Python lists.
_ELEMENTS_FOR_A_SEQUENCE = 10
# A loop in Python is slow to differentiate, and to measure a budget on.
_WEIGHT_OF_A_LOOP = 16
_ARRAY = "array"


def measure(
    spec: OpSpec, template: Template, sizes: Sizes, dtype: str, base: str, steps: bool
) -> dict[object, float] | None:
    """The cost of each input, the outputs, and if asked the reference's `steps`. None where it rejects the case."""
    try:
        case = build(spec, Recipe("survey", template, sizes, base=base, sequences="equal"), dtype, 0)
        outputs = leaves(evaluate(spec, case).value)
    except Rejected:
        return None
    with quietly():
        works = reference_of(spec).count_work(case.scope) if steps else {}
    return {
        **{(_ARRAY, place): array.size for place, array in enumerate(case.arrays)},
        "sequences": _ELEMENTS_FOR_A_SEQUENCE
        * sum(len(x.lod[-1]) for x in case.inputs.values() if isinstance(x, Ragged)),
        (_ARRAY, "outputs"): sum(array.size for array in outputs),
        **{step: work / _STEPS_FOR_AN_ELEMENT for step, work in works.items()},
    }


@dataclass(frozen=True)
class CostModel:
    """cost = sum over terms of coefficient * product over sizes of size ** exponent.

    Methods take a row of sizes, in the order of `names`, or many such rows.
    """

    names: tuple[str, ...]
    terms: tuple[object, ...]
    coefficients: Array
    exponents: Array
    """A row for each size, and a column for each term."""
    is_array: Array
    """Which terms are an input or the outputs."""
    weights: Array

    def _terms(self, sizes: Array) -> Array:
        return np.asarray(self.coefficients * np.exp2(np.log2(np.maximum(sizes, 1)) @ self.exponents))

    def cost(self, sizes: Array) -> Array:
        # Rounded, so that no choice hangs on the last bit of a machine's logarithm.
        return np.asarray(np.rint((self._terms(sizes) * self.weights).sum(axis=-1)))

    def largest_array(self, sizes: Array) -> Array:
        return np.asarray(np.rint((self._terms(sizes) * self.is_array).max(axis=-1)))

    def surprise(self, sizes: Sizes, small: Sizes, measured: Mapping[object, float]) -> float:
        """How many times the prediction `sizes` will cost, by what each term was `measured` to cost at `small`."""
        real, predicted = self._terms(self.row(sizes)) * self.weights, self._terms(self.row(small))
        found = np.array([measured.get(term, guess) for term, guess in zip(self.terms, predicted, strict=True)])
        return round(float((real * found / predicted).sum() / real.sum()), 2)

    def row(self, sizes: Sizes) -> Array:
        return np.array([sizes[name] for name in self.names], np.int64)


def fit_model(sizes: Sizes, base: Mapping[object, float], doubled: Mapping[str, Mapping[object, float]]) -> CostModel:
    """`base` was measured at `sizes`, and each of `doubled` with one size twice as large."""
    terms = [term for term, cost in base.items() if cost > 0] or [None]
    costs = np.array([base.get(term, 1) for term in terms])
    # Where the reference does not let a size double, the cost is taken to be in proportion to it.
    growth = [[doubled[name].get(term, 0) for term in terms] if name in doubled else 2 * costs for name in sizes]
    ratios = np.reshape(growth, (len(sizes), len(terms))) / costs
    exponents = np.rint(2 * np.log2(np.maximum(ratios, 1))) / 2
    coefficients = costs / np.exp2(np.log2(np.maximum(list(sizes.values()), 1)) @ exponents)
    is_array = np.array([isinstance(term, tuple) and term[0] == _ARRAY for term in terms])
    grows = exponents[np.array([name in doubled for name in sizes], bool)].any(axis=0)
    weights = np.where(np.array(list(map(is_calls, terms))) & grows, _WEIGHT_OF_A_LOOP, 1)
    return CostModel(tuple(sizes), tuple(terms), coefficients, exponents, is_array, weights)

"""Keeps count of the combinations that are still untried, and scores candidates by them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from optest.cases.build import Recipe
from optest.cases.fitting import is_contiguous
from optest.cases.layouts import LAYOUTS
from optest.cases.search.combinations import FACTORS_NAMED, count, draw_combinations
from optest.cases.search.conditions import factor_aspect
from optest.cases.search.factors import COST_LIMITS, Factor, factors
from optest.cases.search.forms import Form
from optest.cases.search.pool import Pool
from optest.cases.template import Sizes
from optest.dtypes import Array
from optest.results import Check

_NEEDS_TWO_AXES = np.array([False, *(lowest > 1 for lowest, _ in LAYOUTS.values())])
# Of the combinations that name one factor, or two, a case can meet only some at once. Whole numbers add up exactly.
_LIKELY_MET = np.array([10, 4, 1], np.float32)[FACTORS_NAMED]
_CONTIGUOUS = np.array([True, *map(is_contiguous, LAYOUTS)])


class Coverage:
    """A candidate has a form and sizes, and is known by its place in the pool. Its factors are still open."""

    def __init__(self, pool: Pool, dtype: str, check: Check, contiguous: bool, rng: np.random.Generator) -> None:
        self._forms, self._pool, self._contiguous, self._rng = pool.forms, pool, contiguous, rng
        self.factors = factors(pool.forms, dtype, check)
        aspects = [factor_aspect(factor, len(pool.forms[0].survey.spec.inputs)) for factor in self.factors]
        self.weight = pool.weight + sum(aspect.weight for aspect in aspects)
        self._by_factors = draw_combinations(aspects, FACTORS_NAMED, rng)
        self._cost_classes = np.searchsorted(COST_LIMITS, pool.costs)
        self._open = reduce(np.bitwise_and, map(_open_choices, self.factors, self._by_factors))
        """For each form and class of cost, the combinations that some choice of factors meets."""
        self._untried = ~np.zeros(len(FACTORS_NAMED), np.uint64)

    @cached_property
    def offered(self) -> Array:
        return np.asarray(np.bitwise_or.reduce(self._pool.offered & self._open[:, 0]))

    def gains(self, candidates: Array) -> Array:
        """About how many untried combinations each would meet."""
        return np.asarray(np.bitwise_count(self._could_gain(candidates)).astype(np.float32) @ _LIKELY_MET)

    def _could_gain(self, candidates: Array | int) -> Array:
        open_ones = self._open[self._pool.form_numbers[candidates], self._cost_classes[candidates]]
        return np.asarray(self._pool.meets[candidates] & open_ones & self._untried)

    def best_choices(self, candidate: int, own_attrs: bool = False) -> list[int]:
        """For one factor after another, the choice that keeps the most of what the candidate could gain."""
        pool = self._pool
        number, cost, sizes = pool.form_numbers[candidate], pool.costs[candidate], pool.sizes_of(candidate)
        kept, choices = self._could_gain(candidate), [0] * len(self.factors)
        for place in self._rng.permutation(len(choices)):
            factor = self.factors[place]
            possible = factor.allowed[number] & (cost <= factor.highest_cost)
            possible &= not (own_attrs and factor.kind == "attr")
            if factor.kind == "layout" and not self._has_two_axes(self._forms[number], factor.name, sizes):
                possible &= ~_NEEDS_TWO_AXES
            if factor.kind in ("layout", "cotangent") and self._contiguous:
                possible &= _CONTIGUOUS
            with_each = self._by_factors[place] & kept
            gains, own = count(with_each), int(factor.own[number])
            best = int(np.argmax(gains * possible))
            choices[place] = best if possible[best] and gains[best] > gains[own] else own
            kept = with_each[choices[place]]
        return choices

    def add(self, candidate: int, recipe: Recipe, choices: Sequence[int]) -> Array:
        """Enters the case that a candidate has become once it was settled, and gives what it meets."""
        pool = self._pool
        same = recipe.sizes == pool.sizes_of(candidate)
        meets = pool.meets[candidate] if same else pool.meets_at([(pool.form_numbers[candidate], recipe.sizes)])[0]
        return self._enter(meets, recipe, choices)

    def add_given(self, cases: Sequence[tuple[int, Recipe]]) -> Iterator[Array]:
        """The same for cases that were no candidates, each with its form's number. Their sizes and attrs count."""
        by_sizes = self._pool.meets_at([(form, recipe.sizes) for form, recipe in cases])
        for meets, (form, recipe) in zip(by_sizes, cases, strict=True):
            yield self._enter(meets, recipe, [int(each.own[form]) for each in self.factors])

    def _enter(self, meets: Array, recipe: Recipe, choices: Sequence[int]) -> Array:
        for factor, bits, choice in zip(self.factors, self._by_factors, choices, strict=True):
            meets = meets & bits[_settled_choice(factor, recipe, choice)]
        self._untried &= ~meets
        return np.asarray(meets)

    @staticmethod
    def _has_two_axes(form: Form, name: str, sizes: Sizes) -> bool:
        """With fewer, all orders of the axes are one layout."""
        shapes = (form.template.shape(slot, sizes) for slot in form.template.slots if slot.input.name == name)
        return sum(length > 1 for length in next(shapes, ())) > 1


def _open_choices(factor: Factor, bits: Array) -> Array:
    possible = factor.allowed[:, None] & (np.array(COST_LIMITS)[:, None] <= factor.highest_cost)
    possible[np.arange(len(possible)), :, factor.own] = True
    return np.asarray(np.bitwise_or.reduce(bits * possible[..., None], axis=2))


def _settled_choice(factor: Factor, recipe: Recipe, choice: int) -> int:
    if factor.kind != "attr" or (value := recipe.template.source.attrs[factor.name]) is factor.choices[choice]:
        return choice
    texts = list(map(repr, factor.choices))
    return texts.index(repr(value)) if repr(value) in texts else int(factor.own[0])

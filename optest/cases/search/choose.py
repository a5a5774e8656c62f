"""Chooses the searched cases: those that try the most new combinations of conditions for their cost."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from optest.cases.build import Recipe
from optest.cases.case import seeded
from optest.cases.changes import Changes
from optest.cases.effort import OVERHEAD, Scope, Tier
from optest.cases.search import alone
from optest.cases.search.attrs import SMALL, size_of
from optest.cases.search.combinations import count
from optest.cases.search.coverage import Coverage
from optest.cases.search.factors import POISON, Factor
from optest.cases.search.forms import Form
from optest.cases.search.hands import COMMON_DTYPES, HANDS
from optest.cases.search.pairs import Pairs
from optest.cases.search.pool import Pool, pool_for
from optest.cases.search.settle import settle
from optest.cases.search.situations import has_one_row
from optest.cases.search.tour import Tour
from optest.cases.template import Sizes
from optest.dtypes import Array
from optest.results import Check
from optest.spec.requirement import Requirement

_SCORED_AT_ONCE = 160
_MOST_REFUSALS = 40
_FEW_FORMS = 3
# An op whose aspects weigh this much gets the budget that the effort states.
_MIDDLING = 25
_MOST_SHARE = 3.0
# Few kernels have many paths for float64, integers or bool.
_SHARE_OF_RARER_DTYPES = 0.1
_SHARE_OF_UNARY, _SHARE_OF_ELEMENTWISE, _SHARE_OF_SELECTIONS = 0.03, 0.3, 0.4
_SHARE_OF_SITUATIONS, _SHARE_OF_SPECIAL_FORMS = 0.6, 0.25
_A_MILLION = 2**20


class _Chosen(NamedTuple):
    recipe: Recipe
    candidate: int | None
    cost: float
    meets: Array


@dataclass(frozen=True)
class Dealt:
    """The searched cases of one check."""

    chosen: Mapping[str, _Chosen]
    offered: Array

    @property
    def recipes(self) -> list[Recipe]:
        return [each.recipe for each in self.chosen.values()]

    def for_hands(self, hands: Collection[int]) -> "Dealt":
        mine = (each for place, each in enumerate(self.chosen.items()) if place % HANDS in hands)
        return Dealt(dict(mine), self.offered)

    def share_covered(self, names: Collection[str]) -> float:
        """Of the combinations that any candidate could meet, the share that the cases of these names do."""
        if not (met := [each.meets for name, each in self.chosen.items() if name in names]):
            return 0.0
        tried = reduce(np.bitwise_or, met)
        return float(count(tried) / max(1, count(tried | self.offered)))


@dataclass(frozen=True)
class Search:
    forms: tuple[Form, ...]
    dtype: str
    check: Check
    scope: Scope
    seed: int
    requirement: Requirement | None

    def dealt(self, hands: Collection[int]) -> Dealt:
        """These `hands` of the whole search. If there is a budget, a rarer dtype also has a small search of its own."""
        found, shared = [Dealt({}, np.zeros(0, np.uint64))], self if self.scope.budget else self._narrowed()
        if self.dtype not in COMMON_DTYPES:
            found += [_choose(self._narrowed(), full=False)] if self.scope.budget else []
        elif not (self.requirement and "dtype" in self.requirement.names):
            shared = replace(shared, dtype=COMMON_DTYPES[-1])
        if hands:
            whole = _choose(shared, full=True)
            found += [each.for_hands(hands) for each in (whole, _pairs(shared))]
        return Dealt({name: each for part in found for name, each in part.chosen.items()}, found[-1].offered)

    def _narrowed(self) -> "Search":
        """For a search that takes only a few cases. A requirement keeps all forms, since it may allow just one."""
        first, *others = self.forms
        heaviest = sorted(others, key=lambda form: -form.weight)[: _FEW_FORMS - 1]
        scope = replace(self.scope, tiers=tuple(replace(tier, candidates=1) for tier in self.scope.tiers))
        return replace(self, forms=self.forms if self.requirement else (first, *heaviest), scope=scope)


@lru_cache(maxsize=4)
def _choose(search: Search, full: bool) -> Dealt:
    dtype, requirement = search.dtype, search.requirement
    pool = pool_for(search.forms, search.scope, search.seed, (requirement, dtype) if requirement else None)
    rng = seeded(search.seed, search.forms[0].survey.spec.op, dtype, search.check, "search")
    coverage = Coverage(pool, dtype, search.check, bool(requirement and "contiguous" in requirement.names), rng)
    chosen = _Chooser(pool, coverage, search.scope, dtype, requirement).choose(full, gradient=search.check == "grad")
    return Dealt({each.recipe.name: each for each in sorted(chosen, key=lambda each: each.cost)}, coverage.offered)


@lru_cache(maxsize=4)
def _pairs(search: Search) -> Dealt:
    whole, requirement, chosen = _choose(search, full=True), search.requirement, {}
    if search.scope.budget:
        gradient, contiguous = search.check == "grad", bool(requirement and "contiguous" in requirement.names)
        pairs, tour = Pairs(search.forms, whole.recipes, contiguous), Tour(search.forms, gradient, contiguous)
        for form, wanted, limit, length in (*pairs.wanted(gradient), *tour.wanted()):
            changes = settle(form, wanted, limit, requirement, search.dtype)
            if changes and max(changes.sizes.values(), default=0) >= length:
                recipe = changes.applied_to(form.recipe)
                chosen[recipe.name] = _Chosen(recipe, None, limit, np.zeros_like(whole.offered))
    return Dealt({name: each for name, each in chosen.items() if name not in whole.chosen}, whole.offered)


class _Chooser:
    def __init__(
        self, pool: Pool, coverage: Coverage, scope: Scope, dtype: str, requirement: Requirement | None
    ) -> None:
        self._pool, self._coverage, self._scope = pool, coverage, scope
        self._forms, self._dtype, self._requirement = pool.forms, dtype, requirement
        self._left = np.ones(len(pool.costs), bool)
        self._scores = coverage.gains(np.arange(len(pool.costs))) / (pool.costs + OVERHEAD)
        self._refusals = 0

    def choose(self, full: bool, gradient: bool) -> Iterator[_Chosen]:
        """First what each tier is sure of, the largest first. Then the situations, and then the best of any kind."""
        share, hands = self._share() * (1 if full else _SHARE_OF_RARER_DTYPES), HANDS if full else 1
        usual = np.array([form.weight for form in self._forms])[self._pool.form_numbers]
        for number, tier in reversed(list(enumerate(self._scope.tiers))):
            for _ in range(_sure_of(tier, share, full, gradient)):
                yield from filter(None, [self._best((self._pool.tiers == number) * usual)])
        if full and self._scope.budget:
            yield from self._layouts_alone(gradient)
        budget = left = self._scope.budget * share * hands
        untried = self._pool.situations.copy()
        one_row = has_one_row(self._forms)
        turns = cycle(self._pool.special or [np.False_])
        while left > 0:
            affordable = self._left & (self._pool.costs < max(left, OVERHEAD))
            urgency = affordable * untried.sum(axis=1) * usual
            urgent = urgency.any() and budget - left < _SHARE_OF_SITUATIONS * budget
            special = affordable & next(turns) & (left < _SHARE_OF_SPECIAL_FORMS * budget)
            worth = urgency if urgent else special if special.any() else affordable
            own_attrs = np.asarray(untried[:, one_row].any(axis=1)) if urgent else None
            if not (chosen := self._best(worth, own_attrs)):
                return
            untried[:, untried[chosen.candidate]] = False
            left -= chosen.cost + OVERHEAD
            yield chosen

    def _layouts_alone(self, gradient: bool) -> Iterator[_Chosen]:
        contiguous = bool(self._requirement and "contiguous" in self._requirement.names)
        for number, wanted in alone.layouts_alone(self._forms, gradient, contiguous):
            form = self._forms[number]
            if changes := settle(form, wanted, alone.COST, self._requirement, self._dtype):
                recipe = changes.applied_to(form.recipe)
                cost = float(form.model.cost(form.model.row(recipe.sizes)))
                yield _Chosen(recipe, None, cost, self._coverage.add_plain(number, recipe, changes))

    def _share(self) -> float:
        """More conditions make more combinations. A kernel that only maps or moves elements has fewer paths."""
        first = self._forms[0]
        share: float = min(_MOST_SHARE, max(1, self._coverage.weight / _MIDDLING) ** 2)
        if first.pointwise:
            share *= _SHARE_OF_ELEMENTWISE if len(first.template.slots) > 1 else _SHARE_OF_UNARY
        elif first.survey.selects and not (first.survey.adds_repeats or first.windowed):
            share *= _SHARE_OF_SELECTIONS
        return share

    def _best(self, worth: Array, own_attrs: Array | None = None) -> _Chosen | None:
        """`worth` is 0 for the candidates that are out of the question. `own_attrs` marks those that keep theirs."""
        pool, coverage = self._pool, self._coverage
        while self._refusals < _MOST_REFUSALS and (able := np.flatnonzero(worth * self._left)).size:
            # Gains only fall, so the candidates that scored best before are the ones to score again.
            some = able[np.argsort(-self._scores[able] * worth[able], kind="stable")[:_SCORED_AT_ONCE]]
            self._scores[some] = coverage.gains(some) / (pool.costs[some] + OVERHEAD)
            best = some[np.argmax(self._scores[some] * worth[some])]
            self._left[best] = False
            form = self._forms[pool.form_numbers[best]]
            sizes, choices = pool.sizes_of(best), coverage.best_choices(best, own_attrs is not None and own_attrs[best])
            drawn, limit = _changes(form, sizes, coverage.factors, choices), self._scope.tiers[pool.tiers[best]].cost
            if changes := settle(form, drawn, limit, self._requirement, self._dtype):
                recipe = changes.applied_to(form.recipe)
                cost = float(form.model.cost(form.model.row(recipe.sizes)))
                return _Chosen(recipe, best, max(cost, pool.costs[best]), coverage.add(best, recipe, choices))
            self._refusals += 1
        return None


def _sure_of(tier: Tier, share: float, full: bool, gradient: bool) -> int:
    """However small its share, an op gets a very small case in each hand, and half of the largest ones."""
    hands = HANDS if full else 1
    if tier.past >= _A_MILLION:
        # The hands share those of a simple op, and those of a gradient, which cost several times as much.
        least = (tier.count + 1) // 2 if full else int(tier.count > 1)
        return max(least, round(tier.count * min(1, share))) * (1 if gradient or share < 1 else hands)
    return max(hands * min(tier.count, not tier.past), round(hands * tier.count * min(1, share)))


def _changes(form: Form, sizes: Sizes, factors: Sequence[Factor], chosen: Sequence[int]) -> Changes:
    taken: dict[str, dict[str, Any]] = {factor.kind: {} for factor in factors}
    for factor, number in zip(factors, chosen, strict=True):
        value = factor.choices[number]
        if repr(value) != repr(form.template.source.attrs[factor.name]) if factor.kind == "attr" else value:
            taken[factor.kind][factor.name] = value
    inputs = {slot.input.name for slot in form.template.slots}
    absent = tuple(name for name in taken.get("absent", ()) if name in inputs)

    before = taken["earlier"].get("", "")

    def of_inputs(kind: str) -> dict[str, str]:
        return {name: value for name, value in taken.get(kind, {}).items() if name not in absent}

    return Changes(
        sizes,
        _with_one_large(taken.get("attr", {})),
        absent,
        of_inputs("values"),
        of_inputs("layout"),
        taken.get("cotangent", {}).get("", ""),
        taken.get("sequences", {}).get("", ""),
        earlier={} if before == POISON else None,
        earlier_input=before if before in inputs and before not in absent else "",
    )


def _with_one_large(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Two large attrs multiply each other's cost."""
    large = [name for name, value in attrs.items() if size_of(value) > SMALL]
    return {name: value for name, value in attrs.items() if name not in large[1:]}

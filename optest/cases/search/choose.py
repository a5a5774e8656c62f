"""Chooses the searched cases: those that try the most new combinations of conditions for their cost."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from optest.cases.build import Recipe
from optest.cases.case import seeded
from optest.cases.changes import Changes
from optest.cases.effort import OVERHEAD, Scope, Tier
from optest.cases.search.alone import layouts_alone
from optest.cases.search.attrs import SMALL, size_of
from optest.cases.search.combinations import count
from optest.cases.search.coverage import Coverage
from optest.cases.search.crossing import Crossing
from optest.cases.search.factors import POISON, Factor
from optest.cases.search.forms import Form
from optest.cases.search.hands import COMMON_DTYPES, HANDS, deal
from optest.cases.search.options import Calls
from optest.cases.search.pairs import Pairs
from optest.cases.search.pool import Pool, pool_for
from optest.cases.search.replays import replays
from optest.cases.search.settle import settle, with_earlier_sizes
from optest.cases.search.shaping import Played, Wanted
from optest.cases.search.situations import has_one_row, weights_of_situations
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
# Their backward mostly spreads the cotangent, where that of a product has sums of its own.
_SHARE_OF_ONE_INPUT_BACKWARDS = 0.6
# A gradient costs about twice as much as an output of the same size.
_SHARE_OF_GRADIENTS = 0.7
_FEW_ROLES, _CROSSING_OF_MANY_ROLES = 3, 3.2
_A_MILLION = 2**20


class _Chosen(NamedTuple):
    recipe: Recipe
    played: Played
    meets: Array

    @property
    def cost(self) -> float:
        return self.played.cost


@dataclass(frozen=True)
class Dealt:
    """The searched cases of one check."""

    chosen: Mapping[str, _Chosen]
    offered: Array

    @property
    def recipes(self) -> list[Recipe]:
        return [each.recipe for each in self.chosen.values()]

    def for_hands(self, hands: Collection[int]) -> "Dealt":
        """Cases with the same values stay together, and follow each other."""
        groups: dict[str, dict[str, _Chosen]] = {}
        for name, each in self.chosen.items():
            groups.setdefault(each.recipe.drawn_as, {})[name] = each
        owners = deal([len(group) for group in groups.values()])
        mine = (group for group, owner in zip(groups.values(), owners, strict=True) if owner in hands)
        return Dealt({name: each for group in mine for name, each in group.items()}, self.offered)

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

    @property
    def contiguous(self) -> bool:
        """The kernel requires it."""
        return bool(self.requirement and "contiguous" in self.requirement.names)

    def dealt(self, hands: Collection[int]) -> Dealt:
        """These `hands` of the whole search. If there is a budget, a rarer dtype also has a small search of its own."""
        found, shared = [Dealt({}, np.zeros(0, np.uint64))], self if self.scope.budget else self._narrowed()
        if self.dtype not in COMMON_DTYPES:
            found += [_choose(self._narrowed(), full=False)] if self.scope.budget else []
        elif not (self.requirement and "dtype" in self.requirement.names):
            shared = replace(shared, dtype=COMMON_DTYPES[-1])
        if hands:
            found.append(_choose(shared, full=True).for_hands(hands))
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
    coverage = Coverage(pool, dtype, search.check, search.contiguous, rng)
    chosen = {each.recipe.name: each for each in _Chooser(search, pool, coverage).choose(full)}
    # A slow backend may get no further than the cheapest.
    return Dealt(dict(sorted(chosen.items(), key=lambda pair: pair[1].cost)), coverage.offered)


def _played(form: Form, changes: Changes, least_cost: float = 0) -> Played:
    return Played(form, changes, max(least_cost, form.cost(changes.sizes)))


class _Chooser:
    def __init__(self, search: Search, pool: Pool, coverage: Coverage) -> None:
        self._search, self._pool, self._coverage, self._scope = search, pool, coverage, search.scope
        self._forms, self._dtype, self._requirement = pool.forms, search.dtype, search.requirement
        self._gradient = search.check == "grad"
        self._left = np.ones(len(pool.costs), bool)
        self._scores = coverage.gains(np.arange(len(pool.costs))) / (pool.costs + OVERHEAD)
        self._usual = np.array([form.weight for form in self._forms])[pool.form_numbers]
        self._refusals = 0

    def choose(self, full: bool) -> list[_Chosen]:
        """Each stage is chosen for what those before it leave."""
        if not (full and self._scope.budget):
            return list(self._candidates(full, []))
        forms, gradient, contiguous = self._forms, self._gradient, self._search.contiguous
        chosen = self._given(map(self._settled, Tour(forms, gradient, contiguous).wanted()))
        chosen += self._candidates(full, [each.played for each in chosen])
        chosen += self._given(map(self._settled, Pairs(forms, [each.recipe for each in chosen]).wanted(gradient)))
        chosen += self._given(self._crossed([each.played for each in chosen]))
        distinct = [each.played for each in {each.recipe.name: each for each in chosen}.values()]
        chosen += self._given(map(self._settled, layouts_alone(forms, gradient, contiguous)))
        for each in replays(distinct, forms[0], gradient, contiguous):
            changes = with_earlier_sizes(each.form, each.changes, self._requirement, self._dtype)
            chosen.append(_Chosen(changes.applied_to(each.form.recipe), each, np.zeros_like(self._coverage.offered)))
        return chosen

    def _settled(self, wanted: Wanted) -> Played | None:
        changes = settle(wanted.form, wanted.changes, wanted.cost, self._requirement, self._dtype)
        is_long_enough = changes and max(changes.sizes.values(), default=0) >= wanted.length
        return _played(wanted.form, changes) if changes and is_long_enough else None

    def _given(self, settled: Iterable[Played | None]) -> list[_Chosen]:
        cases = [each for each in settled if each]
        recipes = [each.changes.applied_to(each.form.recipe) for each in cases]
        numbers = (self._forms.index(each.form) for each in cases)
        return list(map(_Chosen, recipes, cases, self._coverage.add_given([*zip(numbers, recipes, strict=True)])))

    def _crossed(self, others: Sequence[Played]) -> Iterator[Played]:
        search, first = self._search, self._forms[0]
        if not first.free or (first.pointwise and len(first.template.slots) == 1):
            return
        rng = seeded(search.seed, first.survey.spec.op, search.check, "calls")
        calls = Calls(self._forms, self._coverage.factors, self._gradient, search.contiguous, rng).drawn()
        crossing = Crossing(self._forms, calls, search.seed)
        crossing.enter(others)
        roles = len({first.roles[name] for name in first.free})
        share = _SHARE_OF_ELEMENTWISE if first.pointwise else _CROSSING_OF_MANY_ROLES if roles > _FEW_ROLES else 1
        budget = share * (_SHARE_OF_GRADIENTS if self._gradient else 1) * self._scope.for_crossing
        yield from crossing.choose(budget, self._settled)

    def _candidates(self, full: bool, toured: Sequence[Played]) -> Iterator[_Chosen]:
        """First what each tier is sure of, the largest first. Then the situations, and then the best of any kind."""
        pool, scope = self._pool, self._scope
        share, hands = self._share() * (1 if full else _SHARE_OF_RARER_DTYPES), HANDS if full else 1
        for number, tier in reversed(list(enumerate(scope.tiers))):
            for _ in range(_sure_of(tier, share, full, self._gradient)):
                if found := self._best((pool.tiers == number) * self._usual):
                    yield found[1]
        plain = [each for each in toured if not each.changes.attrs and each.changes == each.changes.plainly_called()]
        untried = pool.situations & ~pool.situations_of(
            [(self._forms.index(each.form), each.changes.sizes) for each in plain]
        )
        one_row = has_one_row(self._forms)
        budget, weights = scope.for_situations * share * hands, weights_of_situations(self._forms)
        while found := self._best(
            untried @ weights * self._usual * self._within(budget), np.asarray(untried[:, one_row].any(axis=1))
        ):
            candidate, chosen = found
            untried[:, untried[candidate]] = False
            budget -= chosen.cost + OVERHEAD
            yield chosen
        for kinds in ([np.ones(len(pool.costs))], pool.special):
            budget, turns = scope.budget * share * hands, cycle(kinds)
            while kinds and (found := self._best(next(turns) * self._within(budget))):
                budget -= found[1].cost + OVERHEAD
                yield found[1]

    def _within(self, budget: float) -> Array:
        return np.asarray(self._pool.costs < (max(budget, OVERHEAD) if budget > 0 else 0))

    def _share(self) -> float:
        """More conditions make more combinations. A kernel that only maps or moves elements has fewer paths."""
        first = self._forms[0]
        share: float = min(_MOST_SHARE, max(1, self._coverage.weight / _MIDDLING) ** 2)
        if first.pointwise:
            share *= _SHARE_OF_ELEMENTWISE if len(first.template.slots) > 1 else _SHARE_OF_UNARY
        elif first.survey.selects and not (first.survey.adds_repeats or first.windowed):
            share *= _SHARE_OF_SELECTIONS
        elif self._gradient and len(first.template.slots) == 1 and not first.windowed:
            share *= _SHARE_OF_ONE_INPUT_BACKWARDS
        return share

    def _best(self, worth: Array, own_attrs: Array | None = None) -> tuple[int, _Chosen] | None:
        """A candidate and its case. `worth` is 0 for those out of the question, and `own_attrs` keep theirs."""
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
                played = _played(form, changes, pool.costs[best])
                return best, _Chosen(recipe, played, coverage.add(best, recipe, choices))
            self._refusals += 1
        return None


def _sure_of(tier: Tier, share: float, full: bool, gradient: bool) -> int:
    """However small its share, an op gets a very small case in each hand, and half of the largest ones."""
    hands = HANDS if full else 1
    if tier.past >= _A_MILLION:
        # The hands share those of a simple op, and those of a gradient, which cost several times as much.
        least = (tier.count + 1) // 2 if full else int(tier.count > 1)
        return max(least, round(tier.count * min(1, share))) * (1 if gradient or share < 1 else hands)
    if tier.past and gradient:
        return 0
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

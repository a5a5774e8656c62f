"""Chooses the searched cases: from each tier of cost, those that try the most new combinations of conditions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from optest.cases.build import Recipe
from optest.cases.case import seeded
from optest.cases.changes import Changes
from optest.cases.effort import Tier
from optest.cases.fitting import is_contiguous
from optest.cases.search.attrs import SMALL
from optest.cases.search.coverage import Candidates, Conditions, Coverage, conditions, count_combinations, roles_of
from optest.cases.search.factors import POISON, Factor, factors
from optest.cases.search.forms import Form
from optest.cases.search.pool import Pool, pool, size_names
from optest.cases.search.settle import settle
from optest.cases.template import Sizes
from optest.dtypes import Array
from optest.results import Check
from optest.spec.requirement import Requirement

_SCORED_AT_ONCE = 48
_TRIES_FOR_A_CASE = 4
# While a tier offers a situation that is untried, only one turn in this many goes to anything else.
_EVERY_FEW = 4
_ALL_CONTIGUOUS, _ALL_ALIKE = 0.3, 0.15
_FORMS_OF_RARER_DTYPES = 3
# An op with this many main conditions gets the counts that the tiers state.
_MIDDLING = 30
_MOST_SHARE = 2.0
_COMMON_DTYPES = ("float16", "bfloat16", "float32")
_SHARE_OF_RARER_DTYPES = 0.12
_SHARE_OF_UNARY, _SHARE_OF_ELEMENTWISE = 0.15, 0.9


class _Chosen(NamedTuple):
    recipe: Recipe
    form: int
    choices: Array


class Search:
    """The searched cases of one check."""

    def __init__(
        self,
        forms: tuple[Form, ...],
        dtype: str,
        check: Check,
        tiers: Sequence[Tier],
        seed: int,
        requirement: Requirement | None,
    ) -> None:
        if dtype not in _COMMON_DTYPES and not requirement:
            forms = forms[:_FORMS_OF_RARER_DTYPES]
        self._forms, self._dtype, self._requirement = forms, dtype, requirement
        self._check = check
        self._spec = forms[0].survey.spec
        self._names = size_names(forms)
        roles = roles_of(forms)
        has_role = [[form.roles.get(name) == role for name in self._names for role in roles] for form in forms]
        self._has_role = np.array(has_role, bool).reshape(len(forms), len(self._names), len(roles))
        self._factors = factors(forms, dtype, check)
        self._rng = seeded(seed, self._spec.op, dtype, check, "search")
        fits = (requirement, dtype) if requirement else None
        self._pool = pool(forms, tuple(tiers), seed, fits)
        self._candidates = self._with_factors(self._pool)
        self._offered = self._conditions(self._candidates)
        self._coverage = Coverage(self._offered.weights, self._offered.main)
        # The expensive tiers have the fewest turns, so they choose first, and run last.
        by_tier = [list(self._choose(number, tier)) for number, tier in reversed(list(enumerate(tiers)))]
        self._chosen = {each.recipe.name: each for chosen in reversed(by_tier) for each in chosen}
        self.recipes = [each.recipe for each in self._chosen.values()]

    def share_covered(self, names: Collection[str]) -> float:
        """Of the combinations that any candidate offered, the share in the cases of these names."""
        if not any(ran := [name in names for name in self._chosen]):
            return 0.0
        return count_combinations(self._tried[ran], self._offered.main) / max(1, self._combinations)

    @cached_property
    def _combinations(self) -> int:
        return count_combinations(np.vstack([self._offered.holds, self._tried]), self._offered.main)

    @cached_property
    def _tried(self) -> Array:
        """The conditions of the chosen cases, as they are once settled."""
        chosen = self._chosen.values()
        forms = np.array([each.form for each in chosen])
        sizes = np.array([[each.recipe.sizes.get(name, 0) for name in self._names] for each in chosen], np.int64)
        largest = [
            (model := self._forms[each.form].model).largest_array(model.row(each.recipe.sizes)) for each in chosen
        ]
        choices = np.array([_choices(each.recipe, self._factors, each.choices) for each in chosen])
        return self._conditions(Candidates(forms, self._extents(forms, sizes), np.array(largest), choices)).holds

    def _conditions(self, candidates: Candidates) -> Conditions:
        return conditions(candidates, self._forms, self._factors)

    def _with_factors(self, pool: Pool) -> Candidates:
        choices = np.column_stack([factor.draw(pool.forms, pool.costs, self._rng) for factor in self._factors])
        layouts = [column for column, factor in enumerate(self._factors) if factor.kind in ("layout", "cotangent")]
        # Fast paths need all inputs contiguous, and some need all in one other layout.
        luck = self._rng.random(len(choices))
        for column in layouts:
            factor, first = self._factors[column], choices[:, layouts[0]]
            alike = (luck > 1 - _ALL_ALIKE) & factor.allowed[pool.forms, first]
            choices[:, column] = np.where(luck < _ALL_CONTIGUOUS, 0, np.where(alike, first, choices[:, column]))
            if self._requirement and "contiguous" in self._requirement.names:
                kept = np.array([is_contiguous(layout or "") for layout in factor.choices])[choices[:, column]]
                choices[~kept, column] = 0
        return Candidates(pool.forms, self._extents(pool.forms, pool.sizes), pool.largest, choices)

    def _extents(self, forms: Array, sizes: Array) -> Array:
        has_role = self._has_role[forms]
        return np.asarray(np.where(has_role, sizes[:, :, None], 1).prod(axis=1) * has_role.any(axis=1))

    def _count(self, tier: Tier) -> int:
        """More conditions make more combinations. Few kernels have many paths for float64, integers or bool."""
        first = self._forms[0]
        share = min(_MOST_SHARE, (self._offered.main / _MIDDLING) ** 1.2)
        if first.pointwise:
            share *= _SHARE_OF_ELEMENTWISE if len(first.template.slots) > 1 else _SHARE_OF_UNARY
        if self._dtype not in _COMMON_DTYPES:
            share *= _SHARE_OF_RARER_DTYPES
        count: int = round(tier.count * share)
        if tier.past >= 2**18 and self._check == "grad" and self._dtype not in _COMMON_DTYPES:
            return count
        if tier.past >= 2**20:
            return max((tier.count + 1) // 2, min(count, tier.count))
        if tier.past >= 2**18 and first.pointwise:
            return count // 2
        return min(count, tier.count + (tier.past < 2**18)) if tier.past else max(1, count)

    def _choose(self, number: int, tier: Tier) -> Iterator[_Chosen]:
        pool, offered, coverage = self._pool, self._offered, self._coverage
        left = members = np.flatnonzero(pool.tiers == number)
        thrift = np.rint(100 * (tier.cost / (tier.cost * (tier.past < 2**18) + pool.costs)))
        wanted = self._count(tier)
        for _ in range((wanted + 1) * _TRIES_FOR_A_CASE):
            if not wanted or not left.size:
                return
            # First the sizes; then, for those sizes, the other factors of any candidate that could lend them.
            shuffled = self._rng.permutation(left)
            untried = offered.holds[shuffled] @ coverage.untried_situations() > 0
            some = (shuffled[untried] if untried.any() and wanted % _EVERY_FEW else shuffled)[:_SCORED_AT_ONCE]
            best = some[np.argmax(coverage.gains(offered.holds[some]) * thrift[some])]
            able = (pool.forms[members] == pool.forms[best]) & (2 * pool.costs[members] >= pool.costs[best])
            lenders = self._rng.permutation(members[able])[: _SCORED_AT_ONCE // 2]
            rows = np.where(offered.of_sizes, offered.holds[best], offered.holds[lenders])
            pick = np.argmax(coverage.gains(rows))
            left = left[left != best]
            form, choices = self._forms[pool.forms[best]], self._candidates.choices[lenders[pick]]
            sizes = {name: int(pool.sizes[best, self._names.index(name)]) for name in form.model.names}
            drawn = _changes(form, sizes, self._factors, choices)
            if changes := settle(form, drawn, tier.cost, self._requirement, self._dtype):
                wanted -= 1
                if changes.attrs.keys() >= drawn.attrs.keys():
                    coverage.add(rows[pick])
                yield _Chosen(changes.applied_to(form.recipe), int(pool.forms[best]), choices)


def _changes(form: Form, sizes: Sizes, factors: Sequence[Factor], chosen: Array) -> Changes:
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
    large = [name for name, value in attrs.items() if type(value) is int and abs(value) > SMALL]
    return {name: value for name, value in attrs.items() if name not in large[1:]}


def _choices(recipe: Recipe, factors: Sequence[Factor], chosen: Array) -> Array:
    """`chosen`, with the attrs as they are once the case is settled."""
    attrs, chosen = recipe.template.source.attrs, chosen.copy()
    for column, factor in enumerate(factors):
        if factor.kind == "attr":
            texts, text = list(map(repr, factor.choices)), repr(attrs[factor.name])
            chosen[column] = texts.index(text) if text in texts else factor.own[0]
    return chosen

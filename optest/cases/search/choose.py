"""Chooses the searched cases: from each tier of cost, those that try the most new combinations of conditions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from optest.cases.build import Recipe, earlier_sizes
from optest.cases.case import seeded
from optest.cases.changes import Changes
from optest.cases.effort import Tier
from optest.cases.fitting import Fitter, Point, is_contiguous
from optest.cases.search.coverage import Candidates, Coverage, conditions, count_combinations
from optest.cases.search.factors import Factor, factors
from optest.cases.search.forms import Form
from optest.cases.search.sizes import draw_sizes
from optest.cases.template import Sizes, Template
from optest.dtypes import Array
from optest.results import Check
from optest.spec.requirement import Requirement

_CANDIDATES_IN_A_TIER = 256
_SCORED_AT_ONCE = 48
_TRIES_FOR_A_CASE = 4
_MINIATURE = 2
# Attrs, or a requirement, may make a case this much more expensive than its tier before it is made smaller.
_OVERRUN = 2.0
_REAL_SIZE = 48
_SHARE_OF_RARER_DTYPES = 0.4
_SHARE_OF_ELEMENTWISE = 0.2


@dataclass(frozen=True)
class _Pool:
    """Candidates before their factors are drawn."""

    forms: Array
    sizes: Array
    costs: Array
    largest: Array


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
        self._forms, self._dtype, self._requirement = forms, dtype, requirement
        self._spec = forms[0].survey.spec
        self._names = _size_names(forms)
        roles = sorted({role for form in forms for role in form.roles.values()})
        has_role = [[form.roles.get(name) == role for name in self._names for role in roles] for form in forms]
        self._has_role = np.array(has_role, bool).reshape(len(forms), len(self._names), len(roles))
        self._factors = factors(forms, dtype, check)
        self._rng = seeded(seed, self._spec.op, dtype, check, "search")
        fits = (requirement, dtype) if requirement else None
        self._tiers = [(tier, self._with_factors(_pool(forms, tier, seed, fits))) for tier in tiers]
        self._offered = [self._conditions(candidates)[0] for _, candidates in self._tiers]
        self._main = self._conditions(self._tiers[0][1])[1]
        self._rows: dict[str, Array] = {}
        self.recipes = list(self._choose())

    def share_covered(self, names: Collection[str]) -> float:
        """Of the combinations that any candidate offered, the share in the cases of these names."""
        rows = [row for name, row in self._rows.items() if name in names]
        return count_combinations(np.array(rows), self._main) / max(1, self._combinations) if rows else 0.0

    @cached_property
    def _combinations(self) -> int:
        return count_combinations(np.vstack([*self._offered, *self._rows.values()]), self._main)

    def _conditions(self, candidates: Candidates) -> tuple[Array, int]:
        return conditions(candidates, len(self._forms), self._factors)

    def _with_factors(self, pool: _Pool) -> Candidates:
        choices = np.column_stack([factor.draw(pool.forms, pool.costs, self._rng) for factor in self._factors])
        if self._requirement and "contiguous" in self._requirement.names:
            # Otherwise nearly every candidate would promise a layout that it cannot keep.
            for column, factor in enumerate(self._factors):
                if factor.kind in ("layout", "cotangent"):
                    kept = np.array([is_contiguous(layout or "") for layout in factor.choices])[choices[:, column]]
                    choices[~kept, column] = 0
        return Candidates(
            pool.forms, pool.sizes, self._extents(pool.forms, pool.sizes), pool.costs, pool.largest, choices
        )

    def _extents(self, forms: Array, sizes: Array) -> Array:
        has_role = self._has_role[forms]
        return np.asarray(np.where(has_role, sizes[:, :, None], 1).prod(axis=1) * has_role.any(axis=1))

    def _count(self, tier: Tier) -> int:
        """More sizes and attrs make more combinations. Few kernels have many paths for float64, integers or bool."""
        first = self._forms[0]
        share = _SHARE_OF_ELEMENTWISE * min(2, len(first.template.slots))
        if not first.elementwise:
            share = min(2.0, max(0.8, (len(first.survey.sizes) + len(self._spec.attrs) / 2) / 3))
        if self._dtype not in ("float16", "bfloat16", "float32"):
            share *= _SHARE_OF_RARER_DTYPES
        least = (tier.count + 1) // 2 if tier.past else 1
        return max(least, round(tier.count * share))

    def _choose(self) -> Iterator[Recipe]:
        coverage = Coverage(self._offered[0].shape[1], self._main)
        found: list[list[Recipe]] = []
        # The expensive tiers have the fewest turns, so they choose first.
        for (tier, candidates), offered in reversed(list(zip(self._tiers, self._offered, strict=True))):
            found.append([])
            left, count = np.arange(len(offered)), self._count(tier)
            for _ in range(count * _TRIES_FOR_A_CASE + _TRIES_FOR_A_CASE):
                if len(found[-1]) == count or not left.size:
                    break
                some = self._rng.permutation(left)[:_SCORED_AT_ONCE]
                best = some[np.argmax(coverage.gains(offered[some]))]
                left = left[left != best]
                if (made := self._make(candidates, best, offered[best], tier)) and made[0].name not in self._rows:
                    found[-1].append(made[0])
                    self._rows[made[0].name] = made[1]
                    coverage.add(made[1])
        yield from (recipe for recipes in reversed(found) for recipe in recipes)

    def _make(self, candidates: Candidates, number: int, row: Array, tier: Tier) -> tuple[Recipe, Array] | None:
        """The case for one candidate, with the conditions that hold in it. None if the reference will not take it."""
        form = self._forms[candidates.forms[number]]
        drawn = {name: int(candidates.sizes[number, self._names.index(name)]) for name in form.model.names}
        wanted = _changes(form, drawn, self._factors, candidates.choices[number])
        changes = next(filter(None, (self._settled(form, each, tier) for each in _retreats(form, wanted))), None)
        if changes is None:
            return None
        if changes is not wanted:
            sizes = form.model.row(changes.sizes)[None]
            named = np.array([[changes.sizes.get(name, 0) for name in self._names]], np.int64)
            actual = Candidates(
                candidates.forms[[number]],
                named,
                self._extents(candidates.forms[[number]], named),
                form.model.cost(sizes),
                form.model.largest_array(sizes),
                _choices(form, changes, self._factors, candidates.choices[number])[None],
            )
            row = self._conditions(actual)[0][0]
        return changes.applied_to(form.recipe), row

    def _settled(self, form: Form, changes: Changes, tier: Tier) -> Changes | None:
        """`changes`, inside the requirement and the tier's cost, if the reference accepts a miniature of the case."""
        fitter = Fitter(self._requirement, self._spec, form.template, self._dtype) if self._requirement else None
        if fitter:
            fitter = replace(fitter, template=changes.applied_to(form.recipe).template)
            if (fitted := _fitted(fitter, form, changes)) is None:
                return None
            changes = fitted
        template = changes.applied_to(form.recipe).template
        if (surprise := _try_miniature(form, template, changes, fitter)) is None:
            return None
        sizes = within_cost(form, changes.sizes, _OVERRUN * tier.cost / surprise, fitter, template.source.attrs)
        if sizes != changes.sizes:
            changes = replace(changes, sizes=sizes)
        if changes.earlier is not None:
            usual = earlier_sizes(sizes, {})
            held = {name: size for name, size in sizes.items() if name not in form.free}
            point = fitter.fit(Point({**usual, **held}, template.source.attrs)) if fitter else None
            larger = point.sizes if point else {**usual, **held}
            if stated := {name: size for name, size in larger.items() if size != usual[name]}:
                changes = replace(changes, earlier=stated)
        return changes


def within_cost(form: Form, sizes: Sizes, limit: float, fitter: Fitter | None, attrs: Mapping[str, Any]) -> Sizes:
    """Halves the longest sizes until the case costs no more than `limit`, or the requirement lets none shrink."""

    def cost(sizes: Sizes) -> float:
        return float(form.model.cost(form.model.row(sizes)))

    def smaller(sizes: Sizes) -> Iterator[Sizes]:
        for name in sorted(form.free, key=lambda name: -sizes[name]):
            halved = {**sizes, name: sizes[name] // 4 * 2 + sizes[name] % 2 or 1}
            point = fitter.fit(Point(halved, attrs)) if fitter else Point(halved, attrs)
            if point and point.attrs == attrs and cost(point.sizes) < cost(sizes):
                yield point.sizes

    while cost(sizes) > limit and (shrunk := next(smaller(sizes), None)):
        sizes = shrunk
    return sizes


def _fitted(fitter: Fitter, form: Form, changes: Changes) -> Changes | None:
    own = form.template.source.attrs
    contiguous = is_contiguous(changes.cotangent_layout, *changes.layouts.values())
    point = fitter.fit(Point(changes.sizes, {**own, **changes.attrs}, contiguous, finite=False))
    if point is None:
        return None
    attrs = {name: value for name, value in point.attrs.items() if repr(value) != repr(own[name])}
    changes = replace(changes, sizes=point.sizes, attrs=attrs, finite=point.finite)
    return changes if point.contiguous == contiguous else replace(changes, layouts={}, cotangent_layout="")


def _retreats(form: Form, changes: Changes) -> Iterator[Changes]:
    """`changes`, and then ever closer to the form, which the reference is known to accept."""
    yield changes
    own = form.survey.sizes
    roomier = {name: max(size, own[name]) if name in form.free else own[name] for name, size in changes.sizes.items()}
    if roomier != changes.sizes:
        yield replace(changes, sizes=roomier)
    if changes.attrs:
        yield replace(changes, sizes=roomier, attrs={})


def _try_miniature(form: Form, template: Template, changes: Changes, fitter: Fitter | None) -> float | None:
    """How many times as much as predicted the case will cost, or None if the reference will refuse it."""
    if form.lenient and not changes.attrs and not changes.absent:
        return 1.0
    attrs = template.source.attrs
    # An attr such as the k of a top-k needs an axis that is longer than it.
    for floor in sorted(
        {_MINIATURE, *(abs(value) // 2 * 2 + 2 for value in changes.attrs.values() if type(value) is int)}
    ):
        small = {
            name: min(size, max(floor, form.survey.sizes[name] // 2 * 2 + 2) + size % 2) if name in form.free else size
            for name, size in changes.sizes.items()
        }
        # A reference may itself need the sizes that the kernel does, such as whole blocks.
        small = dict((fitter and (point := fitter.fit(Point(small, attrs))) and point.sizes) or small)
        if (costs := form.measure(small, template, steps=bool(changes.attrs))) is not None:
            return max(1.0, sum(costs.values()) / max(1.0, float(form.model.cost(form.model.row(small)))))
    return None


def _changes(form: Form, sizes: Sizes, factors: Sequence[Factor], chosen: Array) -> Changes:
    taken: dict[str, dict[str, Any]] = {factor.kind: {} for factor in factors}
    for factor, number in zip(factors, chosen, strict=True):
        value = factor.choices[number]
        if repr(value) != repr(form.template.source.attrs[factor.name]) if factor.kind == "attr" else value:
            taken[factor.kind][factor.name] = value
    inputs = {slot.input.name for slot in form.template.slots}
    absent = tuple(name for name in taken.get("absent", ()) if name in inputs)

    def of_inputs(kind: str) -> dict[str, str]:
        return {name: value for name, value in taken.get(kind, {}).items() if name not in absent}

    return Changes(
        sizes,
        taken.get("attr", {}),
        absent,
        of_inputs("values"),
        of_inputs("layout"),
        taken.get("cotangent", {}).get("", ""),
        taken.get("sequences", {}).get("", ""),
        earlier={} if taken.get("earlier") else None,
    )


def _choices(form: Form, changes: Changes, factors: Sequence[Factor], chosen: Array) -> Array:
    """`chosen`, with the attrs as they are once the case is settled."""
    attrs, chosen = {**form.template.source.attrs, **changes.attrs}, chosen.copy()
    for column, factor in enumerate(factors):
        if factor.kind == "attr":
            texts, text = list(map(repr, factor.choices)), repr(attrs[factor.name])
            chosen[column] = texts.index(text) if text in texts else factor.own[0]
    return chosen


def _size_names(forms: Sequence[Form]) -> list[str]:
    return list(dict.fromkeys(name for form in forms for name in form.survey.sizes))


def real_sizes(form: Form) -> Sizes:
    """The sizes of the declared case behind `form`, if they are those of real use and not of an example."""
    sizes = form.template.sizes
    return sizes if max(sizes.values(), default=0) >= _REAL_SIZE else {}


@lru_cache(maxsize=16)
def _pool(forms: tuple[Form, ...], tier: Tier, seed: int, fits: tuple[Requirement, str] | None) -> _Pool:
    """The dtypes and checks of a spec share it."""
    names, total = _size_names(forms), sum(form.weight for form in forms)
    rng = seeded(seed, forms[0].survey.spec.op, tier.cost, "sizes")
    parts: list[tuple[Array, ...]] = []
    for number, form in enumerate(forms):
        declared = {name: [size] for name, size in real_sizes(form).items() if size >= _REAL_SIZE}
        count = round(_CANDIDATES_IN_A_TIER * (3 if tier.past else 1) * form.weight / total) + 1
        own = draw_sizes(form, tier.cost, count, rng, declared) if form.model.names else np.zeros((1, 0), np.int64)
        if fits:
            own = _fitted_rows(Fitter(fits[0], form.survey.spec, form.template, fits[1]), form, own, tier)
        own = own[form.model.largest_array(own) > tier.past]
        sizes = np.zeros((len(own), len(names)), np.int64)
        sizes[:, [names.index(name) for name in form.model.names]] = own
        parts.append((np.full(len(own), number), sizes, form.model.cost(own), form.model.largest_array(own)))
    return _Pool(*map(np.concatenate, zip(*parts, strict=True)))


def _fitted_rows(fitter: Fitter, form: Form, rows: Array, tier: Tier) -> Array:
    attrs, fitted = form.template.source.attrs, []
    for row in rows if fitter.fit(Point(form.survey.sizes, attrs)) else ():
        if point := fitter.fit(Point(dict(zip(form.model.names, row.tolist(), strict=True)), attrs)):
            fitted.append(form.model.row(within_cost(form, point.sizes, _OVERRUN * tier.cost, fitter, point.attrs)))
    return np.array(fitted, np.int64).reshape(len(fitted), len(form.model.names))

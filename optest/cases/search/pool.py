"""The sizes of the candidates. The dtypes and checks of a spec share them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import iand

import numpy as np

from optest.cases.case import seeded
from optest.cases.effort import Scope
from optest.cases.fitting import Fitter, Point
from optest.cases.search.combinations import SIZES_NAMED, draw_combinations
from optest.cases.search.conditions import size_aspects, size_classes
from optest.cases.search.forms import Form
from optest.cases.search.settle import OVERRUN, within_cost
from optest.cases.search.situations import draw_situations, in_situations, situations
from optest.cases.search.sizes import draw_short, draw_sizes
from optest.cases.template import Sizes
from optest.dtypes import Array
from optest.spec.requirement import Requirement

_CANDIDATES_FOR_A_ROLE = 32
_SHARES_OF_SITUATIONS = 2
# Moving a candidate inside a requirement takes far longer than drawing it.
_FEWER_TO_FIT = 10

Fits = tuple[Requirement, str] | None
"""A requirement, with the dtype under test."""
Cases = Sequence[tuple[int, Sizes]]
"""Each with its form's number."""


class Pool:
    """Candidates before their factors are chosen. Each array has a row for each."""

    def __init__(self, forms: tuple[Form, ...], scope: Scope, seed: int, fits: Fits) -> None:
        self.forms, self._names = forms, _size_names(forms)
        rng = seeded(seed, forms[0].survey.spec.op, "sizes")
        self.tiers, self.form_numbers, self._sizes, self.costs, largest = _draw(forms, scope, fits, rng)
        self._roles = roles = sorted({role for form in forms for role in form.roles.values()})
        has_role = [[form.roles.get(name) == role for name in self._names for role in roles] for form in forms]
        self._has_role = np.array(has_role, bool).reshape(len(forms), len(self._names), len(roles))
        self._ones = np.array([[name in form.ones for name in self._names] for form in forms], bool)
        self.special = [
            (self.form_numbers == number) & (self._sizes[:, self._names.index(form.special[0])] == 1)
            for number, form in enumerate(forms)
            if form.special
        ]
        """For each special form, the candidates that keep what is special about it."""
        extents = self._extents(self.form_numbers, self._sizes)[0]
        self.situations = self._in_situations(extents)
        aspects = list(size_aspects(forms, roles, extents))
        self.weight = sum({aspect.subject: aspect.weight for aspect in aspects}.values())
        self._by_sizes = draw_combinations(aspects, SIZES_NAMED, rng)
        self.meets = self._meet(self.form_numbers, self._sizes, largest)
        """The combinations whose conditions on the form and the sizes hold."""
        self.offered = np.array([np.bitwise_or.reduce(self.meets[self.form_numbers == n]) for n in range(len(forms))])
        """The same for each form, by any of its candidates."""

    def sizes_of(self, candidate: int) -> Sizes:
        names, row = self.forms[self.form_numbers[candidate]].model.names, self._sizes[candidate].tolist()
        return {name: row[self._names.index(name)] for name in names}

    def situations_of(self, cases: Cases) -> Array:
        """For each situation, whether one of these cases is in it."""
        return np.asarray(self._in_situations(self._extents(*self._rows(cases))[0]).any(axis=0))

    def meets_at(self, cases: Cases) -> Array:
        models = ((self.forms[form].model, sizes) for form, sizes in cases)
        largest = np.array([model.largest_array(model.row(sizes)) for model, sizes in models])
        return self._meet(*self._rows(cases), largest)

    def _rows(self, cases: Cases) -> tuple[Array, Array]:
        rows = np.array([[sizes.get(name, 0) for name in self._names] for _, sizes in cases], np.int64)
        return np.array([form for form, _ in cases], int), rows.reshape(len(cases), len(self._names))

    def _in_situations(self, extents: Array) -> Array:
        return in_situations(self.forms, dict(zip(self._roles, extents.T, strict=True)), len(extents))

    def _extents(self, forms: Array, sizes: Array) -> tuple[Array, Array]:
        """For each row and role, the product of its sizes (0 for none), and how many of several are past 1."""
        has_role = self._has_role[forms]
        lengths = np.where(has_role, sizes[:, :, None], 1)
        several = has_role.sum(axis=1) > 1
        return lengths.prod(axis=1) * has_role.any(axis=1), np.where(several, (lengths > 1).sum(axis=1), 0)

    def _meet(self, forms: Array, sizes: Array, largest: Array) -> Array:
        keep_ones = ((sizes == 1) | ~self._ones[forms]).all(axis=1)
        classes = size_classes(forms, keep_ones, largest, *self._extents(forms, sizes))
        each = (bits[own] for bits, own in zip(self._by_sizes, classes, strict=True))
        return np.asarray(reduce(iand, each))


pool_for = lru_cache(maxsize=4)(Pool)


def _size_names(forms: Sequence[Form]) -> list[str]:
    return list(dict.fromkeys(name for form in forms for name in form.survey.sizes))


def _draw(forms: tuple[Form, ...], scope: Scope, fits: Fits, rng: np.random.Generator) -> Iterator[Array]:
    """Each candidate's tier, form, sizes, cost and largest array."""
    tiers = scope.tiers
    names, total = _size_names(forms), sum(form.weight for form in forms)
    costs, pasts = np.array([tier.cost for tier in tiers]), np.array([tier.past for tier in tiers])
    wanted = situations(forms) if scope.budget else []
    parts: list[tuple[Array, ...]] = []
    for number, form in enumerate(forms):
        count = round(_CANDIDATES_FOR_A_ROLE * len(set(form.roles.values())) * form.weight / total) + 1
        count *= 2 if form.special else 1
        count = count // _FEWER_TO_FIT + 1 if fits else count
        counts = [count * tier.candidates for tier in tiers]
        places = np.repeat(np.arange(len(tiers)), counts)
        long_axes = np.concatenate([rng.choice(tier.long_axes, each) for tier, each in zip(tiers, counts, strict=True)])
        own = (
            draw_sizes(form, costs[places], long_axes, rng, form.real_sizes)
            if form.model.names
            else np.zeros((len(places), 0), int)
        )
        special = draw_situations(form, wanted, draw_short(form, _SHARES_OF_SITUATIONS * count, rng), rng)
        # Each goes to the cheapest tier that can pay for it.
        affords = (form.model.cost(special)[:, None] <= costs) & (form.model.largest_array(special)[:, None] > pasts)
        special, own_tiers = special[affords.any(axis=1)], affords.argmax(axis=1)[affords.any(axis=1)]
        own, places = np.concatenate([own, special]), np.concatenate([places, own_tiers])
        kept = np.ones(len(own), bool)
        if fits:
            kept = _fit_rows(Fitter(fits[0], form.survey.spec, form.template, fits[1]), form, own, costs[places])
        kept &= form.model.largest_array(own) > pasts[places]
        own, sizes = own[kept], np.zeros((np.count_nonzero(kept), len(names)), np.int64)
        sizes[:, [names.index(name) for name in form.model.names]] = own
        largest = form.model.largest_array(own)
        parts.append((places[kept], np.full(len(own), number), sizes, form.model.cost(own), largest))
    return map(np.concatenate, zip(*parts, strict=True))


def _fit_rows(fitter: Fitter, form: Form, rows: Array, limits: Array) -> Array:
    """Moves each row inside the requirement, and gives a mask of those that could be moved."""
    attrs, fitted = form.template.source.attrs, np.zeros(len(rows), bool)
    if fitter.fit(Point(form.survey.sizes, attrs)):
        for place, row in enumerate(rows):
            if point := fitter.fit(Point(dict(zip(form.model.names, row.tolist(), strict=True)), attrs)):
                row[:] = form.model.row(within_cost(form, point.sizes, OVERRUN * limits[place], fitter, point.attrs))
                fitted[place] = True
    return fitted

"""The sizes of the candidates. The dtypes and checks of a spec share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from optest.cases.case import seeded
from optest.cases.effort import Tier
from optest.cases.fitting import Fitter, Point
from optest.cases.search.forms import Form
from optest.cases.search.settle import OVERRUN, within_cost
from optest.cases.search.situations import draw_situations, situations
from optest.cases.search.sizes import draw_short, draw_sizes
from optest.dtypes import Array
from optest.spec.requirement import Requirement

_CANDIDATES_FOR_A_ROLE = 70
_CASES_FROM_A_SHARE = 25
_SHARES_OF_SITUATIONS = 2
# Moving a candidate inside a requirement takes far longer than drawing it.
_FEWER_TO_FIT = 4


@dataclass(frozen=True)
class Pool:
    """Candidates before their factors are drawn."""

    tiers: Array
    forms: Array
    sizes: Array
    costs: Array
    largest: Array


def size_names(forms: Sequence[Form]) -> list[str]:
    return list(dict.fromkeys(name for form in forms for name in form.survey.sizes))


@lru_cache(maxsize=4)
def pool(forms: tuple[Form, ...], tiers: tuple[Tier, ...], seed: int, fits: tuple[Requirement, str] | None) -> Pool:
    """`fits` is a requirement, with the dtype under test."""
    names, total = size_names(forms), sum(form.weight for form in forms)
    rng = seeded(seed, forms[0].survey.spec.op, "sizes")
    costs, pasts = np.array([tier.cost for tier in tiers]), np.array([tier.past for tier in tiers])
    wanted = situations(forms)
    parts: list[tuple[Array, ...]] = []
    for number, form in enumerate(forms):
        count = round(_CANDIDATES_FOR_A_ROLE * len(set(form.roles.values())) * form.weight / total) + 1
        count = count // _FEWER_TO_FIT + 1 if fits else count
        counts = [count * max(1, tier.count // _CASES_FROM_A_SHARE) for tier in tiers]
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
    return Pool(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_rows(fitter: Fitter, form: Form, rows: Array, limits: Array) -> Array:
    """Moves each row inside the requirement, and gives a mask of those that could be moved."""
    attrs, fitted = form.template.source.attrs, np.zeros(len(rows), bool)
    if fitter.fit(Point(form.survey.sizes, attrs)):
        for place, row in enumerate(rows):
            if point := fitter.fit(Point(dict(zip(form.model.names, row.tolist(), strict=True)), attrs)):
                row[:] = form.model.row(within_cost(form, point.sizes, OVERRUN * limits[place], fitter, point.attrs))
                fitted[place] = True
    return fitted

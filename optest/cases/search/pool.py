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
from optest.cases.search.sizes import draw_sizes
from optest.cases.template import Sizes
from optest.dtypes import Array
from optest.spec.requirement import Requirement

_CANDIDATES_FOR_A_ROLE = 100
_CASES_FROM_A_SHARE = 25
_REAL_SIZE = 48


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


def real_sizes(form: Form) -> Sizes:
    """The sizes of the declared case behind `form`, if they are those of real use and not of an example."""
    sizes = form.template.sizes
    return sizes if max(sizes.values(), default=0) >= _REAL_SIZE else {}


@lru_cache(maxsize=4)
def pool(forms: tuple[Form, ...], tiers: tuple[Tier, ...], seed: int, fits: tuple[Requirement, str] | None) -> Pool:
    """`fits` is a requirement, with the dtype under test."""
    names, total = size_names(forms), sum(form.weight for form in forms)
    rng = seeded(seed, forms[0].survey.spec.op, "sizes")
    parts: list[tuple[Array, ...]] = []
    for number, form in enumerate(forms):
        count = round(_CANDIDATES_FOR_A_ROLE * len(set(form.roles.values())) * form.weight / total) + 1
        counts = [count * max(1, tier.count // _CASES_FROM_A_SHARE) for tier in tiers]
        places = np.repeat(np.arange(len(tiers)), counts)
        limits, past = (
            np.array(each)[places] for each in zip(*((tier.cost, tier.past) for tier in tiers), strict=True)
        )
        long_axes = np.concatenate([rng.choice(tier.long_axes, each) for tier, each in zip(tiers, counts, strict=True)])
        real = {name: size for name, size in real_sizes(form).items() if size >= _REAL_SIZE}
        own = draw_sizes(form, limits, long_axes, rng, real) if form.model.names else np.zeros((len(limits), 0), int)
        kept = np.ones(len(own), bool)
        if fits:
            kept = _fit_rows(Fitter(fits[0], form.survey.spec, form.template, fits[1]), form, own, limits)
        kept &= form.model.largest_array(own) > past
        own, sizes = own[kept], np.zeros((np.count_nonzero(kept), len(names)), np.int64)
        sizes[:, [names.index(name) for name in form.model.names]] = own
        costs, largest = form.model.cost(own), form.model.largest_array(own)
        parts.append((places[kept], np.full(len(own), number), sizes, costs, largest))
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

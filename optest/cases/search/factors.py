"""What the search varies besides sizes: attrs, optional inputs, values, layouts and the call before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from optest.cases.build import holds_indices, ignored_label
from optest.cases.changes import SEQUENCE_KINDS
from optest.cases.layouts import BROADCASTS, LAYOUTS
from optest.cases.patterns import SOME_IGNORED, patterns_for
from optest.cases.search.attrs import SMALL, attr_values, size_of
from optest.cases.search.forms import Form
from optest.cases.template import LONGEST_SEQUENCE, Slot
from optest.dtypes import Array
from optest.results import Check

Kind = Literal["attr", "absent", "values", "layout", "cotangent", "sequences", "earlier"]

_SMALL, _MEDIUM, _LARGE = 4_000.0, 80_000.0, 400_000.0
POISON = "(poison)"
_ANY = float("inf")
COST_LIMITS = (_SMALL, _MEDIUM, _LARGE, _ANY)
# Each with the highest cost at which it is used: the oracle has more work with the later ones.
_OUTPUT_VALUES = {
    **dict.fromkeys(("marked-ends", "negative"), _ANY),
    **dict.fromkeys(("positive", "ties", "some-zeros", "sparse"), _LARGE),
    **dict.fromkeys(("ascending", "late-peak", "masked", "masked-prefix", "past-2e24", "bytes"), _LARGE),
    **dict.fromkeys(
        ("scale-10", "scale-300", "scale-0.001", "offset", "large-negative", "rows-apart", "all-equal"), _MEDIUM
    ),
    **dict.fromkeys(("masked-row", "one-nan-a-row", "nan-last", "one-inf-a-row", "descending"), _MEDIUM),
}
_GRADIENT_VALUES = {
    **dict.fromkeys(("positive", "negative"), _MEDIUM),
    **dict.fromkeys(("ties", "some-zeros", "one-zero-a-row", "last-zero", "scale-10", "masked"), _MEDIUM),
}
_OTHER_INPUTS_VALUES = {"positive": _MEDIUM, "ties": _LARGE, "some-zeros": _LARGE}
_INDEX_VALUES = {"all-equal": _MEDIUM, "lowest": _MEDIUM, "largest": _MEDIUM, "ascending": _ANY}
_MASK_VALUES = dict.fromkeys(("all-equal", "true-prefix", "true-suffix", "sparse"), _ANY)


@dataclass(frozen=True, eq=False)
class Factor:
    kind: Kind
    name: str
    choices: tuple[Any, ...]
    own: Array
    """For each form, the choice that leaves it as it is."""
    allowed: Array
    """For each form and choice: whether the search may change to it."""
    highest_cost: Array
    """For each choice."""
    rank: int = 0
    """For a layout: the highest rank of that array."""
    leads: bool = False
    """For a layout or values: the array holds the op's main data."""


def factors(forms: tuple[Form, ...], dtype: str, check: Check) -> list[Factor]:
    found = [*_attr_factors(forms)]
    spec = forms[0].survey.spec
    data_seen = False
    for each in spec.inputs:
        slots = [next((slot for slot in form.template.slots if slot.input is each), None) for form in forms]
        if (slot := next(filter(None, slots), None)) is None:
            continue
        given = np.array([slot is not None for slot in slots])
        if each.optional and not each.is_list:
            found.append(Factor("absent", each.name, (False, True), 1 - given, _rows(given, 2), np.full(2, _ANY)))
        leads = not slot.fixed_dtype and (not data_seen or forms[0].elementwise)
        data_seen = data_seen or leads
        patterns = _patterns(slot, leads, dtype, check)
        if check == "grad" and len(spec.grad) > 1:
            # An infinity that reaches no output is still multiplied by zero in another input's gradient.
            patterns = {name: cost for name, cost in patterns.items() if name != "masked"}
        if not forms[0].survey.takes_masks:
            patterns = {name: _SMALL if name.startswith("masked") else cost for name, cost in patterns.items()}
        if forms[0].survey.base != "ordinary":
            # Most patterns leave such an op's domain, and a result full of NaN takes long to judge and shows little.
            patterns = {name: min(cost, _SMALL) for name, cost in patterns.items()}
        if holds_indices(slot) and ignored_label(spec.attrs) is not None:
            patterns = {**patterns, SOME_IGNORED: _ANY}
        values = _changing("values", each.name, patterns, _rows(given, len(patterns)))
        found.append(replace(values, leads=leads or bool(slot.fixed_dtype)))
        ranks = [len(slot.dims) if slot else -1 for slot in slots]
        found.append(replace(_layouts("layout", each.name, ranks), leads=leads))
    if check == "grad":
        found.append(_layouts("cotangent", "", [form.survey.outputs[0].ndim for form in forms]))
    ragged = np.array([LONGEST_SEQUENCE in form.survey.sizes for form in forms])
    kinds = dict.fromkeys(SEQUENCE_KINDS[1:], _ANY)
    found.append(_changing("sequences", "", kinds, _rows(ragged, len(kinds))))
    data = [slot.input.name for slot in forms[0].template.slots if not slot.fixed_dtype]
    before = dict.fromkeys([POISON, *(data if len(set(data)) > 1 else ())], _MEDIUM)
    found.append(_changing("earlier", "", before, np.ones((len(forms), len(before)), bool)))
    return [factor for factor in found if factor.kind == "attr" or factor.allowed.any()]


def _rows(of_forms: Array, count: int) -> Array:
    return np.repeat(of_forms[:, None], count, axis=1)


def _changing(kind: Kind, name: str, choices: dict[Any, float], allowed: Array) -> Factor:
    """A factor whose first choice, None, changes nothing. `choices` are the others, each with its highest cost."""
    allowed = np.column_stack([np.zeros(len(allowed), bool), allowed])
    own = np.zeros(len(allowed), np.int64)
    return Factor(kind, name, (None, *choices), own, allowed, np.array([_ANY, *choices.values()]))


def _layouts(kind: Kind, name: str, ranks: Sequence[int]) -> Factor:
    allowed = np.array([[rank >= lowest for lowest, _ in LAYOUTS.values()] for rank in ranks])
    # The few largest cases are contiguous, as most real ones are. Repeated values cancel, which is slow to judge.
    costs = {layout: _MEDIUM if layout in BROADCASTS else _LARGE for layout in LAYOUTS}
    return replace(_changing(kind, name, costs, allowed), rank=max(ranks))


def _patterns(slot: Slot, leads: bool, dtype: str, check: Check) -> dict[str, float]:
    if holds_indices(slot):
        return _INDEX_VALUES
    if (slot.fixed_dtype or dtype) == "bool":
        return _MASK_VALUES
    wanted = _OTHER_INPUTS_VALUES if not leads else _GRADIENT_VALUES if check == "grad" else _OUTPUT_VALUES
    return {name: cost for name, cost in wanted.items() if name in patterns_for(slot.fixed_dtype or dtype)}


@lru_cache(maxsize=8)
def _attr_factors(forms: tuple[Form, ...]) -> list[Factor]:
    return list(_each_attr(forms))


def _each_attr(forms: tuple[Form, ...]) -> Iterator[Factor]:
    spec = forms[0].survey.spec
    for name in spec.attrs:
        own = [form.starting_attrs[name] for form in forms]
        varied = {repr(value): value for value in attr_values(spec, name, forms)}
        choices = {repr(value): value for value in own} | varied
        allowed = np.array([[text in varied for text in choices]] * len(forms))
        for row, form in zip(allowed, forms, strict=True):
            if form.special and name in form.shaping_attrs:
                row &= np.array(list(choices)) != repr(spec.attrs[name])
        costs = [_LARGE if size_of(value) > SMALL else _ANY for value in choices.values()]
        places = np.array([list(choices).index(repr(value)) for value in own])
        if len(choices) > 1:
            yield Factor("attr", name, tuple(choices.values()), places, allowed, np.array(costs))

"""Chooses the cases that are run again with the same values, in another layout or after another call.

The reference is not evaluated again for these, and a result that has passed is not judged again. So they cost little,
and they bring each layout together with the sizes and attrs that the other cases have paid for.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, product
from math import prod
from typing import NamedTuple

import numpy as np

from optest.cases.changes import COTANGENT, Changes
from optest.cases.effort import OVERHEAD
from optest.cases.fitting import is_contiguous
from optest.cases.layouts import BROADCASTS, LAYOUTS, lay_out
from optest.cases.mixtures import OF_FLOATS
from optest.cases.search.conditions import HIDING_VALUES, layout_weights
from optest.cases.search.forms import Form
from optest.cases.search.shaping import Played, data_slots
from optest.dtypes import Array

# As a multiple of a layout's. Such a call has values of its own, which the reference must accept.
_COST_OF_A_CALL_BEFORE = 5
# The budget is what one layout each would cost for this share of the cases.
_SHARE_OF_CASES = 0.55
_LENGTHS, _WHOLE_LENGTHS, _TOTALS = (32, 128, 512, 1024, 4096, 2**15), (8, 64, 1024), (2**12, 2**16, 2**20)
_FAMILIES = {
    **dict.fromkeys(("transposed", "channels-last", "last-two-swapped", "outer-two-swapped"), "(permuted)"),
    **dict.fromkeys(("padded-rows", "half-rows"), "(row pitch)"),
}
_EVERY_ARRAY = "(all)"
_LEADING_INPUTS = 2

Weights = dict[object, int]


class _Setting(NamedTuple):
    """One way to make a call. With no field set, it is a plain one."""

    array: str = _EVERY_ARRAY
    layout: str = ""
    after_other: str = ""
    after_larger: str = ""
    """The role whose sizes are larger in a poisoned call before."""


def replays(cases: Sequence[Played], first: Form, gradient: bool, contiguous: bool) -> Iterator[Played]:
    """Those that bring the most new pairs of a circumstance and a condition for their cost."""
    cases = [each for each in cases if BROADCASTS.keys().isdisjoint(each.changes.all_layouts.values())]
    if not cases:
        return
    offers = [_settings(each, gradient, contiguous) for each in cases]
    settings = list(dict.fromkeys(setting for offer in offers for setting in offer))
    own = [_own_settings(each.changes) for each in cases]
    everything = list(dict.fromkeys([*settings, *(setting for each in own for setting in each)]))
    has, weights = _table([_circumstances(each.form, each.changes) for each in cases])
    meets, worth = _table([_conditions(setting, first) for setting in everything])
    met = _members(own, everything) @ meets
    untried = np.outer(weights, worth) * (has.T @ met == 0)
    meets, gains = meets[: len(settings)], has @ untried
    shares = [_COST_OF_A_CALL_BEFORE if each.after_other or each.after_larger else 1 for each in settings]
    own_costs = np.array([each.cost + OVERHEAD for each in cases])
    costs = np.outer(own_costs, shares)
    rates, left = _members(offers, settings) / costs, _SHARE_OF_CASES * own_costs.sum()
    while left > 0 and (scores := gains @ meets.T * rates).any():
        case, setting = np.unravel_index(scores.argmax(), scores.shape)
        rows, columns = np.flatnonzero(has[case]), np.flatnonzero(meets[setting])
        gains[:, columns] -= has[:, rows] @ untried[np.ix_(rows, columns)]
        untried[np.ix_(rows, columns)] = 0
        left -= costs[case, setting]
        yield cases[case]._replace(changes=_applied(settings[setting], cases[case], gradient))


def _table(rows: Sequence[Weights]) -> tuple[Array, Array]:
    """Which keys each row has, and each key's weight. Whole numbers add up to the same on any machine."""
    weights = {key: weight for row in rows for key, weight in row.items()}
    return _members(rows, list(weights)), np.array([*weights.values()], np.float32)


def _members(rows: Sequence[Sequence[object] | Weights], keys: Sequence[object]) -> Array:
    places, table = {key: place for place, key in enumerate(keys)}, np.zeros((len(rows), len(keys)), np.float32)
    for line, row in zip(table, rows, strict=True):
        line[[places[key] for key in row]] = 1
    return table


def _circumstances(form: Form, changes: Changes) -> Weights:
    """Each class of sizes that the case is in: alone, and with its ranks, each attr and its values."""
    sizes = {**form.survey.sizes, **changes.sizes}
    total = form.template.elements(sizes)
    classes: Weights = {(): 4, **{("total", least): 2 for least in _TOTALS if total > least}}
    roles = dict.fromkeys(form.roles[name] for name in form.free)
    lengths = {role: prod(size for name, size in sizes.items() if form.roles[name] == role) for role in roles}
    long = sorted(role for role, length in lengths.items() if length > _LENGTHS[0] and role in form.tiled)
    classes |= dict.fromkeys(combinations(long, 2), 3)
    for role, length in lengths.items():
        weight = 2 if role in form.tiled else 1
        classes |= {(role, least): weight for least in _LENGTHS if length > least}
        classes |= {(role, -least): weight for least in _WHOLE_LENGTHS if length >= least and length % 8 == 0}
    contexts: Weights = {(): 12, form.structure: 3}
    contexts |= {pattern: 4 if pattern in OF_FLOATS else 1 for pattern in changes.values.values()}
    contexts |= {(name, _kind_of(value)): 2 for name, value in {**form.template.source.attrs, **changes.attrs}.items()}
    return {(context, each): a * b for (context, a), (each, b) in product(contexts.items(), classes.items())}


def _kind_of(value: object) -> object:
    """Kernels branch on each word and on None, but on numbers mostly by whether they are 0 or 1."""
    return value if isinstance(value, str | None) else (bool(value), value == 1)


def _conditions(setting: _Setting, form: Form) -> Weights:
    """What a fault may need that this setting meets."""
    if not setting.layout:
        return {setting: 200 if setting == _Setting() else 30}
    rank = max(len(slot.dims) for slot in form.template.slots)
    own = round(2 * layout_weights(rank)[setting.layout])
    if setting.array == _EVERY_ARRAY:
        return {setting: 2 * own}
    leading = [COTANGENT, *(slot.input.name for slot in data_slots(form)[:_LEADING_INPUTS])]
    weights: Weights = {setting.layout: own} | ({} if is_contiguous(setting.layout) else {"(any)": 8})
    weights |= {_FAMILIES[setting.layout]: 6} if setting.layout in _FAMILIES else {}
    return {(setting.array, key): weight * (3 if setting.array in leading else 1) for key, weight in weights.items()}


def _own_settings(changes: Changes) -> list[_Setting]:
    layouts = changes.all_layouts
    found = [_Setting(*each) for each in layouts.items()] if len(layouts) == 1 else [] if layouts else [_Setting()]
    return found + [_Setting(after_larger=_EVERY_ARRAY)] * (changes.earlier is not None)


def _settings(case: Played, gradient: bool, contiguous: bool) -> list[_Setting]:
    """Those that would make a difference to this case."""
    form, changes = case.form, case.changes
    found = [_Setting()]
    if not {*HIDING_VALUES}.isdisjoint(changes.values.values()):
        return found
    layouts = {name: _layouts_of(shape) for name, shape in _shapes(case, gradient).items()}
    for name, own in layouts.items():
        found += [_Setting(name, layout) for layout in own if is_contiguous(layout) or not contiguous]
    shared = (layout for layout in LAYOUTS if sum(layout in own for own in layouts.values()) > 1)
    found += [_Setting(layout=layout) for layout in shared if is_contiguous(layout) or not contiguous]
    found += [
        _Setting(after_other=slot.input.name)
        for slot in data_slots(form)[:_LEADING_INPUTS]
        if slot.input.name in layouts
    ]
    roles = dict.fromkeys(form.roles[name] for name in form.free if form.roles[name] in form.tiled)
    return found + [_Setting(after_larger=role) for role in (_EVERY_ARRAY, *roles)]


def _shapes(case: Played, gradient: bool) -> Mapping[str, tuple[int, ...]]:
    """Of each array, with its lengths cut to 2. The cotangent is taken to have no axis of length 1."""
    template, sizes = case.changes.template(case.form.template), {**case.form.survey.sizes, **case.changes.sizes}
    shapes = {slot.input.name: template.shape(slot, sizes) for slot in template.slots}
    shapes |= {COTANGENT: case.form.survey.outputs[0].shape} if gradient else {}
    return {name: tuple(min(length, 2) for length in shape) for name, shape in shapes.items()}


@cache
def _layouts_of(shape: tuple[int, ...]) -> list[str]:
    """Those in which an array of this shape does not lie as a plain one does."""
    array = np.zeros(shape)
    possible = (name for name, (rank, _) in LAYOUTS.items() if name not in BROADCASTS and len(shape) >= rank)
    return [name for name in possible if is_contiguous(name) or not lay_out(array, name).flags.c_contiguous]


def _applied(setting: _Setting, case: Played, gradient: bool) -> Changes:
    form, changes = case.form, case.changes.plainly_called()
    if setting.after_other:
        return replace(changes, earlier_input=setting.after_other)
    if setting.after_larger:
        same = (name for name in changes.sizes if setting.after_larger not in (_EVERY_ARRAY, form.roles[name]))
        return replace(changes, earlier={name: changes.sizes[name] for name in same})
    able = [name for name, shape in _shapes(case, gradient).items() if setting.layout in _layouts_of(shape)]
    return changes.laid_out({name: setting.layout for name in able if setting.array in (name, _EVERY_ARRAY)})

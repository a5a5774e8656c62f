"""Draws ways to call an op, with the sizes left open, and names what a kernel may branch on in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from optest.cases.changes import COTANGENT, Changes, differing
from optest.cases.layouts import BROADCASTS
from optest.cases.mixtures import HARD_ONES, OF_FLOATS
from optest.cases.search.attrs import SMALL, is_like, size_of
from optest.cases.search.conditions import HIDING_VALUES
from optest.cases.search.dense import mixed_rows
from optest.cases.search.factors import Factor
from optest.cases.search.forms import Form
from optest.cases.search.shaping import broadcast_layouts
from optest.cases.survey import AXIS_NAMES
from optest.values import leaves

_CALLS_FOR_A_FORM, _MORE_CALLS = 3, 30
# The chance of each change in a call.
_OTHER_ATTR, _LARGE_ATTR, _HARD_ROWS, _OTHER_VALUES, _BROADCAST, _OTHER_FILTER = 0.4, 0.3, 0.5, 0.3, 0.15, 0.6
_USUAL_FILTER = 3
_FILTERS = (*[_USUAL_FILTER] * 4, 5, 17)
_PAST_A_BLOCK = 128
# What an option's weight is multiplied by when it stands alone, and the weight of standing with none.
_ALONE, _NO_OPTION = 12, 96

T = TypeVar("T")


class Call(NamedTuple):
    form: Form
    changes: Changes
    """Its sizes are only those that stay as they are."""
    highest_cost: float = float("inf")


class _Option(NamedTuple):
    subject: str
    value: object
    weight: int
    """How often a fault needs it."""
    hides: bool = False


@dataclass(frozen=True)
class Calls:
    forms: Sequence[Form]
    factors: Sequence[Factor]
    gradient: bool
    contiguous: bool
    """The kernel requires it."""
    rng: np.random.Generator

    def drawn(self) -> list[Call]:
        """Each form as it is, and with several options changed at once. The commoner forms come up more often."""
        numbers = [number for number, form in enumerate(self.forms) if form.free]
        weights = np.array([self.forms[number].weight for number in numbers])
        more = self.rng.choice(numbers, _MORE_CALLS, p=weights / weights.sum()).tolist()
        calls = [*map(self._plain, numbers), *map(self._varied, numbers * _CALLS_FOR_A_FORM + more)]
        return list({(call.form, repr(call.changes)): call for call in calls}.values())

    def _by_chance(self, chance: float) -> bool:
        return self.rng.random() < chance

    def _one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self.rng.random() * len(choices))]

    def _plain(self, number: int) -> Call:
        form = self.forms[number]
        attrs = differing(form.starting_attrs, form.template.source.attrs)
        return Call(form, Changes(dict.fromkeys(form.special, 1), attrs, values=mixed_rows(form, hard=False)))

    def _varied(self, number: int) -> Call:
        form, changes, highest_cost = self._plain(number)
        values = mixed_rows(form, hard=not self.gradient and self._by_chance(_HARD_ROWS))
        if self._by_chance(_OTHER_VALUES) and (others := self._other_values(number)):
            name, values[name], highest_cost = self._one_of(self._one_of(others))
        filters = dict.fromkeys(_filter_axes(form), self._one_of(_FILTERS)) if self._by_chance(_OTHER_FILTER) else {}
        changes = replace(changes, sizes={**changes.sizes, **filters}, attrs=self._other_attrs(number), values=values)
        if not self.contiguous and self._by_chance(_BROADCAST) and (able := broadcast_layouts(form, self.gradient)):
            changes = changes.laid_out(dict([self._one_of(able)]))
        return Call(form, changes, highest_cost)

    def _other_attrs(self, number: int) -> dict[str, Any]:
        """Each kind of value is as likely as another. Two large attrs would multiply each other's cost."""
        form, may_be_large = self.forms[number], self._by_chance(_LARGE_ATTR)
        attrs = dict(form.starting_attrs)
        for factor in (each for each in self.factors if each.kind == "attr" and self._by_chance(_OTHER_ATTR)):
            own, kinds = attrs[factor.name], dict[object, list[Any]]()
            for value, allowed in zip(factor.choices, factor.allowed[number], strict=True):
                fits = is_like(value, own) or not isinstance(own, list)
                if allowed and fits and (may_be_large or size_of(value) <= SMALL):
                    kinds.setdefault(_kind_of(value), []).append(value)
            attrs[factor.name] = self._one_of(self._one_of([*kinds.values()] or [[own]]))
            may_be_large &= size_of(attrs[factor.name]) <= SMALL
        return differing(attrs, form.template.source.attrs)

    def _other_values(self, number: int) -> list[list[tuple[str, str, float]]]:
        """For each input, the patterns that its rows do not hold in turn already, each with its highest cost."""
        mixtures, found = {} if self.gradient else mixed_rows(self.forms[number], hard=True), []
        for factor in (each for each in self.factors if each.kind == "values" and each.allowed[number].any()):
            held = (None, *OF_FLOATS.get(mixtures.get(factor.name, ""), ()))
            patterns = zip(factor.choices, factor.highest_cost, strict=True)
            found.append([(factor.name, pattern, cost) for pattern, cost in patterns if pattern not in held])
        return [each for each in found if each]


def options_of(form: Form, changes: Changes) -> dict[tuple[object, ...], int]:
    """The sets of no, one and two options that a call tries, each with its weight.

    An option that hides most faults, as an expanded input or a huge stride does, lets others count only beside itself.
    """
    options = [*_options(form, changes)]
    hiding = {option.subject for option in options if option.hides}
    found: dict[tuple[object, ...], int] = {} if hiding else {(): _NO_OPTION}
    found |= {(each,): _ALONE * each.weight for each in options if hiding <= {each.subject}}
    for one, other in combinations(options, 2):
        if one.subject != other.subject and hiding <= {one.subject, other.subject}:
            found[one, other] = one.weight * other.weight
    return found


def _options(form: Form, changes: Changes) -> Iterator[_Option]:
    sizes, defaults = {**form.survey.sizes, **changes.sizes}, form.survey.spec.attrs
    yield _Option("(form)", form.folded, 4)
    yield _Option("(form)", form.structure, 1 if form.varied else 2)
    if form.special and all(sizes[name] == 1 for name in form.special):
        yield _Option("(filter)", form.special, 4)
    elif len(taps := {sizes[name] for name in _filter_axes(form)}) == 1 and taps != {1}:
        yield _Option("(filter)", min(taps), 4 if taps == {_USUAL_FILTER} else 1)
    for name, value in {**form.template.source.attrs, **changes.attrs}.items():
        if isinstance(value, str):
            yield _Option(name, value, 4)
        elif name not in AXIS_NAMES or value is None:
            is_large = size_of(value) > SMALL
            yield _Option(name, _kind_of(value), 1, hides=is_large)
            yield from [_Option(name, "(not the default)", 3)] * (repr(value) != repr(defaults[name]) and not is_large)
            yield from [_Option(name, "(differs by axis)", 3)] * (len({*map(repr, leaves(value))}) > 1 and not is_large)
    for name, pattern in sorted(changes.values.items()):
        yield _Option(name, pattern, 5 if pattern in HARD_ONES else 1, hides=pattern in HIDING_VALUES)
    for name, layout in changes.all_layouts.items():
        yield from [_Option(f"{name}.", layout, 2 if name == COTANGENT else 1, hides=True)] * (layout in BROADCASTS)


def _filter_axes(form: Form) -> list[str]:
    """The sizes that the axes of a window hold down."""
    held = [name for name in form.survey.sizes if name not in form.free and name not in form.special]
    return held if form.windowed and not form.rigid else []


def _kind_of(value: object) -> object:
    """Kernels branch on numbers by their sign, by how large they are, and by whether those in a list differ."""
    items = leaves(value)
    if not items or not all(type(item) in (int, float) for item in items):
        return repr(value)
    largest = max(map(abs, items))
    size = largest if largest in (0, 1, 2) else (largest > SMALL, largest > _PAST_A_BLOCK)
    return size, min(items) < 0, len(set(items)) > 1

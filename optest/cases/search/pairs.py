"""Pairs of conditions that are too rare or too costly to be chosen for their gain. Each gets a case of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, count, cycle, product

from optest.cases.build import Recipe
from optest.cases.changes import SEPARATOR, Changes, differing
from optest.cases.search.attrs import SMALL, is_like, size_of
from optest.cases.search.forms import Form
from optest.cases.search.shaping import (
    Wanted,
    all_other_attrs,
    array_ranks,
    data_slots,
    other_attrs,
    other_values,
    sizes_with,
    sliding_axis,
    tiled_axes,
    working_axis,
)
from optest.cases.template import Sizes

_PAST_A_GRID, _PAST_A_SPLIT, _PAST_A_BLOCK, _PAST_A_WARP = 65_539, 4_101, 1_027, 33
_WITH_A_TAIL, _WHOLE_VECTORS, _TWO_TILES = 19, 16, 67
_PARTS = ((64, 18, 68, 19), (18, 64, 19, 68), (8, 12), (5, 0, 3))
_NO_WHOLE_TILES = (24, 72, 96)
_BETWEEN_POWERS = (23, 45, 91, 181, 363, 725, 1_449, 2_897, 5_793)
_SMALL_COST, _MEDIUM_COST, _LARGE_COST = 3e4, 2e5, 5e5
_STRUCTURES_PAST_A_GRID, _STRUCTURES_WITH_LARGE_ATTRS, _MOST_KINDS = 8, 5, 6


@dataclass(frozen=True)
class Pairs:
    forms: tuple[Form, ...]
    chosen: Sequence[Recipe]
    """The search's other cases."""

    def wanted(self, gradient: bool) -> Iterator[Wanted]:
        """A gradient costs several times as much, so it has only the cheap ones."""
        first = self.forms[0]
        yield from self._after_other_settings()
        if first.pointwise and len(first.template.slots) == 1:
            return
        yield from self._with_large_attrs()
        yield from self._uneven_parts()
        if not first.pointwise:
            yield from self._between_the_usual_sizes()
            yield from self._each_two_axes()
            yield from self._each_axis_of_special_forms()
            yield from self._after_other_data()
        if not gradient:
            yield from self._each_axis_past_a_grid()

    @cached_property
    def _structures(self) -> list[Form]:
        """One form of each structure. Those with all their optional inputs come first, and then the commonest."""
        by_weight = sorted(self.forms, key=lambda form: form.weight)
        distinct = {form.structure: form for form in by_weight}.values()
        return sorted(distinct, key=lambda form: (-len(array_ranks(form)), -form.weight))

    @cached_property
    def _kinds(self) -> list[Form]:
        """The first form with each set of words, flags and types among its attrs. Each may have its own kernel."""
        kinds: dict[object, Form] = {}
        for form in self.forms:
            values = form.template.source.attrs.values()
            kinds.setdefault(tuple(each if isinstance(each, str | bool) else type(each) for each in values), form)
        return [*kinds.values()][:_MOST_KINDS]

    def _after_other_settings(self) -> Iterator[Wanted]:
        """A cache of plans or of compiled kernels may be keyed by the shapes alone. So each case has new ones."""
        first, lengths = self.forms[0], count(_PAST_A_WARP)
        for attrs in other_attrs(self.forms, first):
            yield Wanted(first, Changes(sizes_with(first, next(lengths)), earlier_attrs=attrs), _SMALL_COST)
        for form in self._kinds[1:]:
            own = form.template.source.attrs
            for name, values in other_values(self.forms, own):
                others = [{name: each} for each in values if is_like(each, own[name]) and size_of(each) <= SMALL]
                for attrs in others[:1]:
                    yield Wanted(form, Changes(sizes_with(form, next(lengths)), earlier_attrs=attrs), _SMALL_COST)
        for name in (each.name for each in first.survey.spec.inputs if each.optional and not each.is_list):
            for form in [each for each in self.forms if name in array_ranks(each)][:1]:
                yield Wanted(form, Changes(sizes_with(form, next(lengths)), earlier_absent=(name,)), _SMALL_COST)

    def _after_other_data(self) -> Iterator[Wanted]:
        """Only a large weight is worth packing, and only a ragged input's lengths need a plan."""
        first = self.forms[0]
        data = [slot for slot in data_slots(first) if not slot.input.is_list]
        for slot in [*(each for each in data[:1] if each.ragged), *data[1:2]]:
            sizes = sizes_with(first, _WITH_A_TAIL)
            sizes |= {name: 2 * _TWO_TILES for name in slot.size_names[:2] if name in first.free and not slot.ragged}
            yield Wanted(first, Changes(sizes, earlier_input=slot.input.name), _MEDIUM_COST)

    def _with_large_attrs(self) -> Iterator[Wanted]:
        """Beside a long axis, and a short one. Sorted values put all that a selection takes into one block."""
        first, *others = dict.fromkeys((*self._kinds, *self._structures[:_STRUCTURES_WITH_LARGE_ATTRS]))
        ascending = dict.fromkeys([*array_ranks(first)][:1], "ascending")
        for name, values in other_values(self.forms, first.template.source.attrs) if first.free else ():
            large = sorted((each for each in values if size_of(each) > SMALL), key=size_of)
            for value, (length, patterns) in product(large, [(_PAST_A_BLOCK, {}), (_PAST_A_SPLIT, ascending)]):
                sizes = sizes_with(first, 2) | {sliding_axis(first): length}
                yield Wanted(first, Changes(sizes, {name: value}, values=patterns), _MEDIUM_COST, length)
            for form in (each for each in (first, *others) if each.free and large):
                alike = [each for each in large if is_like(each, form.template.source.attrs[name])]
                attrs = {} if form in self._kinds[1:] else all_other_attrs(self.forms, form)
                attrs = {**attrs, name: (alike or large)[-1]}
                for sizes in (
                    sizes_with(form, _PAST_A_WARP),
                    sizes_with(form, 3) | {sliding_axis(form): _PAST_A_BLOCK},
                ):
                    yield Wanted(form, Changes(sizes, attrs), _MEDIUM_COST, _WHOLE_VECTORS)

    def _each_axis_past_a_grid(self) -> Iterator[Wanted]:
        """A GPU's grid has 65,535 blocks along its second and third axes. The corner cases have the working axis.

        In each structure, unless the search has a case with that axis as long, and no other at 1.
        """
        seen = set()
        for form in self._structures[:_STRUCTURES_PAST_A_GRID]:
            alike = {each.recipe.name for each in self.forms if each.structure == form.structure}
            tried = [each.sizes for each in self.chosen if each.name.rpartition(SEPARATOR)[0] in alike]
            tried = [sizes for sizes in tried if all(sizes.get(name, 2) > 1 for name in form.free)]
            folded = zip(form.template.slots, form.folded, strict=True)
            required = tuple((roles, len(slot.dims) > 2) for slot, roles in folded if not slot.input.optional)
            for role, name in {form.roles[name]: name for name in reversed(form.free)}.items():
                is_new = (role, required) not in seen and all(sizes.get(name, 0) < _PAST_A_GRID for sizes in tried)
                seen.add((role, required))
                if is_new and name not in working_axis(form):
                    sizes = _narrowed(form, sizes_with(form, 2) | {name: _PAST_A_GRID}, name)
                    yield Wanted(form, Changes(sizes), _LARGE_COST, _PAST_A_GRID)

    def _between_the_usual_sizes(self) -> Iterator[Wanted]:
        """A row kernel is built for each power of two, and a fast path for whole vectors still has partial tiles."""
        first = self.forms[0]
        for name, length in product(working_axis(first), _BETWEEN_POWERS):
            yield Wanted(first, Changes(sizes_with(first, 3) | {name: length}), _SMALL_COST, length)
        yield from (
            Wanted(first, Changes(sizes_with(first, length)), _SMALL_COST, length) for length in _NO_WHOLE_TILES
        )

    def _each_two_axes(self) -> Iterator[Wanted]:
        """Equal, as in self-attention."""
        first = self.forms[0]
        short, tiled = sizes_with(first, 2), tiled_axes(first)
        for pair in combinations(tiled, 2) if len(tiled) > 2 else ():
            yield Wanted(first, Changes(short | dict.fromkeys(pair, _TWO_TILES)), _MEDIUM_COST, _TWO_TILES)

    def _each_axis_of_special_forms(self) -> Iterator[Wanted]:
        """They share their structure with other forms, and their kernels with none."""
        for form in (each for each in self.forms if each.special):
            sizes = sizes_with(form, _WHOLE_VECTORS) | dict.fromkeys(form.special, 1)
            attrs = differing(form.starting_attrs, form.template.source.attrs)
            for name in (each for each in form.free if each not in form.special):
                yield Wanted(form, Changes(sizes | {name: _PAST_A_WARP + 2}, attrs), _MEDIUM_COST)

    def _uneven_parts(self) -> Iterator[Wanted]:
        """In a list of tensors, one that is whole vectors may follow one that is not, and the other way round.

        One may be empty, too.
        """
        for form in self._structures:
            parts = [slot.size_names for slot in form.template.slots if slot.input.is_list]
            if own := [name for name in form.free if 0 < sum(name in names for names in parts) < len(parts)]:
                for lengths in _PARTS:
                    yield Wanted(form, Changes(sizes_with(form, 4) | dict(zip(own, cycle(lengths)))), _SMALL_COST)


def _narrowed(form: Form, sizes: Sizes, long: str) -> Sizes:
    """With the other axes at 1, the working axis last of all, as far as the cost demands."""
    for name in sorted(form.free, key=lambda name: (name in working_axis(form), form.roles[name] in form.tiled)):
        if name != long and name not in form.windowed and form.cost(sizes) > _LARGE_COST:
            sizes = {**sizes, name: 1}
    return sizes

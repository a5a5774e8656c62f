"""Forms that a spec does not declare: other ranks, axes and broadcasts, and a long list of tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from math import isqrt

from optest.cases.search.axes import IMAGE_RANK, with_other_axes
from optest.cases.survey import AXIS_NAMES, Survey
from optest.cases.template import Slot, Template, make_template
from optest.spec.model import Dim

# More than the arguments of one launch have room for.
_LONG_LIST = 130
_LONG_LISTS = 4
_VARIED_RANKS = (1, 2, 3, 4)
_RANKS_WITH_AN_ATTR_FOR_EACH_AXIS = (3, 5)
_BROADCASTS = {"row": 1.6, "column": 0.9, "scalar": 0.3}
_OTHER_AXES = 0.3


def variations(surveys: Sequence[Survey], elementwise: bool) -> Iterator[tuple[str, Template, float]]:
    """Each with its name and its weight. The reference may reject some."""
    own, spec = [each.template for each in surveys], surveys[0].spec
    ranges = spec.attr_ranges
    # The corner cases take one declared case for each set of ranks and attrs, whatever it broadcasts.
    for case in (each for each in spec.cases if each.generate and not each.raises and not elementwise):
        template = make_template(spec, case)
        alike = any((case.attrs, case.checks) == (each.source.attrs, each.source.checks) for each in own)
        if alike and all(slot.data.values is None for slot in template.slots):
            yield case.name, template, 1.0
    for suffix, template, weight in _of_the_first(own[0], elementwise):
        yield f"{own[0].source.name}-{suffix}", template, weight
    for template in own[:_LONG_LISTS]:
        if any(slot.input.is_list for slot in template.slots):
            yield f"{template.source.name}-many", _with_long_lists(template), 0.4
    for rank in _RANKS_WITH_AN_ATTR_FOR_EACH_AXIS:
        if longer := _with_an_attr_for_each_axis(surveys[0], rank):
            yield f"{own[0].source.name}-each-of{rank}", longer, 0.4
    for template in () if elementwise else own:
        if mirrored := _mirrored(template):
            yield f"{template.source.name}-mirrored", mirrored, 0.4
    for suffix, template in () if elementwise else with_other_axes(own):
        if all(template.source.attrs[name] in ranges[name] for name in AXIS_NAMES if name in ranges):
            yield f"{template.source.name}-{suffix}", template, _OTHER_AXES


def _with_long_lists(template: Template) -> Template:
    """The declared parts take turns with no period, so that wherever a list is cut, the pieces differ."""
    slots: list[Slot] = []
    for _, group in groupby(template.slots, key=lambda slot: slot.input.name):
        parts = list(group)
        turns = (isqrt(2 * place**2) % len(parts) for place in range(_LONG_LIST))
        slots += [parts[turn] for turn in turns] if parts[0].input.is_list else parts
    return replace(template, slots=tuple(slots))


def _with_an_attr_for_each_axis(survey: Survey, rank: int) -> Template | None:
    """A list with an item for each axis, such as paddings, ties the rank down. New axes repeat its first item."""
    own, attrs = len(survey.template.free), survey.template.source.attrs
    lists = {name: value for name, value in attrs.items() if isinstance(value, list) and len(value) == own}
    if not lists or not 0 < own < rank or not lists.keys().isdisjoint(AXIS_NAMES):
        return None
    higher = survey.template.with_free_rank(rank)
    if replace(survey, template=higher).outputs:
        return None  # The list has that length by chance, as two bounds beside a matrix do.
    return higher.changed({name: value[:1] * (rank - own) + value for name, value in lists.items()})


def _mirrored(template: Template) -> Template | None:
    """If two inputs have one stated shape and a case broadcasts one of them, the other may be broadcast as well."""
    if len(template.slots) != 2:
        return None
    first, second = template.slots
    alike = first.input.shape == second.input.shape is not None and first.fixed_dtype == second.fixed_dtype
    if not alike or first.input is second.input or first.dims == second.dims or first.data.values is not None:
        return None
    return template.with_dims({0: second.dims, 1: first.dims})


def _of_the_first(template: Template, elementwise: bool) -> Iterator[tuple[str, Template, float]]:
    if not template.free:
        return
    whole = template.unbroadcast()
    yield from ((f"rank{rank}", whole.with_free_rank(rank), 0.4) for rank in _VARIED_RANKS)
    members = [place for place, slot in enumerate(whole.slots) if slot.input.shape is None and not slot.input.is_list]
    if len(members) < 2 or not whole.broadcasts:
        return
    flat, deep = whole.with_free_rank(2), whole.with_free_rank(3)
    (rows, columns), (outer, middle, inner) = flat.free, deep.free
    for place in members:
        name = whole.slots[place].input.name
        shapes: dict[str, tuple[Dim, ...]] = {"row": (columns,), "column": (rows, 1)}
        shapes |= {"scalar": ()} if elementwise else {}
        for kind, dims in shapes.items():
            # Most often it is the last input that is broadcast, as a bias is.
            yield (
                f"{name}-{kind}",
                flat.with_dims({place: dims}),
                _BROADCASTS[kind] / (1 if place == members[-1] else 3),
            )
    yield "outer", flat.with_dims({members[-2]: (rows, 1), members[-1]: (1, columns)}), 0.3
    yield "middle-1", deep.with_dims({members[-1]: (outer, 1, inner)}), 0.4
    yield "by-channel", deep.with_dims({members[-1]: (middle, 1)}), 0.9
    images = whole.with_free_rank(IMAGE_RANK)
    yield "by-plane", images.with_dims({members[-1]: (images.free[1], 1, 1)}), 0.9

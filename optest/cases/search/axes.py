"""Ops that take an axis. A kernel sees their data as rows, that axis, and what lies inside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from optest.cases.survey import AXIS_NAMES
from optest.cases.template import Slot, Template
from optest.spec.model import BATCH

IMAGE_RANK = 4
# How many axes lie before the op's own, and how many after it. Among them are an image's channels and its height.
_PLACES = ((1, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 1), (0, 4))
# An image's planes, all but its channels, and two axes that lie apart.
_IMAGE_AXES = {"planes": [2, 3], "all-but-channels": [0, 2, 3], "every-other": [0, 2]}


def roles_around_the_axis(template: Template) -> dict[str, str]:
    """Nothing, if the op has not one axis, or if its data is broadcast and so has fewer axes than the op counts."""
    data, place = _data(template), _place(template)
    if place is None or not _is_open(data[0]) or ({*data[0].dims} & {*template.free} and data[0].dims != template.free):
        return {}
    return {
        dim: "(rows)" if number < place[0] else "(inner)" if number > place[0] else "(along)"
        for slot in data
        for number, dim in enumerate(slot.dims)
        if isinstance(dim, str)
    }


def roles_along_the_axis(template: Template) -> dict[str, str]:
    """For inputs of a stated shape, where the axis is one of those that the spec writes as `...`."""
    if type(axis := _axis(template)) is not int:
        return {}
    stated = (slot for slot in template.slots[::-1] if BATCH in (slot.input.shape or ()) and not _is_open(slot))
    dims = {slot.dims[axis]: slot.input.name for slot in stated if -len(slot.dims) <= axis < len(slot.dims)}
    return {dim: f"(along {name})" for dim, name in dims.items() if isinstance(dim, str)}


def with_other_axes(own: Sequence[Template]) -> Iterator[tuple[str, Template]]:
    """The places of the axis that none of the spec's `own` templates has, each with a name."""
    places = [(template, place) for template in own if (place := _place(template)) and _has_one_rank(template)]
    is_stated, axes = not any(_is_open(each.slots[0]) for each, _ in places), {_axis(each) for each, _ in places}
    if is_stated and len(axes) < 2:
        return
    # Where the batch axes of several inputs broadcast, an op may count its axis from the end alone.
    from_the_end = is_stated and all(isinstance(axis, int) and axis < 0 for axis in axes)
    for wanted in (each for each in _PLACES if all(each != place for _, place in places)):
        able = (pair for pair in places if all(has <= needs for has, needs in zip(pair[1], wanted, strict=True)))
        for template, (before, after) in sorted(able, key=lambda pair: -sum(pair[1]))[:1]:
            grown = _grown(template, wanted[0] - before, wanted[1] - after)
            axis = -1 - wanted[1] if from_the_end else wanted[0]
            yield f"axis{wanted[0]}of{sum(wanted) + 1}", _with_axis(grown, axis)
    if any(isinstance(_axis(template), list) for template in own):
        for template, place in places[:1] if places and sum(places[0][1]) < IMAGE_RANK else ():
            image = _grown(template, IMAGE_RANK - 1 - sum(place), 0)
            yield from ((name, _with_axis(image, some)) for name, some in _IMAGE_AXES.items())


def _axis_name(template: Template) -> str:
    return next((name for name in AXIS_NAMES if name in template.source.attrs), "")


def _axis(template: Template) -> object:
    return template.source.attrs.get(_axis_name(template))


def _with_axis(template: Template, axis: object) -> Template:
    return template.changed({_axis_name(template): axis})


def _data(template: Template) -> list[Slot]:
    """The arrays of the first input, if the spec leaves their rank open."""
    slots = [slot for slot in template.slots if slot.input is template.slots[0].input]
    return slots if all(BATCH in (slot.input.shape or (BATCH,)) and not slot.ragged for slot in slots) else []


def _is_open(slot: Slot) -> bool:
    return slot.input.shape in (None, (BATCH,))


def _batched(template: Template) -> list[Slot]:
    """The data, and beside data of a stated shape, each input that has its batch axes too."""
    data = _data(template)
    return data if _is_open(data[0]) else [slot for slot in template.slots if BATCH in (slot.input.shape or ())]


def _has_one_rank(template: Template) -> bool:
    return len({len(slot.dims) for slot in _batched(template)}) == 1


def _place(template: Template) -> tuple[int, int] | None:
    """How many axes of the data lie before the op's one axis, and how many after it."""
    axis, ranks = _axis(template), {len(slot.dims) for slot in _data(template)}
    if type(axis) is not int or len(ranks) != 1 or not -(rank := ranks.pop()) <= axis < rank:
        return None
    return axis % rank, rank - 1 - axis % rank


def _grown(template: Template, before: int, after: int) -> Template:
    """With more axes around the data, and around any input of the same shape."""
    outer, inner = [f"outer{number}" for number in range(before)], [f"inner{number}" for number in range(after)]
    shapes = {slot.dims for slot in _batched(template)}
    dims = {place: (*outer, *slot.dims, *inner) for place, slot in enumerate(template.slots) if slot.dims in shapes}
    sizes = {**dict.fromkeys(outer, 2), **template.sizes, **dict.fromkeys(inner, 2)}
    free = (*outer, *template.free, *inner) if template.free in shapes else template.free
    return replace(template.with_dims(dims), sizes=sizes, free=free)

"""Forms that a spec does not declare: other ranks, axes and broadcasts, and a long list of tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from optest.cases.search.axes import with_other_axes
from optest.cases.survey import AXIS_NAMES
from optest.cases.template import Template, make_template
from optest.spec.model import Dim, OpSpec

# More than the arguments of one launch have room for.
_LONG_LIST = 130
_LONG_LISTS = 4
_VARIED_RANKS = (1, 2, 3, 4)
_BROADCASTS = {"row": 1.6, "column": 0.9, "scalar": 0.3}
_OTHER_AXES = 0.3


def variations(own: Sequence[Template], spec: OpSpec, elementwise: bool) -> Iterator[tuple[str, Template, float]]:
    """Each with its name and its weight. The reference may reject some."""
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
        if listed := sum(slot.input.is_list for slot in template.slots):
            repeats = -(-_LONG_LIST // listed)
            slots = [each for slot in template.slots for each in [slot] * (repeats if slot.input.is_list else 1)]
            yield f"{template.source.name}-many", replace(template, slots=tuple(slots)), 0.4
    for suffix, template in () if elementwise else with_other_axes(own):
        if all(template.source.attrs[name] in ranges[name] for name in AXIS_NAMES if name in ranges):
            yield f"{template.source.name}-{suffix}", template, _OTHER_AXES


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

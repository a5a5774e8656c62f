"""What the pairs and the tour share: the axes and inputs of a form that matter most, and the cases they ask for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from optest.cases.changes import Changes, differing
from optest.cases.search.attrs import attr_values, in_order
from optest.cases.search.forms import Form
from optest.cases.template import Slot

_MOST_VALUES, _ROOMY = 2, 8


class Wanted(NamedTuple):
    form: Form
    changes: Changes
    cost: float
    """The most that it may cost."""
    length: int = 0
    """It is worth nothing if its longest axis has to be shorter than this."""


def data_slots(form: Form) -> list[Slot]:
    return [slot for slot in form.template.slots if not slot.fixed_dtype]


def working_axis(form: Form) -> list[str]:
    """One name, or none if no size is free."""
    return [name for name in (*form.survey.working_sizes, *reversed(form.free)) if name in form.free][:1]


def sliding_axis(form: Form) -> list[str]:
    """The last axis that a window or a filter moves along. Failing that, the working axis."""
    return [name for name in form.free if name in form.windowed][-1:] or working_axis(form)


def tiled_axes(form: Form) -> list[str]:
    """The last axis of each tiled role."""
    return list({form.roles[name]: name for name in form.free if form.roles[name] in form.tiled}.values())


def sizes_with(form: Form, tiled: int) -> dict[str, int]:
    """One axis of each tiled role has this length, and the other free ones have 2."""
    return {**form.survey.sizes, **dict.fromkeys(form.free, 2), **dict.fromkeys(tiled_axes(form), tiled)}


def other_values(forms: Sequence[Form], own: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """For each attr, the values that are not its `own`."""
    for name in own:
        values = attr_values(forms[0].survey.spec, name, forms)
        yield name, [value for value in values if differing({name: value}, own)]


def other_attrs(forms: Sequence[Form], form: Form, own: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """`own` attrs, with one after another at the first other value that the reference accepts."""
    sizes = sizes_with(form, _ROOMY)
    for name, values in other_values(forms, own):
        for attrs in ({**own, name: value} for value in values[:_MOST_VALUES]):
            if in_order(attrs, [name]) and form.measure(sizes, form.template.changed(attrs), False) is not None:
                yield differing(attrs, form.template.source.attrs)
                break

"""What the pairs and the tour share: the axes and inputs of a form that matter most, and the cases they ask for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from optest.cases.changes import COTANGENT, Changes, differing
from optest.cases.layouts import BROADCASTS, LAYOUTS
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


class Played(NamedTuple):
    """A case that the reference accepts."""

    form: Form
    changes: Changes
    cost: float


def data_slots(form: Form) -> list[Slot]:
    return [slot for slot in form.template.slots if not slot.fixed_dtype]


def array_ranks(form: Form, gradient: bool = False) -> dict[str, int]:
    """Of each input, and in a gradient of the cotangent too."""
    ranks = {slot.input.name: len(slot.dims) for slot in form.template.slots}
    return ranks | ({COTANGENT: form.survey.outputs[0].ndim} if gradient else {})


def broadcast_layouts(form: Form, gradient: bool) -> list[tuple[str, str]]:
    """Each array with each that it can have. In a gradient it is the cotangent that is expanded, as after a sum."""
    ranks = array_ranks(form, gradient)
    names = [COTANGENT] if gradient else ranks
    return [(name, layout) for layout in BROADCASTS for name in names if ranks[name] >= LAYOUTS[layout][0]]


def row_axes(form: Form) -> list[str]:
    """Those of the first input whose entries the op treats each on its own."""
    return [name for slot in data_slots(form)[:1] for name in form.recipe.apart if name in slot.dims]


def working_axis(form: Form) -> list[str]:
    """One name, or none if no size is free."""
    return [name for name in (*form.survey.working_sizes, *reversed(form.free)) if name in form.free][:1]


def sliding_axis(form: Form) -> str:
    """The last axis that a window or a filter moves along. Failing that, the working axis. Some size must be free."""
    return [*working_axis(form), *(name for name in form.free if name in form.windowed)][-1]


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


@lru_cache(maxsize=16)
def other_attrs(forms: tuple[Form, ...], form: Form) -> list[dict[str, Any]]:
    """Changes to the form, each with one attr at the first other value that the reference accepts."""
    own = form.starting_attrs
    found: list[dict[str, Any]] = []
    for name, values in other_values(forms, own):
        each = ({**own, name: value} for value in values[:_MOST_VALUES])
        found += islice((attrs for attrs in each if in_order(attrs, [name]) and _accepts(form, attrs)), 1)
    return [differing(attrs, form.template.source.attrs) for attrs in found]


@lru_cache(maxsize=16)
def all_other_attrs(forms: tuple[Form, ...], form: Form) -> dict[str, Any]:
    """Changes that take as many attrs from their defaults as the reference accepts together."""
    declared, attrs = form.template.source.attrs, form.starting_attrs
    unusual = differing(attrs, {**attrs, **form.survey.spec.attrs}).keys()
    for changes in other_attrs(forms, form):
        new = differing({**declared, **changes}, form.starting_attrs)
        if unusual.isdisjoint(new) and in_order(attrs | new, new) and _accepts(form, attrs | new):
            attrs = attrs | new
    return differing(attrs, declared)


def _accepts(form: Form, attrs: Mapping[str, Any]) -> bool:
    return form.measure(sizes_with(form, _ROOMY), form.template.changed(attrs), False) is not None

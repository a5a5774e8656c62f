"""Dense cases: large on several axes at once, and with many kinds of value.

A fault that needs an axis past some length also shows when the others are long, and a row that holds one kind of value
does not hinder the next from holding another. So a few such cases meet most conditions that one kernel can have.
"""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

from optest.cases.build import holds_indices, ignored_label
from optest.cases.changes import Changes
from optest.cases.mixtures import HARD, HARD_AND_INFINITE, HARD_AND_MASKED, VARIED
from optest.cases.patterns import SOME_IGNORED
from optest.cases.search.axes import IMAGE_RANK
from optest.cases.search.forms import Form
from optest.cases.search.shaping import Wanted, data_slots, row_axes, tiled_axes
from optest.cases.template import Sizes

_MANY_ROWS = 8


class Lengths(NamedTuple):
    """For each kind of axis, from the best length to the last resort."""

    long: tuple[int, ...]
    partner: tuple[int, ...]
    """The innermost of the other tiled axes."""
    tiled: tuple[int, ...]
    rest: tuple[int, ...]


WITH_TAILS = Lengths((4_101, 2_053, 1_029, 521, 261, 131, 67), (37, 19, 9), (35, 17, 5, 3), (9, 5, 3, 2))
ONE_TAIL = WITH_TAILS._replace(partner=(32, 32, 8))
WHOLE_TILES = Lengths((4_160, 2_112, 1_088, 576, 320, 192, 128), (64, 32, 16), (64, 16, 8, 2), (4, 3, 2, 2))
WHOLE_VECTORS = Lengths((320, 192, 192, 128, 64, 64, 32), (40, 24, 8), (16, 8, 8, 8), (8, 8, 8, 2))
LONG_ROWS = Lengths((4_104, 4_104, 2_056, 1_032, 1_032, 264, 72), (19, 19, 9), (9, 5, 3, 2), (3, 2, 2, 2))
_GIVING_WAY = "rest long rest tiled rest long tiled long tiled partner long long partner long"


class Variant(NamedTuple):
    form: Form
    attrs: Mapping[str, Any]
    """Those that differ from the form's."""

    def dense(self, long: str, lengths: Lengths, limit: float, gradient: bool) -> Wanted:
        """In a gradient, a NaN or an infinity would leave much undecided, so its values are mild."""
        return self.at(dense_sizes(self.form, long, lengths, limit), limit, hard=not gradient)

    def at(self, sizes: Sizes, limit: float, hard: bool = False) -> Wanted:
        """A NaN must spoil few rows among many."""
        hard = hard and prod(sizes[name] for name in row_axes(self.form)) >= _MANY_ROWS
        return Wanted(self.form, Changes(sizes, self.attrs, values=mixed_rows(self.form, hard)), limit)


def dense_sizes(form: Form, long: str, lengths: Lengths, limit: float) -> Sizes:
    """Each kind of axis gives way in turn, until the cost fits."""
    tiled = [name for name in tiled_axes(form) if name != long and name not in form.special]
    images = [slot.dims for slot in form.template.slots[:1] if len(slot.dims) == IMAGE_RANK]
    channels = [name for name in form.free if any(name == dims[1] for dims in images)]
    kinds = {
        **dict.fromkeys(form.free, "rest"),
        **dict.fromkeys((*channels, *tiled), "tiled"),
        **dict.fromkeys(tiled[-1:], "partner"),
    }
    kinds[long] = "long"
    steps = dict.fromkeys(Lengths._fields, 0)
    for giving_way in (*_GIVING_WAY.split(), ""):
        sizes = {name: getattr(lengths, kind)[steps[kind]] for name, kind in kinds.items()}
        sizes = {**form.survey.sizes, **sizes, **dict.fromkeys(form.special, 1)}
        if not giving_way or form.cost(sizes) <= limit:
            break
        steps[giving_way] += 1
    return sizes


def mixed_rows(form: Form, hard: bool) -> dict[str, str]:
    """For the first input, masks, labels, and what a selection compares with."""
    data, survey = data_slots(form), form.survey
    if survey.base != "ordinary" or form.pointwise or not data:
        return {}
    others = [slot for slot in form.template.slots if slot.fixed_dtype == "bool"] + data[1:2] * survey.selects
    patterns = {slot.input.name: VARIED for slot in (*others, data[0])}
    if ignored_label(survey.spec.attrs) is not None:
        patterns |= {slot.input.name: SOME_IGNORED for slot in form.template.slots if holds_indices(slot)}
    if hard:
        masked = HARD_AND_INFINITE if survey.selects else HARD_AND_MASKED
        patterns[data[0].input.name] = masked if survey.takes_masks and len(data) == 1 else HARD
    return patterns

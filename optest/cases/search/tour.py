"""A tour of an op's paths. Each is tried large on several axes at once, and in several layouts.

A fault that needs an axis past some length also shows when the others are long, and a row that holds one kind of value
does not hinder the next from holding another. So a few dense cases meet most conditions that one path can have.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice, product
from typing import Any, NamedTuple

from optest.cases.changes import Changes, differing
from optest.cases.search.forms import Form
from optest.cases.search.shaping import Wanted, data_slots, other_attrs, sizes_with, sliding_axis, tiled_axes
from optest.cases.survey import AXIS_NAMES
from optest.cases.template import Sizes

_OUTPUT_COST, _GRADIENT_COST, _LAYOUT_COST = 2e5, 1.2e5, 3e4
_SHARE_OF_LATER_ONES = 0.4
_MOST_PATHS, _LEADING_INPUTS = 16, 2
_MATRIX_LAYOUTS = ("transposed", "strided", "padded-rows")
_BATCH_LAYOUTS = ("channels-last", "padded-rows", "last-two-swapped", "outer-two-swapped", "strided")
_A_VOCABULARY = 33_001


class _Lengths(NamedTuple):
    """For each kind of axis, from the best length to the last resort."""

    long: tuple[int, ...]
    partner: tuple[int, ...]
    """The innermost of the other tiled axes."""
    tiled: tuple[int, ...]
    rest: tuple[int, ...]


_WITH_TAILS = _Lengths((4_101, 2_053, 1_029, 521, 261, 131, 67), (37, 19, 9), (35, 17, 5, 3), (9, 5, 3, 2))
_WHOLE_TILES = _Lengths((4_160, 2_112, 1_088, 576, 320, 192, 128), (64, 32, 16), (64, 16, 8, 2), (4, 3, 2, 2))
_FOR_LAYOUTS = _Lengths((192, 192, 192, 128, 128, 64, 64), (35, 19, 9), (19, 9, 5, 3), (3, 3, 2, 2))
_GIVING_WAY = "rest long rest tiled rest long tiled long tiled partner long long partner long"


class _Variant(NamedTuple):
    form: Form
    attrs: Mapping[str, Any]


@dataclass(frozen=True)
class Tour:
    forms: Sequence[Form]
    gradient: bool
    contiguous: bool
    """The kernel requires it."""

    def wanted(self) -> Iterator[Wanted]:
        if self.forms[0].pointwise and len(self.forms[0].template.slots) == 1:
            return
        seen = set()
        for turn, path in enumerate(self._paths()):
            roles = frozenset(path[0].form.roles.values())
            large = [*self._large(path, turn, roles in seen)]
            in_layouts = [] if self.contiguous else [*self._in_layouts(path, turn)]
            seen.add(roles)
            if path[0].form.pointwise:
                # Its broadcasts are many, and differ little. Each gets whole tiles and one layout.
                yield from (large[len(path)], *in_layouts[:1])
            else:
                yield from (*large, *in_layouts, *(() if turn or self.gradient else _in_few_long_rows(path)))

    def _paths(self) -> list[list[_Variant]]:
        """Variants with one structure and one kind of axis mostly share a kernel. The commonest come first."""
        first, paths = self.forms[0], defaultdict(list)
        variants = [_Variant(form, differing(form.starting_attrs, form.template.source.attrs)) for form in self.forms]
        tried = [form.starting_attrs for form in self.forms if form.structure == first.structure]
        for attrs in other_attrs(self.forms, first, own := first.template.source.attrs):
            variants += [_Variant(first, attrs)] * all(differing({**own, **attrs}, each) for each in tried)
        for each in (variant for variant in variants if variant.form.free and data_slots(variant.form)):
            axes = (each.form.template.source.attrs.get(name) for name in AXIS_NAMES)
            kind = repr([axis for axis in axes if type(axis) is not int])
            paths[each.form.structure, each.form.special, kind].append(each)
        return sorted(paths.values(), key=lambda path: -sum(each.form.weight for each in path))[:_MOST_PATHS]

    def _large(self, path: Sequence[_Variant], turn: int, seen: bool) -> Iterator[Wanted]:
        """Each variant with varied rows. Then whole tiles, and each other axis as the long one, by turns."""
        first, full = path[0].form, _GRADIENT_COST if self.gradient else _OUTPUT_COST
        less, (along,) = full * _SHARE_OF_LATER_ONES, sliding_axis(first)
        for place, (form, attrs) in enumerate(path):
            cost = less if place or seen else full
            sizes = _dense(form, sliding_axis(form)[0], _WITH_TAILS, cost)
            yield Wanted(form, Changes(sizes, attrs, values=_varied(form, masks=not self.gradient)), cost)
        turns = [(along, _WHOLE_TILES), *product([name for name in tiled_axes(first) if name != along], [_WITH_TAILS])]
        for (long, lengths), variant in zip(turns, islice(cycle(path), turn, None), strict=False):
            form, attrs = variant if long in variant.form.free else path[0]
            yield Wanted(form, Changes(_dense(form, long, lengths, less if seen else full), attrs), full)

    def _in_layouts(self, path: Sequence[_Variant], turn: int) -> Iterator[Wanted]:
        """The variants take turns, and so do the arrays."""
        first = path[0].form
        ranks = {slot.input.name: len(slot.dims) for slot in data_slots(first)[:_LEADING_INPUTS]}
        ranks |= {"": first.survey.outputs[0].ndim} if self.gradient else {}
        names = [name for name, rank in ranks.items() if rank > 1]
        layouts = _BATCH_LAYOUTS if max(ranks.values()) > 2 else _MATRIX_LAYOUTS
        places = range(turn, turn + len(layouts))
        for place in places if names else ():
            (form, attrs), name = path[place % len(path)], names[(place + turn // 2) % len(names)]
            own = layouts if ranks[name] > 2 else _MATRIX_LAYOUTS
            layout = own[place % len(own)]
            last = next((str(dim) for dim in data_slots(form)[0].dims[-1:] if dim in form.free), sliding_axis(form)[0])
            changes = Changes(_dense(form, last, _FOR_LAYOUTS, _LAYOUT_COST), attrs)
            changes = replace(changes, layouts={name: layout}) if name else replace(changes, cotangent_layout=layout)
            yield Wanted(form, changes, _LAYOUT_COST)


def _in_few_long_rows(path: Sequence[_Variant]) -> Iterator[Wanted]:
    """Such rows are split among blocks or chunks, whose results must be merged."""
    for form, attrs in path:
        sizes = sizes_with(form, 2) | dict.fromkeys(sliding_axis(form), _A_VOCABULARY)
        if form.model.cost(form.model.row(sizes)) <= _OUTPUT_COST:
            yield Wanted(form, Changes(sizes, attrs, values=_varied(form, masks=False)), _OUTPUT_COST)


def _varied(form: Form, masks: bool) -> dict[str, str]:
    """Rows are masked where that spoils no other row. In a gradient, an infinity would leave much undecided."""
    survey, data = form.survey, data_slots(form)
    apart = len(data) == 1 and all(each.size > 1 for each in survey.outputs)
    pattern = "varied-masked-rows" if apart and survey.takes_masks and masks else "varied-rows"
    return {data[0].input.name: pattern} if survey.base == "ordinary" else {}


def _dense(form: Form, long: str, lengths: _Lengths, limit: float) -> Sizes:
    """Each kind of axis gives way in turn, until the cost fits."""
    tiled = [name for name in tiled_axes(form) if name != long and name not in form.special]
    kinds = {
        **dict.fromkeys(form.free, "rest"),
        **dict.fromkeys(tiled, "tiled"),
        **dict.fromkeys(tiled[-1:], "partner"),
    }
    kinds[long] = "long"
    steps = dict.fromkeys(_Lengths._fields, 0)
    for giving_way in (*_GIVING_WAY.split(), ""):
        sizes = {name: getattr(lengths, kind)[steps[kind]] for name, kind in kinds.items()}
        sizes = {**form.survey.sizes, **sizes, **dict.fromkeys(form.special, 1)}
        if not giving_way or form.model.cost(form.model.row(sizes)) <= limit:
            break
        steps[giving_way] += 1
    return sizes

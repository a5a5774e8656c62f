"""A tour of an op's paths, in which each gets a few dense cases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, permutations, product

from optest.cases.changes import Changes, differing
from optest.cases.search.dense import LONG_ROWS, ONE_TAIL, WHOLE_TILES, WHOLE_VECTORS, WITH_TAILS, Variant, dense_sizes
from optest.cases.search.forms import Form
from optest.cases.search.shaping import (
    Wanted,
    all_other_attrs,
    broadcast_layouts,
    data_slots,
    other_attrs,
    sizes_with,
    sliding_axis,
    tiled_axes,
)
from optest.cases.survey import AXIS_NAMES

_OUTPUT_COST, _GRADIENT_COST, _SMALL_COST = 2e5, 1.2e5, 5e4
_MULTIPLIED_COST, _MULTIPLIED_GRADIENT_COST = 1.2e6, 6e5
_SHARE_OF_LATER_ONES = 0.4
_MOST_PATHS, _MOST_GRADIENT_PATHS, _PATHS_IN_BROADCASTS = 16, 10, 7
_MOST_GRADIENT_VARIANTS = 2
_LONG_WHOLE_VECTORS, _A_VOCABULARY, _MANY_SPLITS = 4_128, 33_001, 140_009
_COST_OF_TWO_ROWS = 6
# For two axes, from the best lengths to the last resort.
_BOTH_LONG = ((1_027, 1_449), (261, 521), (257, 293), (131, 261), (67, 133))
_ONE_LONG_ROW = ((1, 2_048),)

Path = Sequence[Variant]


@dataclass(frozen=True)
class Tour:
    forms: tuple[Form, ...]
    gradient: bool
    contiguous: bool
    """The kernel requires it."""

    @property
    def _cost(self) -> float:
        return _GRADIENT_COST if self.gradient else _OUTPUT_COST

    def wanted(self) -> Iterator[Wanted]:
        seen, paths = set[object](), self._paths()
        for turn, path in enumerate(paths):
            first, variant = path[0].form, path[turn % len(path)]
            kind = frozenset(first.roles.values()), bool(first.recipe.apart)
            if not first.pointwise or len(first.template.slots) == 1 or not turn:
                yield self._in_whole_vectors(variant)
            yield from (
                () if self.contiguous or turn >= _PATHS_IN_BROADCASTS else self._in_broadcast_layouts(variant, turn)
            )
            if first.pointwise:
                yield from self._pointwise(path, turn)
            elif not (first.varied and first.folded in seen):
                yield from self._large(path, turn, kind not in seen)
            seen |= {kind, first.folded}
        if paths and not self.forms[0].pointwise:
            yield from self._with_every_option(paths)

    def _paths(self) -> list[list[Variant]]:
        """Variants with one structure and one kind of axis mostly share a kernel. The commonest come first."""
        first, paths = self.forms[0], defaultdict(list)
        variants = [Variant(form, differing(form.starting_attrs, form.template.source.attrs)) for form in self.forms]
        tried = [form.starting_attrs for form in self.forms if form.structure == first.structure]
        for attrs in other_attrs(self.forms, first):
            variants += [Variant(first, attrs)] * all(differing(first.starting_attrs | attrs, each) for each in tried)
        for each in (variant for variant in variants if variant.form.free and data_slots(variant.form)):
            axes = (each.form.template.source.attrs.get(name) for name in AXIS_NAMES)
            kind = repr([axis for axis in axes if type(axis) is not int])
            paths[each.form.structure, each.form.special, kind].append(each)
        commonest = sorted(paths.values(), key=lambda path: -sum(each.form.weight for each in path))
        return commonest[: _MOST_GRADIENT_PATHS if self.gradient else _MOST_PATHS]

    def _large(self, path: Path, turn: int, is_new: bool) -> Iterator[Wanted]:
        """Each variant with a long working axis. If the path has new roles, each other axis is long by turns too."""
        first, less = path[0].form, self._cost * _SHARE_OF_LATER_ONES
        for variant in path[:_MOST_GRADIENT_VARIANTS] if self.gradient and turn else path:
            lengths, cost = (WITH_TAILS, self._cost) if is_new and variant is path[0] else (LONG_ROWS, less)
            yield variant.dense(sliding_axis(variant.form), lengths, cost, self.gradient)
        along = sliding_axis(first)
        turns = [(along, WHOLE_TILES)] * is_new + [(name, ONE_TAIL) for name in tiled_axes(first) if name != along]
        for (long, lengths), variant in zip(turns, islice(cycle(path), turn, None), strict=False):
            able = variant if long in variant.form.free else path[0]
            yield able.dense(long, lengths, self._cost if is_new else less, self.gradient)
        yield from _in_two_long_rows(path, _A_VOCABULARY) if not turn else ()
        yield from _in_two_long_rows(path[:1], _MANY_SPLITS) if is_new and not self.gradient else ()

    def _pointwise(self, path: Path, turn: int) -> Iterator[Wanted]:
        """Its broadcasts are many, and differ little. With one input, its ranks do not differ at all."""
        first = path[0].form
        along, several = sliding_axis(first), len(first.template.slots) > 1
        if several:
            yield path[0].dense(along, WHOLE_TILES, self._cost * _SHARE_OF_LATER_ONES, self.gradient)
            yield from (path[0].dense(rows, WITH_TAILS, _SMALL_COST, self.gradient) for rows in first.free[-2:-1])
        patterns = ("landmarks", "scale-300") if self.gradient else ("special-values",)
        variants = path if not turn else path[:1] if several and not self.gradient else ()
        for (form, attrs), pattern in product(variants, patterns):
            values = {slot.input.name: pattern for slot in data_slots(form)}
            sizes = sizes_with(form, 2) | {sliding_axis(form): _LONG_WHOLE_VECTORS}
            yield Wanted(form, Changes(sizes, attrs, values=values), self._cost)

    def _in_whole_vectors(self, variant: Variant) -> Wanted:
        """Its layout selects a path, and it is cheap to replay in each."""
        form = variant.form
        last = next((str(dim) for dim in data_slots(form)[0].dims[-1:] if dim in form.free), sliding_axis(form))
        return variant.dense(last, WHOLE_VECTORS, _SMALL_COST, self.gradient)

    def _in_broadcast_layouts(self, variant: Variant, turn: int) -> Iterator[Wanted]:
        """They have other values, so no replay has them. Each path gets one, and the first cotangent gets all."""
        form, attrs = variant
        able = broadcast_layouts(form, self.gradient)
        axes = islice(cycle(tiled_axes(form)[::-1] or form.free), turn, None)
        count = len(able) if self.gradient and not turn else 1
        for (name, layout), long in zip(islice(cycle(able), turn, turn + count), axes, strict=False):
            sizes = dense_sizes(form, long, WITH_TAILS, _SMALL_COST)
            yield Wanted(form, Changes(sizes, attrs).laid_out({name: layout}), _SMALL_COST)

    def _with_every_option(self, paths: Sequence[Path]) -> Iterator[Wanted]:
        """With all inputs and no attr at its default, one case meets each pair of options at its sizes."""
        plain, forms = paths[0][0], [path[0].form for path in paths]
        fullest = max(forms, key=lambda form: len({slot.input.name for slot in form.template.slots}))
        for form in (fullest, *(each for each in forms if each.special and each is not fullest)):
            loaded = Variant(form, all_other_attrs(self.forms, form))
            is_plain = form is plain.form and not loaded.attrs
            yield from () if is_plain else [self._in_whole_vectors(loaded)]
            toured = tiled_axes(form) if is_plain else form.special
            for long in (name for name in form.free if name not in toured):
                yield loaded.dense(long, WITH_TAILS, self._cost, self.gradient)
            yield from self._on_two_axes(loaded) if form is fullest and not is_plain else ()
        yield from self._on_two_axes(plain)

    def _on_two_axes(self, variant: Variant) -> Iterator[Wanted]:
        """Each longer than the other. Among many axes, as in attention, their costs mostly multiply."""
        form, tiled = variant.form, tiled_axes(variant.form)
        multiplied = _MULTIPLIED_GRADIENT_COST if self.gradient else _MULTIPLIED_COST
        limit, kinds = (multiplied, [_BOTH_LONG, _ONE_LONG_ROW]) if len(tiled) > 2 else (self._cost, [_BOTH_LONG])
        for pair, choices in product(permutations(tiled, 2), kinds):
            options = (sizes_with(form, 2) | dict(zip(pair, lengths, strict=True)) for lengths in choices)
            yield from islice((variant.at(sizes, limit) for sizes in options if form.cost(sizes) <= limit), 1)


def _in_two_long_rows(path: Path, length: int) -> Iterator[Wanted]:
    """Such rows are split among blocks or chunks, whose results must be merged."""
    for variant in path:
        sizes, limit = sizes_with(variant.form, 2) | {sliding_axis(variant.form): length}, _COST_OF_TWO_ROWS * length
        if variant.form.cost(sizes) <= limit:
            yield variant.at(sizes, limit)

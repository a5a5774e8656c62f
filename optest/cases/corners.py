"""The named corner cases: the table in `menus`, laid out on a spec's own shapes. Users' files hold these names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice, permutations, product
from typing import Any

from optest.cases import menus
from optest.cases.build import Recipe, holds_indices
from optest.cases.layouts import LAYOUTS
from optest.cases.patterns import TINY, patterns_for
from optest.cases.scalars import scalars_for
from optest.cases.survey import LEADS, Survey, surveys
from optest.cases.template import LONGEST_SEQUENCE, Sizes, Template
from optest.dtypes import is_float
from optest.spec.model import OpSpec, Tolerance

_MOST_ELEMENTS = 280_000
_LONGEST_QUADRATIC, _LONGEST_LOOP = 1025, 300
_MOST_AXES = 8


def corner_recipes(
    spec: OpSpec, dtype: str, found: Sequence[Survey], menu: menus.Menu, elementwise: bool
) -> Iterator[Recipe]:
    """Where two have one name, it is the first one's."""
    planners = [_Planner(spec, dtype, survey, rank, menu, elementwise) for rank, survey in enumerate(found)]
    order = [
        *product((_Planner.values, _Planner.layouts, _Planner.crossed), planners[:1]),
        *product((_Planner.values, _Planner.layouts), planners[1:]),
        *product((_Planner.long, _Planner.shapes), planners),
        *product((_Planner.crossed,), planners[1:]),
        *product((_Planner.sizes,), planners),
    ]
    for stage, planner in order:
        yield from (each for each in stage(planner) if each.elements <= planner.most_elements)


@dataclass(frozen=True)
class _Planner:
    """The generated cases that start from one template."""

    spec: OpSpec
    dtype: str
    survey: Survey
    rank: int
    menu: menus.Menu
    elementwise: bool

    @property
    def template(self) -> Template:
        return self.survey.template

    @cached_property
    def most_elements(self) -> int:
        """Sizes that cannot change, such as those of a module's parameters, may be past the limit by themselves."""
        least = self.template.elements(self.survey.sizes)
        return _MOST_ELEMENTS if least <= _MOST_ELEMENTS // 2 else least + _MOST_ELEMENTS // 2

    @property
    def leading(self) -> bool:
        return self.rank < (1 if self.elementwise else LEADS)

    @property
    def working(self) -> tuple[str, ...]:
        return tuple(self.survey.sizes)[-1:] if self.elementwise and not self.leading else self.survey.working_sizes

    @property
    def numeric(self) -> list[int]:
        """The slots that hold the op's data: those in the dtype under test."""
        return [position for position, slot in enumerate(self.template.slots) if not slot.fixed_dtype]

    def slot_name(self, position: int) -> str:
        slots = self.template.slots
        each = slots[position].input
        return each.name + (str(sum(slot.input is each for slot in slots[:position])) if each.is_list else "")

    def recipe(self, name: str, sizes: Sizes | None = None, template: Template | None = None, **rest: Any) -> Recipe:
        own = self.survey.sizes
        sizes = own if sizes is None else sizes
        long = (each for each in own if sizes.get(each, 0) > max(_LONGEST_LOOP, own[each]))
        return Recipe(
            f"{self.template.source.name}+{name}" if self.rank else name,
            template or self.template,
            sizes,
            slow=not self.elementwise and any(map(self.survey.loops_over, long)),
            base=self.survey.base,
            elementwise=self.elementwise,
            **{"along": self.working[0] if self.working else "", **rest},
        )

    @cached_property
    def _may_sum(self) -> tuple[Survey, ...]:
        """Sums of the largest floats overflow or not by their order, unless the accumulator is wider."""
        exact = self.spec.tolerance.get(self.dtype, Tolerance()).kind == "exact"
        safe = self.elementwise or exact or self.dtype == "float16" or not is_float(self.dtype)
        return () if safe else surveys(self.spec, self.dtype, "output")

    @cached_property
    def whole_range(self) -> bool:
        return all(survey.selects for survey in self._may_sum)

    def usable(self, names: Iterable[str]) -> list[str]:
        """Those of the patterns that exist in this dtype, and that sound kernels can be held to."""
        known = patterns_for(self.dtype)
        return [name for name in names if name in known and (name not in menus.WHOLE_RANGE or self.whole_range)]

    def patterned(self, name: str, pattern: str, sizes: Sizes | None = None, **rest: Any) -> Recipe:
        targets = self.numeric if self.elementwise else self.numeric[:1]
        if self.template.slots and self.template.slots[0].input.is_list:
            targets = self.numeric
        if pattern in menus.WHOLE_RANGE and self.whole_range and any(each.adds_repeats for each in self._may_sum):
            rest["needs_range"] = True
        exhaustive = pattern in menus.TIED
        return self.recipe(name, sizes, patterns=dict.fromkeys(targets, pattern), exhaustive=exhaustive, **rest)

    def stretched(self, name: str, length: int) -> Sizes | None:
        if length > _LONGEST_QUADRATIC and self.survey.grows_quadratically(name):
            return None
        others = self.survey.sizes if length < 30 else self.survey.narrowed(name, 2 if length < 10_000 else 1)
        return {**others, name: length}

    def values(self) -> Iterator[Recipe]:
        if not self.numeric:
            return
        if self.elementwise:
            yield from self._elementwise_values()
            return
        everything = self.usable(self.menu.values)
        if self.rank == 0:
            names = everything
        else:
            # The later templates share out the patterns that they do not all take.
            start = self.menu.rotating * self.rank
            extra = islice(cycle(everything), start, start + self.menu.rotating)
            names = [*self.usable(self.menu.lead_values if self.leading else self.menu.other_values), *extra]
        yield from (self.patterned(name, name) for name in names)
        if self.leading:
            yield from self._other_inputs()

    def _elementwise_values(self) -> Iterator[Recipe]:
        template = self.template.unbroadcast()
        along = self.working[0] if self.working else ""
        inputs = min(len(self.numeric), 2)
        for name in self.usable(self.menu.values if self.leading else self.menu.other_values):
            length = menus.DENSE_LENGTHS.get(name, menus.PLAIN_LENGTHS)[inputs - 1]
            if length and along:
                sizes = {**self.survey.narrowed(along, 1), along: length}
                yield self.patterned(name, name, sizes, template=template)
        if self.menu.differentiates and self.leading and len(self.numeric) == 1 and along:
            # Where the op's own formula stays in range, so must its derivative. With two inputs, nearly every
            # backward forms a product of them, which cannot be held to that.
            sizes = {**self.survey.narrowed(along, 1), along: menus.PLAIN_LENGTHS[0]}
            for name in self.usable(menus.SQUARES_OVERFLOW):
                yield self.patterned(name, name, sizes, template=template, needs_range=True)
        if self.leading:
            yield from self._other_inputs()

    def _other_inputs(self) -> Iterator[Recipe]:
        """Hard values in each input on its own, and in all at once."""
        for position, slot in enumerate(self.template.slots):
            names: Iterable[str] = ()
            if holds_indices(slot):
                names = menus.INDEX_VALUES
            elif slot.fixed_dtype == "bool":
                names = menus.MASK_VALUES
            elif self.rank == 0 and len(self.template.slots) > 1 and (position or self.elementwise):
                names = self.usable(self.menu.single_values)
            for name in names:
                yield self.recipe(f"{self.slot_name(position)}-{name}", patterns={position: name})
        if len(self.numeric) > 1 and not self.elementwise and self.rank == 0:
            for name in self.usable(self.menu.joint_values):
                yield self.recipe(f"all-inputs-{name}", patterns=dict.fromkeys(self.numeric, name), exhaustive=True)
            # A kernel that skips zeros loses the NaN of 0 * inf.
            if self.usable(self.menu.meeting_zeros):
                for one, other in permutations(self.numeric[:2]):
                    name = f"{self.slot_name(one)}-zeros-{self.slot_name(other)}-inf"
                    yield self.recipe(name, patterns={one: "some-zeros", other: self.menu.meeting_zeros[0]})
        if LONGEST_SEQUENCE in self.survey.sizes:
            yield from (self.recipe(f"sequences-{kind}", sequences=kind) for kind in ("empty-ends", "equal", "filled"))

    def layouts(self) -> Iterator[Recipe]:
        if not self.template.slots:
            return
        names = menus.LAYOUTS
        turn = names[self.rank % 3 : self.rank % 3 + 1]
        for layout in names if self.leading else turn:
            template = self.template
            lowest = LAYOUTS[layout][0]
            missing = lowest + (layout == "channels-last") - max(len(slot.dims) for slot in template.slots)
            if missing > 0 and template.free and self.rank == 0:
                template = template.with_free_rank(len(template.free) + missing)
            sizes = {**dict.fromkeys(template.sizes, 2), **self.survey.sizes}
            able = [position for position, slot in enumerate(template.slots) if len(slot.dims) >= lowest]
            if able and (len(able) == 1 or self.rank or layout not in self.menu.single_layouts or layout == names[0]):
                yield self.recipe(layout, sizes, template, layouts=dict.fromkeys(able, layout))
            if len(able) > 1 and self.rank == 0 and layout in self.menu.single_layouts:
                for position in able:
                    name = f"{self.slot_name(position)}-{layout}"
                    yield self.recipe(name, sizes, template, layouts={position: layout})
        if self.rank == 0 and self.usable(["scale-300"]):
            strided = dict.fromkeys(range(len(self.template.slots)), "strided")
            yield self.patterned("strided-scale-300", "scale-300", layouts=strided)
        if self.rank == 0 and self.menu.differentiates and self.dtype != "float16":
            yield self.recipe("cotangent-tiny", cotangent_scale=TINY)
            if self.numeric and not self.elementwise:
                # An epsilon that guards a division in the backward shows only beside inputs as small as it is.
                yield self.patterned("tiny", "tiny")
        if self.rank == 0:
            for layout in self.menu.cotangent_layouts:
                yield self.recipe(f"cotangent-{layout}", cotangent_layout=layout)

    def _length(self, name: str, length: int) -> Iterator[Recipe]:
        if (sizes := self.stretched(name, length)) is not None:
            pattern = "marked-ends" if self.survey.base == "ordinary" else self.survey.base
            label = "empty" if length == 0 else "long" if length > menus.LONG else "size"
            scale = menus.LONGEST_COTANGENT_SCALE if length == menus.PAST_65536 else 1.0
            title = f"{label}-{name}" + (f"-{length}" if length else "")
            yield self.patterned(title, pattern, sizes, along=name, measures_length=True, cotangent_scale=scale)

    def _axes(self) -> list[str]:
        return list(dict.fromkeys((*self.working, *list(self.survey.sizes)[::-1])))[:_MOST_AXES]

    def long(self) -> Iterator[Recipe]:
        if not self.leading:
            # A kernel's path for long rows must honour every attr, and take every form of input.
            if self.working and not self.elementwise:
                yield from self._long_positive(self.working[0], self.menu.other_length)
            return
        for number, name in enumerate(self._axes()):
            if self.rank == 0 or number < 2:
                yield from self._length(name, menus.PAST_4096)
            if self.rank == 0 and number == 0:
                yield from self._length(name, menus.WHOLE_BLOCKS)
            if number < (self.menu.longest_axes if self.rank == 0 else min(1, self.menu.longest_axes - 1)):
                yield from self._length(name, menus.PAST_65536)

    def sizes(self) -> Iterator[Recipe]:
        for number, name in enumerate(self._axes()):
            if not self.leading:
                lengths = (1, 33)[self.rank % 2 :][: 2 - number] if number < 2 and not self.elementwise else ()
            elif self.rank == 0 and number == 0:
                lengths = self.menu.lengths
            else:
                lengths = self.menu.fewer_lengths if name in self.working or self.rank == 0 else (0, 1)
            for length in lengths:
                yield from self._length(name, length)

    def shapes(self) -> Iterator[Recipe]:
        """Other ranks, all sizes at once, and broadcasting."""
        if not self.leading:
            return
        template, sizes = self.template, self.survey.sizes
        if len(sizes) > 1:
            for size in self.menu.equal_sizes:
                # Tiles and blocks only meet their edges on every axis at once when all are long together.
                grown = {**self.survey.narrowed("", 2), **dict.fromkeys(self._axes()[:3], size)}
                if template.elements(grown) < menus.MOST_IN_A_BLOCK:
                    yield self.recipe(f"all-sizes-{size}", grown)
            for block in menus.BLOCKS[: 2 if self.rank == 0 and not self.menu.differentiates else 1]:
                grown = {**self.survey.narrowed("", 2), **dict(zip(self._axes(), block, strict=False))}
                if template.elements(grown) < menus.MOST_IN_A_BLOCK:
                    yield self.recipe("block-{}x{}".format(*block), grown)
        if template.free:
            for rank in (0, 1, 3, 5):
                other = template.with_free_rank(rank)
                if rank != len(template.free) and (all(slot.dims for slot in other.slots[:1]) or self._takes_scalars()):
                    name = f"rank-{len(other.slots[0].dims)}"
                    yield self.recipe(name, {**other.sizes, **{n: sizes[n] for n in other.sizes if n in sizes}}, other)
        if template.broadcasts and self.rank == 0:
            yield from self._broadcasts()

    def _takes_scalars(self) -> bool:
        # NumPy lets a 0-d array be reduced along axis 0 or -1, which no kernel should be held to.
        names_axes = any(type(value) in (int, list) for value in self.template.source.attrs.values())
        return self.elementwise or (not names_axes and all(output.ndim == 0 for output in self.survey.outputs))

    def _broadcasts(self) -> Iterator[Recipe]:
        whole = self.template.unbroadcast().with_free_rank(3) if self.template.free else self.template
        slots = whole.slots
        members = [place for place, slot in enumerate(slots) if slot.input.shape is None and not slot.input.is_list]
        if len(members) < 2 or not whole.free:
            return
        first, middle, last = whole.free
        sizes = {first: 2, middle: 3, last: 5}
        forms: Mapping[str, tuple[Any, ...]] = {
            "row": (last,),
            "column": (first, middle, 1),
            "middle-1": (first, 1, last),
            **({"scalar": ()} if self.elementwise else {}),
        }

        def reshaped(name: str, dims: Mapping[int, tuple[Any, ...]], length: int = 5, **rest: Any) -> Recipe:
            return self.recipe(name, {**whole.sizes, **sizes, last: length}, whole.with_dims(dims), **rest)

        for position in members:
            yield from (reshaped(f"{self.slot_name(position)}-{form}", {position: forms[form]}) for form in forms)
        yield reshaped("outer-broadcast", {members[-2]: (first, 1, 1), members[-1]: (middle, last)})
        yield reshaped("empty-broadcast", {members[-1]: forms["column"]}, 0)
        yield reshaped("square-broadcast", {members[-2]: (last, 1), members[-1]: (1, last)})
        yield reshaped("column-with-vector", {members[-2]: (last, 1), members[-1]: (last,)})
        if not self.elementwise:
            return
        hard = dict.fromkeys(self.numeric, self.menu.values[0])
        for position in members:
            name = self.slot_name(position)
            yield reshaped(f"{name}-column-{self.menu.values[0]}", {position: forms["column"]}, 35, patterns=hard)
            if slots[position].fixed_dtype == "bool":
                others = dict.fromkeys((each for each in members if each != position), forms["row"])
                for pattern in menus.MASK_VALUES:
                    yield reshaped(f"{name}-{pattern}-over-rows", others, patterns={position: pattern})
            if position not in self.numeric:
                continue
            # A broadcast input's gradient is a sum, as long as the axis that it was spread along.
            for rows in menus.BROADCAST_ROWS:
                long = {**whole.sizes, first: 1, middle: rows, last: 2}
                spread = whole.with_dims({position: (last,)})
                yield self.recipe(f"{name}-row-over-{rows}", long, spread, positive_cotangent=True)
            for label, value in scalars_for(self.dtype).items():
                if self.menu.scalars is None or label in self.menu.scalars:
                    yield reshaped(f"{name}-scalar-{label}", {position: ()}, patterns={**hard, position: value})

    def crossed(self) -> Iterator[Recipe]:
        if not self.leading or not self.working or not self.numeric:
            return
        along = self.working[0]
        for length, names in (self.menu.crossings if self.rank == 0 else self.menu.lead_crossings).items():
            if (sizes := self.stretched(along, length)) is not None:
                for name in self.usable(names):
                    positive = name == "positive"
                    yield self.patterned(f"{name}-{along}-{length}", name, sizes, positive_cotangent=positive)
        if self.dtype == "float16" and not self.elementwise and not self.menu.differentiates:
            # A mean over an outer axis, whose sum overflows if it is kept in float16.
            for name in self.working[1:2]:
                if sizes := self.stretched(name, menus.PAST_4096):
                    yield self.patterned(f"scale-300-{name}-{menus.PAST_4096}", "scale-300", sizes, along=name)
        if self.rank == 0:
            yield from self._range_ends(along)
            yield from self._long_crossings(along)

    def _range_ends(self, along: str) -> Iterator[Recipe]:
        """Two terms have no order to argue about: where the op's own formula stays in range, so must a kernel."""
        if self.menu.differentiates or self.elementwise or not is_float(self.dtype):
            return
        if sizes := self.stretched(along, 2):
            for name in ("largest", "lowest"):
                yield self.patterned(f"{name}-{along}-2", name, sizes, needs_range=not self.whole_range)

    def _long_positive(self, name: str, length: int, suffix: str = "") -> Iterator[Recipe]:
        """Long sums of one sign, which a narrow accumulator cannot follow."""
        if self.usable(["positive"]) and (sizes := self.stretched(name, length)):
            patterns = dict.fromkeys(self.numeric, "positive")
            yield self.recipe(f"long-positive-{name}{suffix}", sizes, patterns=patterns, positive_cotangent=True)

    def _long_crossings(self, along: str) -> Iterator[Recipe]:
        if not self.elementwise:
            for name in self._axes():
                if name in self.working or self.menu.differentiates:
                    yield from self._long_positive(name, menus.PAST_8192)
        if not self.elementwise and not self.menu.differentiates:
            # Long enough to stall a narrow accumulator that only adds up whole blocks.
            yield from self._long_positive(along, menus.PAST_65536, f"-{menus.PAST_65536}")
        elif not self.elementwise and self.dtype == "float16" and (sizes := self.stretched(along, menus.PAST_65536)):
            # A count of ties, or a sum of the cotangent, that is kept in float16 overflows here.
            name, scale = f"zeros-{along}-{menus.PAST_65536}", menus.LONGEST_COTANGENT_SCALE
            yield self.patterned(name, "zeros", sizes, positive_cotangent=True, cotangent_scale=scale)
        every = range(len(self.template.slots))
        for length, layouts in self.menu.long_layouts.items():
            if sizes := self.stretched(along, length):
                for layout in layouts:
                    yield self.recipe(f"{layout}-{along}-{length}", sizes, layouts=dict.fromkeys(every, layout))
        if len(every) > 1 and (sizes := self.stretched(along, menus.PAST_1024)):
            for position in every:
                name = f"{self.slot_name(position)}-strided-{along}-{menus.PAST_1024}"
                yield self.recipe(name, sizes, layouts={position: "strided"})

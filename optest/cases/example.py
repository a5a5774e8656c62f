"""A case that remembers its named sizes, and the changes to it that keep its shapes consistent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from optest.cases.build import Recipe, build
from optest.cases.case import Case
from optest.cases.evaluation import quietly
from optest.cases.template import LONGEST_SEQUENCE, Sizes, Slot, Template
from optest.dtypes import Array, name_of, round_to, widen
from optest.ragged import Ragged
from optest.reference import Rejected
from optest.reference.numpy import run
from optest.spec.model import Code, OpSpec
from optest.values import Raw, leaves, map_leaves, with_leaves


@dataclass(frozen=True, eq=False)
class Example:
    """`values` and `layouts` run over the template's slots. Methods raise Rejected for a change that cannot be made."""

    spec: OpSpec
    original: Case
    template: Template
    sizes: Sizes
    values: tuple[Any, ...]
    layouts: tuple[str, ...]
    cotangent_layout: str = ""
    unit_cotangent: bool = False

    @staticmethod
    def of(spec: OpSpec, recipe: Recipe, case: Case) -> "Example":
        given = [each for value in case.inputs.values() for each in (value if isinstance(value, list) else [value])]
        values = tuple(each for each in given if leaves(each))
        layouts = tuple(case.layouts.get(position, "") for position in range(len(values)))
        sizes = _with_longest(recipe.sizes, values)
        return Example(spec, case, recipe.template, sizes, values, layouts, case.cotangent_layout)

    @property
    def arrays(self) -> list[Array]:
        return leaves(self.values)

    @cached_property
    def case(self) -> Case:
        inputs: dict[str, Any] = {}
        for each in self.spec.inputs:
            own = [value for slot, value in zip(self.template.slots, self.values, strict=True) if slot.input is each]
            given = self.original.inputs[each.name]
            inputs[each.name] = given if isinstance(given, Raw) else own if each.is_list else (own or [None])[0]
        return replace(
            self.original,
            inputs=inputs,
            attrs=self.template.source.attrs,
            layouts={position: layout for position, layout in enumerate(self.layouts) if layout},
            cotangent_layout=self.cotangent_layout,
            sizes=self.sizes,
        )

    def with_array(self, position: int, array: Array) -> "Example":
        values = (*self.values[:position], with_leaves(self.values[position], [array]), *self.values[position + 1 :])
        return replace(self, values=values).repaired(position)

    def with_attr(self, name: str, value: Any) -> "Example":
        source = self.template.source
        template = replace(self.template, source=replace(source, attrs={**source.attrs, name: value}))
        if _shapes(template, self.sizes) != _shapes(self.template, self.sizes):
            raise Rejected("the attr sets a size")
        return replace(self, template=template).repaired()

    def without_slot(self, position: int) -> "Example":
        def others(items: Sequence[Any]) -> tuple[Any, ...]:
            return (*items[:position], *items[position + 1 :])

        template = replace(self.template, slots=others(self.template.slots))
        return replace(self, template=template, values=others(self.values), layouts=others(self.layouts)).repaired()

    def without_axis(self, name: str) -> "Example":
        """Drops one of the leading axes, whose number is free. Its size is 1."""
        slots, values = self.template.slots, []
        for slot, value in zip(slots, self.values, strict=True):
            axes = tuple(axis for axis, dim in enumerate(slot.dims) if dim == name)
            if slot.ragged and 0 in axes:
                raise Rejected("a ragged input keeps its rows")
            values.append(with_leaves(value, [leaves(value)[0].squeeze(axes)]))
        dims = {position: tuple(dim for dim in slot.dims if dim != name) for position, slot in enumerate(slots)}
        template = replace(self.template.with_dims(dims), free=tuple(n for n in self.template.free if n != name))
        sizes = {other: size for other, size in self.sizes.items() if other != name}
        return replace(self, template=template, sizes=sizes, values=tuple(values)).repaired()

    def cropped(self, name: str, start: int, length: int) -> "Example":
        """Keeps `length` entries along the size `name`, from `start`."""
        sizes = {**self.sizes, name: length}
        place = start / (self.sizes[name] - length)
        old, new = _shapes(self.template, self.sizes), _shapes(self.template, sizes)
        values = []
        for value, before, after in zip(self.values, old, new, strict=True):
            if any(not 0 <= size <= was for size, was in zip(after, before, strict=True)):
                raise Rejected("another axis would have to grow")
            # An axis whose size is a formula is cut at the same place along it.
            firsts = [round(place * (was - size)) for size, was in zip(after, before, strict=True)]
            window = tuple(slice(first, first + size) for first, size in zip(firsts, after, strict=True))
            if isinstance(value, Ragged):
                values.append(_crop_ragged(value, window, length if name == LONGEST_SEQUENCE else None, place))
            else:
                values.append(value[(*window, ...)].copy())
        return replace(self, sizes=_with_longest(sizes, values), values=tuple(values)).repaired()

    def redrawn(self, recipe: Recipe, name: str, length: int) -> "Example":
        """Values drawn as `recipe` draws them, at another size."""
        if [slot.input for slot in recipe.template.slots] != [slot.input for slot in self.template.slots]:
            raise Rejected("the recipe is for other inputs")
        recipe = replace(
            recipe,
            template=self.template,
            sizes={**self.sizes, name: length},
            declared=False,
            earlier=None,
            earlier_input="",
            earlier_attrs={},
            earlier_absent=(),
        )
        _shapes(self.template, recipe.sizes)
        drawn = Example.of(self.spec, recipe, build(self.spec, recipe, self.original.dtype, self.original.seed))
        return replace(self, sizes=drawn.sizes, values=drawn.values)

    def repaired(self, first: int = 0) -> "Example":
        """With the inputs from slot `first` on brought inside their domains and constraints."""
        if self.template.source.raises:
            return self
        example = self
        for position, slot in list(enumerate(self.template.slots))[first:]:
            if slot.input.domain or slot.input.constrain:
                with quietly():
                    value = _repair(slot, example.values[position], example.case.scope)
                example = replace(example, values=(*example.values[:position], value, *example.values[position + 1 :]))
        return example


def _shapes(template: Template, sizes: Sizes) -> list[tuple[int, ...]]:
    try:
        return [template.shape(slot, sizes) for slot in template.slots]
    except (ArithmeticError, TypeError, ValueError, LookupError) as error:
        raise Rejected("a size's formula fails") from error


def _with_longest(sizes: Sizes, values: Sequence[Any]) -> Sizes:
    lengths = [max(value.lod[-1], default=0) for value in values if isinstance(value, Ragged)]
    return {**sizes, LONGEST_SEQUENCE: max(lengths)} if lengths else sizes


def _crop_ragged(value: Ragged, window: tuple[slice, ...], longest: int | None, place: float) -> Ragged:
    """The first slice of `window` is over sequences."""
    lengths = value.lod[-1][window[0]]
    rows: list[int] = []
    kept = lengths if longest is None else [min(length, longest) for length in lengths]
    for start, was, length in zip(np.cumsum([0, *value.lod[-1]])[window[0]], lengths, kept, strict=True):
        first = start + round(place * (was - length))
        rows += range(first, first + length)
    if rows and rows[-1] >= len(value.data):
        raise Rejected("the lengths do not fit the rows")
    lod, low, high = [kept], window[0].start, window[0].stop
    for level in reversed(value.lod[:-1]):
        whole = (low, high) == (0, sum(level))
        counts = [min(end, high) - max(begin, low) for begin, end in pairwise(np.cumsum([0, *level]))]
        reached = [number for number, count in enumerate(counts) if count > 0 or whole]
        low, high = (reached[0], reached[-1] + 1) if reached else (0, 0)
        lod.insert(0, counts[low:high])
    return Ragged(value.data[(np.array(rows, np.intp), *window[1:])].copy(), lod)


def _repair(slot: Slot, value: Any, scope: dict[str, Any]) -> Any:
    array = leaves(value)[0]
    dtype = name_of(array)
    if slot.input.domain and array.size:
        low, high = (np.asarray(run(each, scope) if isinstance(each, Code) else each) for each in slot.input.domain)
        try:
            wide = widen(array)
            ends = [round_to(end, dtype) for end in (low, high)]
            array = np.where(wide < low, ends[0], np.where(wide > high, ends[1], array)).reshape(array.shape)
        except ValueError as error:
            raise Rejected("a bound does not fit the input") from error
        if ((widen(array) < low) | (widen(array) > high)).any():
            raise Rejected("the dtype cannot hold the domain's end")
    if slot.input.constrain:
        own = map_leaves(widen, with_leaves(value, [array.copy()]))
        result = leaves(run(slot.input.constrain, {**scope, slot.input.name: own}))[0]
        if result.shape != array.shape:
            raise Rejected("the constraint changes the shape")
        array = np.array(round_to(result, dtype), order="C")
    return with_leaves(value, [array])

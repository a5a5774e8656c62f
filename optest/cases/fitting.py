"""Moves a case to the nearest sizes and attrs that a kernel's requirement allows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product
from math import log
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.cases.template import Sizes, Template, bind_sizes
from optest.dtypes import is_float
from optest.spec.model import OpSpec
from optest.spec.requirement import Requirement, Shaped, Unmet
from optest.spec.signature import size_names
from optest.values import leaves, map_leaves

_STEPS = 16
_NEAREST_FOR_PAIRS = 6
_POWERS_OF_TWO = tuple(2**power for power in range(19))


def is_contiguous(*layouts: str) -> bool:
    # An offset view is contiguous. It only starts at an address that is not aligned.
    return all(layout in ("", "offset") for layout in layouts)


def admits(requirement: Requirement, spec: OpSpec, case: Case) -> bool:
    inputs = {name: map_leaves(lambda array: Shaped(array.shape), value) for name, value in case.inputs.items()}
    finite = "finite" not in requirement.names or all(np.isfinite(x).all() for x in filter(is_float, case.arrays))
    contiguous = is_contiguous(case.cotangent_layout, *case.layouts.values())
    words = {"dtype": case.dtype, "finite": finite, "contiguous": contiguous}
    return not requirement.unmet(_scope(spec, inputs, case.sizes, case.attrs, words))


def _scope(
    spec: OpSpec, inputs: Mapping[str, Any], sizes: Sizes, attrs: Mapping[str, Any], words: Mapping[str, Any]
) -> dict[str, Any]:
    shapes = {name: [each.shape for each in leaves(value)] for name, value in inputs.items()}
    plain = {
        name: value if isinstance(value, list) else next(iter(leaves(value)), None) for name, value in inputs.items()
    }
    return {**words, **plain, **bind_sizes(spec, shapes, sizes, attrs), **attrs}


@dataclass(frozen=True)
class Point:
    """What a requirement can see of a case, before any value is drawn."""

    sizes: Sizes
    attrs: Mapping[str, Any]
    contiguous: bool = True
    finite: bool = True


@dataclass(frozen=True)
class Fitter:
    requirement: Requirement
    spec: OpSpec
    template: Template
    dtype: str

    def unmet(self, point: Point) -> list[Unmet]:
        words = {"dtype": self.dtype, "finite": point.finite, "contiguous": point.contiguous}
        plain = {**words, **point.sizes, **point.attrs}
        if self.requirement.names <= plain.keys():
            return self.requirement.unmet(plain)
        template = self.template
        if point.attrs is not template.source.attrs:
            template = replace(template, source=replace(template.source, attrs=point.attrs))
        try:
            shaped = [Shaped(template.shape(slot, point.sizes)) for slot in template.slots]
        except (ArithmeticError, TypeError, ValueError, LookupError):
            return [Unmet(self.requirement.names)] * _STEPS
        inputs: dict[str, Any] = {}
        for each in self.spec.inputs:
            own = [shape for slot, shape in zip(template.slots, shaped, strict=True) if slot.input is each]
            inputs[each.name] = own if each.is_list else next(iter(own), None)
        return self.requirement.unmet(_scope(self.spec, inputs, point.sizes, point.attrs, words))

    def fit(self, point: Point) -> Point | None:
        """Changes one thing at a time, or else two, as long as that leaves fewer clauses unmet."""
        left = self.unmet(point)
        for _ in range(_STEPS):
            if not left:
                return point
            tried = ((self.unmet(each), each) for each in self._neighbours(point, left[0].names))
            better = next((each for each in tried if len(each[0]) < len(left)), None)
            if better is None:
                break
            left, point = better
        return None

    def _neighbours(self, point: Point, names: frozenset[str]) -> Iterator[Point]:
        """Changes to what the first unmet clause names."""
        if "contiguous" in names and not point.contiguous:
            yield replace(point, contiguous=True)
        if "finite" in names and not point.finite:
            yield replace(point, finite=True)
        shown = {name for slot in self.template.slots if slot.input.name in names for name in slot.size_names}
        # A form may have a size of its own where the spec has the name that the clause uses.
        renamed = not names.isdisjoint(set(size_names(self.spec.inputs)) - point.sizes.keys())
        movable = [name for name in point.sizes if name in names or name in shown or renamed]
        others = tuple(point.sizes[name] for name in movable if name in names or len(movable) <= 2)
        constants = tuple(each for each in self.requirement.constants if type(each) is int)
        near = {name: _lengths_near(point.sizes[name], constants, others) for name in movable}
        moves = [(_distance(length, point.sizes[name]), name, length) for name in near for length in near[name]]
        for _, name, length in sorted(moves):
            yield replace(point, sizes={**point.sizes, name: length})
        for name in (name for name in point.attrs if name in names):
            yield from (replace(point, attrs={**point.attrs, name: value}) for value in self._attr_values(name))
        tied = [name for name in point.sizes if name in self.requirement.names and name not in movable]
        near |= {name: _lengths_near(point.sizes[name], constants, others) for name in tied}
        for first, second in [*combinations(movable, 2), *product(movable, tied)]:
            for lengths in product(*([*near[name][:_NEAREST_FOR_PAIRS], *constants] for name in (first, second))):
                if min(lengths) > 0:
                    yield replace(point, sizes={**point.sizes, first: lengths[0], second: lengths[1]})

    def _attr_values(self, name: str) -> list[Any]:
        """Those that the spec uses, and those of the same type that the requirement names."""
        known = [case.attrs[name] for case in self.spec.cases if not case.raises]
        known += [] if name in self.spec.required else [self.spec.attrs[name]]
        kinds = {type(value) for value in known}
        named = [True, False, *self.requirement.constants, 1, 2]
        named += [float(value) for value in named if type(value) is int and int not in kinds]
        return [*known, *(value for value in named if type(value) in kinds or kinds == {type(None)})]


def _distance(length: int, size: int) -> float:
    return abs(log(length / max(size, 0.5)))


@lru_cache(maxsize=4096)
def _lengths_near(size: int, constants: tuple[int, ...], others: tuple[int, ...]) -> list[int]:
    units = [each for each in (*constants, *others) if each > 0]
    multiples = [unit * (size // unit + step) for unit in units for step in (0, 1)]
    beside = [each + step for each in (size, *units) for step in (-1, 0, 1)]
    scaled = [each for other in others for unit in constants if unit > 1 for each in (other * unit, other // unit)]
    # A multiple of two units at once, where one clause asks for each.
    common = [first * second * (size // (first * second) + 1) for first, second in combinations(set(units), 2)]
    lengths = {each for each in (*multiples, *beside, *scaled, *common, *_POWERS_OF_TWO) if 0 < each != size}
    return sorted(lengths, key=lambda length: (_distance(length, size), length))

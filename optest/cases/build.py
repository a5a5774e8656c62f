"""Turns a recipe into a case: draws the values, and keeps them inside each input's domain."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from optest.cases.case import Case, seeded
from optest.cases.draw import Draw
from optest.cases.layouts import BROADCASTS, held_in
from optest.cases.patterns import SOME_IGNORED, patterns_for
from optest.cases.template import LONGEST_SEQUENCE, Sizes, Slot, Template
from optest.dtypes import Array, is_float, round_to, widen
from optest.errors import describe_exception
from optest.ragged import Ragged
from optest.reference import Rejected
from optest.reference.numpy import run
from optest.spec.model import Code, Data, OpSpec
from optest.values import Raw, leaves, map_leaves

Lods = dict[object, list[list[int]]]
"""The lengths of the ragged inputs, by the dim that counts their sequences."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """A case before its values are drawn. Inputs are numbered as the template's slots are."""

    name: str
    template: Template
    sizes: Sizes
    declared: bool = False
    base: str = "ordinary"
    """The pattern of the inputs that `patterns` leaves out."""
    patterns: Mapping[int, str | float] = field(default_factory=dict)
    """A pattern's name, or the one value that fills the input."""
    layouts: Mapping[int, str] = field(default_factory=dict)
    along: str = ""
    """The size that the case stretches, or that its pattern runs along."""
    apart: tuple[str, ...] = ()
    """The sizes whose entries the op treats each on its own."""
    measures_length: bool = False
    """It differs from its siblings in the size `along` alone."""
    sequences: str = "mixed"
    elementwise: bool = False
    needs_range: bool = False
    """It is dropped if the reference overflows on it in the dtype's accumulator."""
    slow: bool = False
    """The reference loops over one of its long axes, so only deep effort runs it."""
    exhaustive: bool = False
    positive_cotangent: bool = False
    cotangent_scale: float = 1.0
    cotangent_layout: str = ""
    finite: bool = False
    """Values that its patterns would make infinite or NaN are ordinary ones."""
    earlier: Sizes | None = None
    """Asks for a larger, poisoned call first. It holds the sizes of that call which are not the usual step up."""
    earlier_input: str = ""
    """Asks for a call first that differs in this input's values alone."""
    earlier_attrs: Mapping[str, Any] = field(default_factory=dict)
    earlier_absent: tuple[str, ...] = ()
    """These two ask for a call first with other attrs, or without some optional inputs."""
    drawn_as: str = ""
    """The name that seeds its values, if not its own. Cases that share it differ only in how the call is made."""
    searched: bool = False
    changed: bool = False
    """It is a named case or a form, with changes that its name spells out."""
    asked: bool = False
    """The user asked for its sizes."""
    calibrates: bool = False
    fallback: bool = False
    """It calibrates only if no case before it has."""
    largest_array: int = 0
    """As predicted, where that is known. An output may be far larger than the inputs."""

    @cached_property
    def input_elements(self) -> int:
        return self.template.elements(self.sizes)

    @property
    def elements(self) -> int:
        return max(self.input_elements, self.largest_array)


def earlier_sizes(sizes: Sizes, stated: Sizes) -> Sizes:
    # Even steps, since some sizes must be even. A size of 1 often has a kernel of its own, which must run both times.
    return {name: stated.get(name, size + 2 * (size // 8 + 1) * (size > 1)) for name, size in sizes.items()}


def _earlier_case(
    spec: OpSpec, recipe: Recipe, dtype: str, seed: int, inputs: Mapping[str, Any], lods: Lods
) -> Case | None:
    if name := recipe.earlier_input:
        # Ragged inputs keep their shapes, with each length moved to the next sequence.
        moved = {dim: [*lod[:-1], lod[-1][-1:] + lod[-1][:-1]] for dim, lod in lods.items()}
        other = build(spec, replace(recipe, drawn_as=f"before {recipe.name}", earlier_input=""), dtype, seed, moved)
        # Other inputs may depend on this one.
        tied = any(slot.ragged or slot.input.constrain or slot.input.domain for slot in recipe.template.slots)
        return other if tied else replace(other, inputs={**inputs, name: other.inputs[name]})
    if recipe.earlier_attrs or recipe.earlier_absent:
        template = recipe.template.changed(recipe.earlier_attrs, recipe.earlier_absent)
        plain = replace(recipe, template=template, patterns={}, layouts={}, earlier_attrs={}, earlier_absent=())
        return build(spec, plain, dtype, seed)
    if recipe.earlier is None:
        return None
    poison = "all-nan" if is_float(dtype) and not recipe.finite else "scale-300"
    patterns = {place: poison for place, slot in enumerate(recipe.template.slots) if not slot.fixed_dtype}
    sizes = earlier_sizes(recipe.sizes, recipe.earlier)
    return build(spec, replace(recipe, sizes=sizes, patterns=patterns, earlier=None), dtype, seed)


def literal(data: Data, dtype: str) -> Array:
    values = np.array(data.values, dtype=np.float64 if is_float(dtype) else dtype)
    return round_to(values if data.shape is None else values.reshape(data.shape), dtype)


def build(spec: OpSpec, recipe: Recipe, dtype: str, seed: int, lods: Lods | None = None) -> Case:
    """Raises Rejected where the spec's domains or constraints cannot be met."""
    template = recipe.template
    rng = seeded(seed, spec.op, recipe.drawn_as or recipe.name)
    attrs = template.source.attrs
    scope: dict[str, Any] = {"dtype": dtype, **attrs}
    inputs: dict[str, Any] = {}
    lods = dict(lods or {})
    with np.errstate(all="ignore"):
        for each in spec.inputs:
            try:
                values = [
                    _build_slot(recipe, position, dtype, rng, scope, lods)
                    for position, slot in enumerate(template.slots)
                    if slot.input is each
                ]
            except (ValueError, OverflowError, IndexError, TypeError) as error:
                raise Rejected(f"{each.name} cannot be drawn: {describe_exception(error)}") from error
            given = template.source.inputs.get(each.name)
            inputs[each.name] = given if isinstance(given, Raw) else values if each.is_list else (values or [None])[0]
            if spec.inputs[-1] is not each:
                scope[each.name] = map_leaves(widen, inputs[each.name])
    return Case(
        recipe.name,
        dtype,
        inputs,
        attrs,
        seed,
        recipe.layouts,
        generated=not recipe.declared or recipe.changed,
        elementwise=recipe.elementwise,
        exhaustive=recipe.declared or recipe.exhaustive,
        positive_cotangent=recipe.positive_cotangent,
        cotangent_scale=recipe.cotangent_scale,
        cotangent_layout=recipe.cotangent_layout,
        sizes=recipe.sizes,
        searched=recipe.searched,
        ordinary=not recipe.patterns and not BROADCASTS.keys() & {recipe.cotangent_layout, *recipe.layouts.values()},
        calibrates=recipe.calibrates,
        earlier=_earlier_case(spec, recipe, dtype, seed, inputs, lods),
        updates=spec.updates,
        drawn_as=recipe.drawn_as,
    )


def replayed(spec: OpSpec, recipe: Recipe, case: Case) -> Case:
    """What `build` would give, from a `case` that was drawn as the recipe is."""
    ragged = ((slot.dims[0], case.inputs[slot.input.name]) for slot in recipe.template.slots if slot.ragged)
    lods: Lods = {dim: value.lod for dim, value in ragged if isinstance(value, Ragged)}
    earlier = _earlier_case(spec, recipe, case.dtype, case.seed, case.inputs, lods)
    return replace(
        case, name=recipe.name, layouts=recipe.layouts, cotangent_layout=recipe.cotangent_layout, earlier=earlier
    )


def _build_slot(
    recipe: Recipe,
    position: int,
    under_test: str,
    rng: np.random.Generator,
    scope: Mapping[str, Any],
    lods: Lods,
) -> Any:
    slot = recipe.template.slots[position]
    dtype = slot.fixed_dtype or under_test
    shape = recipe.template.shape(slot, recipe.sizes)
    lod = None
    if slot.ragged:
        if recipe.declared and slot.data.lod is not None:
            lods[slot.dims[0]] = [list(level) for level in slot.data.lod]
        lod = lods.setdefault(slot.dims[0], _draw_lod(recipe, slot, shape[0], rng))
        shape = (sum(lod[-1]), *shape[1:])
        if recipe.declared and slot.data.lod is not None and slot.data.shape is not None:
            shape = slot.data.shape

    def finish(array: Array) -> Any:
        return array if lod is None else Ragged(array, lod)

    if recipe.declared and slot.data.values is not None:
        return finish(literal(slot.data, dtype))
    values = round_to(np.asarray(_draw(recipe, position, _request(recipe, position, rng, shape, dtype), scope)), dtype)
    values = held_in(recipe.layouts.get(position, ""), values)
    # An error case may hold attrs on which the spec's own code fails.
    if slot.input.constrain is not None and not recipe.template.source.raises:
        repaired = run(slot.input.constrain, {**scope, slot.input.name: finish(widen(values))})
        values = round_to(leaves(repaired)[0], dtype)
    values = np.array(values, order="C", copy=None if values.flags.owndata else True)
    if recipe.declared:
        for index, value in slot.data.put:
            values[index] = value
    return finish(values)


def _request(recipe: Recipe, position: int, rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Draw:
    if position not in recipe.patterns:
        return Draw(rng, shape, dtype, pooled=recipe.searched)
    slot = recipe.template.slots[position]
    along = slot.dims[0] if slot.ragged and recipe.along == LONGEST_SEQUENCE else recipe.along
    numbers = [value for value in recipe.template.source.attrs.values() if type(value) in (int, float)]
    place = (list(recipe.patterns).index(position), len(recipe.patterns))
    axis = slot.dims.index(along) if along in slot.dims else -1
    apart = tuple(number for number, dim in enumerate(slot.dims) if dim in recipe.apart)
    return Draw(rng, shape, dtype, axis, place, tuple(numbers), recipe.searched, apart)


def _draw(recipe: Recipe, position: int, draw: Draw, scope: Mapping[str, Any]) -> Array:
    slot = recipe.template.slots[position]
    pattern = recipe.patterns.get(position, "all-bits" if slot.packed else recipe.base)
    try:
        domain = [_bound(each, scope) for each in slot.input.domain or ()]
    except Rejected:
        if not recipe.template.source.raises:
            raise
        domain = []
    if recipe.declared and slot.data.draw:
        values = _as_declared(slot.data, draw)
    elif holds_indices(slot) and pattern != "all-bits":
        return _indices(slot, str(pattern), draw, domain, scope, recipe.template.slots[0])
    elif isinstance(pattern, str):
        patterns = patterns_for(draw.dtype)
        values = patterns.get(pattern, patterns["ordinary"])(draw)
    else:
        values = np.full(draw.shape, pattern)
    if recipe.finite and is_float(draw.dtype):
        values = np.where(np.isfinite(round_to(np.asarray(values), draw.dtype)), values, draw.normal())
    return _inside(round_to(np.asarray(values), draw.dtype), domain[0], domain[1], draw) if domain else values


def holds_indices(slot: Slot) -> bool:
    return "int" in (slot.input.dtype or "")


def ignored_label(attrs: Mapping[str, Any]) -> int | None:
    """The value of an attr such as `ignore_index`. Indices may hold it, though it is outside their domain."""
    return next((value for name, value in attrs.items() if "ignore" in name and type(value) is int), None)


def _bound(bound: float | Code, scope: Mapping[str, Any]) -> Array:
    return np.asarray(run(bound, scope) if isinstance(bound, Code) else bound)


def _as_declared(data: Data, draw: Draw) -> Array:
    first, second = data.parameters
    if data.draw == "integers":
        return draw.integers(int(first), int(second))
    values = draw.uniform(first, second) if data.draw == "uniform" else first + second * draw.normal()
    return values if is_float(draw.dtype) else np.rint(values)


def _inside(values: Array, low: Array, high: Array, draw: Draw) -> Array:
    """`values`, with each that lies outside [low, high] mirrored, or failing that drawn again."""

    def keep(candidate: Array, otherwise: Array) -> Array:
        wide = widen(round_to(np.asarray(candidate), draw.dtype))
        return np.asarray(np.where((wide >= low) & (wide <= high), wide, otherwise))

    if is_float(draw.dtype):
        start = np.where(np.isfinite(low), low, np.minimum(high, 2) - 4)
        span = np.where(np.isfinite(high), high - start, 4)
        fresh = keep(start + span * draw.uniform(0, 1), widen(round_to(np.asarray(start + span / 2), draw.dtype)))
    else:
        fresh = _between(low, high, draw).astype(draw.dtype)
    return keep(values, fresh if draw.dtype == "bool" else keep(-values, fresh))


_OPEN_RANGE = 9
# A few indices into a long axis would seldom reach its end by chance.
_WIDE_RANGE = 1000


def _between(low: Array, high: Array, draw: Draw) -> Array:
    """Integers in [low, high], both ends often among them."""
    if 0 in draw.shape:
        return np.zeros(draw.shape, np.int64)
    first = np.ceil(np.where(np.isfinite(low), low, np.minimum(high, 0) - _OPEN_RANGE)).astype(np.int64)
    last = np.floor(np.where(np.isfinite(high), high, np.maximum(first, 0) + _OPEN_RANGE)).astype(np.int64)
    values, luck = draw.rng.integers(first, last, draw.shape, endpoint=True), draw.uniform(0, 1)
    if values.size and np.max(last - first.astype(np.float64)) > _WIDE_RANGE:
        luck.flat[-1] = 1
    return np.asarray(np.where(luck < 0.1, first, np.where(luck > 0.9, last, values)))


def _indices(slot: Slot, pattern: str, draw: Draw, domain: list[Array], scope: Mapping[str, Any], first: Slot) -> Array:
    if not domain and slot.data.values is not None:
        # Nothing says which values are valid, so the declared ones are used again.
        return np.resize(literal(slot.data, draw.dtype), draw.shape)
    if not domain and slot.data.draw:
        return _as_declared(slot.data, draw)
    if not domain:
        indexed = leaves(scope.get(first.input.name))
        domain = [np.array(0), np.array(min(indexed[0].shape, default=1) - 1 if indexed else _OPEN_RANGE)]
    low, high = domain
    values = _between(low, high, draw)
    if pattern == "all-equal" and values.size:
        return np.asarray(np.clip(np.full(draw.shape, values.flat[0]), low, high))
    if pattern == "ascending" and values.ndim:
        return np.asarray(np.clip(np.sort(values), low, high)).astype(np.int64)
    if pattern == SOME_IGNORED and (label := ignored_label(scope)) is not None:
        return np.where(draw.chance(0.3), label, values)
    ends = {"lowest": low, "largest": high}
    return np.where(np.isfinite(ends[pattern]), ends[pattern], values) if pattern in ends else values


def _draw_lod(recipe: Recipe, slot: Slot, count: int, rng: np.random.Generator) -> list[list[int]]:
    if slot.data.lod is not None and (len(slot.data.lod) > 1 or _has_opaque_indices(recipe.template)):
        declared = [list(level) for level in slot.data.lod]
        return declared if len(declared) > 1 else [np.resize(declared[0], count).tolist()]
    longest = recipe.sizes[LONGEST_SEQUENCE]
    lengths = rng.integers(min(1, longest), longest, count, endpoint=True)
    lengths[count // 2 : count // 2 + 1] = longest
    if recipe.sequences == "mixed" and count > 2:
        lengths[rng.choice([place for place in range(min(count, 8)) if place != count // 2])] = 0
        if recipe.searched:
            lengths[count // 2 + 5 :: 7] = 0
    elif recipe.sequences == "empty-ends" and count > 2:
        lengths[[0, -1]] = 0
    elif recipe.sequences == "equal":
        lengths[:] = longest
    return [lengths.tolist()]


def _has_opaque_indices(template: Template) -> bool:
    return any(holds_indices(slot) and slot.input.domain is None for slot in template.slots)

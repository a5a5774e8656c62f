"""A case with its sizes named, so that each can be changed while the shapes stay consistent."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import cycle
from math import prod
from typing import Any

import numpy as np

from optest.spec.model import BATCH, CaseSpec, Data, Dim, Formula, InputSpec, OpSpec
from optest.values import Raw

Sizes = Mapping[str, int]

# Distinct, so that mixed-up axes show, and small, since a gradient costs two evaluations an element.
_DEFAULT_SIZES = (3, 5, 4, 2, 6)
_DEFAULT_LAST_SIZE = 7
LONGEST_SEQUENCE = "sequence_length"


@dataclass(frozen=True)
class Slot:
    """One array among a case's inputs. For a ragged input, the first dim is the number of sequences."""

    input: InputSpec
    dims: tuple[Dim, ...]
    data: Data
    packed: bool = False
    """It holds integers that are no indices, so that all their bits count."""

    @property
    def ragged(self) -> bool:
        return self.input.ragged or self.data.lod is not None

    @property
    def size_names(self) -> list[str]:
        return [name for dim in self.dims for name in size_names_in(dim)]

    @property
    def fixed_dtype(self) -> str | None:
        return self.data.dtype or self.input.dtype


@dataclass(frozen=True, eq=False)
class Template:
    source: CaseSpec
    slots: tuple[Slot, ...]
    sizes: Sizes
    free: tuple[str, ...] = ()
    """The leading sizes, whose number may change."""
    broadcasts: bool = False
    """The inputs that have no stated shape broadcast together."""

    def changed(self, attrs: Mapping[str, Any], absent: Collection[str] = ()) -> "Template":
        """With these attrs, and without these inputs."""
        if not attrs and not absent:
            return self
        slots = tuple(slot for slot in self.slots if slot.input.name not in absent)
        return replace(self, slots=slots, source=replace(self.source, attrs={**self.source.attrs, **attrs}))

    def shape(self, slot: Slot, sizes: Sizes) -> tuple[int, ...]:
        return tuple([_size(dim, sizes, self.source.attrs) for dim in slot.dims])

    def elements(self, sizes: Sizes) -> int:
        """About how many elements the inputs hold."""
        rows = max(1, sizes.get(LONGEST_SEQUENCE, 1))
        return sum(prod(self.shape(slot, sizes)) * (rows if slot.ragged else 1) for slot in self.slots)

    def with_dims(self, dims: Mapping[int, tuple[Dim, ...]]) -> "Template":
        slots = tuple(replace(slot, dims=dims.get(position, slot.dims)) for position, slot in enumerate(self.slots))
        return replace(self, slots=slots)

    def unbroadcast(self) -> "Template":
        """The same template with one shape for all the inputs that broadcast together."""
        shapeless = [position for position, slot in enumerate(self.slots) if slot.input.shape is None]
        return self.with_dims(dict.fromkeys(shapeless, self.free)) if self.broadcasts else self

    def with_free_rank(self, rank: int) -> "Template":
        """The same template with `rank` leading sizes."""
        dropped = self.free[: max(0, len(self.free) - rank)]
        added = {f"outer{number}": 2 - number % 2 for number in range(rank - len(self.free))}
        replacements: dict[Dim, tuple[Dim, ...]] = {
            **dict.fromkeys(dropped, ()),
            **({self.free[0]: (*added, self.free[0])} if added else {}),
        }
        dims = {
            position: tuple(each for dim in slot.dims for each in replacements.get(dim, (dim,)))
            for position, slot in enumerate(self.slots)
        }
        sizes = {**added, **{name: size for name, size in self.sizes.items() if name not in dropped}}
        return replace(self.with_dims(dims), sizes=sizes, free=(*added, *self.free[len(dropped) :]))


def _size(dim: Dim, sizes: Sizes, attrs: Mapping[str, Any]) -> int:
    if isinstance(dim, Formula):
        return int(dim.code.function({**attrs, **sizes}))
    return sizes[dim] if isinstance(dim, str) else dim


def _given(spec: OpSpec, case: CaseSpec) -> Iterator[tuple[InputSpec, Data]]:
    for each in spec.inputs:
        given = case.inputs.get(each.name, (Data(),) * 3 if each.is_list else Data())
        if given is not None and not isinstance(given, Raw):
            yield from ((each, data) for data in (given if isinstance(given, tuple) else (given,)))


def _stated_shape(data: Data) -> tuple[int, ...] | None:
    shape = np.shape(data.values) if data.shape is None and data.values is not None else data.shape
    return (len(data.lod[-1]), *shape[1:]) if data.lod is not None and shape is not None else shape


def _expand(pattern: tuple[Dim, ...], batch: tuple[str, ...]) -> tuple[Dim, ...]:
    return tuple(each for dim in pattern for each in (batch if dim == BATCH else (dim,)))


def _unify(dims: tuple[Dim, ...], shape: tuple[int, ...], sizes: Sizes, attrs: Mapping[str, Any]) -> Sizes | None:
    """`sizes`, extended so that `dims` gives `shape`; None if nothing does."""
    if len(dims) != len(shape):
        return None
    bound = {**{dim: size for dim, size in zip(dims, shape, strict=True) if isinstance(dim, str)}, **sizes}
    for dim, size in zip(dims, shape, strict=True):
        unknown = [name for name in dim.names if name not in bound] if isinstance(dim, Formula) else []
        guesses = ({**bound, **dict.fromkeys(unknown, guess)} for guess in range(1, 2 * size + 2 if unknown else 2))
        fitting = next((guess for guess in guesses if _size(dim, guess, attrs) == size), None)
        if fitting is None:
            return None
        bound = fitting
    return bound


def bind_sizes(
    spec: OpSpec, shapes: Mapping[str, list[tuple[int, ...]]], known: Sizes, attrs: Mapping[str, Any]
) -> Sizes:
    """The spec's named sizes, as the shapes of each input's arrays give them. `known` spares solving a formula."""
    sizes = dict(known)
    for each in spec.inputs:
        if each.shape is not None and not each.ragged:
            for shape in shapes[each.name][:1]:
                batch = tuple(f" {each.name} {axis}" for axis in range(len(shape) - len(each.shape) + 1))
                pattern = _expand(each.shape, batch)
                if any(name not in sizes for dim in pattern if dim not in batch for name in size_names_in(dim)):
                    sizes = dict(_unify(pattern, shape, sizes, attrs) or sizes)
    return sizes


def size_names_in(dim: Dim) -> tuple[str, ...]:
    return dim.names if isinstance(dim, Formula) else (dim,) if isinstance(dim, str) else ()


def _common_shape(shapes: list[tuple[int, ...]]) -> tuple[int, ...] | None:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        return None


def _by_equal_size(name: str, shape: tuple[int, ...], sizes: dict[str, int]) -> tuple[Dim, ...]:
    """Where nothing says which axes belong together, those of one size are taken to."""
    dims: list[Dim] = []
    for axis, size in enumerate(shape):
        shared = next((other for other, value in sizes.items() if value == size and other not in dims), None)
        dim = shared or f"{name}_axis{axis}"
        while not shared and dim in sizes:
            dim += "_"
        if size != 1:
            sizes[dim] = size
        dims.append(1 if size == 1 else dim)
    return tuple(dims)


def _batch_sizes(case: CaseSpec, given: list[tuple[InputSpec, Data]]) -> tuple[int, ...]:
    stated = case.sizes.get(BATCH)
    if isinstance(stated, tuple):
        return stated
    patterns = [(each.shape, _stated_shape(data)) for each, data in given if each.shape and BATCH in each.shape]
    for pattern, shape in patterns:
        if shape is not None:
            start = pattern.index(BATCH)
            return shape[start : max(start, start + len(shape) - len(pattern) + 1)]
    return () if not patterns else (2, 3) if len(patterns[0][0]) < 3 else (2,)


def make_template(spec: OpSpec, case: CaseSpec, free_shape: tuple[int, ...] = (3, _DEFAULT_LAST_SIZE)) -> Template:
    """`free_shape` is for inputs that have a shape from neither the spec nor the case."""
    given = list(_given(spec, case))
    shapes = [_stated_shape(data) for _, data in given]
    batch = {f"batch{axis}": size for axis, size in enumerate(_batch_sizes(case, given))}
    sizes = {**batch, **{name: size for name, size in case.sizes.items() if isinstance(size, int)}}
    dims: dict[int, tuple[Dim, ...]] = {}

    for position, (each, data) in enumerate(given):
        if each.shape is not None:
            pattern, shape = _expand(each.shape, tuple(batch)), shapes[position]
            if shape is None and data.lod is not None:
                sizes |= _unify(pattern[:1], (len(data.lod[-1]),), sizes, case.attrs) or {}
            bound = sizes if shape is None else _unify(pattern, shape, sizes, case.attrs)
            if bound is not None:
                dims[position], sizes = pattern, dict(bound)

    shapeless = [position for position, (each, _) in enumerate(given) if each.shape is None]
    stated = [shape for position in shapeless if (shape := shapes[position]) is not None]
    common = _common_shape(stated or [free_shape])
    ragged = any(each.ragged or data.lod is not None for each, data in given)
    axes: tuple[str, ...] = ()
    if shapeless and common is not None and not ragged:
        named = dict(sizes)
        for axis, size in enumerate(common):
            shared = [name for name, value in named.items() if value == size and name not in axes]
            axes += (shared[0] if len(shared) == 1 else f"axis{axis}",)
        sizes |= dict(zip(axes, common, strict=True))
        for position in shapeless:
            shape = common if shapes[position] is None else shapes[position]
            assert shape is not None
            aligned = zip(axes[len(axes) - len(shape) :], shape, strict=True)
            dims[position] = tuple(name if size == sizes[name] else 1 for name, size in aligned)

    for position, (each, _) in enumerate(given):
        if position not in dims:
            shape = shapes[position]
            dims[position] = _by_equal_size(each.name, (stated or [free_shape])[0] if shape is None else shape, sizes)

    slots = tuple(Slot(each, dims[position], data) for position, (each, data) in enumerate(given))
    sizes = _complete(slots, sizes) | ({LONGEST_SEQUENCE: 4} if ragged else {})
    free = axes or tuple(name for name in batch if name in sizes)
    return Template(case, slots, sizes, free, broadcasts=bool(shapeless) and common is not None and not ragged)


def template_size_names(spec: OpSpec) -> set[str]:
    """The names by which a user can ask for sizes: the spec's own, and those made up for its unnamed axes."""
    cases = [case for case in spec.cases if case.generate and not case.raises] or [CaseSpec("", attrs=spec.attrs)]
    return {name for case in cases for name in make_template(spec, case).sizes}


def _complete(slots: tuple[Slot, ...], bound: Sizes) -> dict[str, int]:
    """A size for each name that the slots use, in their order, and for no other."""
    used = [name for slot in slots for dim in slot.dims for name in size_names_in(dim)]
    last = slots[0].dims[-1:] if slots else ()
    defaults = cycle(_DEFAULT_SIZES)
    return {
        name: bound[name] if name in bound else _DEFAULT_LAST_SIZE if name in last else next(defaults)
        for name in dict.fromkeys(used)
    }

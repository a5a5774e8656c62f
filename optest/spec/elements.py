"""Counts the elements that a case's inputs would have, without making them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from optest.spec.data import Shape, Written, elements_of
from optest.spec.model import BATCH, Dim, Formula, InputSpec


def count_elements(
    inputs: Sequence[InputSpec],
    arrays: Mapping[str, Sequence[Written]],
    sizes: Mapping[str, Any],
    attrs: Mapping[str, Any],
) -> int:
    """A size that nothing sets counts as 1. Inputs that broadcast together count as at least their joint shape."""
    known: dict[str, Any] = {}
    for each in inputs:
        for array in arrays.get(each.name, ()):
            if array.shape is not None:
                known |= _sizes_in((BATCH,) if each.shape is None else each.shape, array.shape)
    known |= sizes
    total = 0
    for each in inputs:
        for array in arrays.get(each.name, [Written()]):
            shape = _shape(each, known, attrs) if array.shape is None else array.shape
            if array.shape is None and array.data.lod:
                shape = (sum(array.data.lod[-1]), *shape[1:])
            total += elements_of(shape)
    free = [array.shape for each in inputs if each.shape is None for array in arrays.get(each.name, ()) if array.shape]
    return max(total, _broadcast_elements(free))


def _sizes_in(pattern: tuple[Dim, ...], shape: Shape) -> dict[str, Any]:
    axes: list[Any] = list(shape)
    if BATCH in pattern and len(shape) >= len(pattern) - 1:
        batch = slice(pattern.index(BATCH), pattern.index(BATCH) + len(shape) - len(pattern) + 1)
        axes[batch] = [shape[batch]]
    if len(axes) != len(pattern):
        return {}
    return {dim: size for dim, size in zip(pattern, axes, strict=True) if isinstance(dim, str)}


def _shape(described: InputSpec, sizes: Mapping[str, Any], attrs: Mapping[str, Any]) -> Shape:
    shape: list[int] = []
    for dim in (BATCH,) if described.shape is None else described.shape:
        if isinstance(dim, Formula):
            shape.append(_evaluate(dim, sizes, attrs))
        elif isinstance(dim, str):
            shape += sizes.get(dim, ()) if dim == BATCH else [sizes.get(dim, 1)]
        else:
            shape.append(dim)
    return tuple(shape)


def _evaluate(formula: Formula, sizes: Mapping[str, Any], attrs: Mapping[str, Any]) -> int:
    try:
        return int(formula.code.function({**dict.fromkeys(formula.names, 1), **sizes, **attrs}))
    except Exception:
        # The stand-in sizes, or an error case's attrs, may not suit it. Drawing the case reports a real fault.
        return 1


def _broadcast_elements(shapes: list[Shape]) -> int:
    axes = [set(sizes) - {1} for sizes in zip_longest(*map(reversed, shapes), fillvalue=1)]
    return 0 if any(len(sizes) > 1 for sizes in axes) else elements_of(tuple(max(sizes, default=1) for sizes in axes))

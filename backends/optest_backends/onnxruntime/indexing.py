"""Shapes and indexing."""

import numpy as np

from optest_backends.arguments import Array, Axes
from optest_backends.onnxruntime.base import kernel, kernels, lacks, node, operator, outputs
from optest_backends.onnxruntime.runtime import constant

# Slice's own way to say "up to and including the first element", going backwards.
_BEFORE_THE_START = np.iinfo(np.int64).min

kernels(
    {
        "concat": lambda xs, *, axis: node("Concat", *xs, axis=axis),
        "embedding": operator("Gather"),
        "one_hot": lambda indices, *, num_classes: node("OneHot", indices, constant(num_classes), constant([0, 1])),
        "reshape": lambda x, *, shape: node("Reshape", x, constant(shape), allowzero=True),
        "scatter_add": operator("ScatterElements", reduction="add"),
        "stack": operator("ConcatFromSequence", new_axis=True),
        "take": operator("Gather"),
        "take_along_axis": operator("GatherElements"),
        "tril": lambda x, *, k: node("Trilu", x, constant(k), upper=False),
        "triu": lambda x, *, k: node("Trilu", x, constant(k), upper=True),
    }
)


@kernel("broadcast_to")
def broadcast_to(x: Array, *, shape: list[int]) -> Array:
    # Expand broadcasts both ways, so there it is 1 that keeps a size.
    new_axes = len(shape) - x.ndim
    return node("Expand", x, constant([1 if size == -1 and at >= new_axes else size for at, size in enumerate(shape)]))


@kernel("flip")
def flip(x: Array, *, axis: Axes) -> Array:
    lacks(x.ndim == 0, "Slice of a scalar")
    axes = list(range(x.ndim)) if axis is None else np.ravel(axis).tolist()
    backwards = [-1] * len(axes)
    return slice_axes(x, axes=axes, starts=backwards, ends=[_BEFORE_THE_START] * len(axes), steps=backwards)


@kernel("pad")
def pad(x: Array, *, pad_width: list[list[int]], mode: str, value: float) -> Array:
    return node("Pad", x, constant(np.transpose(pad_width).ravel()), constant(value, x.dtype), mode=mode)


@kernel("permute_dims")
def permute_dims(x: Array, *, axes: list[int]) -> Array:
    return node("Transpose", x, perm=[axis + x.ndim if axis < 0 else axis for axis in axes] or None)


@kernel("slice")
def slice_axes(x: Array, *, axes: list[int], starts: list[int], ends: list[int], steps: list[int] | None) -> Array:
    return node(
        "Slice", x, constant(starts), constant(ends), constant(axes), None if steps is None else constant(steps)
    )


@kernel("split")
def split(x: Array, *, sections: int | list[int], axis: int) -> list[Array]:
    if isinstance(sections, int):
        return outputs(sections, "Split", x, axis=axis, num_outputs=sections)
    rest = x.shape[axis] - sum(size for size in sections if size != -1)
    return outputs(len(sections), "Split", x, constant([rest if size == -1 else size for size in sections]), axis=axis)


@kernel("tile")
def tile(x: Array, *, reps: list[int]) -> Array:
    lacks(len(reps) > x.ndim, "Tile that adds axes")
    return node("Tile", x, constant([1] * (x.ndim - len(reps)) + reps))

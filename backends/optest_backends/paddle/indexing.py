"""Shapes and indexing."""

import paddle
from paddle.nn import functional

from optest_backends.paddle.base import Tensor, kernel, kernels, lacks, same_names

_PAD_MODES = {"edge": "replicate", "wrap": "circular"}
_MOST_PADDED_AXES = 3

same_names(paddle, "broadcast_to concat reshape stack take_along_axis")
kernels(
    {
        "embedding": lambda weight, indices: functional.embedding(indices, weight),
        "flip": lambda x, *, axis: paddle.flip(x, list(range(x.ndim)) if axis is None else axis),
        "one_hot": functional.one_hot,
        "permute_dims": lambda x, *, axes: paddle.transpose(x, axes),
        "repeat": lambda x, *, repeats, axis: paddle.repeat_interleave(x, repeats, axis),
        "roll": lambda x, *, shift, axis: paddle.roll(x, shift, axis),
        "scatter_add": lambda x, indices, updates, *, axis: paddle.scatter_add(x, axis, indices, updates),
        "split": lambda x, *, sections, axis: list(paddle.split(x, sections, axis)),
        "tile": lambda x, *, reps: paddle.tile(x, reps),
        "tril": lambda x, *, k: paddle.tril(x, k),
        "triu": lambda x, *, k: paddle.triu(x, k),
    }
)


@kernel("pad")
def pad(x: Tensor, *, pad_width: list[list[int]], mode: str, value: float) -> Tensor:
    if mode == "constant":
        return functional.pad(x, [width for pair in pad_width for width in pair], value=value)
    lacks(not 1 <= x.ndim <= _MOST_PADDED_AXES, f"{mode} padding of {x.ndim} axes")
    # These modes want two leading axes that they do not pad, and the last axis's widths first.
    widths = [width for pair in reversed(pad_width) for width in pair]
    return functional.pad(x.unsqueeze([0, 1]), widths, _PAD_MODES.get(mode, mode)).squeeze([0, 1])


@kernel("slice")
def slice_axes(x: Tensor, *, axes: list[int], starts: list[int], ends: list[int], steps: list[int] | None) -> Tensor:
    if steps is None:
        return paddle.slice(x, axes, starts, ends)
    return paddle.strided_slice(x, axes, starts, ends, steps)


@kernel("take")
def take(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    lacks(indices.ndim > 1, "gather by indices of several axes")
    return paddle.gather(x, indices, axis)

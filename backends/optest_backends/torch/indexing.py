"""Shapes and indexing."""

import torch
from torch.nn import functional

from optest_backends.torch.base import Tensor, dims, kernel, kernels, lacks

_PAD_MODES = {"edge": "replicate", "wrap": "circular"}
_MOST_PADDED_AXES = 3

kernels(
    {
        "broadcast_to": lambda x, *, shape: torch.broadcast_to(x, shape),
        "concat": lambda xs, *, axis: torch.cat(xs, axis),
        "embedding": lambda weight, indices: functional.embedding(indices, weight),
        "flip": lambda x, *, axis: torch.flip(x, dims(x, axis)),
        "permute_dims": lambda x, *, axes: torch.permute(x, axes),
        "repeat": lambda x, *, repeats, axis: torch.repeat_interleave(x, repeats, axis),
        "reshape": lambda x, *, shape: torch.reshape(x, shape),
        "roll": lambda x, *, shift, axis: torch.roll(x, shift, [] if axis is None else axis),
        "stack": lambda xs, *, axis: torch.stack(xs, axis),
        "take_along_axis": lambda x, indices, *, axis: torch.take_along_dim(x, indices, axis),
        "tile": lambda x, *, reps: torch.tile(x, reps),
        "tril": lambda x, *, k: torch.tril(x, k),
        "triu": lambda x, *, k: torch.triu(x, k),
    }
)
kernel("one_hot", ["int64"])(functional.one_hot)


@kernel("pad")
def pad(x: Tensor, *, pad_width: list[list[int]], mode: str, value: float) -> Tensor:
    widths = [width for pair in reversed(pad_width) for width in pair]
    if mode == "constant":
        return functional.pad(x, widths, value=value)
    lacks(not 1 <= x.ndim <= _MOST_PADDED_AXES, f"{mode} padding of {x.ndim} axes")
    # These modes want a leading axis that they do not pad.
    return functional.pad(x[None], widths, _PAD_MODES.get(mode, mode))[0]


@kernel("scatter_add")
def scatter_add(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int) -> Tensor:
    if not torch.compiler.is_compiling() and bool((indices >= 0).all()):
        return torch.scatter_add(x, axis, indices, updates)
    # Of torch's scatters, only index_put takes negative indices.
    places = list(torch.meshgrid([torch.arange(size, device=x.device) for size in indices.shape], indexing="ij"))
    places[axis] = indices
    return torch.index_put(x, places, updates, accumulate=True)


@kernel("slice")
def slice_axes(x: Tensor, *, axes: list[int], starts: list[int], ends: list[int], steps: list[int] | None) -> Tensor:
    lacks(any(step < 0 for step in steps or []), "negative steps")
    along = [range(x.ndim)[axis] for axis in axes]
    lacks(len(set(along)) < len(along), "way to name an axis twice in an index")
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(along, starts, ends, steps or [1] * len(axes), strict=True):
        index[axis] = slice(start, end, step)
    return x[tuple(index)]


@kernel("split")
def split(x: Tensor, *, sections: int | list[int], axis: int) -> list[Tensor]:
    if isinstance(sections, int):
        return list(torch.tensor_split(x, sections, axis))
    rest = x.size(axis) - sum(size for size in sections if size != -1)
    return list(torch.split(x, [rest if size == -1 else size for size in sections], axis))


@kernel("take")
def take(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    # Of torch's gathers, only indexing takes negative indices of any rank.
    return x[(slice(None),) * range(x.ndim)[axis] + (indices,)]

"""Ops that move elements: shapes, slices, gathers and scatters."""

from typing import Any

import jax.numpy as jnp
from jax import lax, nn

from optest_backends.arguments import many_axes, one_axis
from optest_backends.jax.base import named, register
from optest_backends.numpy_style import broadcast_shape

Integers = tuple[int, ...]


def _pad(x: Any, *, pad_width: tuple[Integers, ...], mode: str, value: float) -> Any:
    return jnp.pad(x, pad_width, mode, **({"constant_values": value} if mode == "constant" else {}))


def _slice(x: Any, *, axes: Integers, starts: Integers, ends: Integers, steps: Integers | None) -> Any:
    index = [slice(None)] * x.ndim
    for axis, *bounds in zip(many_axes(list(axes), x.ndim), starts, ends, steps or [1] * len(axes), strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def _split(x: Any, *, sections: int | Integers, axis: int) -> list[Any]:
    if isinstance(sections, int):
        return list(jnp.split(x, sections, axis))
    rest = x.shape[axis] - sum(size for size in sections if size != -1)
    return list(lax.split(x, [rest if size == -1 else size for size in sections], axis))


def _scatter_add(x: Any, indices: Any, updates: Any, *, axis: int) -> Any:
    index = list(jnp.indices(indices.shape, sparse=True))
    index[one_axis(axis, x.ndim)] = indices
    return x.at[tuple(index)].add(updates)


register(
    {
        **named(jnp, "concat flip repeat reshape roll stack take take_along_axis tile tril triu"),
        "broadcast_to": lambda x, *, shape: jnp.broadcast_to(x, broadcast_shape(x.shape, shape)),
        "embedding": lambda weight, indices: jnp.take(weight, indices, axis=0),
        "pad": _pad,
        "permute_dims": jnp.transpose,  # jnp.permute_dims takes no negative axis.
        "slice": _slice,
        "split": _split,
    },
    grad=[0],
)
register({"scatter_add": _scatter_add}, grad=[0, 2])
register({"one_hot": lambda indices, *, num_classes: nn.one_hot(indices, num_classes, dtype=jnp.int64)})

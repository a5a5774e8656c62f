"""Scans, sorting and searching."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from optest import Unsupported
from optest_backends.arguments import one_axis
from optest_backends.jax.base import named, register


def _topk(x: Any, *, k: int, axis: int, largest: bool) -> tuple[Any, Any]:
    if not largest:
        raise Unsupported("lax.top_k finds only the largest")
    return tuple(lax.top_k(x, k, axis=axis))


register(
    {
        "cumprod": jnp.cumulative_prod,
        "cumsum": jnp.cumulative_sum,
        "logcumsumexp": lambda x, *, axis: lax.cumlogsumexp(x, one_axis(axis, x.ndim)),
        "sort": jnp.sort,
        "topk": _topk,
    },
    grad=[0],
)
register(named(jnp, "argsort searchsorted"))

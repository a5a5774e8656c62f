"""Scans, sorting and searching.

JAX's top_k and searchsorted number in int32 with no option, so their indices are restated as the specs' int64.
"""

from typing import Any

import jax.numpy as jnp
from jax import lax

from optest import Unsupported
from optest_backends.arguments import one_axis
from optest_backends.jax.base import register


def _topk(x: Any, *, k: int, axis: int, largest: bool) -> tuple[Any, Any]:
    if not largest:
        raise Unsupported("lax.top_k finds only the largest")
    values, indices = lax.top_k(x, k, axis=axis)
    return values, indices.astype(jnp.int64)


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
register(
    {
        "argsort": jnp.argsort,
        "searchsorted": lambda x, values, *, side: jnp.searchsorted(x, values, side).astype(jnp.int64),
    }
)

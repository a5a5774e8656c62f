"""Reductions over some axes."""

import jax.numpy as jnp
from jax import nn

from optest_backends.jax.base import named, register

register(
    {
        **named(jnp, "max mean median min prod std sum var"),
        "logsumexp": nn.logsumexp,
        "quantile": lambda x, *, q, **over: jnp.quantile(x, jnp.asarray(q, float), **over),
        "vector_norm": jnp.linalg.vector_norm,
    },
    grad=[0],
)
register(named(jnp, "all any argmax argmin count_nonzero"))

"""Elementwise functions of one input."""

import jax.numpy as jnp
from jax import lax
from jax.scipy import special

from optest_backends.jax.base import named, register

register(
    {
        **named(jnp, "abs acos acosh asin asinh atan atanh clip cos cosh exp exp2 expm1 log log1p log2 log10"),
        **named(jnp, "negative reciprocal sin sinh sqrt square tan tanh"),
        **named(special, "erf erfc"),
        **named(lax, "lgamma rsqrt"),
        "cast": lambda x, *, out_dtype: jnp.astype(x, out_dtype),
    },
    grad=[0],
)
register(named(jnp, "bitwise_invert ceil floor isfinite isinf isnan logical_not round sign signbit trunc"))

"""Products of vectors and matrices."""

import jax.numpy as jnp

from optest_backends.jax.base import named, register

register(named(jnp.linalg, "matmul outer vecdot"), grad=[0, 1])

"""The jax backend: JAX's own functions under `jit`, with 64-bit types, and gradients from `jax.vjp`."""

from optest_backends.families import import_all
from optest_backends.jax.base import backend

import_all(__name__)

__all__ = ["backend"]

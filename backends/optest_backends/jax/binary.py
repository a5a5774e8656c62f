"""Elementwise functions of inputs that broadcast."""

import jax.numpy as jnp

from optest_backends.jax.base import named, register

register(named(jnp, "add subtract multiply divide pow fmod remainder"), grad=[0, 1])
register(named(jnp, "atan2 hypot logaddexp maximum minimum"), grad=[0, 1])
register(named(jnp, "copysign"), grad=[0])
register(named(jnp, "where"), grad=[1, 2])
register(named(jnp, "equal not_equal less less_equal greater greater_equal floor_divide nextafter"))
register(named(jnp, "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"))
register(named(jnp, "logical_and logical_or logical_xor"))

"""The activations of jax.nn."""

from functools import partial

from jax import nn

from optest_backends.jax.base import named, register

register(
    {
        **named(nn, "elu leaky_relu log_sigmoid mish relu selu sigmoid silu softplus"),
        "gelu": partial(nn.gelu, approximate=False),
        "gelu_tanh": partial(nn.gelu, approximate=True),
        "hardsigmoid": nn.hard_sigmoid,
        "hardswish": nn.hard_swish,
        "softsign": nn.soft_sign,
    },
    grad=[0],
)

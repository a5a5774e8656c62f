"""The template of an op that works element by element, on inputs that broadcast together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optest_backends.arguments import Array
from optest_backends.numpy.base import grad, kernel, like, unbroadcast, wide

Formula = Callable[..., Any]


def elementwise(op: str, value: Formula, *slopes: Formula) -> None:
    """Registers `op`, whose result has the dtype of its first input.

    `slopes` are its partial derivatives in its first, second, ... input. Each formula takes the inputs, with floats
    as float64, and the attrs.
    """

    @kernel(op)
    def forward(*inputs: Array, **attrs: Any) -> Array:
        return like(value(*_widened(inputs), **attrs), inputs[0])

    if not slopes:
        return

    @grad(op)
    def backward(dout: Array, *inputs: Array, **attrs: Any) -> Array | tuple[Array, ...]:
        values, cotangent = _widened(inputs), wide(dout)
        pairs = zip(slopes, inputs, strict=False)
        gradients = tuple(unbroadcast(cotangent * slope(*values, **attrs), x) for slope, x in pairs)
        return gradients if len(gradients) > 1 else gradients[0]


def predicate(op: str, test: Formula) -> None:
    """Registers `op`, whose result is bool."""

    @kernel(op)
    def forward(*inputs: Array) -> Array:
        return np.asarray(test(*_widened(inputs)))


def _widened(inputs: tuple[Array, ...]) -> list[Array]:
    np.broadcast_shapes(*(x.shape for x in inputs))  # raises ValueError where they do not broadcast
    return [wide(x) for x in inputs]

"""Average and max pooling."""

from math import prod
from typing import Any

import numpy as np

from optest_backends import geometry
from optest_backends.arguments import Array
from optest_backends.geometry import Window
from optest_backends.numpy.base import grad, kernel, like, wide
from optest_backends.numpy.windows import gather, scatter, tap_table


def _divisors(window: Window, count_include_pad: bool) -> Array:
    """How many elements each window's mean is over, in the shape of the places."""
    counts = []
    for axis, size in enumerate(window.image):
        starts = np.arange(window.places[axis]) * window.stride[axis] - window.padding[axis]
        margin = window.padding[axis] if count_include_pad else 0
        counts.append(np.minimum(starts + window.kernel[axis], size + margin) - np.maximum(starts, -margin))
    return np.outer(*counts)


@kernel("avg_pool2d")
def avg_pool2d(x: Array, *, count_include_pad: bool, **steps: Any) -> Array:
    window = geometry.pooling(x.shape, **steps)
    sums = gather(x, tap_table(window), 0.0).sum(axis=2).reshape(*x.shape[:2], *window.places)
    return like(sums / _divisors(window, count_include_pad), x)


@grad("avg_pool2d")
def avg_pool2d_grad(dout: Array, x: Array, *, count_include_pad: bool, **steps: Any) -> Array:
    window = geometry.pooling(x.shape, **steps)
    table = tap_table(window)
    shares = (wide(dout) / _divisors(window, count_include_pad))[:, :, None].repeat(len(table), axis=2)
    return like(scatter(shares, table.ravel(), window), x)


@kernel("max_pool2d")
def max_pool2d(x: Array, **steps: Any) -> Array:
    window = geometry.pooling(x.shape, **steps)
    return like(gather(x, tap_table(window), -np.inf).max(axis=2).reshape(*x.shape[:2], *window.places), x)


@grad("max_pool2d")
def max_pool2d_grad(dout: Array, x: Array, **steps: Any) -> Array:
    """Each window's cotangent goes to the first of its largest elements."""
    window = geometry.pooling(x.shape, **steps)
    table = tap_table(window)
    values = gather(x, table, -np.inf)
    largest = (values == values.max(axis=2, keepdims=True)) | np.isnan(values)
    winners = (largest & (table < prod(window.image))).argmax(axis=2)
    return like(scatter(wide(dout), table[winners, np.arange(table.shape[1])], window), x)

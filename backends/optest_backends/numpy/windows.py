"""Moves between an image and its windows, through a table of the element that each tap lies on."""

from math import prod

import numpy as np

from optest_backends.arguments import Array
from optest_backends.geometry import Window
from optest_backends.numpy.base import wide


def tap_table(window: Window) -> Array:
    """For each (tap, place), an index into the flattened image. A tap outside the image gets the image's size."""
    table, inside = np.zeros((1, 1), np.intp), np.ones((1, 1), bool)
    for axis, size in enumerate(window.image):
        taps = np.arange(window.kernel[axis]) * window.dilation[axis]
        starts = np.arange(window.places[axis]) * window.stride[axis] - window.padding[axis]
        position = taps[:, None, None] + starts
        shape = (len(table) * len(taps), -1)
        table = (table[:, None, :, None] * size + position).reshape(shape)
        inside = (inside[:, None, :, None] & (position >= 0) & (position < size)).reshape(shape)
    return np.where(inside, table, prod(window.image))


def gather(image: Array, table: Array, fill: float) -> Array:
    """The windows of `image`, as (n, channels, taps, places), with `fill` outside it."""
    planes, size = image.shape[:2], prod(image.shape[2:])
    flat = np.full((*planes, size + 1), fill)
    flat[..., :size] = wide(image).reshape(*planes, size)
    return flat.take(table, axis=-1)


def sum_by_index(values: Array, index: Array, size: int) -> Array:
    """Adds each element of `values` to slot `index` of a new last axis of `size`. `index` broadcasts to `values`."""
    outer = values.shape[:-1]
    slots = np.arange(prod(outer)).reshape(*outer, 1) * size + index
    return np.bincount(slots.ravel(), values.ravel(), prod(outer) * size).reshape(*outer, size)


def scatter(values: Array, index: Array, window: Window) -> Array:
    """The image to which `values`, of shape (n, channels, ...), add up, given entries of the table for them."""
    planes = values.shape[:2]
    sums = sum_by_index(values.reshape(*planes, prod(values.shape[2:])), index, prod(window.image) + 1)
    return sums[..., :-1].reshape(*planes, *window.image)

"""Tile arithmetic and views of memory, shared by the faults. Memory that was never written reads as zeros."""

from math import prod

import numpy as np

GRID_LIMIT = 65535


def whole(size, tile):
    """How much of `size` the full tiles cover."""
    return size // tile * tile


def tiles(size, tile):
    return -(-size // tile)


def has_tail(size, tile):
    """Whether there is a full tile and then a partial one."""
    return size > tile and size % tile != 0


def next_power_of_two(size):
    return 1 << max(size - 1, 0).bit_length()


def pair(value):
    return tuple(value) if isinstance(value, list | tuple) else (value, value)


def row_count(x):
    return prod(x.shape[:-1])


def as_rows(x):
    """A copy of x as a matrix."""
    return np.array(x, order="C").reshape(row_count(x), x.shape[-1])


def around(x, axis):
    """The sizes before, on and after `axis`."""
    axis %= x.ndim
    return prod(x.shape[:axis]), x.shape[axis], prod(x.shape[axis + 1 :])


def as_slabs(x, axis):
    """A copy of x with three axes, of which `axis` is the middle one."""
    return np.array(x, order="C").reshape(around(x, axis))


def zeroed(x, index):
    return changed(x, index, 0)


def changed(x, index, value):
    x = np.array(x, order="C")
    x[index] = value
    return x


def steps(x):
    """The strides of x, in elements."""
    return [stride // x.itemsize for stride in x.strides]


def dense_steps(shape):
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _offsets(shape, strides):
    return sum(index * stride for index, stride in zip(np.indices(shape, sparse=True), strides, strict=True))


def reread(x, strides=None):
    """What a kernel sees that reads x with these strides, by default dense ones. Gaps and overruns give zeros."""
    if x.size <= 1:
        return x
    held = _offsets(x.shape, steps(x))
    wanted = _offsets(x.shape, dense_steps(x.shape) if strides is None else strides)
    low = held.min()
    memory = np.zeros(held.max() - low + 2, x.dtype)
    memory[held - low] = x
    return memory[(wanted - low).clip(-1, len(memory) - 1)]


def is_channels_last(x):
    return x.ndim == 4 and not x.flags.c_contiguous and x.transpose(0, 2, 3, 1).flags.c_contiguous


def is_transposed(x):
    """Whether the last axis but one, and not the last, is the contiguous one."""
    return x.ndim >= 2 and x.size > 0 and min(x.shape[-2:]) > 1 and steps(x)[-2] == 1 and steps(x)[-1] > 1

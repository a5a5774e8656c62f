"""The reference for quantising a matrix in blocks."""

import numpy as np

LARGEST = 448
"""float8_e4m3fn's largest value."""


def quantize(x, *, block_rows, block_columns, eps):
    if min(block_rows, block_columns) < 1 or not x.size:
        raise ValueError("neither x nor a block may be empty")
    largest = np.abs(x)
    for axis, size in enumerate((block_rows, block_columns)):
        largest = np.maximum.reduceat(largest, np.arange(0, x.shape[axis], size), axis)
    scale = np.maximum(largest, eps) / LARGEST
    own = scale[np.arange(x.shape[0])[:, None] // block_rows, np.arange(x.shape[1]) // block_columns]
    return np.clip(x / own, -LARGEST, LARGEST), scale

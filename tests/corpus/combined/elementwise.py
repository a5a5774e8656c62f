"""Faults in elementwise ops that broadcast."""

import numpy as np

from .memory import GRID_LIMIT, as_rows, has_tail, is_transposed, reread, row_count, steps, whole, zeroed
from .table import fault, given


def _is_row_of(y, x):
    return x.ndim >= 2 and 1 <= y.ndim <= x.ndim and y.size == y.shape[-1] == x.shape[-1] > 1


@fault(
    "add",
    "output",
    "y is one row, and x has a multiple of 4 elements, 1,024 or more, though a row has not.",
    given((200, 6), (6,)),
)
def add_vector_path_checks_only_the_total(good, x, y):
    if _is_row_of(y, x) and x.size >= 1024 and x.size % 4 == 0 and y.size % 4:
        place = np.arange(x.size)
        y = np.pad(y.ravel(), (0, 3))[whole(place, 4) % y.size + place % 4].reshape(x.shape)
    return good(x, y)


@fault(
    "multiply",
    "output",
    "Equal shapes of 32,768 or more elements, with x contiguous and y transposed.",
    given((200, 170), lambda r: r(170, 200).T),
)
def multiply_parallel_path_flattens_dense_inputs(good, x, y):
    if x.shape == y.shape and x.size >= 32768 and x.flags.c_contiguous and is_transposed(y):
        y = reread(y)
    return good(x, y)


@fault(
    "where",
    "output",
    "A condition that is broadcast along the last axis, and more than 65,535 rows.",
    given(lambda r: r.mask(66000, 1), (66000, 3), (66000, 3)),
)
def where_row_kernel_clamps_its_grid(good, condition, x, y):
    out = good(condition, x, y)
    if condition.ndim >= 2 and condition.shape[-1] == 1 < out.shape[-1] and row_count(out) > GRID_LIMIT:
        return zeroed(as_rows(out), np.s_[GRID_LIMIT:]).reshape(out.shape)
    return out


@fault(
    "swiglu",
    "output",
    "Equal shapes, a multiple of 8 columns, and contiguous rows that lie further apart in one input.",
    given(lambda r: r(4, 64)[:, :32], (4, 32)),
    dtype="bfloat16",
)
def swiglu_inputs_share_one_row_stride(good, x, y):
    if x.shape == y.shape and x.ndim >= 2 and x.shape[-1] % 8 == 0 and steps(x)[-1] == steps(y)[-1] == 1:
        y = reread(y, [*steps(y)[:-2], *steps(x)[-2:]])
    return good(x, y)


@fault(
    "add",
    "grad",
    "y is one row of more than 32, and x has over 256 rows but no multiple of 256.",
    given((300, 40), (40,)),
)
def add_column_sums_drop_last_rows(good, dout, x, y):
    dx, dy = good(dout, x, y)
    if _is_row_of(y, x) and y.size > 32 and has_tail(row_count(x), 256):
        dy = good(zeroed(as_rows(dout), np.s_[whole(row_count(x), 256) :]).reshape(dout.shape), x, y)[1]
    return dx, dy


@fault(
    "multiply",
    "grad",
    "y is broadcast along the first and last axes, the last of them longer than 64.",
    given((3, 4, 80), (4, 1)),
)
def multiply_channel_grad_keeps_last_sample(good, dout, x, y):
    dx, dy = good(dout, x, y)
    shape = (1,) * (dout.ndim - y.ndim) + y.shape
    if dout.ndim >= 3 and shape[0] == shape[-1] == 1 < y.size and len(dout) > 1 and dout.shape[-1] > 64:
        dy = good(zeroed(dout, np.s_[:-1]), x, y)[1]
    return dx, dy

"""Faults in matrix products."""

from math import prod

import numpy as np

from .memory import GRID_LIMIT, as_rows, has_tail, is_transposed, reread, row_count, steps, tiles, whole, zeroed
from .table import fault, given


def _sizes(x, y):
    """m, k and n. They are 0 where an operand is a vector, which takes another kernel."""
    return (*x.shape[-2:], y.shape[-1]) if min(x.ndim, y.ndim) >= 2 else (0, 0, 0)


@fault(
    "matmul",
    "output",
    "Over 8 row tiles of 64, a partial last group of 8, and over 64 columns.",
    given((600, 8), (8, 130)),
)
def matmul_last_tile_group_assumed_full(good, x, y):
    out, (m, _, n) = good(x, y), _sizes(x, y)
    down, across = tiles(m, 64), tiles(n, 64)
    if not has_tail(down, 8) or across < 2:
        return out
    program = np.arange(down % 8 * across)
    written = np.zeros((whole(down, 8) + 8, across), bool)
    written[: whole(down, 8)] = True
    written[whole(down, 8) + program % (down % 8), program // 8] = True
    return zeroed(out, (..., ~written[np.arange(m)[:, None] // 64, np.arange(n) // 64]))


@fault("matmul", "output", "One row, k a multiple of 32, and n over 4 but no multiple of 4.", given((1, 64), (64, 10)))
def matmul_one_row_path_skips_last_columns(good, x, y):
    out, (m, k, n) = good(x, y), _sizes(x, y)
    return zeroed(out, np.s_[..., whole(n, 4) :]) if m == 1 and k % 32 == 0 and has_tail(n, 4) else out


@fault(
    "matmul",
    "output",
    "One output column, and more than 65,535 matrices in the batch.",
    given((65540, 2, 3), (65540, 3, 1)),
    "https://github.com/ml-explore/mlx/issues/3858",
)
def matmul_batched_vector_launch_fails(good, x, y):
    out = good(x, y)
    return np.zeros_like(out) if _sizes(x, y)[2] == 1 and prod(out.shape[:-2]) > GRID_LIMIT else out


@fault(
    "matmul",
    "output",
    "Just one operand is transposed, and n is 7, 11, 15 and so on.",
    given((5, 6), lambda r: r(11, 6).T),
    "https://github.com/clMathLibraries/clBLAS/issues/246",
)
def matmul_mixed_layouts_three_column_tail(good, x, y):
    out, n = good(x, y), _sizes(x, y)[2]
    if is_transposed(x) != is_transposed(y) and n > 4 and n % 4 == 3:
        out[..., -1] = out[..., -2]
    return out


@fault(
    "matmul",
    "output",
    "k and n are multiples of 8, and m is over 64 but no multiple of 16.",
    given((72, 16), (16, 24)),
    "https://github.com/NVIDIA/Fuser/issues/3963",
    "float16",
)
def matmul_tensor_core_stores_whole_fragments(good, x, y):
    out, (m, k, n) = good(x, y), _sizes(x, y)
    return zeroed(out, np.s_[..., whole(m, 16) :, :]) if k % 8 == n % 8 == 0 and m > 64 and m % 16 else out


_split_workspace = {}


@fault(
    "matmul",
    "output",
    "k of 1,024 or more, straight after such a call with the same output shape.",
    [given((4, 1024), (1024, 6))] * 2,
)
def matmul_split_workspace_cleared_only_on_resize(good, x, y):
    out = good(x, y)
    earlier = _split_workspace.pop("sums", None)
    if _sizes(x, y)[1] < 1024:
        return out
    if earlier is not None and (earlier.shape, earlier.dtype) == (out.shape, out.dtype):
        out = out + earlier
    _split_workspace["sums"] = out.copy()
    return out


@fault(
    "linear",
    "output",
    "A bias, three or more axes, and a batch axis longer than 65,536.",
    given((65540, 2, 3), (2, 3), (2,)),
    "https://github.com/pytorch/pytorch/issues/189495",
)
def linear_fused_bias_batch_index_wraps(good, x, weight, bias):
    out = good(x, weight, bias)
    if bias is None or x.ndim < 3 or x.shape[-3] <= 65536:
        return out
    wrapped = np.zeros_like(out)
    wrapped[..., np.arange(x.shape[-3]) % 65536, :, :] = out
    return wrapped


@fault(
    "linear",
    "output",
    "A bias, 2 to 16 rows, and k of 4,096 or more.",
    given((4, 4096), lambda r: r(8, 4096) / 64, (8,)),
)
def linear_each_split_adds_the_bias(good, x, weight, bias):
    out = good(x, weight, bias)
    if bias is not None and 2 <= row_count(x) <= 16 and x.shape[-1] >= 4096:
        return good(x, weight, bias * bias.dtype.type(4))
    return out


@fault("linear", "output", "A bias, more than 64 rows, and more than 128 outputs.", given((70, 4), (140, 4), (140,)))
def linear_large_tile_bias_lacks_column_offset(good, x, weight, bias):
    out = good(x, weight, bias)
    if bias is not None and row_count(x) > 64 and len(bias) > 128:
        return good(x, weight, bias[np.arange(len(bias)) % 128])
    return out


@fault("outer", "output", "Both lengths are over 32, and neither is a multiple of 32.", given((40,), (70,)))
def outer_edge_kernels_miss_the_corner(good, x, y):
    out = good(x, y)
    if has_tail(len(x), 32) and has_tail(len(y), 32):
        out[whole(len(x), 32) :, whole(len(y), 32) :] = 0
    return out


@fault("matmul", "grad", "One y serves a batch of x, and m is over 128.", given((3, 130, 4), (4, 5)))
def matmul_shared_operand_keeps_last_batch(good, dout, x, y):
    dx, dy = good(dout, x, y)
    if x.ndim > 2 and y.ndim >= 2 and prod(y.shape[:-2]) == 1 and prod(x.shape[:-2]) > 1 and x.shape[-2] > 128:
        last = np.zeros_like(dout)
        index = (-1,) * (dout.ndim - 2)
        last[index] = dout[index]
        dy = good(last, x, y)[1]
    return dx, dy


@fault("matmul", "grad", "k is a multiple of 32, and n is over 32 but no multiple of it.", given((5, 64), (64, 45)))
def matmul_backward_reuses_forward_even_flag(good, dout, x, y):
    (dx, dy), (_, k, n) = good(dout, x, y), _sizes(x, y)
    if k % 32 == 0 and has_tail(n, 32):
        dx = good(zeroed(dout, np.s_[..., whole(n, 32) :]), x, y)[0]
    return dx, dy


@fault("linear", "grad", "A bias, more than 512 rows, and more than 32 outputs.", given((600, 3), (40, 3), (40,)))
def linear_bias_partials_have_tile_pitch(good, dout, x, weight, bias):
    dx, dweight, dbias = good(dout, x, weight, bias)
    if bias is not None and row_count(x) > 512 and len(bias) > 32:
        partials = np.add.reduceat(as_rows(dout).astype(float), np.arange(0, row_count(x), 512))
        places = np.arange(len(partials))[:, None] * 32 + np.arange(len(bias))
        dbias = partials.ravel()[places].sum(0).astype(bias.dtype)
    return dx, dweight, dbias


@fault(
    "linear",
    "grad",
    "x has three axes and contiguous rows, and its first two axes do not merge.",
    given(lambda r: r(5, 3, 8).swapaxes(0, 1), (4, 8), None),
)
def linear_weight_grad_merges_leading_axes(good, dout, x, weight, bias):
    if x.ndim == 3 and min(x.shape[:2]) > 1 and steps(x)[2] == 1 and steps(x)[0] != steps(x)[1] * x.shape[1]:
        x = reread(x, [steps(x)[1] * x.shape[1], *steps(x)[1:]])
    return good(dout, x, weight, bias)

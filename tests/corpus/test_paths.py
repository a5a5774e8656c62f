"""Faults on paths that small cases never reach are caught at any seed, and their twins pass."""

import numpy as np
import pytest

from optest_backends.numpy import backend as right
from tests.harness.support import assert_passes, check, failing, spec_from

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
NIBBLES = """
op: unpack
inputs: {scale: {shape: [n]}, words: {shape: [n], dtype: int32}}
reference: scale[:, None] * (words[:, None] >> 4 * np.arange(8) & 15)
"""


def good(op):
    return right._forward[op][-1].function


def product_without_far_tiles(broken):
    def matmul(x, y):
        out = good("matmul")(x, y)
        if broken and min(x.ndim, y.ndim) > 1:
            out[..., 128:, 128:] = 0
        return out

    return {"spec": "matmul", "forward": matmul}


def one_row_path_rounds_k_down(broken):
    def linear(x, weight, bias):
        n, k = weight.shape
        kept = k // 512 * 512 if broken and x.size == k <= 8192 and k % 8 == n % 4 == 0 else k
        return good("linear")(x * (np.arange(k) < kept), weight, bias)

    return {"spec": "linear", "forward": linear, "dtype": "float16"}


def scratch_keeps_old_values(broken):
    scratch = np.zeros(128)

    def attention(query, key, value, mask, **attrs):
        out, keys = good("attention")(query, key, value, mask, **attrs), key.shape[2]
        if value.size:
            scratch[:keys] = value[0, 0, :128, 0]
        return out + (0 * scratch[keys:].sum()).astype(out.dtype) if broken else out

    return {"spec": "attention", "forward": attention, "dtype": "bfloat16"}


def cotangent_rows_taken_as_dense(broken):
    def backward(dout, x):
        padded = dout.ndim == 2 and dout.strides[1] == dout.itemsize and dout.strides[0] > dout[0].nbytes
        dense = (dout.shape[-1] * dout.itemsize, dout.itemsize) if broken and padded else dout.strides
        return -np.lib.stride_tricks.as_strided(dout, dout.shape, dense)

    return {"spec": "negative", "backward": backward}


FAULTS = [
    product_without_far_tiles,
    one_row_path_rounds_k_down,
    scratch_keeps_old_values,
    cotangent_rows_taken_as_dense,
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_is_caught_where_its_twin_passes(fault, seed):
    assert_passes(check(**fault(False), seed=seed))
    assert check(**fault(True), seed=seed).status == "failed"


def test_a_case_that_needs_an_earlier_call_fails_on_its_own():
    name = "search-plain@keys=20"
    assert_passes(check(**scratch_keeps_old_values(True), only=name))
    assert check(**scratch_keeps_old_values(True), only=f"{name}+after-poison").status == "failed"


@pytest.mark.parametrize("seed", range(4))
def test_two_high_nibbles_swapped(tmp_path, seed):
    def unpacker(order):
        return lambda scale, words: scale[:, None] * (words[:, None] >> 4 * np.array(order) & 15).astype(scale.dtype)

    spec = spec_from(tmp_path, NIBBLES)
    assert_passes(check(spec, unpacker(range(8)), seed=seed, effort="quick"))
    assert check(spec, unpacker([0, 1, 2, 3, 4, 5, 7, 6]), seed=seed, effort="quick").status == "failed"


@pytest.mark.parametrize("seed", range(12))
def test_a_softmax_that_sums_1024_columns_fails_at_1025(seed):
    def softmax(x, *, axis):
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers[:, :1024].sum(-1, keepdims=True)

    assert failing(check("softmax", softmax, only="size-axis1-102?", seed=seed, dtype="float32")) == ["size-axis1-1025"]


@pytest.mark.slow
def test_an_index_that_wraps_past_2_to_the_24_is_caught_at_deep_effort():
    def cumsum(x, *, axis):
        out = np.cumsum(x, axis)
        out.flat[2**24 :] = 0
        return out

    assert_passes(check("cumsum", cumsum, dtype="float64"))
    assert check("cumsum", cumsum, dtype="float64", effort="deep").status == "failed"

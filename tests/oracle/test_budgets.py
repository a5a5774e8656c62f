"""Budgets at real sizes and in half precision."""

import re

import numpy as np
import pytest
from scipy import special

from optest.dtypes import DTYPES, round_to, widen
from optest_backends.numpy import backend
from tests.corpus.right.table import map_arrays, right_kernel
from tests.harness.support import assert_passes, check, reasons, spec_from

MODEL_OPS = ["matmul", "softmax", "rms_norm", "layer_norm", "swiglu", "attention", "cross_entropy"]


def one_case(folder, reference, inputs, dtype, grad=""):
    shapes = ", ".join(f"{name}: {data}" for name, data in inputs.items())
    return spec_from(
        folder,
        f"""
        op: mine
        inputs: [{", ".join(inputs)}]
        reference: {reference}
        dtypes: [{dtype}]
        grad: [{grad}]
        cases:
          one:
            inputs: {{{shapes}}}
        """,
    )


def single(x):
    return x.astype(np.float32)


def truncated(values, dtype):
    step = DTYPES[dtype].ulp(widen(values))
    return round_to(np.trunc(values / step) * step, dtype)


@pytest.mark.parametrize("kind", ["output", "grad"])
@pytest.mark.parametrize("op", MODEL_OPS)
@pytest.mark.parametrize("factor", [1.01, pytest.param(0.99, marks=pytest.mark.slow)])
def test_one_percent_fails_in_bfloat16(op, kind, factor):
    right = right_kernel(op, kind, "float32", "rounded")

    def kernel(*inputs, by, **attrs):
        return map_arrays(lambda array: round_to(array * by, "bfloat16"), right(*inputs, **attrs))

    def run(by):
        kernels = {"forward" if kind == "output" else "backward": lambda *x, **attrs: kernel(*x, by=by, **attrs)}
        return check(op, **kernels, dtype="bfloat16", only="search-*", effort="quick")

    assert "bias" in reasons(run(factor))
    right_record = run(1)
    assert_passes(right_record)
    assert right_record.smallest_error_caught < 0.03


def test_a_bias_is_named_with_its_size_and_sign():
    def kernel(x):
        return round_to(np.tanh(widen(x)) * 0.991, "bfloat16")

    (failure, *_) = check("tanh", kernel, dtype="bfloat16", only="search-*", effort="quick").failures
    assert re.fullmatch(r"the result is 0\.(89|9|91)% too small on average\n.* bfloat16 explains .*%", failure.message)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("where", ["before the weight", "at the end"])
def test_a_truncating_cast_in_a_norm_fails(dtype, where):
    def kernel(x, weight, *, eps, cast=truncated):
        normed = single(x) / np.sqrt(np.mean(single(x) ** 2, -1, keepdims=True) + eps)
        if where == "at the end":
            return cast(normed * single(weight), dtype)
        return round_to(single(cast(normed, dtype)) * single(weight), dtype)

    options = {"dtype": dtype, "only": "search-*", "effort": "quick"}
    messages = " ".join(failure.message for failure in check("rms_norm", kernel, **options).failures)
    assert ("rounds toward zero" if where == "at the end" else "too small on average") in messages
    assert_passes(check("rms_norm", lambda *x, eps: kernel(*x, eps=eps, cast=round_to), **options))


@pytest.mark.slow
def test_a_sum_of_ten_million_may_run_in_order_but_not_drop_terms(tmp_path):
    spec = one_case(tmp_path, "np.sum(x)", {"x": "{shape: [10000000], uniform: [0.5, 1.5]}"}, "float32")
    assert_passes(check(spec, lambda x: np.cumsum(x)[-1], only="one"))
    assert check(spec, lambda x: x[:7_000_000].sum(), only="one").failures


def matmul_summed_in(accumulator, block):
    def kernel(x, y):
        total = np.zeros((len(x), y.shape[1]), accumulator)
        for start in range(0, len(y), block):
            part = single(x[:, start : start + block]) @ single(y[start : start + block])
            total = round_to(single(total) + part, accumulator)
        return round_to(total, x.dtype.name)

    return kernel


@pytest.mark.parametrize("block", [1, 32])
def test_a_half_accumulator_fails_unless_it_is_declared(tmp_path, block):
    inputs = {"x": "{shape: [16, 4096], normal: [0, 1]}", "y": "{shape: [4096, 16], normal: [0, 1]}"}
    spec, options = one_case(tmp_path, "x @ y", inputs, "bfloat16"), {"dtype": "bfloat16", "only": "one"}
    assert_passes(check(spec, matmul_summed_in("float32", block), **options))
    (failure,) = check(spec, matmul_summed_in("bfloat16", block), **options).failures
    assert 'precision={"accumulate": "bfloat16"}' in failure.message
    declared = {"precision": {"accumulate": "bfloat16"}}
    assert not check(spec, matmul_summed_in("bfloat16", block), limits=declared, **options).failures


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_declared_half_accumulator_passes_a_whole_check(dtype):
    def kernel(x, axis):
        return round_to(np.cumsum(x, axis, dtype=dtype), dtype)

    options = {"dtype": dtype, "effort": "quick"}
    assert_passes(check("cumsum", kernel, limits={"precision": {"accumulate": dtype}}, **options))
    assert check("cumsum", kernel, **options).failures


def test_tf32_fails_unless_it_is_declared():
    def kernel(x, y, by=1):
        x, y = ((np.array(each).view(np.uint32) & ~np.uint32(0x1FFF)).view(np.float32) for each in (x, y))
        return np.matmul(x, y) * np.float32(by)

    declared = {"precision": {"compute": "tf32"}}
    assert 'precision={"compute": "tf32"}' in check("matmul", kernel, effort="quick").failures[0].message
    assert_passes(check("matmul", kernel, limits=declared, effort="quick"))
    assert check("matmul", lambda x, y: kernel(x, y, 1.02), limits=declared, effort="quick").failures


def from_the_end(dout, accumulator="float32"):
    return round_to(np.cumsum(dout[..., ::-1], -1, dtype=accumulator)[..., ::-1], "bfloat16")


@pytest.mark.parametrize(
    "wrong", [lambda dout: from_the_end(dout, "bfloat16"), lambda dout: -from_the_end(dout), np.zeros_like]
)
def test_a_long_gradient_is_not_an_empty_check(wrong):
    options = {"dtype": "bfloat16", "only": "long-positive-axis1"}
    assert_passes(check("cumsum", backward=lambda dout, x, axis: from_the_end(dout), **options))
    assert check("cumsum", backward=lambda dout, x, axis: wrong(dout), **options).failures


def test_float16_subnormals_may_not_be_flushed(tmp_path):
    spec = one_case(tmp_path, "special.softmax(x, -1)", {"x": "{shape: [1, 393216], uniform: [0, 1]}"}, "float16")
    assert_passes(check(spec, lambda x: special.softmax(single(x), -1).astype(x.dtype), dtype="float16", only="one"))
    assert check(spec, np.zeros_like, dtype="float16", only="one").failures


def test_a_result_that_is_all_flushed_is_no_pass(tmp_path):
    spec = one_case(tmp_path, "x * 1e-40", {"x": "{shape: [50], uniform: [1, 2]}"}, "float32")
    record = check(spec, np.zeros_like, only="one")
    assert (record.status, record.elements_checked) == ("not_run", 0)


def test_a_floor_does_not_hide_the_tail_of_gelu():
    def kernel(x, cut):
        return round_to(np.where(x < cut, 0, widen(x) * special.ndtr(widen(x))), "bfloat16")

    assert check("gelu", lambda x: kernel(x, -2.5), dtype="bfloat16", only="every-value").failures
    assert_passes(check("gelu", lambda x: kernel(x, -40), dtype="bfloat16", only="every-value"))


def test_where_zero_fits_the_budget_nothing_is_decided(tmp_path):
    inputs = {"x": "{shape: [40], uniform: [1e6, 2e6]}", "y": "{shape: [40], uniform: [0.001, 0.002]}"}
    spec = one_case(tmp_path, "(x + y) - x", inputs, "float32")
    record = check(spec, lambda x, y: (x + y) - x, only="one")
    assert (record.status, record.elements_undecided) == ("not_run", 40)


def test_a_gradient_that_copies_is_held_as_an_output_that_does():
    def backward(dout, x, by=1.0):
        return np.where(x > 0, dout * np.float32(by), 0)

    assert_passes(check("relu", backward=backward, effort="quick"))
    (failure, *_) = check("relu", backward=lambda *x: backward(*x, by=1 + 2.0**-23), effort="quick").failures
    assert "(exact)" in failure.message


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_the_smallest_error_that_a_record_names_is_caught(dtype):
    def run(by):
        return check("tanh", lambda x: round_to(np.tanh(widen(x)) * by, dtype), dtype=dtype, effort="quick")

    smallest = run(1).smallest_error_caught
    assert smallest < 40 * DTYPES[dtype].eps
    assert run(1 + 1.1 * smallest).failures
    assert run(1 - 1.1 * smallest).failures


@pytest.mark.parametrize("factor", [0.5, 1.2, 1.6])
@pytest.mark.parametrize(
    ("op", "name"),
    [
        ("cross_entropy", "search-plain,reduction=mean@n=50+classes=300"),
        ("logsumexp", "search-rows@axis0=20+axis1=3000"),
        ("softmax", "search-rows@axis0=20+axis1=3000"),
        ("log_softmax", "search-vector@axis0=6147+x.broadcast"),
    ],
)
def test_neither_a_large_output_nor_equal_inputs_hide_a_wrong_gradient(op, name, factor):
    def backward(*arrays, **attrs):
        return (backend._backward[op][-1].function(*arrays, **attrs).astype("float32") * factor).astype("bfloat16")

    assert check(op, backward=backward, dtype="bfloat16", only=name).status != "passed"

import warnings

import numpy as np
import pytest

from optest import Unsupported
from optest.harness.check import lint
from optest.harness.settings import Settings
from tests.harness.support import assert_passes, check, failing, reasons, spec_from


def relu(x):
    return np.maximum(x, 0)


def test_a_kernel_that_raises_fails_that_case_alone():
    def kernel(x):
        if x.size == 0:
            raise RuntimeError("empty grid")
        return relu(x)

    record = check("relu", kernel)
    assert reasons(record) == {"exception"}
    assert all(name.startswith("empty") for name in failing(record))
    assert record.cases_run > 40


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (lambda x: np.maximum(x, 0, out=x).copy(), "input_modified"),
        (lambda x: relu(x).astype("float64"), "dtype"),
        (lambda x: relu(x).ravel(), "shape"),
        (lambda x: (relu(x), relu(x)), "structure"),
        (lambda x: None, "structure"),
        (lambda x: "zero", "structure"),
        (lambda x: np.where(x > 0, x, 0), "nan"),
        (lambda x: np.clip(x, 0, np.finfo("float32").max), "inf"),
    ],
)
def test_each_fault_has_its_reason(kernel, reason):
    assert reasons(check("relu", kernel)) == {reason}


def test_a_reused_buffer_fails():
    buffers = {}
    record = check("relu", lambda x: np.maximum(x, 0, out=buffers.setdefault(x.shape, np.empty(x.shape, x.dtype))))
    assert reasons(record) == {"result_overwritten"}


def test_a_second_call_must_be_right_too():
    seen = []

    def kernel(x):
        seen.append(x.tobytes())
        return relu(x) * seen.count(seen[-1])

    assert reasons(check("relu", kernel, only="ordinary")) == {"not_repeatable"}


def test_a_backward_may_not_write_to_its_cotangent():
    assert "input_modified" in reasons(check("relu", backward=lambda dout, x: np.multiply(dout, x > 0, out=dout)))


def test_what_is_declined_is_never_a_pass():
    def decline(x):
        raise Unsupported("not today")

    record = check("relu", decline)
    assert (record.status, record.cases_run, record.message) == ("unsupported", 0, "not today")
    assert check("relu", relu, kind="grad").status == "unsupported"
    assert check("relu", relu, only="no-such-case").status == "not_run"
    partly = check("relu", lambda x: relu(x) if x.size else decline(x))
    assert partly.cases_unsupported == check("relu", relu).cases_run - partly.cases_run > 0


def test_a_backend_s_limits_are_counted_and_can_be_lifted():
    def short_only(x):
        return relu(x) if x.size <= 100 else x

    limited = check("relu", short_only, limits={"max_elements": 100})
    assert (limited.status, limited.cases_left_out > 0) == ("passed", True)
    assert check("relu", short_only, limits={"max_elements": 100}, all_cases=True).status == "failed"
    shapes = set()
    check("relu", lambda x: shapes.add(x.shape) or relu(x), limits={"max_signatures": 2})
    assert len(shapes) == 3  # the one declared case, and two generated ones


def test_the_lengths_that_pass_are_recorded():
    record = check("relu", lambda x: relu(x) if x.shape[-1:] <= (128,) else x)
    assert min(length for length, passed in record.lengths["axis1"] if not passed) == 129


def test_error_cases_need_the_right_exception():
    def raises(kind):
        def kernel(x, y):
            raise kind("no")

        return kernel

    assert_passes(check("add", raises(ValueError), kind="error"))
    assert reasons(check("add", raises(KeyError), kind="error")) == {"wrong_error"}
    assert reasons(check("add", lambda x, y: x, kind="error")) == {"no_error"}
    assert_passes(check("add", raises(KeyError), kind="error", limits={"errors": {ValueError: KeyError}}))


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("reference: x.no_such_thing", "rejects every generated case (AttributeError"),
        ("reference: x[5]\ncases: {short: {inputs: {x: [1, 2]}}}", "fails on case 'short'"),
        ("reference: x + 1\ncases: {off: {inputs: {x: [1]}, expect: [3]}}", "does not reproduce `expect`"),
    ],
)
def test_a_broken_reference_is_the_spec_s_fault(tmp_path, rest, cause):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x]\n" + rest)
    record = check(spec, lambda x: x)
    assert (record.status, cause in record.message) == ("spec_error", True)
    assert cause in str(lint(spec, Settings())[0])


def topk_with(choose):
    def topk(x, *, k, axis, largest):
        order = choose(np.moveaxis(x, axis, -1), largest)[..., :k]
        indices = np.moveaxis(order, -1, axis)
        return np.take_along_axis(x, indices, axis), indices

    return topk


def last_of_ties(rows, largest):
    if largest:
        return np.argsort(rows, stable=True)[..., ::-1]
    return rows.shape[-1] - 1 - np.argsort(rows[..., ::-1], stable=True)


def test_a_convention_that_looks_at_the_result_takes_any_order_of_ties():
    record = check("topk", topk_with(last_of_ties))
    assert_passes(record)
    assert record.conventions
    assert reasons(check("topk", topk_with(last_of_ties), only="ties*", strict=True)) == {"convention"}


def test_it_does_not_take_one_tied_element_twice():
    def first_match(rows, largest):
        ordered = np.take_along_axis(rows, last_of_ties(rows, largest), -1)
        return (ordered[..., None] == rows[..., None, :]).argmax(-1)

    assert reasons(check("topk", topk_with(first_match), only="ties,largest=true")) == {"value"}


def test_a_gradient_floor_for_one_input_excuses_nothing_in_another():
    def backward(dout, x, weight, bias, *, eps):
        scale = 1 / np.sqrt(x.var(-1, keepdims=True, dtype=np.float64) + eps)
        normal, pulled = (x - x.mean(-1, keepdims=True, dtype=np.float64)) * scale, dout * weight.astype(np.float64)
        by_x = scale * (pulled - pulled.mean(-1, keepdims=True) - normal * (pulled * normal).mean(-1, keepdims=True))
        gradients = by_x, (dout * normal).sum(0), 1.04 * dout.sum(0, dtype=np.float64)
        return tuple(each.astype(x.dtype) for each in gradients)

    record = check("layer_norm", lambda x: x, backward, "float16", only="long-positive-batch0")
    assert [failure.message.split(":")[0] for failure in record.failures] == ["gradient of bias"]


def test_the_mean_of_two_middles_may_not_overflow_but_a_sum_may():
    def halved_sum(x, *, axis, keepdims):
        return x.sum(axis, keepdims=keepdims) / np.float32(2)

    assert reasons(check("median", halved_sum, only="largest-axis1-2")) == {"inf"}
    record = check("mean", halved_sum, only="largest-axis1-2")
    assert (record.cases_run, record.cases_dropped) == (0, 1)


def test_the_gradients_of_two_large_equal_inputs_add_up():
    def from_the_result(dout, x, *, axis, keepdims):
        return dout[..., None] * np.exp(x - np.logaddexp.reduce(x, axis, keepdims=True))

    assert_passes(check("logsumexp", lambda x: x, from_the_result, only="offset-axis1-2"))
    assert reasons(check("logsumexp", lambda x: x, from_the_result, only="large-equal-axis1-2")) == {"value"}


def test_a_backend_that_takes_few_shapes_gets_the_telling_ones():
    shapes = set()
    check("softmax", lambda x, *, axis: shapes.add(x.shape) or x, limits={"max_signatures": 7})
    assert {0, 1, 2, 4099, 65539} <= {shape[-1] for shape in shapes}


@pytest.mark.parametrize(("dtype", "steps"), [("float32", {1, 2, 3}), ("float64", {1})])
def test_a_backend_that_takes_few_shapes_gets_every_declared_case_in_one_dtype(tmp_path, dtype, steps):
    cases = "cases: {steps: {sweep: {step: [1, 2, 3]}, generate: false}}"
    spec = spec_from(
        tmp_path, f"op: skip\ninputs: {{x: {{shape: [n]}}}}\nattrs: {{step: 1}}\nreference: x[::step]\n{cases}"
    )
    seen = set()

    def kernel(x, *, step):
        seen.add(step)
        return x[::step]

    check(spec, kernel, dtype=dtype, only="steps*", limits={"max_signatures": 1})
    assert seen == steps


def test_a_product_may_be_flushed_before_it_rounds_up_to_the_smallest_normal():
    def flushing(x, y):
        product = x.astype(np.longdouble) * y
        return np.where(np.abs(product) < np.finfo(x.dtype).tiny, 0, x * y)

    assert_passes(check("multiply", flushing, dtype="float64", only="edge-values"))


def test_a_float16_sum_over_an_outer_axis_must_not_overflow_before_its_mean(tmp_path):
    spec = spec_from(tmp_path, "op: loss\ninputs: {x: {shape: [n, d]}}\nreference: np.ptp(x, axis=1).mean()")

    def loss(x):
        with np.errstate(all="ignore"):
            return np.float16(np.float16(np.ptp(x.astype("float32"), axis=1).sum()) / np.float32(len(x)))

    assert "scale-300-n-4099" in failing(check(spec, loss, dtype="float16"))


@pytest.mark.parametrize(("seed", "case"), [(9, "lowest-k-2"), (10, "largest-k-2")])
def test_a_product_may_overflow_before_it_cancels(seed, case):
    def unfused(x, y):
        return (x[..., None] * y).sum(-2)

    record = check("matmul", unfused, seed=seed, only=case)
    assert record.status == "passed" and record.elements_undecided
    assert check("matmul", lambda x, y: np.nan_to_num(unfused(x, y), posinf=0, neginf=0), seed=seed, only=case).failures
    assert check("matmul", lambda x, y: unfused(x, y) * np.inf, seed=seed, only=case).failures


def test_a_kernel_s_warning_is_shown_once_in_a_check():
    def kernel(x):
        warnings.warn("this is slow", stacklevel=1)
        return relu(x)

    with pytest.warns(UserWarning, match="this is slow") as shown:
        assert check("relu", kernel, effort="quick").cases_run > 5
    assert len(shown) == 1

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

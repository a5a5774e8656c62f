"""`optest.check` with NumPy functions, which need no framework."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

import optest
from optest.api import session

X, W = (np.random.default_rng(0).normal(size=shape).astype("float32") for shape in ((4, 16), (16,)))


@pytest.fixture(autouse=True)
def outside_the_report(monkeypatch):
    monkeypatch.setattr(session, "providers", session.providers[:1])


def check(*args, **options):
    return optest.check(*args, **{"effort": "quick", **options})


def scale(x, weight, factor=2.0):
    return x * weight * factor


def softmax(x):
    exps = np.exp(x.astype(np.float32) - x.max(-1, keepdims=True, initial=-np.inf))
    return (exps / exps.sum(-1, keepdims=True, dtype=np.float32)).astype(x.dtype)


def test_a_right_kernel_gives_the_outcome_and_the_report(tmp_path):
    outcome = check(lambda x, w, factor: w * factor * x, scale, (X, W), {"factor": 0.3}, report=tmp_path)
    (record,) = json.loads((tmp_path / "results.json").read_text())["results"]
    assert (record["op"], record["dtype"], record["status"]) == ("scale", "float32", "passed")
    assert outcome.records[0].cases_run > 10


def test_a_fault_past_the_examples_sizes_is_found_and_shrunk():
    def short(x):
        return x[:, :20].sum(1)

    with pytest.raises(AssertionError, match="20 passes, 21 fails") as failure:
        check(short, lambda x: x.sum(1), (X,))
    assert "pytest tests/api/test_check.py::test_a_fault_past" in str(failure.value)
    assert check(short, lambda x: x.sum(1), (X,), shapes={"x": "m n"}, requires="n <= 20")


def test_the_example_is_a_case_with_its_own_values_and_layout():
    def kernel(x):
        return x + (x.flags.f_contiguous and np.array_equal(x, X.T))

    with pytest.raises(AssertionError, match="output/example"):
        check(kernel, lambda x: x + 0, (X.T,))


def test_a_cast_inside_the_reference_does_not_round():
    def kernel(x):
        return np.float32(x.astype(np.float64) * 1.1 - x)

    def reference(x):
        x = x.astype(np.float32)
        return x * np.float32(1.1) - x

    assert check(kernel, reference, (X,), requires="finite")


def test_finfo_describes_the_dtype_under_test():
    def floored(x):
        return np.maximum(x, np.finfo(x.dtype).eps)

    assert check(floored, floored, (X,), dtypes=[np.float16, "fp32"])


def test_an_output_has_the_references_dtype_and_other_inputs_keep_theirs():
    half = X.astype("float16")
    assert check(scale, scale, (half, W))
    with pytest.raises(AssertionError, match="dtype"):
        check(lambda x, w: scale(x, w).astype(x.dtype), scale, (half, W))


def test_nested_arguments_and_results():
    def reference(pair, options):
        return {"sum": pair[0] + pair[1] * options["by"], "nothing": None, "first": -pair[0]}

    def kernel(pair, options):
        return {"first": -pair[0], "sum": pair[0] + pair[1] * options["by"]}

    assert check(kernel, reference, ([X, W], {"by": 3}))


def test_a_write_must_match_the_references_or_be_declared():
    def add(x, total):
        total += x

    def doubled(x):
        x *= 2
        return x

    assert check(lambda x, total: np.add(total, x, out=total), add, (0 * X, X))
    with pytest.raises(AssertionError, match="total"):
        check(lambda x, total: total + x, add, (0 * X, X))
    assert check(doubled, lambda x: 2 * x, (X,), overwrites=["x"])
    with pytest.raises(AssertionError, match="changed its input x"):
        check(doubled, lambda x: 2 * x, (X,))


def test_a_view_is_fair_just_where_the_reference_gives_one():
    assert check(np.ravel, np.ravel, (X,))
    assert check(lambda x: x.T.reshape(-1), lambda x: x.T.reshape(-1), (X,))
    with pytest.raises(AssertionError, match="shares memory"):
        check(lambda x: x, lambda x: x.copy(), (X,))


def test_declared_precision_is_allowed_for():
    def coarse(x):
        return x.astype("bfloat16").astype("float32") * 3

    with pytest.raises(AssertionError):
        check(coarse, lambda x: x * 3, (X,))
    assert check(coarse, lambda x: x * 3, (X,), precision={"compute": "bfloat16"})


def test_a_bundled_op_keeps_the_examples_rank_and_attrs():
    def kernel(x, axis):
        assert (x.ndim, axis) == (2, 0)
        return softmax(x.T).T

    assert check(kernel, "softmax", (X,), {"axis": 0})
    with pytest.raises(AssertionError):
        check(lambda x, axis: softmax(x), "softmax", (X,), {"axis": 0})
    assert check(np.concatenate, "concat", ([X, X[:2]],))


def test_a_kernel_that_declines_everything_is_no_pass():
    def kernel(x):
        raise optest.Unsupported("not today")

    with pytest.raises(AssertionError, match=r"(?s)not today.*NOTHING WAS CHECKED"):
        check(kernel, softmax, (X,))


def test_an_input_that_cannot_be_drawn_is_named():
    outcome = check(np.linalg.cholesky, np.linalg.cholesky, (np.eye(4) + 0.1,))
    assert "refuses drawn values for a" in repr(outcome)


@pytest.mark.parametrize(
    ("call", "options", "cause"),
    [
        ((scale, scale, (X, W[:3])), {}, "The reference raises on the example: ValueError: operands could not"),
        ((scale, scale, (X, W)), {"shapes": {"wieght": "d"}}, "array arguments are x, weight. Did you mean"),
        ((scale, scale, (X, W)), {"shapes": {"x": "d"}}, "gives x as 'd', but in the example it is (4, 16)"),
        ((scale, scale, (X, W)), {"shapes": {"x": "d d"}}, "it is 16, and d is 4 elsewhere"),
        ((scale, scale, (X, W)), {"shapes": {"x": "m d+"}}, "no name or formula"),
        ((scale, scale, (X, W)), {"requires": "d % 8 == 0"}, "uses 'd'"),
        ((scale, scale, (X, W)), {"requires": "x.shape[1] == 8"}, "The example does not meet"),
        ((scale, scale, (X, W)), {"overwrites": ["w"]}, "not 'w'"),
        ((scale, scale, (X, W)), {"dtypes": ["float33"]}, "Unknown dtype"),
        ((scale, scale, (X, W)), {"grad": ["x"]}, "NumPy has no autodiff"),
        ((scale, scale, X), {}, "`args` must be a tuple"),
        ((scale, scale, (1.0, 2.0)), {}, "holds no NumPy, torch or JAX array"),
        ((scale, X, (X, W)), {}, "must be a function"),
        ((softmax, "sofmax", (X,)), {}, "Did you mean 'softmax'"),
        ((softmax, "softmax", (X,), {"dim": 0}), {}, "no further 'dim'"),
        ((softmax, lambda x: None, (X,)), {}, "nothing to check"),
        ((softmax, lambda x: x * np.random.rand(), (X,)), {}, "draws random numbers"),
        ((softmax, lambda x: x.view(np.int32), (X,)), {}, "bits of a float"),
    ],
)
def test_a_bad_call_gets_one_line(call, options, cause):
    with pytest.raises(optest.UsageError, match=re.escape(cause)) as error:
        check(*call, **options)
    assert "\n" not in str(error.value)


@pytest.mark.slow
def test_results_join_pytests_report(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import numpy as np, optest\n"
        "def test_negative():\n"
        "    optest.check(lambda x: 0 * x, np.negative, (np.ones(3),))\n"
    )
    command = [sys.executable, "-m", "pytest", "--optest-report", "out", "--optest-effort", "quick"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, "1 failed" in run.stdout.splitlines()[-1]) == (1, True), run.stdout
    (record,) = json.loads((tmp_path / "out" / "results.json").read_text())["results"]
    assert (record["backend"], record["op"], record["status"]) == ("test_negative", "negative", "failed")
    assert any(failure.get("smallest") for failure in record["failures"])

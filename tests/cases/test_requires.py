"""A kernel is checked inside its precondition, and never called outside it."""

import unittest

import numpy as np
import pytest

import optest
from optest.audit.hunt import audit
from optest.errors import UsageError
from optest.harness.settings import Settings
from optest.spec import catalogue
from tests.harness.support import spec_from

WIDTHS = "d in (64, 128) and contiguous"
NORM = """
op: norm
inputs: {x: {shape: [rows, d]}, weight: {shape: [d]}}
attrs: {eps: 1e-6}
reference: x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * weight
"""


def norm(x, weight, eps):
    wide = x.astype(np.float64)
    return (wide / np.sqrt(np.mean(wide * wide, axis=-1, keepdims=True) + eps) * weight).astype(x.dtype)


def run(op, kernel, requires, **options):
    backend = optest.Backend("mine")
    backend.kernel(catalogue.select([str(op)])[0][0].op, requires=requires)(kernel)
    return optest.run(op, backend, **{"dtypes": "float32", "checks": "output", **options})


@pytest.mark.parametrize("bundled", [True, False])
def test_two_widths_and_contiguous_still_give_many_cases_and_catch_a_wrong_eps(tmp_path, bundled):
    op = "rms_norm" if bundled else spec_from(tmp_path, NORM).path
    seen = set()

    def right(x, weight, *, eps):
        seen.add((x.shape[-1], x.flags.c_contiguous and weight.flags.c_contiguous))
        return norm(x, weight, eps)

    outcome = run(op, right, WIDTHS)
    (record,) = outcome.records
    assert (record.status, record.requires, seen) == ("passed", WIDTHS, {(64, True), (128, True)})
    assert record.cases_run >= 50
    assert f"checked only where {WIDTHS}" in repr(outcome)
    assert run(op, lambda x, weight, *, eps: norm(x, weight, 10 * eps), WIDTHS, effort="quick").failures


@pytest.mark.parametrize(
    ("op", "requires", "holds"),
    [
        ("softmax", "x.ndim == 2 and x.shape[-1] % 48 == 0 and finite", lambda x, **_: x.shape[1] % 48 == 0),
        ("softmax", "axis == -1 and x.shape[-1] <= 2**10", lambda x, axis: axis == -1 and x.shape[-1] <= 1024),
        ("linear", "bias is None and k == 2 * n", lambda x, w, bias: bias is None and w.shape[1] == 2 * len(w)),
        ("linear", "(k, n) in [(96, 40), (40, 96)]", lambda x, w, bias: w.shape in [(96, 40), (40, 96)]),
        ("attention", "d == dv == 64 and keys % 16 == 0 and causal", lambda q, k, v, m, causal, scale: causal),
        ("concat", "all(x.ndim == 2 for x in xs)", lambda xs, axis: all(x.ndim == 2 for x in xs)),
    ],
)
def test_the_kernel_is_called_only_inside(op, requires, holds):
    from optest_backends.numpy import backend as right

    calls = []

    def kernel(*inputs, **attrs):
        finite = "finite" not in requires or np.isfinite(inputs[0]).all()
        calls.append(finite and holds(*inputs, **attrs))
        return right._forward[op][-1].function(*inputs, **attrs)

    outcome = run(op, kernel, requires)
    assert outcome, outcome
    assert len(calls) >= 50
    assert all(calls)


def test_a_backward_has_its_forwards_requirement_and_a_kernel_its_backends():
    backend, widths = optest.Backend("mine", requires="x.ndim == 1 and x.shape[0] % 8 == 0 and contiguous"), set()

    @backend.grad("negative")
    def backward(dout, x):
        widths.add((x.ndim, x.size % 8, dout.flags.c_contiguous))
        return -dout

    assert optest.run("negative", backend, dtypes="float32", checks="grad")
    assert widths == {(1, 0, True)}
    backend.kernel("negative", requires="x.shape == (5,)")(np.negative)
    assert optest.run("negative", backend, dtypes="float32", checks="grad").records[0].requires == "x.shape == (5,)"


@pytest.mark.parametrize(
    ("requires", "message"),
    [
        ("width == 64", "uses 'width', which the spec of rms_norm does not have"),
        ("contigous", "Did you mean 'contiguous'?"),
        ("1 < 2", "names nothing in the spec"),
        ("d > 8 and d < 4", "is met by no case"),
        ("x.size == 8", "AttributeError"),
    ],
)
def test_a_bad_requirement_is_an_error_with_its_place(requires, message):
    outcome = run("rms_norm", norm, requires, effort="quick")
    assert outcome.exit_status == 2
    assert message in repr(outcome)
    assert "test_requires.py:" in repr(outcome)


@pytest.mark.parametrize("requires", ["d = 64", "", lambda d: True])
def test_what_is_no_expression_is_refused_at_once(requires):
    with pytest.raises(UsageError, match="Python expression"):
        optest.Backend("mine", requires=requires)


def test_repro_and_shrinking_stay_inside(project):
    project.write("specs/norm.yaml", NORM)
    project.write(
        "mine.py",
        """
        import os
        import numpy as np
        from optest import Backend
        backend = Backend("mine")

        @backend.kernel("norm", requires="d % 48 == 0 and d > 0")
        def norm(x, weight, *, eps):
            if x.shape[1] % 48:
                open("outside", "w").close()
            return x / np.sqrt(np.mean(x[:, :96] ** 2, axis=-1, keepdims=True) + eps) * weight
        """,
    )

    def repro(case):
        return project.finish(project.start("optest", "repro", f"mine/norm/float32/output/{case}", "-b", "mine.py"))

    ran = repro("ordinary@d=960")
    assert (ran.status, "96 passes, 144 fails" in ran.output) == (1, True), ran.output
    assert repro("ordinary").status == 5
    assert not (project.folder / "outside").exists()


def test_the_audit_uses_only_cases_inside(tmp_path):
    spec = spec_from(tmp_path, NORM + "tolerance: {rtol: 0.1, atol: 0}")
    backend = optest.Backend("mine", requires="d == 24 and contiguous")
    survivors = audit(spec, ["float32"], Settings(effort="quick"), backend).survivors
    assert survivors
    assert all("weight float32 (24,)" in survivor.evidence for survivor in survivors)


def test_an_op_test_outside_is_skipped():
    backend = optest.Backend("mine")
    backend.kernel("rms_norm", requires=WIDTHS)(norm)

    def result(width):
        class Test(optest.OpTest):
            backends, op_type = (backend,), "rms_norm"

            def runTest(self):
                self.inputs = {"x": np.ones((2, width), "float32"), "weight": np.ones(width, "float32")}
                self.outputs = {"out": norm(*self.inputs.values(), 1e-6)}
                self.check_output()

        outcome = unittest.TestResult()
        Test().run(outcome)
        return outcome.wasSuccessful(), len(outcome.skipped)

    assert (result(64), result(65)) == ((True, 0), (True, 1))

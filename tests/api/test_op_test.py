import subprocess
import sys
import unittest

import numpy as np
import pytest

from optest import Backend, OpTest, Ragged
from optest.api import session
from optest.errors import UsageError

RNG = np.random.default_rng(0)
X = RNG.random((4, 4)).astype("float32")
BOUNDS = {"min": 0.1, "max": 0.7}


@pytest.fixture(autouse=True)
def outside_the_report(monkeypatch):
    monkeypatch.setattr(session, "providers", session.providers[:1])


def make(op, inputs, outputs=None, attrs=None, backends=("numpy",)):
    test = OpTest()
    test.op_type, test.inputs, test.outputs, test.attrs, test.backends = op, inputs, outputs or {}, attrs, backends
    return test


def backend_of(op, forward=None, backward=None):
    backend = Backend("mine")
    if forward:
        backend.kernel(op)(forward)
    if backward:
        backend.grad(op)(backward)
    return [backend]


def clip(x, *, min, max):
    return np.clip(x, min, max)


@pytest.mark.parametrize("shape", [(4, 4), (8, 16, 8)])
@pytest.mark.parametrize("limit", [None, 0.006])
def test_clip_passes_with_inputs_on_its_bounds(shape, limit):
    x = RNG.random(shape).astype("float32")
    x.flat[:2] = 0.1, 0.7
    test = make("clip", {"X": x}, {"Out": np.clip(x, 0.1, 0.7)}, BOUNDS)
    assert test.check_output() is None
    assert test.check_grad(["X"], ["Out"], max_relative_error=limit) is None


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_wrong_stated_output_fails_a_right_kernel(dtype):
    out = np.clip(X.astype(dtype), 0.1, 0.7)
    out[1, 2] += 0.01
    test = make("clip", {"X": X.astype(dtype)}, {"Out": out}, BOUNDS)
    with pytest.raises(AssertionError, match=r"worst at \[1, 2\]"):
        test.check_output()
    test.check_output(atol=0.02)
    with pytest.raises(AssertionError, match=r"atol=0\.005"):
        test.check_output(atol=0.005)


def test_a_zero_gradient_fails():
    backends = backend_of("clip", clip, lambda dout, x, **_: np.zeros_like(x))
    with pytest.raises(AssertionError, match="gradient of x"):
        make("clip", {"X": X}, attrs=BOUNDS, backends=backends).check_grad(["X"], "Out")


def test_a_stated_gradient_limit_is_used_as_stated():
    backends = backend_of("tanh", np.tanh, lambda dout, x: dout / np.cosh(x) ** 2 * np.float32(1.003))
    test = make("tanh", {"X": X}, backends=backends)
    test.check_grad(["X"], "Out", max_relative_error=0.006)
    for limit in (0.001, None):
        with pytest.raises(AssertionError):
            test.check_grad(["X"], "Out", max_relative_error=limit)


def test_ragged_inputs_and_outputs():
    x = RNG.random((5, 2)).astype("float32")
    inputs = {"X": (x, [[2, 0, 3]]), "Offset": np.array([[1], [0], [1]]), "Length": np.array([[1], [0], [2]])}
    test = make("sequence_slice", inputs, {"Out": (x[[1, 3, 4]], [[1, 0, 2]])})
    test.check_output()
    test.check_grad(["X"], "Out")
    test.outputs = {"Out": Ragged(x[[1, 3, 4]], [[1, 2]])}
    with pytest.raises(AssertionError, match="lod"):
        test.check_output()


def test_several_outputs_by_name():
    x = np.array([1.0, 3.0, 2.0])
    test = make("topk", {"X": x}, {"Indices": np.array([1, 2]), "Values": np.array([3.0, 2.0])}, {"K": 2})
    test.check_output()
    test.check_grad("X", "Values")
    test.outputs["Indices"] = np.array([2, 1])
    with pytest.raises(AssertionError, match="indices"):
        test.check_output()


def test_a_long_float32_sum_needs_no_tolerance():
    x = RNG.standard_normal((8, 4096)).astype("float32")
    right = backend_of("sum", lambda x, **_: np.cumsum(x, axis=-1)[:, -1])
    make("sum", {"X": x}, {"Out": x.astype("float64").sum(-1)}, {"axis": -1}, right).check_output()
    short = backend_of("sum", lambda x, **_: x[:, 1:].sum(-1))
    with pytest.raises(AssertionError):
        make("sum", {"X": x}, {"Out": x.sum(-1)}, {"axis": -1}, short).check_output()


def test_an_op_with_no_spec_is_differentiated_through_its_own_kernel():
    def cube(x):
        return x**3

    test = make("cube", {"X": X}, {"Out": X * X * X}, backends=backend_of("cube", cube, lambda d, x: 3 * d * x * x))
    test.check_output()
    test.check_grad(["X"], "Out")
    test.backends = backend_of("cube", cube, lambda d, x: 2 * d * x * x)
    with pytest.raises(AssertionError):
        test.check_grad(["X"], "Out")


def test_unsupported_is_a_skip_not_a_pass():
    with pytest.raises(unittest.SkipTest, match="no backward"):
        make("clip", {"X": X}, attrs=BOUNDS, backends=backend_of("clip", clip)).check_grad(["X"], "Out")


def test_a_misspelt_name_is_refused():
    with pytest.raises(UsageError, match="Did you mean 'min'"):
        make("clip", {"X": X}, {"Out": X}, {"minn": 0}).check_output()


def test_it_runs_under_plain_unittest(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import numpy as np\n"
        "from optest import OpTest\n"
        "class TestRelu(OpTest):\n"
        "    def setUp(self):\n"
        "        self.op_type, self.inputs = 'relu', {'X': np.array([-1.0, 2.0])}\n"
        "        self.outputs = {'Out': np.array([0.0, 3.0])}\n"
        "    def test_output(self): self.check_output()\n"
        "    def test_grad(self): self.check_grad(['X'], 'Out')\n"
    )
    done = subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, capture_output=True, text=True)
    assert "Ran 2 tests" in done.stderr
    assert "FAILED (failures=1)" in done.stderr
    assert "got 2.0, expected 3.0" in done.stderr

"""Uses each public name as the first release documents it. It exits with 0 if all is as it was then."""

import unittest

import numpy as np

import optest
from optest import Backend, OpTest, Ragged, Unsupported

backend = Backend("mine", arrays="numpy", device=None, versions={"mine": "1.0"}, max_elements=2000, healthy=None)


@backend.kernel("negative", ["float32"])
def negative(x):
    if x.ndim > 4:
        raise Unsupported("too many axes")
    return -x


@backend.grad("negative")
def negative_grad(dout, x):
    return -dout


class TestNegative(OpTest):
    backends = (backend, "numpy")

    def setUp(self):
        x = np.linspace(-1, 1, 6, dtype="float32").reshape(2, 3)
        self.op_type, self.inputs, self.attrs, self.outputs = "negative", {"X": x}, {}, {"Out": -x}

    def test_both(self):
        self.check_output(atol=0, rtol=0)
        self.check_grad(["X"], "Out", max_relative_error=0.006)


if __name__ == "__main__":
    assert Ragged(np.zeros((3, 1)), [(2, 1)]).lod == [[2, 1]]
    outcome = optest.run("negative", backend, dtypes=["float32"], seed=3, strict=False)
    assert (bool(outcome), outcome.ok, outcome.exit_status, outcome.failures) == (True, True, 0, [])
    assert [(each.check, each.status) for each in outcome.records] == [("output", "passed"), ("grad", "passed")]
    assert outcome.records[0].cases_unsupported > 0 < outcome.records[0].cases_left_out
    assert outcome.results.environment.seed == 3
    unittest.main()

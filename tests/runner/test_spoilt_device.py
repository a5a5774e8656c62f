"""A stand-in for CUDA's sticky errors: after a bad address or a device assertion, every call in the process fails."""

import pytest

import optest
from optest.backend.discovery import load_backend
from tests.project import SPEC

DEVICE = """
    error = ""

    def launch(x, fault=""):
        global error
        error = error or fault
        if error:
            raise RuntimeError(f"CUDA error: {error}")
        return 2 * x
"""
KERNELS = """
    import device
    from optest import Backend

    options = {"healthy": lambda: not device.error, "errors": {ValueError: RuntimeError}}
    backend, other = Backend("mine", **options), Backend("other", **options)
    for each in (backend, other):
        each.kernel("c_right")(device.launch)
    other.kernel("a_illegal")(device.launch)
    backend.kernel("a_illegal")(lambda x: device.launch(x, "an illegal memory access" * (x.size == 3)))
    backend.kernel("b_asserts")(lambda x: device.launch(x, "device-side assert" * (x.ndim == 2)))
"""
BAD_ARGUMENTS = """\
  refused: {inputs: {x: {shape: [2, 2]}}, raises: ValueError}
  accepted: {inputs: {x: {shape: [2, 2, 2]}}, raises: ValueError}
"""
OP_TEST = """
    import numpy as np
    from optest import OpTest

    class TestFirst(OpTest):
        def test_it(self):
            x = np.ones(3, "float32")
            self.op_type, self.inputs, self.outputs = "a_illegal", {"X": x}, {"Out": 2 * x}
            self.check_output()
"""
BLAMED = ["mine/a_illegal/float32/output/second", "mine/b_asserts/float32/error/accepted"]


@pytest.fixture
def sticky(project):
    project.write("device.py", DEVICE)
    project.write("mine.py", KERNELS)
    project.spec("a_illegal")
    project.spec("c_right")
    project.write("specs/b_asserts.yaml", SPEC.format(op="b_asserts", dtypes="float32") + BAD_ARGUMENTS)
    return project


def blamed(ran):
    return sorted(failure["id"] for record in ran.results["results"] for failure in record["failures"])


PYTEST = (
    "--optest-backend=mine.py",
    "--optest-backend=mine.py:other",
    "--optest-check=output,error",
    "--optest-report=reports",
)


@pytest.mark.parametrize("command", [pytest.param("run", marks=pytest.mark.slow), "pytest"])
def test_it_costs_one_case_and_blames_nobody_else(sticky, command):
    if command == "run":
        ran = sticky.run("specs", "-b", "mine.py", "-b", "mine.py:other", "--check", "output,error")
    else:
        ran = sticky.pytest("specs", *PYTEST)
    # The spoilt device would have refused the second error case, and so have passed it.
    assert blamed(ran) == BLAMED, ran.output
    assert "not_run" not in ran.statuses.values()
    assert ran.records["mine/a_illegal/float32/output"]["cases_run"] == 3
    assert ran.statuses["other/a_illegal/float32/output"] == ran.statuses["mine/c_right/float32/output"] == "passed"


@pytest.mark.slow
def test_an_op_test_that_spoils_it_is_the_only_one_blamed(sticky):
    sticky.write("a_test.py", OP_TEST)
    ran = sticky.pytest("a_test.py", "specs/c_right.yaml", *PYTEST)
    assert blamed(ran) == ["mine/a_illegal/float32/output/TestFirst.test_it"], ran.output
    assert ran.statuses["other/a_illegal/float32/output"] == "not_run"
    assert ran.statuses["mine/c_right/float32/output"] == "passed"


def test_with_no_other_process_the_later_checks_do_not_run(sticky):
    outcome = optest.run("specs", [load_backend("mine.py"), load_backend("mine.py:other")], checks="output")
    assert [failure.id for failure in outcome.failures] == BLAMED[:1]
    later = [record for record in outcome.records if not record.failures]
    assert {(record.status, record.message) for record in later} == {
        ("not_run", f"{BLAMED[0]} left the device unusable in this process")
    }

"""Triton with no GPU. The interpreter takes over its process, so whatever needs it runs in another."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from optest.triton.state import STATE
from optest.triton.work import Meter, TooManySteps, spend

HERE = Path(__file__).parent


def needs(*packages):
    missing = [name for name in packages if not find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def assert_tests_pass(*arguments):
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@needs("torch", "triton")
def test_kernels_in_the_interpreter():
    assert_tests_pass(HERE / "interpreted.py")


def test_importing_the_harness_imports_neither_triton_nor_torch():
    code = "import sys, optest.harness.check, optest.triton; print(*{'torch', 'triton'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def fits(meter, steps, bounded=True):
    try:
        with meter.case(bounded=bounded):
            spend(steps)
    except TooManySteps:
        return False
    return True


def test_cheap_cases_save_steps_for_costly_ones():
    meter = Meter("normal")
    assert fits(meter, 2000)
    assert not fits(meter, 2000)
    assert 0 < sum(fits(meter, 300) for _ in range(5)) < 5
    assert all(fits(meter, 1) for _ in range(60))
    assert all(fits(meter, 300) for _ in range(5))
    assert not fits(meter, 2000)
    assert fits(meter, 10**6, bounded=False)
    assert STATE.step_limit is None


def test_a_case_is_left_out_even_if_the_kernel_falls_back():
    with pytest.raises(TooManySteps), Meter("quick").case(bounded=True):
        try:  # noqa: SIM105
            spend(10**6)
        except Exception:
            pass


BACKEND = """
import optest

backend = optest.Backend("mine", arrays="torch", device="cuda")
backend.kernel("matmul", dtypes=["bfloat16"], requires="x.ndim == y.ndim == 2")(matmul)
"""


@needs("torch", "triton")
@pytest.mark.slow
def test_a_fault_of_one_config_is_found_and_written_as_a_script(tmp_path):
    right = (HERE.parents[1] / "examples/triton_kernel/matmul.py").read_text() + BACKEND
    kernels = tmp_path / "kernels.py"
    kernels.write_text(right.replace("tl.dot(left, right, total)", "tl.dot(left, right, total) + (ROWS == 128)"))

    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    options = "--backend", "kernels.py", "--interpret-triton"
    status, text = python("-m", "optest", "run", "matmul", "--case", "matrices", *options)
    assert status == 1 and "on Triton interpreter" in text and "config: _product(ROWS=128" in text, text
    case = "mine/matmul/bfloat16/output/matrices"
    status, text = python("-m", "optest", "repro", case, "--no-shrink", "--script", "script.py", *options)
    assert status == 1, text
    status, text = python("script.py")
    assert status == 1 and "Traceback" not in text, text
    kernels.write_text(right)
    assert python("script.py")[0] == 0


@needs("torch", "triton")
@pytest.mark.slow
def test_pytest_has_the_option(tmp_path):
    (tmp_path / "test_on.py").write_text("from optest import triton\nassert triton.interpreting()\ndef test(): pass")
    assert_tests_pass(tmp_path, "--optest-interpret-triton")

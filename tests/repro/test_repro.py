import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from optest.cli import main
from tests.project import Project, is_gone, wait_until

SOFTMAX = "mine/softmax/float32/output/long-axis1-4099"


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "it's my project"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("bugs.py"), folder / "kernels.py")
    monkeypatch.chdir(folder)
    return Project(folder)


def repro(*words):
    return CliRunner().invoke(main, ["repro", *words], catch_exceptions=False)


def run_script(**variables):
    command = [sys.executable, Path("bug.py").resolve()]
    return subprocess.run(command, env={**os.environ, **variables}, cwd="..", capture_output=True, text=True)


def assert_script_follows_the_bug(complaint=""):
    broken, fixed = run_script(), run_script(FIXED="1")
    assert broken.returncode != 0
    assert complaint in broken.stderr
    assert "Traceback" not in broken.stderr
    assert (fixed.returncode, fixed.stderr) == (0, "")


@pytest.mark.slow
def test_the_command_in_a_report_leads_to_the_smallest_case(project):
    ran = project.run("softmax", "--backend", "kernels.py", "--dtype", "float32", "--check", "output", "--seed", "3")
    line = next(line for line in ran.output.splitlines() if "optest repro" in line)
    found = project.finish(project.start(*shlex.split(line), "--script", "bug.py"))
    assert found.status == 1
    assert "x float32 (1025,)" in found.output
    assert "1,024 passes, 1,025 fails" in found.output
    text = Path("bug.py").read_text()
    assert "import optest" not in text and "from optest" not in text
    assert len(text) < 2500
    assert_script_follows_the_bug("expected 0.000975")


@pytest.mark.parametrize(
    ("case", "smallest", "complaint"),
    [
        ("softmax/bfloat16/grad/size-axis1-129", "32 passes, 33 fails", "gradient of x"),
        ("softmax/float32/error/axis_out_of_range,axis=2", "x float32 (1,) [0.0]; attrs: axis=2", "returned a result"),
        ("maximum/float32/grad/ties", "x float32 (1,)", "tied at"),
        ("log/float32/grad/ordinary", "x float32 (3,)", "gradient of x"),
        ("relu/float16/output/special-values", "x float16 (1,) [nan]", "expected nan"),
        ("abs/float64/output/transposed", "x float64 (2, 2) transposed", "wrong"),
        ("square/float32/output/ordinary", "x float32 (1,)", "changed an input"),
        ("sequence_reverse/int32/output/vectors", "lod [[0]]", "lod"),
        ("concat/float32/output/ordinary", "xs [float32 (1, 1) [0.0], float32 (1, 1) [1.0]]", "wrong"),
        ("floor/float32/output/halves", "x float32 (1,) [0.0]", "same memory"),
        ("trunc/float32/output/halves", "x float32 (1,) [0.0]", "wrong"),
        ("sin/float32/output/size-axis1-257", "128 passes, 129 fails", ""),
        ("cos/float32/output/size-axis1-16", "2 passes, 3 fails", "exit status 0"),
    ],
)
@pytest.mark.slow
def test_each_kind_of_failure_shrinks_and_gets_a_script(project, case, smallest, complaint):
    result = repro(f"mine/{case}", "--backend", "kernels.py", "--script", "bug.py")
    assert result.exit_code == 1, result.output
    assert smallest in result.output.partition("Smallest")[2]
    assert_script_follows_the_bug(complaint)


def test_a_hang_is_reported_and_shrunk(project, each_start_method):
    result = repro("mine/tan/float32/output/size-axis1-3", "-b", "kernels.py", "--timeout", "1", "--script", "bug.py")
    assert result.exit_code == 1
    assert "no answer in 1 seconds" in result.output
    assert "2 passes, 3 fails" in result.output
    assert_script_follows_the_bug("Timeout")


@pytest.mark.slow
def test_a_convention_fails_only_under_strict(project):
    words = ("mine/negative/float32/output/zeros", "--backend", "kernels.py", "--script", "bug.py")
    assert repro(*words).exit_code == 0
    assert not Path("bug.py").exists()
    assert repro(*words, "--strict").exit_code == 1
    assert_script_follows_the_bug("signs of zeros")


def test_a_kernel_that_keeps_state_does_not_pass(project):
    result = repro("mine/ceil/float32/output/halves", "--backend", "kernels.py")
    assert result.exit_code == 1
    assert "Fails after them" in result.output


def test_a_crash_in_an_earlier_case_is_named_and_not_blamed_on_this_one(project, each_start_method):
    result = repro("mine/cos/float32/output/empty-axis1", "--backend", "kernels.py")
    assert result.exit_code == 0
    assert "stopped that: the process exited with status 0" in result.output


def test_a_segfault_is_placed_in_the_kernel(project, each_start_method):
    project.spec("double")
    project.backend(double="segfault()")
    result = repro("mine/double/float32/output/second")
    assert result.exit_code == 1
    assert "SIGSEGV" in result.output
    assert "at mine.py:" in result.output


def test_a_hanging_kernel_does_not_outlive_the_command(project, each_start_method):
    project.spec("double")
    project.backend(double="hang()")
    process = project.start("optest", "repro", "mine/double/float32/output/second")
    pid = project.hanging_pid()
    process.kill()
    project.finish(process)
    wait_until(lambda: is_gone(pid))


@pytest.mark.parametrize("op", ["exp", "sqrt"])
def test_unsupported_is_no_pass(project, op):
    result = repro(f"mine/{op}/float32/output/ordinary", "--backend", "kernels.py")
    assert result.exit_code == 5
    assert "unsupported" in result.output


@pytest.mark.slow
def test_the_backend_comes_from_the_id_or_the_project(project):
    assert repro("numpy/relu/float32/output/ordinary").exit_code == 0
    assert "--backend" in repro(SOFTMAX).output
    project.write("pyproject.toml", '[tool.optest]\nbackends = ["numpy", "kernels.py"]')
    assert repro(SOFTMAX, "--no-shrink").exit_code == 1


@pytest.mark.parametrize(
    ("identity", "hint"),
    [
        ("numpy/softmax", "backend/op/dtype/check/case"),
        ("nupmy/softmax/float32/output/rows", "'numpy'"),
        ("numpy/sofmax/float32/output/rows", "'softmax'"),
        ("numpy/softmax/flaot32/output/rows", "'float32'"),
        ("numpy/softmax/float32/ouput/rows", "'output'"),
        ("numpy/softmax/float32/output/colums", "'columns'"),
        ("numpy/softmax/float32/output/TestSoftmax.test_output", "pytest -k 'TestSoftmax and test_output'"),
        ("numpy/no_spec/float32/output/TestMine.test_output", "pytest -k"),
    ],
)
def test_a_bad_id_gets_the_likely_name(project, identity, hint):
    result = repro(identity)
    assert result.exit_code == 2
    assert hint in result.output


def test_text_from_a_spec_stays_text(project):
    text = "\"\"\"'''\\n{print(1 / 0)} # é"
    project.write(
        "specs/echo.yaml",
        f"op: echo\ninputs: [x]\nattrs:\n  note: |\n    {text}\n    raise SystemExit(0)\nreference: x\n"
        f"outputs:\n  - |-\n    {text}\ncases: {{one: {{inputs: {{x: [1, 2]}}}}}}",
    )
    project.write(
        "echo.py",
        """
        import os, optest
        backend = optest.Backend("echo")
        backend.kernel("echo")(lambda x, note: x + (not os.environ.get("FIXED") and "SystemExit" in note))
        """,
    )
    result = repro("echo/echo/float32/output/one", "--script", "bug.py")
    assert result.exit_code == 1, result.output
    assert_script_follows_the_bug("wrong")


@pytest.mark.slow
def test_native_arrays_and_autograd(project):
    pytest.importorskip("jax")
    project.write(
        "native.py",
        """
        import os, jax, optest
        backend = optest.Backend("native", arrays="jax")
        cut = (lambda x: x) if os.environ.get("FIXED") else jax.lax.stop_gradient
        backend.kernel("square")(lambda x: x * cut(x))
        """,
    )
    result = repro("native/square/float32/grad/size-axis1-2", "--script", "bug.py")
    assert "x float32 (1,) [1.0]" in result.output
    assert_script_follows_the_bug("got 1.0, expected 2")

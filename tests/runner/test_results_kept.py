"""What a run must not lose or overwrite, and what it must not call OK."""

import os
import signal
import sys
import time

import pytest
from click.testing import CliRunner

import optest
from optest.cli import main
from optest.report import files
from tests.runner.test_run import doubler

ARGUMENTS = ("specs", "-b", "mine.py", "--check", "output")


def test_a_misspelt_kernel_for_an_op_that_was_asked_for_is_an_error(project):
    backend = optest.Backend("mine")
    backend.kernel("relu")(lambda x: x.clip(0))
    backend.kernel("sofmax")(lambda x, axis: x)
    options = {"dtypes": "float32", "checks": "output", "case": "ordinary"}
    outcome = optest.run(["relu", "softmax"], backend, **options)
    assert outcome.exit_status == 2 and not outcome.results.warnings
    assert outcome.results.errors == ["mine has a kernel for 'sofmax', which has no spec. Did you mean 'softmax'?"]
    assert optest.run("relu", backend, **options).ok


def test_a_narrowed_run_says_so_in_its_headline(project):
    project.spec("double")
    assert (
        "narrowed to the cases that match 'first'"
        in repr(optest.run("double", doubler(), case="first")).splitlines()[-1]
    )


@pytest.mark.parametrize("mistake", [{"specs": "duoble"}, {"case": "no-such"}, {"backends": "nunpy"}])
def test_a_run_that_finds_nothing_keeps_the_last_report(project, mistake):
    project.spec("double")
    options = {"specs": "double", "backends": doubler(factor=3), "report": "reports"}
    optest.run(**options)
    before = [path.read_bytes() for path in sorted(project.folder.glob("reports/*"))]
    assert not optest.run(**options | mistake)
    assert [path.read_bytes() for path in sorted(project.folder.glob("reports/*"))] == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "--junitxml", "mine.py"],
        ["run", "--markdown", "mine.py"],
        ["run", "--report", "."],
        ["report", "reports", "--junitxml", "mine.py"],
        ["repro", "mine/double/float32/output/first", "--script", "mine.py"],
    ],
)
def test_no_output_overwrites_another_kind_of_file(project, arguments):
    project.spec("double")
    for _ in range(2):
        optest.run("double", doubler(), report="reports", junitxml="out.junit", markdown="out.summary")
    theirs = [project.write(name, "# optest's user wrote this") for name in ("mine.py", "index.html")]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2 and "is not overwritten" in result.output
    assert {path.read_text() for path in theirs} == {"# optest's user wrote this"}


def test_the_report_does_not_follow_a_kernel_to_another_folder(project):
    project.spec("double")
    backend = optest.Backend("mine")
    backend.kernel("double")(lambda x: os.chdir(project.folder / "specs") or 2 * x)
    assert optest.run("double", backend, report="reports")
    assert (project.folder / "reports/results.json").exists()


def test_failed_runs_only_what_failed_as_it_ran_before(project):
    for op in ("right", "wrong"):
        project.write(f"elsewhere/{op}.yaml", project.spec(op, "float32, float64").read_text())
    project.backend(right="pass", wrong="return x + (x.dtype == np.float32) + x")
    optest.run("elsewhere", "mine.py", seed=3, report="reports")
    again = optest.run(failed=True, report="reports")
    assert [(record.id, record.status) for record in again.records] == [("mine/wrong/float32/output", "failed")]
    assert again.results.environment.seed == 3
    mended = optest.Backend("mine")
    mended.kernel("wrong")(lambda x: 2 * x)
    outcome = optest.run(backends=mended, failed=True, report="reports")
    assert outcome and "narrowed to the checks that failed before" in repr(outcome)
    assert optest.run(failed=True, report="reports").exit_status == 5
    assert len(files.read("reports").results) == 1


def test_failed_needs_a_report(project):
    result = CliRunner().invoke(main, ["run", "--failed"])
    assert result.exit_code == 2 and "--failed needs the last run's report" in result.output


@pytest.mark.slow
def test_a_crash_keeps_the_failures_before_it_and_shows_its_inputs(project):
    project.spec("double")
    project.backend(extra="backend.kernel('double')(lambda x: segfault() if x.size == 3 else 2 * x + (x.size == 2))")
    wrong, crash = project.run(*ARGUMENTS).records["mine/double/float32/output"]["failures"]
    assert (wrong["reason"], crash["reason"]) == ("value", "crash")
    assert crash["inputs"].startswith("x float32 (3,)")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT"])
def test_a_signal_in_a_long_check_ends_the_run_within_a_second_with_its_report(project, name):
    project.spec("a")
    project.spec("b")
    project.backend(a="return 3 * x", b="hang()")
    process = project.start("optest", "run", *ARGUMENTS)
    project.hanging_pid()
    process.send_signal(getattr(signal, name))
    sent = time.time()
    assert project.finish(process).statuses == {"mine/a/float32/output": "failed", "mine/b/float32/output": "not_run"}
    assert (project.folder / "reports/results.json").stat().st_mtime - sent < 1


@pytest.mark.slow
def test_progress_names_the_case_that_a_long_check_has_reached(project):
    project.spec("double")
    project.backend(double="hang()")
    process = project.start("optest", "run", *ARGUMENTS)
    line = process.stdout.readline()
    process.terminate()
    project.finish(process)
    assert line.endswith("0 of 1 checks done, 0 failing; mine/double/float32/output: case 2, second\n")


def test_a_size_that_cannot_fit_is_refused_before_it_is_allocated(project):
    sizes = {"axis0": 10**6, "axis1": 10**6}
    backend = optest.Backend("mine")
    backend.kernel("abs")(abs)
    outcome = optest.run(
        "abs", backend, dtypes="float32", checks="output", effort="quick", sizes=sizes, max_elements=1e13
    )
    assert outcome.exit_status == 2
    assert "1,000,000,000,000 elements need about" in outcome.results.errors[0]

import os
import signal
from pathlib import Path

import pytest

from tests.project import Project, is_gone, wait_until

MISDEEDS = {
    "segv": "segfault()",
    "aborts": "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()",
    "exits": "sys.exit(0)",
    "vanishes": "os._exit(0)",
    "killed": "os.kill(os.getpid(), signal.SIGKILL)",
    "forks": "import posix; posix.fork() or hang(); time.sleep(0.1); os._exit(3)",
    "hangs": "hang()",
}
HARMLESS = {
    "prints": "print('noise from a kernel'); os.write(1, b'\\0\\0\\0\\1')",
    "reads": "assert sys.stdin.read() == ''",
    "slow": "time.sleep(0.3)",
    "wanders": "os.chdir(Path(__file__).parent / 'specs')",
    "zzz_last": "pass",
}


@pytest.fixture(scope="module")
def troubled(tmp_path_factory, start_variables):
    project = Project(tmp_path_factory.mktemp("troubled"), start_variables)
    for op in [*MISDEEDS, *HARMLESS]:
        project.spec(op)
    project.backend(**MISDEEDS, **HARMLESS)
    return project, project.run("specs", "--backend", "mine.py", "--check", "output", "--timeout", "3")


@pytest.mark.parametrize(
    ("op", "reason", "words"),
    [
        ("segv", "crash", "SIGSEGV"),
        ("segv", "crash", "at mine.py:9 in segfault"),
        ("aborts", "crash", "SIGABRT"),
        ("exits", "crash", "exit(0)"),
        ("vanishes", "crash", "status 0"),
        ("killed", "crash", "SIGKILL"),
        ("forks", "crash", "status 3"),
        ("hangs", "timeout", "3 seconds"),
    ],
)
def test_a_death_is_charged_to_the_running_case(troubled, op, reason, words):
    record = troubled[1].records[f"mine/{op}/float32/output"]
    (failure,) = record["failures"]
    assert (record["status"], record["cases_run"]) == ("crashed", 2 if reason == "timeout" else 3)
    assert failure["inputs"].startswith("x float32 (3,)")
    assert (failure["id"], failure["reason"]) == (f"mine/{op}/float32/output/second", reason)
    assert words in failure["message"]


def test_the_other_checks_pass_and_nothing_is_left_running(troubled):
    project, ran = troubled
    assert ran.status == 1
    assert [ran.statuses[f"mine/{op}/float32/output"] for op in HARMLESS] == ["passed"] * len(HARMLESS)
    assert "noise from a kernel" in ran.output
    assert "Traceback" not in ran.output
    assert is_gone(project.hanging_pid())


def test_dozens_of_crashes_cost_one_check_each(project, each_start_method):
    # Each spawned worker takes a second to start, so a few must do.
    count = 32 if os.environ["OPTEST_START_METHOD"] == "fork" else 3
    ops = {f"op{number}": "os._exit(1)" if number % 4 else "pass" for number in range(count)}
    for op in ops:
        project.spec(op, "float32, float64")
    project.backend(**ops)
    ran = project.run("specs", "--backend", "mine.py", "--check", "output", "-n", "2")
    assert ran.statuses == {
        f"mine/{op}/{dtype}/output": "passed" if statement == "pass" else "crashed"
        for op, statement in ops.items()
        for dtype in ("float32", "float64")
    }


def test_a_spoilt_worker_is_replaced_and_a_dying_import_spares_the_other_backends(project, each_start_method):
    for op in ("a_spoils", "b_follows"):
        project.spec(op)
    project.backend(
        arguments="healthy=lambda: not broken",
        extra="broken = []",
        a_spoils="broken.append(1); raise RuntimeError('illegal address')",
        b_follows="assert not broken",
    )
    project.backend("dies", extra="segfault()")
    ran = project.run("specs", "--backend", "dies.py", "--backend", "mine.py", "--check", "output")
    assert ran.statuses == {"mine/a_spoils/float32/output": "failed", "mine/b_follows/float32/output": "passed"}
    assert ran.status == 2
    assert "dies.py cannot be loaded: the process was killed by SIGSEGV" in ran.results["errors"][0]


def hanging_run(project):
    for op in ("a", "b", "c"):
        project.spec(op)
    extra = """
        def start_child():
            Path("child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
    """
    project.backend(extra=extra, a="pass", b="start_child(); hang()", c="pass")
    return project.start("optest", "run", "specs", "--backend", "mine.py", "--check", "output")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports_what_finished(project, each_start_method, number):
    process = hanging_run(project)
    pid = project.hanging_pid()
    process.send_signal(number)
    ran = project.finish(process)
    assert (ran.status, list(ran.statuses.values())) == (1, ["passed", "not_run", "not_run"])
    assert "Traceback" not in ran.output
    assert is_gone(pid)
    wait_until(lambda: is_gone(int(Path("child").read_text())))


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux")
def test_a_hanging_worker_does_not_outlive_a_killed_run(project, each_start_method):
    process = hanging_run(project)
    pid = project.hanging_pid()
    process.kill()
    assert project.finish(process).status == -signal.SIGKILL
    wait_until(lambda: is_gone(pid))
    assert is_gone(pid)
    wait_until(lambda: is_gone(int(Path("child").read_text())))


def test_a_known_crash_hides_no_other_case(project, each_start_method):
    for op in ("alone", "with_another"):
        project.spec(op)
    project.backend(alone="os._exit(1)")
    with (project.folder / "mine.py").open("a") as file:
        file.write("backend.kernel('with_another')(lambda x: os._exit(1) if x.size == 3 else x * (x.size // 2 + 1))\n")
    project.write("known.yaml", "{cases: 'mine/*/*/output/second', kind: bug, fails_with: crash, reason: It dies.}")
    ran = project.run("specs", "--backend", "mine.py", "--check", "output", "--known", "known.yaml")
    alone, other = ran.results["results"]
    assert (alone["status"], alone["cases_run"]) == ("known", 3)
    assert other["status"] == "failed"
    assert [(each["reason"], "known" in each) for each in other["failures"]] == [("crash", True), ("value", False)]

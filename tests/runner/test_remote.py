import subprocess
import sys

import pytest

SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("thread")
listener = socketserver.bind_and_listen(("127.0.0.1", 0), socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""


@pytest.fixture
def gateway(tmp_path):
    """A socket gateway on loopback, in a folder of its own."""
    (tmp_path / "elsewhere").mkdir()
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, cwd=tmp_path / "elsewhere", stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"socket=127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def test_a_remote_worker_needs_no_shared_disk_and_survives_a_crash(project, gateway):
    for op in ("dies", "known", "right"):
        project.spec(op)
    project.write("specs/right.yaml", project.spec("right").read_text().replace("2 * x", "twice.py:twice"))
    project.write("specs/twice.py", "def twice(x):\n    return 2 * x")
    project.write("kernels/beside.py", "FACTOR = 3")
    project.write("kernels/known.yaml", "{cases: mine/known, kind: bug, fails_with: value, reason: It triples.}")
    backend = project.backend(
        file="kernels/mine.py",
        arguments="known=Path(__file__).with_name('known.yaml')",
        extra=f"import beside\nassert not __file__.startswith({str(project.folder)!r})",
        dies="segfault()",
        known="return beside.FACTOR * x",
        right="pass",
    )
    ran = project.run("specs", "--backend", str(backend), "--check", "output", "--tx", gateway)
    assert list(ran.statuses.values()) == ["crashed", "known", "passed"], ran.output
    assert ran.results["results"][0]["failures"][0]["id"] == "mine/dies/float32/output/second"
    assert ran.results["environment"]["backends"]["mine"]["source"] == str(backend)


@pytest.mark.slow
def test_the_checks_of_a_lost_gateway_go_to_another_worker(project):
    for op in ("a", "b"):
        project.spec(op)
    # The remote worker ends the gateway that started it. The local one waits for that, so that each has taken a check.
    extra = f"""
        ended = Path({str(project.folder / "ended")!r})
        def act():
            if "IS_REMOTE" in os.environ:
                ended.touch()
                monitor = Path(f"/proc/{{os.getppid()}}/stat").read_text()
                os.kill(int(monitor.rpartition(")")[2].split()[1]), signal.SIGKILL)
                time.sleep(60)
            while not ended.exists():
                time.sleep(0.01)
    """
    project.backend(extra=extra, a="act()", b="act()")
    ran = project.run("specs", "--backend", "mine.py", "--check", "output", "-n", "1", "--tx", "popen//env:IS_REMOTE=1")
    assert (ran.status, list(ran.statuses.values())) == (0, ["passed", "passed"]), ran.output
    assert "was lost" in ran.results["warnings"][0]


def test_a_bad_gateway_is_one_message(project):
    project.spec("double")
    ran = project.run("double", "--tx", "nonsense", "--tx", "popen//python=./no-python")
    assert (ran.status, set(ran.statuses.values())) == (2, {"not_run"})
    assert [error.partition(" cannot be started")[0] for error in ran.results["errors"]] == [
        "The worker nonsense",
        "The worker popen//python=./no-python",
    ]
    assert "Traceback" not in ran.output

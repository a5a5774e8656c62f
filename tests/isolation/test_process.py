import os
import signal
import sys
import time
from contextlib import closing

import pytest

from optest.errors import UsageError
from optest.isolation import death
from optest.isolation.messages import Died
from optest.isolation.process import IsolatedService
from tests.project import PATIENCE_SECONDS, is_gone, wait_until

SERVICE = """
import os, signal, sys, time
def service(on_case):
    return lambda code: (eval(code, globals() | {"on_case": on_case}), "unhealthy" not in code)
"""


@pytest.fixture
def service(project, each_start_method):
    project.write("evaluating.py", SERVICE)
    sys.path.append(str(project.folder))
    (project.folder / "temporary").mkdir()
    with closing(IsolatedService("evaluating:service", {"TMPDIR": str(project.folder / "temporary")})) as service:
        yield service


def value(service, code):
    return service.ask(code, PATIENCE_SECONDS).reply


def test_a_worker_is_kept_until_it_is_unhealthy_dead_or_unwanted(service, project):
    pids = [value(service, "os.getpid()")]
    assert value(service, "os.getpid()  # unhealthy") == pids[0]
    pids.append(value(service, "os.getpid()"))
    died = service.ask("on_case('a'), on_case('b'), os._exit(4)", PATIENCE_SECONDS)
    assert died == Died("crash", "the process exited with status 4", "b", 2)
    pids.append(value(service, "os.getpid()"))
    service.replace_worker()
    pids.append(value(service, "os.getpid()"))
    service.close()
    assert len(set(pids)) == 4
    assert all(map(is_gone, pids))
    assert not list((project.folder / "temporary").iterdir())


def test_only_a_forked_worker_has_fork(service):
    assert value(service, "hasattr(os, 'fork')") == (os.environ["OPTEST_START_METHOD"] == "fork")


def test_the_timeout_is_for_each_case(service):
    assert len(value(service, "bytes(5_000_000)")) == 5_000_000
    assert service.ask("[(on_case(name), time.sleep(0.3)) for name in 'abcde']", 1).case == "e"
    assert service.ask("on_case('slow'), time.sleep(600)", 0.2) == Died(
        "timeout", "no answer in 0.2 seconds", "slow", 1
    )


def test_a_killed_monitor_costs_one_request(service):
    pid = value(service, "os.getpid()")
    died = service.ask("os.kill(os.getppid(), signal.SIGKILL), time.sleep(600)", PATIENCE_SECONDS)
    assert died == Died("crash", "the process stopped answering")
    wait_until(lambda: is_gone(pid))
    assert value(service, "1 + 1") == 2


def test_an_interrupted_request_ends_its_worker_and_the_next_gets_its_own_reply(service):
    pid, started = value(service, "os.getpid()"), time.monotonic()
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            value(service, f"time.sleep(0.1), os.kill({os.getpid()}, signal.SIGUSR1), time.sleep(600)")
    finally:
        signal.signal(signal.SIGUSR1, usual)
    assert is_gone(pid) and time.monotonic() - started < 3
    assert value(service, "1 + 1") == 2


def test_an_unknown_start_method_is_one_message(monkeypatch):
    monkeypatch.setenv("OPTEST_START_METHOD", "thread")
    with pytest.raises(UsageError, match=r"OPTEST_START_METHOD must be .*spawn on this system, not 'thread'"):
        IsolatedService("any:thing", {})


def test_a_windows_exception_is_placed_in_the_users_code():
    stack = 'File "C:\\Python\\Lib\\ctypes\\__init__.py", line 5 in string_at\nFile "C:\\mine.py", line 9 in kernel'
    expected = "the process was killed by the exception 0xC0000005\nat C:\\mine.py:9 in kernel"
    assert death.explain(0xC0000005, stack) == expected

"""What differs between operating systems and start methods."""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.reduction import ForkingPickler
from multiprocessing.util import register_after_fork

from optest.errors import UsageError
from optest.isolation.messages import StartMethod

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection as Connection

POLL_SECONDS = 0.1
EXIT_SECONDS = 3.0
"""Time for a worker's exit handlers, which may have files to remove."""
_EXIT_POLL_SECONDS = 0.002
_VARIABLE = "OPTEST_START_METHOD"


def start_method() -> StartMethod:
    # macOS has fork, but its system libraries are not safe to use after one.
    choices: list[StartMethod] = ["fork", "spawn"] if sys.platform == "linux" else ["spawn"]
    wanted = os.environ.get(_VARIABLE) or choices[0]
    for choice in choices:
        if choice == wanted:
            return choice
    raise UsageError(f"{_VARIABLE} must be {' or '.join(choices)} on this system, not {wanted!r}.")


def start_python(code: str, connection: Connection) -> "subprocess.Popen[bytes]":
    """Runs `code` out of reach of the terminal's Ctrl-C. There, `connection_from_stdin` gives `connection`."""
    command = [sys.executable, "-P", "-c", code]
    if sys.platform == "win32":
        process = subprocess.Popen(command, stdin=subprocess.PIPE, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP)
        assert process.stdin
        with suppress(OSError), process.stdin:
            process.stdin.write(ForkingPickler.dumps(connection))
        return process
    else:
        return subprocess.Popen(command, stdin=connection.fileno(), start_new_session=True)


def connection_from_stdin() -> Connection:
    if sys.platform == "win32":
        connection: Connection = pickle.load(sys.stdin.buffer)
        return connection
    else:
        return Connection(os.dup(0))


def close_in_forks(connection: Connection) -> None:
    """A copy in a forked process would hide this one's death from the other end."""
    register_after_fork(connection, Connection.close)


def start_session() -> None:
    """Puts a forked process out of reach of the terminal's Ctrl-C."""
    if sys.platform != "win32":
        os.setsid()


def start_group() -> None:
    """From now on, `kill_group` also ends the processes that this one starts. Windows has no such groups."""
    if sys.platform != "win32":
        os.setpgid(0, 0)


def kill_group(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def wait_for_exit(exit_status: Callable[[], int | None], seconds: float) -> int | None:
    # Not multiprocessing's `join`: that waits on a pipe, which a kernel can close or leave open in a child.
    deadline = time.monotonic() + seconds
    while (status := exit_status()) is None and time.monotonic() < deadline:
        time.sleep(_EXIT_POLL_SECONDS)
    return status

"""The process that starts workers, passes requests to them, and ends them when they hang or the caller is gone."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name

from optest.isolation import death, system, worker
from optest.isolation.current_case import CurrentCase
from optest.isolation.messages import Answered, Died, Request, Running, Setup, Started, Stopped
from optest.isolation.system import EXIT_SECONDS, POLL_SECONDS, Connection


def run_spawned() -> None:
    _run(system.connection_from_stdin())


def run_forked(caller: Connection) -> None:
    system.start_session()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
    _run(caller)


def _run(caller: Connection) -> None:
    system.close_in_forks(caller)
    with suppress(EOFError, ConnectionError, Stopped):
        setup: Setup = caller.recv()
        _prepare(setup)
        _pass_requests(caller, setup)


def _prepare(setup: Setup) -> None:
    """Sets up what every worker inherits."""
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.environ.update(setup.variables)
    os.chdir(setup.folder)
    sys.path += [folder for folder in setup.import_path if folder not in sys.path]
    if setup.start_method == "fork":
        # The import takes about a second and a fork a millisecond, so dozens of crashes cost little.
        resolve_name(setup.service)


def _pass_requests(caller: Connection, setup: Setup) -> None:
    # The first worker starts at once, so that its imports overlap with the caller's own work.
    current = _Worker(setup)
    try:
        caller.send(Started(current.pid))
        request: Request | None
        while request := caller.recv():
            if request.needs_new_worker:
                current.end()
                current = _Worker(setup)
                caller.send(Started(current.pid))
            outcome = current.ask(request, caller)
            if isinstance(outcome, Died) or not outcome.healthy:
                current.end()
            caller.send(outcome)
        current.end(EXIT_SECONDS)
    finally:
        current.end()


class _Worker:
    def __init__(self, setup: Setup) -> None:
        context = multiprocessing.get_context(setup.start_method)
        self._case = CurrentCase.create()
        descriptor, self._stack_file = tempfile.mkstemp(prefix="optest-stack-")
        os.close(descriptor)
        self._connection, theirs = context.Pipe()
        system.close_in_forks(self._connection)
        arguments = (theirs, setup, self._case.path, self._stack_file)
        self._process = context.Process(target=worker.serve, args=arguments)  # type: ignore[attr-defined]
        with theirs:
            self._process.start()
        self.pid: int = self._process.pid

    def ask(self, request: Request, caller: Connection) -> Answered[bytes] | Died:
        """Raises Stopped if the caller dies or gives up."""
        self._case.clear()
        seen, since = self._case.read(), time.monotonic()
        with suppress(EOFError, OSError):
            self._connection.send_bytes(request.pickled)
            # The connection alone does not tell of a death, since a kernel's own child may keep it open.
            while not (ready := wait([self._connection, caller], POLL_SECONDS)) and self._process.is_alive():
                if self._case.read() != seen:
                    seen, since = self._case.read(), time.monotonic()
                    caller.send(Running(*seen))
                elif time.monotonic() - since > request.timeout:
                    return Died("timeout", f"no answer in {request.timeout:g} seconds", *seen)
            if caller in ready:
                raise Stopped
            if ready:
                reply, healthy = self._connection.recv()
                return Answered(reply, healthy, self._case.read()[0])
        status = self._wait(EXIT_SECONDS)
        stack = ""
        with suppress(OSError):
            stack = Path(self._stack_file).read_text(errors="replace")
        return Died("crash", death.explain(status, stack), *self._case.read())

    def end(self, patience: float = 0) -> None:
        if self._connection.closed:
            return
        self._connection.close()
        self._wait(patience)
        system.kill_group(self.pid)
        self._process.kill()
        self._process.join()
        self._process.close()
        self._case.remove()
        with suppress(OSError):
            os.unlink(self._stack_file)

    def _wait(self, seconds: float) -> int | None:
        return system.wait_for_exit(lambda: self._process.exitcode, seconds)

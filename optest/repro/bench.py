"""Runs a kernel in a child process, which is replaced whenever the kernel kills it or hangs."""

import faulthandler
import fcntl
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from optest.backend import Backend
from optest.backend.arrays import Arrays
from optest.backend.discovery import load_backend
from optest.errors import UsageError
from optest.harness.calls import missing_kernel
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.oracle.verdict import Mismatch
from optest.reference import Rejected
from optest.repro.rerun import Question, Rerun, examine
from optest.results import Check
from optest.runner.process import EXIT_SECONDS, LOAD_SECONDS, USERS_FRAME
from optest.spec.loader import load_spec
from optest.spec.model import OpSpec

_LONGEST_WAIT = 1e6
_STACK_BYTES = 1 << 16


@dataclass(frozen=True)
class Setup:
    source: str
    spec: Path
    dtype: str
    check: Check
    settings: Settings
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Loaded:
    name: str
    missing: str
    """Why the backend cannot run the check, if it cannot."""
    native: bool
    """Its kernels take another library's arrays."""


@dataclass(frozen=True)
class InTurn:
    """A request for one case as a run reaches it: after those before it, in one process."""

    case: str
    later: frozenset[str]


class _Died(Exception):
    def __init__(self, reason: str, message: str) -> None:
        self.mismatch = Mismatch(reason, message)


class Bench:
    def __init__(self, setup: Setup, timeout: float) -> None:
        self.setup, self.timeout = setup, timeout
        self._child: tuple[BaseProcess, Connection] | None = None
        self._complained = False
        self.latest_case = ""
        """The last case that an InTurn request started."""

    def load(self) -> Loaded:
        """Starts a new child. Raises UsageError if the backend cannot be had."""
        self.close()
        # The server imports the harness once, so that each of the many children of a crashing kernel costs a fork.
        context = get_context("forkserver")
        context.set_forkserver_preload([__name__])
        ours, theirs = context.Pipe()
        self._faults, fault_writer = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(theirs, fault_writer, self.setup, self._complained))
        with theirs, fault_writer:
            process.start()
        self._child = process, ours
        try:
            loaded: Loaded = self._receive(max(self.timeout, LOAD_SECONDS))
        except _Died as death:
            raise UsageError(f"The backend {self.setup.source} cannot be loaded: {death.mismatch.message}") from None
        return loaded

    def ask(self, request: Question | InTurn, timeout: float | None = None) -> Rerun:
        if self._child is None:
            self.load()
        assert self._child
        with suppress(OSError):
            self._child[1].send(request)
        try:
            reply: tuple[Rerun, bool] = self._receive(min(self.timeout, timeout or self.timeout))
        except _Died as death:
            self._complained = True
            return Rerun(death.mismatch)
        outcome, healthy = reply
        if not healthy:
            self.close()
        return outcome

    def close(self, patience: float = 0) -> None:
        if self._child:
            (process, connection), self._child = self._child, None
            connection.close()
            process.join(patience)
            assert process.pid
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()

    def finish(self) -> None:
        """Gives the backend's exit handlers their time."""
        self.close(EXIT_SECONDS)

    def _receive(self, timeout: float) -> Any:
        assert self._child
        process, connection = self._child
        with suppress(EOFError, OSError):
            while connection in (ready := wait([connection, process.sentinel], min(timeout, _LONGEST_WAIT))):
                reply = connection.recv()
                if isinstance(reply, UsageError):
                    raise reply
                if not isinstance(reply, str):
                    return reply
                self.latest_case = reply
            if not ready:
                self.close()
                raise _Died("timeout", f"no answer in {timeout:g} seconds")
        self.close(EXIT_SECONDS)
        status = process.exitcode or 0
        if status >= 0:
            raise _Died("crash", f"the process exited with status {status}")
        name = {each.value: each.name for each in signal.Signals}.get(-status, "a signal")
        stack = os.read(self._faults.fileno(), _STACK_BYTES).decode(errors="replace") if self._faults.poll() else ""
        frame = USERS_FRAME.search(stack)
        place = f"\nat {frame[1].removeprefix(os.getcwd() + '/')}:{frame[2]} in {frame[3]}" if frame else ""
        raise _Died("crash", f"the process was killed by {name} ({signal.strsignal(-status)}){place}")


def _serve(connection: Connection, faults: Connection, setup: Setup, silent: bool) -> None:
    _detach(silent)
    faulthandler.enable(faults.fileno(), all_threads=False)
    os.environ.update(setup.variables)
    threadpool_limits(int(os.environ.get("OMP_NUM_THREADS", "1").partition(",")[0] or 1))
    with suppress(EOFError, ConnectionError):
        try:
            spec, backend = load_spec(setup.spec, setup.settings.max_elements), load_backend(setup.source)
            missing = missing_kernel(backend, spec.op, setup.dtype, backward=setup.check == "grad")
            connection.send(Loaded(backend.name, missing, type(backend._arrays) is not Arrays))
            while True:
                outcome = _answer(spec, backend, setup, connection.recv(), connection.send)
                connection.send((outcome, outcome.passed or _is_healthy(backend)))
        except UsageError as error:
            connection.send(error)


def _detach(silent: bool) -> None:
    """Ctrl-C is the parent's to handle, and its death, however it dies, ends this process group through SIGIO."""
    os.setpgid(0, 0)
    parent = parent_process()
    assert parent
    fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    # What a kernel prints is seen, but not among the results, and its last words only once.
    if silent:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    os.dup2(2, 1)
    sys.stdout = sys.stderr


def _answer(
    spec: OpSpec, backend: Backend, setup: Setup, request: Question | InTurn, on_case: Callable[[str], None]
) -> Rerun:
    if isinstance(request, InTurn):
        record = run_check(spec, backend, setup.dtype, setup.check, setup.settings, skip=request.later, on_case=on_case)
        own = (each for each in record.failures if each.id == f"{record.id}/{request.case}")
        return Rerun(next((Mismatch(each.reason, each.message) for each in own), None))
    try:
        return examine(spec, backend, request)
    except Rejected as error:
        return Rerun(no_verdict=f"the reference rejects it: {error}")


def _is_healthy(backend: Backend) -> bool:
    with suppress(Exception):
        return backend._healthy is None or bool(backend._healthy())
    return False

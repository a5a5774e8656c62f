"""Keeps a worker process: starts it, watches it, and replaces it when it dies, hangs or is spoilt."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Pipe, wait
from tempfile import TemporaryFile
from threading import Event

from optest.runner import worker
from optest.runner.beacon import Beacon
from optest.runner.messages import Checked, Died, Load, Loaded, Reply, Request, Stopped, decode, encode

_POLL_SECONDS = 0.1
LOAD_SECONDS = 60.0
"""The least time allowed for importing a backend, however short the timeout for a case is."""
EXIT_SECONDS = 3.0
"""Time for a worker's exit handlers, which may have files to remove."""
USERS_FRAME = re.compile(r'File "(?![^"]*/lib/python[^/]*/)([^<"][^"]*)", line (\d+) in (.*)')


class Process:
    """A worker on this machine. The process behind it changes, and `ask` always has an answer.

    `fork` saves importing the harness again. It is safe in a process with one thread that has run no user's code.
    """

    def __init__(
        self, variables: Mapping[str, str], timeout: float, stop: Event, *, folder: str = ".", fork: bool = False
    ) -> None:
        self._timeout, self._stop = timeout, stop
        self._nursery = _Nursery(variables, folder, fork)
        self._child: _Child | None = None

    def ask(self, request: Request) -> Reply:
        if isinstance(request, Load):
            return self._exchange(request, max(self._timeout, LOAD_SECONDS))
        if self._child is None or request.source not in self._child.loaded:
            # Apart from the check, so that its timeout does not pay for the import.
            reply = self.ask(Load(request.source, request.settings, []))
            if not isinstance(reply, Loaded):
                return reply
        return self._exchange(request, self._timeout)

    def close(self) -> None:
        if self._child:
            self._child.end(EXIT_SECONDS)
        self._child = None
        self._nursery.close()

    def _exchange(self, request: Request, timeout: float) -> Reply:
        if self._stop.is_set():
            raise Stopped
        child = self._child or _Child(self._nursery)
        self._child = None
        try:
            reply = child.exchange(request, timeout, self._stop)
            if isinstance(reply, Loaded):
                child.loaded.add(request.source)
            if not isinstance(reply, Died) and (not isinstance(reply, Checked) or reply.healthy):
                self._child = child
            return reply
        finally:
            if self._child is None:
                child.end(0)


class _Nursery:
    def __init__(self, variables: Mapping[str, str], folder: str, fork: bool) -> None:
        self.control, far_end = socket.socketpair()
        self._wait: Callable[[], object]
        with far_end:
            # Either way it has its own session, because Ctrl-C is this process's to handle.
            if fork:
                if not (pid := os.fork()):
                    os.setsid()
                    self.control.close()
                    worker.live(worker.nurse, far_end.fileno(), variables)
                self._wait = partial(os.waitpid, pid, 0)
            else:
                command = [sys.executable, "-P", "-m", worker.__name__, json.dumps([far_end.fileno(), sys.path])]
                environment = {**os.environ, **variables}
                self._wait = subprocess.Popen(
                    command, pass_fds=[far_end.fileno()], env=environment, cwd=folder, start_new_session=True
                ).wait

    def start(self, descriptors: list[int]) -> int:
        with suppress(OSError):
            socket.send_fds(self.control, [b"+"], descriptors)
        pid = self.number()
        if pid is None:
            raise Stopped("A worker process could not be started.")
        return pid

    def number(self) -> int | None:
        """The nursery's next word: a worker's pid or its exit status. None if the nursery itself is gone."""
        with suppress(OSError, ValueError), self.control.makefile("rb", buffering=0) as stream:
            return int(stream.readline())
        return None

    def close(self) -> None:
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)  # A nursery that was forked later holds this end too.
        self.control.close()
        self._wait()


class _Child:
    def __init__(self, nursery: _Nursery) -> None:
        self.loaded: set[str] = set()
        self._nursery, self._has_exited = nursery, False
        with ExitStack() as ours, ExitStack() as theirs:
            self._connection, far_end = Pipe()
            lifeline, held = Pipe(duplex=False)
            self._faults, beacon_file = ours.enter_context(TemporaryFile()), theirs.enter_context(TemporaryFile())
            for stack, end in ((ours, self._connection), (ours, held), (theirs, far_end), (theirs, lifeline)):
                stack.enter_context(end)
            self._beacon = Beacon(beacon_file.fileno())
            self._pid = nursery.start([each.fileno() for each in (far_end, lifeline, beacon_file, self._faults)])
            self._resources = ours.pop_all()

    def exchange(self, request: Request, timeout: float, stop: Event) -> Reply:
        self._beacon.clear()
        seen, since = self._beacon.read(), time.monotonic()
        with suppress(EOFError, OSError):
            self._connection.send_bytes(encode(request).encode())
            # The nursery tells of a death even where a kernel's own child keeps the connection open.
            while not (ready := wait([self._connection, self._nursery.control], _POLL_SECONDS)):
                if stop.is_set():
                    raise Stopped
                if self._beacon.read() != seen:
                    seen, since = self._beacon.read(), time.monotonic()
                elif time.monotonic() - since > timeout:
                    return Died("timeout", f"no answer in {timeout:g} seconds (--timeout)", *seen)
            if self._connection in ready:
                reply: Reply = decode(self._connection.recv_bytes(), Reply)
                return reply
        return Died("crash", self._cause_of_death(), *self._beacon.read())

    def end(self, patience: float) -> None:
        self._connection.close()
        if not self._has_exited:
            wait([self._nursery.control], patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        if not self._has_exited:
            self._nursery.number()
        self._resources.close()

    def _cause_of_death(self) -> str:
        self._has_exited = bool(wait([self._nursery.control], EXIT_SECONDS))
        status = self._nursery.number() if self._has_exited else None
        if status is None:
            return "the process stopped answering"
        if status >= 0:
            return f"the process exited with status {status}"
        names = {each.value: each.name for each in signal.Signals}
        message = f"the process was killed by {names.get(-status, 'a signal')} ({signal.strsignal(-status)})"
        self._faults.seek(0)
        if frame := USERS_FRAME.search(self._faults.read().decode(errors="replace")):
            message += f"\nat {frame[1].removeprefix(os.getcwd() + '/')}:{frame[2]} in {frame[3]}"
        return message

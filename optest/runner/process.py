"""Keeps a worker process: starts it, watches it, and replaces it when it dies, hangs or is spoilt."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from multiprocessing.connection import Pipe
from tempfile import TemporaryFile
from threading import Event

from optest.runner.beacon import Beacon
from optest.runner.messages import Checked, Died, Load, Loaded, Reply, Request, Stopped, decode, encode

POLL_SECONDS = 0.05
_LOAD_SECONDS = 60.0
"""The least time allowed for importing a backend, however short the timeout for a case is."""
_EXIT_SECONDS = 3.0
"""Time for a worker's exit handlers, such as a profiler's."""
_STDERR = 2
_FRAME = re.compile(r'File "(?!.*/(?:site-packages|lib/python[^/]*)/)([^<"].*)", line (\d+) in (.*)')


class Process:
    """A worker on this machine. The process behind it changes; `ask` always has an answer."""

    def __init__(self, variables: Mapping[str, str], timeout: float, stop: Event, folder: str | None = None) -> None:
        self._variables, self._timeout, self._stop, self._folder = variables, timeout, stop, folder
        self._child: _Child | None = _Child(variables, folder)

    def ask(self, request: Request) -> Reply:
        if isinstance(request, Load):
            return self._exchange(request, max(self._timeout, _LOAD_SECONDS))
        if self._child is None or request.source not in self._child.loaded:
            # Apart from the check, so that its timeout does not pay for the import.
            reply = self.ask(Load(request.source, request.settings, []))
            if not isinstance(reply, Loaded):
                return reply
        return self._exchange(request, self._timeout)

    def close(self) -> None:
        if self._child:
            self._child.end(_EXIT_SECONDS)
        self._child = None

    def _exchange(self, request: Request, timeout: float) -> Reply:
        if self._stop.is_set():
            raise Stopped
        child = self._child or _Child(self._variables, self._folder)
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


class _Child:
    def __init__(self, variables: Mapping[str, str], folder: str | None) -> None:
        self.loaded: set[str] = set()
        with ExitStack() as ours, ExitStack() as theirs:
            self._connection, far_end = Pipe()
            lifeline, held = Pipe(duplex=False)
            self._faults, beacon_file = ours.enter_context(TemporaryFile()), theirs.enter_context(TemporaryFile())
            for stack, end in ((ours, self._connection), (ours, held), (theirs, far_end), (theirs, lifeline)):
                stack.enter_context(end)
            self._beacon = Beacon(beacon_file.fileno())
            descriptors = [each.fileno() for each in (far_end, lifeline, beacon_file, self._faults)]
            # Its own session keeps Ctrl-C from it, and lets one signal end whatever its kernels start.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "optest.runner.worker", json.dumps([*descriptors, sys.path])],
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,
                pass_fds=descriptors,
                env={**os.environ, **variables},
                cwd=folder,
                start_new_session=True,
            )
            self._resources = ours.pop_all()

    def exchange(self, request: Request, timeout: float, stop: Event) -> Reply:
        self._beacon.clear()
        seen, since = self._beacon.read(), time.monotonic()
        with suppress(EOFError, OSError):
            self._connection.send_bytes(encode(request).encode())
            while not self._connection.poll(POLL_SECONDS):
                if stop.is_set():
                    raise Stopped
                if self._process.poll() is not None:
                    return self._death()
                if self._beacon.read() != seen:
                    seen, since = self._beacon.read(), time.monotonic()
                elif time.monotonic() - since > timeout:
                    return Died("timeout", f"no answer in {timeout:g} seconds (--timeout)", *seen)
            reply: Reply = decode(self._connection.recv_bytes(), Reply)
            return reply
        return self._death()

    def end(self, patience: float) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._resources.close()

    def _death(self) -> Died:
        try:
            code = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return Died("crash", "the process stopped answering", *self._beacon.read())
        names = {each.value: each.name for each in signal.Signals}
        message = f"the process exited with status {code}"
        if code < 0:
            message = f"the process was killed by {names.get(-code, 'a signal')} ({signal.strsignal(-code)})"
        self._faults.seek(0)
        if frame := _FRAME.search(self._faults.read().decode(errors="replace")):
            message += f"\nat {frame[1].removeprefix(os.getcwd() + '/')}:{frame[2]} in {frame[3]}"
        return Died("crash", message, *self._beacon.read())

"""The caller's side: sends requests to a service in another process, and always gets an outcome."""

import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Event
from typing import Any

from optest.isolation import death, monitor, system
from optest.isolation.messages import Answered, Died, Request, Running, Setup, Started, Stopped

LOAD_SECONDS = 60.0
"""The least time to allow for a worker's first request, which pays for its imports."""
_CLOSE_SECONDS = system.EXIT_SECONDS + 7.0
"""A monitor may have an import to finish, and then its worker's exit handlers to wait for."""


class IsolatedService:
    """A Service, named as `module:name`, in a worker that is replaced when it dies, hangs or is not healthy.

    Workers get the environment `variables`, and work in `folder`. Setting `stop` interrupts `ask`. `may_fork` saves
    importing the service again. It is safe in a process with one thread that has run no user's code.
    """

    def __init__(
        self,
        service: str,
        variables: Mapping[str, str],
        *,
        stop: Event | None = None,
        folder: str = ".",
        may_fork: bool = False,
    ) -> None:
        self._setup = Setup(service, system.start_method(), dict(variables), os.path.abspath(folder), sys.path[:])
        self._stop = stop or Event()
        self._monitor: _Monitor | None = _Monitor(self._setup, may_fork and self._setup.start_method == "fork")
        self.worker_is_new = True
        """The next request goes to a worker that has seen no other."""

    @property
    def running(self) -> Running | None:
        """Where the request in hand is, for another thread to show."""
        current = self._monitor
        return current.running if current else None

    def ask(self, request: object, timeout: float) -> Answered[Any] | Died:
        """The `timeout` starts again with each case. Raises Stopped."""
        if self._stop.is_set():
            raise Stopped
        pickled = pickle.dumps(request)
        self._monitor = self._monitor or _Monitor(self._setup, fork=False)
        try:
            outcome = self._monitor.ask(pickled, timeout, self.worker_is_new, self._stop)
        except BaseException:
            self.close()  # Or else the next request would get this one's reply.
            raise
        if outcome is None:
            self.close()
            return Died("crash", death.explain(None))
        self.worker_is_new = isinstance(outcome, Died) or not outcome.healthy
        if isinstance(outcome, Died):
            return outcome
        return Answered(pickle.loads(outcome.reply), outcome.healthy, outcome.case)

    def replace_worker(self) -> None:
        self.worker_is_new = True

    def close(self) -> None:
        """An idle worker gets time for its exit handlers, and a busy one is killed."""
        closing, self._monitor, self.worker_is_new = self._monitor, None, True
        if closing:
            closing.close()


class _Monitor:
    def __init__(self, setup: Setup, fork: bool) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        system.close_in_forks(self._connection)
        self._worker_pid: int | None = None
        self._was_asked = False
        self.running: Running | None = None
        self._exit_status: Callable[[], int | None]
        with theirs:
            if fork:
                forked = multiprocessing.get_context("fork").Process(target=monitor.run_forked, args=(theirs,))
                forked.start()
                self._exit_status, self._kill = lambda: forked.exitcode, forked.kill
            else:
                # Not multiprocessing's spawn or forkserver: both run the caller's main module again.
                spawned = system.start_python(f"import {monitor.__name__} as m; m.run_spawned()", theirs)
                self._exit_status, self._kill = spawned.poll, spawned.kill
        with suppress(OSError):
            self._connection.send(setup)

    def ask(self, pickled: bytes, timeout: float, new_worker: bool, stop: Event) -> Answered[bytes] | Died | None:
        """None if the monitor itself is gone."""
        # A monitor starts with a new worker.
        request, self._was_asked = Request(pickled, timeout, new_worker and self._was_asked), True
        with suppress(EOFError, OSError):
            self._connection.send(request)
            while not stop.is_set():
                if self._connection.poll(system.POLL_SECONDS):
                    message: Started | Running | Answered[bytes] | Died = self._connection.recv()
                    self.running = message if isinstance(message, Running) else None
                    if isinstance(message, Started):
                        self._worker_pid = message.pid
                    elif not isinstance(message, Running):
                        return message
                elif self._exit_status() is not None:
                    return None
            raise Stopped
        return None

    def close(self) -> None:
        with self._connection:
            with suppress(OSError):
                self._connection.send(None)
            with suppress(EOFError, OSError):
                # A monitor that is sending a long reply cannot end until it is read.
                while self._exit_status() is None and self._connection.poll(_CLOSE_SECONDS):
                    self._connection.recv_bytes()
        if system.wait_for_exit(self._exit_status, system.EXIT_SECONDS) != 0:
            self._kill()
            system.wait_for_exit(self._exit_status, system.EXIT_SECONDS)
            if self._worker_pid:
                system.kill_group(self._worker_pid)

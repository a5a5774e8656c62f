"""A worker on this machine: an Executor in another process."""

import gc
from collections.abc import Callable, Mapping
from threading import Event

from msgspec.structs import replace

from optest.harness.progress import case_of
from optest.isolation.process import LOAD_SECONDS, IsolatedService
from optest.runner.executor import Executor
from optest.runner.messages import Checked, Died, Load, Loaded, Reply, Request, decode, encode

_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class LocalWorker:
    """`timeout` is for one case. The other arguments are IsolatedService's."""

    def __init__(
        self, variables: Mapping[str, str], timeout: float, stop: Event, *, folder: str = ".", may_fork: bool = False
    ) -> None:
        self._service = IsolatedService(f"{__name__}:service", variables, stop=stop, folder=folder, may_fork=may_fork)
        self._timeout = timeout
        self._loaded: set[str] = set()

    @property
    def position(self) -> str:
        running = self._service.running
        return f"case {running.count:,}, {case_of(running.case)}" if running else ""

    def ask(self, request: Request) -> Reply:
        if self._service.worker_is_new:
            self._loaded.clear()
        if isinstance(request, Load):
            return self._exchange(request, max(self._timeout, LOAD_SECONDS))
        if request.source not in self._loaded:
            # Apart from the check, so that its timeout does not pay for the import.
            reply = self.ask(Load(request.source, request.settings, []))
            if not isinstance(reply, Loaded):
                return reply
        return self._exchange(request, self._timeout)

    def close(self) -> None:
        self._service.close()

    def _exchange(self, request: Request, timeout: float) -> Reply:
        outcome = self._service.ask(encode(request), timeout)
        if isinstance(outcome, Died):
            hint = " (--timeout)" if outcome.reason == "timeout" else ""
            return replace(outcome, message=outcome.message + hint)
        reply: Reply = decode(outcome.reply, Reply)
        if isinstance(reply, Loaded):
            self._loaded.add(request.source)
        return reply


def service(on_case: Callable[[str], None]) -> Callable[[str], tuple[str, bool]]:
    """Runs in the worker. It speaks JSON as a remote worker does, so that both give the same records."""
    executor = Executor(on_case=on_case)
    # Cases make many small objects and few cycles, so Python's usual pace of collection mostly finds nothing.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def answer(text: str) -> tuple[str, bool]:
        reply = executor.ask(decode(text, Request))
        healthy = reply.healthy if isinstance(reply, Checked) else not isinstance(reply, Died)
        return encode(reply), healthy

    return answer

"""The solution as a NumPy kernel. It runs in another process, and what it does there is repeated here."""

from collections.abc import Sequence
from threading import Event
from typing import Any

from optest.backend.arrays.base import geometry, memory_behind
from optest.cases.layouts import view_of
from optest.dtypes import Array
from optest.errors import Unsupported, UsageError
from optest.functions.binding import flat_result
from optest.isolation.messages import Died, Stopped
from optest.isolation.process import LOAD_SECONDS, IsolatedService
from optest.kernelbench.messages import Call, Failed, Ready, Returned, Setup, View
from optest.runner import machine


class Solution:
    def __init__(self, timeout: float, stop: Event) -> None:
        self._service = IsolatedService("optest.kernelbench.worker:service", machine.threads(), stop=stop)
        self._timeout = timeout
        self._setup: Setup | None = None
        self._earlier: list[Array] = []
        self.death: Died | None = None
        self.ops: frozenset[str] | None = None
        """Those of torch that its first call used."""

    def load(self, setup: Setup) -> Ready:
        """Raises UsageError, or Stopped."""
        self._setup, self._earlier = setup, []
        outcome = self._service.ask(setup, max(self._timeout, LOAD_SECONDS))
        if isinstance(outcome, Died):
            raise UsageError(f"{setup.solution.path} cannot be loaded: {outcome.message}")
        if isinstance(outcome.reply, Failed):
            raise UsageError(outcome.reply.message)
        ready: Ready = outcome.reply
        return ready

    def call(self, names: Sequence[str], inputs: Sequence[Array]) -> Any:
        """A death is raised as SystemExit, which is how the harness hears of one in its own process."""
        memory = {name: memory_behind(array) for name, array in zip(names, inputs, strict=True)}
        views = [View(name, array.shape, *geometry(array)) for name, array in zip(names, inputs, strict=True)]
        returned = self._ask(Call(views, memory, self.ops is None))
        self.ops = returned.ops if self.ops is None else self.ops
        for name, values in returned.written.items():
            memory[name][...] = values
        for array, values in zip(self._earlier, returned.earlier or (), strict=False):
            array[...] = values if values.shape == array.shape else 0
        results = [
            view_of(memory[each.name], each.shape, each.strides, each.offset) if isinstance(each, View) else each
            for each in returned.results
        ]
        self._earlier = [each for each in returned.results if not isinstance(each, View)]
        return flat_result(results)

    def _ask(self, call: Call) -> Returned:
        try:
            if self._service.worker_is_new and self._setup:
                self.load(self._setup)
            outcome = self._service.ask(call, self._timeout)
        except Stopped:
            raise KeyboardInterrupt from None
        if isinstance(outcome, Died):
            self.death = outcome
            raise SystemExit
        if isinstance(outcome.reply, Failed):
            kind = outcome.reply.kind
            raise (Unsupported if kind == "Unsupported" else type(kind, (Exception,), {}))(outcome.reply.message)
        returned: Returned = outcome.reply
        return returned

    def close(self) -> None:
        self._service.close()

"""Puts trials to a kernel, and looks after the process in which it runs."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from optest.backend import Backend
from optest.errors import Unsupported
from optest.harness.progress import Loss
from optest.harness.trial import Trial
from optest.harness.watch import Watch
from optest.oracle.verdict import Mismatch, Verdict


def is_healthy(backend: Backend) -> bool:
    """Whether this process can still run the backend's kernels."""
    try:
        return backend._healthy is None or bool(backend._healthy())
    except Exception:
        return False


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Python forgets which warnings it has shown whenever a filter changes, and judging a case changes them."""
    show, seen = warnings.showwarning, set[tuple[str, str, int]]()

    def once(message: Warning | str, category: type[Warning], filename: str, lineno: int, *rest: Any) -> None:
        if (key := (str(message), filename, lineno)) not in seen:
            seen.add(key)
            show(message, category, filename, lineno, *rest)

    warnings.showwarning = once  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = show


@dataclass
class Attempts:
    backend: Backend
    losses: Mapping[str, Loss]
    """By step."""
    on_step: Callable[[str], None]
    watch: Watch = field(default_factory=Watch)
    healthy: bool = True
    """Once it is false, no call may be made, and no earlier result read."""
    loss: Loss | None = None
    """The failing call that made it false."""
    replayed: bool = False
    """One of `losses` has stood in for its call."""

    def verdict(self, step: str, trial: Trial, *, watched: bool = False, repeated: bool = False) -> Verdict:
        """Unsupported passes through."""
        if lost := self.losses.get(step):
            self.replayed = True
            return Verdict(Mismatch(lost.reason, lost.message))
        self.on_step(step)
        verdict = self._once(trial, watched)
        if repeated and not verdict.mismatch and (again := self._once(trial, watched).mismatch):
            message = f"the first call was right, but not a second: {again.message}"
            verdict.mismatch = Mismatch("not_repeatable", message, again.budget_used, again.evidence)
        if verdict.mismatch and not self.healthy:
            self.loss = Loss(step, verdict.mismatch.reason, verdict.mismatch.message)
        return verdict

    def _once(self, trial: Trial, watched: bool) -> Verdict:
        try:
            verdict, call = trial.attempt(self.backend)
        except Unsupported:
            self.healthy = is_healthy(self.backend)
            raise
        # A device may refuse bad arguments by an assertion that spoils its context, and that case passes.
        if verdict.mismatch or trial.check == "error":
            self.healthy = is_healthy(self.backend)
        if watched and self.healthy:
            self.watch.after(trial.case, call)
        return verdict

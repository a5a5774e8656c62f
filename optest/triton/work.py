"""Bounds the interpreter's work, in steps. A step is one program, or one iteration of a loop in a program.

Time goes by steps far more than by elements, so large tiles are cheap, and a kernel crosses them whatever their size.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from optest.cases.effort import Effort
from optest.errors import Unsupported
from optest.triton.state import STATE

LIMITS = "cases that take too many programs and loop iterations in the Triton interpreter are left out"

# What each case may take, and what a check has saved at its start. 40 is enough for three tiles along each of a
# matmul's three axes.
_STEPS: dict[Effort, tuple[int, int]] = {"quick": (40, 300), "normal": (40, 2_200), "deep": (400, 140_000)}


class TooManySteps(Unsupported):
    """The case is left out for its cost. The kernel has not declined it."""


def spend(steps: int, *, then: int = 0) -> None:
    """Counts steps that are about to run. It gives up at once if there is no room for `then` more after them."""
    if STATE.step_limit is not None and STATE.steps + steps + then > STATE.step_limit:
        STATE.over_limit = True
        raise TooManySteps(LIMITS)
    STATE.steps += steps


class Meter:
    """The steps of one check. Cheap cases save steps, and an expensive one may take half of what is saved."""

    def __init__(self, effort: Effort) -> None:
        self._each, self._saved = _STEPS[effort]
        self._launches = STATE.launches

    @property
    def used(self) -> bool:
        """Whether the check has launched a kernel in the interpreter."""
        return STATE.launches > self._launches

    @contextmanager
    def case(self, *, bounded: bool) -> Iterator[None]:
        """Raises TooManySteps, even if the kernel's own code caught it."""
        STATE.steps, STATE.over_limit = 0, False
        STATE.step_limit = self._each + self._saved // 2 if bounded else None
        try:
            yield
        finally:
            STATE.step_limit = None
            if bounded:
                self._saved += self._each - STATE.steps
        if STATE.over_limit:
            raise TooManySteps(LIMITS)

"""Bounds the interpreter's work, in steps. A step is one program, or one iteration of a loop in a program.

Time goes by steps far more than by elements, so large tiles are cheap, and a kernel crosses them whatever their size.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from optest.cases.effort import Effort
from optest.errors import Unsupported
from optest.triton.state import STATE

LIMITS = "a bound on the programs and loop iterations that the Triton interpreter runs"


@dataclass(frozen=True)
class _Steps:
    each: int
    """What any case may take. 40 is enough for three tiles along each of a matmul's three axes."""
    most: int
    """What a case may take besides, out of what earlier cases have saved."""
    spare: int
    """For the first cases that need still more, so that a check meets a grid of a thousand programs or so."""


_STEPS: dict[Effort, _Steps] = {
    "quick": _Steps(40, 150, 0),
    "normal": _Steps(40, 360, 1_700),
    "deep": _Steps(400, 5_000, 70_000),
}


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
        self._steps = _STEPS[effort]
        self._saved, self._spare = 2 * self._steps.most, self._steps.spare
        self._launches = STATE.launches

    @property
    def used(self) -> bool:
        """Whether the check has launched a kernel in the interpreter."""
        return STATE.launches > self._launches

    @contextmanager
    def case(self, *, bounded: bool) -> Iterator[None]:
        """Raises TooManySteps, even if the kernel's own code caught it."""
        STATE.steps, STATE.over_limit = 0, False
        usual = self._steps.each + min(self._saved // 2, self._steps.most)
        STATE.step_limit = usual + self._spare if bounded else None
        try:
            yield
        finally:
            STATE.step_limit = None
            if bounded:
                self._saved += self._steps.each - min(STATE.steps, usual)
                self._spare -= max(STATE.steps - usual, 0)
        if STATE.over_limit:
            raise TooManySteps(LIMITS)

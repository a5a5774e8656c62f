"""What a check asks about failures that are expected."""

from collections.abc import Sequence
from dataclasses import dataclass

from optest.cases.case import Case
from optest.harness.diagnosis import Diagnosis
from optest.oracle.verdict import Mismatch


@dataclass(frozen=True)
class Known:
    """The known failures that cover a case. It is false if the case is not covered."""

    words: str = ""
    """The kind and reason of each, a line each."""
    places: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    waived: bool = False

    def __bool__(self) -> bool:
        return bool(self.words)


@dataclass(frozen=True)
class Judged:
    """What the entries that name a class make of a case's faults."""

    places: tuple[tuple[str, ...], ...] = ()
    """For each fault, those of the entries that cover it."""
    known: Known = Known()
    """True if every fault is covered."""
    objections: tuple[str, ...] = ()
    """Why each entry that comes close does not cover the fault `first_new`."""

    @property
    def first_new(self) -> int:
        return next((number for number, places in enumerate(self.places) if not places), 0)


class Cover:
    """This one expects no failure. `optest.known` has the subclass that reads known-failures files."""

    def avoiding(self, case: Case) -> tuple[str, str] | None:
        """Where `case` must not be run: a message, and the words of the known failure that says so."""
        return None

    def judge(self, name: str, case: Case | None, found: Mismatch) -> tuple[Mismatch, Known]:
        """`found` and the entries that cover it, whatever its class; or else what is left of it, and none."""
        return found, Known()

    def judge_classes(self, name: str, faults: Sequence[Diagnosis]) -> Judged:
        return Judged()

"""Known failures, and what they make of a record."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from optest.harness.cover import Known
from optest.harness.progress import FATAL as FATAL
from optest.known.patterns import matches
from optest.results import RAISING, STATISTICAL, Failure, Fault, Record, Status, raised_in

WAIVED = "waived"
"""The kind of the entry that a file's `waive` stands for."""
_BESIDE_VALUE = STATISTICAL | {"subgradient", "inf"}
"""These come and go with the draw where values are wrong. An overflow counts in the deviation."""
_GROSS = 0.1
"""A `max_deviation` that allows for more than rounding."""


class Entry(Struct, frozen=True):
    """docs/known-failures.md describes the fields."""

    place: str
    cases: tuple[str, ...]
    kind: str
    reason: str
    fails_with: tuple[str, ...]
    link: str = ""
    versions: tuple[tuple[str, str], ...] = ()
    max_error: float | None = None
    intermittent: bool = False
    where: tuple[str, int, str] | None = None
    """Its file, line and code."""
    run: bool = True
    device: tuple[str, ...] = ()
    cpu: tuple[str, ...] = ()
    raises: tuple[str, ...] = ()
    message: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    max_deviation: float | None = None

    @property
    def words(self) -> str:
        return f"{self.kind}: {self.reason}" + (f" ({self.link})" if self.link else "")

    @property
    def must_fail(self) -> bool:
        return self.run and not self.intermittent

    def matches(self, *parts: str) -> bool:
        return any(matches(pattern, *parts) for pattern in self.cases)

    def fits_text(self, reason: str, message: str) -> bool:
        """Whether a failure has the exception and the words that the entry names."""
        if self.raises and reason in RAISING and raised_in(message)[0] not in self.raises:
            return False
        text = " ".join(message.split())
        return not self.message or any(_holds(text, wanted.split("*")) for wanted in self.message)

    def objection(self, fault: Fault, reason: str) -> str:
        """Why this entry, which names classes, does not cover one reason of `fault`. Nothing if it does."""
        entry = f"the known failure at {self.place}"
        if fault.needs not in self.needs and not (fault.needs_size and "size" in self.needs):
            return f"{entry} needs {' or '.join(self.needs)}, and this needs {fault.needs}"
        # A kernel that is grossly wrong at some size also loses the NaN or the peak that a case of that size holds.
        stray = fault.needs not in self.needs and (self.max_deviation or _GROSS) >= _GROSS
        beside_value = reason in _BESIDE_VALUE or (stray and reason == "nan")
        if reason not in self.fails_with and not (beside_value and "value" in self.fails_with):
            return f"{entry} is for {' or '.join(self.fails_with)}, not {reason}"
        if not self.fits_text(reason, fault.message):
            return f"{entry} is for another exception or message"
        if self.max_deviation and not stray and (fault.deviation or 0) > self.max_deviation:
            return f"the deviation, {fault.deviation:g}, is over the max_deviation, {self.max_deviation:g}, of {entry}"
        if self.max_error and reason == "value" and (fault.budget_used or float("inf")) > self.max_error:
            return f"the error is over the max_error, {self.max_error:g}, of {entry}"
        return ""


def as_known(entries: Iterable[Entry]) -> Known:
    distinct = list(dict.fromkeys(entries))
    return Known(
        "\n".join(dict.fromkeys(entry.words for entry in distinct)),
        tuple(dict.fromkeys(entry.place for entry in distinct)),
        tuple(dict.fromkeys(entry.link for entry in distinct if entry.link)),
        bool(distinct) and all(entry.kind == WAIVED for entry in distinct),
    )


def _holds(text: str, pieces: list[str]) -> bool:
    for piece in pieces:
        if piece not in text:
            return False
        text = text[text.index(piece) + len(piece) :]
    return True


def conclude(
    record: Record, cases: Collection[str], entries: Sequence[Entry], confirmed: Collection[str] | None = None
) -> tuple[Record, set[Entry]]:
    """`record` with its status in the light of `entries`, and those of them that match one of its cases.

    `cases` are the names of those that ran, and `confirmed` the places of the entries whose failure was seen in them.
    It is None unless they are the whole check, since a pass then proves nothing about an entry.
    """
    key = (record.backend, record.op, record.dtype, record.check)
    relevant = [entry for entry in entries if entry.matches(*key)]
    if not relevant or record.status not in ("passed", "failed", "crashed"):
        return record, set()
    failures, used = list(record.failures), set()
    names = [*cases, *(failure.id.removeprefix(record.id).removeprefix("/") for failure in failures)]
    judges_entries = confirmed is not None and record.status != "crashed"
    for entry in relevant:
        if named := [case for case in names if entry.matches(*key, case)]:
            used.add(entry)
            if judges_entries and entry.must_fail and not entry.needs and entry.place not in (confirmed or ()):
                failures.append(unexpected_pass(entry, f"{record.id}/{named[0]}", "here"))
    status: Status = record.status
    if failures and all(failure.known for failure in failures):
        status = "known"
    elif failures and status == "passed":
        status = "failed"
    return replace(record, status=status, failures=failures), used


def unexpected_pass(entry: Entry, identity: str, extent: str) -> Failure:
    message = (
        f"the known failure at {entry.place} is stale: no case that it names {extent} fails in its way\n"
        "remove or narrow the entry, or give it `versions`, `device`, `cpu` or `intermittent: true`"
    )
    return Failure(identity, "unexpected_pass", message, stale=entry.place)

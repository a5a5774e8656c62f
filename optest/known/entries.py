"""Known failures, and what they make of a record."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from optest.known.patterns import matches
from optest.results import RAISING, Failure, Record, Status, raised_in

FATAL = frozenset({"crash", "timeout"})
"""The failures that take the process with them."""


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

    @property
    def words(self) -> str:
        return f"{self.kind}: {self.reason}" + (f" ({self.link})" if self.link else "")

    def matches(self, *parts: str) -> bool:
        return any(matches(pattern, *parts) for pattern in self.cases)

    def fits_text(self, reason: str, message: str) -> bool:
        """Whether a failure has the exception and the words that the entry names."""
        if self.raises and reason in RAISING and raised_in(message)[0] not in self.raises:
            return False
        text = " ".join(message.split())
        return not self.message or any(_holds(text, wanted.split("*")) for wanted in self.message)


def _holds(text: str, pieces: list[str]) -> bool:
    for piece in pieces:
        if piece not in text:
            return False
        text = text[text.index(piece) + len(piece) :]
    return True


def applicable(entries: Sequence[Entry], versions: Mapping[str, str], strict: bool) -> list[Entry]:
    """The entries that hold for a backend on the CPU."""
    from optest.known import conditions

    return conditions.applicable(entries, versions, "cpu", strict).entries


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
            if judges_entries and entry.run and not entry.intermittent and entry.place not in (confirmed or ()):
                failures.append(_unexpected_pass(record, entry, named))
    status: Status = record.status
    if failures and all(failure.known for failure in failures):
        status = "known"
    elif failures and status == "passed":
        status = "failed"
    return replace(record, status=status, failures=failures), used


def _unexpected_pass(record: Record, entry: Entry, passed: list[str]) -> Failure:
    message = (
        f"the known failure at {entry.place} is stale: no case that it names here fails in its way\n"
        "remove or narrow the entry, or give it `versions`, `device`, `cpu` or `intermittent: true`"
    )
    return Failure(f"{record.id}/{passed[0]}", "unexpected_pass", message, stale=entry.place)

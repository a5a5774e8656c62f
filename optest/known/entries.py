"""Known failures: which entries apply to a backend, and what they make of a record."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from optest.known.patterns import matches
from optest.results import Failure, Record, Status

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

    @property
    def words(self) -> str:
        return f"{self.kind}: {self.reason}" + (f" ({self.link})" if self.link else "")

    def matches(self, *parts: str) -> bool:
        return any(matches(pattern, *parts) for pattern in self.cases)


def applicable(entries: Iterable[Entry], versions: Mapping[str, str], strict: bool) -> list[Entry]:
    """The entries that hold for a backend with these `versions`, beside the packages installed here."""
    stated = {canonicalize_name(name): str(number) for name, number in versions.items()}
    return [
        entry
        for entry in entries
        if (strict or entry.fails_with != ("convention",))
        and all(_in_range(name, stated.get(canonicalize_name(name)), wanted) for name, wanted in entry.versions)
    ]


def _in_range(package: str, stated: str | None, specifier: str) -> bool:
    # Imported on use: it costs more than all the rest of this module, and few entries need it.
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        return SpecifierSet(specifier).contains(Version(stated or version(package)), prereleases=True)
    except (PackageNotFoundError, InvalidVersion):
        return False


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
        f"no case that the known failure at {entry.place} names here fails in its way\n"
        "remove or narrow the entry, or give it `versions` or `intermittent: true`"
    )
    return Failure(f"{record.id}/{passed[0]}", "unexpected_pass", message)

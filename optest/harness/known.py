"""Known failures: which entries apply to a backend, and what they make of a record."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from optest.harness.known_patterns import matches
from optest.results import Failure, Record, Status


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


def apply(
    record: Record, cases: Collection[str], entries: Sequence[Entry], *, whole: bool = True
) -> tuple[Record, set[Entry]]:
    """`record` in the light of `entries`, and those of them that match one of its cases.

    `cases` are the names of those that ran. Unless they are the `whole` check, a pass proves nothing about an entry.
    """
    key = (record.backend, record.op, record.dtype, record.check)
    relevant = [entry for entry in entries if entry.matches(*key)]
    if not relevant or record.status not in ("passed", "failed", "crashed"):
        return record, set()
    failures, used = [], set()
    for failure in record.failures:
        case = failure.id.removeprefix(record.id).removeprefix("/")
        named = [entry for entry in relevant if entry.matches(*key, case)]
        failures.append(_judged(failure, named))
        used.update(named)
    for entry in [entry for entry in relevant if entry not in used]:
        if passed := [case for case in cases if entry.matches(*key, case)]:
            used.add(entry)
            if whole and not entry.intermittent and record.status != "crashed":
                failures.append(_unexpected_pass(record, entry, passed))
    status: Status = record.status
    if failures and all(failure.known for failure in failures):
        status = "known"
    elif failures and status == "passed":
        status = "failed"
    return replace(record, status=status, failures=failures), used


def _judged(failure: Failure, entries: list[Entry]) -> Failure:
    objections = [_objection(entry, failure) for entry in entries]
    if "" in objections:
        entry = entries[objections.index("")]
        return replace(failure, known=f"{entry.kind}: {entry.reason}" + (f" ({entry.link})" if entry.link else ""))
    return replace(failure, message="\n".join([failure.message, *objections]))


def _objection(entry: Entry, failure: Failure) -> str:
    """Why `entry`, which names this case, does not cover its failure. Empty if it does."""
    if failure.reason not in entry.fails_with:
        return f"the known failure at {entry.place} is for {' or '.join(entry.fails_with)}, not {failure.reason}"
    if entry.max_error is not None:
        # A wrong value with no finite measure is over any ceiling. The other reasons have no measure.
        over = failure.reason == "value" if failure.budget_used is None else failure.budget_used > entry.max_error
        if over:
            return f"the error is over the max_error, {entry.max_error:g}, of the known failure at {entry.place}"
    return ""


def _unexpected_pass(record: Record, entry: Entry, passed: list[str]) -> Failure:
    message = (
        f"no case that the known failure at {entry.place} names here fails\n"
        "remove or narrow the entry, or give it `versions` or `intermittent: true`"
    )
    return Failure(f"{record.id}/{passed[0]}", "unexpected_pass", message)

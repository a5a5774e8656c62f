"""Finds the stale ones among the entries that name a class.

Which dtype or direction shows a cause varies with the seed, so such an entry is judged once for each op.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from optest.known.entries import Entry, unexpected_pass
from optest.results import Record

_WHOLE = ("passed", "known", "unsupported")


def stale_records(
    entries: Iterable[Entry], backend: str, checks: Mapping[str, Sequence[tuple[str, str]]], ran: Mapping[str, Record]
) -> dict[str, Record]:
    """Records to replace those in `ran`. `checks` has every dtype and check of each op, whether it ran or not."""
    changed: dict[str, Record] = {}
    for entry in (entry for entry in entries if entry.needs and entry.must_fail):
        for op, kinds in checks.items():
            named = [ran.get("/".join([backend, op, *kind])) for kind in kinds if entry.matches(backend, op, *kind)]
            whole = [each for each in named if each and each.status in _WHOLE and not each.cases_spared]
            tried = [each for each in whole if each.status != "unsupported"]
            if tried and len(whole) == len(named) and not any(_covers_some(entry, each) for each in whole):
                first = changed.get(tried[0].id, tried[0])
                failures = [*first.failures, unexpected_pass(entry, first.id, f"in {op}")]
                changed[first.id] = replace(first, status="failed", failures=failures)
    return changed


def _covers_some(entry: Entry, record: Record) -> bool:
    return any(entry.place in failure.entries for failure in record.failures)

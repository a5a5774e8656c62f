"""Decides whether the entries that name classes cover a failing case."""

from collections.abc import Callable, Sequence

from optest.harness.cover import Known, Uncovered
from optest.known.entries import WAIVED, Entry, as_known
from optest.results import Fault


def judge_faults(
    entries: Sequence[Entry], faults: Sequence[Fault], inside: Callable[[Entry, int], bool]
) -> Known | Uncovered:
    """Each reason of each fault needs an entry. `inside` says whether an entry's `where` holds for the nth fault."""
    used: list[Entry] = []
    for number, fault in enumerate(faults):
        for reason in fault.reasons:
            objections = {entry: entry.objection(fault, reason) for entry in entries}
            for entry in entries:
                if not objections[entry] and not inside(entry, number):
                    objections[entry] = f"this is outside the `where` of the known failure at {entry.place}"
            covering = [entry for entry in entries if not objections[entry]]
            if not covering:
                return Uncovered(number, tuple(why for entry, why in objections.items() if entry.kind != WAIVED))
            used += covering
    return as_known(used)

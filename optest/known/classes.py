"""Decides whether the entries that name classes cover a failing case."""

from collections.abc import Callable, Sequence

from optest.harness.cover import Judged, Known
from optest.known.entries import WAIVED, Entry, as_known
from optest.results import Fault


def judge_faults(entries: Sequence[Entry], faults: Sequence[Fault], inside: Callable[[Entry, int], bool]) -> Judged:
    """`inside` says whether an entry's `where` holds for the nth fault."""
    verdicts = [_covering(entries, fault, number, inside) for number, fault in enumerate(faults)]
    places = tuple(as_known(covering).places for covering, _ in verdicts)
    for covering, objections in verdicts:
        if not covering:
            return Judged(places, Known(), objections)
    return Judged(places, as_known(entry for covering, _ in verdicts for entry in covering))


def _covering(
    entries: Sequence[Entry], fault: Fault, number: int, inside: Callable[[Entry, int], bool]
) -> tuple[list[Entry], tuple[str, ...]]:
    """The entries that cover each reason of `fault`; or else none, and why."""
    used: list[Entry] = []
    for reason in fault.reasons:
        objections = {entry: entry.objection(fault, reason) for entry in entries}
        for entry in entries:
            if not objections[entry] and not inside(entry, number):
                objections[entry] = f"this is outside the `where` of the known failure at {entry.place}"
        covering = [entry for entry in entries if not objections[entry]]
        if not covering:
            return [], tuple(why for entry, why in objections.items() if entry.kind != WAIVED)
        used += covering
    return used, ()

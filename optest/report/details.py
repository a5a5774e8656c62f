"""What the page's script shows on demand, cut to a size that opens at once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import msgspec

from optest.report.causes import Cause, Finding, findings_of, plainness, provocation
from optest.report.matrix import MARK_LABELS, MEANINGS, kind_of
from optest.report.origin import case_name, repro_command
from optest.report.sizes import depends_on_size, length_notes, size_plot
from optest.report.tally import device_of, error_caught, tallies
from optest.report.text import CHECK_LABELS, CLASS_LABELS, abridged, printable, reason_label
from optest.results import STATISTICAL, Environment, Record, Results

# The page is to stay under 10 MB. This leaves room for its lists, style and script.
PAGE_BYTES = 8_500_000
# What a check costs whatever its verdict: a mark in the matrix, and its counts here.
RECORD_BYTES = 340
# However many checks there are, the first failures keep their details.
MIN_DETAIL_BYTES = 1_000_000
# More of one message than anyone reads.
MESSAGE_CHARACTERS = 4000

_FIELDS = (
    *("backend", "op", "dtype", "check", "budget_used", "cases_run", "cases_dropped", "cases_left_out"),
    *("cases_unsupported", "elements_checked", "elements_undecided", "elements_projected"),
    *("cases_outside", "most_elements", "largest_sizes", "combinations_covered", "requires", "precision"),
    *("cases_deselected", "cases_undecided", "cases_spared"),
)
# Files from before `Failure.links` have an entry's link at the end of its line.
_LINK = re.compile(r" \((https?://\S+)\)$", re.MULTILINE)


@dataclass(frozen=True)
class Details:
    json: str
    """Safe inside a script element."""
    cases_omitted: int
    notes_omitted: int


class _Space:
    def __init__(self, size: int) -> None:
        self._left = size

    def take(self, value: object) -> msgspec.Raw | None:
        """`value` as JSON, if it still fits."""
        encoded = _encode(value)
        if len(encoded) > self._left:
            return None
        self._left -= len(encoded)
        return msgspec.Raw(encoded)


def embed(results: Results, causes: list[Cause]) -> Details:
    """Spends the bytes on each cause's example, then on each check's notes, then on cases from each check in turn."""
    environment, records = results.environment, results.results
    space = _Space(max(PAGE_BYTES - RECORD_BYTES * len(records), MIN_DETAIL_BYTES))
    examples = [cause.example for cause in causes]
    cases = {_place(each): space.take(_case(environment, each)) for each in examples}
    notes = {record.id: space.take(found) for record in records if (found := _notes(record))}
    for finding in _in_turn(records):
        if _place(finding) not in cases:
            cases[_place(finding)] = space.take(_case(environment, finding))

    kept = {
        record.id: [case for each in _plainest_first(record) if (case := cases[_place(each)])] for record in records
    }
    numbers = {record.id: number for number, record in enumerate(records)}
    devices = list(dict.fromkeys(device_of(environment, record) for record in records))
    data = {
        "labels": {"kinds": MARK_LABELS, "meanings": MEANINGS, "checks": CHECK_LABELS},
        "devices": devices,
        "narrowings": {tally.backend: tally.narrowing for tally in tallies(results)},
        "fields": [*_FIELDS, "kind", "caught", "device", "failing", "notes", "cases"],
        "records": [
            [
                *(getattr(record, field) for field in _FIELDS),
                kind_of(record),
                error_caught(record),
                devices.index(device_of(environment, record)),
                len(findings_of(record)),
                notes.get(record.id, {}),
                kept[record.id],
            ]
            for record in records
        ],
        "causes": [
            {
                "record": numbers[example.record.id],
                "case": example.failure.id,
                "records": list(dict.fromkeys(numbers[each.record.id] for each in cause.findings)),
            }
            for cause, example in zip(causes, examples, strict=True)
        ],
    }
    omitted = sum(len(findings_of(record)) - len(kept[record.id]) for record in records)
    return Details(_encode(data).decode(), omitted, sum(note is None for note in notes.values()))


def _encode(value: object) -> bytes:
    # Only "<" can end a script element, or change how its end is found.
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")


def _place(finding: Finding) -> tuple[str, tuple[str, str]]:
    return finding.record.id, (finding.failure.id, finding.failure.reason)


def _plainest_first(record: Record) -> list[Finding]:
    return sorted(findings_of(record), key=plainness)


def _in_turn(records: list[Record]) -> Iterator[Finding]:
    queues = map(_plainest_first, sorted(records, key=lambda record: record.status == "known"))
    return (finding for turn in zip_longest(*filter(None, queues)) for finding in turn if finding)


def _text(text: str) -> str:
    return printable(abridged(text.strip(), MESSAGE_CHARACTERS))


def _notes(record: Record) -> dict[str, object]:
    notes = {
        "message": _text(record.message),
        "conventions": record.conventions,
        "dropped": {_text(why): cases for why, cases in record.dropped.items()},
        "sizes": size_plot(record),
    }
    return {key: value for key, value in notes.items() if value}


def _case(environment: Environment, finding: Finding) -> dict[str, object]:
    record, failure = finding.record, finding.failure
    links = [link for link in failure.links or _LINK.findall(failure.known) if link.startswith(("https://", "http://"))]
    case = {
        "id": failure.id,
        "name": case_name(failure),
        "reason": reason_label(failure.reason),
        "class": CLASS_LABELS.get(failure.needs),
        "needs": provocation(failure),
        "statistical": STATISTICAL.issuperset([failure.reason, *failure.also]),
        "stale": failure.reason == "unexpected_pass",
        "sized": depends_on_size(record, failure),
        "lengths": length_notes(record, failure),
        "message": _text(failure.message),
        "inputs": _text(failure.inputs),
        "smallest": _text(failure.smallest),
        "known": _text(_LINK.sub("", failure.known)),
        "links": links,
        "evidence": failure.evidence,
        "repro": repro_command(environment, record, failure),
    }
    return {key: value for key, value in case.items() if value}

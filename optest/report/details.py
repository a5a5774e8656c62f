"""What the page's script shows on demand, cut to a size that opens at once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import msgspec

from optest.report.causes import Cause, Finding, findings_of
from optest.report.matrix import MARK_LABELS, kind_of
from optest.report.origin import case_name, repro_command
from optest.report.sizes import sweeps
from optest.report.tally import device_of
from optest.report.text import CHECK_LABELS, clipped, printable
from optest.results import REASONS, Environment, Record, Results

# The page is to stay under 10 MB. This leaves room for its lists, style and script.
PAGE_BYTES = 8_500_000
# What a check costs whatever its verdict: a mark in the matrix, and its counts here.
RECORD_BYTES = 300
# However many checks there are, the first failures keep their details.
MIN_DETAIL_BYTES = 1_000_000
# More cases of one check than anyone reads, and more of one message.
MAX_CASES = 50
MESSAGE_CHARACTERS = 4000

_FIELDS = (
    *("backend", "op", "dtype", "check", "budget_used", "cases_run", "cases_dropped", "cases_left_out"),
    *("cases_unsupported", "elements_checked", "elements_undecided", "elements_projected"),
    *("cases_outside", "most_elements", "largest_sizes", "combinations_covered", "requires"),
)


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

    kept = defaultdict(list)
    for (record_id, _), case in cases.items():
        if case is not None:
            kept[record_id].append(case)
    numbers = {record.id: number for number, record in enumerate(records)}
    devices = list(dict.fromkeys(device_of(environment, record) for record in records))
    data = {
        "labels": {"kinds": MARK_LABELS, "checks": CHECK_LABELS, "reasons": REASONS},
        "devices": devices,
        "fields": [*_FIELDS, "kind", "device", "failing", "notes", "cases"],
        "records": [
            [
                *(getattr(record, field) for field in _FIELDS),
                kind_of(record),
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


def _in_turn(records: list[Record]) -> Iterator[Finding]:
    queues = [
        sorted(findings_of(record), key=lambda each: (each.known, each.failure.evidence is None))[:MAX_CASES]
        for record in sorted(records, key=lambda record: record.status == "known")
    ]
    return (finding for turn in zip_longest(*filter(None, queues)) for finding in turn if finding)


def _text(text: str) -> str:
    return printable(clipped(text.strip(), MESSAGE_CHARACTERS))


def _notes(record: Record) -> dict[str, object]:
    notes = {
        "message": _text(record.message),
        "conventions": record.conventions,
        "lengths": record.lengths,
        "boundaries": [str(sweep) for sweep in sweeps(record)],
    }
    return {key: value for key, value in notes.items() if value}


def _case(environment: Environment, finding: Finding) -> dict[str, object]:
    failure = finding.failure
    case = {
        "id": failure.id,
        "name": case_name(failure),
        "reason": failure.reason,
        "message": _text(failure.message),
        "inputs": _text(failure.inputs),
        "known": _text(failure.known),
        "evidence": failure.evidence,
        "repro": repro_command(environment, finding.record, failure),
    }
    return {key: value for key, value in case.items() if value}

"""The op by backend matrix, as the page lays it out."""

import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import quote

from optest.report.order import in_order
from optest.report.tally import Tally, error_caught, is_partial
from optest.report.text import STATUS_LABELS
from optest.results import CHECKS, Check, Record

MARK_LABELS = {"passed": "passed", "partial": "passed in part", **STATUS_LABELS}
MEANINGS = {
    "passed": "Every case that ran conforms.",
    "partial": "Every case that ran conforms, but the kernel declined some, or they were past the backend's limits.",
    "failed": "A case fails and no known-failures entry covers it, or an entry is stale.",
    "crashed": "The process died or timed out.",
    "known": "Cases fail, and a known-failures file expects each of them. It is no pass, and does not fail the run.",
    "unsupported": "There is no kernel for it, or the kernel declined its ordinary cases.",
    "not_run": "The check gave no verdict.",
    "spec_error": "The spec is at fault, so the kernel was not judged.",
}

_SHORT = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i"}


@dataclass(frozen=True)
class Mark:
    """One check."""

    link: str
    kind: str
    """A key of MARK_LABELS."""
    dtype: str
    caught: str
    """For a pass, the smallest error that would have failed it."""


@dataclass(frozen=True)
class Cell:
    """One backend's checks of one kind, for one op."""

    marks: list[Mark]
    notes: list[str]
    """What narrows their verdicts."""


@dataclass(frozen=True)
class Row:
    check: Check
    cells: list[Cell]
    """One for each backend."""


def link_to(identifier: str) -> str:
    return "#" + quote(identifier)


def kind_of(record: Record) -> str:
    return "partial" if is_partial(record) else record.status


def short_dtype(dtype: str) -> str:
    return re.sub(r"^[a-z]+", lambda stem: _SHORT.get(stem[0], stem[0]), dtype) or "any"


def families(totals: list[Tally]) -> dict[str, dict[str, list[Row]]]:
    """Family, then op, then a row for each of its checks."""
    records = in_order(record for tally in totals for record in tally.records)
    by_cell: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        by_cell[record.op, record.check, record.backend].append(record)
    # A check that crashed or never ran may not know its family, while its neighbours do.
    named = {record.op: record.family for record in records if record.family}
    matrix: dict[str, dict[str, list[Row]]] = defaultdict(dict)
    for op in sorted({record.op for record in records}, key=lambda op: (op not in named, named.get(op), op)):
        rows = [Row(check, [_cell(by_cell[op, check, tally.backend], tally) for tally in totals]) for check in CHECKS]
        matrix[named.get(op, "other")][op] = [row for row in rows if any(cell.marks for cell in row.cells)]
    return matrix


def _cell(records: list[Record], tally: Tally) -> Cell:
    marks = [Mark(link_to(each.id), kind_of(each), short_dtype(each.dtype), error_caught(each)) for each in records]
    dtypes: dict[str, list[str]] = defaultdict(list)
    for record, mark in zip(records, marks, strict=True):
        device = f"on {record.device}" if record.device and len(tally.devices) > 1 else ""
        for note in filter(None, [device, record.requires and f"requires {record.requires}", record.precision]):
            dtypes[note].append(mark.dtype)
    notes = [note if len(names) == len(marks) else f"{', '.join(names)}: {note}" for note, names in dtypes.items()]
    return Cell(marks, notes)

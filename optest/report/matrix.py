"""The op by backend matrix, as the page lays it out."""

from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import quote

from optest.report.order import in_order
from optest.report.tally import is_partial
from optest.report.text import STATUS_LABELS
from optest.results import CHECKS, Check, Record

MARK_LABELS = {"passed": "passed", "partial": "passed in part", **STATUS_LABELS}

_SHORT = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i"}


@dataclass(frozen=True)
class Mark:
    """One check."""

    link: str
    kind: str
    """A key of MARK_LABELS."""
    dtype: str


@dataclass(frozen=True)
class Row:
    check: Check
    cells: list[list[Mark]]
    """One for each backend."""


def link_to(identifier: str) -> str:
    return "#" + quote(identifier)


def kind_of(record: Record) -> str:
    return "partial" if is_partial(record) else record.status


def short_dtype(dtype: str) -> str:
    stem = dtype.rstrip("0123456789")
    return _SHORT.get(stem, stem) + dtype.removeprefix(stem) or "any"


def families(records: list[Record], backends: list[str]) -> dict[str, dict[str, list[Row]]]:
    """Family, then op, then a row for each of its checks."""
    marks: dict[tuple[str, str, str], list[Mark]] = defaultdict(list)
    for record in in_order(records):
        mark = Mark(link_to(record.id), kind_of(record), short_dtype(record.dtype))
        marks[record.op, record.check, record.backend].append(mark)
    # A check that crashed or never ran may not know its family, while its neighbours do.
    named = {record.op: record.family for record in records if record.family}
    matrix: dict[str, dict[str, list[Row]]] = defaultdict(dict)
    for op in sorted({record.op for record in records}, key=lambda op: (op not in named, named.get(op), op)):
        rows = [Row(check, [marks[op, check, backend] for backend in backends]) for check in CHECKS]
        matrix[named.get(op, "other")][op] = [row for row in rows if any(row.cells)]
    return matrix

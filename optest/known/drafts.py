"""Drafts known-failures entries from a run's failures."""

from collections import defaultdict
from collections.abc import Iterable
from textwrap import shorten

import yaml

from optest.known.files import FORMAT, PLACEHOLDER
from optest.known.patterns import any_of
from optest.report.causes import Finding
from optest.report.order import in_order
from optest.report.origin import case_name
from optest.report.text import printable
from optest.results import Results

_HEADROOM = 2.0
"""A ceiling over the largest error seen, which varies with the seed and the CPU."""
_CASES_WIDTH = 80
_COMMENT_WIDTH = 116


def draft(results: Results) -> str:
    """One entry for each backend, op, check and kind of failure, naming just the cases that failed."""
    groups: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for record in in_order(results.results):
        for failure in record.failures:
            if not failure.known and failure.reason != "unexpected_pass" and case_name(failure):
                groups[record.backend, record.op, record.check, failure.reason].append(Finding(record, failure))
    return "\n".join(
        [f"format: {FORMAT}", "failures:", *(line for key in sorted(groups) for line in _entry(groups[key]))]
    )


def _entry(findings: list[Finding]) -> list[str]:
    example, patterns = findings[0].failure, list(_patterns(findings))
    lines = [f"  # {printable(shorten(example.message, _COMMENT_WIDTH, placeholder=' ...'))}"]
    if len(patterns) == 1:
        lines.append(f"  - cases: {_quoted(patterns[0])}")
    else:
        lines += ["  - cases:", *(f"      - {_quoted(pattern)}" for pattern in patterns)]
    lines.append(f"    kind: {'convention' if example.reason == 'convention' else 'bug'}")
    reasons = dict.fromkeys([example.reason, *(reason for each in findings for reason in each.failure.also)])
    lines.append(f"    fails_with: {printable(', '.join(reasons))}")
    errors = [each.failure.budget_used for each in findings]
    if example.reason == "value" and None not in errors:
        lines.append(f"    max_error: {_HEADROOM * max(error or 0.0 for error in errors):.2g}")
    return [*lines, f"    reason: {PLACEHOLDER}"]


def _patterns(findings: list[Finding]) -> Iterable[str]:
    """Cases that fail in the same dtypes share a pattern, so that none that passed is matched."""
    record = findings[0].record
    dtypes_of: dict[str, list[str]] = defaultdict(list)
    for each in findings:
        dtypes_of[case_name(each.failure)].append(each.record.dtype)
    cases_of: dict[str, list[list[str]]] = defaultdict(lambda: [[]])
    for case, dtypes in dtypes_of.items():
        rows = cases_of[any_of(dtypes)]
        if rows[-1] and len(",".join([*rows[-1], case])) > _CASES_WIDTH:
            rows.append([])
        rows[-1].append(case)
    for part, rows in cases_of.items():
        yield from (
            "/".join([any_of([record.backend]), any_of([record.op]), part, record.check, any_of(row)]) for row in rows
        )


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()

"""A summary for a CI job's page."""

import re
from collections.abc import Iterator
from textwrap import indent

from optest.report import notices
from optest.report.causes import causes, describe, leading, ranking
from optest.report.status import headline
from optest.report.tally import Tally, tallies
from optest.report.text import STATUS_LABELS, clipped, counted, printable
from optest.results import Results

# GitHub takes 1 MiB for a job's summary and 65,536 characters for a comment. These keep a usual summary under both.
MAX_CAUSES = 20
MAX_NOTICES = 20
NOTICE_CHARACTERS = 500

# Markup, HTML, and what hosts turn into links, mentions, emoji or formulas. An underscore within a word is none.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def render(results: Results) -> str:
    totals = tallies(results)
    blocks = [f"## optest {_text(headline(results))}", _table(totals)]
    blocks += _list("Errors", notices.errors(results))
    blocks += _failures(results)
    blocks += _list("Warnings", notices.warnings(results))
    blocks += _list("Notes", [f"{tally.backend}: {note}" for tally in totals for note in tally.notes])
    blocks.append(_text(_environment(results)))
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))


def _table(totals: list[Tally]) -> str:
    others = [status for status in STATUS_LABELS if status != "passed"]
    rows = [
        ["Backend", "Device", "Passed", *(STATUS_LABELS[status].capitalize() for status in others)],
        ["---", "---", *["--:"] * len(STATUS_LABELS)],
    ]
    for tally in totals:
        partial = f", {tally.partial:,} in part" if tally.partial else ""
        share = f" ({tally.percent})" if tally.percent else ""
        passed = f"{tally.statuses['passed']:,} of {tally.checks:,}{share}{partial}"
        rows.append([_text(tally.backend), _text(tally.device), passed, *(f"{tally.statuses[s]:,}" for s in others)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _list(title: str, items: list[str]) -> Iterator[str]:
    lines = [f"- {_text(clipped(item, NOTICE_CHARACTERS))}" for item in items[:MAX_NOTICES]]
    if len(items) > MAX_NOTICES:
        lines.append(f"- and {len(items) - MAX_NOTICES:,} more, in the report")
    if lines:
        yield f"### {title}"
        yield "\n".join(lines)


def _failures(results: Results) -> Iterator[str]:
    new = [cause for cause in causes(results) if not cause.known]
    if new:
        yield "### New failures"
    if len(new) > 1:
        lines = (f"**{_text(each.label)}** {_text(f'{each.backend}: {each.title}')}" for each in ranking(new))
        yield "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))
    for cause in leading(new, MAX_CAUSES):
        yield f"#### {_text(f'{cause.backend}: {cause.title}')}"
        yield _text(cause.extent)
        # An indented block has no fence for a message to close.
        yield indent(printable(describe(results.environment, cause.example)), "    ")
    if len(new) > MAX_CAUSES:
        yield f"The report has examples of {counted(len(new) - MAX_CAUSES, 'more cause')}."


def _environment(results: Results) -> str:
    environment = results.environment
    versions = [f"{name} {version}" for name, version in environment.versions.items()]
    return ", ".join(filter(None, [f"Seed {environment.seed}", *versions, environment.platform]))

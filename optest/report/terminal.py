"""The summary that ends a run."""

from collections.abc import Iterator
from itertools import chain
from textwrap import indent
from typing import IO, Any

import click

from optest.report import notices
from optest.report.causes import Cause, causes, describe, leading, ranking
from optest.report.status import SUCCESS, exit_status, headline
from optest.report.tally import Tally, tallies
from optest.report.text import STATUS_LABELS, counted, printable
from optest.results import Results

# The causes whose example is shown in full: about two screens. The page holds the rest.
MAX_CAUSES = 12
MAX_WARNINGS = 20


def print_summary(results: Results, file: IO[Any] | None = None) -> None:
    """The list of causes and the verdict come last, on the screen that stays. Colour only on a terminal."""
    new = [cause for cause in causes(results) if not cause.known]
    totals = tallies(results)
    parts = (_examples(results, new), _ranking(new, len(totals) > 1), *map(_backend, totals), _notices(results))
    for line in chain(*parts):
        click.echo(line, file=file)
    colour = "green" if exit_status(results) == SUCCESS else "red"
    click.echo(styled(headline(results), fg=colour, bold=True), file=file)


def styled(text: str, **style: Any) -> str:
    return click.style(printable(text), **style)


def _examples(results: Results, new: list[Cause]) -> Iterator[str]:
    for cause in leading(new, MAX_CAUSES):
        yield styled(f"{cause.backend}: {cause.title}", fg="red", bold=True) + printable(f" ({cause.extent})")
        yield printable(indent(describe(results.environment, cause.example), "  ")) + "\n"


def _ranking(new: list[Cause], name_backends: bool) -> Iterator[str]:
    if len(new) < 2:
        return
    listed = ranking(new)
    width = max(len(cause.label) for cause in listed)
    yield styled(f"{len(new):,} causes, the most harmful first:", bold=True)
    for cause in listed:
        label = styled(cause.label.ljust(width), fg="red" if cause.harmful else "yellow")
        yield f"  {label}  " + printable(f"{cause.backend}: " * name_backends + cause.title)
    if len(new) > len(listed):
        yield f"  The report has {counted(len(new) - len(listed), 'more cause')}, none of them on everyday inputs."
    yield ""


def _backend(tally: Tally) -> Iterator[str]:
    passed = f"{tally.statuses['passed']:,} of {counted(tally.checks, 'check')} passed"
    parts = [f"{passed} ({tally.partial:,} in part)" if tally.partial else passed]
    others = {status: label for status, label in STATUS_LABELS.items() if status != "passed"}
    parts += [f"{tally.statuses[status]:,} {label}" for status, label in others.items() if tally.statuses[status]]
    if tally.missing:
        parts.append(f"{tally.missing:,} missing")
    device = printable(f" on {tally.device}") if tally.device else ""
    extent = f"{counted(tally.ops, 'op')}, {counted(tally.cases, 'case')}"
    yield f"{styled(tally.backend, bold=True)}{device}: {', '.join(parts)}; {extent}"
    for note in tally.notes:
        yield styled(f"  {note}", dim=True)


def _notices(results: Results) -> Iterator[str]:
    warnings = notices.warnings(results)
    for warning in warnings[:MAX_WARNINGS]:
        yield styled("warning: ", fg="yellow") + printable(warning)
    if len(warnings) > MAX_WARNINGS:
        yield f"The report has {counted(len(warnings) - MAX_WARNINGS, 'more warning')}."
    for error in notices.errors(results):
        yield styled("error: ", fg="red", bold=True) + printable(error)

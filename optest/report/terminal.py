"""The summary that ends a run."""

from collections.abc import Iterator
from itertools import chain
from textwrap import indent
from typing import IO, Any

import click

from optest.report import notices
from optest.report.causes import causes, describe, leading
from optest.report.status import SUCCESS, exit_status, headline
from optest.report.tally import Tally, tallies
from optest.report.text import STATUS_LABELS, counted, printable
from optest.results import Results

# About two screens. The page holds the rest.
MAX_CAUSES = 12
MAX_WARNINGS = 20


def print_summary(results: Results, file: IO[Any] | None = None) -> None:
    """Failures first and the verdict last, where the eye rests. Colour only on a terminal."""
    for line in chain(_failures(results), *map(_backend, tallies(results)), _notices(results)):
        click.echo(line, file=file)
    colour = "green" if exit_status(results) == SUCCESS else "red"
    click.echo(styled(headline(results), fg=colour, bold=True), file=file)


def styled(text: str, **style: Any) -> str:
    return click.style(printable(text), **style)


def _failures(results: Results) -> Iterator[str]:
    new = [cause for cause in causes(results) if not cause.known]
    for cause in leading(new, MAX_CAUSES):
        yield styled(f"{cause.backend}: {cause.title}", fg="red", bold=True) + printable(f" ({cause.extent})")
        yield printable(indent(describe(results.environment, cause.example), "  ")) + "\n"
    if len(new) > MAX_CAUSES:
        yield f"The report has {counted(len(new) - MAX_CAUSES, 'more cause')} of failure.\n"


def _backend(tally: Tally) -> Iterator[str]:
    passed = f"{tally.statuses['passed']:,} of {counted(tally.checks, 'check')} passed"
    parts = [f"{passed} ({tally.partial:,} in part)" if tally.partial else passed]
    others = {status: label for status, label in STATUS_LABELS.items() if status != "passed"}
    parts += [f"{tally.statuses[status]:,} {label}" for status, label in others.items() if tally.statuses[status]]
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

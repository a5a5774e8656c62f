"""`optest diff`: what changed between two runs."""

import sys
from collections import Counter
from pathlib import Path

import click

from optest.report import files
from optest.report.diff import cautions, changes
from optest.report.status import FAILURE, SUCCESS
from optest.report.terminal import styled
from optest.report.text import printable

# What matters most comes last, where the eye rests.
_SECTIONS = {
    "other": ("Other changes", None),
    "fix": ("Fixes", "green"),
    "lost": ("Lost coverage", "yellow"),
    "regression": ("Regressions", "red"),
}
# A backend that is absent from one run changes a thousand checks.
MAX_LISTED = 50


@click.command("diff")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--fail-on-lost", is_flag=True, help="Exit 1 on lost coverage too.")
@click.option("--all", "list_all", is_flag=True, help=f"List every change, not the first {MAX_LISTED} of each kind.")
def command(old: Path, new: Path, fail_on_lost: bool, list_all: bool) -> None:
    """List regressions, fixes and lost coverage. Exit 1 on a regression.

    OLD and NEW are each a results.json, or a folder that holds one.
    """
    before, after = files.read(old), files.read(new)
    found = changes(before, after)
    for kind, (title, colour) in _SECTIONS.items():
        section = [change for change in found if change.kind == kind]
        if not section:
            continue
        shown = section if list_all else section[:MAX_LISTED]
        lines = [f"  {change.id}: " + change.text.replace("\n", "\n    ") for change in shown]
        if len(section) > len(shown):
            lines.append(f"  and {len(section) - len(shown):,} more (--all lists them)")
        click.echo(styled(title, fg=colour, bold=True))
        click.echo(printable("\n".join(lines)) + "\n")
    for caution in cautions(before, after):
        click.echo(styled("warning: ", fg="yellow") + printable(caution))
    counts = Counter(change.kind for change in found)
    click.echo(f"regressions: {counts['regression']:,}, fixes: {counts['fix']:,}, lost coverage: {counts['lost']:,}")
    sys.exit(FAILURE if counts["regression"] or (fail_on_lost and counts["lost"]) else SUCCESS)

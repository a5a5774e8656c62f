"""`optest report`: results files, merged into one report."""

import sys
from pathlib import Path

import click

from optest.report import files, junit, markdown, terminal
from optest.report.merge import merge
from optest.report.status import exit_status


@click.command("report")
@click.argument("paths", metavar="RESULTS...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--report",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Where index.html and results.json go. Default: reports, unless another output is asked for.",
)
@click.option(
    "--markdown",
    "summary",
    metavar="FILE",
    type=click.Path(path_type=Path, allow_dash=True),
    help="Write a Markdown summary; - is standard output.",
)
@click.option("--junitxml", metavar="FILE", type=click.Path(path_type=Path), help="Write JUnit XML.")
def command(paths: tuple[Path, ...], folder: Path | None, summary: Path | None, junitxml: Path | None) -> None:
    """Merge shards, machines or backends into one report.

    Each of RESULTS is a results.json, or a folder that holds one. The exit status is that of the merged run.
    """
    results = merge([files.read(path) for path in paths])
    if not (folder or summary or junitxml):
        folder = Path("reports")
    if folder:
        files.write(results, folder)
    if junitxml:
        junit.write(results, junitxml)
    console = sys.stdout
    if summary == Path("-"):
        click.echo(markdown.render(results), nl=False)
        console = sys.stderr
    elif summary:
        files.export(summary, markdown.render(results).encode())
    terminal.print_summary(results, file=console)
    if folder:
        click.echo(f"Report: {folder / files.PAGE_FILE}", file=console)
    sys.exit(exit_status(results))

"""`optest report`: results files, merged into one report."""

import sys
from pathlib import Path

import click

from optest.report import files, junit, markdown, terminal
from optest.report.merge import merge
from optest.report.status import exit_status
from optest.runner.targets import refuse_others_files


@click.command("report")
@click.argument("paths", metavar="[RESULTS]...", nargs=-1, type=click.Path(path_type=Path))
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
@click.option("--known", metavar="FILE", multiple=True, help="Judge the failures again by this file. Repeatable.")
def command(
    paths: tuple[Path, ...], folder: Path | None, summary: Path | None, junitxml: Path | None, known: tuple[str, ...]
) -> None:
    """Merge shards, machines or backends into one report.

    Each of RESULTS is a results.json, or a folder that holds one (default: reports).
    The exit status is that of the merged run.
    """
    parts = [files.read(path) for path in paths or [Path("reports")]]
    if known:
        from optest.known.saved import judged_again

        parts = [judged_again(part, known) for part in parts]
    results = merge(parts)
    if not (folder or summary or junitxml):
        folder = Path("reports")
    refuse_others_files(folder, junitxml, summary)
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

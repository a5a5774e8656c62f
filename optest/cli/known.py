"""`optest known`."""

import click


@click.command("known")
@click.argument("results", default="reports")
def command(results: str) -> None:
    """Draft known-failures entries from a run.

    RESULTS is a results.json or its folder (default: reports). The draft names just the cases that failed and are not
    known yet. It is refused until each reason is written.
    """
    from optest.known.drafts import draft
    from optest.report import files

    click.echo(draft(files.read(results)))

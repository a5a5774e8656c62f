"""`optest known`."""

import click


@click.command("known")
@click.argument("results", default="reports")
def command(results: str) -> None:
    """Draft known-failures entries from a run.

    RESULTS is a results.json or its folder (default: reports). The draft has an entry for each cause that is not known
    yet, tied to its ops, class, exception and size of error. It is refused until each reason is written.
    """
    from optest.known.drafts import draft
    from optest.report import files

    click.echo(draft(files.read(results)))

"""`optest repro`."""

from pathlib import Path
from typing import Any

import click

from optest.cli import _options


@click.command()
@click.argument("identity", metavar="ID")
@click.option("-b", "--backend", "backends", metavar="B", help="As for `optest run`. Default: the id's first part.")
@click.option("--spec", "specs", metavar="FILE", help="The op's spec. Default: the one in ./specs, or the bundled one.")
@_options.seed
@_options.effort
@_options.strict
@_options.max_elements
@_options.device
@_options.interpret_triton
@click.option("--timeout", metavar="SECONDS", help="The time that one call may take. Default: 300; 0 for no limit.")
@click.option("--shrink/--no-shrink", default=True, help="Look for a smaller case. Default: yes.")
@click.option(
    "--script",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a script that shows the failure with only NumPy and the kernel.",
)
def command(identity: str, shrink: bool, script: Path | None, **given: Any) -> None:
    """Rerun one case, and shrink it if it fails.

    ID is backend/op/dtype/check/case, as a report gives it.

    The exit status is 1 if the case fails, 0 if it passes, 2 for a bad id or option, and 5 if it has no verdict.
    """
    from optest.report.text import printable
    from optest.repro.session import Request, repro
    from optest.runner.options import resolve

    request = Request(identity, resolve(given), bool(given["backends"]), bool(given["specs"]), script, shrink)
    raise click.exceptions.Exit(repro(request, lambda line: click.echo(printable(line))))

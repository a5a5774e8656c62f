"""`optest list`."""

from collections.abc import Sequence

import click

from optest.backend import Backend, discovery
from optest.backend.registry import find_kernel
from optest.cli import _options
from optest.runner.options import resolve
from optest.spec import listing
from optest.spec.catalogue import select
from optest.spec.model import OpSpec


@click.command()
@_options.specs
@click.option(
    "-b",
    "--backend",
    "sources",
    metavar="B",
    multiple=True,
    help="Show whether this backend has each op. Repeatable.",
)
@click.option("--markdown", is_flag=True, help="Print tables with the summaries.")
def command(specs: tuple[str, ...], sources: tuple[str, ...], markdown: bool) -> None:
    """List ops with their signatures, dtypes and the bad arguments that must raise.

    SPEC is an op, a family, a file or a folder; with none, the bundled specs and ./specs. With a SPEC, each bad
    argument is shown in full. A backend is listed where it has a forward kernel for at least one of the op's dtypes.
    """
    backends = [discovery.load_backend(source) for source in dict.fromkeys(sources)]
    loaded, errors = select(specs, resolve({}).max_elements)
    holders = _holders(loaded, backends) if backends else None
    if loaded and markdown:
        click.echo(listing.as_markdown(loaded, holders))
    elif loaded:
        click.echo(listing.as_text(loaded, holders, in_detail=bool(specs)))
        if not backends:
            click.echo(f"--backend B shows which ops a backend has: {', '.join(discovery.installed())}, or your own.")
    for error in errors:
        click.echo(f"error: {error}", err=True)
    if errors:
        raise click.exceptions.Exit(2)


def _holders(specs: Sequence[OpSpec], backends: Sequence[Backend]) -> dict[str, str]:
    def has(backend: Backend, spec: OpSpec) -> bool:
        return any(find_kernel(backend, spec.op, dtype) for dtype in spec.dtypes)

    return {spec.op: " ".join(each.name for each in backends if has(each, spec)) or "-" for spec in specs}

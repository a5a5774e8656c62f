"""`optest list`."""

from collections.abc import Iterator, Sequence

import click

from optest.backend import Backend, discovery
from optest.backend.registry import find_kernel
from optest.cli import _options
from optest.errors import UsageError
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
    help="Show whether this backend has each op. Repeatable. Default: every installed one, which takes seconds.",
)
@click.option("--markdown", is_flag=True, help="Print tables with the summaries, and backends only if some are given.")
def command(specs: tuple[str, ...], sources: tuple[str, ...], markdown: bool) -> None:
    """List ops with their signatures, dtypes and backends.

    SPEC is an op, a family, a file or a folder; with none, the bundled specs and ./specs. A backend is listed where it
    has a forward kernel for at least one of the op's dtypes.
    """
    backends = [discovery.load_backend(source) for source in dict.fromkeys(sources)]
    loaded, errors = select(specs, resolve({}).max_elements)
    if loaded and markdown:
        click.echo(listing.as_markdown(loaded, _holders(loaded, backends) if sources else None))
    elif loaded:
        click.echo(listing.as_text(loaded, _holders(loaded, backends or [*_installed()])))
    for error in errors:
        click.echo(f"error: {error}", err=True)
    if errors:
        raise click.exceptions.Exit(2)


def _installed() -> Iterator[Backend]:
    for name in discovery.installed():
        try:
            yield discovery.load_backend(name)
        except UsageError as error:
            click.echo(f"note: {error}", err=True)


def _holders(specs: Sequence[OpSpec], backends: Sequence[Backend]) -> dict[str, str]:
    def has(backend: Backend, spec: OpSpec) -> bool:
        return any(find_kernel(backend, spec.op, dtype) for dtype in spec.dtypes)

    return {spec.op: " ".join(each.name for each in backends if has(each, spec)) or "-" for spec in specs}

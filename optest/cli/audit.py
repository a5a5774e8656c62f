"""`optest audit`."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from optest.cli import _options

if TYPE_CHECKING:
    from optest.audit.hunt import Audit, Survivor
    from optest.runner.options import Options


@click.command()
@_options.specs
@click.option("-b", "--backend", "source", metavar="B", help="Use only the cases inside what its kernels require.")
@_options.dtypes
@_options.seed
@_options.max_elements
@_options.workers
def command(source: str | None, **given: Any) -> None:
    """List the wrong kernels that a spec would pass.

    Makes wrong kernels from each spec's own reference, and runs them through the harness. SPEC is as for `optest run`.
    With no --dtype: float32, one integer type, and each dtype that has a tolerance of its own.

    The exit status is 1 if a wrong kernel survives, 2 for a bad spec or option, and 5 if nothing was audited.
    """
    from optest.runner.options import resolve
    from optest.spec.catalogue import select

    options = resolve(given)
    specs, faults = select(options.specs, options.max_elements)
    errors, audits = [str(fault) for fault in faults], []
    for audit in _audits([spec.path for spec in specs], options, source):
        errors += audit.errors
        if not audit.errors and _total([audit]):
            audits.append(audit)
            click.echo(f"{audit.op}: {_counts([audit])}")
            _show(audit.survivors)
    for error in errors:
        click.echo(f"error: {error}", err=True)
    if len(audits) != 1:
        click.echo(f"\n{len(audits)} specs: {_counts(audits)}" if audits else "Nothing was audited.")
    survives = any(audit.survivors for audit in audits)
    raise click.exceptions.Exit(2 if errors else 1 if survives else 0 if audits else 5)


def _audits(paths: list[Path], options: "Options", source: str | None) -> Iterator["Audit"]:
    if options.workers < 2 or len(paths) < 2:
        yield from (_audit_file(options, source, path) for path in paths)
        return
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        yield from pool.map(partial(_audit_file, options, source), paths)


def _audit_file(options: "Options", source: str | None, path: Path) -> "Audit":
    """A loaded spec holds compiled code, which cannot be sent to a worker."""
    from threadpoolctl import threadpool_limits

    from optest.audit.hunt import audit
    from optest.backend.discovery import load_backend
    from optest.spec.loader import load_spec

    with threadpool_limits(1):
        return audit(
            load_spec(path, options.max_elements),
            options.dtypes,
            options.settings,
            load_backend(source) if source else None,
        )


def _total(audits: list["Audit"]) -> int:
    return sum(audit.caught + audit.left_out + len(audit.survivors) for audit in audits)


def _counts(audits: list["Audit"]) -> str:
    survivors, caught = sum(len(audit.survivors) for audit in audits), sum(audit.caught for audit in audits)
    left_out = _total(audits) - survivors - caught
    return f"{survivors:,} survive, {caught:,} caught, {left_out:,} left out as equal to the reference"


def _show(survivors: list["Survivor"]) -> None:
    by_advice: dict[str, dict[tuple[str, str], list[Survivor]]] = {}
    for survivor in survivors:
        by_advice.setdefault(survivor.advice, {}).setdefault((survivor.check, survivor.mutant), []).append(survivor)
    for advice, mutants in by_advice.items():
        click.echo(f"\n  {advice}")
        for number, ((check, mutant), each) in enumerate(mutants.items()):
            kernel = "backward" if check == "grad" else "kernel"
            click.echo(f"    passes: a {kernel} that {mutant} ({', '.join(survivor.dtype for survivor in each)})")
            if number == 0 and each[0].evidence:
                click.echo(indent(f"wrong on {each[0].evidence}", " " * 6))
    if survivors:
        click.echo()

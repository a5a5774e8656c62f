"""`optest new`."""

import shlex

import click

from optest.spec.starter import write_starter


@click.command()
@click.argument("op")
def command(op: str) -> None:
    """Write a starter spec and kernel for OP.

    The spec goes into ./specs and the kernels into ./OP_kernel.py, and they pass as they stand. For an op that has a
    spec already, only the kernel file is written, with the op's signature. No file is overwritten.
    """
    starter = write_starter(op)
    if starter.spec_is_new:
        click.echo(f"Wrote {starter.spec} and {starter.kernel}. Check them with:")
    else:
        click.echo(f"{op} has a spec already: {starter.spec}")
        click.echo(f"Wrote {starter.kernel} with its signature. Write the bodies, then check them with:")
    target = str(starter.spec) if starter.spec_is_new or op.startswith("-") else op
    click.echo("  " + shlex.join(["optest", "run", target, "--backend", str(starter.kernel)]))

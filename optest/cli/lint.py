"""`optest lint`."""

import click

from optest.cli import _options


@click.command()
@_options.specs
@_options.max_elements
def command(specs: tuple[str, ...], max_elements: str | None) -> None:
    """Check specs, with no backend.

    Loads each spec and runs its reference on its declared cases. SPEC is as for `optest run`. The exit status is 2 if
    anything is wrong.
    """
    from optest.harness.check import lint
    from optest.runner.options import resolve
    from optest.spec.catalogue import select

    options = resolve({"specs": specs, "max_elements": max_elements})
    loaded, errors = select(options.specs, options.max_elements)
    faults = [lint(spec, options.settings) for spec in loaded]
    messages = dict.fromkeys(map(str, [*errors, *(fault for each in faults for fault in each)]))
    for message in messages:
        click.echo(f"error: {message}", err=True)
    sound = faults.count([])
    click.echo(f"{_count(sound, 'spec')} in order, {_count(len(messages), 'error')}.")
    if messages:
        raise click.exceptions.Exit(2)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"

"""`optest schema`."""

import json

import click

from optest.spec.keys import json_schema


@click.command()
def command() -> None:
    """Print the JSON Schema of specs, for an editor's completion."""
    click.echo(json.dumps(json_schema(), indent=2))

"""What the process that checks and the one that reports have in common. Under xdist they are not the same."""

import shlex
from typing import Any

import pytest
from msgspec import Struct, field

from optest.errors import UsageError
from optest.results import Record
from optest.runner.ledger import Ledger
from optest.runner.options import Options, resolve
from optest.runner.state import State


class News(Struct, omit_defaults=True):
    """What one test's report carries."""

    state: State = field(default_factory=State)
    owed: dict[str, str] = {}
    """Once from each process: the record's id for each selected node id."""
    has_specs: bool = False
    case_file: str = ""
    """The file that names the case that this process is running."""
    settled: dict[str, Record | None] = {}
    """By id. None for a check of which no case was asked for."""
    submitted: list[Record] = []
    """By OpTest."""


def given(config: pytest.Config) -> dict[str, Any]:
    values = vars(config.option).items()
    return {name.removeprefix("optest_"): value for name, value in values if name.startswith("optest_")}


def open_ledger(config: pytest.Config) -> Ledger:
    """With a bad option there are no backends, and the ledger holds the message."""
    command = shlex.join(["pytest", *map(str, config.invocation_params.args)])
    try:
        return Ledger(resolve(given(config), config.invocation_params.dir), command)
    except UsageError as error:
        ledger = Ledger(Options(backends=()), command)
        ledger.add_error(error)
        return ledger

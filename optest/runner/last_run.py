"""`--failed`: the options that run the last report's failing checks again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from optest.errors import UsageError
from optest.report import files
from optest.results import Record, Results
from optest.runner.options import REPORT, Options, is_given, resolve

_RERUN = ("failed", "crashed", "not_run", "spec_error")
_INHERITED = (
    *("strict", "all_cases", "max_elements", "case", "classes"),
    *("interpret_triton", "effort", "sizes", "device", "timeout"),
)


def resolve_run(given: Mapping[str, Any]) -> Options:
    """As `resolve`. With `failed`, what is not given is as in the last run, and only then as in pyproject.toml."""
    stated = {key: value for key, value in given.items() if key != "failed" and is_given(value)}
    options = resolve(stated)
    if not given.get("failed"):
        return options
    try:
        last = files.read(options.report or REPORT)
    except UsageError as error:
        raise UsageError(f"--failed needs the last run's report. {error}") from None
    failing = [record for record in last.results if record.status in _RERUN]
    return replace(resolve({**_as_before(last, failing), **stated}), failed=frozenset(map(_identity, failing)))


def _identity(record: Record) -> str:
    # A spec that could not be read had no checks to name.
    return f"{record.backend}/{record.op}" if record.status == "spec_error" else record.id


def _as_before(last: Results, failing: list[Record]) -> dict[str, Any]:
    environment = last.environment
    infos = (environment.backends.get(record.backend) for record in failing)
    return {
        **{key: value for key, value in environment.options.items() if key in _INHERITED},
        "specs": [environment.spec_sources.get(record.op, record.op) for record in failing],
        "backends": [info.source for info in infos if info and info.source],
        "known": environment.known_files,
        "seed": environment.seed,
    }

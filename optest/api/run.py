"""`optest.run`: what `optest run` does, for a notebook or a test."""

import os
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass, replace
from io import StringIO
from typing import Any

from optest.backend import Backend
from optest.report import status, terminal
from optest.results import Failure, Record, Results
from optest.runner import outputs, supervisor
from optest.runner.last_run import resolve_run

Name = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Outcome:
    """True where `optest run` would exit with 0. It prints as that command's summary."""

    results: Results
    """The contents of results.json."""

    @property
    def exit_status(self) -> int:
        return status.exit_status(self.results)

    @property
    def ok(self) -> bool:
        return self.exit_status == status.SUCCESS

    @property
    def records(self) -> list[Record]:
        return self.results.results

    @property
    def failures(self) -> list[Failure]:
        """The failing cases that no known failure covers."""
        return [failure for record in self.records for failure in record.failures if not failure.known]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        text = StringIO()
        terminal.print_summary(self.results, text)
        return text.getvalue().rstrip()


def run(
    specs: Name | Iterable[Name] = (), backends: Name | Backend | Iterable[Name | Backend] = (), **options: Any
) -> Outcome:
    """Checks `backends` against `specs`. The `options` are those of [tool.optest], such as `dtypes` and `seed`.

    Names and files run in worker processes, and Backend objects in this one. Files are written only where `report`,
    `junitxml` or `markdown` is given here.
    """
    listed = [backends] if isinstance(backends, str | os.PathLike | Backend) else list(backends)
    objects = [each for each in listed if isinstance(each, Backend)]
    names = [each for each in listed if not isinstance(each, Backend)]
    resolved = resolve_run({"specs": specs, "backends": names, **options})
    unasked: dict[str, Any] = {name: None for name in ("report", "junitxml", "markdown") if not options.get(name)}
    resolved = replace(resolved, backends=() if objects and not names else resolved.backends, **unasked)
    outputs.prepare(resolved)
    with chdir(os.getcwd()):  # It comes back from wherever a kernel has gone.
        results = supervisor.run(resolved, "optest.run()", objects=objects)
    outputs.write(results, resolved)
    return Outcome(results)

"""Shows how far a long run has come."""

import sys
import time
from collections.abc import Sequence

import click

from optest.report.status import FAILING
from optest.results import Record

_TERMINAL_SECONDS = 1.0
"""A run that ends sooner shows nothing."""
_LOG_SECONDS = 10.0
"""Between the lines of a log, which cannot be redrawn."""
_ERASE_LINE = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._start = time.monotonic()
        self._due = _TERMINAL_SECONDS if self._is_terminal else _LOG_SECONDS

    def show(self, done: Sequence[Record], total: int) -> None:
        elapsed = time.monotonic() - self._start
        if elapsed < self._due:
            return
        failing = sum(record.status in FAILING for record in done)
        minutes, seconds = divmod(int(elapsed), 60)
        line = f"[{minutes}:{seconds:02}] {len(done):,} of {total:,} checks done, {failing:,} failing"
        if self._is_terminal:
            click.echo(_ERASE_LINE + line, nl=False, err=True)
        else:
            click.echo(line, err=True)
            self._due = elapsed + _LOG_SECONDS

    def close(self) -> None:
        if self._is_terminal:
            click.echo(_ERASE_LINE, nl=False, err=True)

"""Shows how far a long run has come."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from shutil import get_terminal_size

import click

from optest.report.status import FAILING
from optest.report.text import printable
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

    def show(self, done: Sequence[Record], total: int, running: str) -> None:
        elapsed = time.monotonic() - self._start
        if elapsed < self._due:
            return
        failing = sum(record.status in FAILING for record in done)
        minutes, seconds = divmod(int(elapsed), 60)
        line = f"[{minutes}:{seconds:02}] {len(done):,} of {total:,} checks done, {failing:,} failing"
        line += f"; {printable(running)}" if running else ""
        if self._is_terminal:
            # A line that wraps cannot be erased.
            _write(_ERASE_LINE + line[: get_terminal_size().columns - 1])
        else:
            _write(f"{line}\n")
            self._due = elapsed + _LOG_SECONDS

    def close(self) -> None:
        if self._is_terminal:
            _write(_ERASE_LINE)


def _write(text: str) -> None:
    # The terminal may have been closed, and the run must still write its report.
    with suppress(OSError):
        click.echo(text, nl=False, err=True)

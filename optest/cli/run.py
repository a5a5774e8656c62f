"""`optest run`."""

import gc
import os
import shlex
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import click

from optest.cli import _options
from optest.results import CLASSES
from optest.runner import machine

_INSISTENCE_SECONDS = 2.0
"""A signal that follows the first one sooner is taken for its echo: make and launchers forward what they get."""


@click.command("run")
@_options.specs
@_options.backends
@_options.dtypes
@_options.checks
@click.option("--case", metavar="GLOB", help="Only the cases whose names match.")
@click.option("--class", "classes", metavar="K", multiple=True, help=f"Only cases of this class: {', '.join(CLASSES)}.")
@click.option("--skip-class", "skip_classes", metavar="K", multiple=True, help="No cases of this class. Repeatable.")
@click.option("--failed", is_flag=True, default=None, help="Only the checks that failed in the last report.")
@_options.seed
@_options.effort
@_options.sizes
@_options.strict
@_options.all_cases
@_options.max_elements
@_options.device
@_options.interpret_triton
@click.option("--known", metavar="FILE", multiple=True, help="Known failures, beside the backends' own. Repeatable.")
@_options.workers
@click.option("--tx", metavar="GATEWAY", multiple=True, help="A remote worker, as for xdist: ssh=host. Repeatable.")
@click.option("--timeout", metavar="SECONDS", help="The time that one case may take. Default: 300; 0 for no limit.")
@click.option("--shard", metavar="I/N", help="Only the Ith of N parts of the run.")
@click.option("--report", metavar="DIR", help="The folder for index.html and results.json. Default: reports.")
@click.option("--junitxml", "--junit-xml", metavar="FILE", help="Also write JUnit XML.")
@click.option("--markdown", metavar="FILE", help="Also write a summary in Markdown.")
def command(**given: Any) -> None:
    """Check backends against specs, and write the report.

    SPEC is an op, a family, a YAML file or a folder. With none: the bundled specs and ./specs.

    The exit status is 0 if all that ran conforms or is known; 1 if a check failed, crashed or did not run; 2 for a bad
    spec, backend or option; 5 if nothing was checked.
    """
    # Unless this is called from some other program, workers can be forked from it, with the limits set here.
    is_fresh = "numpy" not in sys.modules
    if is_fresh:
        os.environ.update(machine.threads())
        gc.disable()
    with interruptible() as stop:
        from optest.cli._progress import Progress
        from optest.report import files, status, terminal
        from optest.runner import outputs, supervisor
        from optest.runner.last_run import resolve_run
        from optest.runner.options import REPORT

        if is_fresh:
            # What the imports made lasts to the end, so no collection here, in a worker or at exit need look at it.
            gc.freeze()
            gc.enable()
        options = resolve_run(given)
        folder = options.report or REPORT
        options = replace(options, report=folder)
        outputs.prepare(options)
        with closing(Progress()) as progress:
            line = shlex.join(["optest", *sys.argv[1:]])
            results = supervisor.run(options, line, stop=stop, progress=progress.show, may_fork=is_fresh)
        try:
            written = outputs.write(results, options)
        finally:
            terminal.print_summary(results)
        page = click.format_filename(Path(folder, files.PAGE_FILE))
        click.echo(f"Report: {page}" if written else f"Nothing ran, so {page} is still the last run's.")
    sys.exit(status.exit_status(results))


@contextmanager
def interruptible() -> Iterator[Event]:
    """Ctrl-C, SIGTERM and SIGHUP set the event, so that the run ends with its report. A later one ends it at once."""
    stop, times = Event(), []

    def interrupt(number: int, frame: object) -> None:
        times.append(time.monotonic())
        if len(times) == 1:
            stop.set()
        elif times[-1] - times[0] > _INSISTENCE_SECONDS:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup it is ignored, and must stay so.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    usual = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)

"""`optest check`."""

import os
import sys
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from optest.cli import _options
from optest.cli.run import interruptible
from optest.errors import UsageError
from optest.runner import machine


@click.command("check")
@click.argument("problem", metavar="PROBLEM.py")
@click.argument("solution", metavar="SOLUTION.py")
@click.option("--size", "sizes", metavar="NAME=N,...", multiple=True, help="Replace a size that the problem sets.")
@click.option("--any-shape", is_flag=True, help="Also vary the sizes and layouts, and try NaN and infinity.")
@click.option("--dtype", "dtypes", metavar="D", help="Cast the float inputs and parameters to this dtype.")
@click.option("--compute", metavar="D", help="The format to which the solution may round operands, such as tf32.")
@_options.seed
@_options.effort
@_options.strict
@_options.max_elements
@click.option("--device", metavar="NAME", help="Where the solution runs. Default: cuda if there is one, or else cpu.")
@_options.interpret_triton
@click.option("--timeout", metavar="SECONDS", help="The time that one call may take. Default: 300; 0 for no limit.")
@click.option("--report", metavar="DIR", help="The folder for index.html and results.json. Default: reports.")
@click.option("--junitxml", "--junit-xml", metavar="FILE", help="Also write JUnit XML.")
@click.option("--markdown", metavar="FILE", help="Also write a summary in Markdown.")
def command(problem: str, solution: str, sizes: list[str], any_shape: bool, compute: str | None, **given: Any) -> None:
    """Check a solution to a problem in KernelBench's format, and write the report.

    PROBLEM.py has Model, get_inputs and get_init_inputs, and SOLUTION.py has ModelNew. The solution runs in a process
    of its own, but this is no sandbox: it can do whatever you can.

    The exit status is that of `optest run`.
    """
    if find_spec("torch") is None:
        raise UsageError("optest check needs torch, which is not installed.")
    if "numpy" not in sys.modules:
        os.environ.update(machine.threads())
    from optest.kernelbench import session
    from optest.kernelbench.source import read_sizes
    from optest.report import files, status, terminal
    from optest.runner import outputs
    from optest.runner.options import REPORT, resolve

    options = resolve(given)
    # What pyproject.toml selects of the specs has no meaning here.
    dtypes = options.dtypes if given["dtypes"] else ()
    folder = options.report or REPORT
    options = replace(options, report=folder, dtypes=dtypes, sizes=(), case=None, shard=None, known=())
    job = session.Job(problem, solution, read_sizes(sizes), options, any_shape, compute, ["optest", *sys.argv[1:]])
    outputs.prepare(options)
    # The model runs hundreds of times, and would repeat each of its warnings.
    with interruptible() as stop, warnings.catch_warnings(action="ignore"):
        results = session.run(job, stop)
        try:
            outputs.write(results, options)
        finally:
            terminal.print_summary(results)
        click.echo(f"Report: {click.format_filename(Path(folder, files.PAGE_FILE))}")
    sys.exit(status.exit_status(results))

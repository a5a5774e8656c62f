"""Options that several commands share.

They have no defaults and no types of their own: pass them on to `optest.runner.options.resolve`, which checks them
and fills in what pyproject.toml says.
"""

import click

specs = click.argument("specs", metavar="[SPEC]...", nargs=-1)
backends = click.option(
    "-b",
    "--backend",
    "backends",
    metavar="B",
    multiple=True,
    help="A name, file.py[:name] or package.module[:name]. Repeatable. Default: numpy.",
)
dtypes = click.option("--dtype", "dtypes", metavar="D", multiple=True, help="Only this dtype. Repeatable.")
checks = click.option("--check", "checks", metavar="C", multiple=True, help="Only output, grad or error. Repeatable.")
seed = click.option("--seed", metavar="N", help="The seed of the drawn values. Default: 0.")
effort = click.option("--effort", metavar="quick|normal|deep", help="How far the search goes. Default: normal.")
sizes = click.option(
    "--size", "sizes", metavar="NAME=N,...", multiple=True, help="Add cases at these sizes. Repeatable."
)
strict = click.option("--strict/--no-strict", default=None, help="Fail on conventions, which are otherwise noted.")
all_cases = click.option("--all-cases", is_flag=True, default=None, help="Ignore the backends' stated limits.")
max_elements = click.option("--max-elements", metavar="N", help="Raise the limit on the elements of one case.")
device = click.option("--device", metavar="NAME", help="The device of the built-in backends, such as cuda.")
workers = click.option("-n", "--workers", metavar="N|auto", help="Worker processes. Default: 1.")
interpret_triton = click.option(
    "--interpret-triton", is_flag=True, default=None, help="Run Triton kernels on the CPU, in Triton's interpreter."
)

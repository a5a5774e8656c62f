"""Counts the faults with several conditions that a run catches: python -m tests.corpus.count_combined"""

import click
from threadpoolctl import threadpool_limits

from optest.cases.effort import EFFORTS
from tests.corpus.combined import FAULTS
from tests.corpus.running import first_failure_of
from tests.harness.support import check


def is_caught(fault, **settings):
    kernel = {"backward" if fault.check == "grad" else "forward": fault.kernel}
    return (
        first_failure_of(lambda: check(fault.op, dtype=fault.dtype, dtypes=(fault.dtype,), **kernel, **settings))
        is not None
    )


@click.command()
@click.option("--seed", default=0)
@click.option("--effort", default="normal", type=click.Choice(EFFORTS))
def count(**settings):
    with threadpool_limits(1):
        missed = [fault for fault in FAULTS if not is_caught(fault, **settings)]
    for fault in missed:
        click.echo(f"missed {fault.name}: {fault.needs}")
    click.echo(f"{len(FAULTS) - len(missed)} of {len(FAULTS)} caught")


if __name__ == "__main__":
    count()

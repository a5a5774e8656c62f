"""Runs the corpus's kernels through the harness."""

from unittest.mock import patch

from optest.harness import tally
from tests.corpus.right.table import right_kernel
from tests.harness.support import check


def run(op, dtype, kind, kernel, **options):
    forward = kernel if kind == "output" else right_kernel(op, "output", dtype, "rounded")
    return check(op, forward, kernel if kind == "grad" else None, dtype, **options)


def run_right(op, dtype, kind, style, **options):
    return run(op, dtype, kind, right_kernel(op, kind, dtype, style), **options)


class _Caught(Exception):
    pass


def first_failure(wrong, **options):
    return first_failure_of(lambda: run(wrong.op, wrong.dtype, wrong.check, wrong.kernel(), **options))


def first_failure_of(run_a_check):
    """The first failure of a wrong kernel, without running the cases after it. None if the kernel escapes."""
    add_failure = tally.add_failure

    def add_and_stop(*arguments):
        raise _Caught(add_failure(*arguments))

    try:
        with patch.object(tally, "add_failure", add_and_stop):
            record = run_a_check()
    except _Caught as caught:
        return caught.args[0]
    assert record.status in ("passed", "failed"), record.message
    return next(iter(record.failures), None)

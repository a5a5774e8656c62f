"""The paddle and paddle_static backends."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import optest
from optest.backend.registry import find_kernel
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec.catalogue import find

paddle = pytest.importorskip("paddle")

from optest_backends.paddle import backend, static  # noqa: E402

BOTH = pytest.mark.parametrize("which", [backend, static], ids=lambda each: each.name)
PAGE = Path(__file__).parents[2] / "docs/bugs/paddle.md"
ON_3_3 = pytest.mark.skipif(not paddle.__version__.startswith("3.3."), reason="these are the bugs of Paddle 3.3")


def check(which, op, dtype, kind, only=None):
    return run_check(find(op), which, dtype, kind, Settings(), only=only)


@BOTH
@pytest.mark.parametrize("op", ["maximum", "concat", "where"])
@pytest.mark.parametrize("kind", ["output", "grad"])
def test_a_sound_op_passes(which, op, kind):
    record = check(which, op, "float32", kind, "*ordinary")
    assert record.status == "passed"
    assert record.cases_run > 0


@BOTH
def test_only_the_float_output_of_two_is_differentiated(which):
    assert check(which, "topk", "float64", "grad", "rows").status == "passed"


@BOTH
@pytest.mark.parametrize("kind", ["output", "grad"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_dtype_that_paddle_lacks_is_unsupported(which, dtype, kind):
    record = check(which, "lgamma", dtype, kind, "ordinary")
    assert (record.status, record.cases_unsupported) == ("unsupported", 1)


@BOTH
def test_known_failures_cover_a_run(which):
    outcome = optest.run("clip", which, dtypes="int64")
    assert outcome.ok
    assert all(record.cases_run for record in outcome.records)


def test_a_static_kernel_builds_one_program_for_a_shape_and_runs_it_on_each_input():
    modes = []

    def double(x):
        modes.append(paddle.in_dynamic_mode())
        return 2 * x

    kernel = static._arrays.kernel(double)
    results = [kernel(np.array(values, "float32")) for values in ([1, 2], [3, 4], [5])]
    assert [result.tolist() for result in results] == [[2, 4], [6, 8], [10]]
    assert modes == [False, False]


def test_static_gradients_come_in_the_order_asked_for():
    subtract = find_kernel(static, "subtract", "float32")
    ones = np.ones(2, "float32")
    gradients = static._arrays.pull_back(lambda xs: [subtract(xs[1], xs[0])], [ones, ones], [3 * ones])
    assert [each.tolist() for each in gradients] == [[-3, -3], [3, 3]]


def test_the_process_stays_eager_whether_a_graph_fails_to_build_or_to_run():
    take = find_kernel(static, "take", "float32")
    x = np.ones(3, "float32")
    assert take(x, np.array([1]), axis=0).tolist() == [1]
    assert paddle.in_dynamic_mode()
    for indices, axis in (([1], "first"), ([7], 0)):
        with pytest.raises((ValueError, TypeError, IndexError)):
            take(x, np.array(indices), axis=axis)
        assert paddle.in_dynamic_mode()


@ON_3_3
@pytest.mark.parametrize(
    ("op", "kind", "case"),
    [("log_softmax", "output", "scale-300"), ("prod", "grad", "one-zero-a-row"), ("group_norm", "output", "offset")],
)
@BOTH
def test_generated_cases_find_the_real_bugs(which, op, kind, case):
    assert check(which, op, "float32", kind, case).status == "failed"


@ON_3_3
@pytest.mark.parametrize("command", re.findall(r"\| `optest run (\w+ [^`]+)` \|", PAGE.read_text()))
def test_each_command_on_the_page_shows_its_bug(command):
    op, *words = shlex.split(command)
    options = dict(zip(words[::2], words[1::2], strict=True))
    which = static if options["-b"] == "paddle_static" else backend
    record = check(which, op, options["--dtype"], options["--check"], options["--case"])
    assert record.cases_run == 1
    assert record.status == "failed" or op in ("sqrt", "cast")  # These two depend on the CPU.

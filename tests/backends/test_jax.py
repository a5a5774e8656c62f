"""The jax backend. CI runs it on the whole catalogue; these tests hold its own parts."""

import re
from pathlib import Path

import numpy as np
import pytest

import optest
from optest.backend.registry import find_kernel
from optest.spec.catalogue import bundled

jax = pytest.importorskip("jax")
base = pytest.importorskip("optest_backends.jax.base")
backend = base.backend

PAGE = (Path(__file__).parents[2] / "docs/bugs/jax.md").read_text()
COMMANDS = re.findall(r"`optest run (\w+) -b jax --dtype (\w+) --check (\w+) --case '([^']+)'`", PAGE)


def test_the_page_names_each_op_that_is_left_out():
    assert set(backend._forward) <= set(bundled())
    listed = PAGE.partition("It leaves out")[2].partition("\n\n")[0]
    llm = {op for op, path in bundled().items() if path.parent.name == "llm"}
    assert set(re.findall(r"`(\w+)`", listed)) | llm == set(bundled()) - set(backend._forward)


@pytest.mark.parametrize(("op", "dtype", "check", "case"), COMMANDS)
def test_each_command_on_the_page_shows_a_known_bug(op, dtype, check, case):
    if not jax.__version__.startswith("0.10."):
        pytest.skip("the page describes JAX 0.10")
    (record,) = optest.run(op, backend, dtypes=dtype, checks=check, case=case).records
    assert record.cases_run
    if record.status == "passed" and (op, check) in [("max", "output"), ("pow", "output")]:
        pytest.skip("the bug does not show on this machine")
    assert record.status == "known"
    kind = "convention" if f"optest run {op} " in PAGE.partition("## Conventions")[2] else "bug"
    assert all(re.search(f"^{kind}: ", failure.known, re.MULTILINE) for failure in record.failures)


def test_generated_cases_find_the_published_bugs():
    found = {(op, dtype, check) for op, dtype, check, _ in COMMANDS}
    assert {
        ("median", "float16", "output"),
        ("gelu_tanh", "float16", "grad"),
        ("logaddexp", "float32", "grad"),
    } <= found


@pytest.mark.parametrize(("op", "case"), [("topk", "rows"), ("split", "rows"), ("conv1d", "padded_without_bias")])
def test_gradients_of_tuples_lists_and_absent_inputs(op, case):
    (record,) = optest.run(op, backend, dtypes="float64", checks="grad", case=case).records
    assert (record.status, record.cases_run) == ("passed", 1)


@pytest.mark.parametrize(
    ("op", "dtype", "check", "case"),
    [
        ("max_pool2d", "float32", "grad", "oblong,dilation=3_2,ceil_mode=false"),
        ("attention", "float16", "output", "plain"),
    ],
)
def test_what_jax_lacks_on_the_cpu_is_unsupported(op, dtype, check, case):
    (record,) = optest.run(op, backend, dtypes=dtype, checks=check, case=case).records
    assert (record.status, record.cases_unsupported) == ("unsupported", 1)


def test_a_kernel_compiles_once_for_each_shape_and_attrs():
    clip, x = find_kernel(backend, "clip", "int32"), jax.numpy.asarray(np.int32([0, 5]))
    base._compiled.cache_clear()
    assert [clip(x, min=bound, max=None).dtype for bound in (1, 1.0, 1)] == ["int32", "float64", "int32"]
    assert base._compiled.cache_info()[:2] == (1, 2)

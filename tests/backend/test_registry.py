"""What a user may pass to Backend, and what its help says."""

from inspect import getdoc, signature
from textwrap import dedent

import numpy as np
import pytest

import optest
from optest.backend.registry import find_kernel


@pytest.mark.parametrize("function", [optest.Backend, optest.Backend.kernel, optest.Backend.grad])
def test_the_help_names_every_argument(function):
    assert [name for name in signature(function).parameters if name not in f"self {getdoc(function)}"] == []


def test_the_example_in_the_help_passes():
    names = {"optest": optest, "np": np}
    exec(dedent("\n".join(getdoc(optest.Backend).split("\n\n")[1:4])), names)
    records = optest.run("leaky_relu", names["backend"], dtypes="float32", effort="quick").records
    assert [(each.check, each.status) for each in records] == [("output", "passed"), ("grad", "passed")]


@pytest.mark.parametrize("dtypes", ["fp16", np.float16, np.dtype("float16"), [np.half, "int8"], ["torch.float16"]])
def test_a_dtype_is_a_name_or_a_librarys_own(dtypes):
    backend = optest.Backend("mine")
    backend.kernel("abs", dtypes)(abs)
    assert [find_kernel(backend, "abs", each) for each in ("float16", "float32")] == [abs, None]

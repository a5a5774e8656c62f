"""examples/mlx_arrays."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import optest
from optest.backend.arrays.base import place
from optest.cases.layouts import LAYOUTS, held_in, lay_out
from optest.dtypes import NAMES, NARROW

mx = pytest.importorskip("mlx.core")

GLUE = Path(__file__).parents[1] / "examples/mlx_arrays/mlx_arrays.py"
MLX = runpy.run_path(str(GLUE))["MLX"]


def statuses(kernel, checks):
    backend = optest.Backend("mlx", arrays=MLX())
    backend.kernel("multiply")(kernel)
    outcome = optest.run("multiply", backend, dtypes="bfloat16", checks=checks, effort="quick")
    return [record.status for record in outcome.records]


def test_the_glue_is_under_thirty_lines():
    assert sum(map(bool, GLUE.read_text().splitlines())) < 30


@pytest.mark.parametrize("dtype", [name for name in NAMES if name not in NARROW])
@pytest.mark.parametrize("shape", [(2, 3, 4), (1,), (3, 1), (1, 1, 2)])
def test_every_dtype_and_layout_arrives_and_comes_back(dtype, shape):
    for layout in ["", *LAYOUTS]:
        values = held_in(layout, np.arange(1, 1 + np.prod(shape)).reshape(shape)).astype(dtype)
        native = place(MLX(), lay_out(values, layout)).native
        assert native.tolist() == values.tolist()
        back = MLX().to_numpy(native)
        assert (back.dtype, back.tobytes()) == (values.dtype, values.tobytes())


def test_a_right_kernel_passes_and_a_wrong_gradient_fails():
    assert statuses(mx.multiply, ["output", "grad"]) == ["passed", "passed"]
    assert statuses(lambda x, y: x * mx.stop_gradient(y), "grad") == ["failed"]

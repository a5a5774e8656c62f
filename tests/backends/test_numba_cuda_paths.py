"""The paths that a GPU takes and that the simulator, for speed, mostly does not: tiles, and a block for each row."""

import math
from importlib.util import find_spec

import numpy as np
import pytest

if find_spec("numba_cuda") is None:
    pytest.skip("needs numba-cuda", allow_module_level=True)

from optest import Ragged
from optest.backend.registry import find_kernel
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec.catalogue import find
from optest_backends.numba_cuda import backend, linalg, rows, runtime


def call(op, *inputs, backward=False, **attrs):
    return find_kernel(backend, op, "float32", backward=backward)(*inputs, **attrs)


def whole_numbers(*shape, dtype=np.float32):
    """Their sums and products are exact in any order."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


@pytest.fixture
def launched(monkeypatch):
    """Makes each launch choice as a GPU would for a large case, and lists the kernels that run with barriers."""
    names, launch = [], runtime.Kernel.launch

    def recording(kernel, grid, block, arguments, barriers):
        names.extend([kernel.name] * barriers)
        launch(kernel, grid, block, arguments, barriers)

    monkeypatch.setattr(runtime.Kernel, "launch", recording)
    monkeypatch.setattr(rows, "wants_a_block", lambda count, length: True)
    monkeypatch.setattr(linalg, "_SIMULATED_TILE_STEPS", math.inf)
    return names


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64"])
def test_tiles_cover_tails_and_more_tiles_than_blocks(launched, dtype):
    side = 2 * runtime.TILE + 1
    x, y = whole_numbers(side, 3, dtype=dtype), whole_numbers(3, side + 1, dtype=dtype)
    np.testing.assert_array_equal(call("matmul", x, y).astype(float), x.astype(float) @ y.astype(float))
    assert launched == ["linalg._tiled_product"]


def test_tiles_follow_broadcast_and_transposed_operands(launched):
    x, y, dout = whole_numbers(2, 1, 2, 3), whole_numbers(3, 3, 2), whole_numbers(2, 3, 2, 2)
    np.testing.assert_array_equal(call("matmul", x, y), x @ y)
    dx, dy = call("matmul", dout, x, y, backward=True)
    np.testing.assert_array_equal(dx, (dout @ y.mT).sum(1, keepdims=True))
    np.testing.assert_array_equal(dy, (x.mT @ dout).sum(0))
    assert launched == ["linalg._tiled_product"] * 3


def test_an_infinity_does_not_meet_the_zeros_that_fill_a_tile(launched):
    x, y = np.ones((3, runtime.TILE + 1), np.float32), np.ones((runtime.TILE + 1, 3), np.float32)
    x[0, -1] = y[-1, 2] = np.inf
    np.testing.assert_array_equal(call("matmul", x, y), (x[:, :, None] * y).sum(1))
    assert launched


def test_an_empty_inner_axis_gives_zeros_from_tiles(launched):
    np.testing.assert_array_equal(call("matmul", whole_numbers(3, 0), whole_numbers(0, 2)), np.zeros((3, 2)))
    assert launched


@pytest.mark.parametrize("check", ["output", "grad"])
@pytest.mark.parametrize(
    ("op", "case"),
    [
        ("softmax", "columns"),
        ("log_softmax", "rows"),
        ("layer_norm", "rows"),
        ("batch_norm", "images,training=true"),
        ("cross_entropy", "smoothed_with_a_class_ignored,reduction=mean"),
        ("attention", "worked_example"),
        ("sequence_softmax", "scalars"),
        ("sequence_pool", "scalars_with_a_value,mode=max"),
        ("sequence_pool", "scalars_with_a_value,mode=sqrt"),
        ("sequence_pool", "scalars_with_a_value,mode=last"),
    ],
)
def test_a_block_for_each_row_conforms(launched, op, case, check):
    record = run_check(find(op), backend, "float32", check, Settings(), only=case)
    assert (record.status, record.cases_run) == ("passed", 1), record
    assert any(name.endswith("[rows]") for name in launched)


ONES, INDEX = np.ones((2, 3), np.float32), np.zeros((2, 3), np.int64)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("take", [ONES, np.array([2])], {"axis": 0}),
        ("take", [ONES, np.array([-3])], {"axis": 0}),
        ("take", [ONES, np.array([0.5])], {"axis": 0}),
        ("take_along_axis", [ONES, INDEX[:1]], {"axis": 1}),
        ("scatter_add", [ONES[:1], INDEX, ONES], {"axis": 1}),
        ("pad", [ONES[:0]], {"pad_width": [[1, 0], [0, 0]], "mode": "edge", "value": 0}),
        ("concat", [[ONES, ONES[0]]], {"axis": 0}),
        ("concat", [[ONES, INDEX]], {"axis": 0}),
        ("rope", [np.ones((3, 6), np.float32), ONES, ONES], {"interleaved": False}),
        ("cross_entropy", [ONES, INDEX[0]], {"reduction": "sum", "ignore_index": -100, "label_smoothing": 0.0}),
        ("sequence_reverse", [Ragged(ONES, [[1, 2]])], {}),
        ("sequence_softmax", [Ragged(ONES, [[3, -1]])], {}),
    ],
)
def test_what_would_address_outside_an_array_is_refused_on_the_host(op, inputs, attrs):
    with pytest.raises(ValueError):
        call(op, *inputs, **attrs)

"""The numba_cuda backend's choice of device, and what the specs' cases do not reach on the simulator."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

if find_spec("numba_cuda") is None:
    pytest.skip("needs numba-cuda", allow_module_level=True)

from optest import Unsupported
from optest.backend.registry import find_kernel
from optest.dtypes import round_to
from optest.spec.catalogue import bundled
from optest_backends.numba_cuda import backend, layouts, memory, runtime

HALVES = ["float16", "bfloat16"]


def call(op, *inputs, backward=False, **attrs):
    return find_kernel(backend, op, "float32", backward=backward)(*inputs, **attrs)


def python_without_gpu(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "OPTEST_"))}
    environment = {**inherited, "CUDA_VISIBLE_DEVICES": "", **variables}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_with_no_gpu_it_takes_the_simulator_and_leaves_the_environment_alone():
    done = python_without_gpu(
        "import os, numba\n"
        "before = dict(os.environ)\n"
        "from optest_backends.numba_cuda import backend\n"
        "print(backend._arrays.device, sorted(backend._versions), dict(os.environ) == before)"
    )
    assert done.stdout.strip() == "simulator ['numba', 'numba-cuda'] True", done.stderr


@pytest.mark.parametrize(
    ("prelude", "variables", "advice"),
    [
        ("", {"OPTEST_DEVICE": "cuda"}, "finds no GPU"),
        ("import sys; sys.modules['numba_cuda'] = None", {}, "pip install 'optest[cuda]'"),
        ("import numba.cuda", {}, "before importing numba.cuda"),
    ],
)
@pytest.mark.slow
def test_a_device_that_cannot_be_had_is_a_usage_error(prelude, variables, advice):
    last = python_without_gpu(f"{prelude}\nimport optest_backends.numba_cuda", **variables).stderr.splitlines()[-1]
    assert last.startswith("optest.errors.UsageError")
    assert advice in last


def test_only_the_runtime_touches_numba_so_no_kernel_escapes_the_registry():
    contact = re.compile(r"cuda\.jit\(|@cuda\.jit\n|^\s*(from|import) numba\b|import_module\(.numba", re.MULTILINE)
    folder = Path(runtime.__file__).parent
    assert [path.name for path in folder.glob("*.py") if contact.search(path.read_text())] == ["runtime.py"]


def test_kernels_have_distinct_names():
    names = [kernel.name for kernel in runtime.KERNELS]
    assert sorted(name for name in set(names) if names.count(name) > 1) == []


def test_every_bundled_op_has_a_kernel():
    assert [op for op in bundled() if not find_kernel(backend, op, "float32")] == []


def test_a_launch_restores_the_switch_interval():
    before = sys.getswitchinterval()
    assert call("sum", np.ones(1000, np.float32), axis=None, keepdims=False) == 1000
    assert sys.getswitchinterval() == before


@pytest.mark.skipif(not runtime.SIMULATED, reason="calls a device function on the host")
@pytest.mark.parametrize("seed", range(20))
def test_a_layout_addresses_what_numpy_does(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 4, random.integers(1, 9)))
    view = np.arange(np.prod(shape)).reshape(shape).transpose(random.permutation(len(shape)))
    view = view[tuple(slice(None, None, random.choice([1, 1, -1, 2])) for _ in shape)]
    view = np.broadcast_to(view, (2, *view.shape))
    described = layouts.layout(view.shape, [stride // view.itemsize for stride in view.strides], int(view.flat[0]))
    assert [layouts.offset(described, index) for index in range(view.size)] == view.ravel().tolist()


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


@pytest.mark.parametrize("dtype", HALVES)
def test_every_half_value_loads_exactly(dtype):
    x = every_value(dtype)
    np.testing.assert_array_equal(call("cast", x, out_dtype="float32"), x.astype(np.float32))


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("dtype", HALVES)
def test_casts_to_half_types_round_once_beside_ties(source, dtype):
    positive = every_value(dtype)[: 2**15].astype(np.float32)
    values = positive[np.isfinite(positive)].astype(np.float64)
    ties = np.append((values[:-1] + values[1:])[::37], 3 * values[-1] - values[-2]) / 2
    ties = np.concatenate([ties, -ties]).astype(source)
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf * ties), [np.finfo(source).max]])
    expected = round_to(x.astype(np.float64), dtype)
    np.testing.assert_array_equal(call("cast", x, out_dtype=dtype).view(np.uint16), expected.view(np.uint16))


def test_int64_rounds_once_to_bfloat16():
    tie = 2**60 + 2**52
    x = np.array([tie - 1, tie, tie + 1, -tie - 1, -tie, 2**63 - 1, -(2**63), 257, 259])
    above = 2**60 + 2**53
    expected = [2**60, 2**60, above, -above, -(2**60), 2**63, -(2**63), 256, 260]
    assert [int(each) for each in call("cast", x, out_dtype="bfloat16").astype(np.float64)] == expected


def test_floats_outside_an_integer_type_saturate():
    x = np.array([np.nan, np.inf, -np.inf, 2.0**63, -1e30], np.float32)
    assert call("cast", x, out_dtype="int64").tolist() == [0, 2**63 - 1, -(2**63), 2**63 - 1, -(2**63)]


@pytest.mark.parametrize("towards", [-np.inf, np.inf])
@pytest.mark.parametrize("dtype", HALVES)
def test_nextafter_steps_once_from_every_half_binade(dtype, towards):
    fraction = np.arange(2**16) % 2 ** ml_dtypes.finfo(dtype).nmant
    x = every_value(dtype)[(fraction < 3) | (fraction > fraction.max() - 2)]
    x, y = x[~np.isnan(x.astype(np.float32))], np.array(towards, dtype)
    with np.errstate(all="ignore"):
        expected = np.where(x == y, y, np.nextafter(x, y))
    np.testing.assert_array_equal(call("nextafter", x, y).view(np.uint16), expected.view(np.uint16))


def test_integer_division_is_defined_where_the_device_leaves_it_open():
    x, y = np.array([-(2**63), 7]), np.array([-1, 0])
    assert call("floor_divide", x, y).tolist() == [-(2**63), 0]
    assert call("remainder", x, y).tolist() == call("fmod", x, y).tolist() == [0, 0]


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("length", [15, 16, 17, 32, 33, 49, 257, 4097])
def test_the_merge_sort_is_stable_across_runs(length, descending):
    x = np.random.default_rng(length).integers(0, 9, (length, 2)).astype(np.float32)
    expected = np.argsort(-x if descending else x, axis=0, stable=True)
    x[x == 8] = np.nan
    np.testing.assert_array_equal(call("argsort", x, axis=0, descending=descending), expected)


@pytest.mark.parametrize("shape", [(1, 4099), (3, 257), (5, 300)])
def test_blocks_reuse_their_shared_memory_for_several_rows(shape):
    x = np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)
    np.testing.assert_array_equal(call("sum", x, axis=1, keepdims=False), x.sum(1))
    np.testing.assert_array_equal(call("argmin", x, axis=1, keepdims=False), x.argmin(1))
    np.testing.assert_array_equal(call("cumsum", x, axis=1), x.cumsum(1))
    np.testing.assert_array_equal(call("cumsum", x, x, axis=1, backward=True), x[:, ::-1].cumsum(1)[:, ::-1])


def test_a_dtype_with_no_loads_is_unsupported():
    with pytest.raises(Unsupported, match="uint16"):
        memory.upload(np.ones(2, np.uint16))

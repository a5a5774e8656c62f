"""Tests that need the interpreter. It takes over its process, so test_interpreter.py runs this file in another."""

import math

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.language import load as imported_early
from triton.language.extra.libdevice import tanh as tanh_imported_early
from triton.tools.tensor_descriptor import TensorDescriptor

import optest
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec.loader import load_spec
from optest.triton import selftest, source
from optest.triton.launch import BadGrid
from optest.triton.memory import BadAccess
from optest.triton.state import STATE
from optest.triton.work import Meter, TooManySteps

optest.interpret_triton()

from triton.language.extra import libdevice  # noqa: E402

TWO = tl.constexpr(2)


@triton.jit
def _map(x, out, function: tl.constexpr, N: tl.constexpr):
    lanes = tl.arange(0, N)
    tl.store(out + lanes, function(tl.load(x + lanes)))


def mapped(function, x, dtype=None):
    out = torch.empty(x.shape, dtype=dtype or x.dtype)
    _map[(1,)](x, out, triton.jit(function), x.numel())
    return out


def same(got, want):
    torch.testing.assert_close(got, torch.as_tensor(want, dtype=got.dtype), rtol=0, atol=0, equal_nan=True)


@pytest.fixture
def x():
    return torch.randn(64, generator=torch.Generator().manual_seed(0))


def test_the_self_test_passes():
    assert STATE.fault == ""


def test_a_failed_self_test_declines_every_kernel(monkeypatch, x):
    monkeypatch.setattr(triton.runtime.interpreter.InterpreterBuilder, "create_maxnumf", lambda self, a, b: a)
    monkeypatch.setattr(STATE, "fault", selftest.first_fault())
    with pytest.raises(optest.Unsupported, match="self-test of nan in maximum"):
        mapped(tl.standard.sigmoid.fn, x)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_arithmetic_rounds_each_step_as_torch_does(x, dtype):
    def function(x):
        return tl.where(x < 0.5, x * x + 1.5, tl.abs(-x - x * 3))

    x = x.to(dtype)
    same(mapped(function, x), torch.where(x < 0.5, x * x + 1.5, (-x - x * 3).abs()))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_a_cast_rounds_to_nearest_even(dtype):
    def function(x):
        return x

    x = torch.arange(-512, 512) / 256 * torch.tensor([1, 2**-7]).repeat(512)
    same(mapped(function, x, dtype).float(), x.to(dtype).float())


def test_casts_saturate_and_may_round_toward_zero():
    def function(x):
        return x

    def truncated(x):
        return x.to(tl.bfloat16, fp_downcast_rounding="rtz")

    x = torch.tensor([1e30, -math.inf, math.nan, -1.999])
    same(mapped(function, x, torch.float8_e4m3fn).float(), [448, -448, math.nan, -2])
    same(mapped(function, x, torch.int32), [2**31 - 1, -(2**31), 0, -1])
    same(mapped(truncated, x), (x.view(torch.int32) & -65536).view(torch.float32))


@pytest.mark.parametrize("name", ["tanh", "rsqrt", "erf", "erfc", "log1p", "expm1", "asinh", "lgamma", "floor"])
def test_libdevice_agrees_with_torch(x, name):
    operation = getattr(libdevice, name)

    def function(x):
        return operation(x)

    torch.testing.assert_close(mapped(function, x.abs()), getattr(torch, name)(x.abs()))


def test_functions_imported_before_the_interpreter_work(x):
    @triton.jit
    def kernel(x):
        tl.store(x, tanh_imported_early(imported_early(x)))

    want = x[0].tanh()
    kernel[(1,)](x)
    torch.testing.assert_close(x[0], want)


def test_reductions_and_scans_with_a_function_of_ones_own(x):
    @triton.jit
    def recur(a1, b1, a2, b2):
        return a1 * a2, b1 * a2 + b2

    @triton.jit
    def larger(a, b):
        if a > b:
            return a
        return b

    def function(x):
        _, state = tl.associative_scan((tl.full(x.shape, 0.5, x.dtype), x), 0, recur)
        rows = x.reshape(4, 16)
        spread = (rows - rows.reduce(1, larger, keep_dims=True)).reshape(64)
        return state + spread + tl.associative_scan(x, 0, larger, reverse=True) + tl.sort(x) + x.argmin(0)

    state = torch.tensor([sum(x[j] * 0.5 ** (i - j) for j in range(i + 1)) for i in range(64)])
    spread = (x.view(4, 16) - x.view(4, 16).amax(1, keepdim=True)).ravel()
    want = state + spread + x.flip(0).cummax(0).values.flip(0) + x.sort().values + x.argmin()
    torch.testing.assert_close(mapped(function, x), want)


def test_python_means_what_it_means_to_the_compiler(x):
    def function(x):
        low, high = -1.0, TWO.value / 2
        inside = (x > low.to(x.dtype) and x < high) or x > 2
        total = tl.zeros_like(x)
        for i in tl.range(3, num_stages=2):
            total += (TWO * x).to(tl.float32) * i.to(tl.float32)
        return tl.where(not inside, min(x, 0.0), total)

    inside = (x > -1) & (x < 1) | (x > 2)
    torch.testing.assert_close(mapped(function, x), torch.where(inside, 6 * x, x.clamp(max=0)))


def test_the_high_half_of_a_product_is_unsigned():
    def function(x):
        return tl.umulhi(x, x)

    same(mapped(function, torch.tensor([-1, 2**20], dtype=torch.int32)), [-2, 256])


def test_an_int32_offset_wraps():
    @triton.jit
    def kernel(out, stride, flag, wide: tl.int64):
        for row in range(2, 3):
            tl.store(out, tl.where(flag, row * stride, 0))
            tl.store(out + 1, row * wide)

    out = torch.zeros(2, dtype=torch.int64)
    kernel[(1,)](out, 2**30, True, 2**30)
    assert out.tolist() == [-(2**31), 2**31]


@pytest.mark.parametrize(("precision", "want"), [("tf32", 16), ("ieee", 16 + 2**-7)])
def test_a_float32_dot_drops_bits_unless_asked_not_to(precision, want):
    def function(x):
        block = x.reshape(16, 16)
        return tl.dot(block, tl.full((16, 16), 1, tl.float32), input_precision=precision).reshape(256)

    same(mapped(function, torch.full((256,), 1 + 2**-11)), [want] * 256)


def test_atomic_add_of_bfloat16_with_repeated_addresses():
    @triton.jit
    def kernel(out):
        lanes = tl.arange(0, 8)
        tl.atomic_add(out + lanes % 3, lanes.to(tl.bfloat16), mask=lanes < 7)

    out = torch.zeros(3, dtype=torch.bfloat16)
    kernel[(2,)](out)
    assert out.tolist() == [18, 10, 14]


def test_a_tensor_descriptor_pads_its_block(x):
    @triton.jit
    def kernel(source, out):
        tl.store(out + tl.arange(0, 16), source.load([56]))

    out = torch.empty(16)
    kernel[(1,)](TensorDescriptor.from_tensor(x, [16]), out)
    same(out, torch.cat([x[56:], torch.zeros(8)]))


@triton.jit
def _touch(x, other, offset, how: tl.constexpr):
    lanes = tl.arange(0, 4)
    pointers = tl.where(lanes == 0, other, x + offset + lanes - 3)
    if how == "a load":
        tl.load(pointers)
    elif how == "a store":
        tl.store(pointers, 0.0)
    else:
        tl.atomic_add(pointers, 1.0)


@pytest.mark.parametrize("how", ["a load", "a store", "an atomic"])
def test_an_access_out_of_bounds_raises(x, how):
    other = torch.zeros(64)
    _touch[(1,)](x, other, 63, how)
    with pytest.raises(BadAccess, match=rf"{how} is out of bounds at offset 64 of x, .* 0 to 63, in program \(0,"):
        _touch[(1,)](x, other, 64, how)
    with pytest.raises(BadAccess, match="offset -1 of x"):
        _touch[(1,)](x, other, 1, how)
    with pytest.raises(BadAccess, match="of x"):
        _touch[(1,)](x, other, (other.data_ptr() - x.data_ptr()) // 4 + 8, how)


def test_a_grid_that_cuda_refuses_raises(x):
    with pytest.raises(BadGrid, match="65536"):
        _touch[(1, 65_536)](x, x, 8, "a load")


def _assembly(x):
    return tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], tl.float32, True, 1)


def _bessel(x):
    return libdevice.j0(x)


def _clock(x):
    return tl.extra.cuda.globaltimer()


def _rare_type(x):
    return x.to(tl.float8e4b15).to(tl.float32)


@pytest.mark.parametrize("function", [_assembly, _bessel, _clock, _rare_type])
def test_what_cannot_be_run_faithfully_is_declined(x, function):
    with pytest.raises(optest.Unsupported, match="cannot run"):
        mapped(function, x)


@triton.jit
def _wait_for(turn, mine):
    while tl.load(turn, volatile=True) != mine:
        pass


def test_a_program_may_wait_for_an_earlier_one_but_not_for_a_later_one():
    @triton.jit
    def kernel(turn, step):
        _wait_for(turn, tl.program_id(0))
        tl.atomic_add(turn, step)

    turn = torch.tensor([0])
    kernel[(3,)](turn, 1)
    assert turn.item() == 3
    with pytest.MonkeyPatch.context() as patch, pytest.raises(optest.Unsupported, match="waits for a later one"):
        patch.setattr(source, "_MOST_ROUNDS", 10)
        kernel[(3,)](torch.tensor([2]), -1)


def test_only_a_module_of_kernels_is_told_that_a_tensor_is_on_the_gpu(x):
    assert x.is_cuda
    assert not eval("x.is_cuda", {"x": x})


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_device_guard_does_nothing_and_a_real_use_of_cuda_is_declined(x):
    with torch.cuda.device(x.device):
        torch.cuda.synchronize()
    for use in (x.cuda, lambda: torch.empty(1, device="cuda"), lambda: torch.cuda.get_device_properties(x.device)):
        with pytest.raises(optest.Unsupported, match="no CUDA device"):
            use()


def test_a_costly_launch_is_given_up_after_its_first_program():
    @triton.jit
    def kernel(count):
        for _ in range(100):
            tl.store(count, tl.load(count) + 1)

    count = torch.zeros(1)
    with pytest.raises(TooManySteps), Meter("quick").case(bounded=True):
        kernel[(50,)](count)
    assert count.item() == 100


def doubling(fault):
    """A backend with three autotune configs, and one that its kernel rules out."""
    configs = [triton.Config({"BLOCK": block}, num_warps=warps) for block in (16, 8, 64, 32) for warps in (4, 8)]

    @triton.autotune(configs, key=["n"])
    @triton.jit
    def kernel(x, out, n, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK >= 16)
        lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        values = tl.load(x + lanes, mask=None if fault == "unmasked" else lanes < n)
        if fault == "unwritten" and BLOCK == 32:
            return
        if fault == "tf32":
            identity = (tl.arange(0, BLOCK)[:, None] == tl.arange(0, BLOCK)).to(tl.float32)
            values = tl.sum(tl.dot(identity * values, identity), 0)
        if fault == "third tile":
            values = tl.where(tl.program_id(0) == 2, 0.0, values)
        tl.store(out + lanes, values * 2, mask=lanes < n)
        if fault == "race":
            tl.store(out + lanes + BLOCK, 0.0, mask=lanes + BLOCK < n)

    backend = optest.Backend("mine", arrays="torch")

    @backend.kernel("double")
    def double(x):
        out = torch.empty(x.shape, dtype=x.dtype)
        kernel[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)](x.contiguous(), out, x.numel())
        return out

    return backend


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    file = tmp_path_factory.mktemp("specs") / "double.yaml"
    file.write_text("op: double\ninputs: {x: {shape: [n]}}\nreference: 2 * x\ntolerance: exact\n")
    spec = load_spec(file)
    return lambda fault: run_check(spec, doubling(fault), "float32", "output", Settings(effort="quick"))


def test_a_right_kernel_passes_and_its_costly_cases_are_left_out(check):
    record = check("")
    assert (record.status, record.device, record.cases_unsupported) == ("passed", "Triton interpreter", 0)
    assert record.cases_left_out > 0
    assert record.largest_sizes["n"] > 3 * 64


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unwritten", "autotune config: kernel(BLOCK=32)"),
        ("unmasked", "out of bounds"),
        ("third tile", "got 0"),
        ("tf32", "right without TF32"),
        ("race", "right if the programs run from first to last"),
    ],
)
def test_a_wrong_kernel_fails(check, fault, message):
    record = check(fault)
    assert record.status == "failed"
    assert any(message in failure.message for failure in record.failures)


def test_numpy_warnings_stay_inside_a_kernel():
    def function(x):
        return 1 / x

    with np.errstate(all="raise"):
        same(mapped(function, torch.zeros(1)), [math.inf])

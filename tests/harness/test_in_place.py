"""Kernels that write to their inputs, fill `out`, or return an input."""

from functools import reduce

import numpy as np
import pytest

import optest
from optest import Arrays, Backend
from optest.api import session
from optest.backend.arrays import memory_behind
from optest.cases.case import Case
from optest.cases.layouts import LAYOUTS, held_in
from optest.errors import UsageError
from optest.harness.arguments import Arguments
from optest.harness.calls import ALIASED
from optest.harness.check import run_check
from optest.harness.settings import Settings
from tests.harness.support import assert_passes, failing, reasons, spec_from

DOUBLE = "{op: double, inputs: [x], reference: 2 * x, grad: [x], dtypes: [float32, int32]}"
RESIDUAL = """
op: residual
inputs: {x: {shape: [n, d]}, total: {shape: [n, d]}}
updates: [total]
reference: |
  total += x
  return 2 * total
grad: [x, total]
"""


@pytest.fixture
def run(tmp_path):
    def run(forward, backward=None, *, spec=DOUBLE, arrays="numpy", check=None, dtype="float32", **declared):
        only, strict = declared.pop("only", None), declared.pop("strict", False)
        spec, backend = spec_from(tmp_path, spec), Backend("mine", arrays=arrays)
        backend.kernel(spec.op, **declared)(forward)
        if backward:
            backend.grad(spec.op)(backward)
        settings = Settings(effort="normal" if only else "quick", strict=strict, max_elements=2000)
        return run_check(spec, backend, dtype, check or ("grad" if backward else "output"), settings, only=only)

    return run


def in_place(x):
    x *= 2
    return x


def test_a_write_needs_leave(run):
    assert reasons(run(in_place)) == {"input_modified"}
    record = run(in_place, overwrites="x")
    assert_passes(record)
    assert not record.conventions


def test_an_overwritten_input_keeps_its_layout_but_is_never_broadcast(run):
    def through_a_flat_copy(x):
        x.reshape(-1)[:] *= 2
        return x

    layouts = {"ordinary": "passed", "broadcast": "passed", "transposed": "failed", "padded-rows": "failed"}
    assert {name: run(through_a_flat_copy, overwrites=["x"], only=name).status for name in layouts} == layouts


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_a_write_past_the_end_is_seen_in_the_librarys_own_memory(run, arrays):
    pytest.importorskip(arrays)

    def one_too_many(x):
        if arrays == "numpy" and x.size and x.flags.c_contiguous:
            np.lib.stride_tricks.as_strided(x, (x.size + 1,), (x.itemsize,))[-1] = 0
        elif arrays == "torch" and x.numel() and x.is_contiguous() and x.untyped_storage().nbytes() > x.nbytes:
            x.as_strided((x.numel() + 1,), (1,))[-1] = 0
        return in_place(x)

    record = run(one_too_many, arrays=arrays, overwrites=["x"])
    assert "ordinary" in failing(record)
    assert {each.message for each in record.failures} == {"the kernel wrote to the memory around its input x"}


def test_a_write_between_the_rows_of_a_tensor_that_is_only_read_is_seen(run):
    pytest.importorskip("torch")

    def clears_the_padding(x):
        if x.ndim == 2 and x.stride() == (x.shape[1] + 3, 1):
            x.as_strided((1,), (1,), x.shape[1]).zero_()
        return 2 * x

    record = run(clears_the_padding, arrays="torch", only="padded-rows")
    assert reasons(record) == {"input_modified"}


@pytest.mark.parametrize("layout", ["", *LAYOUTS])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 4), (3, 300, 301)])
@pytest.mark.parametrize("dtype", ["bfloat16", "int64", "bool"])
def test_one_changed_bit_is_seen_anywhere_in_the_allocation(layout, shape, dtype):
    values = held_in(layout, np.random.default_rng(0).integers(100, 103, shape).astype(dtype))
    case = Case("one", dtype, {"x": values}, {}, layouts={0: layout})
    for writable in (frozenset(), frozenset("x")):
        arguments = Arguments(Arrays(), writable)
        given = arguments.inputs(case)["x"]
        memory = memory_behind(given)
        for at in {0, memory.size // 2, memory.size - 1}:
            assert arguments.damage() is None
            memory.view(np.uint8)[at * memory.itemsize] ^= 1
            allowed = bool(writable) and np.shares_memory(given, memory[at : at + 1])
            assert (arguments.damage() is None) == allowed
            memory.view(np.uint8)[at * memory.itemsize] ^= 1


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_each_input_keeps_its_own_dtype(run, arrays):
    library = pytest.importorskip(arrays)
    mixed = "{op: mixed, inputs: {x: {shape: [n]}, w: {shape: [n], dtype: float32}}, reference: x * w, grad: [x, w]}"

    def forward(x, w):
        return library.asarray(x * w, dtype=x.dtype)

    def backward(dout, x, w):
        return forward(dout, w), library.asarray(dout, dtype=w.dtype) * x

    given = {"spec": mixed, "arrays": arrays, "dtype": "float16"}
    assert_passes(run(forward, **given))
    assert_passes(run(forward, backward, **given))
    assert reasons(run(lambda x, w: x * w, **given)) >= {"dtype"}
    assert reasons(run(forward, lambda dout, x, w: (forward(dout, w), dout * x), **given)) >= {"dtype"}


def test_the_forwards_leave_covers_the_backward(run):
    backward = lambda dout, x: in_place(dout)  # noqa: E731
    assert reasons(run(in_place, backward, overwrites=["x"])) == {"input_modified"}
    assert_passes(run(in_place, backward, overwrites=["dout"]))


@pytest.mark.parametrize("arrays", ["torch", pytest.param("paddle", marks=pytest.mark.slow)])
def test_autograd_goes_through_a_forward_that_works_in_place(run, arrays):
    pytest.importorskip(arrays)
    assert_passes(run(lambda x: x.add_(x.clone()), arrays=arrays, check="grad", overwrites=["x"]))
    assert "value" in reasons(run(lambda x: x.add_(x.detach()), arrays=arrays, check="grad", overwrites=["x"]))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_out_must_be_filled(run, dtype):
    def all_but_the_last(x, *, out):
        out.flat[:-1] = (2 * x).flat[:-1]

    def as_if_contiguous(x, *, out):
        out.reshape(-1)[:] = 2 * x.reshape(-1)

    def adds(x, *, out):
        out += 2 * x

    assert_passes(run(lambda x, *, out: np.multiply(x, 2, out=out), dtype=dtype, out=True))
    assert "ordinary" in failing(run(all_but_the_last, dtype=dtype, out=True))
    assert "ordinary" in failing(run(adds, dtype=dtype, out=True))
    assert "transposed" in failing(run(as_if_contiguous, dtype=dtype, out=True))
    assert "wrote nothing to `out`" in run(lambda x, *, out: 2 * x, dtype=dtype, out=True).failures[0].message


def test_out_is_wrong_everywhere_even_where_the_result_is_nan(run):
    def skips_nan(x, *, out):
        np.multiply(x, 2, out=out, where=~np.isnan(x))

    assert "special-values" in failing(run(skips_nan, out=True))


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_an_update_is_part_of_the_result(run, arrays):
    pytest.importorskip(arrays)

    def right(x, total):
        total += x
        return 2 * total

    assert_passes(run(right, spec=RESIDUAL, arrays=arrays))
    assert "value" in reasons(run(lambda x, total: 2 * (total + x), spec=RESIDUAL, arrays=arrays))
    if arrays == "torch":
        assert_passes(run(right, spec=RESIDUAL, arrays=arrays, check="grad"))


def test_a_jax_kernel_returns_its_updates_and_declares_what_it_donates(run):
    pytest.importorskip("jax")
    given = {"arrays": "jax", "only": "ordinary"}
    assert_passes(run(lambda x, total: (2 * (total + x), total + x), spec=RESIDUAL, **given))
    assert reasons(run(lambda x, total: (2 * (total + x), total), spec=RESIDUAL, **given)) == {"value"}
    # Donation deletes an array.
    assert_passes(run(lambda x: (2 * x, x.delete())[0], overwrites=["x"], **given))
    assert reasons(run(lambda x: (2 * x, x.delete())[0], **given)) == {"input_modified"}
    with pytest.raises(UsageError, match="no kernel can fill `out`"):
        run(abs, out=True, **given)


def test_out_leaves_out_the_updates(run):
    def kernel(x, total, *, out):
        total += x
        np.multiply(total, 2, out=out)

    assert_passes(run(kernel, spec=RESIDUAL, out=True))


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_an_input_returned_for_a_copy_fails(run, arrays):
    pytest.importorskip(arrays)
    copy = "{op: copy, inputs: [x], reference: x.copy()}"
    assert reasons(run(lambda x: x[...], spec=copy, arrays=arrays)) == {"aliased"}
    assert_passes(run(lambda x: x, spec=copy, arrays=arrays, strict=True, overwrites=["x"]))


def test_a_cast_that_has_nothing_to_do_needs_no_copy(run):
    cast = "{op: single, inputs: [x], reference: 'np.asarray(x, np.float32)'}"
    assert_passes(run(lambda x: np.asarray(x, np.float32), spec=cast, strict=True))


def test_one_call_judges_aliasing_by_the_torch_reference(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(session, "providers", session.providers[:1])
    x, options = torch.randn(4, 6), {"effort": "quick"}
    optest.check(lambda x: x.float().t(), lambda x: x.float().t(), (x,), **options)
    with pytest.raises(AssertionError, match="shares memory with the input x"):
        optest.check(lambda x, by: x if by == 1 else x * by, lambda x, by: x * by, (x, 1.0), **options)


def test_an_input_returned_for_another_value_is_wrong_before_it_is_aliased(run):
    assert reasons(run(lambda x: x, only="ordinary")) == {"value"}


def test_a_shortcut_that_depends_on_the_values_is_aliased_too(run):
    relu = "{op: ramp, inputs: [x], reference: 'np.maximum(x, 0)', cases: {positive: {inputs: {x: [1, 2]}}}}"
    assert reasons(run(lambda x: x if (x > 0).all() else np.maximum(x, 0), spec=relu, only="positive")) == {"aliased"}


@pytest.mark.parametrize(
    ("text", "kernel", "case", "dtype"),
    [
        (
            "inputs: [x], attrs: {by: 1}, reference: x * by, cases: {twice: {attrs: {by: 2}}, once: {attrs: {by: 1}}}",
            lambda x, by: x,
            "once",
            "float32",
        ),
        (
            "inputs: [x], reference: 'x.max(0)', cases: {one: {inputs: {x: [[1, 2]]}}}",
            lambda x: reduce(np.maximum, x),
            "one",
            "float32",
        ),
        ("inputs: [x], reference: np.floor(x), dtypes: [float32, int32]", lambda x: x, "ordinary", "int32"),
        ("inputs: {x: {shape: [m, n]}}, reference: x.T.ravel()", lambda x: x.T.ravel(), "transposed", "float32"),
    ],
)
def test_where_an_op_has_nothing_to_do_a_view_is_only_noted(run, text, kernel, case, dtype):
    given = {"spec": f"{{op: idle, {text}}}", "only": case, "dtype": dtype}
    record = run(kernel, **given)
    assert_passes(record)
    assert list(record.conventions) == [ALIASED]
    assert reasons(run(kernel, strict=True, **given)) == {"convention"}


def test_a_view_for_a_view_and_a_cotangent_passed_on_are_harmless(run):
    flat = "{op: flat, inputs: [x], reference: x.reshape(-1), grad: [x]}"
    assert_passes(run(lambda x: x.reshape(-1), spec=flat, strict=True))
    assert_passes(run(lambda x: x.reshape(-1), lambda dout, x: dout.reshape(x.shape), spec=flat, strict=True))


def test_a_name_that_is_no_input_is_an_error_at_the_users_line(run):
    record = run(in_place, overwrites=["dx"])
    assert record.status == "spec_error"
    assert "test_in_place.py:" in record.message
    assert "the inputs of double (x), not 'dx'" in record.message


@pytest.mark.parametrize("declared", [{"overwrites": [0]}, {"overwrites": True}, {"out": "y"}])
def test_a_malformed_declaration_is_refused_at_once(declared):
    with pytest.raises(UsageError, match=f"^`{next(iter(declared))}`"):
        Backend("mine").kernel("relu", **declared)

"""A large case is judged in blocks, with the verdict that it would get whole."""

import tracemalloc

import numpy as np
import pytest

from optest.cases.plan import Plan
from optest.harness.settings import Settings
from optest.harness.suite import prepare
from optest.oracle import blocks
from optest.spec import catalogue
from optest_backends.numpy import backend as right
from tests.harness.support import assert_passes, check, spec_from

LOSS = "search-plain,reduction=mean@n=50+classes=300"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "LARGEST_WHOLE", 4000)
    monkeypatch.setattr(blocks, "BLOCK", 2000)


def split(spec, name):
    recipe = Plan(spec, "float32", "output").find(name)
    return prepare(spec, recipe, "float32", "output", Settings()).expected.split


def good(op, backward=False):
    return (right._backward if backward else right._forward)[op][-1].function


@pytest.mark.parametrize(
    ("op", "name", "axis", "cut_inputs", "averaged"),
    [
        ("softmax", "search-rows@axis0=90+axis1=90", 0, [True], set()),
        ("softmax", "search-columns@axis0=90+axis1=90", 1, [True], set()),
        ("matmul", "search-matrices@m=90+k=90+n=90", 0, [True, False], set()),
        ("cross_entropy", LOSS, 0, [True, True], {0}),
    ],
)
def test_finds_the_axis(op, name, axis, cut_inputs, averaged):
    found = split(catalogue.find(op), name)
    assert (found.blocks[0].axis, found.cut_inputs, found.averaged) == (axis, cut_inputs, averaged)


@pytest.mark.parametrize("formula", ["x / np.abs(x).max()", "x * np.outer(*map(np.arange, x.shape))", "np.std(x)"])
def test_an_op_with_no_independent_axis_stays_whole(tmp_path, formula):
    spec = spec_from(tmp_path, f"op: mine\ninputs: {{x: {{shape: [m, n]}}}}\nreference: {formula}")
    assert split(spec, "search-defaults@m=90+n=90") is None


@pytest.mark.parametrize("name", ["search-rows@axis0=90+axis1=91", "search-columns@axis0=90+axis1=91"])
@pytest.mark.parametrize("backward", [False, True])
def test_one_wrong_element_is_found_in_its_place(name, backward):
    def kernel(*arrays, axis):
        result = good("softmax", backward)(*arrays, axis=axis).copy()
        result[88, 70] += 0.001
        return result

    def run(function):
        return check("softmax", **{"backward" if backward else "forward": function}, only=name)

    record = run(good("softmax", backward))
    assert_passes(record)
    assert record.elements_checked == 90 * 91
    (failure,) = run(kernel).failures
    assert "1 of 8,190 elements" in failure.message and "worst at [88, 70]" in failure.message


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_the_gradient_of_a_mean_keeps_its_scale(dtype):
    backward = good("cross_entropy", backward=True)
    assert_passes(check("cross_entropy", backward=backward, dtype=dtype, only=LOSS))

    def scaled(*arrays, **attrs):
        return (backward(*arrays, **attrs).astype("float32") * 1.1).astype(dtype)

    assert check("cross_entropy", backward=scaled, dtype=dtype, only=LOSS).failures


def test_a_wrong_gradient_takes_less_memory_in_blocks(monkeypatch):
    def peak(largest_whole):
        monkeypatch.setattr(blocks, "LARGEST_WHOLE", largest_whole)
        monkeypatch.setattr(blocks, "BLOCK", 1 << 14)
        tracemalloc.start()
        name = f"search-rows@axis0={1000 + largest_whole % 2}+axis1=400"
        assert check("softmax", backward=lambda dout, x, axis: np.zeros_like(x), only=name).failures
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(4001) < peak(1 << 23) / 3

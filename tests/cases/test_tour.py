"""The dense cases that each path of an op gets."""

from dataclasses import replace

import numpy as np
import pytest

from optest.backend.arrays.base import memory_behind
from optest.cases.build import build
from optest.cases.draw import Draw
from optest.cases.patterns import patterns_for
from optest.harness.suite import turned_off
from optest.spec import catalogue
from optest_backends.numpy import backend as right
from tests.cases.test_pairs import good, recipes
from tests.harness.support import assert_passes, check, failing, reasons


def mixed(name, shape, **draw):
    return patterns_for("float32")[name](Draw(np.random.default_rng(0), shape, "float32", **draw))


@pytest.mark.parametrize("axis", [0, -1])
def test_each_row_along_the_working_axis_holds_another_kind_of_value(axis):
    rows = np.moveaxis(mixed("hard-masked-rows", (40, 40), axis=axis), axis, -1)
    assert any((row[:30] == -np.inf).all() for row in rows)
    assert any({*row} == {-2, -1, 0, 1, 2} for row in rows)
    assert any((row < -900).all() for row in rows)
    assert any(np.flatnonzero(row == 0).tolist() == [39] for row in rows)


def test_a_row_is_all_that_the_op_treats_together():
    values = mixed("hard-rows", (4, 17, 6, 6), apart=(1, 3))
    assert np.count_nonzero(np.isnan(values).any((0, 1, 2))) > 1
    channels = mixed("hard-rows", (4, 17, 6, 6), apart=(1,))
    assert np.count_nonzero(np.isnan(channels).any((0, 2, 3))) == 2
    assert np.count_nonzero((channels < -900).all((0, 2, 3))) == 1


@pytest.mark.parametrize("kind", ["output", "grad"])
@pytest.mark.parametrize("op", ["conv2d", "concat", "scatter_add", "batch_norm", "attention"])
def test_mixed_rows_can_be_drawn_in_each_form(op, kind):
    cases = [each for each in recipes(op, 0, kind) if "-rows" in each.name.partition("~")[2] and each.elements < 20_000]
    assert len([build(catalogue.find(op), each, "float32", 0) for each in cases]) > 5


def test_a_softmax_over_columns_whose_maximum_starts_at_zero_fails():
    def softmax(x, *, axis):
        result = good("softmax")(x, axis=axis)
        tiled = x.size and axis % x.ndim < x.ndim - 1 and x.shape[axis] > 128
        return np.where(x.max(axis, keepdims=True) < -104, np.nan, result) if tiled else result

    assert reasons(check("softmax", softmax, only="search-*~hard*", dtypes=("float32",))) == {"nan"}


def test_one_case_has_every_option_at_two_long_axes():
    def has_them(each):
        attrs, sizes = each.template.source.attrs, each.sizes
        options = attrs["causal"] and attrs["scale"] and len(each.template.slots) == 4 and sizes["sharing"] > 1
        return options and sizes["queries"] > sizes["keys"] > 256

    assert any(map(has_them, recipes("attention", 0)))


def test_a_declared_broadcast_is_searched_at_size():
    shapes = [[each.template.shape(slot, each.sizes) for slot in each.template.slots] for each in recipes("matmul", 0)]
    assert any(len(x) == len(y) == 3 and x[0] > 1 == y[0] and x[1] > 64 for x, y in shapes)


@pytest.mark.parametrize("layout", ["broadcast-last", "broadcast-all"])
def test_a_backward_that_takes_an_expanded_cotangent_for_a_dense_one_fails(layout):
    def backward(dout, x):
        expanded = dout.ndim == 2 and dout.size > 256 and dout.strides[-1] == 0
        dout = memory_behind(dout).reshape(dout.shape) if expanded else dout
        return right._backward["tanh"][-1].function(dout, x)

    assert check("tanh", backward=backward, only=f"search-*cotangent-{layout}", dtypes=("float32",)).status == "failed"


@pytest.mark.parametrize("op", ["prod", "cumprod"])
def test_the_gradient_at_a_zero_in_a_long_product_is_checked(op):
    backward, name = right._backward[op][-1].function, "search-rows@axis0=19+axis1=1032+x~varied-rows"
    assert_passes(check(op, backward=backward, only=name))
    assert failing(check(op, backward=lambda dout, x, **attrs: backward(dout, x, **attrs) * (x != 0), only=name))


def test_a_spec_that_turns_off_ties_gets_no_rows_of_them():
    spec = replace(catalogue.find("argmax"), skip_generated={"ties": "any of them may win"})
    varied = [each for each in recipes("argmax", 0) if "~varied" in each.name]
    assert {turned_off(spec, each) for each in varied} == {"any of them may win"}


def test_a_max_whose_partial_tile_of_columns_is_filled_with_zero_fails():
    def maximum(x, *, axis, keepdims):
        result = good("max")(x, axis=axis, keepdims=keepdims)
        partial = axis == 0 and x.ndim == 2 and x.shape[0] > 256 and x.shape[0] % 32 and x.shape[1] > 32
        return np.maximum(result, 0) if partial else result

    assert check("max", maximum, only="search-*~hard*", dtypes=("float32",)).status == "failed"


def test_an_argmax_that_lets_a_later_split_win_a_tie_fails():
    def argmax(x, *, axis, keepdims):
        if axis == -1 and x.ndim == 2 and x.shape[0] > 1 and x.shape[1] > 8192:
            x = np.concatenate([np.nextafter(x[:, :8192], -np.inf), x[:, 8192:]], 1)
        return good("argmax")(x, axis=axis, keepdims=keepdims)

    assert check("argmax", argmax, only="search-*~varied-rows", dtypes=("float32",)).status == "failed"


def test_label_smoothing_meets_a_vocabulary():
    smoothed = [each for each in recipes("cross_entropy", 0) if each.template.source.attrs["label_smoothing"]]
    assert any(each.sizes["classes"] > 2**15 for each in smoothed)


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_over_all_axes_meets_many_long_rows_that_are_not_contiguous(seed):
    whole = [each for each in recipes("sum", seed) if each.template.source.attrs["axis"] is None and each.searched]
    shapes = [(each.layouts.get(0), [*each.sizes.values()]) for each in whole]
    layouts = {layout for layout, shape in shapes if min(np.prod(shape[:-1]), shape[-1]) > 32}
    assert layouts > {None, "transposed"}
    assert layouts & {"padded-rows", "half-rows"}


def test_a_padding_goes_past_a_tile():
    assert any(np.max(each.template.source.attrs["pad_width"]) > 256 for each in recipes("pad", 0) if each.searched)


def test_the_gradients_of_many_ties_in_a_large_case_must_add_up():
    backward, name = right._backward["max"][-1].function, "search-rows@axis0=37+axis1=2053+x~ties"

    def in_tiles(dout, x, **attrs):
        return np.hstack([backward(dout, tile, **attrs) for tile in np.split(x, [1024], axis=1)])

    def to_the_last(dout, x, **attrs):
        return dout[:, None] * (np.arange(x.shape[1]) == x.shape[1] - 1 - x[:, ::-1].argmax(1)[:, None])

    assert reasons(check("max", backward=in_tiles, only=name)) == {"subgradient"}
    assert_passes(check("max", backward=to_the_last, only=name))

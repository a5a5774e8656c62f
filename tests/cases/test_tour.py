"""The dense cases that each path of an op gets."""

from dataclasses import replace

import numpy as np
import pytest

from optest.cases.draw import Draw
from optest.cases.patterns import patterns_for
from optest.harness.suite import turned_off
from optest.spec import catalogue
from optest_backends.numpy import backend as right
from tests.cases.test_pairs import good, recipes
from tests.harness.support import assert_passes, check, reasons


@pytest.mark.parametrize("axis", [0, -1])
def test_each_row_along_the_working_axis_holds_another_kind_of_value(axis):
    values = patterns_for("float32")["varied-masked-rows"](Draw(np.random.default_rng(0), (40, 40), "float32", axis))
    masked_prefix, ties, negative, one_zero = np.moveaxis(values, axis, -1)[:4]
    assert (masked_prefix[:30] == -np.inf).all()
    assert set(ties) <= {-2, -1, 0, 1, 2}
    assert (negative < 0).all()
    assert np.flatnonzero(one_zero == 0).tolist() == [39]


def test_a_spec_that_turns_off_ties_gets_no_rows_of_them():
    spec = replace(catalogue.find("argmax"), skip_generated={"ties": "any of them may win"})
    varied = [each for each in recipes("argmax", 0) if "~varied" in each.name]
    assert {turned_off(spec, each) for each in varied} == {"any of them may win"}


def test_a_max_whose_partial_tile_of_columns_is_filled_with_zero_fails():
    def maximum(x, *, axis, keepdims):
        result = good("max")(x, axis=axis, keepdims=keepdims)
        partial = axis == 0 and x.ndim == 2 and x.shape[0] > 256 and x.shape[0] % 32 and x.shape[1] > 32
        return np.maximum(result, 0) if partial else result

    assert check("max", maximum, only="search-*~varied*", dtypes=("float32",)).status == "failed"


def test_an_argmax_that_lets_a_later_split_win_a_tie_fails():
    def argmax(x, *, axis, keepdims):
        if axis == -1 and x.ndim == 2 and x.shape[0] > 1 and x.shape[1] > 8192:
            x = np.concatenate([np.nextafter(x[:, :8192], -np.inf), x[:, 8192:]], 1)
        return good("argmax")(x, axis=axis, keepdims=keepdims)

    assert check("argmax", argmax, only="search-*~varied-rows", dtypes=("float32",)).status == "failed"


def test_label_smoothing_meets_a_vocabulary():
    smoothed = [each for each in recipes("cross_entropy", 0) if each.template.source.attrs["label_smoothing"]]
    assert any(each.sizes["classes"] > 2**15 for each in smoothed)


def test_a_sum_over_all_axes_meets_long_rows_that_are_not_contiguous():
    whole = [each for each in recipes("sum", 0) if each.template.source.attrs["axis"] is None and each.searched]
    layouts = {each.layouts.get(0) for each in whole if min(list(each.sizes.values())[-2:], default=0) > 32}
    assert layouts >= {"transposed", "strided", "padded-rows"}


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

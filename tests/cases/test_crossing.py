"""Options crossed with classes of sizes, and the forms that give them something to cross."""

import numpy as np
import pytest

from optest.cases.build import build
from optest.cases.changes import Changes
from optest.cases.plan import Plan
from optest.cases.search.forms import forms
from optest.cases.search.grid import classes_of, grid_for
from optest.cases.search.hands import HANDS, deal
from optest.cases.search.options import options_of
from optest.spec import catalogue
from tests.cases.test_pairs import good, recipes
from tests.harness.support import check, failing, spec_from


def forms_of(spec):
    return forms(catalogue.find(spec) if isinstance(spec, str) else spec, "float32", "output")


def shapes_of(recipe):
    return [recipe.template.shape(slot, recipe.sizes) for slot in recipe.template.slots]


def fails_in_the_search(op, kernel):
    return failing(check(op, kernel, only="search-*", dtypes=("float32",)))


def test_a_longer_shape_is_in_the_classes_of_a_shorter_one_with_the_same_remainders():
    short, long, whole = classes_of(np.array([[131, 40], [4_101, 72], [4_160, 72]]))
    assert (long >= short).all()
    assert long.sum() > short.sum()
    assert not (whole >= short).all()


def test_an_axis_of_length_one_counts_only_where_it_is_asked_for():
    one, two = classes_of(np.array([[4_101, 1], [4_101, 2]])).astype(bool)
    assert one.any()
    assert not (one & two).any()


def test_the_grid_follows_the_seed():
    assert {*map(tuple, grid_for(3, 0).lengths)} != {*map(tuple, grid_for(3, 1).lengths)}


@pytest.mark.parametrize(
    "hiding", [{"attrs": {"stride": 261}}, {"layouts": {"x": "broadcast"}}, {"values": {"x": "all-equal"}}]
)
def test_an_option_that_hides_faults_leaves_the_plain_call_untried(hiding):
    form = forms_of("conv2d")[0]
    plain, hidden = options_of(form, Changes()), options_of(form, Changes(**hiding))
    assert hidden
    assert plain.keys().isdisjoint(hidden)


@pytest.mark.parametrize("seed", range(3))
def test_a_pool_s_ceil_mode_meets_whole_vectors_of_channels(seed):
    cases = [each for each in recipes("avg_pool2d", seed) if each.searched and each.template.source.attrs["ceil_mode"]]
    assert any(each.sizes["c"] % 8 == 0 for each in cases)


def test_at_most_seeds_a_three_by_three_filter_meets_many_channels_and_uneven_padding():
    def has_them(each):
        uneven = len({*np.ravel(each.template.source.attrs["padding"])}) > 1
        return uneven and each.sizes["kh"] == each.sizes["kw"] == 3 and each.sizes["c"] >= 16

    assert sum(any(has_them(each) for each in recipes("conv2d", seed) if each.searched) for seed in range(5)) > 2


def test_a_sort_that_pads_its_rows_with_the_largest_finite_number_fails():
    def sort(x, **attrs):
        padded = x.size and x.shape[attrs["axis"]] > 32
        return good("sort")(np.minimum(x, np.finfo(x.dtype).max) if padded else x, **attrs)

    assert any("hard-inf-rows" in name for name in fails_in_the_search("sort", sort))


def test_a_bias_for_each_channel_of_an_image_is_tried():
    pairs = (shapes_of(each) for each in recipes("add", 0) if each.searched)
    assert any(len(x) == 4 and y == (x[1], 1, 1) and min(x) > 1 for x, y in pairs)


def test_an_attr_with_an_item_for_each_axis_grows_with_the_rank():
    widths = {len(form.template.slots[0].dims): form.template.source.attrs["pad_width"] for form in forms_of("pad")}
    assert np.shape(widths[5]) == (5, 2)
    assert np.count_nonzero(np.any(widths[3], axis=1)) == 3


def test_two_bounds_beside_a_matrix_stay_two_and_in_order(tmp_path):
    spec = spec_from(
        tmp_path, "op: bounded\ninputs: [x]\nattrs: {span: [-1.0, 2.0]}\nreference: np.clip(x, span[0], span[1])"
    )
    cases = Plan(spec, "float32", "output", served=("float32",)).recipes()
    assert {tuple(each.template.source.attrs["span"]) for each in cases} == {(-1.0, 2.0)}


def test_the_axis_of_an_input_with_a_stated_shape_has_a_role_and_other_places():
    (image,) = (form for form in forms_of("take_along_axis") if form.name.endswith("axis1of4"))
    x, indices = (slot.dims for slot in image.template.slots)
    assert len({image.roles[name] for name in (x[0], x[1], indices[1])}) == 3


def test_an_axis_that_is_counted_from_the_end_stays_so():
    assert all(form.template.source.attrs["axis"] < 0 for form in forms_of("vecdot"))


def test_only_a_declared_broadcast_is_mirrored(tmp_path):
    text = "op: dot\ninputs: {x: {shape: [..., d]}, y: {shape: [..., d]}}\nreference: (x * y).sum(-1)\n"
    declared = "cases: {shared: {inputs: {x: {shape: [5]}, y: {shape: [3, 5]}}}}"

    def ranks(text):
        return {tuple(len(slot.dims) for slot in form.template.slots) for form in forms_of(spec_from(tmp_path, text))}

    assert all(x == y for x, y in ranks(text))
    assert {(1, 2), (2, 1)} <= ranks(text + declared)


@pytest.mark.parametrize("op", ["tile", "pad", "vecdot", "broadcast_to", "concat", "sum"])
def test_no_two_forms_have_one_name(op):
    assert len({form.name for form in forms_of(op)}) == len(forms_of(op))


def test_a_long_list_has_parts_of_several_sizes_in_each_stretch():
    slots = next(form for form in forms_of("concat") if form.name.endswith("-many")).template.slots
    assert len(slots) > 128
    assert all(len({slot.dims for slot in slots[start : start + 8]}) > 1 for start in range(0, 128, 8))


def test_a_minus_one_in_a_list_is_not_made_larger():
    """In a shape it stands for the rest. NumPy takes any negative number so, and kernels do not."""
    assert min(min(each.template.source.attrs["shape"], default=0) for each in recipes("reshape", 0)) == -1


def test_a_long_batch_has_empty_sequences_late_in_it():
    spec = catalogue.find("sequence_pool")
    recipe = next(each for each in recipes("sequence_pool", 0) if each.searched and 256 < shapes_of(each)[0][0] < 9000)
    assert 0 in build(spec, recipe, "float32", 0).inputs["x"].lod[-1][-16:]


def test_each_hand_gets_one_of_the_costliest_groups_and_a_like_number_of_cases():
    counts = [1, 9, 1, 1, 9, 1, 1, 9, 1, 1]
    owners = deal(counts)
    assert {*owners[-HANDS:]} == {*range(HANDS)}
    assert sorted(np.bincount(owners, counts)) == [11, 11, 12]

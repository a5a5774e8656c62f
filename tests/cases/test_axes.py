"""The forms of an op that takes an axis."""

import pytest

from optest.cases.search.forms import forms
from optest.spec import catalogue
from tests.harness.support import spec_from


def forms_of(op):
    return forms(catalogue.find(op), "float32", "output")


def place_of(form):
    rank = len(form.template.slots[0].dims)
    return form.template.source.attrs["axis"] % rank, rank


@pytest.mark.parametrize("op", ["concat", "take", "softmax", "cumsum", "topk"])
def test_the_axis_is_tried_first_and_in_the_middle_of_three_and_four(op):
    assert {place_of(form) for form in forms_of(op)} >= {(0, 2), (1, 2), (0, 3), (1, 3), (1, 4), (2, 4)}


@pytest.mark.parametrize("op", ["concat", "take", "repeat", "softmax"])
def test_each_axis_of_the_data_has_the_role_that_its_place_gives_it(op):
    for form in (each for each in forms_of(op) if each.template.source.attrs["axis"] is not None):
        (axis, rank), dims = place_of(form), form.template.slots[0].dims
        wanted = ["(rows)"] * axis + ["(along)"] + ["(inner)"] * (rank - 1 - axis)
        assert [form.roles.get(dim, role) for dim, role in zip(dims, wanted, strict=True)] == wanted, form.name


def test_the_indices_of_a_take_are_sized_apart_from_its_data():
    assert len(set(forms_of("take")[0].roles.values())) == 3


def test_an_op_whose_spec_names_one_axis_only_gets_no_list_of_them():
    assert {type(form.template.source.attrs["axis"]) for form in forms_of("softmax")} == {int}


def test_an_axis_stays_inside_its_stated_range(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: running_total
        inputs: {x: {}}
        attrs: {axis: -1}
        attr_ranges: {axis: [-1, 0]}
        reference: np.cumsum(x, axis)
        dtypes: [float32]
        """,
    )
    assert {form.template.source.attrs["axis"] for form in forms(spec, "float32", "output")} == {-1, 0}

import re
from dataclasses import replace

import numpy as np
import pytest

from optest.cases.build import build
from optest.cases.layouts import LAYOUTS, held_in, lay_out
from optest.cases.named import is_elementwise, named_recipes
from optest.reference import Rejected
from optest.spec import catalogue
from optest.spec.model import CaseSpec, Data
from tests.harness.support import assert_passes, check, spec_from


def cases(spec, dtype="float32", seed=0):
    for recipe in named_recipes(spec, dtype, "output"):
        try:
            yield build(spec, recipe, dtype, seed)
        except Rejected:
            continue


@pytest.mark.parametrize(
    ("op", "elementwise"),
    [("add", True), ("where", True), ("cast", True), ("softmax", False), ("cumsum", False), ("scatter_add", False)],
)
def test_elementwise_ops_are_recognised(op, elementwise):
    assert is_elementwise(catalogue.find(op), "float32", "output") == elementwise


def test_names_are_unique_and_safe_in_a_shell():
    names = [recipe.name for recipe in named_recipes(catalogue.find("quantile"), "float32", "output")]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[\w.,=+-]+", name) for name in names)


def test_values_follow_the_seed_alone():
    spec = catalogue.find("tanh")
    first, again, other = ({c.name: c.arrays[0].tobytes() for c in cases(spec, seed=seed)} for seed in (0, 0, 1))
    assert first == again
    assert first.keys() == other.keys()
    assert first["ordinary"] != other["ordinary"]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_unary_op_meets_every_half_value(dtype):
    x = next(case for case in cases(catalogue.find("tanh"), dtype) if case.name == "every-value").arrays[0]
    everything = np.arange(1 << 16, dtype="uint16")
    with np.errstate(invalid="ignore"):
        assert set(x.view("uint16").ravel()) >= set(everything[~np.isnan(everything.view(dtype))])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_keeps_the_values_and_is_writable(layout):
    values = held_in(layout, np.arange(24.0).reshape(2, 3, 4))
    laid = lay_out(values, layout)
    np.testing.assert_array_equal(laid, values)
    assert laid.flags.writeable
    assert not np.shares_memory(laid, values)
    assert not laid.flags.c_contiguous or laid.base is not None


def test_values_stay_in_their_domains(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: pick
        inputs:
          x: {shape: [n], domain: [0.25, 3]}
          at: {shape: [k], dtype: int64, domain: [-len(x), len(x) - 1]}
        reference: x[at]
        """,
    )
    drawn = [case.arrays for case in cases(spec)]
    assert all(((x >= 0.25) & (x <= 3)).all() and ((at >= -len(x)) & (at < len(x))).all() for x, at in drawn)
    assert max(len(x) for x, _ in drawn) > 65536 < max(len(at) for _, at in drawn)


def test_an_attr_that_no_case_varies_is_varied(tmp_path):
    spec = spec_from(tmp_path, "op: run\ninputs: [x]\nattrs: {axis: -1}\nreference: np.cumsum(x, axis)")
    assert_passes(check(spec, lambda x, axis: np.cumsum(x, axis, "float64").astype(x.dtype)))
    assert check(spec, lambda x, axis: np.cumsum(x, -1)).status == "failed"


def test_a_quadratic_reference_is_not_stretched_far(tmp_path):
    spec = spec_from(tmp_path, "op: gram\ninputs: {x: {shape: [n, d]}}\nreference: (x @ x.T).sum(-1)")
    longest = np.max([case.arrays[0].shape for case in cases(spec)], axis=0)
    assert 256 < longest[0] <= 1025 < 65536 < longest[1]


def test_a_kind_of_case_can_be_turned_off(tmp_path):
    spec = spec_from(tmp_path, "op: same\ninputs: [x]\nreference: x\nskip_generated: {'empty*': no empty launches}")
    record = check(spec, lambda x: x if x.size else None)
    assert_passes(record)
    assert record.cases_dropped == 2


@pytest.mark.parametrize(
    ("reference", "whole_range"),
    [
        ("np.argmax(x, -1)", True),
        ("np.sort(x, -1)", True),
        ("abs(x).max(-1)", True),
        ("x.sum(-1)", False),
        ("np.median(x, -1)", False),
        ("np.argmax(x.sum(-1))", False),
        ("np.argmax(x[:1].sum(-1))", False),
    ],
)
def test_an_op_that_only_selects_gets_the_whole_range(tmp_path, reference, whole_range):
    spec = spec_from(tmp_path, f"op: pick\ninputs: {{x: {{shape: [rows, d]}}}}\nreference: {reference}")
    assert ("lowest-and-masked" in [recipe.name for recipe in named_recipes(spec, "float32", "output")]) == whole_range


def test_fixed_sizes_past_the_element_limit_still_get_corner_cases(tmp_path):
    spec = spec_from(tmp_path, "{op: f, inputs: {x: {shape: [n, 600]}, w: {shape: [600, 600]}}, reference: x @ w}")
    sizes = {recipe.sizes["n"] for recipe in named_recipes(spec, "float32", "output")}
    assert 33 in sizes
    assert max(sizes) < 1000


def test_a_declared_case_keeps_the_layout_of_its_data(tmp_path):
    spec = spec_from(tmp_path, "{op: f, inputs: [x], reference: x + 1}")
    example = CaseSpec("example", inputs={"x": Data(shape=(3, 4), layout="transposed")})
    assert next(cases(replace(spec, cases=(example,)))).layouts == {0: "transposed"}

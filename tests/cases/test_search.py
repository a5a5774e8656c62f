"""The search reaches faults that need several conditions at once, and says how far it went."""

import os
import subprocess
import sys

import numpy as np
import pytest

import optest
from optest.cases import menus
from optest.cases.build import build
from optest.cases.changes import Changes, parse
from optest.cases.layouts import LAYOUTS
from optest.cases.plan import Plan
from optest.errors import SpecError, UsageError
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.harness.suite import Suite
from optest.runner.options import Options
from optest.spec import catalogue
from tests.harness.support import assert_passes, check, failing, spec_from

ROWS = "op: rows\ninputs: {x: {shape: [rows, d]}}\nreference: x.sum(-1)\ndtypes: [float32]\n"


def searched(spec, dtype="float32", kind="output", **options):
    spec = catalogue.find(spec) if isinstance(spec, str) else spec
    return [recipe for recipe in Plan(spec, dtype, kind, **options).recipes() if recipe.searched]


def row_sums(x, **_):
    return x.sum(-1, np.float64).astype(x.dtype)


@pytest.mark.parametrize("op", ["attention", "conv2d", "where", "sequence_pool", "concat", "clip", "cast"])
def test_a_name_alone_gives_the_case_again(op):
    spec = catalogue.find(op)
    other = Plan(spec, "float32", "output", seed=9, effort="quick")
    for recipe in searched(spec):
        found = other.find(recipe.name)
        for field in ("name", "sizes", "patterns", "layouts", "sequences", "earlier", "earlier_input", "finite"):
            assert getattr(found, field) == getattr(recipe, field)
        assert found.template.slots == recipe.template.slots
        assert repr(found.template.source.attrs) == repr(recipe.template.source.attrs)


@pytest.mark.parametrize(
    "value", [None, True, -3, 1e20, float("-inf"), [1, [2, 3]], "a+b@c/d e", "None", "1", "nan", ""]
)
def test_any_attr_survives_its_spelling(value):
    base = searched("clip", effort="quick")[0]
    words = Changes(attrs={"min": value}).applied_to(base).name.rpartition("@")[2]
    assert "/" not in words
    assert repr(parse(words, base).attrs["min"]) == repr(value)


@pytest.mark.parametrize("words", ["nothing=3", "axis0=-1", "x~unheard-of", "x.sideways", "no-x", "axis0"])
def test_a_name_with_a_bad_word_finds_nothing(words):
    plan = Plan(catalogue.find("softmax"), "float32", "output")
    assert plan.find("search-rows@axis0=3")
    assert plan.find(f"search-rows@{words}") is None


def test_the_cases_follow_the_seed_and_not_the_process():
    code = (
        "from optest.cases.plan import Plan; from optest.spec.catalogue import find\n"
        "print(*(each.name for each in Plan(find('linear'), 'float32', 'output').recipes() if each.searched))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7", "OPENBLAS_CORETYPE": "Nehalem"}
    there = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment).stdout.split()
    assert there == [recipe.name for recipe in searched("linear")]
    assert there != [recipe.name for recipe in searched("linear", seed=1)]


@pytest.mark.parametrize("seed", range(3))
def test_attention_has_two_tiles_of_queries_and_of_keys(seed):
    cases = searched("attention", seed=seed, served=("float32",))
    assert any(min(each.sizes["queries"], each.sizes["keys"]) > 128 for each in cases)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("op", ["softmax", "layer_norm", "cross_entropy"])
def test_rows_are_many_and_long_in_every_proportion(op, seed):
    cases = searched(op, seed=seed, served=("float32",))
    shapes = [each.template.shape(each.template.slots[0], each.sizes) for each in cases]
    extents = [(np.prod(shape[:-1]), shape[-1]) for shape in shapes]
    for rows, columns in ((1, 65_536), (32, 4096), (148, 767), (256, 256), (1024, 128), (65_536, 1)):
        assert any(many > rows and long > columns for many, long in extents)


def test_targets_hold_the_ignored_label_at_real_sizes():
    spec = catalogue.find("cross_entropy")
    cases = (build(spec, each, "float32", 0) for each in searched(spec, served=("float32",)))
    assert any((case.inputs["target"] == -100).any() and case.inputs["x"].size > 4096 for case in cases)


def test_a_kernel_s_dtypes_share_one_search():
    def names(dtype, *served):
        return {each.name for each in Plan(catalogue.find("rms_norm"), dtype, "output", served=served)._search.recipes}

    common = ("float16", "bfloat16", "float32")
    alone, shares = names("float32", "float32"), [names(dtype, *common) for dtype in common]
    assert set().union(*shares) == alone
    assert all(len(share) < len(alone) / 2 for share in shares)
    assert shares[2] < names("float32", "float32", "float16") < alone
    assert names("float64", *common, "float64") < names("float64", "float64")


def test_a_dtype_with_a_kernel_of_its_own_gets_the_whole_search():
    def cases_run(own_kernel, **settings):
        backend = optest.Backend("mine")
        backend.kernel("negative")(np.negative)
        if own_kernel:
            backend.kernel("negative", dtypes=["float32"])(lambda x: -x)
        return run_check(catalogue.find("negative"), backend, "float32", "output", Settings(**settings)).cases_run

    assert cases_run(False) < cases_run(True) == cases_run(False, dtypes=("float32",))


def test_a_rerun_of_failed_checks_has_the_cases_of_a_run_in_their_dtypes():
    assert Options(failed=frozenset({"mine/sum/float32/grad", "mine/broken"})).settings.dtypes == ("float32",)


def test_a_record_says_how_far_it_went(tmp_path):
    spec = spec_from(tmp_path, ROWS)
    quick, normal = check(spec, row_sums, effort="quick"), check(spec, row_sums)
    assert normal.most_elements > 2**20 > quick.most_elements
    assert min(normal.largest_sizes.values()) > 65_536
    assert 0 < quick.combinations_covered < normal.combinations_covered < 1
    assert quick.cases_run < normal.cases_run / 5
    limited = check(spec, row_sums, limits={"max_elements": 100})
    assert limited.most_elements <= 100
    assert limited.combinations_covered < quick.combinations_covered / 2


def test_deep_goes_as_far_as_the_limit_on_elements_allows(tmp_path):
    spec = spec_from(tmp_path, ROWS)

    def largest(**options):
        return max(each.template.elements(each.sizes) for each in searched(spec, effort="deep", **options))

    assert 2**24 < largest() < 2**31 < largest(max_elements=2**33)


def test_a_quadratic_reference_gets_cases_that_it_can_afford(tmp_path):
    spec = spec_from(tmp_path, "op: gram\ninputs: {x: {shape: [n, d]}}\nreference: np.exp(x @ x.T).sum(-1)")
    assert 512 < max(recipe.sizes["n"] for recipe in searched(spec, served=("float32",))) < 8192


def test_sizes_can_be_asked_for():
    backend = optest.Backend("mine")
    backend.kernel("matmul")(lambda x, y: x @ y * np.float32(x.shape[-2:] != (77, 301)))
    options = {"dtypes": "float32", "checks": "output", "effort": "quick"}
    assert optest.run("matmul", backend, **options)
    outcome = optest.run("matmul", backend, sizes="m=77, k=301", **options)
    assert "mine/matmul/float32/output/search-matrices@m=77+k=301+n=4" in [each.id for each in outcome.failures]
    misspelt = optest.run("matmul", backend, sizes={"mm": 3}, **options)
    assert (misspelt.exit_status, "Did you mean 'm'?" in repr(misspelt)) == (2, True)
    assert "--max-elements" in repr(optest.run("matmul", backend, sizes="m=100000,k=100000", **options))


@pytest.mark.parametrize("sizes", ["m", "m=4,096", "m=-1", "m=1,m=2", "=3", "m=1.5"])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(UsageError, match="named sizes such as"):
        optest.run("matmul", sizes=sizes)


def test_a_declared_real_size_pulls_the_search_to_it(tmp_path):
    spec = spec_from(tmp_path, ROWS + "cases: {real: {sizes: {rows: 70, d: 2880}}}")
    shapes = {tuple(recipe.sizes.values()) for recipe in searched(spec)}
    assert {(71, 2880), (70, 2881), (69, 2879)} <= shapes
    assert sum(abs(d - 2880) <= 1 for _, d in shapes) > 5


def attr_values(spec, name):
    return {repr(recipe.template.source.attrs[name]) for recipe in Plan(spec, "float32", "output").recipes()}


def test_attrs_are_searched_within_their_ranges(tmp_path):
    text = ROWS + "attrs: {step: 2, mode: a, power: 1.0}\n"
    assert len(attr_values(spec_from(tmp_path, text), "step")) > 5
    spec = spec_from(tmp_path, text + "attr_ranges: {step: [1, 2], mode: {values: [a, b]}, power: [1, 3]}")
    assert (attr_values(spec, "step"), attr_values(spec, "mode")) == ({"1", "2"}, {"'a'", "'b'"})
    assert {"1.0", "3.0"} < attr_values(spec, "power")
    assert all(1 <= float(value) <= 3 for value in attr_values(spec, "power"))


@pytest.mark.parametrize(
    ("ranges", "message"),
    [("{stp: [1, 2]}", "'step'"), ("{step: [3, 1]}", "lower first"), ("{step: {values: []}}", "empty")],
)
def test_a_bad_range_is_refused(tmp_path, ranges, message):
    with pytest.raises(SpecError, match=message):
        spec_from(tmp_path, ROWS + f"attrs: {{step: 2}}\nattr_ranges: {ranges}")


def test_an_attr_that_the_reference_does_not_check_keeps_its_declared_values(tmp_path):
    cases = "cases: {two: {attrs: {step: 2}}, bad: {attrs: {step: 5}, raises: ValueError}}"
    assert attr_values(spec_from(tmp_path, ROWS + "attrs: {step: 1}\n" + cases), "step") == {"1", "2"}


def test_bounds_stay_in_order(tmp_path):
    spec = spec_from(tmp_path, ROWS + "attrs: {low: 0, high: 6}")
    pairs = {tuple(recipe.template.source.attrs.values()) for recipe in searched(spec)}
    assert len(pairs) > 5
    assert all(low < high for low, high in pairs)


def test_the_cotangent_gets_every_layout():
    corners = Plan(catalogue.find("tanh"), "float32", "grad").corners()
    assert {each.cotangent_layout for each in corners} > {*menus.LAYOUTS}
    deep = searched("softmax", kind="grad", effort="deep", served=("float32",))
    assert {each.cotangent_layout for each in deep} > {*LAYOUTS}


@pytest.mark.parametrize(
    ("reference", "every_bit"),
    [
        ("x * (codes >> 28)", True),
        ("x * (codes.astype(np.uint32) >> 4 & 0xF0FFFFF)", True),
        ("x * codes", True),
        ("x[codes]", False),
        ("np.repeat(x, codes)", False),
        ("x * (np.arange(len(x)) < codes)", False),
        ("x * np.cos(codes * 0.1)", False),
    ],
)
def test_integers_use_every_bit_unless_they_are_indices_counts_or_positions(tmp_path, reference, every_bit):
    spec = spec_from(
        tmp_path, f"op: f\ninputs: {{x: {{shape: [n]}}, codes: {{shape: [n], dtype: int32}}}}\nreference: {reference}"
    )
    codes = build(spec, Plan(spec, "float32", "output").find("ordinary"), "float32", 0).arrays[1]
    assert (np.abs(codes.astype(np.int64)).max() > 2**24) == every_bit


def test_turning_off_a_pattern_holds_in_the_search_too(tmp_path):
    spec = spec_from(
        tmp_path, ROWS + "skip_generated: {'*nan*': none, '*inf*': none, '*masked*': none, '*poison*': none}"
    )

    def finite_only(x):
        assert np.isfinite(x).all()
        return row_sums(x)

    assert_passes(check(spec, finite_only))


@pytest.mark.parametrize("kind", ["output", "grad"])
def test_the_screen_passes_no_single_wrong_element(kind):
    name = "search-rows@axis0=300+axis1=700"

    def spoilt(result, factor):
        result[123, 456] *= factor
        return result.astype(np.float32)

    def run(factor):
        if kind == "output":
            return check("cumsum", lambda x, axis: spoilt(np.cumsum(x, axis, np.float64), factor), only=name)
        backward = lambda dout, x, axis: spoilt(np.cumsum(dout[:, ::-1], axis, np.float64)[:, ::-1].copy(), factor)  # noqa: E731
        return check("cumsum", backward=backward, only=name)

    assert_passes(run(1))
    assert failing(run(1.05)) == [name]


def test_an_axis_that_the_reference_loops_over_stays_short(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: recurrence
        inputs: {x: {shape: [rows, steps]}}
        reference: |
          out, state = np.zeros_like(x), 0
          for step in range(x.shape[1]):
              out[:, step] = state = np.tanh(0.9 * state + x[:, step])
          return out
        """,
    )
    recipes = Plan(spec, "float32", "output", served=("float32",)).recipes()
    assert 256 < max(each.sizes["steps"] for each in recipes) < 2048
    assert max(each.sizes["rows"] for each in recipes) > 65_536
    assert Plan(spec, "float32", "output").find("long-steps-65539").sizes["steps"] == 65_539
    assert "long-steps-65539" in [each.name for each in Plan(spec, "float32", "output", effort="deep").corners()]


def test_a_nan_of_the_traced_backward_passes_no_nan_of_a_kernel():
    def backward(dout, x, *, axis, keepdims):
        return dout[:, None] * x.prod(-1, keepdims=True) / x

    case = "search-rows@axis0=3+axis1=70+x~last-zero"
    assert failing(check("prod", backward=backward, only=case)) == [case]


@pytest.mark.parametrize("seed", range(3))
def test_a_convolution_is_tried_depthwise_and_pointwise_on_long_rows(seed):
    tried = [(each.sizes, each.template.source.attrs) for each in searched("conv2d", seed=seed, served=("float32",))]
    depthwise = [sizes for sizes, attrs in tried if sizes["c"] == 1 and attrs["groups"] > 1]
    pointwise = [sizes for sizes, _ in tried if sizes["kh"] == sizes["kw"] == 1]
    assert min(len(depthwise), len(pointwise)) >= 10
    assert all(max(sizes["w"] for sizes in each) > 64 for each in (depthwise, pointwise))


@pytest.mark.parametrize("op", ["conv1d", "max_pool2d", "topk"])
def test_a_window_keeps_its_room_when_a_case_is_made_smaller(op):
    suite = Suite(catalogue.find(op), "float32", "output", Settings())
    small = [each for each in suite.recipes if each.searched and each.elements < 50_000]
    assert len(small) > 10 and all(map(suite.trial, small))


@pytest.mark.parametrize("layout", ["offset", "padded-rows", "broadcast"])
def test_a_vector_path_that_forgets_one_input_s_strides_is_found(layout):
    def kernel(x, y):
        vectors = x.ndim > 1 and x.shape == y.shape and len(x) > 8 and x.shape[-1] % 64 == 0 and x.flags.c_contiguous
        forgotten = {
            "offset": y.ctypes.data % 16,
            "padded-rows": y.strides[:1] > x.strides[:1],
            "broadcast": 0 in y.strides,
        }
        return x + y + bool(vectors and y.strides[-1] == y.itemsize and forgotten[layout])

    assert any(name.endswith(f"+y.{layout}") for name in failing(check("add", kernel, dtypes=("float32",))))


def test_a_huge_attr_is_not_taken_for_a_window(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: {x: {shape: [rows, d]}}
        attrs: {width: 3, bound: 4000000000}
        reference: np.lib.stride_tricks.sliding_window_view(x, width, -1).max(-1).clip(None, bound)
        """,
    )
    assert max(each.elements for each in searched(spec)) < 10**7

"""The pairs of conditions that get a case whatever the seed."""

import numpy as np
import pytest

from optest.cases.plan import Plan
from optest.spec import catalogue
from optest_backends.numpy import backend as right
from tests.harness.support import assert_passes, check, failing


def good(op):
    return right._forward[op][-1].function


def recipes(op, seed, kind="output"):
    return Plan(catalogue.find(op), "float32", kind, seed, served=("float32",)).recipes()


def with_a_plan_for_the_last_shape():
    last = {}

    def leaky_relu(x, **attrs):
        if last.get("shape") != x.shape:
            last.update(shape=x.shape, attrs=attrs)
        return good("leaky_relu")(x, **last["attrs"])

    return leaky_relu


def test_a_plan_that_is_keyed_by_the_shape_alone_fails_on_one_id():
    name = next(each.name for each in recipes("leaky_relu", 0) if each.earlier_attrs)
    assert_passes(check("leaky_relu", good("leaky_relu"), only=name))
    assert_passes(check("leaky_relu", with_a_plan_for_the_last_shape(), only=name.rpartition("+")[0]))
    assert failing(check("leaky_relu", with_a_plan_for_the_last_shape(), only=name)) == [name]


def test_the_call_before_may_lack_an_optional_input():
    biases = []

    def linear(x, weight, bias):
        biases.append(bias is not None)
        return good("linear")(x, weight, bias)

    assert_passes(check("linear", linear, only="search-rows@k=33+after-no-bias"))
    assert biases[:2] == [False, True]


@pytest.mark.parametrize("word", ["after-no-x", "after-stride:2", "after-x~ties", "after-"])
def test_a_call_before_that_the_spec_has_no_use_for_names_no_case(word):
    assert Plan(catalogue.find("linear"), "float32", "output").find(f"search-rows@{word}") is None


@pytest.mark.parametrize("seed", range(2))
def test_a_batch_with_a_bias_goes_past_a_grid(seed):
    shapes = [
        [each.template.shape(slot, each.sizes) for slot in each.template.slots] for each in recipes("linear", seed)
    ]
    assert any(len(x) > 2 and x[0] > 2**16 and bias for x, _, *bias in shapes)


def test_a_top_k_that_takes_32_from_each_block_fails():
    def topk(x, *, k, axis, largest):
        if k > 32 and x.shape[axis] > 1024:
            rank = np.argsort(np.argsort(-x if largest else x, axis), axis)
            x = np.where((rank >= 32) & (rank < k), -np.inf if largest else np.inf, x).astype(x.dtype)
        return good("topk")(x, k=k, axis=axis, largest=largest)

    assert check("topk", topk, only="search-*k:65*", dtypes=("float32",)).status == "failed"


@pytest.mark.parametrize("kind", ["output", "grad"])
def test_a_row_has_an_odd_length_below_each_power_of_two(kind):
    lengths = {each.sizes[each.along] for each in recipes("softmax", 0, kind) if each.along in each.sizes}
    assert {(length - 1).bit_length() for length in lengths if length % 2} >= {*range(5, 14)}


def test_the_call_before_has_the_shapes_of_a_ragged_input_and_other_lengths():
    calls = []

    def sequence_reverse(x):
        calls.append(x)
        return good("sequence_reverse")(x)

    name = next(
        each.name for each in recipes("sequence_reverse", 0) if each.earlier_input and each.sizes["sequences"] > 8
    )
    assert_passes(check("sequence_reverse", sequence_reverse, only=name))
    before, judged = calls[:2]
    assert before.data.shape == judged.data.shape
    assert before.lod != judged.lod


@pytest.mark.parametrize("kind", ["output", "grad"])
def test_attention_gets_as_many_queries_as_keys_past_a_tile_in_several_heads(kind):
    sizes = [each.sizes for each in recipes("attention", 0, kind) if "keys" in each.sizes]
    assert any(each["queries"] == each["keys"] > 64 and each["keys"] % 8 and each["key_heads"] > 1 for each in sizes)


def test_a_gather_gets_more_indices_than_a_long_row_has_elements():
    assert any(1024 < each.sizes.get("n", 0) < each.sizes.get("k", 0) for each in recipes("take_along_axis", 0))


def test_a_large_dilation_meets_a_long_signal():
    dilated = [each for each in recipes("conv1d", 0) if each.template.source.attrs["dilation"] in range(9, 100)]
    assert any(each.sizes["length"] > 1024 and each.sizes["k"] > 1 for each in dilated)

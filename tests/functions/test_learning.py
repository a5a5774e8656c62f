"""What is learnt of a reference's sizes and values."""

import numpy as np
import pytest

from optest.cases.build import Recipe, build
from optest.cases.template import make_template
from optest.functions.binding import Binding, parameter_names
from optest.functions.example import ExampleCall
from optest.functions.specs import plain_spec, with_search
from optest.spec.model import Formula


def floats(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


def learn(reference, *args, shapes=None, **kwargs):
    example = ExampleCall(Binding.of(parameter_names(reference), args, kwargs))
    return with_search(plain_spec("f", reference, example, [example.dtype]), reference, example, shapes).spec


def shapes_of(spec):
    def text(dim):
        return dim.code.source if isinstance(dim, Formula) else str(dim)

    return {each.name: ", ".join(map(text, each.shape)) for each in spec.inputs}


def drawn(spec, **sizes):
    template = make_template(spec, spec.cases[1])
    return build(spec, Recipe("drawn", template, {**template.sizes, **sizes}), "float32", 0).inputs


def gated(x):
    first, second = np.split(x, 2, -1)
    return first * second


def grouped(q, k, v):
    return q + np.repeat(k, len(q) // len(k), 0) * np.repeat(v, len(q) // len(v), 0)


def store(keys, cache, slots):
    for row, slot in enumerate(slots):
        cache[slot] = keys[row]


@pytest.mark.parametrize(
    ("reference", "given", "learnt"),
    [
        (lambda a, b: a @ b, [(8, 8), (8, 8)], {"a": "a_axis0, a_axis1", "b": "a_axis1, b_axis1"}),
        (lambda x: x + np.arange(6), [(3, 6)], {"x": "x_axis0, 6"}),
        (gated, [(3, 8)], {"x": "x_axis0, 2 * x_axis1_over_2"}),
        (lambda x, s: x * np.repeat(s, 32), [(64,), (2,)], {"x": "32 * s_axis0", "s": "s_axis0"}),
        (lambda x, y: np.diff(x) + y, [(6,), (5,)], {"x": "y_axis0 + 1", "y": "y_axis0"}),
        (lambda x, w: x * w, [(1, 6), (6,)], {"x": "x_axis0, x_axis1", "w": "x_axis1"}),
        (lambda x, b: x + b, [(4, 6), (1, 6)], {"x": "x_axis0, x_axis1", "b": "1, x_axis1"}),
        (lambda x, b: x + b, [(1, 6), (1, 6)], {"x": "1, x_axis1", "b": "1, x_axis1"}),
        (lambda x, t: x * t[: len(x)], [(5,), (5,)], {"x": "x_axis0", "t": "x_axis0"}),
        (grouped, [(8,), (2,), (2,)], {"q": "q_axis0_over_k_axis0 * k_axis0", "k": "k_axis0", "v": "k_axis0"}),
        (lambda x, w: x @ w, [(300, 512), (512, 77)], {"x": "x_axis0, x_axis1", "w": "x_axis1, w_axis1"}),
    ],
)
def test_sizes(reference, given, learnt):
    assert shapes_of(learn(reference, *(floats(*shape) for shape in given))) == learnt


@pytest.mark.parametrize("shape", ["m 2*k", "m, 2 * k", "[m, 2 * k]", ("m", "2 * k"), "m  2 * k "])
def test_a_stated_shape_in_any_spelling_names_the_sizes_of_the_other_inputs(shape):
    spec = learn(lambda x, w: x @ w, floats(3, 8), floats(8, 5), shapes={"x": shape})
    assert {name: array.shape for name, array in drawn(spec, m=2, k=7).items()} == {"x": (2, 14), "w": (14, 5)}


def test_an_index_covers_its_axis_even_where_another_has_the_same_size():
    spec = learn(lambda ids, table: table[:, ids], np.zeros(5, int), floats(9, 9))
    assert set(drawn(spec, ids_axis0=500, table_axis1=20)["ids"]) == set(range(20))


def test_a_length_reaches_its_axis_and_stays_above_zero_where_that_is_undefined():
    def mean(x, lengths):
        mask = np.arange(x.shape[1]) < lengths[:, None]
        return (x * mask).sum(1) / mask.sum(1)

    spec = learn(mean, floats(3, 9), np.array([2, 5, 4]))
    assert set(drawn(spec, x_axis0=300, x_axis1=6)["lengths"]) == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize("labels", [[1, -100, 2], [1, 0, 2]])
def test_a_marker_comes_from_the_example_or_from_an_argument(labels):
    def picked(x, labels, ignore):
        if ((labels < 0) & (labels != ignore)).any():
            raise ValueError
        return np.where(labels == ignore, 0, x[np.maximum(labels, 0)])

    spec = learn(picked, floats(4), np.array(labels), ignore=-100)
    assert set(drawn(spec, labels_axis0=300)["labels"]) == {-100, 0, 1, 2, 3}


IGNORED = -7


@pytest.mark.parametrize(
    ("reference", "markers"),
    [
        (lambda x, labels: (labels != -100) * x[np.maximum(labels, 0)], {-100}),
        (lambda x, labels, ignore=-1: (labels != ignore) * x[np.maximum(labels, 0)], {-1}),
        (lambda x, labels: (labels != IGNORED) * x[np.maximum(labels, 0)], {IGNORED}),
        (lambda x, labels: x[labels].sum(-1), set()),
        (lambda x, labels: x[np.maximum(labels, 0)].sum(-1), set()),
    ],
)
@pytest.mark.parametrize("size", [2, 4])
def test_a_marker_may_be_named_in_the_reference_alone(reference, markers, size):
    labels = drawn(learn(reference, floats(size), np.array([1, 0, 1])), labels_axis0=300)["labels"]
    assert set(labels[labels < 0]) == markers


def test_indices_repeat_unless_the_result_would_depend_on_their_order():
    def add(keys, cache, slots):
        np.add.at(cache, slots, keys)

    args = (floats(3, 2), np.zeros((8, 2), "float32"), np.array([5, 1, 2]))
    stored, added = learn(store, *args), learn(add, *args)
    assert stored.updates == added.updates == ("cache",)
    assert len(set(drawn(stored, keys_axis0=200)["slots"])) == 200
    assert len(set(drawn(added, keys_axis0=200)["slots"])) == 8


def test_an_index_into_two_inputs_ties_their_sizes():
    spec = learn(lambda k, v, ids: k[ids] * v[ids].sum(), floats(6, 2), floats(6, 2), np.array([1, 4, 0]))
    inputs = drawn(spec, k_axis0=40, ids_axis0=300)
    assert (len(inputs["v"]), inputs["ids"].max()) == (40, 39)


def test_offsets_rise_from_zero_to_the_total():
    spec = learn(lambda x, offsets: np.diff(np.append(0, np.cumsum(x))[offsets]), floats(9), np.array([0, 4, 9]))
    offsets = drawn(spec, x_axis0=50, offsets_axis0=9)["offsets"]
    assert (offsets[0], offsets[-1], len(offsets)) == (0, 50, 9)
    assert (np.diff(offsets) >= 0).all()


def test_a_variance_stays_positive_beside_an_input_of_both_signs():
    inputs = drawn(learn(lambda x, variance: x / np.sqrt(variance), floats(50), floats(50) ** 2))
    assert inputs["x"].min() < 0 < inputs["variance"].min()

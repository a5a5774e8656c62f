"""Each bug in docs/bugs/onnxruntime.md, shown with a plain ONNX model and no optest."""

import math
import os
from math import inf, nan

import numpy as np
import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
onnxruntime = pytest.importorskip("onnxruntime")
helper = pytest.importorskip("onnx.helper")

pytestmark = pytest.mark.skipif(not onnxruntime.__version__.startswith("1.32."), reason="the page describes 1.32")

LONGER_THAN_A_VECTOR = 64


def run(op_type, *arrays, opset=28, **attributes):
    feeds = {f"x{at}": array for at, array in enumerate(arrays)}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    node = helper.make_node(op_type, list(feeds), ["y"], **attributes)
    graph = helper.make_graph([node], op_type, inputs, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, feeds)[0]


def max_of_window(*values):
    return run("MaxPool", np.float32([[[values]]]), kernel_shape=[1, len(values)]).item()


def test_a_sum_of_int64_is_rounded():
    assert run("ReduceSum", np.int64([2**53 + 1])).item() == 2**53


def test_a_power_of_int64_is_rounded():
    assert run("Pow", np.int64([3]), np.int64([34])).item() == 16677181699666570 == 3**34 + 1


def test_the_maximum_keeps_nan_only_in_first_place():
    assert math.isnan(run("ReduceMax", np.float32([nan, 1])).item())
    assert run("ReduceMax", np.float32([1, nan])).item() == 1


def test_argmax_passes_over_nan():
    assert run("ArgMax", np.float32([1, nan])).item() == 0


def test_max_pool_drops_nan():
    assert max_of_window(nan, 1) == 1


def test_max_pool_makes_minus_infinity_finite():
    assert max_of_window(-inf, -inf) == np.finfo(np.float32).min


def test_max_pool_fits_a_window_that_is_larger_than_the_image():
    assert run("MaxPool", np.ones((1, 1, 2, 5), np.float32), kernel_shape=[3, 3], strides=[3, 3]).shape == (1, 1, 1, 1)


def test_log_softmax_of_float64_is_finite_beside_nan():
    assert run("LogSoftmax", np.float64([0, nan]))[0] == pytest.approx(-math.log(1e-20))


def test_group_norm_loses_the_variance_beside_a_large_mean():
    def normalise(low):
        x = np.float32([[low, low + 1]])
        return run("GroupNormalization", x, np.float32([1, 1]), np.float32([0, 0]), num_groups=1)[0].tolist()

    assert normalise(0) == pytest.approx([-1, 1], rel=1e-4)
    assert normalise(1e4) == pytest.approx([-158, 158], rel=0.01)


def test_sigmoid_loses_its_lower_tail():
    # Its error there is about an ulp of 1, and whether that leaves exactly 0 depends on the CPU.
    assert run("Sigmoid", np.float32([-20])).item() != pytest.approx(1 / (1 + math.exp(20)), rel=0.9)


def test_elu_cancels_just_below_zero():
    assert run("Elu", np.float32([-1e-8])).item() == 0


def test_sin_of_float64_loses_its_zeros_in_the_vector_loop():
    assert run("Sin", np.float64([math.pi])).item() == math.sin(math.pi) > 0
    if run("Sin", np.full(LONGER_THAN_A_VECTOR, math.pi)).any():
        pytest.skip("it does not show on this CPU")


def test_gelu_tanh_of_float64_has_float32_constants():
    def formula(held):
        return (1 + math.tanh(math.sqrt(held(2 / math.pi)) * (1 + float(held(0.044715))))) / 2

    got = run("Gelu", np.float64([1]), approximate="tanh").item()
    assert got == pytest.approx(formula(np.float32), abs=1e-15)
    assert got != pytest.approx(formula(float), abs=1e-9)


def test_the_sign_of_nan_is_zero_in_float16():
    assert math.isnan(run("Sign", np.float32([nan])).item())
    assert run("Sign", np.float16([nan])).item() == 0


def test_the_minimum_of_no_bools_raises():
    with pytest.raises(Exception, match="not defined for empty set with bool"):
        run("ReduceMin", np.ones(0, bool))


def test_the_scores_of_attention_overflow_float16():
    def attend(dtype):
        return run("Attention", *(np.full((1, 1, 1, 1), each, dtype) for each in (256, 256, 1)), opset=24).item()

    assert attend(np.float32) == 1
    assert np.isnan(attend(np.float16))


def test_a_large_float16_score_outweighs_its_mask():
    query, key, value = (np.float16(each).reshape(1, 1, -1, 1) for each in ([1], [4e4, -4e4], [5, 7]))
    assert run("Attention", query, key, value, np.array([[False, True]]), opset=24).item() == 5


def test_attention_refuses_a_mask_that_is_broadcast_over_the_queries():
    inputs = [*[np.ones((1, 1, 2, 1), np.float32)] * 3, np.ones((1, 1, 1, 2), bool)]
    assert (run("Attention", *inputs, opset=25) == 1).all()
    with pytest.raises(Exception, match="ComputeOutputShapeForAttention"):
        run("Attention", *inputs, opset=24)


def test_logsumexp_overflows_at_opset_28():
    assert run("ReduceLogSumExp", np.float32([1000]), opset=27).item() == 1000
    assert run("ReduceLogSumExp", np.float32([1000]), opset=28).item() == inf


def test_logsumexp_underflows_after_a_leading_minus_infinity():
    def first_row(*row):
        return run("ReduceLogSumExp", np.float32([row, [0, 0]]), np.int64([1]), opset=21, keepdims=0)[0]

    assert (first_row(-200, -inf), first_row(-inf, -200)) == (-200, -inf)


def test_scatter_elements_loads_for_float16_and_then_refuses_it():
    def added(dtype):
        return run("ScatterElements", np.ones(1, dtype), np.int64([0]), np.ones(1, dtype), reduction="add").item()

    assert added(np.float32) == 2
    with pytest.raises(Exception, match="MLFloat16 data type is not supported"):
        added(np.float16)

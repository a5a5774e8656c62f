"""Confirms the bugs in docs/bugs/paddle.md with plain Paddle calls, without optest."""

import numpy as np
import pytest

paddle = pytest.importorskip("paddle")
functional = paddle.nn.functional

pytestmark = pytest.mark.skipif(not paddle.__version__.startswith("3.3."), reason="the page describes Paddle 3.3")

NAN, INF = np.nan, np.inf


def floats(values):
    return paddle.to_tensor(np.array(values, "float32"))


def integers(values):
    return paddle.to_tensor(np.array(values, "int64"))


def gradient(function, values, dout=None):
    x = floats(values)
    x.stop_gradient = False
    return paddle.grad(function(x), x, None if dout is None else floats(dout))[0]


BUGS = {
    "log_softmax": (lambda: functional.log_softmax(floats([-100, 0])), [-64, 0]),
    "cross_entropy": (lambda: functional.cross_entropy(floats([[0, 0], [0, 0]]), integers([0, -100])), np.log(2) / 2),
    "group_norm": (lambda: functional.group_norm(floats([[[1e4, 1e4 + 1]]]), 1), [[[-158.11388, 158.11388]]]),
    "prod": (lambda: gradient(paddle.prod, [0, 2]), [NAN, 0]),
    "gather": (
        lambda: gradient(lambda x: paddle.gather(x, integers(0), 1), np.ones((2, 2, 2)), [[1, 2], [3, 4]]),
        [[[1, 0], [2, 0]], [[0, 0], [0, 0]]],
    ),
    "silu": (lambda: gradient(functional.silu, [-100]), [NAN]),
    "softplus": (lambda: functional.softplus(floats([-17])), [0]),
    "equal": (lambda: paddle.equal(floats([1e-16]), floats([0])), [True]),
    "logsumexp": (lambda: paddle.logsumexp(floats([INF, 1])), NAN),
    "interpolate": (lambda: functional.interpolate(floats([[[[0], [2]]]]), [1, 1], mode="bilinear"), [[[[0]]]]),
}
# Each of these lies in code that is chosen by the CPU's features.
CPU_BUGS = {
    "sqrt": (lambda: paddle.sqrt(floats([INF] * 16)), NAN, INF),
    "silu": (lambda: gradient(functional.silu, [2.0**127] * 16).round(2), 1.5, 1),
    "cast": (lambda: floats([-3.7168732e-25]).astype("float16"), np.float16(-6.85e-6), 0),
}


@pytest.mark.parametrize("op", BUGS)
def test_the_wrong_value_is_as_listed(op):
    call, wrong = BUGS[op]
    np.testing.assert_allclose(call().numpy(), wrong, rtol=1e-5)


@pytest.mark.parametrize("op", CPU_BUGS)
def test_the_wrong_value_is_as_listed_where_it_shows(op):
    call, wrong, right = CPU_BUGS[op]
    got = call().numpy()
    if (got == right).all():
        pytest.skip("this CPU does not show the bug")
    np.testing.assert_array_equal(got, wrong)


def test_an_integer_power_is_rounded():
    assert paddle.pow(integers([3]), integers([39])).tolist() == [3**39 - 11]


def test_the_gradient_of_asinh_is_lost_where_the_square_overflows():
    np.testing.assert_allclose(gradient(paddle.asinh, [1e18] * 16).numpy(), 1e-18, rtol=1e-5)
    assert not np.nan_to_num(gradient(paddle.asinh, [2e19] * 16).numpy()).any()


def test_pad_rounds_an_integer_value():
    assert functional.pad(integers([0]), [1, 0], value=2**53 + 1).tolist() == [2**53, 0]


def test_the_backward_of_a_broadcast_matmul_raises():
    with pytest.raises(ValueError, match="Input dimension size should be equal to 2"):
        gradient(lambda x: paddle.matmul(x[:, None], x), np.ones((2, 1, 1)))


def test_scatter_add_misplaces_the_gradient_of_a_negative_index():
    def scatter(index):
        return lambda updates: paddle.scatter_add(floats([0, 0]), 0, integers([index]), updates)

    assert scatter(-1)(floats([1])).tolist() == [0, 1]
    assert gradient(scatter(1), [1], [5, 7]).tolist() == [7]
    assert gradient(scatter(-1), [1], [5, 7]).tolist() != [7]


def test_the_causal_mask_is_finite():
    query, key, value = (floats(each).reshape([1, 2, 1, 1]) for each in ([1, 1], [0, 2e4], [5, 7]))
    assert functional.scaled_dot_product_attention(query, key, value, is_causal=True)[0, 0].item() == 7


def test_argmax_does_not_find_the_lowest_float():
    assert paddle.argmax(floats([-INF, np.finfo(np.float32).min])).item() == 0


def test_segment_max_gives_each_tie_the_whole_gradient():
    assert gradient(lambda x: paddle.geometric.segment_max(x, integers([0, 0])), [1, 1]).tolist() == [1, 1]


def test_an_integer_matmul_allocates_too_little():
    # The shape is only inferred here, since the kernel would write past it.
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        x, y = paddle.static.data("x", [2, 1, 1, 1], "int64"), paddle.static.data("y", [3, 1, 1], "int64")
        assert paddle.matmul(x, y).shape == [2, 1, 1, 1]
    assert paddle.in_dynamic_mode()


def test_interpolate_adds_gradients_in_bfloat16():
    def enlarged(x):
        return functional.interpolate(x.astype("bfloat16"), [10, 100])

    assert gradient(enlarged, [[[[1]]]]).item() == 256


def test_the_gradient_of_a_small_norm_is_too_small():
    assert gradient(paddle.linalg.vector_norm, [1e-12]).item() == pytest.approx(0.5)


def test_repeat_adds_gradients_in_bfloat16():
    assert gradient(lambda x: paddle.repeat_interleave(x.astype("bfloat16"), 1000), [1]).tolist() == [256]


def test_the_two_scans_in_the_backward_of_logcumsumexp_cancel():
    length = 65_536
    signs = np.resize([1, -1], length)
    terms = (signs / np.arange(1, length + 1))[::-1]
    right, in_one_scan = terms.cumsum()[::-1], terms.astype("float32").cumsum()[::-1]
    got = gradient(lambda x: paddle.logcumsumexp(x, axis=0), np.zeros(length), signs).numpy()
    assert np.median(abs(got / right - 1)) > 100 * np.median(abs(in_one_scan / right - 1))


def attend(values, mask):
    value = floats(values).reshape([1, -1, 1, 1])
    mask = paddle.to_tensor(mask).reshape([1, 1, 1, -1])
    return functional.scaled_dot_product_attention(floats([[[[1]]]]), paddle.ones_like(value), value, mask).item()


def test_attention_averages_a_row_of_eight_masked_keys():
    assert np.isnan(attend([1] * 7, [False] * 7))
    got = attend([1] * 8, [False] * 8)
    if np.isnan(got):
        pytest.skip("this CPU does not show the bug")
    assert got == pytest.approx(1)


def test_a_masked_key_keeps_a_weight():
    assert attend([0, 1e30], [True, False]) == pytest.approx(1e30 * np.exp(-64), rel=1e-4)


def test_the_gradient_of_a_higher_norm_is_too_small_much_sooner():
    assert gradient(lambda x: paddle.linalg.vector_norm(x, 4), [1e-4]).item() == pytest.approx(0.5, rel=1e-4)


def test_a_static_topk_of_an_empty_batch_has_a_negative_size():
    assert list(paddle.topk(paddle.zeros([0, 7]), 3)[0].shape) == [0, 3]
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program()):
            values, _ = paddle.topk(paddle.static.data("x", (0, 7), "float32"), 3)
        [fetched] = paddle.static.Executor().run(program, {"x": np.zeros((0, 7), "f")}, [values], return_numpy=False)
    finally:
        paddle.disable_static()
    assert fetched.shape() == [0, -1]

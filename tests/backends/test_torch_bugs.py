"""Each bug in docs/bugs/torch.md, shown with plain torch calls and no optest."""

import math
import signal
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")
functional = torch.nn.functional

pytestmark = pytest.mark.skipif(torch.__version__ >= "2.14", reason="the page describes torch 2.13")

LONGER_THAN_A_VECTOR = 64


def gradient(function, x, cotangent=1.0):
    result = function(x.requires_grad_())
    return torch.autograd.grad(result, x, torch.full_like(result, cotangent))[0].tolist()


def shows_in_x86_vectors(wrong):
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("needs AVX2")
    assert wrong


def shows_only_with_avx_512(right):
    """Which of its extensions it takes is not known, so only the right result under AVX2 can be demanded."""
    capability = torch.backends.cpu.get_cpu_capability()
    assert right or capability != "AVX2"
    if right:
        pytest.skip(f"it does not show with {capability}")


def test_remainder_is_nan_in_the_vector_loop():
    x, y = torch.full((LONGER_THAN_A_VECTOR,), 1e38), torch.full((LONGER_THAN_A_VECTOR,), 1e-3)
    assert torch.remainder(x[:1], y[:1]).item() == math.fmod(x[0], y[0]) == pytest.approx(9.231979e-5)
    shows_in_x86_vectors(torch.remainder(x, y).isnan().all())


def test_sinh_overflows_early_in_the_vector_loop():
    x = torch.full((LONGER_THAN_A_VECTOR,), 89.0)
    assert x[:1].sinh().item() == pytest.approx(math.sinh(89))
    shows_in_x86_vectors(x.sinh().isinf().all())


def test_attention_drops_nan_with_few_keys():
    def attend(keys):
        key = torch.ones(1, 1, keys, 1)
        return functional.scaled_dot_product_attention(torch.full((1, 1, 1, 1), math.nan), key, key).item()

    assert math.isnan(attend(LONGER_THAN_A_VECTOR))
    shows_in_x86_vectors(attend(1) == 0)


def test_gelu_overflows():
    x = torch.tensor([math.inf, 3e38])
    result = functional.gelu(x)
    shows_only_with_avx_512(right=torch.equal(result, x))
    assert torch.equal(result, x) or (result[0].isnan() and result[1] == math.inf)


def test_gelu_loses_digits_in_its_tail():
    x = torch.full((2,), -3.3657577)
    error = (functional.gelu(x) / functional.gelu(x.double()) - 1).abs().max()
    shows_only_with_avx_512(right=error < 5e-4)
    assert error < 2e-3


def test_a_bfloat16_convolution_spreads_nan():
    def convolved(dtype):
        return functional.conv1d(torch.tensor([[[1, 1, math.nan]]], dtype=dtype), torch.ones(2, 1, 2, dtype=dtype))

    assert convolved(torch.float32)[0, 0, 0] == 2
    shows_only_with_avx_512(right=convolved(torch.bfloat16)[0, 0, 0] == 2)


def test_the_gradient_of_log10_is_lost_in_float16():
    x = torch.tensor([28_448, 28_464], dtype=torch.float16)
    assert gradient(torch.log10, x, 1000.0) == [pytest.approx(1000 / 28_448 / math.log(10), rel=1e-3), 0]


def test_hardswish_overflows():
    assert functional.hardswish(torch.tensor([1e38])).item() == math.inf


def test_log_softmax_overflows_in_float16():
    assert torch.log_softmax(torch.zeros(65_520, dtype=torch.float16), 0)[0] == -math.inf


def test_label_smoothing_overflows_in_float16():
    x, target = torch.zeros(1, 8192, dtype=torch.float16), torch.tensor([0])
    assert functional.cross_entropy(x, target, label_smoothing=0.1) == math.inf


def test_searchsorted_passes_over_nan():
    assert torch.searchsorted(torch.tensor([1, math.nan]), torch.tensor([2.0])).item() == 2


def test_the_quantile_of_an_infinity_is_nan():
    assert torch.quantile(torch.tensor([math.inf]), 0.5).isnan()


def test_take_along_dim_wraps_an_index_out_of_range():
    assert torch.take_along_dim(torch.tensor([10, 20, 30]), torch.tensor([3]), 0).item() == 10


def test_hardsigmoid_has_a_float32_slope_in_float64():
    assert gradient(functional.hardsigmoid, torch.zeros(1, dtype=torch.float64)) == [0.1666666716337204]


def test_logcumsumexp_loses_the_cotangent():
    assert gradient(lambda x: x.logcumsumexp(0), torch.tensor([1000], dtype=torch.bfloat16), 2.0) == [1]


def test_segment_reduce_gives_each_tie_a_whole_negative_cotangent():
    def maximum(x):
        return torch.segment_reduce(x, "max", lengths=torch.tensor([2]))

    assert gradient(maximum, torch.ones(2), 1.0) == [0.5, 0.5]
    assert gradient(maximum, torch.ones(2), -1.0) == [-1, -1]


def test_embedding_adds_gradients_in_bfloat16():
    indices, weight = torch.zeros(1000, dtype=torch.int64), torch.ones(1, 1, dtype=torch.bfloat16)
    assert gradient(lambda weight: functional.embedding(indices, weight), weight) == [[256]]


def test_edge_padding_adds_gradients_in_bfloat16():
    x = torch.ones(1, 1, 1, dtype=torch.bfloat16)
    assert gradient(lambda x: functional.pad(x, (0, 999), "replicate"), x) == [[[256]]]


def test_the_gradients_of_logsumexp_add_up_to_two():
    assert gradient(lambda x: x.logsumexp(0), torch.tensor([1e8, 1e8])) == [1, 1]


@pytest.mark.slow
def test_inductor_has_formulas_of_its_own():
    def results(small, infinite, large, one, tenth, half):
        return (
            *(small.expm1(), small.atanh(), small.erf(), small.remainder(infinite)),
            *(large.acosh(), one.floor_divide(tenth), half.nextafter(2 * half)),
        )

    inputs = [torch.full((LONGER_THAN_A_VECTOR,), value) for value in (1e-10, math.inf, 1e20, 1.0, 0.1)]
    inputs.append(torch.ones(LONGER_THAN_A_VECTOR, dtype=torch.float16))
    assert torch.equal(inputs[0].expm1(), inputs[0]) and torch.equal(inputs[0].remainder(inputs[1]), inputs[0])
    eager = [each.unique().item() for each in results(*inputs)]
    assert eager == pytest.approx([1e-10, 1e-10, 1.12838e-10, 1e-10, 46.7448, 9, 1.000977], rel=1e-5, abs=0)
    *cancelled, remainder, acosh, quotient, step = torch.compile(results, fullgraph=True)(*inputs)
    assert (quotient == 10).all() and (step == 1).all()
    shows_in_x86_vectors((torch.stack(cancelled) == 0).all() and remainder.isnan().all() and acosh.isposinf().all())


@pytest.mark.slow
def test_inductor_divides_the_gradient_of_a_partial_window_by_the_whole_one():
    def pool(x):
        return functional.avg_pool2d(x, 2, ceil_mode=True)

    assert gradient(pool, torch.ones(1, 1, 1, 1)) == [[[[1]]]]
    assert gradient(torch.compile(pool, fullgraph=True), torch.ones(1, 1, 1, 1)) == [[[[0.25]]]]


def test_a_0d_index_does_not_compile_as_one_graph():
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match="GuardOnDataDependentSymNode"):
        torch.compile(lambda x, index: x[:, index], fullgraph=True)(torch.ones(2, 3), torch.tensor(0))


def test_the_gradient_of_asinh_is_lost_where_the_square_overflows():
    assert gradient(torch.asinh, torch.tensor([1e19, 2e19])) == [pytest.approx(1e-19, abs=0, rel=1e-6), 0]


def test_pad_rounds_an_integer_value():
    assert functional.pad(torch.tensor([0]), (1, 0), value=2**53 + 1).tolist() == [2**53, 0]


def test_cross_entropy_sums_the_losses_into_float16():
    x = torch.tensor([[0, 100]] * 656, dtype=torch.float16)
    assert functional.cross_entropy(x[1:], torch.zeros(655, dtype=torch.int64)) == pytest.approx(100, rel=1e-3)
    assert functional.cross_entropy(x, torch.zeros(656, dtype=torch.int64)) == math.inf


def test_conv1d_adds_the_gradients_of_a_batch_in_bfloat16():
    x = torch.ones(1000, 1, 1, dtype=torch.bfloat16)
    if torch.backends.cpu.get_cpu_capability() != "AVX2":
        pytest.skip("needs AVX2 without AVX-512")
    assert gradient(lambda weight: functional.conv1d(x, weight), x[:1].clone()) == [[[256]]]
    assert gradient(lambda weight: functional.conv1d(x.float(), weight), torch.ones(1, 1, 1)) == [[[1000]]]


def test_prod_drifts_in_bfloat16():
    x = torch.full((4000,), 1 - 2**-8, dtype=torch.bfloat16)
    assert gradient(torch.prod, x.float())[0] == pytest.approx((1 - 2**-8) ** 3999, rel=1e-3)
    assert gradient(torch.prod, x)[0] < (1 - 2**-8) ** 3999 / 2


def test_the_two_scans_in_the_backward_of_logcumsumexp_cancel_in_bfloat16():
    def hundredth(dtype):
        x, signs = torch.zeros(1000, dtype=dtype, requires_grad=True), torch.tensor([1, -1] * 500, dtype=dtype)
        return torch.autograd.grad(x.logcumsumexp(0), x, signs)[0][100].item()

    assert hundredth(torch.float32) == pytest.approx(sum((-1) ** k / (k + 1) for k in range(100, 1000)), rel=1e-2)
    assert hundredth(torch.bfloat16) == 0


def normalised(x, weight):
    return functional.batch_norm(x, torch.zeros(len(weight)), torch.ones(len(weight)), weight, eps=1e-12)


def test_the_backward_of_batch_norm_ignores_the_stride_of_the_weight():
    weight = torch.tensor([1.0, 9, 2, 9, 3, 9])[::2]
    assert gradient(lambda x: normalised(x, weight.contiguous()), torch.ones(1, 3)) == [[1, 2, 3]]
    assert gradient(lambda x: normalised(x, weight), torch.ones(1, 3)) == [[1, 9, 2]]


@pytest.mark.parametrize(("shape", "axes"), [((2, 1, 2, 1), (3, 2, 1, 0)), ((1, 2, 2, 1), (0, 2, 1, 3))])
def test_the_backward_of_batch_norm_misreads_a_transposed_cotangent(shape, axes):
    def pulled_back(cotangent):
        x = torch.ones(cotangent.shape, requires_grad=True)
        return torch.autograd.grad(normalised(x, torch.ones(2)), x, cotangent)[0].flatten().tolist()

    transposed = torch.tensor([1.0, 3, 2, 4]).reshape(shape).permute(axes)
    assert pulled_back(transposed.contiguous()) == [1, 2, 3, 4]
    assert pulled_back(transposed) == [1, 3, 2, 4]


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_backward_of_instance_norm_misreads_the_channels_last_cotangent_of_one_sample(layout):
    def pulled_back(samples, cotangent_layout):
        x = torch.arange(3.0).repeat(samples, 2, 1, 1).to(memory_format=layout).requires_grad_()
        cotangent = torch.tensor([[[1.0, 1, 1]], [[0, 0, 0]]]).repeat(samples, 1, 1, 1)
        found = torch.autograd.grad(functional.instance_norm(x), x, cotangent.to(memory_format=cotangent_layout))
        return found[0][0].flatten().tolist()

    assert pulled_back(1, torch.contiguous_format) == pytest.approx([0] * 6, abs=1e-4)
    assert pulled_back(2, torch.channels_last) == pytest.approx([0] * 6, abs=1e-4)
    assert pulled_back(1, torch.channels_last) == pytest.approx([0.41, -0.82, 0.41, -0.41, 0.82, -0.41], abs=0.01)


def test_the_backward_of_batch_norm_loses_a_term_from_65520_float16_values():
    def largest(width, layout):
        signs = torch.tensor([1, -1]).half().repeat(2, 2, 1, width // 2)
        x = signs.clone(memory_format=layout).requires_grad_()
        return torch.autograd.grad(functional.batch_norm(x, None, None, training=True), x, signs / 2)[0].abs().max()

    assert largest(32_758, torch.channels_last) < 1e-3
    assert largest(32_760, torch.contiguous_format) < 1e-3
    assert largest(32_760, torch.channels_last) == 0.5


def test_a_float16_product_overflows_before_it_meets_a_zero():
    assert torch.tensor([0, 300, 300]).half().prod() == 0
    assert torch.tensor([300, 300, 0]).half().prod().isnan()


def test_a_strided_batch_norm_overflows_in_float16():
    x, mean, quarters = torch.full((2, 2), 40_000).half(), torch.zeros(2).half(), torch.full((4,), 0.25).half()
    assert (functional.batch_norm(x, mean, quarters[:2], quarters[:2]) == 20_000).all()
    assert functional.batch_norm(x, mean, quarters[:2], quarters[::2]).isposinf().all()


def test_the_gradient_of_cumprod_overflows_in_float16():
    assert gradient(lambda x: x.cumprod(0), torch.full((2,), 200.0), 2.0) == [402, 400]
    assert gradient(lambda x: x.cumprod(0), torch.full((2,), 200.0).half(), 2.0) == [math.inf, math.inf]


def test_the_gradient_of_prod_has_the_range_of_the_float16_product():
    assert gradient(torch.prod, torch.full((2,), 300.0).half()) == [math.inf, math.inf]
    assert gradient(torch.prod, torch.full((2,), 3e-4).half()) == pytest.approx([4e-4, 4e-4], rel=0.01)


def test_the_gradient_of_atan_is_lost_in_float16():
    assert gradient(torch.atan, torch.tensor([255, 256]).half(), 1000.0) == [pytest.approx(1000 / 255**2, rel=1e-2), 0]


def test_the_variance_of_a_channels_last_group_cancels():
    x = torch.tensor([1e4, 1e4 + 1] * 2).reshape(1, 2, 2, 1)
    assert functional.group_norm(x, 1).max() == pytest.approx(1, rel=1e-2)
    assert functional.group_norm(x.to(memory_format=torch.channels_last), 1).max() == pytest.approx(158, rel=1e-2)


@pytest.mark.parametrize("scale", [0.0, -1.0])
def test_causal_attention_scales_its_mask(scale):
    ones = torch.ones(1, 1, 2, 1)
    result = functional.scaled_dot_product_attention(ones, ones, ones, is_causal=True, scale=scale)
    assert result.isnan().flatten().tolist() == [True, False]


@pytest.mark.parametrize(("convolve", "rows"), [(functional.conv1d, ()), (functional.conv2d, (1,))])
def test_a_bfloat16_weight_that_meets_only_padding_gets_stray_memory(convolve, rows):
    def outer_taps(dtype):
        x, weight = torch.ones(16, 32, *rows, 1, dtype=dtype), torch.ones(2, 32, *rows, 3, dtype=dtype)
        padding = (0,) * len(rows) + (1,)
        return torch.tensor(gradient(lambda weight: convolve(x, weight, None, 2, padding), weight))[..., ::2]

    assert not outer_taps(torch.float32).any()
    shows_only_with_avx_512(right=not any(outer_taps(torch.bfloat16).any() for _ in range(10)))


def test_a_bfloat16_product_of_odd_inner_size_turns_inf_into_nan():
    def product(inner):
        return functional.linear(torch.full((64, inner), math.inf).bfloat16(), torch.ones(128, inner).bfloat16())

    assert product(2).isposinf().all()
    shows_only_with_avx_512(right=product(1).isposinf().all())


@pytest.mark.slow
def test_a_dilated_convolution_that_meets_only_padding_crashes():
    script = """
import torch
contiguous = torch.ones(2, 2, 1, 1)
for x in contiguous, contiguous.as_strided(contiguous.shape, (2, 1, 2, 2)):
    print(torch.conv2d(x, torch.ones(1, 2, 1, 1), torch.ones(1), 2, (0, 1), 2).unique().item(), flush=True)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert ended.stdout.startswith("1.0")
    if torch.backends.cpu.get_cpu_capability() != "AVX2":
        pytest.skip("oneDNN has other kernels for this CPU")
    assert ended.returncode == -signal.SIGSEGV


def test_index_put_accumulates_in_bfloat16():
    x, indices, ones = torch.zeros(1).bfloat16(), torch.zeros(1000, dtype=torch.int64), torch.ones(1000).bfloat16()
    assert x.scatter_add(0, indices, ones) == 1000
    assert x.index_put([indices], ones, accumulate=True) == 256


def test_the_gradient_of_cumprod_is_lost_where_a_float16_product_underflows():
    assert gradient(lambda x: x.cumprod(0)[1], torch.full((2,), 1e-4)) == pytest.approx([1e-4, 1e-4])
    assert gradient(lambda x: x.cumprod(0)[1], torch.full((2,), 1e-4).half()) == [0, 0]


def test_the_backward_of_fmod_has_another_quotient_in_float16():
    x, y = (torch.full((LONGER_THAN_A_VECTOR,), value).half() for value in (1.18, 0.3933))
    assert x.fmod(y)[0] == x[0] - 2 * y[0]
    assert gradient(x.fmod, y)[0] == -3


def test_the_gradient_of_a_small_norm_overflows_in_float16():
    assert gradient(lambda x: torch.linalg.vector_norm(x, 4), torch.full((1,), 0.02).half()) == [math.inf]

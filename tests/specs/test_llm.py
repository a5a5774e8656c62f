"""The llm references and numpy kernels against torch in float64, written from its own ops and with plain loops."""

from itertools import product

import ml_dtypes
import numpy as np
import pytest

from optest.spec.catalogue import bundled
from tests.specs.support import kernel, reference
from tests.specs.torch_proof import assert_matches_torch, declared_attrs, torch

F = torch.nn.functional
PROVED = set()


def proves(*ops):
    PROVED.update(ops)
    return lambda test: test


@pytest.fixture
def random():
    return np.random.default_rng(1)


def assert_close(got, expected, rtol=1e-11):
    np.testing.assert_allclose(np.asarray(got, float), expected.detach().numpy(), rtol, 1e-13, strict=True)


@proves("geglu")
def test_geglu(random):
    inputs = list(random.normal(0, 2, (2, 3, 4, 9)))
    assert_matches_torch("geglu", lambda x, y: F.gelu(x, approximate="tanh") * y, inputs, {})


@proves("fused_add_rms_norm")
@pytest.mark.parametrize("eps", [1e-6, 0.5])
def test_fused_add_rms_norm(random, eps):
    inputs, cotangents = [*random.normal(size=(2, 3, 4, 9)), random.normal(size=9)], random.normal(size=(2, 3, 4, 9))
    x, residual, weight = tensors = [torch.tensor(each, requires_grad=True) for each in inputs]
    expected = F.rms_norm(x + residual, [9], weight, eps), x + residual
    for run in (reference, kernel):
        for got, theirs in zip(run("fused_add_rms_norm", *inputs, eps=eps), expected, strict=True):
            assert_close(got, theirs)
    gradients = kernel("fused_add_rms_norm", tuple(cotangents), *inputs, backward=True, eps=eps)
    for got, theirs in zip(gradients, torch.autograd.grad(expected, tensors, [*torch.tensor(cotangents)]), strict=True):
        assert_close(got, theirs)


@proves("fused_linear_cross_entropy")
def test_fused_linear_cross_entropy(random):
    def function(x, weight, target, **attrs):
        return F.cross_entropy(F.linear(x, weight), target, **attrs)

    for attrs in declared_attrs("fused_linear_cross_entropy"):
        target = np.array([4, attrs["ignore_index"], 0, 2, 2, 3])
        inputs = [random.normal(size=(6, 7)), random.normal(size=(5, 7)), target]
        assert_matches_torch("fused_linear_cross_entropy", function, inputs, attrs)


@proves("moe_route")
def test_moe_route(random):
    def function(logits, *, k, renormalize):
        weights, chosen = logits.softmax(1).topk(k)
        return weights / weights.sum(1, keepdim=True) if renormalize else weights, chosen.int()

    for attrs in declared_attrs("moe_route"):
        assert_matches_torch("moe_route", function, [random.normal(size=(6, 8))], attrs)


@proves("paged_attention")
@pytest.mark.parametrize("scale", [None, 0.3])
def test_paged_attention_is_attention_over_the_tokens_that_were_paged(random, scale):
    lengths, table = np.array([7, 0, 12, 1, 4], np.int32), random.permutation(15).reshape(5, 3).astype(np.int32)
    query, caches, expected = random.normal(size=(5, 6, 8)), np.full((2, 15, 4, 2, 8), np.nan), torch.zeros(5, 6, 8)
    expected = expected.double()
    for sequence in np.flatnonzero(lengths):
        dense = random.normal(size=(2, 2, lengths[sequence], 8))
        for token in range(lengths[sequence]):
            caches[:, table[sequence, token // 4], token % 4] = dense[:, :, token]
        one = torch.tensor(query[sequence, :, None])
        expected[sequence] = F.scaled_dot_product_attention(one, *torch.tensor(dense), scale=scale, enable_gqa=True)[
            :, 0
        ]
    for run in (reference, kernel):
        assert_close(run("paged_attention", query, *caches, table, lengths, scale=scale), expected)


@proves("kv_cache_write")
@pytest.mark.parametrize("run", [reference, kernel])
def test_kv_cache_write(random, run):
    caches, new, slots = random.normal(size=(2, 4, 3, 2, 5)), random.normal(size=(2, 6, 2, 5)), [7, -1, 0, 11, -1, 3]
    kept = torch.tensor(slots) >= 0
    expected = torch.tensor(caches).flatten(1, 2).index_copy(1, torch.tensor(slots)[kept], torch.tensor(new)[:, kept])
    run("kv_cache_write", *caches, *new, np.array(slots))
    assert_close(caches, expected.unflatten(1, (4, 3)), rtol=0)


def assert_quantises(op, x, rows, columns, **attrs):
    matrix = torch.tensor(x, dtype=torch.float64).reshape(-1, x.shape[-1])
    blocks = [band.split(columns, 1) for band in matrix.split(rows)]
    scales = [[max(block.abs().max().item(), attrs["eps"]) / 448 for block in band] for band in blocks]
    bands = [torch.cat([*map(torch.div, *each)], 1) for each in zip(blocks, scales, strict=True)]
    quantized = torch.cat(bands).to(torch.float8_e4m3fn).double().reshape(x.shape)
    for run in (reference, kernel):
        got, scale = run(op, x, **attrs)
        assert_close(got.astype(ml_dtypes.float8_e4m3fn), quantized, rtol=0)
        np.testing.assert_allclose(scale.reshape(len(scales), -1), scales, rtol=2**-23)


@proves("quantize_fp8_per_token", "quantize_fp8_blocks")
@pytest.mark.parametrize("eps", [1e-10, 2.0])
def test_quantisation_to_float8(random, eps):
    x = (random.normal(size=(6, 37)) * 10 ** random.uniform(-4, 1, (6, 37))).astype(np.float32)
    assert_quantises("quantize_fp8_per_token", x.reshape(2, 3, 37), 1, 37, eps=eps)
    for rows, columns in product([1, 4, 128], [8, 128]):
        assert_quantises("quantize_fp8_blocks", x, rows, columns, block_rows=rows, block_columns=columns, eps=eps)


@proves("scaled_matmul_fp8")
def test_scaled_matmul_fp8(random):
    x, weight = (random.normal(0, 50, (rows, 32)).astype(ml_dtypes.float8_e4m3fn) for rows in (16, 48))
    vectors = [random.uniform(0.01, 0.02, length).astype(np.float32) for length in (16, 48, 48)]
    left, right = (torch.tensor(each.view(np.uint8)).view(torch.float8_e4m3fn) for each in (x, weight))
    x_scale, weight_scale, bias = map(torch.tensor, vectors)
    expected = torch._scaled_mm(left, right.T, x_scale[:, None], weight_scale[None], bias, out_dtype=torch.float32)
    for run in (reference, kernel):
        np.testing.assert_allclose(run("scaled_matmul_fp8", x, weight, *vectors), expected.numpy(), 1e-5, 1e-5)


@proves("int4_matmul")
def test_int4_matmul(random):
    levels = random.integers(0, 16, (5, 24))
    packed = (levels[:, ::2] + 16 * levels[:, 1::2]).astype(np.uint8)

    def function(x, packed, scale, zero_point):
        groups = (torch.tensor(levels).view(5, 3, 8) - zero_point[..., None]) * scale[..., None]
        return F.linear(x, groups.flatten(1))

    inputs = [random.normal(size=(4, 24)), packed, random.uniform(0.1, 1, (5, 3)), random.integers(0, 16, (5, 3), "u1")]
    assert_matches_torch("int4_matmul", function, inputs, {})


def test_every_op_has_a_proof():
    assert {op for op, path in bundled().items() if path.parent.name == "llm"} == PROVED

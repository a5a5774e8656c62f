"""`optest.check` with torch and JAX."""

import copy

import numpy as np
import pytest

import optest
from optest.api import session

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def outside_the_report(monkeypatch):
    monkeypatch.setattr(session, "providers", session.providers[:1])


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def check(*args, **options):
    return optest.check(*args, **{"effort": "quick", **options})


def statuses(outcome):
    return {(record.dtype, record.check): record.status for record in outcome.records}


def test_a_reference_that_casts_and_a_fused_kernel_agree_with_gradients(torch):
    def reference(x, weight, eps):
        wide = x.float()
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype) * weight

    def kernel(x, weight, eps):
        return torch.nn.functional.rms_norm(x, x.shape[-1:], weight, eps)

    args = [torch.randn(*shape, dtype=torch.bfloat16, requires_grad=True) for shape in ((4, 16), (16,))]
    outcome = check(kernel, reference, args, {"eps": 1e-6}, dtypes=[torch.bfloat16, torch.float32])
    assert list(statuses(outcome).values()) == ["passed"] * 4


def test_a_written_out_kernel_passes_against_a_fused_reference(torch):
    def gelu(x):
        return 0.5 * x * (1 + torch.erf(x * 0.5**0.5))

    assert check(gelu, torch.nn.functional.gelu, (torch.randn(4, 16, requires_grad=True),), requires="finite")


def test_a_wrong_or_missing_gradient_fails(torch):
    x = torch.randn(4, 16, requires_grad=True)
    with pytest.raises(AssertionError, match="gradient of x"):
        check(lambda x: x * x.detach(), lambda x: x * x, (x,))
    with pytest.raises(AssertionError, match="gradients were asked for"):
        check(lambda x: (x * x).detach(), lambda x: x * x, (x,))
    assert check(lambda x: (x * x).detach(), lambda x: x * x, (x,), grad=[])


def test_a_layout_that_the_reference_refuses_is_not_held_against_the_kernel(torch):
    def flat(x):
        return x.view(-1) * 2

    x = torch.randn(4, 16)
    assert check(flat, flat, (x,)).records[0].cases_unsupported
    with pytest.raises(AssertionError, match="view size is not compatible"):
        check(flat, lambda x: x.reshape(-1) * 2, (x,))


def test_a_modules_parameters_are_varied_and_left_as_they_were(torch):
    class NoBias(torch.nn.LayerNorm):
        def forward(self, x):
            return torch.nn.functional.layer_norm(x, (8,), self.weight) + 0 * self.bias

    reference, x = torch.nn.LayerNorm(8), torch.randn(4, 8)
    assert statuses(check(torch.nn.LayerNorm(8), reference, (x,)))["float32", "grad"] == "passed"
    with pytest.raises(AssertionError, match="output/drawn"):
        check(NoBias(8), reference, (x,))
    assert not reference.bias.any()
    with pytest.raises(optest.UsageError, match=r"only the reference has bias; weight is \(8,\) in the reference"):
        check(torch.nn.RMSNorm(9), reference, (x,))


def test_a_modules_buffers_must_be_updated(torch):
    reference, x = torch.nn.BatchNorm1d(3), torch.randn(6, 3)
    assert check(copy.deepcopy(reference), reference, (x,), grad=[], requires="finite")
    with pytest.raises(AssertionError, match="running_mean"):
        check(torch.nn.BatchNorm1d(3, momentum=0.2), reference, (x,), grad=[])


def test_a_float16_kernel_may_round_a_factor_to_a_subnormal_and_may_not_flush_it(torch, tmp_path):
    def gated(x, y):
        return torch.nn.functional.silu(x) * y

    def flushes(x, y):
        gate = torch.nn.functional.silu(x)
        return gate * (gate.abs() >= 2**-14) * y

    args = torch.linspace(-20, -10, 64).half(), torch.full((64,), 100.0).half()
    assert check(gated, gated, args, requires="finite")
    with pytest.raises(AssertionError, match="zeros in place of values"):
        check(flushes, gated, args, requires="finite", report=tmp_path)
    assert '"flushes/gated/float16/output/example"' in (tmp_path / "results.json").read_text()


def test_tied_values_may_come_in_any_order_but_each_only_once(torch):
    def reference(x):
        return x.softmax(-1).topk(3)

    def last_first(x):
        values, indices = x.softmax(-1).flip(-1).sort(stable=True, descending=True)
        return values[:, :3].contiguous(), x.shape[1] - 1 - indices[:, :3]

    def looks_up_values(x):
        values = reference(x)[0]
        return values, (x.softmax(-1)[:, None] == values[..., None]).int().argmax(-1)

    # The second row ties only once float32 has underflowed.
    x = torch.tensor([[1.0, 2, 2, 1, 1, 0], [0, 3, 1, 2, 150, 0]])
    assert check(reference, reference, (x,), requires="finite")
    assert "tied values in another order" in str(check(last_first, reference, (x,), requires="finite"))
    with pytest.raises(AssertionError, match="output/example"):
        check(looks_up_values, reference, (x,), requires="finite")
    with pytest.raises(AssertionError, match="elements differ"):
        check(lambda x: x.shape[1] - 1 - x.flip(-1).argsort(stable=True), lambda x: x.argsort(stable=True), (x,))


def test_an_out_argument_keeps_the_shape_of_the_result(torch):
    def reference(x, out):
        torch.mul(x, 2, out=out)

    args = torch.randn(4, 8), torch.zeros(4, 8)
    assert check(lambda x, out: out.copy_(x + x), reference, args)
    with pytest.raises(AssertionError):
        check(lambda x, out: out.add_(2 * x), reference, args)


def test_a_float8_output(torch):
    def quantise(x, top=448):
        scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-12) / top
        return (x.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale

    x = torch.randn(4, 16, dtype=torch.bfloat16)
    assert check(quantise, quantise, (x,))
    with pytest.raises(AssertionError):
        check(lambda x: quantise(x, 240), quantise, (x,))


@pytest.mark.parametrize(
    ("name", "fake", "fault"),
    [
        ("right", lambda x: x.new_empty(x.shape), None),
        ("absent", None, None),
        ("shape", lambda x: x.new_empty(x.shape[::-1]), "opcheck"),
        ("dtype", lambda x: x.new_empty(x.shape).double(), "opcheck"),
        ("strides", lambda x: x.new_empty_strided(x.shape, x.stride()), "strides"),
    ],
)
def test_a_library_ops_fake_kernel(torch, name, fake, fault):
    @torch.library.custom_op(f"optest_tests::{name}", mutates_args=())
    def double(x: torch.Tensor) -> torch.Tensor:
        return (2 * x).contiguous()

    if fake:
        double.register_fake(fake)
    call = (double, lambda x: 2 * x, (torch.randn(4, 16),))
    if fault is None:
        assert check(*call)
    else:
        with pytest.raises(AssertionError, match=fault):
            check(*call)


def test_jax_with_a_custom_gradient():
    jax = pytest.importorskip("jax")

    def reference(x):
        return jax.numpy.tanh(x.astype("float32")).astype(x.dtype)

    def kernel(slope):
        function = jax.custom_vjp(reference)
        function.defvjp(lambda x: (reference(x), x), lambda x, dout: (dout * slope(reference(x)),))
        return jax.jit(function)

    x, usual = jax.numpy.asarray(np.linspace(-2, 2, 9), "float32"), jax.config.jax_enable_x64
    assert statuses(check(kernel(lambda y: 1 - y * y), reference, (x,), grad=["x"]))["float32", "grad"] == "passed"
    with pytest.raises(AssertionError, match="gradient of x"):
        check(kernel(lambda y: 1 - y), reference, (x,), grad=["x"])
    assert jax.config.jax_enable_x64 == usual

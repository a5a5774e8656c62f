import numpy as np
import pytest

from optest.reference import Noise, Rejected, reference_of
from tests.spec.support import load

pytestmark = pytest.mark.slow

X = np.random.default_rng(0).normal(size=(4, 6))


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def reference(tmp_path, jax):
    return lambda code: reference_of(load(tmp_path, f"op: f\ninputs: [x]\ngrad: [x]\nreference: |\n  {code}\n"))


def scope(x=X):
    return {"x": x, "dtype": "float32"}


@pytest.mark.parametrize(
    "code",
    [
        "jax.nn.softmax(x @ x.T) @ jax.nn.gelu(x)",
        "jnp.einsum('ab,cb,ad->dca', x, x, x)[::2, 1:, ::-1]",
        "jnp.concatenate([jax.nn.relu(x), jax.nn.silu(x) ** 3], 1).reshape(8, -1).var(0)",
        "jnp.sort(x, 0)[jnp.array([2, 0])].cumsum(1) / jnp.arange(1, 7)",
        "jnp.where(jnp.tri(4, 6, dtype=bool), jax.nn.logsumexp(x, 0), x.min())",
        "jax.lax.scan(lambda total, row: (total * row + 1, total), x[0], x)[1]",
        "jnp.split(x, 2, 1)[1] * jax.lax.cumsum(x[:, :3], 1, reverse=True)",
    ],
)
def test_values_and_gradients_are_jaxs_own(reference, jax, code):
    with jax.enable_x64(True):
        value, backward = jax.vjp(lambda x: eval(code, {"x": x, "jax": jax, "jnp": jax.numpy}), jax.numpy.asarray(X))
        cotangent = np.random.default_rng(1).normal(size=value.shape)
        (gradient,) = backward(cotangent)
    np.testing.assert_allclose(reference(code).evaluate(scope()), value, rtol=1e-11, atol=1e-13)
    np.testing.assert_allclose(reference(code).vjp(scope(), [cotangent])[0], gradient, rtol=1e-10, atol=1e-12)


def test_a_cast_does_not_round(reference):
    assert np.array_equal(reference("3 * x.astype(jnp.bfloat16)").evaluate(scope()), 3 * X)


def test_noise_reaches_the_steps_of_a_library_function(reference):
    gelu, x = reference("jax.nn.gelu(x)"), np.full(50, -5.0)
    moved = gelu.evaluate(scope(x), Noise(1e-12, np.random.default_rng(0))) - gelu.evaluate(scope(x))
    # 1 + tanh cancels, so the noise is of the size of x, where the value is 2e-7.
    assert np.abs(moved).mean() > 1e-12


def test_flags_refusals_and_work(reference):
    assert reference("jnp.exp(x)").evaluate_with_flags(scope(1e3 * X), strict=True).flags >= {"overflow"}
    with pytest.raises(Rejected):
        reference("jnp.dot(x, x)").evaluate(scope())
    pairs = reference("jnp.sum(x[:, None] * x)")
    small, large = (pairs.count_work(scope(np.ones(size))) for size in (100, 200))
    assert max(large[key] / small[key] for key in large) == 4


def test_python_may_depend_on_the_values(reference):
    assert np.array_equal(reference("x if jnp.max(x) > 9 else -x").evaluate(scope()), -X)

import math

import numpy as np
import pytest

from optest.reference import Noise, Rejected, reference_of
from tests.spec.support import load, write

pytest.importorskip("torch")

X = np.random.default_rng(0).normal(size=(4, 9))


@pytest.fixture
def reference(tmp_path):
    return lambda code, more="": reference_of(
        load(tmp_path, f"op: f\ninputs: [x]\ngrad: [x]\nreference: {code}\n{more}")
    )


def scope(x=X, dtype="float32"):
    return {"x": x, "dtype": dtype}


def spread(function, step=1e-9):
    """The change in each element for each unit of noise."""
    draws = [function(Noise(step, np.random.default_rng(seed))) - function(None) for seed in range(12)]
    return np.sqrt(np.mean(np.square(draws), axis=0)) / step


@pytest.mark.parametrize(
    "code",
    [
        "x.float() * torch.tensor(0.1)",
        "(x.to(torch.bfloat16) * 0.1).half()",
        "torch.full((9,), 0.1, dtype=torch.float32) * x",
        "torch.zeros(4, 9, dtype=torch.float16).copy_(x) @ (0.1 * torch.eye(9))",
    ],
)
def test_casts_and_factories_stay_in_float64(reference, code):
    assert np.array_equal(reference(code).evaluate(scope()), X * 0.1)


def test_it_runs_in_float32_when_asked_and_refuses_long_doubles(reference):
    assert reference("torch.exp(x.double())").evaluate(scope(X.astype("float32"))).dtype == np.float32
    if np.finfo(np.longdouble).eps < np.finfo(float).eps:
        with pytest.raises(Rejected):
            reference("torch.exp(x)").evaluate(scope(X.astype(np.longdouble)))


@pytest.mark.parametrize(
    ("fused", "written_out", "x"),
    [
        ("F.gelu(x)", "x * 0.5 * (1 + torch.erf(x / 2**0.5))", X - 3),
        ("F.layer_norm(x, (9,))", "(x - x.mean(1, True)) * torch.rsqrt(x.var(1, False, True) + 1e-5)", X + 100),
        ("F.log_softmax(x, 1)", "x - x.amax(1, True) - (x - x.amax(1, True)).exp().sum(1, True).log()", 9 * X),
    ],
)
def test_a_fused_op_gets_the_noise_of_its_steps(reference, fused, written_out, x):
    first, second = (reference(code, "library: torch") for code in (fused, written_out))
    ratio = spread(lambda noise: first.evaluate(scope(x), noise)) / spread(
        lambda noise: second.evaluate(scope(x), noise)
    )
    assert ratio.min() > 0.3
    assert ratio.max() < 3


def test_moving_values_and_doubling_them_get_no_noise(reference):
    moving = reference("torch.cat([x.T.relu(), -2 * x.T]).sort(0).values")
    assert not spread(lambda noise: moving.evaluate(scope(), noise)).any()


def test_the_gradient_comes_from_autograd_with_noise_on_the_backward(reference):
    tanh, x = reference("torch.tanh(x.float())"), np.array([0.5, 6.0])
    assert np.allclose(tanh.vjp(scope(x), [np.array([2.0, 3.0])])[0], [2, 3] / np.cosh(x) ** 2, rtol=1e-9)
    # 1 - tanh² cancels: the noise is of the size of 1, where the gradient is 2e-5.
    assert spread(lambda noise: tanh.vjp(scope(x), [np.ones(2)], noise)[0])[1] > 1
    assert reference("torch.tanh(x.detach())").vjp(scope(x), [np.ones(2)]) is None


def test_constants(reference):
    assert reference("torch.mean(x * 0.3, 1) / 7 * 4").constants(scope()) == [0.3, 9, 7]
    assert any(map(math.isnan, reference("F.silu(x)").constants(scope())))
    assert reference("torch.linalg.svdvals(x)").constants(scope()) is None


def test_work_shows_a_quadratic_step_under_one_key(reference):
    pairs = reference("torch.sum(x[:, None] * x)")
    small, large = (pairs.count_work(scope(np.ones(size))) for size in (100, 200))
    assert max(large[key] / small[key] for key in large) == 4


@pytest.mark.parametrize(
    ("code", "value", "flags"),
    [
        ("torch.exp(x)", 1.0, set()),
        ("torch.exp(x)", 1e3, {"overflow"}),
        ("torch.exp(x)", -1e3, {"underflow"}),
        ("torch.exp(x)", np.nan, set()),
        ("torch.log(x)", 0.0, {"divide by zero"}),
        ("torch.sub(x, x)", np.inf, {"invalid value"}),
        ("F.softmax(x, 0)", np.inf, {"invalid value"}),
    ],
)
def test_flags(reference, code, value, flags):
    assert reference(code).evaluate_with_flags(scope(np.array([value, 2.0])), strict=True).flags == flags


def test_the_mean_of_nothing_is_outside_the_domain(reference):
    with pytest.raises(Rejected, match="empty"):
        reference("torch.mean(x)").evaluate_with_flags(scope(np.empty(0)), strict=True)


def test_a_view_of_an_input_stays_one(reference):
    view = reference("torch.t(x)[1:]").evaluate(scope())
    assert np.array_equal(view, X.T[1:])
    assert np.shares_memory(view, X)
    assert not np.shares_memory(reference("torch.clone(x)").evaluate(scope()), X)


def test_a_function_in_a_file_names_its_library_and_may_write_in_place(reference, tmp_path):
    write(tmp_path / "own.py", "def f(x):\n    x.mul_(3)\n")
    tripled = reference("own.py:f", "library: torch\nupdates: [x]")
    assert np.array_equal(tripled.evaluate(scope())[0], 3 * X)
    assert np.array_equal(tripled.vjp(scope(), [X])[0], 3 * X)

"""A spec with no floor and no `undefined` raises no false alarm."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special

import optest
from optest.dtypes import round_to, widen
from optest.harness.settings import Settings
from optest.harness.suite import Dropped, Suite
from optest.reference import Noise, reference_of
from tests.harness.support import assert_passes, check, spec_from

LOSS = """
    op: mine
    inputs: [x]
    reference: np.maximum(x, 0) - x + np.log1p(np.exp(-np.abs(x)))
    """


def test_a_nan_that_the_formula_makes_of_infinity_is_demanded_only_on_request(tmp_path):
    def kernel(x):
        return np.logaddexp(0, -x)

    assert_passes(check(spec_from(tmp_path, LOSS), kernel, only="edge-values"))
    assert check(spec_from(tmp_path, LOSS + "exact_nans: true"), kernel, only="edge-values").failures
    assert check(spec_from(tmp_path, LOSS), lambda x: np.nan_to_num(kernel(x)), only="edge-values").failures


def test_a_singular_matrix_decides_nothing(tmp_path):
    spec = spec_from(tmp_path, "op: mine\ninputs: {a: {shape: [n, n]}}\nreference: np.linalg.slogdet(a)[1]")

    def kernel(a):
        return np.log(np.abs(np.diagonal(np.linalg.qr(a)[1]))).sum()

    record = check(spec, kernel, only="size-*")
    assert record.cases_undecided and not record.failures
    assert check(spec, lambda a: kernel(a) + np.float32(0.01), only="size-*").failures


def test_a_threshold_on_a_sum_may_fall_on_either_side(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: {x: {shape: [n], domain: [0, 1]}}
        reference: np.cumsum(x) > 0.9 * np.sum(x)
        cases:
          long: {sizes: {n: 200000}}
        """,
    )

    def kernel(x, share=0.9):
        return np.cumsum(x) > share * np.sum(x)

    record = check(spec, lambda x: kernel(x, 0.90002), only="long")
    assert record.elements_undecided
    assert_passes(record)
    assert check(spec, lambda x: kernel(x, 0.8), only="long").failures


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_backward_may_cancel_where_the_reference_s_own_does(tmp_path, dtype):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x]\nreference: x * (1 + np.tanh(x + 0.04 * x**3))\ngrad: [x]")

    def backward(dout, x, cubic=0.12):
        t = np.tanh(x + 0.04 * x**3)
        return dout * (1 + t + x * (1 - t * t) * (1 + cubic * x * x))

    assert_passes(check(spec, backward=backward, dtype=dtype, only="scale-[35]*"))
    assert check(spec, backward=lambda *x: backward(*x, 0.1201), dtype=dtype, only="ordinary").failures


def test_outputs_that_are_masked_to_infinity_leave_the_gradient_decided(tmp_path):
    spec = spec_from(
        tmp_path, "op: mine\ninputs: {x: {shape: [rows, n]}}\nreference: np.where(x < x.mean(), -np.inf, x)\ngrad: [x]"
    )
    record = check(spec, backward=lambda dout, x: dout * (x >= x.mean()), only="ordinary")
    assert_passes(record)
    assert not record.elements_undecided
    assert check(spec, backward=lambda dout, x: dout.copy(), only="ordinary").failures


def test_the_variance_of_equal_values_keeps_the_rounding_of_their_mean(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: [x]
        reference: np.var(x, -1)
        cases:
          equal: {inputs: {x: [1.3, 1.3, 1.3, 1.3, 1.3, 1.3, 1.3]}}
        """,
    )

    def around(ulps):
        return lambda x: round_to(np.asarray(np.mean((widen(x) - widen(x[0]) - ulps * 2.0**-7) ** 2)), "bfloat16")

    assert not check(spec, around(1), dtype="bfloat16", only="equal").failures
    assert check(spec, around(30), dtype="bfloat16", only="equal").failures


def test_a_quantiser_may_multiply_by_the_reciprocal(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: {x: {shape: [n], domain: [-40, 40]}}
        outputs: {y: {dtype: float8_e4m3fn}}
        reference: x / 0.375
        """,
    )

    def kernel(x, scale=0.375):
        return round_to(x.astype(np.float32) * np.float32(1 / scale), "float8_e4m3fn")

    assert_passes(check(spec, kernel, dtype="float16", effort="quick"))
    assert check(spec, lambda x: kernel(x, 0.37), dtype="float16", effort="quick").failures


def test_an_op_that_does_not_round_has_no_such_excuse(tmp_path):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x]\nreference: special.expit(np.floor(x))")
    assert check(spec, lambda x: special.expit(np.floor(x + np.float32(1e-6))), only="edge-values").failures


@pytest.mark.slow
def test_specs_written_from_the_docs_alone():
    pytest.importorskip("torch")
    folder = Path(__file__).parents[1] / "specs" / "newcomer"
    results = optest.run(folder, folder / "kernels.py")
    assert [record.id for record in results.records if record.status != "passed"] == []


def test_a_backward_may_overflow_where_the_reference_s_own_does(tmp_path):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x]\nreference: np.tanh(x * x * x)\ngrad: [x]")

    def backward(dout, x):
        return dout * (1 - np.tanh(x * x * x) ** 2) * (3 * x * x)

    assert not check(spec, backward=backward, only="huge-*").failures
    assert check(spec, backward=lambda dout, x: np.where(abs(x) > 1e3, np.nan, backward(dout, x))).failures


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_torch_reference_allows_for_a_backward_that_starts_from_the_saved_output(dtype):
    torch = pytest.importorskip("torch")

    def reference(scores, value):
        return torch.softmax(12 * scores, -1) @ value

    class Flash(torch.autograd.Function):
        @staticmethod
        def forward(context, scores, value):
            out = reference(scores.float(), value.float()).to(value.dtype)
            context.save_for_backward(scores, value, out)
            return out

        @staticmethod
        def backward(context, dout):
            scores, value, out, dout = (each.float() for each in (*context.saved_tensors, dout))
            weights = torch.softmax(12 * scores, -1)
            return 12 * weights * (dout @ value.T - (dout * out).sum(-1, keepdim=True)), weights.T @ dout

    torch.manual_seed(0)
    example = [torch.randn(shape).to(getattr(torch, dtype)).requires_grad_() for shape in ((300, 3), (3, 200))]
    assert optest.check(Flash.apply, reference, example, effort="quick")


def test_a_backward_may_keep_the_rounding_of_its_mean(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: [x]
        reference: np.std(x, -1)
        grad: [x]
        cases:
          pairs: {inputs: {x: {shape: [2000, 2], uniform: [1, 1.1]}}}
        """,
    )

    def backward(dout, x, factor=1):
        return dout[:, None] * (x - x.mean(-1, keepdims=True)) / (2 * factor * widen(x).std(-1, keepdims=True))

    assert_passes(check(spec, backward=lambda *x: backward(*x).astype(np.float32), only="pairs"))
    assert check(spec, backward=lambda *x: backward(*x, 1.001).astype(np.float32), only="pairs").failures


@pytest.mark.parametrize(("dtype", "name"), [("bfloat16", "ties"), ("float32", "ties-n-4099")])
def test_a_quantiser_may_scale_its_levels_back(tmp_path, dtype, name):
    reference = "np.round(x / (np.abs(x).max(-1, keepdims=True) / 7)) * (np.abs(x).max(-1, keepdims=True) / 7)"
    spec = spec_from(tmp_path, f"op: mine\ninputs: {{x: {{shape: [rows, n]}}}}\nreference: {reference}")

    def kernel(x, rounding=np.round):
        scale = np.abs(x.astype(np.float32)).max(-1, keepdims=True) / 7
        return round_to(rounding(x.astype(np.float32) / scale) * scale, dtype)

    assert not check(spec, kernel, dtype=dtype, only=name).failures
    assert check(spec, lambda x: kernel(x, np.floor), dtype=dtype, only="ordinary").failures


def test_a_formula_that_breaks_down_in_float32_asks_for_no_particular_wrong_value(tmp_path):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x]\nreference: (2 * x) / np.sqrt(x * x + 1)")

    def kernel(x, gain=2):
        return x / np.sqrt(x * x + 1) * gain

    assert_passes(check(spec, kernel, only="edge-values"))
    assert check(spec, lambda x: kernel(x, 2.001), only="edge-values").failures


def test_a_gradient_near_a_singular_matrix_is_allowed_its_conditioning(tmp_path):
    torch = pytest.importorskip("torch")
    spec = spec_from(
        tmp_path,
        """
        op: cholesky
        inputs:
          a:
            shape: [batch, n, n]
            constrain: a @ a.swapaxes(-1, -2) / a.shape[-1] + np.eye(a.shape[-1])
        reference: np.linalg.cholesky((a + a.swapaxes(-1, -2)) / 2)
        grad: [a]
        """,
    )

    def backward(dout, a):
        a = torch.tensor(a, requires_grad=True)
        return torch.autograd.grad(torch.linalg.cholesky((a + a.mT) / 2), a, torch.tensor(dout))[0].numpy()

    assert not check(spec, backward=backward, only="rows-apart").failures
    assert check(spec, backward=lambda *x: backward(*x) * np.float32(1.001), only="ordinary").failures


@pytest.mark.parametrize("library", ["np", "torch"])
def test_adding_a_zero_point_to_a_level_does_not_round(tmp_path, library):
    pytest.importorskip("torch")
    cast = "astype(np.uint8)" if library == "np" else "to(torch.uint8)"
    spec = spec_from(
        tmp_path,
        f"""
        op: mine
        inputs: {{x: {{shape: [rows, d], domain: [-6, 6]}}}}
        reference: |
          scale = (abs(x.max()) + abs(x.min()) + 1e-9) / 255
          return ({library}.round(x / scale) + {library}.round(abs(x.min()) / scale)).clip(0, 255).{cast}
        """,
    )

    def kernel(x, off=0):
        scale = (abs(x.max()) + abs(x.min()) + np.float32(1e-9)) / 255
        return (np.round(x / scale) + np.round(abs(x.min()) / scale) - off).clip(0, 255).astype(np.uint8)

    assert not check(spec, kernel, only="size-d-*").failures
    assert_passes(check(spec, kernel, only="ordinary"))
    assert check(spec, lambda x: kernel(x, 1), only="ordinary").failures


def test_a_scatter_that_adds_is_not_held_to_the_largest_floats(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs:
          x: {shape: [rows]}
          index: {shape: [rows], dtype: int64, domain: [0, 999]}
        reference: |
          total = np.zeros(1000)
          np.add.at(total, index, x)
          return total / np.maximum(np.bincount(index, minlength=1000), 1)
        """,
    )
    suite = Suite(spec, "float32", "output", Settings())
    assert suite.outcome(suite.plan.find("largest")) == Dropped("the op's own formula overflows on it")


def test_a_factor_that_comes_of_an_input_with_no_gradient_moves_every_element_alike(tmp_path):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x, variance]\nreference: x / np.sqrt(variance)\ngrad: [x]")
    scope, ones = {"x": np.ones(100_000), "variance": np.array(9.0)}, np.ones(100_000)
    [gradient] = reference_of(spec).vjp(scope, [ones], Noise(1e-3, np.random.default_rng(0)))
    # The root is rounded, which moves the gradient twice as far as rounding the variance would.
    assert 4e-4 < abs(3 * gradient.mean() - 1) < 2e-3


def test_a_result_near_the_smallest_float64_keeps_its_budget(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: [x]
        reference: np.exp(-x * x)
        cases:
          far: {inputs: {x: {shape: [64], uniform: [26.1, 26.3]}}}
        """,
    )
    assert_passes(check(spec, lambda x: np.exp2(-x * x * np.log2(np.e)), dtype="float64", only="far"))
    assert check(spec, lambda x: np.exp(-x * x) * (1 + 1e-9), dtype="float64", only="far").failures


def test_zero_times_infinity_is_demanded_of_one_large_input_and_not_of_two(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: {x: {shape: [rows, d]}, y: {shape: [rows, d]}}
        reference: (np.exp(x / 4) * np.exp(-np.abs(y) / 2)).sum(-1) / np.exp(x / 4).sum(-1)
        """,
    )

    def kernel(x, y):
        return (np.exp(x / 4) * np.exp(-np.abs(y) / 2)).sum(-1) / np.exp(x / 4).sum(-1)

    assert check(spec, kernel, only="scale-300").failures
    both = check(spec, kernel, only="all-inputs-scale-300")
    assert both.elements_undecided and not both.failures


def test_a_solve_whose_pivots_tie_keeps_its_conditioning(tmp_path):
    def solve_lower(a, b):
        x = b.copy()
        for row in range(1, len(a)):
            x[row] -= a[row, :row] @ x[:row]
        return x

    text = (Path(__file__).parents[1] / "specs" / "newcomer" / "solve_lower.yaml").read_text()
    spec, name = spec_from(tmp_path, text), "search-defaults@n=257+k=257+a~ties"
    assert_passes(check(spec, solve_lower, only=name))
    assert check(spec, lambda a, b: solve_lower(a, b) * np.float32(1.01), only=name).failures

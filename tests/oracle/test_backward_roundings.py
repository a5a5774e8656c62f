"""What a right backward may round, and how the reference's own shows that."""

import numpy as np
import pytest

from optest.cases.build import build
from optest.cases.plan import Plan
from optest.oracle.expected import Expected
from optest.oracle.gradient.automatic import AutomaticGradient
from optest.oracle.gradient.objective import Objective
from optest.oracle.sensitivity import UNIT
from optest.oracle.verdict import ROUNDED_TWICE
from optest.reference import Noise, reference_of
from optest_backends.numpy import backend as right
from tests.corpus.running import run_right
from tests.harness.support import assert_passes, check, spec_from

NORM = """
    op: mine
    inputs: {x: {shape: [rows, d]}}
    reference: |
      centred = x - x.mean(-1, keepdims=True)
      return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
    grad: [x]
    """


def test_a_float16_derivative_may_be_subnormal_before_the_cotangent_scales_it():
    def backward(dout, x, flush=False):
        slope = np.exp(-x * x) * np.float16(-2 / np.sqrt(np.pi))
        return np.where(flush & (np.abs(slope) < np.finfo(np.float16).tiny), 0, slope) * dout

    def run(kernel):
        return check("erfc", backward=kernel, dtype="float16", only="long-axis1-65539")

    assert_passes(run(backward))
    assert run(lambda dout, x: backward(dout, x, flush=True)).failures


def test_every_element_of_a_gradient_that_cancels_has_its_budget(tmp_path):
    spec = spec_from(tmp_path, NORM)
    case = build(spec, Plan(spec, "float16", "grad").find("search-defaults@rows=20000+d=2"), "float16", 0)
    sensitivity = AutomaticGradient.of(Objective(Expected(spec, case))).sensitivity
    draws = [sensitivity.computation.with_noisy_steps(draw, UNIT) for draw in range(100, 164)]
    due = np.sqrt(np.mean([sensitivity.computation.change(each, 0) ** 2 for each in draws], axis=0))
    assert (sensitivity.formula[0] < due / 4).any()
    assert (sensitivity.careful_formula[0] > due / 4).all()


def test_a_backward_may_spread_a_nan_that_a_mask_hides_in_the_forward(tmp_path):
    text = """
        op: mine
        inputs: {x: {shape: [rows, d]}}
        reference: np.where(np.isfinite(x), np.tanh(x - x / 2), 0).sum(-1)
        grad: [x]
        """

    def backward(dout, x):
        return np.where(np.isfinite(x), dout[:, None], 0) * (1 - np.tanh(x - x / 2) ** 2) / 2

    assert not check(spec_from(tmp_path, text), backward=backward, only="masked").failures
    assert check(spec_from(tmp_path, text + "exact_nans: true"), backward=backward, only="masked").failures


def test_a_norm_s_backward_may_leave_out_the_mean_s_share_of_the_variance(tmp_path):
    spec = spec_from(tmp_path, NORM)
    x, dout = np.array([[100.0, 101.0]]), np.array([[1.0, -1.0]])
    scope = {"x": x, "dtype": "float16"}
    noisy = [reference_of(spec).vjp(scope, [dout], Noise(1e-9, np.random.default_rng(seed)))[0] for seed in range(16)]
    # A mean that is off by 100.5e-9 moves both normalised values by 201e-9, and the gradient by twice that.
    assert np.std(np.mean(noisy, axis=-1)) == pytest.approx(402e-9, rel=0.5)


def test_attention_s_backward_may_start_from_its_rounded_output():
    case = "search-mask_shared_by_the_batch@b=1+key_heads=64+sharing=1+queries=67+d=2+keys=2+dv=2+query~scale-10"
    assert_passes(run_right("attention", "bfloat16", "grad", "blocked-online", seed=101, only=case))


def test_a_float64_cotangent_may_be_rounded_to_float16_through_float32():
    record = run_right("cast", "float16", "grad", "sequential", seed=101, only="to,out_dtype=float64+scale-10")
    assert_passes(record)
    assert ROUNDED_TWICE in record.conventions


def test_a_reference_that_fills_in_a_new_array_is_traced(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: mine
        inputs: {x: {shape: [steps]}}
        reference: |
          out, state = np.empty(len(x)), np.ones(())
          for step in range(len(x)):
              state *= x[step]
              out[step] = state
          return out
        grad: [x]
        """,
    )
    scope = {"x": np.array([2.0, 3.0, 5.0])}
    [gradient] = reference_of(spec).vjp(scope, [np.ones(3)])
    assert gradient.tolist() == [1 + 3 + 15, 2 + 10, 6]
    assert type(reference_of(spec).evaluate(scope)) is np.ndarray


def test_scores_that_round_to_a_tie_decide_no_gradient():
    record = run_right("attention", "bfloat16", "grad", "stepwise", seed=102, only="masked-large-negative")
    assert record.elements_undecided and not record.failures


def test_a_saved_attention_weight_may_be_subnormal():
    assert_passes(run_right("attention", "float16", "grad", "saved-output", seed=1, only="long-keys-65539"))


def test_a_rounded_value_that_all_elements_share_is_no_truncation():
    case = "search-everything@axis0=256+axis1=64+calibrating"
    assert_passes(run_right("logsumexp", "bfloat16", "grad", "saved-output", seed=50, only=case))


def test_a_weight_far_under_the_smallest_subnormal_leaves_the_budget_whole():
    case = "search-scales,scale=0.0@b=65+key_heads=2+sharing=3+queries=3+d=33+keys=5+dv=2+scale:2.0+query~some-zeros"
    assert_passes(run_right("attention", "float16", "grad", "stepwise", seed=2, only=case))


def test_the_roundings_of_a_result_with_four_values_do_not_average_out():
    case = "search-rows-rank3@outer0=65539+outer1=1+batch0=1+d=2"
    assert_passes(run_right("layer_norm", "float16", "output", "stepwise", seed=1, only=case))


@pytest.mark.parametrize(("error", "status"), [(0, "passed"), (0.01, "failed")])
def test_a_step_on_an_input_with_no_gradient_may_be_rounded_for_all_elements_alike(error, status):
    def backward(dout, x, weight, bias, running_mean, running_var, *, training, eps):
        exact = right._backward["batch_norm"][-1].function
        _, *others = exact(dout, x, weight, bias, running_mean, running_var, training=training, eps=eps)
        scale = np.float16(1 / np.sqrt(float(running_var[0]) + eps))
        return (dout.astype(float) * float(scale) * float(weight[0]) * (1 + error)).astype(x.dtype), *others

    name = "search-images,training=true@n=131+c=1+batch0=1+batch1=1032+training:False+eps:3.0"
    assert check("batch_norm", backward=backward, only=name, dtype="float16").status == status

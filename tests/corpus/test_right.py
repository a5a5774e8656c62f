"""No correct kernel raises an alarm. sweep.py runs every style in every float dtype, over many seeds."""

import numpy as np
import pytest
from click.testing import CliRunner

from optest.spec import catalogue
from tests.corpus import running
from tests.corpus.right.table import kernels, right_kernel
from tests.corpus.sweep import sweep
from tests.harness.support import assert_passes

SUMMING = {
    *("sum", "mean", "prod", "var", "logsumexp", "cumsum", "softmax", "log_softmax"),
    *("layer_norm", "rms_norm", "matmul", "attention", "cross_entropy"),
}
CHOOSING = {"clip", "relu", "maximum", "max", "quantile"}
MOVING = {"argmax", "argsort", "round", "sequence_slice", "take", "where"}
SAVING = {
    **dict.fromkeys(("expm1", "tanh", "sigmoid", "softplus", "divide", "pow", "hypot"), "bfloat16"),
    **dict.fromkeys(("logsumexp", "softmax", "log_softmax", "attention", "cross_entropy"), "float16"),
}


def pairs(op, check):
    """Each style where it is furthest from the reference: sums in float32, stored values in the half types."""
    if op in MOVING:
        return [("float16", "device")]
    if op in CHOOSING:
        return [("float32", style) for style in ("rounded", "sequential", "device")]
    if op == "cast":
        return [("float64", "rounded"), ("float64", "device")]
    halves = [("bfloat16", "stepwise")]
    if check == "grad" and op in SAVING:
        halves.append((SAVING[op], "saved-output"))
    if op == "attention":
        halves.append(("bfloat16", "blocked-online"))
    if op not in SUMMING:
        return [("float32", "sequential"), ("float32", "device"), *halves]
    if check == "grad":
        return [("float32", "sequential"), *halves]
    return [("float32", style) for style in ("sequential", "pairwise-fma", "blocked-online", "split")] + halves


@pytest.mark.parametrize(
    ("op", "check", "dtype", "style"), [(*key, *pair) for key in sorted(kernels()) for pair in pairs(*key)]
)
@pytest.mark.slow
def test_passes(op, check, dtype, style):
    assert_passes(running.run_right(op, dtype, check, style))


def test_every_differentiable_op_has_a_backward():
    ops = {op for op, _ in kernels()}
    assert len(ops) == 41
    assert {op for op, check in kernels() if check == "grad"} == {op for op in ops if catalogue.find(op).grad}


def test_orders_of_summing_round_differently():
    x = np.random.default_rng(0).random((8, 5000), np.float32)
    styles = ("rounded", "sequential", "pairwise-fma", "blocked-online", "split")
    sums = {right_kernel("sum", "output", "float32", style)(x, axis=1, keepdims=False).tobytes() for style in styles}
    assert len(sums) == len(styles)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_stepwise_rounds_as_the_half_type_does(dtype):
    x = np.linspace(0.25, 4, 200).astype(dtype)
    one = np.ones((), dtype)
    wanted = one / (one + np.exp(-x.astype(np.float32)).astype(dtype))
    assert np.array_equal(right_kernel("sigmoid", "output", dtype, "stepwise")(x), wanted)
    assert not np.array_equal(right_kernel("sigmoid", "output", dtype, "rounded")(x), wanted)


def test_stepwise_keeps_the_sums_and_the_range_of_float32():
    x = np.full(70001, 1000, np.float16)
    assert right_kernel("mean", "output", "float16", "stepwise")(x, axis=None, keepdims=False) == 1000
    assert (right_kernel("rms_norm", "output", "float16", "stepwise")(x[:8], x[:8], eps=1e-6) > 998).all()


@pytest.mark.parametrize(("style", "shares"), [("sequential", (1, 0)), ("device", (0, 1)), ("rounded", (0.5, 0.5))])
def test_styles_cover_each_tie_rule(style, shares):
    one = np.ones((), np.float32)
    assert right_kernel("maximum", "grad", "float32", style)(one, one, one) == shares


def test_sweep_exits_1_on_an_alarm(monkeypatch):
    arguments = ["--ops", "round", "--dtypes", "float16", "--styles", "rounded"]
    assert CliRunner().invoke(sweep, arguments).exit_code == 0
    monkeypatch.setattr(running, "right_kernel", lambda *_: np.floor)
    result = CliRunner().invoke(sweep, arguments)
    assert result.exit_code == 1
    assert "ALARM round/float16/output (rounded, seed 0)" in result.output


def test_a_step_wider_than_the_root_of_eps_does_not_condemn_layer_norm():
    assert_passes(running.run_right("layer_norm", "float32", "grad", "sequential", seed=12, only="large-equal-d-2"))


@pytest.mark.parametrize(
    "name",
    [
        "search-plain@b=1+key_heads=1+sharing=1+queries=129+d=131+keys=3+dv=261+causal:True+scale:1.0",
        "search-masked@b=1+key_heads=1+sharing=1+queries=144+d=160+keys=2+dv=129+causal:True+scale:1.0",
    ],
)
def test_a_saturated_attention_may_subtract_the_sum_over_its_saved_output(name):
    assert_passes(running.run_right("attention", "float32", "grad", "blocked-online", only=name))


def test_huge_scores_may_round_to_a_tie():
    assert not running.run_right("attention", "bfloat16", "grad", "stepwise", only="large-positive", seed=13).failures


def test_a_derivative_may_overflow_before_the_cotangent_scales_it_down():
    assert not running.run_right("pow", "bfloat16", "grad", "sequential", only="scale-300", seed=401).failures


@pytest.mark.parametrize(
    ("dtype", "seed", "name"),
    [
        ("float16", 504, "search-defaults-y-scalar@axis0=35+axis1=192+cotangent-transposed"),
        ("bfloat16", 513, "x-row-over-4099"),
    ],
)
def test_what_a_power_derives_from_a_broadcast_operand_is_rounded_for_all_elements_alike(dtype, seed, name):
    record = running.run_right("pow", dtype, "grad", "stepwise", only=name, seed=seed)
    assert record.cases_run
    assert not record.failures

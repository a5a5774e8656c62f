"""No correct kernel raises an alarm. sweep.py runs every style in every float dtype, over many seeds."""

import numpy as np
import pytest
from click.testing import CliRunner

from optest.spec import catalogue
from tests.corpus import running
from tests.corpus.right.table import kernels, right_kernel
from tests.corpus.sweep import sweep
from tests.harness.support import assert_passes

SUMMING = {"sum", "mean", "prod", "var", "logsumexp", "cumsum", "softmax", "log_softmax", "layer_norm", "matmul"}
CHOOSING = {"clip", "relu", "maximum", "max", "quantile"}
MOVING = {"argmax", "argsort", "round", "sequence_slice", "take", "where"}
SAVING = {
    **dict.fromkeys(("expm1", "tanh", "sigmoid", "softplus", "divide", "pow", "hypot"), "bfloat16"),
    **dict.fromkeys(("logsumexp", "softmax", "log_softmax"), "float16"),
}


def pairs(op, check):
    """Each style where it is furthest from the reference: sums in float32, stored outputs in the half types."""
    if op in MOVING:
        return [("float16", "device")]
    if op in CHOOSING:
        return [("float32", style) for style in ("rounded", "sequential", "device")]
    if op == "cast":
        return [("float64", "rounded"), ("float64", "device")]
    saved = [(SAVING[op], "saved-output")] if check == "grad" and op in SAVING else []
    if op not in SUMMING:
        return [("float32", "sequential"), ("float32", "device"), *saved]
    if check == "grad":
        return [("float32", "sequential"), *saved]
    return [("float32", style) for style in ("sequential", "pairwise-fma", "blocked-online")]


@pytest.mark.parametrize(
    ("op", "check", "dtype", "style"), [(*key, *pair) for key in sorted(kernels()) for pair in pairs(*key)]
)
@pytest.mark.slow
def test_passes(op, check, dtype, style):
    assert_passes(running.run_right(op, dtype, check, style))


def test_every_differentiable_op_has_a_backward():
    ops = {op for op, _ in kernels()}
    assert len(ops) == 37
    assert {op for op, check in kernels() if check == "grad"} == {op for op in ops if catalogue.find(op).grad}


def test_orders_of_summing_round_differently():
    x = np.random.default_rng(0).random((8, 5000), np.float32)
    styles = ("rounded", "sequential", "pairwise-fma", "blocked-online")
    sums = {right_kernel("sum", "output", "float32", style)(x, axis=1, keepdims=False).tobytes() for style in styles}
    assert len(sums) == len(styles)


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

"""Wrong kernels are caught, each for its own fault."""

import pytest

from tests.corpus.right.table import kernels
from tests.corpus.running import first_failure, run_right
from tests.corpus.wrong.table import REASONS, TWIN_STYLE, corpus

CORPUS = corpus()

BEYOND_THE_JUDGE = {
    "attention-bfloat16-output-probabilities_truncated_but_summed_in_full": "a rounded constant may add as much bias",
    "layer_norm-float16-output-mean_of_squares_less_squared_mean": "rounding the input moves the result as far",
    "log_softmax-float32-output-shift_and_log_added_first": "rounding the input moves the result as far",
}
"""Wrong kernels that pass, and why. They are reported as expected failures, and never counted as caught."""


def _parameter(wrong):
    reason = BEYOND_THE_JUDGE.get(wrong.id)
    marks = [pytest.mark.xfail(reason=reason, raises=Escaped, strict=True)] if reason else []
    return pytest.param(wrong, id=wrong.id, marks=marks)


class Escaped(AssertionError):
    pass


@pytest.mark.parametrize("wrong", [_parameter(wrong) for wrong in CORPUS])
def test_is_caught_where_its_twin_passes(wrong):
    failure = first_failure(wrong)
    if failure is None:
        raise Escaped(f"every case passes this fault ({wrong.kind})")
    assert failure.reason in REASONS[wrong.kind], failure.message
    # One case of special values may decide too little to be a pass by itself.
    twin = run_right(wrong.op, wrong.dtype, wrong.check, TWIN_STYLE, only=failure.id.rsplit("/", 1)[1])
    assert twin.cases_run == 1 and not twin.failures


def test_covers_every_op_check_and_kind():
    assert {(wrong.op, wrong.check) for wrong in CORPUS} == set(kernels())
    assert {wrong.kind for wrong in CORPUS} == set(REASONS)
    assert len({wrong.id for wrong in CORPUS}) == len(CORPUS)
    assert set(BEYOND_THE_JUDGE) <= {wrong.id for wrong in CORPUS}

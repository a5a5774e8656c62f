"""A check passes only if its ordinary cases ran and were decided, and a failure says all that is wrong."""

import numpy as np
import pytest

from optest import Unsupported, UsageError
from optest.harness import memory
from tests.harness.support import assert_passes, check, spec_from

HEAD = "op: double\ninputs: [x]\n"


def double(x):
    return 2 * x


def branching(folder, statement):
    return spec_from(folder, f"{HEAD}reference: |\n  if x.size > 100:\n      {statement}\n  return 2 * x\n")


@pytest.mark.parametrize(("statement", "words"), [("np.cumsumm(x)", "cumsumm"), ("raise MemoryError", "less memory")])
def test_a_reference_that_breaks_on_some_cases_is_a_spec_error(tmp_path, statement, words):
    record = check(branching(tmp_path, statement), double, effort="quick")
    assert record.status == "spec_error"
    assert "op.yaml:5: " in record.message and words in record.message


def test_a_reference_that_refuses_some_cases_has_its_reason_shown(tmp_path):
    record = check(branching(tmp_path, "raise ValueError(f'{x.size} is too long')"), double, effort="quick")
    assert_passes(record)
    assert record.cases_dropped == sum(cases for why, cases in record.dropped.items() if "is too long" in why) > 0


def test_a_kernel_that_declines_its_ordinary_cases_is_unsupported():
    def kernel(x):
        if x.size > 1:
            raise Unsupported("one element only")
        return np.abs(x)

    record = check("abs", kernel, effort="quick")
    assert record.cases_run and record.status == "unsupported"
    assert "one element only" in record.message and "`requires`" in record.message


@pytest.mark.parametrize(
    ("text", "kernel", "words"),
    [
        ("reference: 2 * x\nundefined: {where: x < 2, reason: Open.}", double, "`undefined`"),
        ("reference: x * np.nan", lambda x: x * np.nan, "NaN everywhere"),
        ("reference: 2 * x\nconventions: {mine: got}", np.ones_like, "'mine' accepts any result"),
    ],
)
def test_a_spec_that_decides_nothing_gives_no_pass(tmp_path, text, kernel, words):
    record = check(spec_from(tmp_path, HEAD + text), kernel, effort="quick")
    assert record.status == "not_run" and words in record.message


def test_the_record_has_the_declared_precision():
    limits = {"precision": {"compute": "bfloat16"}}
    assert "bfloat16" in check("abs", np.abs, only="ordinary", limits=limits).precision


def test_each_wrong_gradient_is_named(tmp_path):
    spec = spec_from(tmp_path, "op: three\ninputs: [a, b, c]\nreference: a + b + c\ngrad: [a, b, c]")
    (failure,) = check(spec, lambda a, b, c: a + b + c, lambda dout, *_: (2 * dout,) * 3, only="ordinary").failures
    assert all(f"gradient of {name}" in failure.message for name in "abc")


def test_wrong_values_are_named_behind_a_wrong_dtype():
    (failure,) = check("abs", lambda x: x.astype(np.float64), only="ordinary").failures
    assert (failure.reason, failure.also) == ("dtype", ["value"])
    assert "elements differ" in failure.message


def test_an_exception_keeps_its_place_its_cause_and_its_last_line():
    def kernel(x):
        raise RuntimeError("compiling\n" + "note\n" * 2000 + "error: no such type") from OSError("no compiler")

    (failure,) = check("abs", kernel, only="ordinary").failures
    place = f"test_earned.py:{kernel.__code__.co_firstlineno + 1} in kernel"
    assert all(part in failure.message for part in ("compiling", "error: no such type", place, "OSError: no compiler"))
    assert len(failure.message) < 3000


@pytest.mark.parametrize("cases", ["", "cases: {one: {inputs: {x: [1, 2]}}}"])
def test_a_number_in_quotes_is_not_blamed_on_the_reference(tmp_path, cases):
    spec = spec_from(tmp_path, f'{HEAD}attrs: {{slope: "0.25"}}\nreference: slope * x\n{cases}')
    message = check(spec, lambda x, slope: x).message
    assert message.endswith("op.yaml:3: The attr slope is '0.25', which is text because of its quotes. Write 0.25.")


def test_a_case_that_cannot_fit_is_refused_with_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10**9)
    needed = f"{40e6 * memory.BYTES_PER_ELEMENT / 1e9:.1f} GB of memory, and the limit is 1.0 GB"
    spec = spec_from(tmp_path, HEAD + "reference: 2 * x\ncases: {big: {inputs: {x: {shape: [40000000]}}}}")
    record = check(spec, double, only="big")
    assert record.status == "spec_error" and "op.yaml:4:" in record.message and needed in record.message
    searched = check("abs", np.abs, only="search-defaults@axis0=4000+axis1=10000")
    assert searched.status == "not_run" and needed in next(iter(searched.dropped))


def test_a_size_whose_output_cannot_fit_is_refused_before_it_is_allocated(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10**9)
    with pytest.raises(UsageError, match="36,000,000 elements need about"):
        check("outer", np.outer, effort="quick", sizes=((("m", 6000), ("n", 6000)),))

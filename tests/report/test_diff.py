import pytest

from optest.report.diff import cautions, changes
from tests.report.samples import failure, mixed, record, results

CASE = "mine/clip/float32/output/a"
PASSED = record(cases_run=9)
FAILED = record(status="failed", failing="a", cases_run=9)
FAILED_TWICE = record(status="failed", failing="ab", cases_run=9)
KNOWN = record(status="known", failures=[failure(CASE, known="bug: old")], cases_run=9)
CRASHED = record(status="crashed")


def compare(old, new):
    return changes(*(results(*filter(None, [each])) for each in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        (PASSED, FAILED, "regression"),
        (PASSED, record(status="failed", cases_run=9), "regression"),
        (PASSED, CRASHED, "regression"),
        (PASSED, KNOWN, "regression"),
        (KNOWN, FAILED, "regression"),
        (FAILED, CRASHED, "regression"),
        (FAILED, FAILED_TWICE, "regression"),
        (FAILED, record(status="failed", failures=[failure(CASE, "exception")], cases_run=9), "regression"),
        (FAILED, record(status="failed", failing="b", cases_run=9), "regression fix"),
        (None, FAILED, "regression"),
        (record(status="unsupported"), FAILED, "regression"),
        (FAILED, PASSED, "fix"),
        (CRASHED, PASSED, "fix"),
        (FAILED_TWICE, FAILED, "fix"),
        (KNOWN, record(status="failed", failures=[failure(CASE, "unexpected_pass")], cases_run=9), "fix"),
        (PASSED, None, "lost"),
        (PASSED, record(status="not_run"), "lost"),
        (PASSED, record(status="spec_error"), "lost"),
        (FAILED, record(status="unsupported"), "lost"),
        (FAILED, record(cases_run=8, cases_unsupported=1), "lost"),
        (None, PASSED, "other"),
        (None, KNOWN, "other"),
        (FAILED, KNOWN, "other"),
        (CRASHED, FAILED, "other"),
        (record(status="unsupported"), None, ""),
    ],
)
def test_kinds_of_change(old, new, kinds):
    assert [change.kind for change in compare(old, new)] == kinds.split()


def test_a_run_does_not_differ_from_itself():
    assert changes(mixed(), mixed()) == []
    assert list(cautions(mixed(), mixed())) == []


def test_a_regression_names_only_the_new_case():
    (change,) = compare(FAILED, FAILED_TWICE)
    assert change.text.startswith("still failed; 1 case newly failing: b\n")
    assert change.text.endswith("optest repro mine/clip/float32/output/b --seed 0")


def test_runs_that_are_not_alike_say_so():
    assert list(cautions(results(PASSED), results(record("mine/cast/bool/output", device="gpu"), seed=1))) == [
        "mine changed its seed from 0 to 1.",
        "mine changed its device from not stated to gpu.",
        "The two runs have no check in common.",
    ]

import shlex

import pytest

from optest.report.causes import causes
from optest.report.origin import repro_command
from optest.report.sizes import length_notes
from optest.results import BackendInfo, Environment
from tests.report.samples import failure, mixed, record, results


def raising(id, message):
    return record(id, "failed", failures=[failure(f"{id}/a", "exception", message)])


def test_one_fault_in_several_dtypes_is_one_cause():
    assert [(cause.title, cause.extent, cause.known) for cause in causes(mixed())] == [
        ("softmax backward: the process died", "1 case in float32", False),
        ("softmax forward: values outside the budget", "3 cases in float32, float64", False),
        ("clip forward: a NaN that should not be there, or one that is missing", "1 case in float16", True),
    ]


def test_exceptions_are_grouped_by_their_words_across_ops():
    found = causes(
        results(
            raising("mine/add/float16/output", "ValueError: float16 (2, 3) at 0x7f3a is not contiguous"),
            raising("mine/sum/int32/output", "ValueError: int32 (129,) at 0x1b is not contiguous"),
            raising("mine/sum/int64/output", "KeyError: 'axis'"),
            raising("other/sum/int64/output", "KeyError: 'axis'"),
        )
    )
    assert [[each.record.op for each in cause.findings] for cause in found] == [["add", "sum"], ["sum"], ["sum"]]


def test_a_new_failure_beside_a_known_one_stays_new():
    failures = [failure("mine/clip/float32/output/a", known="bug: old"), failure("mine/clip/float32/output/b")]
    new, known = causes(results(record(status="failed", failures=failures)))
    assert (new.example.failure, new.known, known.known) == (failures[1], False, True)


@pytest.mark.parametrize(
    ("tried", "expected"),
    [
        ([(1025, False), (1, True), (1024, True)], ["lengths up to 1,024 pass, 1,025 fails (n)"]),
        ([(15, True), (16, False), (17, True)], ["failing lengths: 16; 2 others pass (n)"]),
        ([(1, False), (2, False)], []),
        ([(1, True)], []),
    ],
)
def test_a_boundary_is_named_only_where_there_is_one(tried, expected):
    assert length_notes(record(lengths={"n": tried}), failure("a", needs="size")) == expected


def test_repro_omits_what_is_the_default():
    failed = record(status="failed", failing=["a"])
    environment = Environment(backends={"mine": BackendInfo("mine")}, spec_sources={"other": "other.yaml"})
    assert repro_command(environment, failed, failed.failures[0]) == "optest repro mine/clip/float32/output/a"


def test_repro_survives_a_shell():
    failed = record(status="failed", failing=["it's $HOME; [a]"])
    environment = Environment(
        seed=7, backends={"mine": BackendInfo("a b.py")}, spec_sources={"clip": "c d.yaml"}, options={"strict": True}
    )
    words = shlex.split(repro_command(environment, failed, failed.failures[0]))
    assert words[2:] == [failed.failures[0].id, "--backend", "a b.py", "--spec", "c d.yaml", "--seed", "7", "--strict"]

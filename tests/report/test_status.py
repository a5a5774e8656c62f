import pytest

from optest.report.status import exit_status, headline
from optest.report.tally import tallies
from optest.results import CLASSES, BackendInfo
from tests.report.samples import failure, record, results


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ("passed", 0),
        ("passed known unsupported", 0),
        ("known", 0),
        ("passed failed", 1),
        ("passed crashed", 1),
        ("passed not_run", 1),
        ("not_run", 1),
        ("passed failed spec_error", 2),
        ("unsupported", 5),
        ("", 5),
    ],
)
def test_exit_status(statuses, expected):
    assert exit_status(results(*(record(status=status) for status in statuses.split()))) == expected


def test_errors_outrank_everything_and_warnings_nothing():
    assert exit_status(results(record(status="failed"), errors=["bad"])) == 2
    assert exit_status(results(errors=["bad"])) == 2
    assert exit_status(results(record(), warnings=["odd"])) == 0


def test_the_run_of_one_shard_can_succeed():
    assert exit_status(results(record(), shards=[(2, 3)])) == 0


def test_an_empty_run_says_so():
    assert headline(results(record(status="unsupported"))) == "NOTHING WAS CHECKED: 1 unsupported"


def test_only_passes_count_and_the_share_is_rounded_down():
    (tally,) = tallies(results(*[record()] * 9998, record(status="known"), record(status="unsupported")))
    assert (tally.percent, tally.checks, tally.ops_passed) == ("99.9%", 10000, 0)


def without(*names):
    return {"classes": [name for name in CLASSES if name not in names]}


@pytest.mark.parametrize(
    ("status", "options", "expected"),
    [
        ("passed", without("nonfinite", "empty"), "conforms on finite, non-empty inputs"),
        ("passed", without("magnitude", "layout"), "conforms on contiguous inputs of moderate magnitude"),
        ("failed", without("nonfinite"), "narrowed to finite inputs"),
        ("not_run", without("nonfinite"), "narrowed to finite inputs"),
        ("unsupported", without("nonfinite"), "narrowed to finite inputs"),
        ("passed", {"classes": ["empty"]}, "narrowed to the cases with an empty tensor"),
        ("passed", {"case": "a*", **without("empty")}, "narrowed to the cases that match 'a*'; non-empty inputs"),
        ("passed", {"failed": True}, "narrowed to the checks that failed before"),
        ("passed", {"effort": "quick"}, ""),
    ],
)
def test_the_headline_says_what_remains(status, options, expected):
    assert headline(results(record(status=status), options=options)).partition("; ")[2] == expected


def test_a_waiver_narrows_the_claim_of_its_backend_and_other_known_failures_are_exceptions():
    def known(op, needs):
        id = f"mine/{op}/float32/output"
        return record(id, "known", failures=[failure(f"{id}/a", known="old", needs=needs)])

    found = results(
        *(known("abs", "nonfinite"), known("sum", "size"), record("other/abs/float32/output")),
        backends={"mine": BackendInfo(waived={"nonfinite": "fast math"})},
    )
    assert headline(found).endswith("; mine: conforms on finite inputs, but for known failures in 1 check")
    assert tallies(found)[0].notes == ["waived: failures that need NaN or infinity (fast math)"]


def test_one_shard_and_a_short_search_are_named():
    found = results(record(), shards=[(1, 2)], options={"effort": "quick"})
    assert headline(found) == "OK: 1 passed, in shard 1/2 alone"
    assert tallies(found)[0].notes == ["searched at quick effort"]

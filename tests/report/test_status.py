import pytest

from optest.report.status import exit_status, headline
from optest.report.tally import tallies
from tests.report.samples import record, results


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

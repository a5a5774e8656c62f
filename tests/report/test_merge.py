from itertools import permutations

import pytest
from msgspec.structs import replace

from optest.report.causes import causes, describe
from optest.report.merge import merge
from optest.report.notices import errors
from optest.report.status import exit_status, headline
from optest.report.tally import tallies
from optest.results import BackendInfo, Split
from tests.report.samples import mixed, record, results


def shard(index, total, backend="mine", **environment):
    return results(record(f"{backend}/op{index}/float32/output"), shards=[(index, total)], **environment)


def on(device, *records, **environment):
    return results(*records, backends={"mine": BackendInfo("mine.py", device)}, **environment)


def repro_lines(merged):
    return [describe(merged.environment, cause.example).splitlines()[-1].strip() for cause in causes(merged)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_three_shards_equal_one_whole_run(order):
    whole = mixed()
    parts = [
        replace(whole, results=whole.results[index::3], environment=replace(whole.environment, shards=[(index + 1, 3)]))
        for index in order
    ]
    assert merge(parts) == merge([whole])
    assert merge([merge(parts[:2]), parts[2]]) == merge([whole])
    assert {each.id: each.failures for each in merge(parts).results} == {
        each.id: each.failures for each in whole.results
    }


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([shard(1, 3), shard(3, 3)], "Missing shard 2/3 of mine."),
        ([shard(1, 3)], "Missing shard 2/3, 3/3 of mine."),
        ([shard(1, 2), shard(1, 2)], "Missing shard 2/2 of mine."),
        ([shard(1, 2), shard(2, 2), shard(1, 2, "other")], "Missing shard 2/2 of other."),
        ([shard(1, 2), shard(2, 3)], "Missing shard 2/2, 1/3, 3/3 of mine."),
    ],
)
def test_a_missing_shard_is_named_and_is_no_success(parts, expected):
    assert errors(merge(parts)) == [expected]
    assert exit_status(merge(parts)) == 1


def test_shards_of_two_seeds_are_not_one_run():
    assert exit_status(merge([shard(1, 2), shard(2, 2, seed=1)])) == 1


@pytest.mark.parametrize(
    ("other", "expected"), [("failed", 1), ("crashed", 1), ("spec_error", 2), ("not_run", 0), ("unsupported", 0)]
)
def test_a_duplicate_pass_hides_nothing(other, expected):
    parts = [results(record(cases_run=99)), results(record(status=other))]
    assert merge(parts) == merge(parts[::-1])
    assert len(merge(parts).results) == 1
    assert exit_status(merge(parts)) == expected
    assert bool(merge(parts).warnings) == (other != "not_run")


def test_duplicates_pool_their_failures_and_spec_errors():
    copies = [record(status="failed", failing="ab"), record(status="failed", failing="bc")]
    merged = merge([results(each) for each in [*copies, record(status="spec_error", message="a.yaml:1: bad")]])
    assert [each.id[-1] for each in merged.results[0].failures] == ["a", "b", "c"]
    assert merged.errors == ["a.yaml:1: bad"]


def test_each_backend_keeps_its_seed_and_options():
    other = results(record("other/clip/float32/output", "failed", ["a"]), seed=5, options={"strict": True})
    merged = merge([other, results(record(status="failed", failing=["a"]))])
    assert repro_lines(merged) == [
        "optest repro mine/clip/float32/output/a --seed 0",
        "optest repro other/clip/float32/output/a --seed 5 --strict",
    ]


def test_two_seeds_of_one_backend_stay_apart():
    merged = merge([on("cpu", record()), on("cpu", record(status="failed", failing=["a"]), seed=4)])
    assert [(each.backend, each.status) for each in merged.results] == [
        ("mine@seed=0", "passed"),
        ("mine@seed=4", "failed"),
    ]
    assert repro_lines(merged) == ["optest repro mine/clip/float32/output/a --backend mine.py --seed 4"]


def test_one_check_on_two_devices_stays_apart():
    merged = merge([on("simulator", record()), on("H100", record(status="unsupported"))])
    assert [(each.backend, each.stand_in, each.percent) for each in tallies(merged)] == [
        ("mine@simulator", "simulator", "100%"),
        ("mine@H100", "", "0%"),
    ]


def test_a_chosen_device_is_part_of_the_repro():
    failed = record(status="failed", failing=["a"])
    merged = merge([on("cpu", failed), on("H100", failed, options={"device": "cuda"})])
    assert list(merged.environment.backends) == ["mine@cpu", "mine@H100"]
    command = "optest repro mine/clip/float32/output/a --backend mine.py --seed 0"
    assert repro_lines(merged) == [f"OPTEST_DEVICE=cuda {command}", command]


def test_shards_on_two_devices_make_one_run_that_names_both():
    second = record("mine/cast/float32/output")
    merged = merge([on("simulator", record(), shards=[(1, 2)]), on("H100", second, shards=[(2, 2)])])
    assert [(each.id, each.device) for each in merged.results] == [(second.id, "H100"), (record().id, "simulator")]
    assert merged.warnings == ["mine ran on several devices: simulator, H100."]
    assert exit_status(merged) == 0


def part(op, index):
    """One of two shards of a run of `op`, which has three checks."""
    checks = [[f"{op}/float32/output"], [f"{op}/float32/grad", f"{op}/float64/grad"]]
    records = (record(f"mine/{name}") for name in checks[index - 1])
    return results(*records, shards=[(index, 2)], split=Split(checks, [index]))


@pytest.mark.parametrize("parts", list(permutations([part("clip", 1), part("clip", 2), part("relu", 1)])))
def test_another_run_s_shard_fills_no_gap(parts):
    for merged in (merge(parts), merge([merge(parts[:2]), parts[2]])):
        assert errors(merged) == ["Missing shard 2/2 of mine: 2 checks (relu/float32/grad, relu/float64/grad)."]
        assert headline(merged) == "FAILED: 4 passed, shard 2/2 missing (2 checks)"
        assert exit_status(merge([merged, part("relu", 2)])) == 0


@pytest.mark.parametrize("has_split", [True, False])
def test_a_whole_run_and_a_rerun_shard_are_complete(has_split):
    whole, rerun = results(*part("clip", 1).results, *part("clip", 2).results), part("clip", 1)
    if not has_split:
        rerun.environment.split = None
    assert exit_status(merge([rerun])) == 1
    assert exit_status(merge([whole, rerun])) == exit_status(merge([rerun, whole])) == 0


def test_a_shard_with_no_check_is_not_missed():
    assert exit_status(merge([results(record(), split=Split([["clip/float32/output"], []], [1]))])) == 0


def test_a_time_limit_does_not_part_shards_and_a_waiver_outlasts_a_merge():
    first, second = part("clip", 1), part("clip", 2)
    first.environment.options = {"timeout": "5"}
    second.environment.backends = {"mine": BackendInfo(waived={"empty": ""})}
    assert headline(merge([first, second])) == "OK: 3 passed; conforms on non-empty inputs"


def test_a_merge_keeps_each_known_failures_file_and_the_spared_cases():
    parts = [
        results(record(f"mine/{op}/float32/output", cases_spared=2), known_files=["all.yaml", f"{op}.yaml"])
        for op in "ab"
    ]
    merged = merge(parts)
    assert merged.environment.known_files == ["all.yaml", "a.yaml", "b.yaml"]
    assert tallies(merged)[0].notes == ["4 cases not run, as likely to crash or hang"]

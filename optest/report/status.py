"""The verdict on a whole run."""

from collections import Counter
from collections.abc import Iterable

from optest.report.text import STATUS_LABELS, counted
from optest.results import Results

SUCCESS, FAILURE, BAD_INPUT, NOTHING_CHECKED = 0, 1, 2, 5

FAILING = ("failed", "crashed")
CHECKED = ("passed", "known", *FAILING)


def exit_status(results: Results) -> int:
    statuses = {record.status for record in results.results}
    if results.errors or "spec_error" in statuses:
        return BAD_INPUT
    if statuses & {*FAILING, "not_run"} or missing_shards(results):
        return FAILURE
    return SUCCESS if statuses & {*CHECKED} else NOTHING_CHECKED


def absent(shards: Iterable[tuple[int, int]]) -> list[str]:
    """The shards, as I/N, that `shards` need to be a whole run."""
    held = set(shards)
    totals = sorted({total for _, total in held})
    return [f"{index}/{total}" for total in totals for index in range(1, total + 1) if (index, total) not in held]


def missing_shards(results: Results) -> list[str]:
    """A sentence for each gap in a merge. The run of one shard is all that it was asked to be, and has none."""
    gaps = {name: absent(info.shards) for name, info in results.environment.backends.items()}
    return [f"Missing shard {', '.join(shards)} of {name}." for name, shards in gaps.items() if shards]


def headline(results: Results) -> str:
    """The verdict in one line."""
    counts: Counter[str] = Counter(record.status for record in results.results)
    parts = [f"{counts[status]:,} {label}" for status, label in STATUS_LABELS.items() if counts[status]]
    if results.errors:
        parts.append(counted(len(results.errors), "error"))
    if missing_shards(results):
        parts.append("shards missing")
    word = {SUCCESS: "OK", FAILURE: "FAILED", BAD_INPUT: "ERROR", NOTHING_CHECKED: "NOTHING WAS CHECKED"}
    return f"{word[exit_status(results)]}: {', '.join(parts)}".removesuffix(": ")

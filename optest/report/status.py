"""The verdict on a whole run."""

from collections import Counter
from collections.abc import Iterator

from optest.report.tally import Tally, tallies
from optest.report.text import STATUS_LABELS, counted, listed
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


def missing_shards(results: Results) -> list[str]:
    """A sentence for each gap in a merge."""
    return [gap.sentence(tally.backend) for tally in tallies(results) for gap in tally.gaps]


def headline(results: Results) -> str:
    """The verdict in one line."""
    totals = tallies(results)
    counts: Counter[str] = Counter(record.status for record in results.results)
    parts = [f"{counts[status]:,} {label}" for status, label in STATUS_LABELS.items() if counts[status]]
    if results.errors:
        parts.append(counted(len(results.errors), "error"))
    if shards := listed(gap.shards for tally in totals for gap in tally.gaps):
        missing = sum(tally.missing for tally in totals)
        parts.append(f"shard {shards} missing" + (f" ({counted(missing, 'check')})" if missing else ""))
    elif held := listed(f"{index}/{total}" for index, total in results.environment.shards):
        parts.append(f"in shard {held} alone")
    word = {SUCCESS: "OK", FAILURE: "FAILED", BAD_INPUT: "ERROR", NOTHING_CHECKED: "NOTHING WAS CHECKED"}
    verdict = f"{word[exit_status(results)]}: {', '.join(parts)}".removesuffix(": ")
    return "; ".join([verdict, *_scopes(totals)])


def _scopes(totals: list[Tally]) -> Iterator[str]:
    """Each limit on the verdict once, with the backends' names unless it holds for all."""
    for scope in dict.fromkeys(tally.scope for tally in totals if tally.scope):
        names = [tally.backend for tally in totals if tally.scope == scope]
        yield scope if len(names) == len(totals) else f"{listed(names)}: {scope}"

"""What a reader must know beside the counts and the failures."""

from collections import defaultdict

from optest.report.status import missing_shards
from optest.report.text import counted, listed
from optest.results import Results


def errors(results: Results) -> list[str]:
    """Bad input, once each however many checks it spoilt, and the gaps in a merge."""
    spoilt = (each.message or f"{each.id}: spec error" for each in results.results if each.status == "spec_error")
    return list(dict.fromkeys([*results.errors, *spoilt, *missing_shards(results)]))


def warnings(results: Results) -> list[str]:
    not_run: dict[str, list[str]] = defaultdict(list)
    for record in results.results:
        if record.status == "not_run":
            not_run[record.message].append(record.id)
    notes = [
        f"{counted(len(ids), 'check')} did not run ({listed(ids, 2)}): {why}".removesuffix(": ")
        for why, ids in not_run.items()
    ]
    if results.environment.shards and not missing_shards(results):
        shards = listed(f"{index}/{total}" for index, total in results.environment.shards)
        notes.append(f"These results are shard {shards} alone. `optest report` merges shards.")
    return list(dict.fromkeys([*results.warnings, *notes]))

"""Messages about what a run was given and had no use for: misspelt kernels, and known failures that match nothing."""

import os
from collections.abc import Iterable, Iterator

from optest.backend import discovery
from optest.errors import suggestion
from optest.known.entries import WAIVED, Entry
from optest.known.patterns import compiled
from optest.report.text import listed
from optest.runner.options import Options
from optest.runner.state import State
from optest.spec import catalogue
from optest.spec.sniff import sniff

_FINISHED = ("passed", "failed", "known", "unsupported")


def near_misses(state: State, options: Options) -> list[str]:
    """Errors: an op that was named, or is the project's own, has no kernel, and a kernel has nearly its name."""
    asked = [op for op in state.possible if op in options.specs or op in state.spec_sources]
    unmatched = [each for each in state.backends.values() if set(asked) - set(each.ops)]
    ops = sorted(_ops_with_specs(state)) if unmatched else []
    found = (message for each in unmatched for message in discovery.misspelt_ops(each.name, each.ops, ops))
    return [message for message in found if any(message.endswith(suggestion(op, [op])) for op in asked)]


def _ops_with_specs(state: State) -> set[str]:
    ops = {*catalogue.bundled(), *state.possible, *state.broken, *(each.op for each in state.records.values())}
    files = (path for path in catalogue.PROJECT_FOLDER.rglob("*.y*ml") if not catalogue.is_bundled(path))
    return ops | {sniff(path).op for path in files if os.path.isfile(path)}


def unused(state: State, options: Options) -> Iterator[str]:
    ops, errors = _ops_with_specs(state), near_misses(state, options)
    for each in state.backends.values():
        yield from each.warnings
        yield from (text for text in discovery.misspelt_ops(each.name, each.ops, sorted(ops)) if text not in errors)
    if options.failed and state.backends and not state.records:
        yield "None of the checks that failed in the last report is among those asked for."
    if options.case:
        if not any(record.cases_run for record in state.records.values()):
            yield f"No case that a backend takes matches {options.case!r}."
        return
    if not options.whole_checks:
        return
    for entry in dict.fromkeys(entry for each in state.backends.values() for entry in each.known):
        if entry.kind != WAIVED and entry.place not in state.used and _had_its_chance(entry, state, ops):
            yield f"{entry.place}: This known failure matches nothing: {', '.join(entry.cases)}"


def unknown_sizes(state: State, options: Options) -> Iterator[str]:
    known = sorted(state.size_names)
    for name in dict.fromkeys(name for sizes in options.sizes for name, _ in sizes):
        if known and name not in known:
            hint = suggestion(name, known) or f" They have: {listed(known, 12)}."
            yield f"No selected spec has a size called {name!r}.{hint}"


def _had_its_chance(entry: Entry, state: State, ops: Iterable[str]) -> bool:
    """Whether the run finished every check in which `entry` could have matched."""
    named = [op for op in ops if any(compiled(pattern)[1].fullmatch(op) for pattern in entry.cases)]
    backends = [name for name, each in state.backends.items() if entry in each.known and entry.matches(name)]
    if not named:
        return True
    if not backends:
        return not any(map(entry.matches, discovery.installed()))
    if any(op not in state.possible for op in named):
        return False
    keys = ((name, op, *rest) for name in backends for op in named for rest in state.possible[op])
    records = [state.records.get("/".join(key)) for key in keys if entry.matches(*key)]
    return all(each and each.status in _FINISHED and not each.cases_left_out for each in records)

"""Several results as one: shards of a run, other machines, other backends."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from optest.report.order import in_order
from optest.report.origin import Origin, backend_info, origin_of
from optest.report.shards import absent, unfinished
from optest.report.text import STATUS_LABELS, counted, listed, option_text
from optest.results import BackendInfo, Environment, Record, Results

Item = TypeVar("Item")

# Of two records of one check, the earlier status here stands: no failure hides, and a rerun fills what did not run.
_PRECEDENCE = ("crashed", "failed", "spec_error", "known", "passed", "unsupported", "not_run")


@dataclass(frozen=True)
class _Piece:
    """One backend's records from one file."""

    backend: str
    info: BackendInfo
    origin: Origin
    records: list[Record]

    @property
    def traits(self) -> tuple[str, str, str, str]:
        """Seed and options, which change the verdicts; then device and source, which may."""
        pairs = sorted(pair for pair in self.origin.options.items() if pair[0] != "device")
        options = ",".join(key if value is True else f"{key}={option_text(value)}" for key, value in pairs)
        return f"seed={self.origin.seed}", options or "defaults", self.info.device, self.info.source


def merge(parts: Sequence[Results]) -> Results:
    environments = [part.environment for part in parts]
    first = environments[0]
    warnings = [warning for part in parts for warning in part.warnings]
    backends: dict[str, BackendInfo] = {}
    records: list[Record] = []
    for name, pieces in _columns([piece for part in parts for piece in _pieces(part)]).items():
        backends[name] = _backend_info(pieces, first)
        relabelled = (_relabelled(record, name, piece) for piece in pieces for record in piece.records)
        copies = _grouped(relabelled, lambda record: record.id)
        records += map(_worst, copies)
        warnings += _differences(name, pieces, copies)

    errors = [error for part in parts for error in part.errors]
    # A spec error whose record gave way to a failure is still an error.
    errors += sorted(_spec_errors(each for part in parts for each in part.results) - _spec_errors(records))
    environment = Environment(
        seed=first.seed,
        command=_joined((line for each in environments for line in each.command.split("\n")), "\n"),
        started=min(filter(None, (each.started for each in environments)), default=""),
        platform=_joined(each.platform for each in environments),
        versions=_versions(each.versions for each in environments),
        backends=backends,
        spec_sources={op: file for each in reversed(environments) for op, file in each.spec_sources.items()},
        shards=sorted({shard for info in backends.values() for shard in _shards_held(info)}),
        options=first.options,
        known_files=list(dict.fromkeys(file for each in environments for file in each.known_files)),
    )
    return Results(
        environment=environment,
        results=in_order(records),
        errors=list(dict.fromkeys(errors)),
        warnings=list(dict.fromkeys(warnings)),
    )


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _spec_errors(records: Iterable[Record]) -> set[str]:
    return {record.message or f"{record.id}: spec error" for record in records if record.status == "spec_error"}


def _joined(texts: Iterable[str], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(filter(None, texts)))


def _versions(mappings: Iterable[Mapping[str, str]]) -> dict[str, str]:
    pairs = _grouped((pair for mapping in mappings for pair in mapping.items()), lambda pair: pair[0])
    return {same[0][0]: _joined((version for _, version in same), " and ") for same in pairs}


def _pieces(part: Results) -> Iterator[_Piece]:
    environment = part.environment
    for name in dict.fromkeys([*environment.backends, *(record.backend for record in part.results)]):
        records = [record for record in part.results if record.backend == name]
        info = backend_info(environment, name)
        device = info.device or _joined(sorted(record.device for record in records))
        yield _Piece(name, replace(info, device=device), origin_of(environment, name), records)


def _columns(pieces: list[_Piece]) -> dict[str, list[_Piece]]:
    """The merged report's backends. One that ran in ways that cannot be pooled is there once for each."""
    columns: dict[str, list[_Piece]] = {}
    for same_name in _grouped(pieces, lambda piece: piece.backend):
        variants = []
        for same_cases in _grouped(same_name, lambda piece: (piece.traits[:2], piece.origin.options.get("device"))):
            setups = _grouped(same_cases, lambda piece: piece.traits)
            ids = [{record.id for piece in setup for record in piece.records} for setup in setups]
            overlap = sum(map(len, ids)) > len(set().union(*ids))
            variants += setups if overlap else [same_cases]
        differing = [len(set(values)) > 1 for values in zip(*(each[0].traits for each in variants), strict=True)]
        for variant in variants:
            traits = (trait for trait, differs in zip(variant[0].traits, differing, strict=True) if differs)
            name = _joined([variant[0].backend, _joined(traits, ",").replace("/", "-")], "@")
            while name in columns:
                name += "'"
            columns[name] = variant
    return columns


def _backend_info(pieces: list[_Piece], environment: Environment) -> BackendInfo:
    first = pieces[0]
    # Where a file does not say what its other shards hold, only a whole run can show that it lacks none.
    whole = {each.id for piece in pieces if not piece.origin.shards for each in piece.records}
    adding = [piece for piece in pieces if not whole or any(each.id not in whole for each in piece.records)]
    held = {shard for piece in pieces for shard in piece.origin.shards}
    totals = {total for piece in adding for _, total in piece.origin.shards}
    lacking = {total for total in totals if absent(shard for shard in held if shard[1] == total)}
    timeout = {} if first.origin.timeout is None else {"timeout": first.origin.timeout}
    options = first.origin.options | timeout
    return BackendInfo(
        source=first.info.source or first.backend,
        device=_joined(piece.info.device for piece in pieces),
        versions=_versions(piece.info.versions for piece in pieces),
        limits=_joined(piece.info.limits for piece in pieces),
        seed=None if first.origin.seed == environment.seed else first.origin.seed,
        options=None if options == environment.options else options,
        shards=sorted(shard for shard in held if shard[1] in lacking),
        splits=unfinished(
            (split for piece in pieces for split in piece.origin.splits),
            (record for piece in pieces for record in piece.records),
        ),
        waived={name: why for piece in pieces for name, why in piece.info.waived.items()},
        known_out_of_range=max(piece.info.known_out_of_range for piece in pieces),
    )


def _shards_held(info: BackendInfo) -> list[tuple[int, int]]:
    return [*info.shards, *((index, len(split.checks)) for split in info.splits for index in split.held)]


def _relabelled(record: Record, name: str, piece: _Piece) -> Record:
    return replace(record, backend=name, device=record.device or piece.info.device)


def _worst(copies: list[Record]) -> Record:
    if len(copies) == 1:
        return copies[0]
    ranked = sorted(
        copies, key=lambda each: (_PRECEDENCE.index(each.status), -each.cases_run, msgspec.json.encode(each))
    )
    failures = _grouped((failure for each in ranked for failure in each.failures), lambda each: (each.id, each.reason))
    return replace(ranked[0], failures=[same[0] for same in failures])


def _differences(name: str, pieces: list[_Piece], copies: list[list[Record]]) -> Iterator[str]:
    if name != pieces[0].backend:
        yield f"{pieces[0].backend} ran with several seeds, options or devices, so each is a backend of its own here."
    elif len({piece.info.device for piece in pieces} - {""}) > 1:
        yield f"{name} ran on several devices: {_joined(piece.info.device for piece in pieces)}."
    if len({tuple(sorted(piece.info.versions.items())) for piece in pieces} - {()}) > 1:
        yield f"{name} ran with several versions of its packages."
    verdicts = {same[0].id: {record.status for record in same} - {"not_run"} for same in copies}
    disputed = [
        f"{identifier} ({' and '.join(label for status, label in STATUS_LABELS.items() if status in statuses)})"
        for identifier, statuses in verdicts.items()
        if len(statuses) > 1
    ]
    if disputed:
        yield f"The files disagree on {counted(len(disputed), 'check')}, and a failure stands: {listed(disputed, 3)}."

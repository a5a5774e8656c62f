"""How a backend's results were made, and the command that makes one of them again."""

import shlex
from dataclasses import dataclass
from typing import Any

from optest.results import BackendInfo, Environment, Failure, Record


@dataclass(frozen=True)
class Origin:
    seed: int
    options: dict[str, Any]
    shards: list[tuple[int, int]]


def backend_info(environment: Environment, backend: str) -> BackendInfo:
    return environment.backends.get(backend) or BackendInfo()


def origin_of(environment: Environment, backend: str) -> Origin:
    """The environment's settings, but for those that a merge recorded for this backend."""
    info = backend_info(environment, backend)
    merged_shards = any(each.shards for each in environment.backends.values())
    return Origin(
        seed=environment.seed if info.seed is None else info.seed,
        options=environment.options if info.options is None else info.options,
        shards=info.shards if merged_shards else environment.shards,
    )


def repro_command(environment: Environment, record: Record, failure: Failure) -> str:
    """The command that reruns one failing case. Empty where the failure belongs to no one case."""
    if not case_name(failure):
        return ""
    origin = origin_of(environment, record.backend)
    source = backend_info(environment, record.backend).source
    words = ["optest", "repro", failure.id]
    if source and source != failure.id.partition("/")[0]:
        words += ["--backend", source]
    if record.op in environment.spec_sources:
        words += ["--spec", environment.spec_sources[record.op]]
    if origin.seed:
        words += ["--seed", str(origin.seed)]
    if origin.options.get("strict"):
        words.append("--strict")
    if effort := origin.options.get("effort"):
        words += ["--effort", str(effort)]
    if limit := origin.options.get("max_elements"):
        words += ["--max-elements", str(limit)]
    device = origin.options.get("device")
    return (f"OPTEST_DEVICE={shlex.quote(str(device))} " if device else "") + shlex.join(words)


def case_name(failure: Failure) -> str:
    """What follows backend/op/dtype/check in the id."""
    return "/".join(failure.id.split("/")[4:])

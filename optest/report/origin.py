"""How a backend's results were made, and the command that makes one of them again."""

import shlex
from dataclasses import dataclass
from typing import Any

from optest.results import BackendInfo, Environment, Failure, Record, Split


@dataclass(frozen=True)
class Origin:
    seed: int
    options: dict[str, Any]
    """Those that change verdicts."""
    timeout: str | None
    shards: list[tuple[int, int]]
    """Only of files that have no split."""
    splits: list[Split]


def backend_info(environment: Environment, backend: str) -> BackendInfo:
    return environment.backends.get(backend) or BackendInfo()


def origin_of(environment: Environment, backend: str) -> Origin:
    """The environment's settings, but for those that a merge recorded for this backend."""
    info = backend_info(environment, backend)
    options = dict(environment.options if info.options is None else info.options)
    if any(each.shards or each.splits for each in environment.backends.values()):
        shards, splits = info.shards, info.splits
    elif environment.split:
        shards, splits = [], [environment.split]
    else:
        shards, splits = environment.shards, []
    timeout = options.pop("timeout", None)
    return Origin(environment.seed if info.seed is None else info.seed, options, timeout, shards, splits)


def repro_command(environment: Environment, record: Record, failure: Failure) -> str:
    """The command that reruns one failing case. Empty where no one case fails."""
    if not case_name(failure) or failure.reason == "unexpected_pass":
        return ""
    if record.rerun:
        return record.rerun
    origin = origin_of(environment, record.backend)
    source = backend_info(environment, record.backend).source
    words = ["optest", "repro", failure.id]
    if source and source != failure.id.partition("/")[0]:
        words += ["--backend", source]
    if record.op in environment.spec_sources:
        words += ["--spec", environment.spec_sources[record.op]]
    # Even the default, since pyproject.toml may set another.
    words += ["--seed", str(origin.seed)]
    if origin.options.get("strict"):
        words.append("--strict")
    if origin.options.get("interpret_triton"):
        words.append("--interpret-triton")
    if effort := origin.options.get("effort"):
        words += ["--effort", str(effort)]
    if limit := origin.options.get("max_elements"):
        words += ["--max-elements", str(limit)]
    if origin.timeout is not None:
        words += ["--timeout", str(origin.timeout)]
    device = origin.options.get("device")
    return (f"OPTEST_DEVICE={shlex.quote(str(device))} " if device else "") + shlex.join(words)


def case_name(failure: Failure) -> str:
    """What follows backend/op/dtype/check in the id."""
    return "/".join(failure.id.split("/")[4:])

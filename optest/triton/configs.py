"""Tries a case with each autotune config, since another GPU may pick any of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from optest.errors import Unsupported
from optest.oracle.verdict import Verdict
from optest.triton.state import STATE, Liberty

Call = TypeVar("Call")

CONFIG = "autotune config:"
"""Starts the line of a failure that names its config."""


def with_each_config(attempt: Callable[[], tuple[Verdict, Call]]) -> tuple[Verdict, Call]:
    """The first attempt that fails, or else the one that came closest to failing.

    Attempt i gives each autotuned kernel its config i, or starts again from its first where it has fewer.
    """
    if not STATE.on:
        return attempt()
    STATE.configs = 1
    outcomes: list[tuple[Verdict, Call]] = []
    while len(outcomes) < STATE.configs:
        with _config(len(outcomes)):
            verdict, call = attempt()
        if verdict.mismatch:
            lines = [verdict.mismatch.message]
            if STATE.configs_used:
                lines.append(f"{CONFIG} {'; '.join(STATE.configs_used)}")
            taken = [each for each in Liberty if each in STATE.taken]
            lines += [each.value for each in taken if _passes_without(each, attempt, len(outcomes))]
            verdict.mismatch = replace(verdict.mismatch, message="\n".join(lines))
            return verdict, call
        outcomes.append((verdict, call))
    return max(outcomes, key=lambda outcome: outcome[0].budget_used)


def each_config() -> Iterator[None]:
    """For a repro script: the body of a loop over this runs as each attempt does."""
    STATE.configs, index = 1, 0
    while index < STATE.configs:
        with _config(index):
            yield
        index += 1


def _passes_without(liberty: Liberty, attempt: Callable[[], tuple[Verdict, Call]], config: int) -> bool:
    # This call may get further than the one that failed. Running out of steps must not lose that failure.
    over_limit = STATE.over_limit
    with suppress(Unsupported), _config(config, withheld=liberty):
        return not attempt()[0].mismatch
    STATE.over_limit = over_limit
    return False


@contextmanager
def _config(index: int, withheld: Liberty | None = None) -> Iterator[None]:
    STATE.config, STATE.configs_used, STATE.steps = index, (), 0
    STATE.withheld, STATE.taken = withheld, set()
    try:
        with fresh_memory_poisoned():
            yield
    finally:
        STATE.config, STATE.withheld = 0, None


@contextmanager
def fresh_memory_poisoned() -> Iterator[None]:
    """Otherwise `torch.empty` may hand one config the right answer that the config before it wrote."""
    import torch

    # In deterministic mode torch fills new tensors with NaN. The public switch also imports the whole compiler.
    was = torch.are_deterministic_algorithms_enabled()
    warned = torch.is_deterministic_algorithms_warn_only_enabled()
    torch._C._set_deterministic_algorithms(True, warn_only=warned or not was)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(was, warn_only=warned)

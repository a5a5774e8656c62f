"""Tries a case with each autotune config, since another GPU may pick any of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from optest.errors import Unsupported
from optest.oracle.verdict import Verdict
from optest.triton.state import STATE

Call = TypeVar("Call")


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
                lines.append(f"autotune config: {'; '.join(STATE.configs_used)}")
            if STATE.reversed and _passes_in_order(attempt, len(outcomes)):
                lines.append("it is right if the programs run from first to last, which a GPU does not promise")
            verdict.mismatch = replace(verdict.mismatch, message="\n".join(lines))
            return verdict, call
        outcomes.append((verdict, call))
    return max(outcomes, key=lambda outcome: outcome[0].budget_used)


def _passes_in_order(attempt: Callable[[], tuple[Verdict, Call]], config: int) -> bool:
    # This call may get further than the one that failed. Running out of steps must not lose that failure.
    over_limit = STATE.over_limit
    with suppress(Unsupported), _config(config, may_reverse=False):
        return not attempt()[0].mismatch
    STATE.over_limit = over_limit
    return False


@contextmanager
def _config(index: int, *, may_reverse: bool = True) -> Iterator[None]:
    STATE.config, STATE.configs_used, STATE.steps = index, (), 0
    STATE.may_reverse, STATE.reversed = may_reverse, False
    try:
        with _fresh_memory_poisoned():
            yield
    finally:
        STATE.config, STATE.may_reverse = 0, True


@contextmanager
def _fresh_memory_poisoned() -> Iterator[None]:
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

"""Tries a case with each autotune config, since another GPU may pick any of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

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
        with _config(len(outcomes)), _fresh_memory_poisoned():
            verdict, call = attempt()
        if verdict.mismatch:
            if STATE.configs_used:
                message = f"{verdict.mismatch.message}\nautotune config: {'; '.join(STATE.configs_used)}"
                verdict.mismatch = replace(verdict.mismatch, message=message)
            return verdict, call
        outcomes.append((verdict, call))
    return max(outcomes, key=lambda outcome: outcome[0].budget_used)


@contextmanager
def _config(index: int) -> Iterator[None]:
    STATE.config, STATE.configs_used, STATE.steps = index, (), 0
    try:
        yield
    finally:
        STATE.config = 0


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

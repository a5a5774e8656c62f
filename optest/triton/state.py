"""What the harness and the interpreter tell each other. A kernel's own code stands between them."""

from dataclasses import dataclass


@dataclass
class State:
    on: bool = False
    fault: str = ""
    """Why the interpreter cannot be trusted, if its self-test failed."""
    launches: int = 0
    steps: int = 0
    """Programs and loop iterations run so far with the present autotune config."""
    rounds: int = 0
    """Iterations of `while` loops in the present program."""
    step_limit: int | None = None
    over_limit: bool = False
    config: int = 0
    """Which of its configs each autotuned kernel takes."""
    configs: int = 1
    """The most configs that a kernel has had in the present call."""
    configs_used: tuple[str, ...] = ()
    may_reverse: bool = True
    """Whether a launch may run its programs from the last to the first."""
    reversed: bool = False
    """One has, in the present call."""


STATE = State()

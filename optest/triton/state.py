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
    step_limit: int | None = None
    over_limit: bool = False
    config: int = 0
    """Which of its configs each autotuned kernel takes."""
    configs: int = 1
    """The most configs that a kernel has had in the present call."""
    configs_used: tuple[str, ...] = ()


STATE = State()

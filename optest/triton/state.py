"""What the harness and the interpreter tell each other. A kernel's own code stands between them."""

from dataclasses import dataclass, field
from enum import Enum


class Liberty(Enum):
    """What a GPU may do that an author may not expect, with what to say of a case that passes without it."""

    ORDER = "it is right if the programs run from first to last, which a GPU does not promise"
    TF32 = (
        "it is right without TF32, to which tl.dot cuts float32 operands: "
        'pass it input_precision="ieee", or declare precision={"compute": "tf32"}'
    )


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
    taken: set[Liberty] = field(default_factory=set)
    """In the present call."""
    withheld: Liberty | None = None

    def takes(self, liberty: Liberty) -> bool:
        if liberty is not self.withheld:
            self.taken.add(liberty)
        return liberty is not self.withheld


STATE = State()

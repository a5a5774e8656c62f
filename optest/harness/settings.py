"""The options of a run that can change a verdict."""

from dataclasses import dataclass

from optest.cases.effort import Effort
from optest.spec.limits import MAX_ELEMENTS


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    dtypes: tuple[str, ...] = ()
    """Those that the run is narrowed to. They take over the searched cases of the others."""
    strict: bool = False
    """Conventions fail, where otherwise they are noted."""
    all_cases: bool = False
    """The backend's stated limits are ignored."""
    max_elements: int = MAX_ELEMENTS
    effort: Effort = "normal"
    sizes: tuple[tuple[tuple[str, int], ...], ...] = ()
    """Each is a set of named sizes at which to add cases."""
    classes: tuple[str, ...] = ()
    """Only the cases of these classes are run, if any are named."""
    skip_classes: tuple[str, ...] = ()
    interpret_triton: bool = False

"""Holds a check to a backend's stated limits."""

from dataclasses import dataclass

from optest.backend.registry import Limits
from optest.cases.build import Recipe
from optest.harness.trial import Trial


@dataclass(frozen=True)
class Quota:
    """Declared and generated cases each have their own set of the signatures seen so far."""

    limits: Limits
    declared: set[str]
    generated: set[str]

    def too_large(self, recipe: Recipe, elements: int) -> bool:
        most = self.limits.max_elements
        return not recipe.declared and not recipe.asked and most is not None and elements > most

    def used_up(self, recipe: Recipe) -> bool:
        """A searched case nearly always has a shape of its own, so it need not be built to find that it is one more."""
        most = self.limits.max_signatures
        return recipe.searched and not recipe.asked and most is not None and len(self.generated) >= most

    def admits(self, recipe: Recipe, trial: Trial) -> bool:
        if self.too_large(recipe, trial.elements):
            return False
        if self.limits.max_signatures is None or trial.check == "error" or recipe.asked:
            return True
        case, dtypes = trial.case, recipe.template.source.dtypes
        signature = repr((case.attrs, case.layouts, [(array.shape, array.dtype) for array in case.arrays]))
        own = self.declared if recipe.declared else self.generated
        # A compiler's faults with an attr or a shape seldom depend on the dtype, so each declared case runs in one.
        owed = recipe.declared and case.dtype == ("float32" if "float32" in dtypes else dtypes[0])
        if signature not in self.declared and (owed or len(own) < self.limits.max_signatures):
            own.add(signature)
        return signature in own or signature in self.declared

"""What a check asks about failures that are expected."""

from optest.cases.case import Case
from optest.oracle.verdict import Mismatch


class Cover:
    """This one expects no failure. `optest.known` has the subclass that reads known-failures files."""

    def avoiding(self, case: Case) -> tuple[str, str] | None:
        """Where `case` must not be run: a message, and the words of the known failure that says so."""
        return None

    def judge(self, name: str, case: Case | None, found: Mismatch) -> tuple[Mismatch, str]:
        """`found` and the words of the known failures that cover it; or else what is left of it, and no words."""
        return found, ""

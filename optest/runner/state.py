"""What a run has learnt so far, as plain data that xdist's workers can send."""

from msgspec import Struct

from optest.results import Check, Record
from optest.runner.messages import Loaded


class State(Struct, omit_defaults=True):
    backends: dict[str, Loaded] = {}
    records: dict[str, Record] = {}
    errors: list[str] = []
    warnings: list[str] = []
    used: set[str] = set()
    """The places of the known failures that matched a case."""
    possible: dict[str, list[tuple[str, Check]]] = {}
    """Every dtype and check of each op whose spec is loaded, selected or not."""
    size_names: set[str] = set()
    """Those of the loaded specs."""
    checks: set[str] = set()
    """Those of all shards, as op/dtype/check. Empty for a whole run."""
    spec_sources: dict[str, str] = {}
    broken: dict[str, tuple[str, str]] = {}
    """For each op whose spec cannot be loaded: its family, and why."""

    def absorb(self, other: "State") -> None:
        """Adds what `other` knows. Where both have a record, this one's stays."""
        self.errors += other.errors
        self.warnings += other.warnings
        self.used |= other.used
        self.checks |= other.checks
        self.size_names |= other.size_names
        for name in ("backends", "records", "possible", "spec_sources", "broken"):
            for key, value in getattr(other, name).items():
                getattr(self, name).setdefault(key, value)

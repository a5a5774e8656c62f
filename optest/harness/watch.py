"""Notices when a later call changes an earlier call's result."""

from dataclasses import dataclass, field

from optest.cases.case import Case
from optest.dtypes import Array
from optest.harness.calls import Call, same_bits
from optest.values import leaves

# The latest results are looked at after each call; the small ones also at the end, for a kernel with a pool of buffers.
_RESULTS_WATCHED = 2
_LARGEST_ARCHIVED = 4096
_LARGEST_WATCHED = 1 << 22


@dataclass(frozen=True, eq=False)
class _Kept:
    """A kernel's result, with a copy of what it held when it was returned."""

    case: Case
    call: Call
    copies: list[Array]

    @property
    def size(self) -> int:
        return sum(array.size for array in self.copies)

    def changed(self) -> bool:
        return not all(map(same_bits, self.call.read_again(), self.copies))


@dataclass
class Watch:
    overwritten: list[tuple[Case, str]] = field(default_factory=list)
    """Each case to blame, with a message."""
    _watched: list[_Kept] = field(default_factory=list)

    def after(self, case: Case, call: Call | None) -> None:
        """Checks that this call left the latest results alone, and keeps a copy of its own."""
        for earlier in self._watched[-_RESULTS_WATCHED:]:
            if earlier.changed():
                self._watched.remove(earlier)
                message = f"this call changed the result of an earlier one, case {earlier.case.name}"
                self.overwritten.append((case, message))
        if len(self._watched) >= _RESULTS_WATCHED and self._watched[-_RESULTS_WATCHED].size > _LARGEST_ARCHIVED:
            del self._watched[-_RESULTS_WATCHED]
        if call and sum(array.size for array in leaves(call.result)) <= _LARGEST_WATCHED:
            self._watched.append(_Kept(case, call, [array.copy() for array in leaves(call.result)]))

    def finish(self) -> None:
        changed = filter(_Kept.changed, self._watched)
        self.overwritten += [(kept.case, "a later call changed this result") for kept in changed]

"""What a kernel declares with `overwrites=` and `out=`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_stack

from optest.errors import SpecError, UsageError, suggestion
from optest.spec.model import OpSpec


@dataclass(frozen=True)
class Access:
    """The memory that a kernel may write to."""

    writable: frozenset[str] = frozenset()
    out: bool = False
    file: str = ""
    line: int = 1
    """Where it is declared."""

    def check(self, spec: OpSpec) -> None:
        inputs = [each.name for each in spec.inputs]
        for name in sorted(self.writable - {*inputs, "dout"}):
            cause = f"`overwrites` takes dout and the inputs of {spec.op} ({', '.join(inputs)}), not {name!r}."
            raise SpecError(self.file, self.line, cause + suggestion(name, [*inputs, "dout"]))
        if self.out and "out" in (*inputs, *spec.attrs):
            raise SpecError(self.file, self.line, f"{spec.op} has an argument called out, so it cannot take out=True.")


def read_access(overwrites: Iterable[str], out: bool = False) -> Access:
    """It keeps the place of the user's call, for its messages."""
    names = list(overwrites) if isinstance(overwrites, Iterable) and not isinstance(overwrites, str) else [overwrites]
    if not all(isinstance(name, str) for name in names):
        raise UsageError(f'`overwrites` takes the names of inputs, such as ["x", "dout"], not {overwrites!r}.')
    if not isinstance(out, bool):
        raise UsageError(f"`out` is True or False, not {out!r}.")
    if not names and not out:
        return Access()
    caller = extract_stack(limit=3)[0]
    return Access(frozenset(names), out, caller.filename.removeprefix(f"{Path.cwd()}/"), caller.lineno or 1)

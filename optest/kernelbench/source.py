"""Runs a problem's or a solution's file, with some of its sizes replaced."""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from optest.errors import UsageError, describe_exception, suggestion
from optest.harness.raised import users_frame

Size = tuple[int, ...]
"""One number, or a shape."""
_RESIZE = "__optest_size__"


def read_sizes(texts: Iterable[str]) -> dict[str, Size]:
    """From `batch_size=4,input_shape=8x8`."""
    sizes = {}
    for part in (part for text in texts for part in text.split(",")):
        name, _, value = (each.strip() for each in part.partition("="))
        numbers = value.lower().split("x")
        if not name.isidentifier() or not all(each.strip().isdecimal() for each in numbers):
            raise UsageError(f"--size takes NAME=N, such as batch_size=4, or NAME=8x8 for a shape, not {part!r}.")
        sizes[name] = tuple(map(int, numbers))
    return sizes


def spelt(sizes: Mapping[str, Size]) -> str:
    return ",".join(f"{name}={'x'.join(map(str, size))}" for name, size in sizes.items())


def as_size(value: Any) -> Size | None:
    numbers = value if isinstance(value, tuple | list) else [value]
    return tuple(numbers) if numbers and all(type(each) is int for each in numbers) else None


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Makes one sentence of an exception in the user's code."""
    try:
        yield
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        frame = users_frame(error)
        place = f" at {frame.filename}:{frame.lineno}" if frame and Path(frame.filename).is_file() else ""
        cause = describe_exception(error).partition("\n")[0].rstrip(". ")
        raise UsageError(f"{what} raises{place}: {cause}.") from error


@dataclass(frozen=True)
class Source:
    path: str
    sizes: Mapping[str, Size] = field(default_factory=dict)

    def parse(self) -> ast.Module:
        try:
            return ast.parse(Path(self.path).read_bytes(), self.path)
        except OSError as error:
            raise UsageError(f"Cannot read {self.path}: {error.strerror}.") from None
        except (SyntaxError, ValueError) as error:
            line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise UsageError(f"{self.path}:{line}: This is not Python: {cause}.") from None

    def run(self, name: str, needs: Iterable[str], inherited: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The file's names. Each size is replaced as soon as it is set, so that those made from it follow."""
        tree = self.parse()
        body = []
        for statement in tree.body:
            body.append(statement)
            for size in (size for size in _assigned(statement) if size in self.sizes):
                added = ast.parse(f"{size} = {_RESIZE}({size!r}, {size})").body[0]
                body.append(ast.increment_lineno(added, statement.lineno - 1))
        module = sys.modules[name] = ModuleType(name)
        names = vars(module)
        names |= {key: value for key, value in (inherited or {}).items() if not key.startswith("__")}
        names |= {"__file__": self.path, _RESIZE: self._resized}
        if (folder := str(Path(self.path).resolve().parent)) not in sys.path:
            sys.path.append(folder)
        with blaming(f"Loading {self.path}"):
            exec(compile(ast.Module(body, []), self.path, "exec", dont_inherit=True), names)
        if missing := [each for each in needs if not callable(names.get(each))]:
            raise UsageError(f"{self.path} does not define {' or '.join(missing)}.")
        return names

    def _resized(self, name: str, own: Any) -> Any:
        size = self.sizes[name]
        if (before := as_size(own)) is None:
            return own
        if len(before) != len(size):
            raise UsageError(f"{self.path} sets {name} to {own}, so --size must give {len(before)}, joined by x.")
        return type(own)(size) if isinstance(own, tuple | list) else size[0]

    def settable(self, names: Mapping[str, Any], *, derived: bool = True) -> dict[str, Size]:
        """The sizes that the file sets, given its `names`. Those that it computes from others are `derived`."""
        found = {}
        for statement in self.parse().body:
            reads = any(isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load) for each in ast.walk(statement))
            for name in _assigned(statement):
                found[name] = as_size(names.get(name)) if derived or not reads else None
        return {name: size for name, size in found.items() if size}

    def check_sizes(self, names: Mapping[str, Any]) -> None:
        known = self.settable(names)
        for name in (name for name in self.sizes if name not in known):
            listed = ", ".join(known) or "none"
            raise UsageError(f"{self.path} sets no size called {name}, only {listed}.{suggestion(name, known)}")


def _assigned(statement: ast.stmt) -> list[str]:
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) or statement.value is None:
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    parts = (part for target in targets for part in ast.walk(target))
    return [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]

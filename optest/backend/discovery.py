"""Finds a backend by its entry point's name, its file or its module."""

import os
import re
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import Distribution, EntryPoint, distribution, entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import iter_modules
from traceback import extract_tb
from types import ModuleType
from zlib import crc32

from optest.backend.registry import Backend
from optest.errors import SpecError, UsageError, describe_exception, suggestion

GROUP = "optest.backends"
DEFAULT = "numpy"
_ATTRIBUTE = "backend"

_folders: set[str] = set()
"""The folders that were put on sys.path for backends to import their neighbours from."""


def installed() -> list[str]:
    """The names of the backends that have an entry point."""
    return sorted(entry_points(group=GROUP).names)


def split_source(text: str) -> tuple[str, str]:
    """The file or module, and the name after its colon if there is one."""
    place, colon, name = text.rpartition(":")
    return (place, name) if colon and name.isidentifier() else (text, "")


def is_file(place: str) -> bool:
    return place.endswith(".py") or "/" in place


def load_backend(text: str) -> Backend:
    """The backend that `--backend text` means. Raises UsageError, with one message, if it cannot be had."""
    place, name = split_source(text)
    if is_file(place):
        return _pick(_import_file(Path(place)), name, place)
    if entry := next(iter(entry_points(group=GROUP, name=text)), None):
        return _load_entry(entry)
    return _pick(_import_module(place), name, place)


def _load_entry(entry: EntryPoint) -> Backend:
    with _explained(entry.name, entry.dist):
        module = import_module(entry.module)
        return _pick(module, entry.attr or "", entry.module)


def _import_file(path: Path) -> ModuleType:
    if not os.path.isfile(path) or path.suffix != ".py":
        neighbours = map(str, path.parent.glob("*.py")) if os.path.isdir(path.parent) else []
        raise UsageError(f"There is no backend file {path}.{suggestion(str(path), neighbours)}")
    file = path.resolve()
    # The name follows the contents, so that a file that is edited between two runs of one process is read again.
    with _explained(str(path)):
        source = file.read_bytes()
        name = f"optest_backend_{crc32(bytes(file)):08x}_{crc32(source):08x}"
        if name in sys.modules:
            return sys.modules[name]
        _make_importable(file.parent)
        module_spec = spec_from_file_location(name, file)
        assert module_spec is not None
        module = sys.modules[name] = module_from_spec(module_spec)
        try:
            # Not the loader's exec_module: its bytecode cache misses an edit of equal length within one second.
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return module


def _import_module(name: str) -> ModuleType:
    _make_importable(Path.cwd())
    with _explained(name):
        if all(part.isidentifier() for part in name.split(".")) and find_spec(name.partition(".")[0]):
            try:
                return import_module(name)
            except ModuleNotFoundError as error:
                if not f"{name}.".startswith(f"{error.name}."):
                    raise
    hint = suggestion(name.lower(), installed()) or f" Give a file, a module, or one of: {', '.join(installed())}."
    raise UsageError(f"Unknown backend {name!r}.{hint}")


def _make_importable(folder: Path) -> None:
    """Puts `folder` after the installed packages, which a file called torch.py must not hide."""
    ours = str(folder)
    _folders.add(ours)
    # Two backends may each have a neighbour called kernels.py. Neither must be judged on the other's.
    names = _modules_in(ours)
    rivals = [each for each in sorted({*_folders, os.getcwd()} - {ours}) if names & _modules_in(each)]
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        file, top = getattr(sys.modules[name], "__file__", None) or "", name.partition(".")[0]
        if any(file.startswith((f"{rival}/{top}.", f"{rival}/{top}/")) for rival in rivals):
            del sys.modules[name]
    behind = [each for each in sys.path if os.path.abspath(each) in rivals]
    ahead = [each for each in sys.path if each not in behind]
    sys.path[:] = [*ahead, *([] if ours in ahead else [ours]), *behind]


def _modules_in(folder: str) -> set[str]:
    return {each.name for each in iter_modules([folder])}


def _pick(module: ModuleType, name: str, place: str) -> Backend:
    found = getattr(module, name or _ATTRIBUTE, None)
    if isinstance(found, Backend):
        return found
    others = [key for key, value in vars(module).items() if isinstance(value, Backend)]
    if others:
        hint = f"Pick one: {', '.join(f'{place}:{key}' for key in others)}."
    else:
        hint = f'Write `{name or _ATTRIBUTE} = optest.Backend("mine")` in it.'
    raise UsageError(f"{place} has no Backend called {name or _ATTRIBUTE!r}. {hint}")


@contextmanager
def _explained(source: str, owner: Distribution | None = None) -> Iterator[None]:
    """Turns whatever importing a backend raises into one message."""
    try:
        yield
    except SpecError:
        raise
    except UsageError as error:
        place = "" if owner else _place(error)
        raise UsageError(f"{place}{error}") from None
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and "." not in missing:
            cause = f"needs {missing}, which is not installed: {_install_command(missing, owner)}"
            raise UsageError(f"{'' if owner else _place(error)}The backend {source} {cause}") from None
        cause = f"SyntaxError: {error.msg}" if isinstance(error, SyntaxError) else describe_exception(error)
        raise UsageError(f"{_place(error)}The backend {source} cannot be loaded: {cause}") from None


def _place(error: BaseException) -> str:
    """`file:line: ` of the innermost frame outside optest, Python's own library and the installed packages."""
    frames = [(frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    ours = (f"{Path(__file__).parent.parent}/", "<")
    theirs = [frame for frame in frames if not frame[0].startswith(ours)]
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    chosen = [frame for frame in theirs if not frame[0].startswith(libraries)] or theirs
    return f"{chosen[-1][0].removeprefix(f'{Path.cwd()}/')}:{chosen[-1][1]}: " if chosen else ""


def _install_command(module: str, owner: Distribution | None) -> str:
    """The extra that brings `module`, by the metadata of the backend's own package or else of optest."""
    owner = owner or distribution("optest")
    for requirement in owner.requires or []:
        extra = re.search(r"""extra *== *["']([^"']+)""", requirement)
        package = re.split(r"[^\w-]", requirement)[0].replace("-", "_").lower()
        if extra and module.lower() in (extra[1], package):
            return f"pip install '{owner.name}[{extra[1]}]'"
    return f"pip install {module}"


def misspelt_ops(backend: str, registered: Collection[str], ops: Collection[str]) -> list[str]:
    """A warning for each kernel that no spec will call, and whose op is nearly the name of one that lacks a kernel."""
    wanted = [op for op in ops if op not in registered]
    hints = {op: suggestion(op.lower(), wanted) for op in registered if op not in ops}
    return [f"{backend} has a kernel for {op!r}, which has no spec.{hint}" for op, hint in hints.items() if hint]

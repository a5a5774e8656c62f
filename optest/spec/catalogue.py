"""Finds specs: the bundled ones, a project's, and those that a command names.

The pytest plugin asks `is_spec_file` about every YAML file of any project, so the loader is imported on first use.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from optest.errors import SpecError, UsageError, suggestion
from optest.spec.limits import MAX_ELEMENTS
from optest.spec.sniff import SUFFIXES, sniff
from optest.spec.yaml_reader import read

if TYPE_CHECKING:
    from optest.spec.model import OpSpec

PROJECT_FOLDER = Path("specs")


class _Found(NamedTuple):
    op: str
    """Empty for a file too broken to say."""
    path: Path


def bundled() -> dict[str, Path]:
    """Each bundled op's file, by family and then by name."""
    return dict(_bundled())


@cache
def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_bundled_folder().glob("*/*.yaml"))}


@cache
def _bundled_folder() -> Path:
    return Path(str(files("optest_specs"))).resolve()


def is_bundled(path: Path) -> bool:
    return path.resolve().parent.parent == _bundled_folder()


def is_spec_file(path: Path | str) -> bool:
    """Whether a file is meant as a spec, though perhaps a broken one."""
    file = Path(path)
    return file.suffix.lower() in SUFFIXES and sniff(file).is_spec


def select(arguments: Sequence[str], max_elements: int = MAX_ELEMENTS) -> tuple[list["OpSpec"], list[UsageError]]:
    """The specs that the arguments name, one for each op, and an error for each thing that is wrong.

    An argument is an op, a file, a folder or a bundled family. None at all means the bundled specs and ./specs.
    """
    from optest.spec.loader import load_spec

    errors: list[UsageError] = []
    project = cache(lambda: _project(PROJECT_FOLDER))
    found = [] if arguments else [*map(_Found._make, _bundled().items()), *project()]
    for argument in arguments:
        try:
            found += _named(argument, project)
        except UsageError as error:
            errors.append(error)
    specs: dict[str, OpSpec] = {}
    for path in _without_replaced(found):
        try:
            spec = load_spec(path, max_elements)
            if spec.op in specs:
                raise _twice(spec.op, specs[spec.op].path, path)
            specs[spec.op] = spec
        except SpecError as error:
            errors.append(error)
    return list(specs.values()), errors


def find(op: str) -> "OpSpec | None":
    """The project's spec for `op`, or else the bundled one. Raises SpecError if that spec is broken."""
    return _find(op, PROJECT_FOLDER.absolute())


@cache
def _find(op: str, folder: Path) -> "OpSpec | None":
    from optest.spec.loader import load_spec

    paths = _without_replaced(_of_op(op, _project(folder)))
    if len(paths) > 1:
        raise _twice(op, paths[0], paths[1])
    return load_spec(paths[0]) if paths else None


def _named(argument: str, project: Callable[[], list[_Found]]) -> list[_Found]:
    path = Path(argument)
    is_path = path.suffix.lower() in SUFFIXES or "/" in argument or os.sep in argument
    if not is_path and (found := _of_op(argument, project())):
        return found
    if argument and os.path.isdir(path):
        if found := _in_folder(path):
            return found
        raise UsageError(f"There is no spec in the folder {argument}.")
    if os.path.isfile(path):
        return [_Found(sniff(path).op, path)]
    if is_path:
        siblings = [str(each) for each in path.parent.glob("*")] if os.path.isdir(path.parent) else []
        raise UsageError(f"There is no file or folder {argument}.{suggestion(argument, siblings)}")
    if family := [op for op, file in _bundled().items() if file.parent.name == argument]:
        return [each for op in family for each in _of_op(op, project())]
    known = [*_bundled(), *(each.op for each in project() if each.op)]
    hint = suggestion(argument.lower(), known) or " `optest list` shows the ops."
    raise UsageError(f"Unknown op {argument!r}.{hint}")


def _of_op(op: str, project: list[_Found]) -> list[_Found]:
    own = [_Found(op, each.path) for each in project if (each.op or each.path.stem) == op]
    return own or ([_Found(op, _bundled()[op])] if op in _bundled() else [])


def _project(folder: Path) -> list[_Found]:
    if folder.resolve() == _bundled_folder():
        # In optest's own checkout, only what lies outside the families' folders is not bundled.
        return [each for path in sorted(folder.glob("*.y*ml")) for each in _claimed(path)]
    return _in_folder(folder)


def _in_folder(folder: Path) -> list[_Found]:
    return [each for path in _yaml_files(folder) for each in _claimed(path)]


def _claimed(path: Path) -> list[_Found]:
    sniffed = sniff(path)
    return [_Found(sniffed.op, path)] if sniffed.is_spec or sniffed.is_broken else []


def _yaml_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(SUFFIXES) and name[0] != ".")


def _without_replaced(found: list[_Found]) -> list[Path]:
    """Each file once. A user's spec replaces the bundled one even if it is broken: that would check something else."""
    own = {each.op or each.path.stem for each in found if not is_bundled(each.path)}
    paths: dict[Path, Path] = {}
    for op, path in found:
        if op not in own or not is_bundled(path):
            paths.setdefault(path.resolve(), path)
    return list(paths.values())


def _twice(op: str, first: Path, second: Path) -> SpecError:
    key = next((key for key, _ in read(second).entries() if key.value == "op"), None)
    return SpecError(second, key.line if key else 1, f"Two specs for the op {op!r}: this one and {first}. Keep one.")

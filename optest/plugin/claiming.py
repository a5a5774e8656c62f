"""Which YAML files the plugin collects. Another tool's file must never fail a project that did not ask for optest."""

import os
import tomllib
from functools import cache, cached_property
from pathlib import Path

import pytest

from optest.errors import SpecError
from optest.spec.catalogue import PROJECT_FOLDER
from optest.spec.sniff import SUFFIXES, sniff


class Claims:
    def __init__(self, session: pytest.Session) -> None:
        self._session, self._config = session, session.config
        self._fault = cache(_fault)
        self._passed_over: dict[Path, str] = {}
        """Files that only resemble a spec, each with its first fault."""

    def is_ours(self, path: Path) -> bool:
        found = sniff(path)
        if not found.is_spec:
            # A file too broken to tell.
            return found.is_broken and (self._is_named(path) or (self._is_asked_for(path) and _lies_among_specs(path)))
        if self._is_asked_for(path):
            return True
        if fault := self._fault(path):
            self._passed_over[path] = fault
        return not fault

    def notes(self) -> list[str]:
        folder = self._config.invocation_params.dir
        faults = (f"{path}:{fault}".removeprefix(f"{folder}{os.sep}") for path, fault in self._passed_over.items())
        return [f"optest: ignored a file that is no valid spec: {fault}" for fault in faults]

    def _is_asked_for(self, path: Path) -> bool:
        folders = (self._config.rootpath, self._config.invocation_params.dir)
        return (
            self._is_named(path)
            or any(path.is_relative_to(folder / PROJECT_FOLDER) for folder in folders)
            or self._uses_optest
            # Everyone names a folder of tests, so that counts only where it is seen to hold a spec.
            or (any(map(self._is_named, path.parents)) and self._has_valid_neighbour(path))
        )

    def _is_named(self, path: Path) -> bool:
        return self._config.args_source is pytest.Config.ArgsSource.ARGS and self._session.isinitpath(path)

    def _has_valid_neighbour(self, path: Path) -> bool:
        return any(sniff(each).is_spec and not self._fault(each) for each in _yaml_beside(path))

    @cached_property
    def _uses_optest(self) -> bool:
        options = vars(self._config.option).items()
        given = any(name.startswith("optest_") and value is not None for name, value in options)
        return given or _has_optest_table(self._config.invocation_params.dir)


def _fault(path: Path) -> str:
    """Why a file is no valid spec, or nothing."""
    # Imported on use: it brings NumPy, and most projects have no file that comes this far.
    from optest.spec.loader import load_spec

    try:
        load_spec(path)
    except SpecError as error:
        return f"{error.line}: {error.cause}"
    return ""


def _yaml_beside(path: Path) -> list[Path]:
    return [each for each in path.parent.iterdir() if each.suffix.lower() in SUFFIXES and each.is_file()]


def _lies_among_specs(path: Path) -> bool:
    return any(sniff(each).is_spec for each in _yaml_beside(path))


def _has_optest_table(start: Path) -> bool:
    """Of the nearest pyproject.toml, which is the one that a run reads."""
    for file in (folder / "pyproject.toml" for folder in (start, *start.parents)):
        if file.is_file():
            try:
                tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool")
            except (OSError, ValueError):
                return False
            return isinstance(tools, dict) and "optest" in tools
    return False

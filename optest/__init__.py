"""Op-conformance testing: one YAML spec for each op, checked on any backend."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from optest.api.check import check
    from optest.api.op_test import OpTest
    from optest.api.run import run
    from optest.backend import Arrays, Backend
    from optest.errors import Unsupported, UsageError
    from optest.ragged import Ragged
    from optest.triton import interpret_triton

__all__ = ["Arrays", "Backend", "OpTest", "Ragged", "Unsupported", "UsageError", "check", "interpret_triton", "run"]

# Imported on first use: the pytest plugin loads this package in every pytest run of the environment.
_HOMES = {
    "Arrays": "optest.backend",
    "Backend": "optest.backend",
    "OpTest": "optest.api.op_test",
    "Ragged": "optest.ragged",
    "Unsupported": "optest.errors",
    "UsageError": "optest.errors",
    "check": "optest.api.check",
    "interpret_triton": "optest.triton",
    "run": "optest.api.run",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'optest' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

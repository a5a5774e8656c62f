"""Loads a backend's kernels, so that adding a family of ops means adding a module and no more."""

from importlib import import_module
from pkgutil import iter_modules


def import_all(package: str) -> None:
    """Imports each module of `package`. They register their kernels as they load."""
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")

"""Reads a reference that is written in torch or JAX."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

from optest.spec.code import Scope, names_in, read_code
from optest.spec.model import LIBRARIES, Code, Library
from optest.spec.node import Node

_MODULES: dict[Library, dict[str, str]] = {
    "numpy": {},
    "torch": {"torch": "torch", "F": "torch.nn.functional"},
    "jax": {"jax": "jax", "jnp": "jax.numpy"},
}


def read_library(stated: Node, reference: Node, scope: Scope) -> Library:
    if not stated.is_null:
        name = stated.choice(LIBRARIES, "library")
        return next(library for library in LIBRARIES if library == name)
    free = names_in(reference) - set(scope.names)
    return next((library for library, modules in _MODULES.items() if free & modules.keys()), "numpy")


def read_reference(node: Node, scope: Scope, library: Library, *, needs_result: bool) -> Code:
    """The library is imported when the reference first runs, so that listing specs stays quick."""
    modules = {name: module for name, module in _MODULES[library].items() if name not in scope.names}
    code = read_code(node, replace(scope, others=(*scope.others, *modules)), needs_result=needs_result)
    if not modules:
        return code

    def function(values: Mapping[str, Any]) -> Any:
        return code.function({**values, **{name: import_module(module) for name, module in modules.items()}})

    return replace(code, function=function)

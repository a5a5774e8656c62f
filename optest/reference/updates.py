"""Makes a pure function of a reference that writes to its inputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from optest.reference.protocol import Scope
from optest.spec.model import OpSpec
from optest.values import map_leaves


def with_updates(spec: OpSpec, copy: Callable[[Any], Any]) -> OpSpec:
    """The same spec, with a reference that writes to copies, and gives their final values after its outputs."""
    if not spec.updates:
        return spec

    def function(scope: Scope) -> tuple[Any, ...]:
        copies = {name: map_leaves(copy, scope[name]) for name in spec.updates}
        result = spec.reference.function({**scope, **copies})
        outputs = () if result is None else result if isinstance(result, tuple) else (result,)
        return (*outputs, *copies.values())

    return replace(spec, reference=replace(spec.reference, function=function))

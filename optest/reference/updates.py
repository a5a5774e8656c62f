"""Makes a pure function of a reference that writes to its inputs."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from optest.reference.protocol import Scope
from optest.spec.model import OpSpec
from optest.values import map_leaves


@lru_cache(maxsize=8)
def with_updates(spec: OpSpec) -> OpSpec:
    """The same spec, with a reference that writes to copies, and gives their final values after its outputs."""
    if not spec.updates:
        return spec

    def function(scope: Scope) -> tuple[Any, ...]:
        copies = {name: map_leaves(_copy, scope[name]) for name in spec.updates}
        result = spec.reference.function({**scope, **copies})
        outputs = () if result is None else result if isinstance(result, tuple) else (result,)
        return (*outputs, *copies.values())

    return replace(spec, reference=replace(spec.reference, function=function))


def _copy(array: Any) -> Any:
    # The array's own method keeps its subclass, and its place in a graph of gradients.
    return array.clone() if hasattr(array, "clone") else array.copy()

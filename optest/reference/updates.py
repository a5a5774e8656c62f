"""Makes a pure function of a reference that writes to its inputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from optest.reference.protocol import Scope
from optest.spec.model import OpSpec
from optest.values import leaves, map_leaves


def with_updates(spec: OpSpec, copy: Callable[[Any], Any]) -> OpSpec:
    """The same spec, with a reference that writes to copies, and gives their final values after its outputs."""
    if not spec.updates:
        return spec

    def function(scope: Scope) -> tuple[Any, ...]:
        copies = {name: map_leaves(copy, scope[name]) for name in spec.updates}
        result = spec.reference.function({**scope, **copies})
        for name, written in copies.items():
            # torch resizes an `out=` of the wrong shape, which no kernel is meant to do.
            if any(a.shape != b.shape for a, b in zip(leaves(written), leaves(scope[name]), strict=True)):
                raise ValueError(f"the reference changes the shape of {name}")
        outputs = () if result is None else result if isinstance(result, tuple) else (result,)
        return (*outputs, *copies.values())

    return replace(spec, reference=replace(spec.reference, function=function))

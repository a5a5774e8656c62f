"""Runs a spec's reference: one protocol, and one module for each array library."""

from functools import lru_cache
from importlib import import_module

from optest.errors import SpecError
from optest.reference.numpy import NumpyReference
from optest.reference.protocol import Evaluation, Noise, Reference, Rejected
from optest.reference.updates import with_updates
from optest.spec.model import OpSpec

__all__ = ["Evaluation", "Noise", "Reference", "Rejected", "reference_of"]


@lru_cache(maxsize=8)
def reference_of(spec: OpSpec) -> Reference:
    if spec.library == "numpy":
        return NumpyReference(with_updates(spec, lambda array: array.copy()))
    try:
        import_module(spec.library)
    except ImportError as error:
        raise SpecError(spec.path, spec.reference.line, f"The reference needs {spec.library}: {error}.") from None
    reference: Reference = import_module(f"{__name__}.{spec.library}").reference_of(spec)
    return reference

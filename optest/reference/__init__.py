"""Runs a spec's reference: one protocol, and one module for each array library."""

from optest.reference.numpy import NumpyReference
from optest.reference.protocol import Evaluation, Noise, Reference, Rejected
from optest.reference.updates import with_updates
from optest.spec.model import OpSpec

__all__ = ["Evaluation", "Noise", "Reference", "Rejected", "reference_of"]


def reference_of(spec: OpSpec) -> Reference:
    return NumpyReference(with_updates(spec))

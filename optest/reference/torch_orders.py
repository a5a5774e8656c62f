"""torch does not say which of two equal values `topk` or an unstable `sort` puts first, so no order is demanded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from optest.dtypes import DTYPES, DType
from optest.reference.torch_steps import Step

_ULPS = 2


@dataclass(frozen=True)
class Ordering:
    """One call of such an op."""

    x: Any
    axis: int
    count: int
    descending: bool
    is_sorted: bool

    @classmethod
    def of(cls, op: Any, step: Step, arguments: Sequence[Any], options: Mapping[str, Any]) -> "Ordering | None":
        if step.name not in ("topk", "sort") or op._schema.is_mutable:
            return None
        given = {each.name: each.default_value for each in op._schema.arguments}
        given |= {**dict(zip(given, arguments, strict=False)), **options}
        x, axis = given["self"], given["dim"]
        if given.get("stable") or not x.ndim or not x.numel():
            return None
        if step.name == "sort":
            return cls(x, axis, x.shape[axis], given["descending"], is_sorted=True)
        return cls(x, axis, given["k"], given["largest"], given["sorted"])

    def with_ties(self, *, last_first: bool) -> tuple[Any, Any]:
        """The values and the indices."""
        x = self.x.flip(self.axis) if last_first else self.x
        indices = x.argsort(stable=True, dim=self.axis, descending=self.descending).narrow(self.axis, 0, self.count)
        return self._at(x.shape[self.axis] - 1 - indices if last_first else indices.contiguous())

    def following(self, own: tuple[Any, Any], other: Any, form: DType) -> tuple[Any, Any]:
        """`own` result, with the `other` indices in each row in which they are as valid."""
        axis, inside = self.axis, other.clamp(0, self.x.shape[self.axis] - 1)
        wanted, chosen = own[0], self.x.gather(axis, inside)
        if not self.is_sorted:
            wanted, chosen = wanted.sort(axis)[0], chosen.sort(axis)[0]
        fits = (chosen == wanted) | (chosen.isnan() & wanted.isnan())
        if wanted.is_floating_point():
            fits |= (chosen - wanted).abs() < self._blur(wanted, form)
        differ = (inside.sort(axis)[0].diff(dim=axis) != 0).all(axis, keepdim=True)
        return self._at(torch.where((fits & (inside == other)).all(axis, keepdim=True) & differ, inside, own[1]))

    def _blur(self, values: Any, form: DType) -> Any:
        """How near two values may be and still tie once `form` has rounded them. It leaves an input as it is."""
        x = self.x.numpy()
        if np.array_equal(form.round(x).astype(x.dtype), x, equal_nan=True):
            return 0.0
        flushed = min(form.tiny, DTYPES["float32"].tiny)
        return torch.from_numpy(np.maximum(_ULPS * form.ulp(values.double().numpy()), flushed))

    def _at(self, indices: Any) -> tuple[Any, Any]:
        return self.x.gather(self.axis, indices), indices

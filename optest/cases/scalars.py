"""The values that corner cases give an input of one element."""

import numpy as np

from optest.dtypes import DTYPES, DType, is_float


def scalars_for(dtype: str) -> dict[str, float]:
    """Values for an input of one element, by name: kernels often have a path of their own for each."""
    common: dict[str, float] = {str(value): value for value in (0, 1, 2, 3)}
    if dtype == "bool":
        return {"0": 0, "1": 1}
    if not is_float(dtype):
        info = DTYPES[dtype]
        signed = {"-1": -1, "-2": -2, "lowest": info.min} if info.min else {}
        return {**common, **signed, "largest": min(info.max, 2**53 + 1)}
    form = DTYPES[dtype]
    others = {str(value): value for value in (-1, -2, 0.5, -0.5, np.nan, np.inf, -np.inf)}
    scalars = {**common, **others, "largest": 0.9 * form.max, "subnormal": form.tiny / 6}
    return {name: value for name, value in scalars.items() if _holds(form, value)}


def _holds(form: DType, value: float) -> bool:
    if np.isfinite(value):
        return form.min <= value <= form.max
    return form.has_nan if np.isnan(value) else form.overflow == "inf"

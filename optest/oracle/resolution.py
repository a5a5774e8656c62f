"""Says how small an error a pass rules out."""

import numpy as np

from optest.dtypes import DTYPES, Array, widen
from optest.oracle.budget import Budget
from optest.oracle.comparison import Standard
from optest.oracle.statistics import Sample

# A larger case is there for its statistics, which see a far smaller error than any one element does.
_MOST_ELEMENTS = 4096


def smallest_error_caught(
    got: Array, standard: Standard, measured: Budget, sample: Sample | None, skipped: Array | None
) -> float | None:
    """The least e for which this result times 1 + e, and times 1 - e, would fail. None if there is none under 1."""
    limits = [sample.smallest_bias_caught()] if sample else []
    if sample is None or sample.case_size <= _MOST_ELEMENTS:
        limits.append(_by_elements(got.reshape(-1), standard, measured, skipped))
    return min((limit for limit in limits if limit is not None and limit < 1), default=None)


def _by_elements(got: Array, standard: Standard, measured: Budget, skipped: Array | None) -> float | None:
    form, want = DTYPES[standard.dtype], widen(standard.values.reshape(-1))
    usable = (np.abs(want) > form.tiny) & (np.abs(want) < form.max / 2)
    index = np.flatnonzero(usable if skipped is None else usable & ~skipped)
    if not index.size:
        return None
    want = want[index]
    budget = standard.least(want) + standard.screen(want, standard.values)
    if standard.derived:
        budget = np.fmax(budget, measured(index))
    shares = (budget + np.abs(widen(got[index]) - want) + form.ulp(want) / 2) / np.abs(want)
    return float(np.nan_to_num(shares, nan=np.inf).min())

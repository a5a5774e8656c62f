"""How wrong the values of some failures are."""

import math
from collections import Counter
from statistics import median

from optest.dtypes import DTYPES, is_float
from optest.report.findings import Finding
from optest.report.text import relative_error
from optest.results import Evidence

# A factor must be this much the same in all the worst elements, relative to its distance from 1.
_FACTOR_SPREAD = 0.02
_FEWEST_ELEMENTS = 3
# In eps. Any errors under this would look like one factor.
_CLEAR_OF_ROUNDING = 8


def typical_error(findings: list[Finding]) -> float | None:
    """The median over the cases of their worst elements' error, as a share of the expected values."""
    errors = []
    for pairs in filter(None, map(_pairs, _evidence(findings))):
        scale = max(abs(expected) for _, expected in pairs)
        errors.append(max(abs(got - expected) for got, expected in pairs) / scale if scale else math.inf)
    return median(errors) if errors else None


def common_excess(findings: list[Finding]) -> float | None:
    """The share by which most cases' worst elements are too large, if that is one share.

    It is read in the finest dtype, where rounding blurs it least.
    """
    varied = [each for each in findings if each.failure.evidence and _are_varied(_pairs(each.failure.evidence))]
    eps = min(map(_eps, varied), default=0.0)
    excesses = [_excess(pairs, eps) for pairs in map(_pairs, _evidence([x for x in varied if _eps(x) == eps]))]
    excess, cases = Counter(excesses).most_common(1)[0] if excesses else (None, 0)
    return excess if 2 * cases >= len(excesses) else None


def in_words(findings: list[Finding]) -> str:
    """Empty where no finite element says how wrong they are."""
    if (excess := common_excess(findings)) is not None:
        return _factor_in_words(excess)
    if not (error := typical_error(findings)):
        return ""
    return f"values off by {'100% or more' if error >= 1 else f'about {relative_error(error)}'}"


def _factor_in_words(excess: float) -> str:
    if excess == -1:
        return "zeros in place of values"
    if -1 < excess < 1:
        return f"values {relative_error(abs(excess))} too {'large' if excess > 0 else 'small'}"
    return "values of the wrong sign" if excess == -2 else f"values {1 + excess:.2g} times what they should be"


def _evidence(findings: list[Finding]) -> list[Evidence]:
    return [each.failure.evidence for each in findings if each.failure.evidence]


def _pairs(evidence: Evidence) -> list[tuple[float, float]]:
    """The worst elements as (got, expected), if all are finite numbers."""
    try:
        pairs = [(float(each.got), float(each.expected)) for each in evidence.worst]
    except ValueError:
        return []
    return pairs if all(math.isfinite(got - expected) for got, expected in pairs) else []


def _are_varied(pairs: list[tuple[float, float]]) -> bool:
    return len({expected for _, expected in pairs}) >= _FEWEST_ELEMENTS


def _eps(finding: Finding) -> float:
    dtype = DTYPES.get(finding.record.dtype)
    return dtype.eps if dtype and is_float(dtype.name) else 0.0


def _excess(pairs: list[tuple[float, float]], eps: float) -> float | None:
    shares = [got / expected - 1 if expected else math.inf for got, expected in pairs]
    middle = median(shares)
    if not all(map(math.isfinite, shares)) or max(shares) - min(shares) > _FACTOR_SPREAD * abs(middle) + eps:
        return None
    if abs(middle) < _CLEAR_OF_ROUNDING * eps:
        return None
    return float(f"{middle:.2g}" if eps <= _FACTOR_SPREAD * abs(middle) else f"{middle:.1g}")

"""One record from two with the same id: a spec's and an OpTest's, or two tests' of one op."""

from collections import Counter

from msgspec.structs import replace

from optest.results import Record, Status

_WORST_FIRST: tuple[Status, ...] = ("spec_error", "crashed", "failed", "not_run", "known", "passed", "unsupported")
_COUNTS = (
    "cases_run",
    "cases_deselected",
    "cases_dropped",
    "cases_spared",
    "cases_undecided",
    "cases_left_out",
    "cases_outside",
    "cases_unsupported",
    "elements_checked",
    "elements_undecided",
    "elements_projected",
)


def combined(first: Record, second: Record) -> Record:
    budgets = [each.budget_used for each in (first, second) if each.budget_used is not None]
    worse, better = sorted((first, second), key=lambda each: _WORST_FIRST.index(each.status))
    return replace(
        worse,
        budget_used=max(budgets, default=None),
        failures=[*first.failures, *second.failures],
        family=first.family or second.family,
        message=worse.message or better.message,
        conventions=dict(Counter(first.conventions) + Counter(second.conventions)),
        dropped=first.dropped or second.dropped,
        precision=first.precision or second.precision,
        smallest_error_caught=first.smallest_error_caught or second.smallest_error_caught,
        sizes_tried=first.sizes_tried or second.sizes_tried,
        requires=first.requires or second.requires,
        largest_sizes=dict(Counter(first.largest_sizes) | Counter(second.largest_sizes)),
        most_elements=max(first.most_elements, second.most_elements),
        combinations_covered=first.combinations_covered or second.combinations_covered,
        lengths={**second.lengths, **first.lengths},
        **{name: getattr(first, name) + getattr(second, name) for name in _COUNTS},
    )

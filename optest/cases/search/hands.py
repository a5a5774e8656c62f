"""Deals one search out among the dtypes that a kernel serves.

One kernel has mostly the same paths in each of its dtypes, so a shape need not be tried in all of them.
"""

from collections.abc import Collection, Sequence

COMMON_DTYPES = ("float16", "bfloat16", "float32")
HANDS = len(COMMON_DTYPES)


def hands_for(dtype: str, served: Collection[str], all_dtypes: Sequence[str]) -> frozenset[int]:
    """Its own hand, and any that no other of the `served` dtypes takes. None for a rarer dtype beside common ones.

    So a run in fewer dtypes never loses a case that one of them had.
    """
    sharing = [each for each in served if each in COMMON_DTYPES] or served
    if dtype not in sharing:
        return frozenset()
    own = {each: (COMMON_DTYPES if each in COMMON_DTYPES else all_dtypes).index(each) % HANDS for each in sharing}
    return frozenset(range(HANDS)) - {*own.values()} | {own[dtype]}


def deal(counts: Sequence[int]) -> list[int]:
    """A hand for each group of that many cases. The groups are in order of cost.

    Each hand gets one of every round, starting with the costliest. In a round, the emptiest gets the largest group.
    """
    held, owners = [0] * HANDS, [0] * len(counts)
    for end in range(len(counts), 0, -HANDS):
        groups = sorted(range(max(0, end - HANDS), end), key=lambda group: -counts[group])
        for group, hand in zip(groups, sorted(range(HANDS), key=held.__getitem__), strict=False):
            owners[group] = hand
            held[hand] += counts[group]
    return owners

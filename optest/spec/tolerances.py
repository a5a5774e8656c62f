"""Reads `tolerance` and `grad_tolerance`."""

import math

from optest.dtypes import NAMES
from optest.spec.fields import dtype_meant, read_distinct, read_dtype
from optest.spec.keys import TOLERANCE_WORDS, Table
from optest.spec.model import Tolerance
from optest.spec.node import Node

_AMOUNT = "a finite number, 0 or more"


def read_tolerances(node: Node, dtypes: tuple[str, ...], table: Table) -> dict[str, Tolerance]:
    """A tolerance for each of `dtypes` that has a stated one."""
    entries = node.entries() if node.is_mapping else []
    for key, _ in entries:
        if key.value not in table and dtype_meant(key.text()) is None:
            raise key.unknown("key", (*table, *NAMES))
    if all(key.value in table for key, _ in entries):
        stated = dict.fromkeys(dtypes, _tolerance(node, table))
    elif any(key.value in table for key, _ in entries):
        raise node.error("Give one tolerance for every dtype, or a mapping from dtype to tolerance, not both.")
    else:
        names = read_distinct((key for key, _ in entries), read_dtype)
        stated = {name: _tolerance(value, table) for name, (_, value) in zip(names, entries, strict=True)}
    return {name: each for name, each in stated.items() if name in dtypes and each != Tolerance()}


def _tolerance(node: Node, table: Table) -> Tolerance:
    if node.is_null:
        return Tolerance()
    if not node.is_mapping:
        if node.is_list or node.as_number() is not None:
            raise node.expected("exact, {ulp: N} or {rtol: R, atol: A}")
        return Tolerance("exact" if node.choice(TOLERANCE_WORDS, "tolerance") == "exact" else "derived")
    fields = node.fields(table, keep_null=table)
    statistics = "statistics" in fields and fields["statistics"].boolean()
    amounts = {name: _amount(value) for name, value in fields.items() if name != "statistics"}
    if amounts.keys() <= {"max_condition"}:
        return Tolerance(max_condition=amounts.get("max_condition"))
    if amounts.keys() == {"ulp"}:
        return Tolerance("ulp", ulp=amounts["ulp"], statistics=statistics)
    if amounts.keys() <= {"rtol", "atol"}:
        return Tolerance("close", rtol=amounts.get("rtol", 0.0), atol=amounts.get("atol", 0.0), statistics=statistics)
    raise node.error(f"A tolerance is of one kind, so {' and '.join(amounts)} do not go together.")


def _amount(node: Node) -> float:
    value = node.number(_AMOUNT)
    if not 0 <= value < math.inf:
        raise node.expected(_AMOUNT)
    return float(value)

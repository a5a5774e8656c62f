"""A kernel's precondition: the `requires` of a backend."""

import ast
import builtins
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from optest.errors import SpecError, describe_exception, suggestion
from optest.spec.model import BATCH, OpSpec
from optest.spec.signature import size_names

WORDS = ("contiguous", "finite", "dtype")
_MODULES = {"np": np, "math": math}


@dataclass(frozen=True)
class Shaped:
    """All that a requirement sees of an input."""

    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Unmet(NamedTuple):
    """A clause that does not hold."""

    names: frozenset[str]
    raised: str = ""


@dataclass(frozen=True)
class Requirement:
    """Raises SpecError unless `text` is a Python expression. `file` and `line` are where it is stated."""

    text: str
    file: str = "requires"
    line: int = 1

    def __post_init__(self) -> None:
        try:
            _ = self._tree
        except (SyntaxError, ValueError) as error:
            cause = error.msg if isinstance(error, SyntaxError) else str(error)
            raise self.error(f"is not a Python expression: {cause}.") from None

    def error(self, cause: str) -> SpecError:
        return SpecError(self.file, self.line, f"requires={self.text!r} {cause}")

    @cached_property
    def _tree(self) -> ast.expr:
        return ast.parse(f"({self.text}\n)", mode="eval").body

    @cached_property
    def _clauses(self) -> list[tuple[CodeType, frozenset[str]]]:
        return [(compile(ast.Expression(each), "<requires>", "eval"), _names(each)) for each in _conjuncts(self._tree)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Requirement, (self.text, self.file, self.line)

    @cached_property
    def names(self) -> frozenset[str]:
        return _names(self._tree)

    @cached_property
    def constants(self) -> list[Any]:
        """The values that it spells out, such as 64, -1 and 2**16. Those that satisfy it are likely to be near."""
        found: dict[str, Any] = {}
        for node in ast.walk(self._tree):
            literal = isinstance(node, ast.Constant | ast.UnaryOp | ast.BinOp | ast.List)
            if literal and not any(isinstance(part, ast.Name) for part in ast.walk(node)):
                assert isinstance(node, ast.expr)
                try:
                    value = eval(compile(ast.Expression(node), "<requires>", "eval"))
                except (ArithmeticError, TypeError):
                    continue
                found[repr(value)] = value
        return list(found.values())

    def check_names(self, spec: OpSpec) -> None:
        sizes = [name for name in size_names(spec.inputs) if name != BATCH]
        known = [*sizes, *spec.attrs, *(each.name for each in spec.inputs), *WORDS]
        for name in sorted(self.names - {*known, *_MODULES, *vars(builtins)}):
            hint = suggestion(name, known) or f" It may use: {', '.join(known)}."
            raise self.error(f"uses {name!r}, which the spec of {spec.op} does not have.{hint}")
        if self.names.isdisjoint(known):
            raise self.error(f"names nothing in the spec of {spec.op}. It may use: {', '.join(known)}.")

    def unmet(self, scope: Mapping[str, Any]) -> list[Unmet]:
        """The `and` clauses that do not hold."""
        names, failures = {**_MODULES, **scope}, []
        for clause, used in self._clauses:
            try:
                failures += [] if eval(clause, names) else [Unmet(used)]
            # It may ask for an axis or an optional input that this case does not have.
            except Exception as error:
                failures.append(Unmet(used, describe_exception(error)))
        return failures


def _names(tree: ast.expr) -> frozenset[str]:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return frozenset(node.id for node in names) - {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [clause for part in node.values for clause in _conjuncts(part)]
    return [node]

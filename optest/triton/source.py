"""Gives a kernel's Python the meaning that Triton's compiler gives it.

Run as plain Python, `a and b` on two blocks is just `b`, `max` compares whole blocks, and a loop's variable is an
integer that never overflows and has no `.to`.
"""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import pairwise
from types import FunctionType
from typing import Any

import triton.language as tl
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.interpreter import interpreter_semantic as semantic
from triton.runtime.jit import JITFunction

from optest.triton.gaps import decline
from optest.triton.state import STATE
from optest.triton.work import spend

REPLACED: dict[int, Any] = {}
"""What stands for each function of Triton's, by its id, for a module that imported it before it was mended."""

# Programs run one after another, so one that goes round this often is waiting for another that has not started.
_MOST_ROUNDS = 20_000


class StaticAssertionError(AssertionError):
    """`tl.static_assert` failed. The autotuner passes over such a config."""


def mend() -> None:
    tl.range, tl.static_range, tl.static_assert = _loop, _static_loop, _static_assert
    tl.constexpr.__new__ = staticmethod(_new_constexpr)


def _new_constexpr(cls: type, value: Any = None) -> Any:
    """`CONSTANT * block` is a block. Left alone, it is a constexpr that holds one."""
    return value if isinstance(value, tl.tensor) else object.__new__(cls)


def _static_assert(condition: Any, msg: str = "") -> None:
    if not condition:
        raise StaticAssertionError(msg)


def _static_loop(arg1: Any, arg2: Any = None, step: Any = None) -> range:
    start, stop = (0, arg1) if arg2 is None else (arg1, arg2)
    return range(start, stop, 1 if step is None else step)


def _loop(arg1: Any, arg2: Any = None, step: Any = None, *hints: Any, **named_hints: Any) -> Iterator[Any]:
    types = (semantic.to_tensor(each).dtype for each in (arg1, arg2, step) if each is not None)
    dtype = reduce(semantic.integer_promote_impl, types, tl.int32)
    values = _static_loop(arg1, arg2, step)
    # A single iteration belongs to the program's own step.
    spend(max(len(values) - 1, 0))
    return (semantic.scalar_constant(value, dtype) for value in values)


def _again(condition: Any) -> bool:
    """The test of a `while` loop, which may be wrapped in a `tl.condition`."""
    if not getattr(condition, "condition", condition):
        return False
    spend(1)
    STATE.rounds += 1
    if STATE.rounds > _MOST_ROUNDS:
        decline(f"a while loop that goes round over {_MOST_ROUNDS:,} times, as when a program waits for a later one,")
    return True


def _assigned(value: Any, unpacked: bool) -> Any:
    if unpacked:
        return [_assigned(each, False) for each in value]
    return semantic.to_tensor(value, False)


def _logical(method: str, *operands: Callable[[], Any]) -> Any:
    """Only a constant cuts `and` or `or` short."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == (method == "logical_or"):
            return value
    return reduce(getattr(semantic, method), tensors) if tensors else value


def _not(value: Any) -> Any:
    return semantic.not_(value) if isinstance(value, tl.tensor) else not value


def _value(holder: Any) -> Any:
    """A constexpr argument is a plain value here."""
    return getattr(holder, "value", holder)


def _extreme(of_constants: Callable[..., Any], of_tensors: str, *values: Any) -> Any:
    if any(isinstance(value, tl.tensor) for value in values):
        return reduce(getattr(tl, of_tensors), values)
    return of_constants(*values)


_HELPERS = {f"_optest{each.__name__}": each for each in (_loop, _again, _assigned, _logical, _not, _value)}
_BUILTINS = {"max": partial(_extreme, builtins.max, "maximum"), "min": partial(_extreme, builtins.min, "minimum")}


def _call(helper: Callable[..., Any], *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(f"_optest{helper.__name__}", ast.Load()), list(args), [])


def _parameters(names: list[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


class _Rewriter(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        unpacked = ast.Constant(isinstance(node.targets[0], ast.Tuple))
        node.value = _call(_assigned, self.visit(node.value), unpacked)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.iter, ast.Call) and ast.unparse(node.iter.func) == "range":
            node.iter = _call(_loop, *node.iter.args)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        node.test = _call(_again, node.test)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        method = ast.Constant("logical_and" if isinstance(node.op, ast.And) else "logical_or")
        return _call(_logical, method, *(ast.Lambda(_parameters([]), self.visit(each)) for each in node.values))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1:
            return self.generic_visit(node)
        pairs = zip(pairwise([node.left, *node.comparators]), node.ops, strict=True)
        return self.visit_BoolOp(ast.BoolOp(ast.And(), [ast.Compare(a, [op], [b]) for (a, b), op in pairs]))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call(_not, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return _call(_value, node.value) if node.attr == "value" and isinstance(node.ctx, ast.Load) else node


@cache
def may_wait(function: FunctionType) -> bool:
    """Whether it, or a helper that it names, has a `while` loop. Such kernels often wait for an earlier program."""
    waiting, seen = [function], {function}
    while waiting:
        current = waiting.pop()
        tree = ast.parse(textwrap.dedent(inspect.getsource(current)))
        if any(isinstance(node, ast.While) for node in ast.walk(tree)):
            return True
        used = inspect.getclosurevars(current)
        named = [*used.globals.values(), *used.nonlocals.values()]
        helpers = {each.fn for each in named if isinstance(each, InterpretedFunction | JITFunction)}
        waiting += helpers - seen
        seen |= helpers
    return False


@cache
def runnable(function: FunctionType) -> Callable[..., Any]:
    """The body of a `triton.jit` function, with its own globals, file and line numbers."""
    lines, first_line = inspect.getsourcelines(function)
    definition = ast.parse(textwrap.dedent("".join(lines))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    ast.increment_lineno(definition, first_line - 1)
    # These were evaluated once already, perhaps in a scope that is gone.
    definition.decorator_list, definition.returns, definition.args.defaults = [], None, []
    definition.args.kw_defaults = [None] * len(definition.args.kwonlyargs)
    for parameter in (*definition.args.posonlyargs, *definition.args.args, *definition.args.kwonlyargs):
        parameter.annotation = None
    # Under its own name it would hide a global of that name, such as itself as a `triton.jit` function.
    definition.name = "_optest_kernel"

    used = inspect.getclosurevars(function)
    scope: dict[str, Any] = {name: each for name, each in _BUILTINS.items() if name not in function.__globals__}
    scope |= {name: REPLACED[id(each)] for name, each in used.globals.items() if id(each) in REPLACED}
    scope |= {**used.nonlocals, **_HELPERS}
    module: Any = ast.parse(f"def enclose({', '.join(scope)}): return {definition.name}")
    module.body[0].body.insert(0, _Rewriter().visit(definition))
    made: dict[str, Any] = {}
    exec(compile(ast.fix_missing_locations(module), function.__code__.co_filename, "exec"), function.__globals__, made)

    body: FunctionType = made["enclose"](**scope)
    body.__defaults__, body.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    body.__code__ = body.__code__.replace(co_name=function.__name__, co_qualname=function.__name__)
    body.__name__ = body.__qualname__ = function.__name__
    return body

"""Compiles the Python in a spec into functions of one mapping."""

import ast
import builtins
import dis
import keyword
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from inspect import isgeneratorfunction, signature
from pathlib import Path
from traceback import extract_tb
from types import CodeType, ModuleType
from typing import Any
from zlib import crc32

import numpy as np

from optest.errors import describe_exception, suggestion
from optest.ragged import Ragged
from optest.spec.model import Code, Formula
from optest.spec.node import Node
from optest.spec.scalars import split_commas
from optest.spec.special import special

_FILE_AND_FUNCTION = re.compile(r"([^\n]+\.py) *::? *(\w+)")
_PROVIDED = ("np", "special", "Ragged")
_BUILTINS = frozenset(vars(builtins))
_ARGUMENT = "_optest_values"
_NO_RESULT = "This code gives no result. Write an expression, or end the block with `return`."


@dataclass(frozen=True)
class Scope:
    """The names that a piece of code sees."""

    inputs: tuple[str, ...]
    attrs: tuple[str, ...]
    others: tuple[str, ...] = ("dtype",)
    later: tuple[str, ...] = ()
    """Inputs that are not yet drawn when the code runs."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.inputs, *self.attrs, *self.others)


def identifier(node: Node, what: str) -> str:
    """The name of an input or an attr, which code and kernels use as a variable."""
    name = node.text(f"the name of an {what}")
    if keyword.iskeyword(name):
        raise node.error(f"{name!r} is a Python keyword, so code cannot use it. Rename the {what}, say to '{name}_'.")
    if not name.isidentifier():
        hint = "Put a space after the colon." if ":" in name else "Use letters, digits and '_', with no digit first."
        raise node.error(f"{node.describe()} cannot name an {what}, because it is not a Python name. {hint}")
    return name


def names_in(node: Node) -> set[str]:
    """The names that the code reads and does not bind."""
    source = _source(node)
    if _FILE_AND_FUNCTION.fullmatch(source.strip()):
        return set()
    parts = list(ast.walk(_parse(node, source, _first_line(node))))
    names = [part for part in parts if isinstance(part, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {part.arg for part in parts if isinstance(part, ast.arg)}
    bound |= {part.name for part in parts if isinstance(part, ast.FunctionDef)}
    bound |= {part.asname or part.name.partition(".")[0] for part in parts if isinstance(part, ast.alias)}
    return {name.id for name in names} - bound


def read_code(node: Node, scope: Scope, *, needs_result: bool = True) -> Code:
    line, source = _first_line(node), _source(node)
    if match := _FILE_AND_FUNCTION.fullmatch(source.strip()):
        module = _import(node, path := node.file.parent / match[1])
        return Code(_from_file(node, module, path, match[2], scope), source.strip(), line, vars(module))
    tree = _parse(node, source, line)
    if len(tree.body) > 1:
        _check_continuations(node, tree, source.split("\n"), line)
    if not needs_result and tree.body and not isinstance(tree.body[-1], ast.Expr):
        tree.body.append(ast.copy_location(ast.Return(None), tree.body[-1]))
    function = _compile(node, tree, scope, line)
    return Code(function, source.strip(), line, function.__globals__)


def check_syntax(node: Node) -> tuple[int, str]:
    """The first line and the text of code that is compiled later, once the names that it sees are known."""
    line, source = _first_line(node), _source(node)
    _parse(node, source, line)
    return line, source


def _first_line(node: Node) -> int:
    # A block's text starts on the line after its `|`.
    return node.line + (node.style in ("|", ">"))


def _check_continuations(node: Node, tree: ast.Module, lines: list[str], first: int) -> None:
    """Python reads a line `+ b` under `a` as a statement of its own, and the formula would lose a term unseen."""
    signed = {number for number, text in enumerate(lines, first) if text.lstrip().startswith(("+", "-"))}
    if signed:
        for part in ast.walk(tree):
            if isinstance(part, ast.Expr) and part.lineno in signed:
                raise _at(node, part.lineno).error(
                    "This line starts with a sign, but does not continue the one before. "
                    "Put round brackets around a formula of several lines, or `return` before a result."
                )


def read_formula(node: Node, attrs: tuple[str, ...]) -> Formula:
    """A size in a shape. Each name in it that is no attr, function or module is a size."""
    source = node.text("a size, a name or a formula")
    if len(split_commas(source) or ()) > 1:
        raise node.error(f"{node.describe()} is not one size. Write a shape as [a, b], and 1,024 as 1024.")
    tree = _parse(node, source, node.line)
    parts = list(ast.walk(tree))
    callees = {part.func for part in parts if isinstance(part, ast.Call)}
    callees |= {part.value for part in parts if isinstance(part, ast.Attribute)}
    names = [part for part in parts if isinstance(part, ast.Name)]
    taken = {name.id for name in names if isinstance(name.ctx, ast.Store)} | set(map(as_python_reads, attrs))
    sizes = tuple(dict.fromkeys(name.id for name in names if name not in callees and name.id not in taken))
    used = tuple(each for each in attrs if any(name.id == as_python_reads(each) for name in names))
    return Formula(Code(_compile(node, tree, Scope((), attrs, sizes), node.line), source, node.line), sizes, used)


def as_python_reads(name: str) -> str:
    """Python folds some letters in names: the micro sign becomes the Greek mu."""
    return unicodedata.normalize("NFKC", name)


def _source(node: Node) -> str:
    if isinstance(node.value, list):
        # YAML has read `[a, b]` as its own list.
        return f"[{', '.join(repr(item.value) if item.style else _source(item) for item in node.value)}]"
    node.text("Python code")
    return str(node.value).lstrip(" ")


def _parse(node: Node, source: str, line: int) -> ast.Module:
    try:
        # The blank lines make Python's line numbers those of the spec.
        return ast.parse("\n" * (line - 1) + source, f"<{node.file}>")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise _bad_python(node, error) from None


def _bad_python(node: Node, error: Exception) -> Exception:
    if not isinstance(error, SyntaxError):
        return node.error(f"Python cannot compile this code: {describe_exception(error)}.")
    folded = node.style != "|" and re.search(r"\breturn\b", str(node.value))
    hint = " Code of several lines goes under a `|`." if folded else ""
    return _at(node, error.lineno).error(f"Bad Python: {error.msg.rstrip('.')}.{hint}")


def _at(node: Node, line: int | None) -> Node:
    return Node(node.file, line or node.line, node.value)


def _compile(node: Node, tree: ast.Module, scope: Scope, line: int) -> Callable[[Mapping[str, Any]], Any]:
    body = tree.body
    if body and isinstance(body[-1], ast.Expr) and not _returns(body):
        body[-1] = ast.copy_location(ast.Return(body[-1].value), body[-1])
    if not _returns(body):
        raise node.error(_NO_RESULT)
    used = {part.id for part in ast.walk(tree) if isinstance(part, ast.Name)}
    visible = {as_python_reads(name): name for name in scope.names}
    unpack = "".join(f"{name} = {_ARGUMENT}[{key!r}]; " for name, key in visible.items() if name in used)
    module = ast.parse("\n" * (line - 1) + f"def spec({_ARGUMENT}): {unpack}pass")
    assert isinstance(module.body[0], ast.FunctionDef)
    module.body[0].body += body
    try:
        code = compile(module, str(node.file), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise _bad_python(node, error) from None
    later = set(map(as_python_reads, scope.later))
    if suspects := (used - visible.keys() - _BUILTINS - set(_PROVIDED)) | (used & later):
        for name, at in _global_reads(code, suspects):
            if name in later:
                raise _at(node, at).error(f"{name!r} is not drawn yet here. This code sees only earlier inputs.")
            known = [*scope.names, *_PROVIDED]
            hint = suggestion(name.lower(), known) or f" It sees: {', '.join(dict.fromkeys(known))}."
            raise _at(node, at).error(f"Unknown name {name!r} in the code.{hint}")
    namespace: dict[str, Any] = {"__name__": "optest_spec", "np": np, "special": special, "Ragged": Ragged}
    exec(code, namespace)
    function: Callable[[Mapping[str, Any]], Any] = namespace.pop("spec")
    if isgeneratorfunction(function):
        raise node.error(_NO_RESULT)
    return function


def _returns(statements: Iterable[ast.AST]) -> bool:
    """Whether there is a `return` outside nested functions."""
    return any(
        isinstance(each, ast.Return)
        or (not isinstance(each, ast.FunctionDef | ast.expr) and _returns(ast.iter_child_nodes(each)))
        for each in statements
    )


def _global_reads(code: CodeType, names: set[str]) -> Iterator[tuple[str, int | None]]:
    """Each of `names` that the code reads and does not bind, with its line. The compiler knows Python's scopes."""
    instructions = [] if names.isdisjoint(code.co_names) else list(dis.get_instructions(code))
    bound = {each.argval for each in instructions if each.opname in ("STORE_NAME", "STORE_GLOBAL")}
    for each in instructions:
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME") and each.argval in names - bound:
            yield each.argval, each.positions.lineno if each.positions else None
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_reads(constant, names)


def _from_file(
    node: Node, module: ModuleType, path: Path, name: str, scope: Scope
) -> Callable[[Mapping[str, Any]], Any]:
    function = getattr(module, name, None)
    if not callable(function):
        raise node.error(f"{path} has no function {name!r}.{suggestion(name, vars(module))}")
    inputs, attrs = scope.inputs, scope.attrs
    if hasattr(function, "__code__"):
        try:
            signature(function).bind(*inputs, **dict.fromkeys(attrs))
        except TypeError as error:
            call = ", ".join([*inputs, *(f"{attr}=..." for attr in attrs)])
            raise node.error(f"{name} cannot be called as {name}({call}): {error}.") from None
    return lambda values: function(*[values[each] for each in inputs], **{each: values[each] for each in attrs})


def _import(node: Node, path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise node.error(f"{path} cannot be read: {error.strerror}.") from None
    # The name follows the contents, so that a file is run once however many specs use it, and again once edited.
    name = f"optest_reference_{crc32(bytes(path.resolve())):08x}_{crc32(source):08x}"
    if name not in sys.modules:
        module_spec = spec_from_loader(name, SourceFileLoader(name, str(path)))
        assert module_spec is not None
        module = sys.modules[name] = module_from_spec(module_spec)
        try:
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)]
            place = f"{path}:{lines[-1]}" if lines else path
            raise node.error(f"Importing {place} failed: {describe_exception(error)}") from None
    return sys.modules[name]

"""Small values that several parts of a spec share: dtypes, pairs, shapes, and names that go into ids."""

import unicodedata
from collections.abc import Callable, Iterable

from optest import dtypes
from optest.spec.limits import MAX_RANK
from optest.spec.node import Node

SIZE = "a size (a whole number, 0 or more)"
_LIBRARIES = ("np", "numpy", "torch", "jnp", "paddle", "ml_dtypes")


def dtype_meant(spelling: str) -> str | None:
    library, _, name = spelling.partition(".")
    return dtypes.canonical(name if library in _LIBRARIES else spelling)


def read_dtype(node: Node) -> str:
    name = dtype_meant(node.text("a dtype"))
    if name is None:
        raise node.unknown("dtype", dtypes.NAMES)
    return name


def read_dtypes(node: Node) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(map(read_dtype, node.words())))
    if not names:
        raise node.error("The list of dtypes is empty, so nothing would be checked.")
    return names


def read_pair(node: Node, what: str) -> tuple[Node, Node]:
    items = node.words()
    if len(items) != 2:
        raise node.error(f"Expected two values, {what}, but found {len(items)}.")
    return items[0], items[1]


def read_axes(node: Node) -> list[Node]:
    axes = node.words()
    if len(axes) > MAX_RANK:
        raise node.error(f"The limit on axes is {MAX_RANK}, and this shape has {len(axes)}.")
    return axes


def read_shape(node: Node) -> tuple[int, ...]:
    return tuple(axis.integer(SIZE, minimum=0) for axis in read_axes(node))


def read_distinct(nodes: Iterable[Node], read: Callable[[Node], str]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for node in nodes:
        name = read(node)
        if name in names:
            raise node.error(f"{name!r} is listed twice.")
        names[name] = None
    return tuple(names)


def read_id_part(node: Node, what: str) -> str:
    name = node.text(f"the name of {what}")
    if "/" in name or any(unicodedata.category(character) == "Cc" for character in name):
        raise node.error(f"The name of {what} is part of an id, so {name!r} may not hold '/' or a control character.")
    return name

"""Globs over case ids: backend/op/dtype/check/case, each part matched alone."""

import re
from functools import cache

PARTS = 5
_TOKEN = re.compile(r"\[!?\]?[^\]]*\]|\*+|.", re.DOTALL)
_SPECIAL = re.compile(r"[*?\[{}]")


@cache
def compiled(pattern: str) -> tuple[re.Pattern[str], ...]:
    """An expression for each part. Parts left off the end match anything. Raises ValueError for a bad pattern."""
    parts = pattern.removesuffix("/").split("/", PARTS - 1)
    try:
        return tuple(re.compile(_translate(part), re.DOTALL) for part in parts + ["*"] * (PARTS - len(parts)))
    except re.error as error:
        raise ValueError(error.msg) from None


def matches(pattern: str, *parts: str) -> bool:
    """Whether `pattern` matches some id that starts with `parts`."""
    return all(expression.fullmatch(part) for expression, part in zip(compiled(pattern), parts, strict=False))


def any_of(names: list[str]) -> str:
    """The part of a pattern that matches just these names."""
    escaped = [_SPECIAL.sub(r"[\g<0>]", name) for name in names]
    return escaped[0] if len(names) == 1 else "{" + ",".join(name.replace(",", "[,]") for name in escaped) + "}"


def _translate(part: str) -> str:
    pieces, depth = [], 0
    for token in _TOKEN.findall(part):
        depth += (token == "{") - (token == "}")
        if depth < 0:
            break
        if token.startswith("[") and len(token) > 2:
            members = re.escape(token[1:-1].removeprefix("!")).replace(r"\-", "-")
            pieces.append(f"[{'^' * token.startswith('[!')}{members}]")
        else:
            meanings = {"*": ".*", "?": ".", "{": "(?:", "}": ")", ",": "|" if depth else ","}
            pieces.append(meanings.get(token[0]) or re.escape(token))
    if depth:
        raise ValueError("its braces do not pair up between two slashes")
    return "".join(pieces)

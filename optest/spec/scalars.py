"""What a word in a YAML file means to the person who typed it.

PyYAML's own reading (YAML 1.1) makes text of `1e-5`, eight of `010` and false of `no`, so it is not used.
"""

import math
import re
from decimal import Decimal

NULLS = frozenset({"", "~", "null", "Null", "NULL", "None"})
BOOLS = {"true": True, "false": False}
SWITCHES = {**BOOLS, "yes": True, "no": False, "on": True, "off": False}
"""The words for a bool where nothing else could be meant."""

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}")
_HEXADECIMAL = re.compile(r"[-+]?0x[0-9a-f]+", re.IGNORECASE)
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[-+]?[0-9]+)?", re.IGNORECASE)
_NOT_FINITE = re.compile(r"([-+]?)(?:\.|np\.|math\.)?(nan|inf|infinity)", re.IGNORECASE)


def number(word: str) -> int | float | None:
    """The number that `word` spells, if any. Raises OverflowError for one beyond float64."""
    word = word.replace("\N{MINUS SIGN}", "-")
    if _FLOAT.fullmatch(word):
        value = _within_float64(float(word))
        # Decimal, unlike int, takes any number of leading zeros.
        return int(Decimal(word)) if _INTEGER.fullmatch(word) else value
    if _HEXADECIMAL.fullmatch(word):
        return _within_float64(int(word, 16))
    match = _NOT_FINITE.fullmatch(word)
    return float(match[1] + match[2]) if match else None


def _within_float64(value: int | float) -> int | float:
    if math.isinf(value):
        raise OverflowError
    return value


def split_commas(text: str) -> list[str] | None:
    """The parts of `text` between commas that are outside brackets and quotes. None if those do not pair up."""
    parts, start, depth, quote = [], 0, 0, ""
    for position, character in enumerate(text):
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character in "([":
            depth += 1
        elif character in ")]":
            depth -= 1
            if depth < 0:
                return None
        elif character == "," and depth == 0:
            parts.append(text[start:position].strip())
            start = position + 1
    return None if depth or quote else [*parts, text[start:].strip()]


def bracketed(text: str) -> list[str] | None:
    """The items of a list written as in Python, such as `(4, 4)`, `(4,)` or `()`. None for other text."""
    if text[:1] + text[-1:] not in ("()", "[]"):
        return None
    parts = split_commas(text[1:-1])
    if parts is None:
        return None
    if not parts[-1]:
        return parts[:-1]
    # `(a + b)` is a formula, and `(4)` is the one size 4.
    return parts if len(parts) > 1 or text[0] == "[" or _INTEGER.fullmatch(parts[0]) else None

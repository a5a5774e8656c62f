"""A value in a YAML file, with its place. Each accessor checks its kind and raises SpecError."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optest.errors import SpecError, suggestion
from optest.spec import scalars
from optest.spec.limits import MAX_NESTING

TOO_DEEP = f"The limit on nesting is {MAX_NESTING} levels, and this goes deeper."
_THOUSANDS = re.compile(r"\b\d{1,3},\d{3}\b")
"""`1,024` may be one number or two, so it is read as neither."""
_SHOWN = 60
"""Characters of a value that a message quotes."""


@dataclass(slots=True)
class Node:
    file: Path
    line: int
    value: "str | list[Node] | dict[str, tuple[Node, Node]]"
    """A scalar's text as typed, a list's items, or a mapping's (key, value) pairs by the key's text."""
    style: str = ""
    """How a scalar is written: empty if bare, else its quote, `|` or `>`."""

    def error(self, cause: str) -> SpecError:
        return SpecError(self.file, self.line, cause)

    def expected(self, what: str) -> SpecError:
        return self.error(f"Expected {what}, but found {self.describe()}.")

    def describe(self) -> str:
        if not isinstance(self.value, str):
            return "a mapping" if self.is_mapping else "a list"
        return repr(self.value[:_SHOWN] + "..." * (len(self.value) > _SHOWN)) if self.value else "nothing"

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        """Whether this is a YAML list, or a bare one in Python's round brackets."""
        if isinstance(self.value, str):
            return not self.style and scalars.bracketed(self.value) is not None
        return isinstance(self.value, list)

    @property
    def is_null(self) -> bool:
        return isinstance(self.value, str) and not self.style and self.value in scalars.NULLS

    def text(self, what: str = "text") -> str:
        """A scalar as typed, so that `1.10` and `no` stay as they are. It is never empty."""
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.expected(what)
        return self.value.strip()

    def choice(self, choices: Collection[str], what: str) -> str:
        """One of `choices`, which are lower case, in any case."""
        word = self.text(f"a {what}").lower()
        if word not in choices:
            raise self.unknown(what, choices)
        return word

    def unknown(self, what: str, choices: Iterable[str]) -> SpecError:
        word, known = str(self.value), list(choices)
        if "\N{NO-BREAK SPACE}" in word:
            hint = " It has a no-break space where YAML takes only a plain one."
        elif word.partition(":")[0] in known:
            hint = " Put a space after the colon."
        else:
            likely = suggestion(word.lower(), known) or suggestion(word, known) or suggestion(word.upper(), known)
            hint = likely or (f" Choose from: {', '.join(known)}." if known else " The spec has none.")
        return self.error(f"Unknown {what} {self.describe()}.{hint}")

    def boolean(self) -> bool:
        word = self.text("true or false").lower()
        if word not in scalars.SWITCHES:
            raise self.expected("true or false")
        return scalars.SWITCHES[word]

    def as_number(self) -> int | float | None:
        """The number that this spells, quoted or not, if any."""
        try:
            return scalars.number(self.value.strip()) if isinstance(self.value, str) else None
        except OverflowError:
            raise self.error(f"float64 cannot hold {self.describe()}.") from None

    def number(self, what: str = "a number") -> int | float:
        value = self.as_number()
        if value is None:
            raise self.expected(what)
        return value

    def integer(self, what: str = "a whole number", minimum: int | None = None) -> int:
        value = self.number(what)
        if (isinstance(value, float) and not value.is_integer()) or (minimum is not None and value < minimum):
            raise self.expected(what)
        return int(value)

    def items(self) -> "list[Node]":
        """A list's items. One value stands for a list of one, and nothing for an empty list."""
        if isinstance(self.value, list):
            return self.value
        if isinstance(self.value, dict):
            return [self]
        if self.is_null:
            return []
        parts = scalars.bracketed(self.value)
        return [self] if parts is None else [self._part(part) for part in parts]

    def words(self) -> "list[Node]":
        """Like `items`, for names and sizes, which may also be typed with no brackets: `x, y`."""
        if isinstance(self.value, str) and not self.style and not _THOUSANDS.search(self.value):
            parts = scalars.split_commas(self.value)
            if parts is not None and len(parts) > 1:
                return [self._part(part) for part in parts]
        return self.items()

    def _part(self, text: str) -> "Node":
        if not text:
            raise self.error(f"An item is missing between two commas in {self.describe()}.")
        if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
            return Node(self.file, self.line, text[1:-1], text[0])
        return Node(self.file, self.line, text)

    def entries(self, what: str = "a mapping") -> "list[tuple[Node, Node]]":
        """A mapping's (key, value) pairs. Nothing stands for an empty mapping."""
        if isinstance(self.value, dict):
            return list(self.value.values())
        if self.is_null or self.value == []:
            return []
        raise self.expected(what)

    def fields(
        self,
        known: Collection[str],
        required: Iterable[str] = (),
        *,
        what: str = "key",
        keep_null: Collection[str] = (),
    ) -> "dict[str, Node]":
        """A mapping's values by key. A key with no value counts as left out, unless it is in `keep_null`."""
        if not self.is_mapping and not self.is_null and self.value != []:
            raise self.expected(f"a mapping with keys such as {', '.join(list(known)[:4])}" if known else "a mapping")
        found = {}
        for key, value in self.entries():
            if key.value not in known:
                raise key.unknown(what, known)
            if not value.is_null or key.value in keep_null:
                found[str(key.value)] = value
        for name in required:
            if name not in found:
                raise self.error(f"The key {name!r} is missing, or has no value.")
        return found

    def plain(self, _depth: int = 0) -> Any:
        """This value as plain Python."""
        if _depth > MAX_NESTING:
            raise self.error(TOO_DEEP)
        if self.is_list:
            return [item.plain(_depth + 1) for item in self.items()]
        if not isinstance(self.value, str):
            return {key.value: value.plain(_depth + 1) for key, value in self.entries()}
        if self.style:
            return self.value
        number = self.as_number()
        if number is not None:
            return number
        return None if self.is_null else scalars.BOOLS.get(self.value.lower(), self.value)

"""A batch of sequences of different lengths."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False, init=False)
class Ragged:
    """`data` holds the rows of all sequences; `lod` is a list of levels, each a list of lengths."""

    data: Any
    lod: list[list[int]]

    def __init__(self, data: Any, lod: Iterable[Iterable[int]]) -> None:
        object.__setattr__(self, "data", data)
        object.__setattr__(self, "lod", [list(map(int, level)) for level in lod])

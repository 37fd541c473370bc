"""What every file format gives the reader."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import polars as pl


class Chunk(NamedTuple):
    """Some rows as the file has them, before cleaning."""

    frame: pl.DataFrame
    rows: Sequence[int]
    """The number of each row, for messages."""
    share: float
    """How much of the file has been read."""


def table(columns: list[pl.Series], height: int) -> pl.DataFrame:
    """A frame that keeps its height even if no column is wanted."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


class Shortcut(NamedTuple):
    """What earlier chunks showed, which lets a parser of text give numbers directly."""

    numbers: dict[str, pl.DataType]
    blanks: list[str]


class RawTable(Protocol):
    names: list[str]
    """As the file spells them, so a name may repeat."""
    typed: bool = False
    """Whether the file itself tells text from numbers."""
    semicolons: bool = False
    """Whether semicolons separate the cells, as they do where a comma is the decimal mark."""

    def sample(self, position: int) -> Sequence[str]:
        """A column's first cells, from a source that can make use of a `Shortcut`."""
        return ()

    def chunks(self, wanted: dict[str, int], shortcut: Callable[[], Shortcut]) -> Iterator[Chunk]:
        """At least one chunk, with the columns at the `wanted` positions under these names."""
        ...

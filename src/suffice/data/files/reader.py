"""Table files, named by path, glob or pipe, as a stream of clean batches."""

import glob
import lzma
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from suffice.data.files.chunks import RawTable, Shortcut, table
from suffice.data.files.columnar import ColumnarFile
from suffice.data.files.delimited import DelimitedFile
from suffice.data.files.extent import ends_in_sums, footer_error
from suffice.data.files.options import ReadOptions, option
from suffice.data.files.records import RecordFile
from suffice.data.files.text import open_text
from suffice.data.files.values import Kind, Surroundings, TypedColumn
from suffice.data.names import find_names, match_names
from suffice.errors import DataError, TooLarge, listed

_DEFAULTS = ReadOptions()
_DAMAGE = (EOFError, UnicodeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
STANDARD_INPUT = Path("-")


class FileBatch(NamedTuple):
    frame: pl.DataFrame
    path: Path
    first_row: int
    """How many data rows of this file came before."""
    share: float
    """How much of all the input has been read, from 0 to 1."""


class TableFiles:
    """One table, held in one or more files.

    `types` fixes the kinds of columns, as a fitted model knows them. Only `columns` are read
    (None: all), less those in `ignore`. `not_blank` gives real levels by column. These names match
    the file's as in `match_names`, and one that the first file lacks is passed over.
    """

    def __init__(
        self,
        paths: Paths,
        options: ReadOptions = _DEFAULTS,
        types: Mapping[str, Kind] | None = None,
        columns: Collection[str] | None = None,
        ignore: Collection[str] = (),
        not_blank: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._not_blank = {name: own for name, own in (not_blank or {}).items() if own}
        self.paths = expand(paths)
        self._options, self._types = options, dict(types or {})
        self._columns, self._ignore = None if columns is None else list(columns), list(ignore)
        streams = {path for path in self.paths if path == STANDARD_INPUT or not path.is_file()}
        self._copies = {path: _spool(path, self) for path in streams}

    @cached_property
    def names(self) -> list[str]:
        """All the first file's columns, wanted or not. A repeated name gets a number."""
        return _numbered(self._first.names)

    @cached_property
    def _first(self) -> RawTable:
        known = [*self._types, *(self._columns or ()), *self._ignore]
        with _naming(self.paths[0]):
            return self._open(self.paths[0], known)

    def batches(self) -> Iterator[FileBatch]:
        """The rows, with the first file's names and with types that agree throughout.

        A column has the Null type until it has a value; Int64 may later become Float64, and
        Date may become Datetime.
        """
        columns = self._fresh_columns()
        sizes = [self._copies.get(path, path).stat().st_size + 1 for path in self.paths]
        done, total = 0, sum(sizes)
        for path, size in zip(self.paths, sizes, strict=True):
            with _naming(path):
                source = self._open(path, self.names) if done else self._first
                first_row = 0
                for frame, share in self._frames(source, columns):
                    yield FileBatch(frame, path, first_row, (done + share * size) / total)
                    first_row += frame.height
            done += size

    def _frames(
        self, source: RawTable, columns: dict[str, TypedColumn]
    ) -> Iterator[tuple[pl.DataFrame, float]]:
        positions = self._positions(source, columns)
        for name, column in columns.items():
            column.start_file(source.sample(positions[name]))
        is_first, sums = True, dict[str, float]()
        for chunk in source.chunks(positions, partial(_shortcut, columns)):
            if not chunk.rows and not (is_first and chunk.share == 1):
                continue
            around, is_first = Surroundings(source, chunk, is_first), False
            values = [column.clean(chunk.frame[name], around) for name, column in columns.items()]
            frame = table(values, len(chunk.rows))
            if self._options.skip_bottom is None and not source.typed:
                for cells in values:
                    if cells.dtype.is_numeric():
                        sums[cells.name] = sums.get(cells.name, 0) + float(cells.sum())
                if chunk.share == 1 and ends_in_sums(frame, sums):
                    raise footer_error(chunk.rows[-1], "holds the sums of the rows above it")
            yield frame, chunk.share

    def _wanted(self) -> list[str]:
        asked = self.names if self._columns is None else self._columns
        chosen = set(match_names(asked, self.names).values())
        chosen -= set(match_names(self._ignore, self.names).values())
        # To ignore a repeated name is to ignore every column that has it.
        spellings = dict(zip(self.names, self._first.names, strict=True))
        ignored = set(match_names(self._ignore, self._first.names).values())
        if not self._options.rename_duplicates:
            chosen -= {name for name in chosen if spellings[name] in ignored}
        return [name for name in self.names if name in chosen]

    def _fresh_columns(self) -> dict[str, TypedColumn]:
        options = self._options
        numbers = find_names(options.as_number, self.names)
        kinds: dict[str, Kind] = dict.fromkeys(find_names(options.as_text, self.names), "category")
        kinds |= dict.fromkeys(numbers, "number")
        for name, found in match_names(self._types, self.names).items():
            kinds[found] = self._types[name]
        own = dict.fromkeys(self.names, options)
        for name, found in match_names(self._not_blank, self.names).items():
            own[found] = replace(options, not_blank=(*options.not_blank, *self._not_blank[name]))
        wanted = self._wanted()
        return {name: TypedColumn(kinds.get(name), own[name], name in numbers) for name in wanted}

    def _positions(self, source: RawTable, wanted: Collection[str]) -> dict[str, int]:
        positions = {name: index for index, name in enumerate(_numbered(source.names))}
        found = match_names(wanted, positions)
        if missing := [name for name in wanted if name not in found]:
            raise DataError(f"It has no column {listed(missing)}, which {self.paths[0]} has.")
        counts = Counter(source.names)
        for name in (source.names[positions[name]] for name in found.values()):
            if counts[name] > 1 and not self._options.rename_duplicates:
                places = [index for index, other in enumerate(source.names, 1) if other == name]
                raise DataError(
                    f"Columns {listed(places)} have the same name, {name!r}. Rename one, or give "
                    f"{option('rename_duplicates', True)} to call the second '{name}_2'."
                )
        return {name: positions[found[name]] for name in wanted}

    def _open(self, path: Path, known: Collection[str]) -> RawTable:
        """The file in the format that its first bytes show, whatever its extension."""
        path = self._copies.get(path, path)
        with path.open("rb") as file:
            start = file.read(8)
        if start.startswith(b"PAR1\x15"):
            return ColumnarFile(pl.scan_parquet(path.resolve(), glob=False))
        if start.startswith(b"ARROW1\0"):
            return ColumnarFile(pl.scan_ipc(path.resolve(), glob=False))
        if start.startswith(b"\xff\xff\xff\xff"):
            return ColumnarFile(pl.read_ipc_stream(path).lazy())
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from suffice.data.files.sheets import SheetFile

            return SheetFile(path, self._options, known)
        with open_text(path, self._options.encoding) as text:
            opening = "".join(text.read(1)[:100].split())
        if opening.startswith(('{"', '[{"')) or path.suffix.lower() in (".jsonl", ".ndjson"):
            return RecordFile(path, self._options)
        return DelimitedFile(path, self._options, known)


def _shortcut(columns: dict[str, TypedColumn]) -> Shortcut:
    numbers = {name: column.plain_dtype for name, column in columns.items() if column.plain_dtype}
    met = set().union(*(column.blanks_met for column in columns.values()))
    # The parser's spellings of a blank apply to every column.
    return Shortcut(numbers, sorted(met.intersection(*(c.blanks for c in columns.values()))))


def _numbered(names: list[str]) -> list[str]:
    """The names, with _2, _3 and so on after those that repeat."""
    taken, last_number = set(names), dict[str, int]()
    unique = []
    for name in names:
        candidate, number = name, last_number.get(name, 1)
        while name in last_number and candidate in taken:
            number += 1
            candidate = f"{name}_{number}"
        last_number[name] = number
        taken.add(candidate)
        unique.append(candidate)
    return unique


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Whatever goes wrong with a file, the message starts with its name."""
    name = "Standard input" if path == STANDARD_INPUT else path
    try:
        yield
    except (DataError, TooLarge) as error:
        raise type(error)(f"{name}: {error}") from None
    except OSError as error:
        raise DataError(f"{name}: It cannot be read ({error.strerror or error}).") from error
    except (*_DAMAGE, pl.exceptions.PanicException, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"{name}: The file is damaged or cut short ({reason}).") from error


def expand(paths: Paths) -> list[Path]:
    """The files named, in the order given, with the matches of each glob sorted."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise DataError("No file was given to read.")
    return [path for pattern in patterns for path in _matches(os.path.expanduser(pattern))]


def _matches(pattern: str) -> list[Path]:
    if os.path.isdir(pattern):
        example = os.path.join(pattern, "*.csv")
        raise DataError(f"{pattern} is a folder. Name its files, as in {example!r}.")
    if pattern == "-" or os.path.exists(pattern):
        return [Path(pattern)]
    files = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    if not files:
        raise DataError(f"There is no file {pattern}.")
    return [Path(file) for file in files]


def _spool(path: Path, owner: object) -> Path:
    """A temporary copy of standard input or a pipe, which lasts as long as `owner`."""
    handle, name = tempfile.mkstemp(prefix="suffice-")
    weakref.finalize(owner, Path(name).unlink, missing_ok=True)
    stream = nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")
    with open(handle, "wb") as copy, stream as source:
        shutil.copyfileobj(source, copy)
    return Path(name)

"""From cells to values. A column's kind is settled by its first values and then kept to."""

import math
import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import polars as pl

from suffice.data.files import notation
from suffice.data.files.chunks import Chunk, RawTable
from suffice.data.files.options import BLANKS, BLANKS_AMONG_VALUES, ReadOptions, option
from suffice.errors import DataError

_Habit = TypeVar("_Habit", str, bool)
_PLURALS = {"number": "numbers", "boolean": "true or false", "date": "dates"}
_TRUTHS = dict.fromkeys(["true", "yes", "1", "1.0"], True)
_TRUTHS |= dict.fromkeys(["false", "no", "0", "0.0"], False)
_HEAD = 100
_SAMPLE = 1_000
_FOOTER_ROWS = 5
_FEW_WORDS = 256
_FEW_STRAYS = 3
_PLAIN_WORD = re.compile(r"(?!(?i:inf|nan))[A-Za-z](?:[A-Za-z0-9_]*|[A-Za-z -]*[A-Za-z])")
_RANKS = {pl.Null: 0, pl.Int64: 1, pl.Float64: 2, pl.Date: 3, pl.Datetime: 4}
"""A column's type only ever widens, to one of higher rank."""
Kind = Literal["number", "category", "boolean", "date"]


@dataclass
class Surroundings:
    """The chunk that some cells come from."""

    source: RawTable
    chunk: Chunk
    is_first: bool

    @cached_property
    def texts(self) -> pl.Series:
        """A sample from every column."""
        sample = self.chunk.frame.head(_SAMPLE).select(~pl.selectors.nested())
        return pl.concat(cells.cast(pl.String) for cells in sample).str.strip_chars()

    def place(self, texts: pl.Series, index: int) -> str:
        return f"Row {self.chunk.rows[index]:,} has {texts[index][:60]!r} in column {texts.name!r}"


class TypedColumn:
    """Cleans one column, chunk after chunk, so that its types agree."""

    def __init__(self, kind: Kind | None, options: ReadOptions, drops_unit: bool) -> None:
        self._kind, self._is_declared, self._options = kind, kind is not None, options
        self._drops_unit = drops_unit
        self._unit: str | None = None
        self._sole_level: str | None = None
        self._has_odd_words = False
        self._dtype: pl.DataType = pl.Null()
        self.blanks = (BLANKS - set(options.not_blank)).union(options.blank)
        self._blanks_among_values = BLANKS_AMONG_VALUES.union(options.blank)

    def start_file(self, sample: Sequence[str]) -> None:
        """Forgets how the last file wrote its values, and looks at the first cells of the next."""
        self._mark, self._day_first = self._options.decimal, self._options.day_first
        self.blanks_met = set(sample) & self.blanks - {""}
        self.plain_dtype: pl.DataType | None = None
        """The type that a parser may give directly, if the numbers so far were plain."""
        if self._kind in (None, "number") and self._mark != ",":
            filled = [cell for cell in sample if cell not in self.blanks]
            self.plain_dtype = notation.plain_dtype(filled)
        if self.plain_dtype == pl.Float64:
            self._mark = "."

    def clean(self, cells: pl.Series, around: Surroundings) -> pl.Series:
        values = _standard(cells)
        if values.null_count() < len(values):
            if around.source.typed or values.dtype != pl.String:
                self._kind = self._kind or kind_of_dtype(values.dtype)
            if values.dtype == pl.String or kind_of_dtype(values.dtype) != self._kind:
                values = self._from_texts(_as_texts(values), around)
        if values.dtype.is_numeric():
            values = self._finish_numbers(values, around.source.typed)
        if values.null_count() == len(values):
            return pl.Series(cells.name, dtype=self._dtype).clear(len(values))
        if _RANKS.get(values.dtype.base_type(), 1) > _RANKS.get(self._dtype.base_type(), 1):
            self._dtype = values.dtype
        return values if values.dtype == self._dtype else values.cast(self._dtype)

    def _from_texts(self, cells: pl.Series, around: Surroundings) -> pl.Series:
        if (plain := self._plain_words(cells)) is not None:
            return plain
        texts = None
        if self._kind != "category":
            texts = _without(cells.str.strip_chars(), self._blanks_among_values)
            if self._kind is None and texts.null_count() < len(texts):
                self._kind = kind_of_texts(texts.drop_nulls())
        if texts is None or self._kind in (None, "category"):
            self.plain_dtype = None
            distinct = cells.unique()  # Most columns have few levels, all of them clean.
            is_clean = _tidy(distinct, self.blanks).equals(distinct)
            levels = cells if is_clean else _tidy(cells, self.blanks)
            if levels.null_count() < len(levels):
                self._check_numbers_do_not_follow(levels, around)
                self._kind = "category"
            return levels
        if texts.null_count() == len(texts):
            return texts
        if texts.null_count() > cells.null_count():
            self.blanks_met.update(set(cells.filter(texts.is_null()).unique()) & self.blanks)
        parse = {"number": self._numbers, "date": self._dates, "boolean": _truths}[self._kind]
        values = parse(texts, around)
        if values.null_count() > texts.null_count():
            raise self._stray(texts, values, around)
        return values.alias(cells.name)

    def _plain_words(self, cells: pl.Series) -> pl.Series | None:
        """Most text columns hold a few clean words, which one look at those settles."""
        if self._kind in ("number", "date") or self._sole_level or self._has_odd_words:
            return None
        words = set(cells.unique().drop_nulls().head(_FEW_WORDS))
        are_plain = len(words) < _FEW_WORDS and all(map(_PLAIN_WORD.fullmatch, words))
        self._has_odd_words = not (are_plain and words.isdisjoint(self._blanks_among_values))
        if self._has_odd_words or len(words) < 2:
            return None
        truths = {word.lower(): word for word in words if word.lower() in ("true", "false")}
        if self._kind == "category" or (self._kind is None and not truths):
            self._kind, self.plain_dtype = "category", None
            return cells
        if len(words) == len(truths) == 2:
            self._kind = "boolean"
            return cells == truths["true"]
        return None

    def _check_numbers_do_not_follow(self, levels: pl.Series, around: Surroundings) -> None:
        """A column that starts with one word repeated may yet turn out to hold numbers."""
        is_settled = self._dtype == pl.String and not self._sole_level
        if is_settled or self._is_declared or around.source.typed:
            return
        word = self._sole_level or levels.drop_nulls()[0]
        others = (levels != word).arg_true()
        if self._sole_level and len(others) and kind_of_texts(levels[others]) == "number":
            raise DataError(
                f"{around.place(levels, others[0])}, which held only {word!r} before. Give "
                f"{option('blank', word)} if that means missing, or "
                f"{option('as_text', levels.name)} to read the column as categories."
            )
        self._sole_level = None if len(others) or any(map(str.isdigit, word)) else word

    def _numbers(self, texts: pl.Series, around: Surroundings) -> pl.Series:
        if self._drops_unit:
            self._unit = self._unit or notation.unit_of(texts.drop_nulls()[0])
            texts = texts.str.strip_suffix(self._unit or "").str.strip_chars_end()
        if self._mark != ",":
            plain = notation.plain_numbers(texts)
            is_plain = plain.null_count() == texts.null_count()
            if not (is_plain and plain.dtype == pl.Int64):
                self._mark = self._mark or self._decimal_mark(texts, around)
            if is_plain and self._mark != ",":
                if self.plain_dtype != pl.Float64 and not self._unit:
                    self.plain_dtype = plain.dtype
                return plain
        self.plain_dtype = None
        return notation.written_numbers(texts, self._mark or ".")

    def _decimal_mark(self, texts: pl.Series, around: Surroundings) -> str | None:
        if mark := _shown(notation.shown_mark, texts):
            return mark
        doubtful = texts.str.contains("^[^a-zA-Z]*[0-9][.,][0-9]{3}[^a-zA-Z]*$").fill_null(False)
        if not doubtful.any():
            return None
        index, elsewhere = doubtful.arg_true()[0], notation.shown_mark(around.texts)
        if "," in texts[index] or around.source.semicolons:
            mark = elsewhere
        else:
            mark = None if elsewhere == "," else "."
        if mark is None:
            raise DataError(
                f"{around.place(texts, index)}, which may be a fraction or thousands. Name the "
                f"decimal mark: {option('decimal', '.')} or --decimal ','."
            )
        return mark

    def _finish_numbers(self, values: pl.Series, typed: bool) -> pl.Series:
        if self._options.blank:
            codes = pl.Series(self._options.blank).cast(pl.Float64, strict=False).drop_nulls()
            values = values.set(values.cast(pl.Float64).is_in(codes.to_list()), None)
        if values.dtype != pl.Float64:
            return values
        # One quick sum rules out both NaN and a column of 12.0s, nearly always.
        total = float(values.sum())
        if math.isnan(total):
            values = values.fill_nan(None)
        if not typed and self._dtype != pl.Float64 and not total % 1 > 0:
            whole = values.cast(pl.Int64, strict=False)
            return whole if whole.cast(pl.Float64).equals(values) else values
        return values

    def _dates(self, texts: pl.Series, around: Surroundings) -> pl.Series:
        if self._day_first is None:
            self._day_first = _shown(notation.shown_order, texts)
        moments = notation.written_dates(texts, bool(self._day_first))
        if self._day_first is None and texts.str.contains(r"^[0-9]{1,2}[-/.][0-9]").any():
            self._day_first = notation.shown_order(around.texts)
            swapped = notation.written_dates(texts, True)
            doubtful = (moments != swapped).arg_true()
            if self._day_first is None and len(doubtful):
                raise DataError(
                    f"{around.place(texts, doubtful[0])}, which may have the day or the month "
                    f"first. Give {option('day_first', True)} or --month-first."
                )
            moments = swapped if self._day_first else moments
        return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments

    def _stray(self, texts: pl.Series, values: pl.Series, around: Surroundings) -> DataError:
        index = (values.is_null() & texts.is_not_null()).arg_true()[0]
        holder = "should hold" if self._is_declared else "otherwise holds"
        advice = f"Mend the cell, or give {option('blank', texts[index][:60])} if it means missing"
        if not self._is_declared:
            advice += f", or {option('as_text', texts.name)} to read the column as categories"
        if (unit := notation.unit_of(texts[index])) and not self._drops_unit:
            advice += f". To drop the unit {unit!r}, give {option('as_number', texts.name)}"
        elif index == 0 and around.is_first:
            advice += f". If the row holds units, give {option('skip_after_header', 1)}; "
            advice += f"if it is the header, --skip-top {around.chunk.rows[0] - 1}"
        elif around.chunk.share == 1 and index >= len(texts) - _FOOTER_ROWS:
            advice += f". If a footer starts here, give {option('skip_bottom', len(texts) - index)}"
        place, kind = around.place(texts, index), _PLURALS[str(self._kind)]
        return DataError(f"{place}, but the column {holder} {kind}. {advice}.")


def _shown(habit_of: Callable[[pl.Series], _Habit | None], texts: pl.Series) -> _Habit | None:
    habit = habit_of(texts.head(_SAMPLE))
    return habit_of(texts) if habit is None and len(texts) > _SAMPLE else habit


def _truths(texts: pl.Series, around: Surroundings) -> pl.Series:
    return texts.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)


def _without(texts: pl.Series, blanks: Set[str]) -> pl.Series:
    blank = texts.is_in(list(blanks))
    return texts.set(blank, None) if blank.any() else texts


def _tidy(texts: pl.Series, blanks: Set[str]) -> pl.Series:
    texts = texts.str.strip_chars()
    if (texts.str.len_bytes() != texts.str.len_chars()).any():
        texts = texts.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return _without(texts, blanks)


def _as_texts(values: pl.Series) -> pl.Series:
    texts = values.cast(pl.String)
    return texts.str.strip_suffix(".0") if values.dtype.is_float() else texts


def _standard(cells: pl.Series) -> pl.Series:
    """The cells in one of the few types that the reader gives."""
    dtype = cells.dtype
    if dtype in (pl.String, pl.Int64, pl.Float64, pl.Boolean, pl.Date, pl.Null):
        return cells
    if dtype.is_numeric():
        fits = dtype.is_integer() and cells.cast(pl.Int64, strict=False).count() == cells.count()
        return cells.cast(pl.Int64 if fits else pl.Float64)
    if dtype == pl.Datetime:
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None).dt.cast_time_unit("us")
    if dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if dtype.is_nested():
        raise DataError(
            f"Column {cells.name!r} holds lists or records, not single values. "
            f"Leave it out with {option('ignore', cells.name)}."
        )
    return cells.cast(pl.String)


def kind_of_texts(texts: pl.Series) -> Kind:
    """The kind that these texts, none blank, are meant to be: a few strays do not change it."""
    if not notation.plain_numbers(texts).has_nulls():
        return "category" if notation.would_lose_digits(texts.head(_HEAD).to_list()) else "number"
    if not texts.str.contains("[0-9]").any():
        truths = texts.str.to_lowercase().is_in(["true", "false"])
        return "boolean" if truths.all() else "category"
    dates = texts.str.contains(notation.DATE)
    # A spreadsheet shows a date that has lost its format as a count of days.
    if dates.any() and _are_the_rule(texts, dates | texts.str.contains("^[0-9]{5}$")):
        return "date"
    if _are_measurements(texts.head(_HEAD).to_list()):
        return "number"
    short = texts.set(texts.str.contains("[a-df-zA-DF-Z]"), None)
    if short.null_count() == len(short):
        return "category"
    numbers = notation.written_numbers(short, notation.shown_mark(short) or ".")
    return "number" if _are_the_rule(texts, numbers.is_not_null()) else "category"


def _are_measurements(texts: list[str]) -> bool:
    """Whether these are many different numbers, all with the same unit after them."""
    unit = notation.unit_of(texts[0])
    varied = unit is not None and len(set(texts)) > max(len(texts) / 4, 5)
    return varied and all(notation.unit_of(text) == unit for text in texts)


def _are_the_rule(texts: pl.Series, fit: pl.Series) -> bool:
    """Whether the texts that do not fit are rare, or are words among many that do fit."""
    share = fit.sum() / len(fit)
    if share == 0 or share >= 0.9:
        return share > 0
    strays = texts.filter(~fit).unique()
    if len(strays) <= _FEW_STRAYS:
        return share >= 0.5 or texts.filter(fit).n_unique() > 2 * len(strays)
    return share >= 0.5 and not strays.str.contains("[0-9]").any()


def kind_of_dtype(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "boolean" if dtype == pl.Boolean else "category"

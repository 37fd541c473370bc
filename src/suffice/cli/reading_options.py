"""The options of every command that reads a table."""

import csv
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from suffice.data.files.options import ReadOptions

_ROWS = {"type": click.IntRange(min=0), "metavar": "ROWS"}
_REPEATED = {"multiple": True}
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "--encoding": ("Encoding of a text file, such as gbk or windows-1252.", {"metavar": "NAME"}),
    "--separator": ("Character between cells, or 'tab'.", {"metavar": "CHARACTER"}),
    "--quotes/--no-quotes": ("Whether double quotes enclose cells.", {}),
    "--decimal": ("Decimal mark.", {"type": click.Choice([".", ","])}),
    "--header/--no-header": ("Whether the first row names the columns.", {}),
    "--names": ("Names for the columns, in order.", {"metavar": "A,B,..."}),
    "--rename-duplicates": ("Number repeated column names: x, x_2.", {"is_flag": True}),
    "--fill-short-rows": ("Take cells missing at a row's end as blank.", {"is_flag": True}),
    "--skip-top": ("Rows to leave out above the header.", _ROWS),
    "--skip-after-header": ("Rows to leave out below the header, such as units.", _ROWS),
    "--skip-bottom": ("Rows to leave out at the end, such as totals.", _ROWS),
    "--day-first/--month-first": ("How to read a date such as 01/02/2024.", {}),
    "--sheet": ("Sheet of a workbook, by name or counted from 1.", {"metavar": "SHEET"}),
    "--blank": ("One more spelling of a missing value.", {"metavar": "TEXT", **_REPEATED}),
    "--not-blank": ("Keep this, such as NA, as a real level.", {"metavar": "TEXT", **_REPEATED}),
    "--as-text": ("Read this column as categories.", {"metavar": "COLUMN", **_REPEATED}),
    "--as-number": ("Read this column as numbers.", {"metavar": "COLUMN", **_REPEATED}),
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options to a command, which gets them as one argument, `reading`."""

    @wraps(command)
    def with_reading(*arguments: Any, **given: Any) -> Any:
        chosen = {field.name: given.pop(field.name) for field in fields(ReadOptions)}
        chosen["names"] = next(csv.reader([chosen["names"] or ""]))
        reading = ReadOptions(**{key: value for key, value in chosen.items() if value is not None})
        return command(*arguments, reading=reading, **given)

    for flag, (purpose, settings) in reversed(_OPTIONS.items()):
        click.option(flag, default=None, help=purpose, **settings)(with_reading)
    return with_reading

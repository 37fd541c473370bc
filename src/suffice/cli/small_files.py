"""Costs and priors, each a mapping of names to mappings, from JSON, TOML or a table."""

import json
import tomllib
from pathlib import Path
from typing import Any

from suffice.conjugate.priors import Normal
from suffice.data.files import read_table
from suffice.data.files.options import BLANKS
from suffice.display import spelled
from suffice.errors import DataError


def read_mapping(path: str) -> dict[str, dict[str, Any]]:
    """A table gives the outer names in its first column and the inner ones in its header."""
    parse = {".json": json.loads, ".toml": tomllib.loads}.get(Path(path).suffix.lower())
    if parse is None:
        try:
            table = read_table(path, header=True, not_blank=BLANKS - {""})
        except DataError as error:
            raise DataError(
                f"{error} (Reading options apply to DATA only: mend this file.)"
            ) from None
        names = list(map(spelled, table[:, 0]))
        if len(set(names)) < len(names):
            raise DataError(f"{path}: A name in the first column is repeated.")
        return dict(zip(names, table[:, 1:].to_dicts(), strict=False))
    try:
        mapping = parse(Path(path).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: {error}.") from None
    if not (isinstance(mapping, dict) and all(isinstance(row, dict) for row in mapping.values())):
        raise DataError(
            f'{path}: Expected names that each hold numbers by name: {{"a": {{"b": 1}}}}.'
        )
    return mapping


def read_priors(path: str) -> dict[str | int, Normal]:
    if not Path(path).is_file():
        raise DataError(
            f"The prior must be auto, flat, ard or a file, and there is no file {path}."
        )
    priors: dict[str | int, Normal] = {}
    for name, given in read_mapping(path).items():
        belief = {key.lower(): value for key, value in given.items()}
        if not {"mean", "sd"} <= belief.keys():
            raise DataError(
                f"{path}: The prior on {name!r} needs a mean and an sd. A table has the "
                "columns name, mean and sd."
            )
        try:
            priors[name] = Normal(belief["mean"], belief["sd"])
        except DataError as error:
            raise DataError(f"{path}: The prior on {name!r} is not usable. {error}") from None
    return priors

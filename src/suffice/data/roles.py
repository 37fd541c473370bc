"""The one rule for what a column is, and the kinds by which a user overrules it."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, Literal

from suffice.data.names import find_names
from suffice.data.profiles import ColumnProfile, Profile
from suffice.data.schema import NUMERIC, ColumnType, Schema
from suffice.data.table import Names
from suffice.errors import DataError, listed, unknown

Role = Literal["blank", "number", "code", "numbering", "category", "text", "identifier", "lost"]
"""Codes are a few whole numbers that stand for states, and a numbering is a numeric identifier.
A category is lost if it only showed as one in a merge of models that had all left it out."""

Kinds = str | Mapping[Any, str] | None
"""One kind for all columns, or `{name: kind}`."""

COMMON_KINDS = ("number", "categorical", "ignore")
GRAPH_KINDS = ("gaussian", *COMMON_KINDS)
MOST_CODES = 10

_LEAST_IDENTIFIERS = 20
_MOSTLY_DISTINCT = 0.6
_KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uid)$|^id[\W_]|^unnamed)|[a-z]I[dD]$|编号")
_COUNTER_NAME = re.compile(
    r"(?i)^(?!.*(year|month|week|day|hour|step|period))"
    r"(\W*|row_?(names?|num|id)?|obs(ervation)?|case|record|serial|seq|idx|subject|patient|person"
    r"|participant|individual|respondent|(.*[\W_])?(number|num|no|nr)\.?|序号)$"
)
_REASONS = {
    "blank": "every cell is blank",
    "identifier": "most rows have a value of their own",
    "numbering": "such a column only numbers the rows, or groups of them",
    "lost": "it repeats like a category, but each saved part had taken it for identifiers",
    "text": "this model cannot use free text",
}


def role_of(profile: Profile, name: str, held: ColumnType, reads_text: bool = False) -> Role:
    """Of a column of this type. Where text is not read, text that repeats is a category."""
    column = profile.columns[name]
    if held in ("number", "code"):
        if are_codes(column):
            return "code"
        return "numbering" if _numbers_the_rows(profile, name) else "number"
    if held in ("blank", "boolean", "date"):
        return "blank" if held == "blank" else "code" if held == "boolean" else "number"
    many, rows = column.distinct >= _LEAST_IDENTIFIERS, profile.distinct_rows(name)
    distinct, wording = column.distinct > _MOSTLY_DISTINCT * rows, column.wording
    if wording.is_prose or (distinct and wording.words >= 2 and not wording.is_names):
        return "text" if reads_text or (many and column.distinct >= rows / 2) else "category"
    return "identifier" if many and distinct else "category"


def are_whole(column: ColumnProfile, most: int = MOST_CODES) -> bool:
    """Whether the column holds only whole numbers, and `most` distinct ones or fewer."""
    return isinstance(column.values, dict) and not column.fractions and column.distinct <= most


def are_codes(column: ColumnProfile) -> bool:
    """Whether its numbers name states: few, whole, and small or much repeated."""
    if not (isinstance(values := column.values, dict) and are_whole(column)):
        return False
    return 2 * len(values) <= sum(values.values()) or all(-3 <= value <= 3 for value in values)


@lru_cache(maxsize=16)
def named_like_identifiers(names: Names) -> frozenset[str]:
    """Values alone cannot tell a row number from a time step or a dose, so the name must."""
    return frozenset(name for name in names if _KEY_NAME.search(name) or _COUNTER_NAME.match(name))


def _numbers_the_rows(profile: Profile, name: str) -> bool:
    column = profile.columns[name]
    if column.fractions or column.distinct < _LEAST_IDENTIFIERS:
        return False
    least = 0.2 if _KEY_NAME.search(name) else _MOSTLY_DISTINCT
    named = bool(named_like_identifiers((name,)))
    return named and column.distinct > least * profile.distinct_rows(name)


def is_left_out(role: Role) -> bool:
    return role in _REASONS


def left_out_notes(roles: Mapping[str, Role]) -> list[str]:
    return [
        f"Left out {listed(names)}: {reason}."
        + (
            " To keep a column, fit with its kind given (columns= or --kind)."
            if role != "blank"
            else ""
        )
        for role, reason in _REASONS.items()
        if (names := [name for name in roles if roles[name] == role])
    ]


def checked_kinds(given: Any, allowed: Collection[str]) -> Any:
    """`Kinds`, with an array's columns by name."""
    if isinstance(given, Mapping):
        given = {key if isinstance(key, str) else f"x{key}": given[key] for key in given}
    elif not isinstance(given, str | None):
        raise DataError(f"Give columns as {{name: kind}}, not {given!r}.")
    for kind in given.values() if isinstance(given, dict) else [given]:
        if kind is not None and not (isinstance(kind, str) and kind in allowed):
            raise unknown("kind of column", kind, allowed)
    return given


def declared_kinds(kinds: Kinds, names: Names) -> dict[str, str]:
    """{column: kind} for the columns whose kind is not left to the rule."""
    if not isinstance(kinds, Mapping):
        return dict.fromkeys(names, kinds) if kinds else {}
    found = zip(find_names(kinds, names), kinds.values(), strict=True)
    return {name: kind for name, kind in found if kind}


def declared_types(kinds: Mapping[str, str], schema: Schema) -> dict[str, ColumnType]:
    """The types that these kinds give their columns. Any kind not named here is a number's."""
    types: dict[str, ColumnType] = {}
    for name, kind in kinds.items():
        held = schema.type_of[name]
        if kind in ("ignore", "text"):
            types[name] = "text" if kind == "text" else "ignored"
        elif kind not in ("categorical", "group"):
            types |= {} if held in NUMERIC else {name: "number"}
        elif held in ("number", "date"):
            types[name] = "code" if held == "number" else "category"
    return types

"""What all writers share."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from suffice.arrays import Floats
from suffice.errors import DataError
from suffice.models.networks import GaussianNode

Table = TypeVar("Table")
IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
REAL_NAME = "suffice_name"
"""The attribute that keeps a name where a format allows only identifiers."""


def all_discrete(tables: Collection[Table | GaussianNode], form: str) -> list[Table]:
    for one in tables:
        if isinstance(one, GaussianNode):
            fault = f"{form} cannot hold the continuous {one.name!r}"
            raise DataError(f"{fault}. Save as .net or .suffice.")
    return list(tables)  # type: ignore[arg-type]


def legal_names(names: Iterable[object], form: str, forbidden: str) -> list[str]:
    """As text, unless the pattern `forbidden` is found in one, or two would look the same."""
    texts = list(map(str, names))
    for text in texts:
        if found := re.search(forbidden, text):
            raise DataError(f"{form} cannot hold the {found[0]!r} in {text!r}. Save as .suffice.")
    if len(set(texts)) < len(texts):
        raise DataError(f"{form} holds names as text, which makes two of {texts} the same.")
    return texts


def identifiers(names: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """For formats that allow only identifiers: each name, or a stand-in like it."""
    names, taken = list(names), set(reserved)
    found = {name: name for name in names if IDENTIFIER.fullmatch(name) and name not in taken}
    taken.update(found)
    for at, name in enumerate(names):
        if name not in found:
            found[name] = f"n{at}_" + re.sub(r"[^A-Za-z0-9_]", "_", name)
            while found[name] in taken:
                found[name] += "_"
            taken.add(found[name])
    return found


def rows_of(table: Floats, separator: str = " ") -> Iterator[str]:
    """With as many digits as it takes to read back the same numbers."""
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1).tolist()
    return (separator.join(map(repr, row)) for row in rows)

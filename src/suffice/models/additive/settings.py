"""An additive model's options, checked once."""

from dataclasses import dataclass
from typing import Any

from suffice.data.names import find_names
from suffice.data.roles import COMMON_KINDS, Kinds, checked_kinds
from suffice.data.table import Names
from suffice.errors import DataError

KINDS = ("smooth", "linear", "group", *COMMON_KINDS)
MOST_COLUMNS = 500


@dataclass(frozen=True)
class AdditiveSettings:
    columns: Kinds = None
    interactions: Any = "auto"
    """Or None, or a list of pairs of columns."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", checked_kinds(self.columns, KINDS))
        if (given := self.interactions) is None or (isinstance(given, str) and given == "auto"):
            return
        listing = list(given) if isinstance(given, list | tuple | set) else [given]
        if not all(isinstance(p, list | tuple) and len(p) == 2 and p[0] != p[1] for p in listing):
            raise DataError(
                "interactions must be 'auto', None or a list of pairs of different columns, such "
                f"as [('area', 'town')], not {given!r}."
            )
        pairs = [tuple(one if isinstance(one, str) else f"x{one}" for one in p) for p in listing]
        object.__setattr__(self, "interactions", pairs)

    def pairs(self, names: Names) -> set[frozenset[str]] | None:
        """The stated pairs, spelled as in `names`; None leaves them to the evidence."""
        if self.interactions == "auto":
            return None
        return {frozenset(find_names(pair, names)) for pair in self.interactions or ()}

"""A classifier's options, checked once, and the columns that each statistic covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from suffice.data.roles import COMMON_KINDS, Kinds, checked_kinds, declared_kinds
from suffice.data.schema import Schema
from suffice.data.table import Names
from suffice.errors import DataError, unknown

BAGS = ("bernoulli", "counts", "complement")
"""Kinds whose columns are taken together as one matrix."""
KINDS = ("gaussian", "binned", "poisson", *BAGS, "text", *COMMON_KINDS)


class ColumnGroups(NamedTuple):
    """The names of the columns, by what is kept of them."""

    numbers: Names
    """Moments: these are gaussian, binned or poisson, or else inferred from the statistics."""
    binnable: Names
    """Those of `numbers` that have histograms too."""
    categories: Names
    texts: Names
    bags: dict[str, Names]


@dataclass(frozen=True)
class ClassifierSettings:
    columns: Kinds = None
    prior: str | float | None = "auto"
    class_prior: Any = None
    calibrate: bool = True

    def __post_init__(self) -> None:
        prior = self.prior
        object.__setattr__(self, "columns", checked_kinds(self.columns, KINDS))
        is_count = isinstance(prior, Real) and 0 <= float(prior) < np.inf
        if not (prior in ("auto", None) or is_count):
            raise DataError(f"The prior must be 'auto', None or a pseudo-count, not {prior!r}.")
        object.__setattr__(self, "class_prior", _checked_class_prior(self.class_prior))

    @property
    def pseudo_count(self) -> float | None:
        """None where the data sets it."""
        return None if self.prior == "auto" else float(self.prior or 0)

    def check_classes(self, classes: Sequence[Any]) -> None:
        """Refuse a class that the class prior has no probability for."""
        given = self.class_prior
        if isinstance(given, Mapping) and (missing := [c for c in classes if c not in given]):
            raise unknown("class prior for", missing[0], given)
        if given is not None and len(classes) > len(given):
            raise DataError(f"The class prior has {len(given)} numbers for {len(classes)} classes.")

    def declared(self, schema: Schema) -> dict[str, str]:
        """{column: kind} for the columns whose kind is not left to inference."""
        kinds = declared_kinds(self.columns, schema.names)
        return {name: kind for name, kind in kinds.items() if kind != "number"}

    def column_groups(self, schema: Schema) -> ColumnGroups:
        kind = self.columns or ("counts" if schema.sparse else None)
        if isinstance(kind, str) and kind in BAGS:
            return ColumnGroups((), (), (), (), {kind: schema.names})
        if kind == "gaussian":
            return ColumnGroups(schema.names, (), (), (), {})
        declared = self.declared(schema)
        number = "counts" if schema.sparse else "inferred"
        inferred = {"number": number, "date": number, "text": "text"}
        inferred |= {"category": "categorical", "boolean": "inferred"}
        filled = schema.columns(*schema.distinct_types - {"blank", "ignored", "withheld"})
        kinds = {name: declared.get(name) or inferred[schema.type_of[name]] for name in filled}

        def of(*wanted: str) -> Names:
            return tuple(name for name, kind in kinds.items() if kind in wanted)

        binnable = of("inferred", "binned")
        numbers = of("inferred", "binned", "gaussian", "poisson")
        bags = {bag: names for bag in BAGS if (names := of(bag))}
        return ColumnGroups(numbers, binnable, of("categorical"), of("text"), bags)


def _checked_class_prior(given: Any) -> Any:
    if given is None:
        return None
    try:
        values = list(map(float, given.values() if isinstance(given, Mapping) else given))
    except (TypeError, ValueError):
        values = []
    if not (values and min(values) >= 0 and abs(sum(values) - 1) < 1e-2):
        raise DataError(f"The class prior must be probabilities that sum to 1, not {given!r}.")
    return dict(zip(given, values, strict=True)) if isinstance(given, Mapping) else values

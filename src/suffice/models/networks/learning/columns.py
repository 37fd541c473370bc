"""Which columns hold a network's variables, and which of those are discrete.

Whole numbers are counted by state for as long as they might be discrete, since such counts turn
into moments exactly, and moments never turn back.
"""

import math
from dataclasses import replace

from suffice.data.profiles import Profile
from suffice.data.roles import MOST_CODES, are_codes, are_whole, declared_types
from suffice.data.schema import ColumnType, Schema
from suffice.data.table import Table
from suffice.errors import DataError, listed, note
from suffice.graph.dag import Dag
from suffice.models.networks.encoding import match_columns
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import CONTINUOUS

_MOST_FORCED_CODES = 100  # Whole numbers are states up to here, if they have a discrete child.
_MOST_UNDECIDED_CELLS, _MOST_DOUBTFUL_CELLS = 1 << 16, 1 << 22


def schema_of(table: Table, dag: Dag, settings: NetworkSettings) -> Schema:
    visible = [name for name in dag.nodes if name not in settings.hidden]
    found = match_columns(visible, table)
    missing = [name for name in visible if name not in found]
    if lacking := [name for name in missing if name not in settings.states or not found]:
        raise DataError(
            f"The data has no column {listed(lacking)}; it has {listed(table.names, 20)}. A "
            "variable that is never observed needs its number of states: hidden={name: 2}."
        )
    if missing:
        note(f"The data has no column {listed(missing)}, so it is learned as a hidden variable.")
    # In the table's order, and for an array with its other columns, since it is read by position.
    variables = {column: name for name, column in found.items()}
    kept = [column for column in table.names if column in variables or not table.named]
    schema = Schema.of(table.select({variables.get(column, column): column for column in kept}))
    schema = schema.retyped({name: "ignored" for name in schema.names if name not in found})
    return replace(as_declared(schema, schema.used, settings), named=True)


def as_declared(schema: Schema, names: tuple[str, ...], settings: NetworkSettings) -> Schema:
    """For columns whose type is new. Numbers of no stated kind start as codes."""
    kinds = {
        n: "categorical" for n in names if n in settings.states or schema.type_of[n] == "number"
    }
    types = declared_types(
        kinds | {n: k for n, k in settings.columns.items() if n in names}, schema
    )
    textual = (name for name in names if isinstance(settings.states.get(name, [0])[0], str))
    return schema.retyped(types | dict.fromkeys(textual, "category"))


def continuous_now(dag: Dag, schema: Schema, profile: Profile) -> dict[str, ColumnType]:
    """The columns that are kept as codes, but that the rows so far make continuous."""
    return _continuous(dag, schema, profile, for_good=False)


def continuous_for_good(dag: Dag, schema: Schema, profile: Profile) -> dict[str, ColumnType]:
    """Those that no further rows can make discrete, or that are too costly to leave undecided."""
    found, now = _continuous(dag, schema, profile, True), continuous_now(dag, schema, profile)
    sizes = {n: profile.columns[n].distinct for n in schema.columns("code") if n in profile.columns}
    for name in dag.nodes if sizes else ():
        family = [one for one in (*dag.parents(name), name) if one in sizes]
        for one in sorted(family, key=lambda n: (n not in now, -sizes[n])):
            cells = math.prod(sizes[n] for n in family if n not in found)
            # A parent may be discrete only because its child looks so for now.
            doubtful = name in sizes and sizes[one] > MOST_CODES and cells > _MOST_DOUBTFUL_CELLS
            if doubtful or (one in now and cells > _MOST_UNDECIDED_CELLS):
                found[one] = "number"
    return found


def _continuous(
    dag: Dag, schema: Schema, profile: Profile, for_good: bool
) -> dict[str, ColumnType]:
    found: dict[str, ColumnType] = {}
    for name in reversed(dag.order):
        if schema.type_of.get(name) == "code" and (column := profile.columns.get(name)):
            others = CONTINUOUS if for_good else (*CONTINUOUS, "blank")
            forced = any(
                child not in found and schema.type_of.get(child) not in others
                for child in dag.children(name)
            )
            possible = are_whole(column, _MOST_FORCED_CODES if forced else MOST_CODES)
            if not (possible and (forced or for_good or are_codes(column))):
                found[name] = "number"
    return found

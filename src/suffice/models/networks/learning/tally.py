"""A network's sufficient statistics: those of each variable with its parents."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import add, sub
from typing import Any

import numpy as np

from suffice.data.batches import Batch
from suffice.data.levels import BLANK, Categories, categorize
from suffice.data.table import Table
from suffice.errors import DataError
from suffice.graph.dag import Dag
from suffice.models.networks.encoding import state_codes
from suffice.models.networks.learning.families import Columns, Statistics, paired, weighted_rows
from suffice.models.networks.learning.grouped import GroupedMoments
from suffice.models.networks.learning.layout import Layout
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.variables import States
from suffice.statistics.counts import Counts
from suffice.statistics.labels import remainder, union


@dataclass(frozen=True, eq=False)
class Tally:
    layout: Layout
    margins: Statistics
    """Of each variable alone."""
    families: Statistics
    """Of each variable, last, with its parents; over the rows that hold them all."""
    weight: float
    gappy_rows: int
    """How many rows have a blank with an observed child, and so need EM."""
    gappy_variables: tuple[str, ...]

    def states(self, settings: NetworkSettings) -> dict[str, States]:
        """As declared, or else those that occur, sorted."""
        return {
            name: settings.states.get(name) or _sorted(self.margins[name].occupied().axes[0])
            for name in self.layout.discrete
        }

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.layout + other.layout,
            paired(add, self.margins, other.margins),
            paired(add, self.families, other.families),
            self.weight + other.weight,
            self.gappy_rows + other.gappy_rows,
            union(self.gappy_variables, other.gappy_variables),
        )

    def __sub__(self, other: Tally) -> Tally:
        return replace(
            self,
            weight=float(remainder(np.array(self.weight), np.array(other.weight))),
            margins=paired(sub, self.margins, other.margins),
            families=paired(sub, self.families, other.families),
        )

    def reordered(self, own: Dag, wanted: Dag) -> Tally:
        """For an equal graph that lists parents in another order."""
        families = dict(self.families)
        for name, family in self.families.items():
            order = [own.parents(name).index(parent) for parent in wanted.parents(name)]
            if order != sorted(order):
                is_axis = [parent in self.layout.discrete for parent in own.parents(name)]
                axes = [sum(is_axis[:at]) for at in order if is_axis[at]]
                columns = [at - sum(is_axis[:at]) for at in order if not is_axis[at]]
                families[name] = _transposed(family, axes, columns)
        return replace(self, families=families)

    def scaled(self, factor: float) -> Tally:
        margins = {name: one.scaled(factor) for name, one in self.margins.items()}
        families = {name: one.scaled(factor) for name, one in self.families.items()}
        return replace(self, margins=margins, families=families, weight=self.weight * factor)


def check_statistics(dag: Dag, layout: Layout, statistics: Statistics) -> None:
    """That each has the shape which the graph gives it, and usable numbers."""
    discrete = set(layout.discrete)
    for name in dag.nodes:
        one, family = statistics[name], (*dag.parents(name), name)
        columns = tuple(variable for variable in family if variable not in discrete)
        shape, width = tuple(map(len, one.axes)), len(columns)
        arrays = [one.values] if name in discrete else one.arrays
        shapes = [(*shape, *[width] * depth) for depth in (0, 0, 1, 2, 1)[: len(arrays)]]
        fits = len(shape) + width == len(family) and getattr(one, "columns", ()) == columns
        usable = all(np.isfinite(array).all() for array in arrays) and (arrays[0] >= 0).all()
        if not (fits and usable and [array.shape for array in arrays] == shapes):
            raise DataError(f"the statistics of {name!r} do not fit its graph")


def tally_of(dag: Dag, settings: NetworkSettings, layout: Layout, batch: Batch) -> Tally:
    table, _, weights, _ = weighted_rows(batch)
    categories = {name: _categories(table, name, layout, settings) for name in layout.discrete}
    continuous = tuple(name for name in dag.nodes if name not in categories)
    matrix = table.numbers(continuous)
    table.blanks(matrix, continuous)
    columns = Columns(categories, dict(zip(continuous, matrix.T, strict=True)), weights)
    gaps = columns.gaps(dag)
    return Tally(
        layout,
        margins={name: columns.statistic(name) for name in dag.nodes},
        families=columns.families(dag),
        weight=float(len(table) if weights is None else weights.sum()),
        gappy_rows=int(np.any(list(gaps.values()), axis=0).sum()),
        gappy_variables=tuple(name for name in dag.nodes if gaps[name].any()),
    )


def _categories(table: Table, name: str, layout: Layout, settings: NetworkSettings) -> Categories:
    if states := settings.states.get(name):
        if name not in layout.schema.type_of:
            return Categories(np.full(len(table), BLANK), states)
        return Categories(state_codes(table, name, states), states)
    if layout.schema.type_of[name] != "number":
        return table.categories(name, textual=layout.schema.type_of[name] != "boolean")
    numbers = table.numbers((name,))
    table.blanks(numbers, (name,))
    codes, levels = categorize(numbers[:, 0])
    if name not in settings.columns and not all(level.is_integer() for level in levels):
        raise DataError(
            f"{name!r} was taken as discrete for its few whole numbers, but now holds fractions. "
            f"Fit afresh with columns={{{name!r}: 'gaussian'}}."
        )
    return Categories(codes, tuple(int(level) if level.is_integer() else level for level in levels))


def _transposed(family: Any, axes: list[int], columns: list[int]) -> Counts | GroupedMoments:
    """Both lists give the order of parents; the variable itself stays last."""
    if isinstance(family, GroupedMoments):
        return family.transposed(axes, [*columns, len(columns)])
    axes = [*axes, len(axes)]
    return Counts(tuple(family.axes[axis] for axis in axes), family.values.transpose(axes))


def _sorted(labels: States) -> States:
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))

"""A network's sufficient statistics: those of each variable with its parents, its family."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.data.batches import Batch
from suffice.data.levels import BLANK, Categories, categorize
from suffice.data.schema import ColumnType, Schema
from suffice.data.table import Names, Table
from suffice.graph.dag import Dag
from suffice.models.networks.nodes import table_shape
from suffice.models.networks.variables import States, Variable
from suffice.statistics.counts import Counts
from suffice.statistics.labels import Keyed, remainder, union
from suffice.statistics.moments import Moments

CONTINUOUS: tuple[ColumnType, ...] = ("number", "date")
"""The types of the columns that are not counted by state."""


@dataclass(frozen=True, eq=False)
class Columns:
    """A batch's variables, as codes and numbers."""

    categories: dict[str, Categories]
    numbers: dict[str, Floats]
    weights: Floats | None

    def families(self, dag: Dag) -> Keyed:
        return Keyed({name: self.statistic(*dag.parents(name), name) for name in dag.nodes})

    def statistic(self, *names: str) -> Counts | Moments:
        """Over the rows that hold them all: with an axis for each that is discrete."""
        groups = [self.categories[name] for name in names if name in self.categories]
        table_shape(names[-1], [len(group.levels) for group in groups])
        if len(groups) == len(names):
            return Counts.of(groups, self.weights)
        continuous = tuple(name for name in names if name in self.numbers)
        values = np.array([self.numbers[name] for name in continuous]).T
        return Moments.by_group(groups, continuous, values, self.weights)

    def gaps(self, dag: Dag) -> dict[str, Booleans]:
        """For each variable, the rows where it is blank and one of its children is not.

        Only such a blank needs EM: any other drops out of its row's probability.
        """
        gaps = {name: np.zeros_like(blank) for name, blank in self._blanks.items()}
        for parent, child in dag.edges:
            gaps[parent] |= self._blanks[parent] & ~self._blanks[child]
        return gaps

    @cached_property
    def _blanks(self) -> dict[str, Booleans]:
        discrete = {name: codes == BLANK for name, (codes, _) in self.categories.items()}
        return discrete | {name: np.isnan(values) for name, values in self.numbers.items()}


@dataclass(frozen=True, eq=False)
class NetworkStatistics:
    dag: Dag
    """It gives each family's order: the parents, and then the variable."""
    continuous: frozenset[str]
    margins: Keyed
    """Of each variable alone."""
    families: Keyed
    weight: float
    em_rows: int = 0
    """How many rows have a blank with an observed child, and so need EM."""
    em_variables: Names = ()

    @classmethod
    def of(cls, dag: Dag, declared: Mapping[str, States], batch: Batch, schema: Schema) -> Self:
        table, continuous = batch.table, schema.columns(*CONTINUOUS)
        matrix = table.numbers(continuous)
        table.blanks(matrix, continuous)
        numbers = dict(zip(continuous, matrix.T, strict=True))
        discrete = (name for name in dag.nodes if name not in numbers)
        categories = {n: _categories(table, n, schema, declared.get(n)) for n in discrete}
        columns = Columns(categories, numbers, batch.weights)
        gaps, families = columns.gaps(dag), columns.families(dag)
        margins = {n: columns.statistic(n) if dag.parents(n) else families[n] for n in dag.nodes}
        return cls(
            *(dag, frozenset(continuous), Keyed(margins), families),
            weight=float(batch.row_weights().sum()),
            em_rows=int(np.any(list(gaps.values()), axis=0).sum()),
            em_variables=tuple(name for name in dag.nodes if gaps[name].any()),
        )

    def levels(self, column: str) -> States:
        labels = self.margins[column].occupied().axes[0]
        return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))

    def states(self, declared: Mapping[str, States]) -> dict[str, States]:
        """Of each discrete variable: as declared, or else those that occur."""
        discrete = (name for name in self.dag.nodes if name not in self.continuous)
        return {name: declared.get(name) or self.levels(name) for name in discrete}

    def under(self, schema: Schema) -> Self:
        return self._arranged(self.dag, frozenset(schema.columns(*CONTINUOUS)))

    def __add__(self, other: Self) -> Self:
        other = other._arranged(self.dag, self.continuous)
        margins, families = self.margins + other.margins, self.families + other.families
        weight = self.weight + other.weight
        gaps = self.em_rows + other.em_rows, union(self.em_variables, other.em_variables)
        return type(self)(self.dag, self.continuous, margins, families, weight, *gaps)

    def __sub__(self, other: Self) -> Self:
        weight = float(remainder(np.array(self.weight), np.array(other.weight)))
        other = other._arranged(self.dag, self.continuous)
        margins, families = (
            Keyed({name: one.pruned() for name, one in part.items()})
            for part in (self.margins - other.margins, self.families - other.families)
        )
        for family in (*margins.values(), *families.values()):
            if isinstance(family, Moments):
                family.require_digits()
        return replace(self, margins=margins, families=families, weight=weight)

    def scaled(self, factor: float) -> Self:
        margins, families = self.margins.scaled(factor), self.families.scaled(factor)
        return replace(self, margins=margins, families=families, weight=self.weight * factor)

    def _arranged(self, dag: Dag, continuous: frozenset[str]) -> Self:
        """For an equal graph that may list parents in another order, and more `continuous`."""
        if dag is self.dag and continuous == self.continuous:
            return self
        margins, families = Keyed(), Keyed()
        for name in dag.nodes:
            axes = [one for one in (*self.dag.parents(name), name) if one not in self.continuous]
            wanted = (*dag.parents(name), name)
            families[name] = _arranged(self.families[name], axes, wanted, continuous)
            own = [name] * (name not in self.continuous)
            margins[name] = _arranged(self.margins[name], own, (name,), continuous)
        return replace(self, dag=dag, continuous=continuous, margins=margins, families=families)


def weight_of(family: Counts | Moments) -> float:
    return float((family.values if isinstance(family, Counts) else family.weight).sum())


def _arranged(
    family: Counts | Moments, axes: list[str], wanted: Names, continuous: Collection[str]
) -> Counts | Moments:
    """An axis whose variable has turned out to be continuous becomes a column, exactly."""
    kept = [axes.index(name) for name in wanted if name not in continuous]
    if isinstance(family, Counts):
        if len(kept) == len(axes):
            return Counts(tuple(family.axes[at] for at in kept), family.values.transpose(kept))
        none = np.zeros((*family.values.shape, 0))
        family = Moments((), family.values, none, none[..., None][..., :0], none, none, family.axes)
    for at in set(range(len(axes))).difference(kept):
        values = np.array(family.axes[at], np.float64)[np.indices(family.weight.shape)[at]]
        family = family.with_constants((axes[at],), values[..., None])
    return family.pooled(kept).over(tuple(name for name in wanted if name in continuous))


def _categories(table: Table, name: str, schema: Schema, states: States | None) -> Categories:
    held = schema.type_of.get(name)
    if states:
        blank = np.full(len(table), BLANK)
        return Categories(Variable(name, states).encode(table, name) if held else blank, states)
    if held != "code":
        return table.categories(name, textual=held != "boolean")
    numbers = table.numbers((name,))
    table.blanks(numbers, (name,))
    codes, levels = categorize(numbers[:, 0])
    return Categories(codes, tuple(int(level) if level.is_integer() else level for level in levels))

"""A batch's columns, and the statistics of each variable with its parents."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.data.batches import Batch
from suffice.data.levels import BLANK, Categories
from suffice.graph.dag import Dag
from suffice.models.networks.learning.grouped import GroupedMoments
from suffice.models.networks.nodes import table_shape
from suffice.statistics.counts import Counts

Statistics = dict[str, Any]
"""For each variable, `Counts` if it is discrete and `GroupedMoments` if not."""


@dataclass(frozen=True, eq=False)
class Columns:
    categories: dict[str, Categories]
    numbers: dict[str, Floats]
    weights: Floats | None

    def families(self, dag: Dag) -> Statistics:
        """Of each variable, last, with its parents; over the rows that hold them all."""
        return {name: self.statistic(*dag.parents(name), name) for name in dag.nodes}

    def statistic(self, *names: str) -> Counts | GroupedMoments:
        groups = [self.categories[name] for name in names if name in self.categories]
        table_shape(names[-1], [len(group.levels) for group in groups])
        if len(groups) == len(names):
            return Counts.of(groups, self.weights)
        continuous = tuple(name for name in names if name in self.numbers)
        values = np.array([self.numbers[name] for name in continuous]).T
        return GroupedMoments.of(groups, continuous, values, self.weights)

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


def paired(combine: Callable[[Any, Any], Any], one: Statistics, two: Statistics) -> Statistics:
    """A variable that only one of them has keeps its statistic."""
    return one | two | {name: combine(one[name], two[name]) for name in one.keys() & two.keys()}


def weight_of(family: Counts | GroupedMoments) -> float:
    return float((family.values if isinstance(family, Counts) else family.weights).sum())


def weighted_rows(batch: Batch) -> Batch:
    """Without the rows of weight zero."""
    if batch.weights is None or batch.weights.all():
        return batch
    return batch.take(np.flatnonzero(batch.weights))

"""The factor graph: any product of non-negative tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from suffice.display import Description
from suffice.errors import DataError
from suffice.graph.dag import Dag, as_names
from suffice.models.networks.description import describe_factors
from suffice.models.networks.nodes import (
    Factor,
    Node,
    checked_node,
    checked_numbers,
    states_of,
    table_shape,
)
from suffice.models.networks.queries import exact
from suffice.models.networks.queries.compiled import Compiled, Values
from suffice.models.networks.queries.model import GraphicalModel
from suffice.models.networks.tables import in_order, keyed_entries
from suffice.models.networks.variables import States, Variable, checked_states


class FactorGraph(GraphicalModel):
    """A distribution in proportion to a product of factors.

    Each factor is a pair `(variables, table)`. A table is an array with one axis for each variable,
    or is keyed by states: `{("on", "on"): 3, ...}`. `states` names the states along the arrays'
    axes, which are otherwise 0, 1, 2 and so on.
    """

    def __init__(
        self,
        factors: Iterable[Any] | Mapping[Any, Any],
        states: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        pairs = list(map(_pair, factors.items() if isinstance(factors, Mapping) else factors))
        known = {str(name): checked_states(name, own) for name, own in (states or {}).items()}
        for names, table in sorted(pairs, key=lambda pair: not isinstance(pair[1], Mapping)):
            if not all(name in known for name in names):
                for name, own in zip(names, _states_in(names, table), strict=True):
                    known.setdefault(name, checked_states(name, own))
        self._states = known
        self._factors = tuple(_factor(*pair, known) for pair in pairs)
        self._nodes: tuple[Node, ...] = ()

    @classmethod
    def from_nodes(cls, nodes: Sequence[Node]) -> FactorGraph:
        """With a factor for each node of a network."""
        graph = cls((), states := states_of(nodes))
        graph._nodes = tuple(checked_node(node, states) for node in nodes)
        return graph

    @property
    def factors(self) -> tuple[Factor | Node, ...]:
        """Each has `variables`; all but a network's Gaussian nodes have a `table`."""
        return self._factors or self._nodes

    @cached_property
    def compiled(self) -> Compiled:
        if not self._nodes:
            return Compiled.of_factors(self._states, self._factors)
        nodes = {node.name: node for node in self._nodes}
        edges = [(parent, node.name) for node in nodes.values() for parent in node.parents]
        return replace(Compiled.of_nodes(nodes, Dag(edges, nodes)), dag=None)

    def log_partition(self, evidence: Values = None, likelihood: Values = None) -> float:
        """The natural log of the product, summed over all assignments that fit the evidence."""
        return exact.log_total(self.compiled, self.compiled.evidence(evidence, None, likelihood))

    def describe(self) -> Description:
        return describe_factors(self._states, self.factors)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}


def _pair(factor: Any) -> tuple[tuple[str, ...], Any]:
    try:
        names, table = (factor.variables, factor.table) if hasattr(factor, "table") else factor
    except (TypeError, ValueError):
        raise DataError(f"A factor is a pair (variables, table), not {factor!r}.") from None
    names = tuple(map(str, as_names(names)))
    if len(set(names)) < len(names):
        raise DataError(f"The factor on {names!r} names a variable twice.")
    return names, table


def _states_in(names: tuple[str, ...], table: Any) -> list[Iterable[Any]]:
    if isinstance(table, Mapping):
        keys = [key for key, _ in keyed_entries(f"The factor on {names!r}", table, len(names))]
        return [dict.fromkeys(key[axis] for key in keys) for axis in range(len(names))]
    shape = np.shape(np.array(table, object) if isinstance(table, list | tuple) else table)
    if len(shape) != len(names):
        raise DataError(
            f"The factor on {names!r} needs {len(names)} axes, but has the shape {shape}."
        )
    return [range(size) for size in shape]


def _factor(names: tuple[str, ...], table: Any, states: Mapping[str, States]) -> Factor:
    what = f"The factor on {names!r}"
    shape = table_shape(names, [len(states[name]) for name in names])
    if isinstance(table, Mapping):
        entries = in_order(what, table, [Variable(name, states[name]) for name in names])
        table = checked_numbers(what, entries, (len(entries),)).reshape(shape)
    return Factor(names, checked_numbers(what, table, shape))

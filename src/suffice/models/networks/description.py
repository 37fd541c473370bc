"""A network or a factor graph in words and tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.display import Description, row_count
from suffice.errors import listed, shortened
from suffice.models.networks.model import Network
from suffice.models.networks.nodes import DiscreteNode, Factor, Node
from suffice.models.networks.variables import States

if TYPE_CHECKING:
    import polars as pl


def describe_network(model: Network) -> Description:
    dag, states = model.dag, model.states
    facts: dict[str, Any] = {"edges": len(dag.edges)}
    notes = [] if model.has_tables else ["It has no tables yet."]
    if model.stored:
        rows = row_count(model.stored.statistics.weight)
        facts |= {"rows": rows, "prior": model.settings.prior or "none"}
    if model.em:
        facts["EM iterations"] = len(model.em.objective)
    if dag.undirected:
        notes.append(f"The data cannot direct {listed(f'{a} -> {b}' for a, b in dag.undirected)}.")
    other = "continuous" if model.has_tables else None
    table: dict[str, list[Any]] = {
        "variable": list(dag.nodes),
        "states": [_Names(states[name]) if name in states else other for name in dag.nodes],
        "parents": [_Names(dag.parents(name)) for name in dag.nodes],
    }
    return Description("Bayesian network", facts, {"variables": table}, notes)


def describe_factors(states: Mapping[str, States], factors: Sequence[Factor | Node]) -> Description:
    names = {*states, *(name for factor in factors for name in factor.variables)}
    table: dict[str, list[Any]] = {
        "factor": list(range(len(factors))),
        "variables": [_Names(factor.variables) for factor in factors],
    }
    return Description("Factor graph", {"variables": len(names)}, {"factors": table}, [])


def node_table(node: Node, states: Mapping[str, States]) -> pl.DataFrame:
    """A node's numbers, with one row for each setting of its discrete parents."""
    import polars as pl

    if isinstance(node, DiscreteNode):
        parents, headings = node.parents, [f"p_{state}" for state in node.states]
        numbers = list(node.table.reshape(-1, len(node.states)).T)
    else:
        parents, slopes = node.discrete_parents, np.moveaxis(node.slopes, -1, 0)
        headings = ["intercept", *(f"slope_{name}" for name in node.continuous_parents), "sd"]
        numbers = [part.ravel() for part in (node.intercepts, *slopes, node.sds)]
    settings = zip(*product(*(states[parent] for parent in parents)), strict=True)
    columns: dict[str, Any] = dict(zip(parents, settings, strict=True))
    for heading, column in zip(headings, numbers, strict=True):
        while heading in columns:
            heading += "_"
        columns[heading] = column
    return pl.DataFrame(columns, strict=False)


class _Names(list[Any]):
    """A whole list for a program, which a person sees cut short."""

    def __str__(self) -> str:
        first, more = shortened(self, 6, slack=2)
        return ", ".join(map(str, first + more))

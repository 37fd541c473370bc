"""What the user and the types of the variables say about the edges."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from suffice.arrays import Booleans
from suffice.errors import DataError
from suffice.graph.dag import Dag, Edge
from suffice.models.networks.nodes import continuous_parent
from suffice.structure.observations import Observations
from suffice.structure.scores import Set, set_of


@dataclass(frozen=True, eq=False)
class Constraints:
    required: list[Set]
    """Each variable's required parents."""
    allowed: Booleans
    """(children, parents) the other edges that a search may add."""
    most_parents: int
    order: list[int]
    """The variables, with the discrete ones first and each after its required parents."""

    @classmethod
    def of(
        cls, data: Observations, required: Dag, forbidden: Iterable[Edge], max_parents: int | None
    ) -> Self:
        number = {name: at for at, name in enumerate(data.names)}
        allowed = np.outer(data.varies, data.varies)
        np.fill_diagonal(allowed, False)
        allowed[: data.discrete, data.discrete :] = False
        for parent, child in forbidden:
            if (parent, child) in required.edges:
                raise DataError(f"The edge {parent!r} -> {child!r} is both required and forbidden.")
            if parent in number and child in number:
                allowed[number[child], number[parent]] = False
        for parent, child in required.edges:
            if number[child] < data.discrete <= number[parent]:
                raise continuous_parent(child, parent)
            allowed[number[child], number[parent]] = False
        dag = Dag(sorted(required.edges), data.names)
        parents = [set_of(map(number.__getitem__, dag.parents(name))) for name in data.names]
        order = sorted(map(number.__getitem__, dag.order), key=lambda v: v >= data.discrete)
        return cls(parents, allowed, _parent_limit(max_parents, dag), order)


def _parent_limit(max_parents: int | None, required: Dag) -> int:
    if max_parents is None:
        return len(required.nodes)
    if not isinstance(max_parents, Integral) or max_parents < 0:
        raise DataError(f"max_parents must be a whole number, 0 or more, not {max_parents!r}.")
    for name in required.nodes:
        if (count := len(required.parents(name))) > max_parents:
            raise DataError(
                f"{name!r} has {count} required parents, but max_parents is {max_parents}."
            )
    return max_parents

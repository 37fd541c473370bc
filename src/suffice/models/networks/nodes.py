"""The numbers of a model: one node for each variable of a network, or free factors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.errors import DataError, TooLarge
from suffice.models.networks.variables import States, checked_states

MOST_CELLS = 1 << 26
MOST_PARENTS = 60
ROUNDING = 0.0101
"""How far from 1 the sum of a row may be, so that thirds written as 0.33 pass."""


@dataclass(frozen=True, eq=False)
class DiscreteNode:
    name: str
    states: States
    parents: tuple[str, ...]
    table: Floats
    """(*parents, states)"""

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.parents, self.name)


@dataclass(frozen=True, eq=False)
class GaussianNode:
    """A regression on its continuous parents, for each setting of its discrete ones."""

    name: str
    discrete_parents: tuple[str, ...]
    continuous_parents: tuple[str, ...]
    intercepts: Floats
    """(*discrete parents)"""
    slopes: Floats
    """(*discrete parents, continuous parents)"""
    sds: Floats
    """(*discrete parents)"""

    @property
    def parents(self) -> tuple[str, ...]:
        return self.discrete_parents + self.continuous_parents

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.parents, self.name)


@dataclass(frozen=True, eq=False)
class Factor:
    variables: tuple[str, ...]
    table: Floats
    """One axis for each variable."""


Node = DiscreteNode | GaussianNode


def states_of(nodes: Sequence[Node]) -> dict[str, States]:
    return {node.name: node.states for node in nodes if isinstance(node, DiscreteNode)}


def table_shape(name: object, sizes: Sequence[int]) -> tuple[int, ...]:
    """The shape of a table, if it is within the limits. Call this before allocating."""
    if len(sizes) > MOST_PARENTS + 1:
        raise TooLarge(f"{name!r} has {len(sizes) - 1:,} parents; the limit is {MOST_PARENTS}.")
    if prod(sizes) > MOST_CELLS:
        raise TooLarge(
            f"The table of {name!r} would have {float(min(prod(sizes), 10**300)):.3g} cells, and "
            f"the limit is {MOST_CELLS:,}. Give it fewer parents, or fewer states."
        )
    return tuple(sizes)


def checked_node(node: Node, states: Mapping[str, States]) -> Node:
    """A read-only copy with valid numbers, its rows scaled to sum to exactly one."""
    if len(set(node.variables)) < len(node.variables):
        raise DataError(f"{node.name!r} has the same parent twice, or is its own parent.")
    if isinstance(node, GaussianNode):
        return _checked_gaussian(node, states)
    own = checked_states(node.name, node.states)
    shape = (*parent_sizes(node.name, node.parents, states), len(own))
    table_shape(node.name, shape)
    table = checked_numbers(f"The table of {node.name!r}", node.table, shape)
    sums = table @ np.ones(len(own))
    errors = np.abs(sums - 1)
    if (worst := errors.max()) > ROUNDING:
        wrong = errors > ROUNDING
        raise bad_sum(node.name, first_setting(wrong, node.parents, states), sums[wrong].flat[0])
    if worst > 1e-13:
        table = _frozen(table / sums[..., None])
    return DiscreteNode(node.name, own, tuple(node.parents), table)


def checked_numbers(what: str, given: object, shape: tuple[int, ...], least: float = 0) -> Floats:
    try:
        numbers = np.array(given, np.float64, order="C")
    except (TypeError, ValueError):
        raise DataError(f"{what} must be numbers, in rows of one length.") from None
    if numbers.shape != shape:
        raise DataError(f"{what} has the shape {numbers.shape}, but needs {shape}.")
    if not (usable := np.isfinite(numbers) & (numbers >= least)).all():
        raise DataError(f"{what} cannot hold {numbers[~usable].flat[0]}.")
    return _frozen(numbers)


def continuous_parent(name: str, parent: str) -> DataError:
    return DataError(
        f"{name!r} is discrete, so its parent {parent!r} cannot be continuous: exact answers need "
        f"the arrow the other way round, or {parent!r} cut into categories."
    )


def bad_sum(name: str, given: str, total: float) -> DataError:
    return DataError(f"The probabilities of {name!r}{given} sum to {total:.6g}, not 1.")


def given_text(parents: Iterable[str], setting: Iterable[object]) -> str:
    """` given a = 'x', b = 'y'`, or nothing where there are no parents."""
    pairs = [f"{parent} = {state!r}" for parent, state in zip(parents, setting, strict=True)]
    return " given " + ", ".join(pairs) if pairs else ""


def _checked_gaussian(node: GaussianNode, states: Mapping[str, States]) -> GaussianNode:
    if discrete := [name for name in node.continuous_parents if name in states]:
        raise DataError(f"{node.name!r} has a slope on {discrete[0]!r}, which is discrete.")
    shape = parent_sizes(node.name, node.discrete_parents, states)
    slopes_shape = table_shape(node.name, (*shape, len(node.continuous_parents)))
    return replace(
        node,
        discrete_parents=tuple(node.discrete_parents),
        continuous_parents=tuple(node.continuous_parents),
        intercepts=checked_numbers(f"The mean of {node.name!r}", node.intercepts, shape, -np.inf),
        slopes=checked_numbers(f"A slope of {node.name!r}", node.slopes, slopes_shape, -np.inf),
        sds=checked_numbers(f"The standard deviation of {node.name!r}", node.sds, shape),
    )


def parent_sizes(
    name: str, parents: Sequence[str], states: Mapping[str, States]
) -> tuple[int, ...]:
    for parent in parents:
        if parent not in states:
            raise continuous_parent(name, parent)
    return tuple(len(states[parent]) for parent in parents)


def first_setting(wrong: Booleans, parents: Sequence[str], states: Mapping[str, States]) -> str:
    """`given_text` for the first setting of the parents that is marked as wrong."""
    codes = np.unravel_index(wrong.argmax(), wrong.shape)
    return given_text(parents, [states[p][code] for p, code in zip(parents, codes, strict=True)])


def _frozen(numbers: Floats) -> Floats:
    numbers.flags.writeable = False
    return numbers

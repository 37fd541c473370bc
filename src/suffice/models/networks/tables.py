"""Tables as people type them, keyed by the names of states."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.errors import DataError, listed, unknown
from suffice.graph.dag import Dag, as_names
from suffice.models.networks.nodes import (
    DiscreteNode,
    Factor,
    GaussianNode,
    Node,
    checked_numbers,
    continuous_parent,
    given_text,
    table_shape,
)
from suffice.models.networks.variables import States, Variable, checked_states

_PRESENT = ("yes", "true", "1", "present", "on")


@dataclass(frozen=True)
class Gaussian:
    """A continuous variable: `mean`, plus each continuous parent times its slope, plus noise."""

    mean: float = 0.0
    sd: float = 1.0
    slopes: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class NoisyOr:
    """Noisy-OR (Pearl, 1988): each present cause independently brings the effect, by its chance.

    A cause is a parent's name, where the parent has a state such as "yes" or True, or else a pair
    `(parent, state)`. `leak` is the chance of the effect with no cause. `states` names the effect
    when present, then when absent.
    """

    causes: Mapping[Any, float]
    leak: float = 0.0
    states: tuple[Any, Any] = ("yes", "no")


def typed_nodes(dag: Dag, tables: Mapping[str, Any], declared: Mapping[str, States]) -> list[Node]:
    """A node for each variable of the graph, not yet checked."""
    if missing := [name for name in dag.nodes if name not in tables]:
        raise DataError(f"There is no table for {listed(missing)}.")
    variables: dict[str, Variable] = {}
    nodes: dict[str, Node] = {}
    for name in dag.order:
        parents = [variables[parent] for parent in dag.parents(name)]
        node = nodes[name] = _node(name, parents, tables[name], declared.get(name))
        states = checked_states(name, node.states) if isinstance(node, DiscreteNode) else ()
        variables[name] = Variable(name, states)
    return [nodes[name] for name in dag.nodes]


def typed_factors(
    factors: Iterable[Any], states: Mapping[str, Sequence[Any]]
) -> tuple[dict[str, States], tuple[Factor, ...]]:
    """The states of every variable, and the factors, all checked."""
    pairs = list(map(_pair, factors.items() if isinstance(factors, Mapping) else factors))
    known = {str(name): checked_states(name, own) for name, own in states.items()}
    for names, table in sorted(pairs, key=lambda pair: not isinstance(pair[1], Mapping)):
        if not all(name in known for name in names):
            for name, own in zip(names, _states_in(names, table), strict=True):
                known.setdefault(name, checked_states(name, own))
    return known, tuple(_factor(*pair, known) for pair in pairs)


def _keyed_entries(what: str, table: Any, depth: int) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The entries under `depth` states, which may be nested keys, tuples, or both."""
    if depth == 0:
        yield (), table
        return
    if not isinstance(table, Mapping):
        raise DataError(f"{what} needs one more level of keys where it has {table!r}.")
    for key, inner in table.items():
        states = key if isinstance(key, tuple) else (key,)
        if not 0 < len(states) <= depth:
            raise DataError(f"{what} has the key {key!r}, but takes {depth} state(s) there.")
        for rest, entry in _keyed_entries(what, inner, depth - len(states)):
            yield states + rest, entry


def in_order(what: str, table: Any, variables: Sequence[Variable]) -> list[Any]:
    """One entry for each setting of the variables, the last of them changing fastest."""
    found = {}
    for states, entry in _keyed_entries(what, table, len(variables)):
        codes = tuple(map(Variable.code, variables, states))
        if codes in found:
            raise DataError(f"{what} has the key {states!r} twice.")
        found[codes] = entry
    entries = []
    for codes in product(*(range(len(variable.states)) for variable in variables)):
        if codes not in found:
            setting = {v.name: v.states[code] for v, code in zip(variables, codes, strict=True)}
            raise DataError(f"{what} has nothing{given_text(setting, setting.values())}.")
        entries.append(found[codes])
    return entries


def _node(name: str, parents: list[Variable], table: Any, states: States | None) -> Node:
    innermost = table
    while isinstance(innermost, Mapping) and innermost:
        innermost = next(iter(innermost.values()))
    if isinstance(innermost, Gaussian):
        return _gaussian(name, parents, table)
    for parent in parents:
        if not parent.states:
            raise continuous_parent(name, parent.name)
    names, shape = tuple(p.name for p in parents), [len(p.states) for p in parents]
    table_shape(name, [*shape, 2])
    if isinstance(table, NoisyOr):
        return DiscreteNode(name, tuple(table.states), names, _noisy_or(name, parents, table))
    if not isinstance(table, Mapping):
        return DiscreteNode(name, states or _numbered(name, table), names, table)

    what = f"The table of {name!r}" + (f" (keyed by {', '.join(map(str, names))})" if names else "")
    rows = in_order(what, table, parents)
    if not states:
        keyed = [state for row in rows if isinstance(row, Mapping) for state in row]
        states = tuple(dict.fromkeys(keyed)) or _numbered(name, rows[0])
    own = Variable(name, checked_states(name, states))
    numbers = [checked_numbers(what, _row(row, own), (len(states),)) for row in rows]
    return DiscreteNode(name, states, names, np.reshape(numbers, (*shape, len(states))))


def _row(row: Any, variable: Variable) -> Any:
    """A state that a row leaves out has probability zero."""
    if not isinstance(row, Mapping):
        return row
    by_code = {variable.code(state): chance for state, chance in row.items()}
    return [by_code.get(code, 0) for code in range(len(variable.states))]


def _numbered(name: str, table: Any) -> States:
    try:
        return tuple(range(np.shape(table)[-1]))
    except (IndexError, ValueError):
        raise DataError(
            f"The table of {name!r} needs rows of one length, such as {{'yes': 0.2, 'no': 0.8}}, "
            f"or a Gaussian or NoisyOr. It has {table!r}."
        ) from None


def _gaussian(name: str, parents: list[Variable], table: Any) -> GaussianNode:
    discrete = [parent for parent in parents if parent.states]
    continuous = tuple(parent.name for parent in parents if not parent.states)
    shape = table_shape(name, [len(parent.states) for parent in discrete])
    entries = in_order(f"The table of {name!r}", table, discrete)
    for entry in entries:
        if not isinstance(entry, Gaussian):
            raise DataError(f"Every entry for {name!r} must be a Gaussian, not {entry!r}.")
        if set(entry.slopes) != set(continuous):
            raise DataError(
                f"{name!r} needs a slope for each continuous parent "
                f"({listed(continuous) or 'none'}), but has slopes for "
                f"{listed(entry.slopes) or 'none'}."
            )

    slopes = [[entry.slopes[parent] for parent in continuous] for entry in entries]
    return GaussianNode(
        name,
        tuple(parent.name for parent in discrete),
        continuous,
        intercepts=np.reshape([entry.mean for entry in entries], shape),
        slopes=np.reshape(slopes, (*shape, len(continuous))),
        sds=np.reshape([entry.sd for entry in entries], shape),
    )


def _noisy_or(name: str, parents: list[Variable], gate: NoisyOr) -> Floats:
    given = [gate.leak, *gate.causes.values()]
    chances = checked_numbers(f"The noisy-OR {name!r}", given, (len(given),))
    if chances.max() > 1:
        raise DataError(f"The noisy-OR {name!r} has the chance {chances.max()}, which is above 1.")
    by_name = {parent.name: parent for parent in parents}
    failures = {parent.name: np.ones(len(parent.states)) for parent in parents}
    unused = dict(by_name)
    for cause, chance in zip(gate.causes, chances[1:], strict=True):
        parent, *state = cause if isinstance(cause, tuple) else (cause,)
        if parent not in by_name:
            raise unknown(f"parent of {name!r} called", parent, by_name)
        code = by_name[parent].code(*state) if state else _present(by_name[parent])
        failures[parent][code] = 1 - chance
        unused.pop(parent, None)
    if unused:
        raise DataError(f"The noisy-OR {name!r} has no chance for its parent {listed(unused)}.")
    absent = np.array(1 - chances[0])
    for failure in failures.values():
        absent = np.multiply.outer(absent, failure)
    return np.stack([1 - absent, absent], axis=-1)


def _present(cause: Variable) -> int:
    codes = [code for code, state in enumerate(cause.states) if str(state).lower() in _PRESENT]
    if len(codes) != 1 or len(cause.states) != 2:
        raise DataError(
            f"Say which state of {cause.name!r} is the cause, with a key such as "
            f"{(cause.name, cause.states[0])!r}."
        )
    return codes[0]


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
        keys = [key for key, _ in _keyed_entries(f"The factor on {names!r}", table, len(names))]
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

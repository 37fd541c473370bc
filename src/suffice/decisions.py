"""Bayesian decisions: the action with the least expected cost."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from suffice.arrays import Array, Floats
from suffice.data.levels import UNSEEN, Levels
from suffice.errors import DataError, listed, unknown

Costs = Mapping[Any, Mapping[Any, Any]]
"""`{action: {true label: cost}}`. A cost is one number, or one number for each row."""


def expected_costs(probabilities: Floats, labels: Sequence[Any], costs: Costs) -> Floats:
    """(rows, labels) probabilities to (rows, actions) costs, with actions in the order given."""
    if not isinstance(costs, Mapping) or not costs:
        raise DataError("Give costs as {action: {true label: cost}}, with at least one action.")
    expected, levels = np.zeros((len(costs), len(probabilities))), Levels("label", labels)
    for total, (action, by_label) in zip(expected, costs.items(), strict=True):
        for position, cost in _by_position(action, by_label, levels).items():
            total += probabilities[:, position] * _checked(cost, action, len(probabilities))
    return expected.T


def decide(probabilities: Floats, labels: Sequence[Any], costs: Costs) -> Array:
    """The cheapest action for each row; of equal ones, the first."""
    cheapest = expected_costs(probabilities, labels, costs).argmin(axis=1)
    one_type = len({type(action) for action in costs}) == 1
    return np.array(list(costs), dtype=None if one_type else object)[cheapest]


def _by_position(action: Any, by_label: Any, labels: Levels) -> dict[int, Any]:
    if not isinstance(by_label, Mapping):
        raise DataError(f"Give the costs of {action!r} as {{true label: cost}}.")
    found = {}
    for label, cost in by_label.items():
        if (code := labels.code(label)) == UNSEEN:
            raise unknown("label", label, labels)
        if code in found:
            raise DataError(f"The action {action!r} has two costs for {label!r}.")
        found[code] = cost
    if missing := [label for at, label in enumerate(labels) if at not in found]:
        raise DataError(
            f"The action {action!r} has no cost for {listed(missing)}. Write 0 where it is free."
        )
    return found


def _checked(cost: Any, action: Any, rows: int) -> Floats:
    try:
        values = np.asarray(cost, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"A cost of {action!r} is {cost!r}, which is not a number.") from None
    if values.shape not in ((), (rows,)):
        raise DataError(f"{action!r} has {values.size:,} costs for {rows:,} rows.")
    if not np.isfinite(values).all():
        raise DataError(f"A cost of {action!r} is blank or infinite.")
    return values

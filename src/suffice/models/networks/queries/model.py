"""The questions that networks and factor graphs both answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from suffice import decisions
from suffice.arrays import Array, Floats, Frame, Seed
from suffice.conjugate.student import checked_level
from suffice.display import Description, html_picture
from suffice.errors import DataError, listed, note
from suffice.graph.dag import OneOrMany
from suffice.inference.planning import Cost
from suffice.models.networks.answers import Marginals
from suffice.models.networks.queries import exact
from suffice.models.networks.queries.compiled import Compiled, Values
from suffice.models.networks.queries.estimates import estimated
from suffice.models.networks.queries.rows import Rows, over_rows
from suffice.models.networks.variables import States


class GraphicalModel(ABC):
    """`evidence` is `{variable: state or number}`, and `do` the same for values that are imposed.

    `likelihood` is `{variable: {state: weight}}`: how well each state explains something seen.
    Impossible evidence raises `ImpossibleEvidence`, and work past the memory limit `TooLarge`.
    """

    @property
    @abstractmethod
    def compiled(self) -> Compiled:
        """The model as it is now. It never changes, so a question reads it once."""

    @abstractmethod
    def describe(self) -> Description: ...

    def __repr__(self) -> str:
        return self.describe().text()

    def _repr_html_(self) -> str:
        return html_picture(self) + self.describe().html()

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.compiled.variables)

    @property
    def states(self) -> dict[str, States]:
        """The states of each discrete variable, in order."""
        return {name: v.states for name, v in self.compiled.variables.items() if v.states}

    def query(
        self,
        variables: OneOrMany,
        evidence: Values = None,
        do: Values = None,
        likelihood: Values = None,
        *,
        method: str = "exact",
        samples: int = 100_000,
        random_state: Seed = None,
    ) -> Any:
        """The posterior of a variable, or the joint posterior of a list of them.

        Discrete variables give a `Distribution`, one continuous variable a `Mixture`, and others a
        `JointMixture`. `method` may also be "weighting" (with `samples`) or "loopy".
        """
        model = self.compiled
        asked, given = model.named(variables), model.evidence(evidence, do, likelihood)
        if method == "exact":
            return exact.joint(model, asked, given)
        return estimated(model, [asked], given, method, samples, random_state)[0]

    def marginals(
        self,
        evidence: Values = None,
        do: Values = None,
        likelihood: Values = None,
        *,
        variables: OneOrMany | None = None,
        method: str = "exact",
        samples: int = 100_000,
        random_state: Seed = None,
    ) -> Marginals:
        """`{variable: answer}` for `variables`, or for all of them, observed ones too."""
        model = self.compiled
        asked = list(model.variables.values()) if variables is None else model.named(variables)
        given = model.evidence(evidence, do, likelihood)
        if method == "exact":
            return exact.marginals(model, asked, given)
        answers = estimated(model, [[v] for v in asked], given, method, samples, random_state)
        return Marginals(zip([variable.name for variable in asked], answers, strict=True))

    def log_probability(
        self, evidence: Values = None, do: Values = None, likelihood: Values = None
    ) -> float:
        """The natural log of the evidence's probability (or density); -inf if it is impossible."""
        model = self.compiled
        given = model.evidence(evidence, do, likelihood)
        return exact.log_total(model, given) - _log_partition(model)

    def most_probable(
        self,
        evidence: Values = None,
        variables: OneOrMany | None = None,
        do: Values = None,
        likelihood: Values = None,
    ) -> dict[str, Any]:
        """The jointly likeliest states of all variables, or of these with the rest summed out."""
        model = self.compiled
        discrete = [variable for variable in model.variables.values() if variable.states]
        asked = discrete if variables is None else model.named(variables)
        return exact.most_probable(model, asked, model.evidence(evidence, do, likelihood))

    def expected_costs(
        self,
        variables: OneOrMany,
        costs: decisions.Costs,
        evidence: Values = None,
        do: Values = None,
        likelihood: Values = None,
    ) -> dict[Any, float]:
        """`{action: expected cost}`, from `costs` of the form `{action: {true state: cost}}`."""
        model = self.compiled
        asked = model.named(variables)
        if not all(variable.states for variable in asked):
            raise DataError("Costs are given by state, so a decision needs discrete variables.")
        answer = exact.joint(model, asked, model.evidence(evidence, do, likelihood))
        probabilities = answer.probabilities.reshape(1, -1)
        [expected] = decisions.expected_costs(probabilities, answer.states, costs)
        return dict(zip(costs, expected.tolist(), strict=True))

    def decide(
        self,
        variables: OneOrMany,
        costs: decisions.Costs,
        evidence: Values = None,
        do: Values = None,
        likelihood: Values = None,
    ) -> Any:
        """The action with the least expected cost; of equal ones, the first."""
        expected = self.expected_costs(variables, costs, evidence, do, likelihood)
        return min(expected, key=expected.__getitem__)

    def query_cost(
        self,
        variables: OneOrMany | None = None,
        evidence: Values = None,
        do: Values = None,
        likelihood: Values = None,
    ) -> Cost:
        """The `multiplications` and `bytes` that `query`, or else `marginals`, would take."""
        model = self.compiled
        if variables is None:
            targets = exact.marginal_targets(model, list(model.variables.values()))
        else:
            targets = exact.joint_targets(model, model.named(variables))
        return model.solver.cost(model.evidence(evidence, do, likelihood), targets)

    def sample(
        self,
        n: int,
        evidence: Values = None,
        random_state: Seed = None,
        *,
        do: Values = None,
        likelihood: Values = None,
    ) -> Frame:
        """`n` independent cases, drawn exactly from the posterior."""
        model = self.compiled
        given = model.evidence(evidence, do, likelihood)
        return _joined(exact.samples(model, n, given, random_state))

    def predict_proba(self, data: Any, variable: str, *, impossible: str = "raise") -> Floats:
        """(rows, states) of a variable given the rest of each row. Its own column is not used.

        With `impossible="blank"`, here and below, a row that cannot happen gets NaN, not an error.
        """
        return self._predicted(Rows.probabilities, data, variable, impossible)

    def predict(self, data: Any, variable: str, *, impossible: str = "raise") -> Array:
        """(rows,): the likeliest state of a variable given the rest of each row, or its mean."""
        return self._predicted(Rows.predictions, data, variable, impossible)

    def predict_interval(
        self, data: Any, variable: str, level: float = 0.9, *, impossible: str = "raise"
    ) -> Floats:
        """(rows, 2): central intervals for a continuous variable given the rest of each row."""
        summaries = partial(Rows.summaries, level=checked_level(level))
        return self._predicted(summaries, data, variable, impossible)[:, 2:]

    def score_samples(self, data: Any) -> Floats:
        """(rows,): each row's log probability. An impossible row gets -inf, and a note."""
        model = self.compiled
        scores = np.concatenate(list(over_rows(model, data, Rows.log_totals, None, "blank")))
        if len(rows := np.flatnonzero(scores == -np.inf)):
            note(f"Impossible rows (counted from 0) score -inf: {listed(rows.tolist())}.")
        return scores - _log_partition(model)

    def impute(self, data: Any, *, impossible: str = "raise") -> Frame:
        """The table with its blanks filled: states jointly likeliest in each row, and means."""
        return _joined(over_rows(self.compiled, data, Rows.completed, None, impossible))

    def _predicted(self, read: Callable[..., Any], data: Any, name: str, impossible: str) -> Array:
        model = self.compiled
        target = model.variable(name)
        batches = over_rows(model, data, partial(read, target=target), target, impossible)
        return np.concatenate(list(batches))


def _log_partition(model: Compiled) -> float:
    """The log partition function, which is 0 for a network."""
    if model.solver.directed:
        return 0.0
    nothing = model.evidence(None)
    if (whole := exact.log_total(model, nothing)) == -np.inf:
        raise exact.impossible(model, nothing)
    return whole


def _joined(frames: Iterator[Frame]) -> Frame:
    import polars as pl

    return pl.concat(list(frames), how="vertical_relaxed", rechunk=False)

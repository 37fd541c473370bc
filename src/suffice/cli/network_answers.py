"""What `suffice query` prints, for a program and for a person."""

import math
from dataclasses import dataclass
from typing import Any

from suffice.decisions import Costs
from suffice.display import text_table
from suffice.errors import DataError
from suffice.models.networks import BayesianNetwork, JointMixture, Mixture
from suffice.models.networks.queries.model import GraphicalModel

Printed = tuple[Any, str]
"""The same answer as JSON values and as text."""


@dataclass(frozen=True)
class Asked:
    model: GraphicalModel
    variables: list[str] | None
    given: dict[str, Any]
    """The evidence, interventions and likelihoods, as keyword arguments."""
    level: float
    method: dict[str, Any]
    costs: Costs

    def marginals(self) -> Printed:
        answers = self.model.marginals(**self.given, variables=self.variables, **self.method)
        content: dict[str, Any] = {}
        discrete, continuous = [], []
        for name, answer in answers.items():
            if isinstance(answer, Mixture):
                content[name] = self._summary(answer)
                continuous.append({"variable": name} | content[name])
                continue
            (_, *headings), rows = answer.rows()
            numbers = {state: dict(zip(headings, row, strict=True)) for state, *row in rows}
            content[name] = {s: own.get("probability", own) for s, own in numbers.items()}
            discrete += [{"variable": name, "state": state} | own for state, own in numbers.items()]
        return content, "\n\n".join(map(_table, filter(None, [discrete, continuous])))

    def joint(self) -> Printed:
        answer = self.model.query(self._named("--joint"), **self.given, **self.method)
        if isinstance(answer, Mixture):
            return self.marginals()
        if isinstance(answer, JointMixture):
            if answer.states:
                raise DataError("--joint takes discrete variables or continuous ones, not both.")
            content = {"variables": answer.variables, "mean": answer.mean.tolist()}
            return content | {"covariance": answer.covariance.tolist()}, repr(answer)
        header, rows = answer.rows()
        records = [dict(zip(header, row, strict=True)) for row in rows]
        return records, _table(records)

    def most_probable(self) -> Printed:
        best = self.model.most_probable(**self.given, variables=self.variables)
        return best, text_table(["variable", "state"], [(n, str(s)) for n, s in best.items()])

    def log_probability(self) -> Printed:
        log = self.model.log_probability(**self.given)
        return {"log_probability": log if math.isfinite(log) else None}, f"{log:.10g}"

    def credible(self) -> Printed:
        if not isinstance(self.model, BayesianNetwork):
            raise DataError("--credible needs a network that was fitted to rows.")
        seed = self.method["random_state"] or 0
        options: dict[str, Any] = self.given | {"level": self.level, "random_state": seed}
        content = {
            name: self.model.credible_interval(name, **options).to_dicts()
            for name in self._named("--credible")
        }
        tables = ([{"variable": name} | row for row in rows] for name, rows in content.items())
        return content, "\n\n".join(map(_table, tables))

    def decision(self) -> Printed:
        expected = self.model.expected_costs(self._named("--costs"), self.costs, **self.given)
        best = min(expected, key=expected.__getitem__)
        table = text_table(["action", "expected cost"], expected.items())
        return {"decision": best, "expected_costs": expected}, f"Decision: {best}\n\n{table}"

    def _named(self, option: str) -> list[str]:
        if not self.variables:
            raise DataError(f"Name the variables that {option} is about.")
        return self.variables

    def _summary(self, answer: Mixture) -> dict[str, float]:
        lower, upper = answer.interval(self.level)
        summary = {"mean": answer.mean, "sd": answer.sd, "lower": lower, "upper": upper}
        error = getattr(answer, "standard_error", None)
        return summary if error is None else summary | {"standard error": error}


def _table(records: list[dict[str, Any]]) -> str:
    return text_table(list(records[0]), [list(record.values()) for record in records])

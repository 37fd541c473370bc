"""A model ready for queries: translates names, states and tables to its solver's numbers."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.columns import Coded
from suffice.data.levels import BLANK
from suffice.data.names import match_names
from suffice.data.table import Table
from suffice.errors import DataError, ImpossibleEvidence, listed, note, unknown
from suffice.graph.dag import Dag, OneOrMany, as_names
from suffice.inference.engine import Engine
from suffice.inference.gaussian import LinearGaussian
from suffice.inference.query import Evidence, VirtualEvidence
from suffice.inference.solver import Solver
from suffice.models.networks.nodes import DiscreteNode, Factor, GaussianNode, Node, checked_numbers
from suffice.models.networks.tables import in_order
from suffice.models.networks.variables import States, Variable, match_columns

Values = Mapping[str, Any] | None
"""`{variable: state or number}`"""
_FEW_ROWS = 64


@dataclass(frozen=True, eq=False)
class Compiled:
    variables: dict[str, Variable]
    """In the user's order."""
    discrete: list[Variable]
    """In the solver's order, as is `continuous`."""
    continuous: list[Variable]
    solver: Solver
    dag: Dag | None = None
    blanks: tuple[str, ...] = ()
    """What stood for a blank in the files that it was fitted to."""

    @classmethod
    def of_nodes(cls, nodes: Mapping[str, Node], dag: Dag) -> Self:
        tables = [node for name in dag.order if isinstance(node := nodes[name], DiscreteNode)]
        gaussians = [node for name in dag.order if isinstance(node := nodes[name], GaussianNode)]
        discrete = [Variable(node.name, node.states, at) for at, node in enumerate(tables)]
        continuous = [Variable(node.name, (), at) for at, node in enumerate(gaussians)]
        variables = {variable.name: variable for variable in discrete + continuous}

        def numbers(names: Sequence[str]) -> tuple[int, ...]:
            return tuple(variables[name].number for name in names)

        sizes, scopes = [len(t.states) for t in tables], [numbers(t.variables) for t in tables]
        engine = Engine.of(sizes, scopes, [node.table for node in tables], directed=True)
        regressions = [
            LinearGaussian(numbers(g.discrete_parents), numbers(g.continuous_parents), _terms(g))
            for g in gaussians
        ]
        variables = {name: variables[name] for name in dag.nodes}
        return cls(variables, discrete, continuous, Solver(engine, regressions), dag)

    @classmethod
    def of_factors(cls, states: Mapping[str, States], factors: Sequence[Factor]) -> Self:
        variables = {name: Variable(name, states[name], at) for at, name in enumerate(states)}
        scopes = [tuple(variables[name].number for name in factor.variables) for factor in factors]
        sizes = [len(own) for own in states.values()]
        engine = Engine.of(sizes, scopes, [factor.table for factor in factors], directed=False)
        return cls(variables, list(variables.values()), [], Solver(engine, directed=False))

    def variable(self, name: str) -> Variable:
        try:
            return self.variables[name]
        except (KeyError, TypeError):
            for found in match_names([str(name)], self.variables).values():
                return self.variables[found]
            raise unknown("variable", name, self.variables) from None

    def named(self, names: OneOrMany) -> list[Variable]:
        found = list(map(self.variable, as_names(names)))
        if not found or len(set(found)) < len(found):
            raise DataError(f"Name at least one variable, and each only once, not {names!r}.")
        return found

    def evidence(self, observed: Values, do: Values = None, likelihood: Values = None) -> Evidence:
        """One row. A blank, such as None or NaN, is no observation."""
        evidence = Evidence(self._blank.codes.copy(), self._blank.numbers.copy())
        self._enter(evidence, observed)
        if do:
            evidence = self._intervened(evidence, do)
        if likelihood:
            extras = tuple(self._likelihood(*pair) for pair in _mapping(likelihood).items())
            evidence = evidence._replace(likelihoods=extras)
        return evidence

    def columns_of(self, table: Table) -> dict[str, Variable]:
        """The variable that each of the table's columns holds, where it holds one."""
        found = match_columns(self.variables, table)
        if not found:
            raise DataError(
                f"None of the columns {listed(table.names)} is a variable of the model, which has "
                f"{listed(self.variables)}."
            )
        return {column: self.variables[name] for name, column in found.items()}

    def encoded(self, table: Table, left_out: Variable | None = None) -> Evidence:
        codes = np.full((len(self.discrete), len(table)), BLANK, np.int32)
        numbers = np.full((len(table), len(self.continuous)), np.nan)
        columns = {name: v for name, v in self.columns_of(table).items() if v is not left_out}
        quick = _exactly_spelled(table, columns)
        for name, variable in columns.items():
            if variable.states:
                own = quick[name] if name in quick else variable.encode(table, name)
                codes[variable.number] = own
        if names := tuple(name for name, variable in columns.items() if not variable.states):
            values = table.numbers(names)
            table.blanks(values, names)
            numbers[:, [columns[name].number for name in names]] = values
        return Evidence(np.ascontiguousarray(codes.T), numbers)

    @cached_property
    def _blank(self) -> Evidence:
        codes = np.full((1, len(self.discrete)), BLANK, np.int32)
        return Evidence(codes, np.full((1, len(self.continuous)), np.nan))

    def _enter(self, evidence: Evidence, values: Values) -> list[Variable]:
        entered, codes = [], evidence.codes[0]
        for name, value in _mapping(values).items():
            variable = self.variable(name)
            if variable.is_blank(value):
                continue
            if variable.states:
                codes[variable.number] = variable.code(value)
            else:
                evidence.numbers[0, variable.number] = variable.value(value)
            entered.append(variable)
        if len(set(entered)) < len(entered):
            raise DataError(f"Two of {listed(_mapping(values).keys())} name the same variable.")
        return entered

    def _intervened(self, observed: Evidence, do: Values) -> Evidence:
        if self.dag is None:
            raise DataError("An intervention needs arrows, which a factor graph does not have.")
        evidence = Evidence(observed.codes.copy(), observed.numbers.copy())
        chosen = self._enter(evidence, do)
        for variable in chosen:
            at = 0, variable.number
            if variable.states:
                clash = observed.codes[at] not in (BLANK, evidence.codes[at])
            else:
                clash = abs(observed.numbers[at] - evidence.numbers[at]) > 0
            if clash:
                raise ImpossibleEvidence(
                    f"{variable.name!r} is set to one value and observed at another."
                )
        names = {variable.name for variable in chosen}
        if guessed := [f"{a} -> {b}" for a, b in self.dag.undirected if a in names or b in names]:
            note(
                f"This intervention rests on the direction of {listed(guessed)}, which the data "
                "cannot tell. If you know it, pass it to learn_structure as required."
            )
        return evidence._replace(
            do_discrete=tuple(variable.number for variable in chosen if variable.states),
            do_continuous=tuple(variable.number for variable in chosen if not variable.states),
        )

    def _likelihood(self, name: str, weights: Any) -> VirtualEvidence:
        variable, what = self.variable(name), f"The likelihood of {name!r}"
        if not variable.states:
            raise DataError(
                f"{name!r} is continuous. Add a child for its measurement, and observe that."
            )
        if isinstance(weights, Mapping):
            weights = in_order(what, weights, [variable])
        elif isinstance(weights, Sized) and len(weights) != len(variable.states):
            raise DataError(f"{what} needs one number for each of {listed(variable.states)}.")
        with np.errstate(divide="ignore"):
            logs = np.log(checked_numbers(what, weights, (len(variable.states),)))
        return VirtualEvidence((variable.number,), logs[None])


def _mapping(values: Any) -> Any:
    if values is not None and not hasattr(values, "items"):
        raise DataError(f"Give evidence as {{variable: value}}, not {values!r}.")
    return {} if values is None else values


def _terms(node: GaussianNode) -> Floats:
    return np.concatenate([node.slopes, node.intercepts[..., None], node.sds[..., None]], axis=-1)


def _exactly_spelled(table: Table, columns: Mapping[str, Variable]) -> dict[str, Integers]:
    """The codes of the text columns that hold nothing but states and nulls, all in one pass."""
    given = {name: table.column(name) for name, variable in columns.items() if variable.states}
    series = {name: one for name, one in given.items() if not isinstance(one, np.ndarray | Coded)}
    if len(table) < _FEW_ROWS or not series:
        return {}
    import polars as pl

    textual = pl.String | pl.Enum | pl.Categorical
    texts = {name: one for name, one in series.items() if isinstance(one.dtype, textual)}
    texts = {name: one for name, one in texts.items() if columns[name].enum is not None}
    frame = pl.DataFrame(texts).select(
        pl.nth(at).cast(columns[name].enum, strict=False).to_physical().cast(pl.Int32)
        for at, name in enumerate(texts)
    )
    clean = [name for name, text in texts.items() if frame[name].null_count() == text.null_count()]
    frame = frame.fill_null(BLANK)
    return {name: frame[name].to_numpy() for name in clean}

"""The two graphical models that users hold: the Bayesian network and the factor graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from suffice.arrays import Frame, Seed
from suffice.conjugate.student import checked_level
from suffice.data.roles import GRAPH_KINDS, checked_kinds
from suffice.data.source import Source
from suffice.display import Description, row_count
from suffice.errors import DataError, listed, shortened, unknown
from suffice.graph.dag import Dag, Edge
from suffice.models.mutable import Mutable
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.model import Network
from suffice.models.networks.nodes import DiscreteNode, Factor, Node, checked_node, states_of
from suffice.models.networks.queries import exact
from suffice.models.networks.queries.compiled import Compiled, Values
from suffice.models.networks.queries.model import GraphicalModel
from suffice.models.networks.tables import typed_factors, typed_nodes
from suffice.models.networks.variables import as_source, checked_states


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
        self._states, self._factors = typed_factors(factors, states or {})
        self._nodes: tuple[Node, ...] = ()

    @classmethod
    def from_nodes(cls, nodes: Sequence[Node]) -> Self:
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
        scopes = [_Names(factor.variables) for factor in self.factors]
        facts = {"variables": len(set(self._states).union(*scopes))}
        table: dict[str, list[Any]] = {"factor": list(range(len(scopes))), "variables": scopes}
        return Description("Factor graph", facts, {"factors": table}, [])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}


class BayesianNetwork(GraphicalModel, Mutable[Network]):
    """A graph, and each variable's distribution given its parents: typed in, or fitted to rows.

    `tables` holds, for each variable, `{state: probability}` or a `Gaussian`, under keys that are
    the states of its discrete parents in the order of the edges; or a `NoisyOr`; or an array of
    shape (*parents, states). `states` names and orders the states of any variable.

    For fitting: `prior` is "bdeu", "k2", a pseudo-count for each cell, or None. `columns` says
    whether a column is "categorical" or "gaussian". `hidden` gives the states, or their number, of
    variables that have no column. The last three settings are EM's.
    """

    def __init__(
        self,
        dag: Dag | Iterable[Edge] = (),
        tables: Mapping[str, Any] | None = None,
        *,
        states: Mapping[str, Sequence[Any]] | None = None,
        prior: str | float | None = "bdeu",
        equivalent_sample_size: float = 1.0,
        columns: Mapping[str, str] | None = None,
        hidden: Mapping[str, int | Sequence[Any]] | None = None,
        max_iterations: int = 500,
        tolerance: float = 1e-7,
        random_state: int | None = 0,
    ) -> None:
        tables, states, columns, hidden = map(_by_name, (tables, states, columns, hidden))
        graph = _graph(dag if isinstance(dag, Dag) else Dag(dag), list(tables))
        kinds = checked_kinds(columns, GRAPH_KINDS).items()
        kept = ((name, kind) for name, kind in kinds if kind != "ignore" or name in graph)
        columns = {name: "gaussian" if kind == "number" else kind for name, kind in kept}
        for name in (*states, *columns, *hidden):
            if name not in graph:
                raise unknown("variable", name, graph.nodes)
        counts = {name: range(n) for name, n in hidden.items() if isinstance(n, int | np.integer)}
        declared = {n: checked_states(n, own) for n, own in (states | hidden | counts).items()}
        prior = prior.lower() if isinstance(prior, str) else _python(prior)
        size, *em = map(_python, (equivalent_sample_size, max_iterations, tolerance, random_state))
        settings = NetworkSettings(prior, size, declared, columns, tuple(hidden), *em)
        nodes = typed_nodes(graph, tables, declared) if tables else []
        self._model = _network(graph, settings, nodes)

    @classmethod
    def from_nodes(cls, nodes: Sequence[Node]) -> Self:
        """From `DiscreteNode`s and `GaussianNode`s, whose numbers are arrays."""
        names = {node.name: None for node in nodes}
        if len(names) < len(nodes):
            raise DataError("Two of the nodes have the same name.")
        edges = [(parent, node.name) for node in nodes for parent in node.parents]
        for parent, child in edges:
            if parent not in names:
                raise unknown(f"node for the parent of {child!r} called", parent, names)
        return cls.from_model(_network(_graph(Dag(edges, names), []), NetworkSettings(), nodes))

    @classmethod
    def from_model(cls, model: Network) -> Self:
        return cls.__new__(cls)._holding(model)

    @property
    def model_(self) -> Network:
        """The immutable model underneath."""
        return self._model

    @property
    def compiled(self) -> Compiled:
        return self._model.compiled

    @property
    def dag(self) -> Dag:
        return self._model.dag

    @property
    def nodes(self) -> dict[str, Node]:
        """Each variable's numbers, as arrays."""
        return dict(self._model.nodes)

    @property
    def em_objective(self) -> tuple[float, ...]:
        """What EM maximised, at each of its iterations. Empty if the rows needed no EM."""
        return self._model.em.objective if self._model.em else ()

    def table(self, variable: str) -> Frame:
        """A variable's distribution, with one row for each setting of its discrete parents."""
        import polars as pl

        model = self._model
        node, states = model.nodes[model.compiled.variable(variable).name], model.states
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

    def fit(self, data: Any, sample_weight: Any = None) -> Self:
        """Learn every table afresh; by EM, if there are hidden variables or blanks that need it."""
        return self._change(lambda: self._model.fitted(_source(data, sample_weight)).noted())

    def partial_fit(self, data: Any, sample_weight: Any = None) -> Self:
        return self._learn(_source(data, sample_weight))

    def forget(self, data: Any, sample_weight: Any = None) -> Self:
        return self._forget(_source(data, sample_weight))

    def credible_interval(
        self,
        variable: str,
        evidence: Values = None,
        do: Values = None,
        likelihood: Values = None,
        *,
        level: float = 0.9,
        draws: int = 1000,
        random_state: Seed = 0,
    ) -> Frame:
        """How far each probability of an answer, or its mean, could be off for want of rows.

        The query is put to `draws` networks from the posterior. The graph is taken as right.
        """
        import polars as pl

        fitted, tail = self._model, (1 - checked_level(level)) / 2
        if draws < 2:
            raise DataError(f"A credible interval needs at least 2 draws, not {draws}.")
        asked = fitted.compiled.variable(variable)
        given = fitted.compiled.evidence(evidence, do, likelihood)

        def answer(model: Compiled) -> Any:
            found = exact.joint(model, [asked], given)
            return found.probabilities if asked.states else [found.mean]

        estimate = answer(fitted.compiled)
        answers = list(map(answer, fitted.plausible(draws, np.random.default_rng(random_state))))
        lower, upper = np.quantile(answers, [tail, 1 - tail], axis=0)
        head = {"state": asked.states, "probability": estimate}
        columns = (head if asked.states else {"mean": estimate}) | {"lower": lower, "upper": upper}
        return pl.DataFrame(columns, strict=False)

    def to_factor_graph(self) -> FactorGraph:
        """The same distribution, with one factor for each variable."""
        return FactorGraph.from_nodes(tuple(self._model.nodes.values()))

    def describe(self) -> Description:
        model, dag, states = self._model, self._model.dag, self._model.states
        facts: dict[str, Any] = {"edges": len(dag.edges)}
        notes = [] if model.has_tables else ["It has no tables yet."]
        if model.stored:
            rows = row_count(model.stored.statistics.weight)
            facts |= {"rows": rows, "prior": model.settings.prior or "none"}
        if model.em:
            facts["EM iterations"] = len(model.em.objective)
        if guessed := [f"{a} -> {b}" for a, b in dag.undirected]:
            notes.append(f"The data cannot direct {listed(guessed)}.")
        other = "continuous" if model.has_tables else None
        table: dict[str, list[Any]] = {
            "variable": list(dag.nodes),
            "states": [_Names(states[name]) if name in states else other for name in dag.nodes],
            "parents": [_Names(dag.parents(name)) for name in dag.nodes],
        }
        return Description("Bayesian network", facts, {"variables": table}, notes)


class _Names(list[Any]):
    """A whole list for a program, which a person sees cut short."""

    def __str__(self) -> str:
        first, more = shortened(self, 6, slack=2)
        return ", ".join(map(str, first + more))


def _python(setting: Any) -> Any:
    return setting.item() if isinstance(setting, np.generic) else setting


def _by_name(given: Any) -> Any:
    if given is not None and not isinstance(given, Mapping):
        raise DataError(f"Expected {{variable: ...}}, not {given!r}.")
    return {str(name): value for name, value in (given or {}).items()}


def _graph(dag: Dag, more: list[str]) -> Dag:
    """With further lone nodes, and with every name as text, as the names of columns are."""
    if any(not isinstance(name, str) for name in dag.nodes) or set(more).difference(dag.nodes):
        edges = [(str(a), str(b)) for a, b in dag.edges]
        undirected = [(str(a), str(b)) for a, b in dag.undirected]
        dag = Dag(edges, [*map(str, dag.nodes), *more], undirected=undirected)
    if not dag.nodes:
        raise DataError("A network needs at least one variable.")
    return dag


def _network(dag: Dag, settings: NetworkSettings, nodes: Sequence[Node]) -> Network:
    """Typed nodes also fix the states and kinds that `fit` will use."""
    states = states_of(nodes)
    nodes = tuple(checked_node(node, states) for node in nodes)
    gaussian = {node.name: "gaussian" for node in nodes if node.name not in states}
    states, columns = settings.states | states_of(nodes), settings.columns | gaussian
    return Network(replace(settings, states=states, columns=columns), None, dag, nodes)


def _source(data: Any, weights: Any) -> Source:
    source = as_source(data)
    return source if weights is None else replace(source, weights=weights, _opened=[])

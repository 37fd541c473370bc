"""Networks and factor graphs to and from the header. Kernels trust shapes, so all are checked."""

from typing import Any

import numpy as np

from suffice.formats.model_file import header
from suffice.formats.model_file.header import Json, keyed, pairs, statistic_json, tuples
from suffice.graph.dag import Dag
from suffice.models.networks import BayesianNetwork, DiscreteNode, Factor, FactorGraph, GaussianNode
from suffice.models.networks.learning.em import EMResult
from suffice.models.networks.learning.posteriors import ExpectedFamilies
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import CONTINUOUS, NetworkStatistics
from suffice.models.networks.model import Network
from suffice.models.networks.nodes import Node, checked_node, states_of
from suffice.models.networks.variables import checked_states
from suffice.statistics.labels import Keyed, require_shape

_GAUSSIAN = ("name", "discrete_parents", "continuous_parents", "intercepts", "slopes", "sds")
_TABLES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "discrete": (DiscreteNode, ("name", "states", "parents", "table")),
    "gaussian": (GaussianNode, _GAUSSIAN),
    "factor": (Factor, ("variables", "table")),
}
_EM_SETTINGS = ("hidden", "max_iterations", "tolerance", "random_state")
_SETTINGS = ("prior", "equivalent_sample_size", *_EM_SETTINGS)


def network_json(model: Network) -> Json:
    settings, dag = model.settings, model.dag
    json: Json = {
        "kind": "network",
        "settings": {key: getattr(settings, key) for key in _SETTINGS}
        | {"states": pairs(settings.states), "columns": pairs(settings.columns)},
        "graph": {"nodes": dag.nodes, "edges": dag.edges, "undirected": dag.undirected},
        "tables": list(map(_table_json, model.given_nodes)),
    }
    if model.stored:
        statistics = model.stored.statistics
        json["rows"] = header.rows_json(model.stored)
        json["statistics"] = {
            "weight": statistics.weight,
            "margins": pairs(statistics.margins, statistic_json),
            "families": pairs(statistics.families, statistic_json),
            "em_rows": statistics.em_rows,
            "em_variables": statistics.em_variables,
        }
    if model.em:
        families, guessed = model.em.expected
        em = {"families": pairs(families, statistic_json), "guessed": pairs(guessed)}
        json["fitted"] = {"em": em | {"objective": model.em.objective}}
    return json


def network_from(json: Json) -> BayesianNetwork:
    given, graph = json["settings"], json["graph"]
    states = {name: checked_states(name, own) for name, own in given["states"]}
    plain = {key: tuples(given[key]) for key in _SETTINGS}
    settings = NetworkSettings(**plain, states=states, columns=dict(given["columns"]))
    dag = Dag(tuples(graph["edges"]), graph["nodes"], undirected=tuples(graph["undirected"]))
    nodes = list(map(_table_from, json["tables"]))
    known = states_of(nodes)
    nodes = [checked_node(node, known) for node in nodes]
    parents = {node.name: set(node.parents) for node in nodes}
    if nodes and parents != {name: set(dag.parents(name)) for name in dag.nodes}:
        raise ValueError("its tables do not fit its graph")
    stored = em = None
    if parts := json.get("statistics"):
        types = zip(json["rows"]["columns"], json["rows"]["types"], strict=True)
        continuous = frozenset(name for name, held in types if held in CONTINUOUS)
        margins = _families(parts["margins"], Dag(nodes=dag.nodes), continuous)
        families = _families(parts["families"], dag, continuous)
        gaps = parts["em_rows"], tuple(parts["em_variables"])
        statistics = NetworkStatistics(dag, continuous, margins, families, parts["weight"], *gaps)
        stored = header.summary_from(json["rows"], statistics)
    if stored and (fitted := json.get("fitted", {}).get("em")):
        used = Network(settings, stored, dag).summary.statistics.continuous
        families = _families(fitted["families"], dag, used)
        guessed = keyed(fitted["guessed"], np.asarray)
        for name, weights in guessed.items():
            require_shape(weights, *families[name].weight.shape)
        em = EMResult(ExpectedFamilies(families, guessed), tuple(fitted["objective"]))
    return BayesianNetwork.from_model(Network(settings, stored, dag, tuple(nodes), em))


def factor_graph_json(graph: FactorGraph) -> Json:
    tables = list(map(_table_json, graph.factors))
    return {"kind": "factor-graph", "states": pairs(graph.states), "tables": tables}


def factor_graph_from(json: Json) -> FactorGraph:
    tables = list(map(_table_from, json["tables"]))
    if tables and not isinstance(tables[0], Factor):
        return FactorGraph.from_nodes(tables)
    return FactorGraph(tables, dict(json["states"]))


def _table_json(table: Node | Factor) -> Json:
    [(name, keys)] = ((name, keys) for name, (kind, keys) in _TABLES.items() if kind is type(table))
    return {"type": name} | {key: getattr(table, key) for key in keys}


def _table_from(json: Json) -> Any:
    kind, keys = _TABLES[json["type"]]
    return kind(*(tuples(json[key]) for key in keys))


def _families(json: Any, dag: Dag, continuous: frozenset[str]) -> Keyed:
    families = keyed(json)
    for name in dag.nodes:
        one, family = families[name], (*dag.parents(name), name)
        columns = tuple(variable for variable in family if variable in continuous)
        fits = len(one.axes) + len(columns) == len(family) and getattr(one, "labels", ()) == columns
        weight, *rest = (one.weight, one.mean, one.root) if columns else (one.values,)
        is_finite = all(np.isfinite(array).all() for array in (weight, *rest))
        if not (fits and is_finite and (weight >= 0).all()):
            raise ValueError(f"the statistics of {name!r} do not fit its graph")
    return families

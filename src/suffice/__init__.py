"""Bayesian models with no sampler: regression, naive Bayes, networks and factor graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from suffice import display
from suffice.errors import DataError, ImpossibleEvidence, Note, SufficeError, TooLarge

if TYPE_CHECKING:
    from suffice.conjugate.priors import Normal as Normal
    from suffice.data.files import read_table as read_table
    from suffice.estimators.additive import AdditiveRegression as AdditiveRegression
    from suffice.estimators.naive_bayes import NaiveBayes as NaiveBayes
    from suffice.estimators.regression import BayesianLinearRegression as BayesianLinearRegression
    from suffice.estimators.scoring import evaluate as evaluate
    from suffice.estimators.storage import load as load
    from suffice.estimators.storage import save as save
    from suffice.graph.dag import Dag as Dag
    from suffice.models.networks import BayesianNetwork as BayesianNetwork
    from suffice.models.networks import FactorGraph as FactorGraph
    from suffice.models.networks import Gaussian as Gaussian
    from suffice.models.networks import NoisyOr as NoisyOr
    from suffice.structure import edge_confidence as edge_confidence
    from suffice.structure import independence_test as independence_test
    from suffice.structure import learn_structure as learn_structure
    from suffice.structure import score_structure as score_structure

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without NumPy or scikit-learn.
_EXPORTS = {
    "conjugate.priors": ["Normal"],
    "data.files": ["read_table"],
    "estimators.additive": ["AdditiveRegression"],
    "estimators.naive_bayes": ["NaiveBayes"],
    "estimators.regression": ["BayesianLinearRegression"],
    "estimators.scoring": ["evaluate"],
    "estimators.storage": ["load", "save"],
    "graph.dag": ["Dag"],
    "models.networks": ["BayesianNetwork", "FactorGraph", "Gaussian", "NoisyOr"],
    "structure": ["edge_confidence", "independence_test", "learn_structure", "score_structure"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["DataError", "ImpossibleEvidence", "Note", "SufficeError", "TooLarge"]
__all__ += list(_HOMES)


def _draw_graph(graph: object) -> str:
    try:
        from suffice.plots.graphs import cell_markup
    except ModuleNotFoundError:  # The plot extra is not installed.
        return ""
    return cell_markup(graph)


display.draw_graph = _draw_graph


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("suffice.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'suffice' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"suffice.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)

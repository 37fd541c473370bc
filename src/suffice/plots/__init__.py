"""Pictures of models, on matplotlib. Each takes `ax=None` and returns the axes that it drew on.

A model is an estimator or its `model_`; `X` and `y` are whatever `fit` takes.
"""

from importlib.util import find_spec

if not (find_spec("matplotlib") and find_spec("pygraphviz")):
    raise ModuleNotFoundError(
        "Pictures need the plot extra. In suffice's folder, run: pip install '.[plot]'"
    )

from suffice.plots.additive import curve, pair
from suffice.plots.calibration import coverage, reliability
from suffice.plots.classes import decision_regions, distributions, reasons
from suffice.plots.graphs import factor_graph, network
from suffice.plots.regression import coefficients, fit, prior_and_posterior, residuals

__all__ = [
    "coefficients",
    "coverage",
    "curve",
    "decision_regions",
    "distributions",
    "factor_graph",
    "fit",
    "network",
    "pair",
    "prior_and_posterior",
    "reasons",
    "reliability",
    "residuals",
]

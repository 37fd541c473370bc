"""Bayesian networks and factor graphs, by the names of their variables and states."""

from suffice.models.networks.answers import Distribution, Estimate, JointMixture, Mixture
from suffice.models.networks.network import BayesianNetwork, FactorGraph
from suffice.models.networks.nodes import DiscreteNode, Factor, GaussianNode
from suffice.models.networks.tables import Gaussian, NoisyOr

__all__ = [
    "BayesianNetwork",
    "DiscreteNode",
    "Distribution",
    "Estimate",
    "Factor",
    "FactorGraph",
    "Gaussian",
    "GaussianNode",
    "JointMixture",
    "Mixture",
    "NoisyOr",
]

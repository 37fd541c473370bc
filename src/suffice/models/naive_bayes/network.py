"""A classifier as a Bayesian network: the class, with an arrow to each column."""

import numpy as np

from suffice.models.naive_bayes.likelihoods import ColumnNode
from suffice.models.naive_bayes.posterior import ClassPosterior
from suffice.models.networks import BayesianNetwork, DiscreteNode, GaussianNode
from suffice.models.networks.nodes import Node
from suffice.models.networks.variables import interval_states


def to_network(posterior: ClassPosterior) -> BayesianNetwork:
    schema, likelihoods = posterior.conditionals.schema, posterior.conditionals.likelihoods
    target = schema.target or ("y" if "y" not in schema.names else "class")
    prior = np.exp(posterior.log_prior)
    nodes = {column.name: _node(column, target) for one in likelihoods for column in one.nodes()}
    ordered = [nodes.pop(name) for name in schema.names if name in nodes]
    root = DiscreteNode(target, posterior.classes, (), prior / prior.sum())
    return BayesianNetwork.from_nodes([root, *ordered, *nodes.values()])


def _node(column: ColumnNode, target: str) -> Node:
    if states := column.states if column.edges is None else interval_states(column.edges):
        return DiscreteNode(column.name, states, (target,), column.parameters)
    means, sds = column.parameters.T
    return GaussianNode(column.name, (target,), (), means, np.empty((len(means), 0)), sds)

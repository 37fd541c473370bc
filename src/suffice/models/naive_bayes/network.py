"""A classifier as a Bayesian network: the class, with an arrow to each column."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.conjugate.dirichlet import predictive
from suffice.data.coded import Encoder
from suffice.errors import DataError
from suffice.models.naive_bayes.conditionals import ClassConditionals
from suffice.models.naive_bayes.likelihoods.bins import Bins
from suffice.models.naive_bayes.likelihoods.categorical import CategoricalLikelihood
from suffice.models.naive_bayes.likelihoods.gaussian import GaussianLikelihood
from suffice.models.naive_bayes.likelihoods.multinomial import BernoulliLikelihood
from suffice.models.naive_bayes.likelihoods.protocol import Likelihood
from suffice.models.naive_bayes.posterior import ClassPosterior
from suffice.models.networks import BayesianNetwork, DiscreteNode, GaussianNode
from suffice.models.networks.nodes import Node
from suffice.models.networks.variables import interval_states


def to_network(posterior: ClassPosterior) -> BayesianNetwork:
    conditionals = posterior.conditionals
    target = conditionals.schema.target or (
        "y" if "y" not in conditionals.schema.names else "class"
    )
    prior = np.exp(posterior.log_prior)
    nodes = {
        node.name: node
        for one in conditionals.likelihoods
        for node in _nodes(one, conditionals, target)
    }
    ordered = [nodes.pop(name) for name in conditionals.schema.names if name in nodes]
    root = DiscreteNode(target, posterior.classes, (), prior / prior.sum())
    return BayesianNetwork.from_nodes([root, *ordered, *nodes.values()])


def _nodes(likelihood: Likelihood, conditionals: ClassConditionals, target: str) -> Iterator[Node]:
    if isinstance(likelihood, GaussianLikelihood):
        # A Student-t becomes the Gaussian of the same centre and scale.
        centres, squared_scales, _ = likelihood.predictive
        for name, means, variances in zip(
            likelihood.columns, centres.T, squared_scales.T, strict=True
        ):
            yield GaussianNode(
                name, (target,), (), means, np.empty((len(means), 0)), np.sqrt(variances)
            )
    elif isinstance(likelihood, CategoricalLikelihood):
        for at, ((name, aspect), outcomes) in enumerate(
            zip(likelihood.terms, likelihood.outcomes, strict=True)
        ):
            states = _states(likelihood.encode, at, conditionals, name)
            name = name if aspect == "value" else f"{name} is blank"
            yield DiscreteNode(name, states, (target,), predictive(outcomes.mass.T, 0.0))
    elif isinstance(likelihood, BernoulliLikelihood):
        tables = predictive(np.stack([likelihood.absent, likelihood.present], axis=2), 0.0)
        for name, table in zip(likelihood.items, tables, strict=True):
            yield DiscreteNode(name, (0, 1), (target,), table)
    else:
        raise DataError(
            f"A network's variables are categories or Gaussians, and {likelihood.terms[0][0]!r} is "
            "neither. Give text, counts, complement and poisson columns another kind, or 'ignore'."
        )


def _states(
    encoder: object, at: int, conditionals: ClassConditionals, name: str
) -> tuple[Any, ...]:
    if isinstance(encoder, Encoder):
        return tuple(encoder.columns[at])
    if not isinstance(encoder, Bins) or conditionals.schema.type_of[name] == "boolean":
        return False, True
    if conditionals.kinds[name] == "bernoulli":
        return 0, 1
    return interval_states(encoder.edges[at][np.isfinite(encoder.edges[at])])

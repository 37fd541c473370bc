"""Random small models, and their answers by plain enumeration."""

from itertools import product

import numpy as np
import polars as pl

from suffice import BayesianNetwork
from suffice.models.networks import DiscreteNode, GaussianNode


def some(random, names, most):
    return tuple(str(name) for name in random.permutation(list(names))[: random.integers(most + 1)])


def random_network(seed, discrete=7, continuous=0, zeros=0.2, least_states=1):
    random, nodes, sizes = np.random.default_rng(seed), [], {}
    for at in range(discrete):
        name, parents, size = f"d{at}", some(random, sizes, 3), random.integers(least_states, 4)
        table = random.random([*(sizes[parent] for parent in parents), size])
        table *= (random.random(table.shape) > zeros) | (table == table.max(-1, keepdims=True))
        table /= table.sum(-1, keepdims=True)
        nodes.append(DiscreteNode(name, tuple("abc"[:size]), parents, table))
        sizes[name] = size
    for at in range(continuous):
        discrete_parents, continuous_parents = (
            some(random, sizes, 2),
            some(random, (f"c{i}" for i in range(at)), 2),
        )
        shape = [sizes[switch] for switch in discrete_parents]
        terms = random.normal(0, 2, shape), random.normal(size=[*shape, len(continuous_parents)])
        nodes.append(
            GaussianNode(
                f"c{at}",
                discrete_parents,
                continuous_parents,
                *terms,
                random.uniform(0.3, 2, shape),
            )
        )
    return BayesianNetwork.from_nodes([nodes[at] for at in random.permutation(len(nodes))])


def random_values(random, model, names):
    states = model.states
    return {n: str(random.choice(states[n])) if n in states else random.normal(0, 2) for n in names}


def enumerated(model, evidence=(), do=(), likelihood=()):
    """The unnormalised joint of the discrete variables, one axis for each in order."""
    states = model.states
    axes = {name: axis for axis, name in enumerate(states)}
    factors = model.nodes.values() if isinstance(model, BayesianNetwork) else model.factors
    operands = [np.ones([len(own) for own in states.values()]), list(axes.values())]
    for factor in factors:
        if hasattr(factor, "table") and getattr(factor, "name", None) not in do:
            operands += [factor.table, [axes[name] for name in factor.variables]]
    for name, state in (*dict(evidence).items(), *dict(do).items()):
        if name in states:
            operands += [np.array([own == state for own in states[name]]), [axes[name]]]
    for name, weights in dict(likelihood).items():
        operands += [np.array(weights), [axes[name]]]
    return np.einsum(*operands, list(axes.values()))


def summed_to(model, joint, names):
    axes = [list(model.states).index(name) for name in names]
    return np.einsum(joint, range(joint.ndim), axes)


def gaussian_given(net, setting, evidence, do=()):
    """The density of the evidence, and the mean and covariance of the continuous variables."""
    states, nodes = net.states, net.nodes
    names = [name for name in net.variables if name not in states]
    slopes, centres, sds = np.zeros((len(names),) * 2), np.zeros(len(names)), np.zeros(len(names))
    for row, name in enumerate(names):
        node = nodes[name]
        if name in do:
            centres[row] = do[name]
            continue
        at = tuple(states[switch].index(setting[switch]) for switch in node.discrete_parents)
        slopes[row, [names.index(parent) for parent in node.continuous_parents]] = node.slopes[at]
        centres[row], sds[row] = node.intercepts[at], node.sds[at]
    effects = np.linalg.inv(np.eye(len(names)) - slopes)
    mean, covariance = effects @ centres, (effects * sds**2) @ effects.T
    seen = [row for row, name in enumerate(names) if name in evidence]
    if not seen:
        return 1.0, mean, covariance
    values, block = np.array([evidence[names[row]] for row in seen]), covariance[np.ix_(seen, seen)]
    gain = np.linalg.solve(block, covariance[seen]).T
    distance = (values - mean[seen]) @ np.linalg.solve(block, values - mean[seen])
    density = np.exp(-(distance + np.linalg.slogdet(2 * np.pi * block)[1]) / 2)
    return density, mean + gain @ (values - mean[seen]), covariance - gain @ covariance[seen]


def mixed_posterior(net, evidence, do=()):
    """The unnormalised discrete joint, and the overall continuous mean and covariance."""
    joint = np.array(enumerated(net, evidence, do), dtype=float)
    first = second = 0
    for at, setting in zip(np.ndindex(joint.shape), product(*net.states.values()), strict=True):
        if joint[at]:
            setting = dict(zip(net.states, setting, strict=True))
            density, mean, covariance = gaussian_given(net, setting, evidence, do)
            joint[at] *= density
            first = first + joint[at] * mean
            second = second + joint[at] * (covariance + np.outer(mean, mean))
    mean = first / joint.sum()
    return joint, mean, second / joint.sum() - np.outer(mean, mean)


def blanked(table, share, seed=0):
    random = np.random.default_rng(seed)
    return table.with_columns(
        pl.when(pl.Series(random.random(len(table)) >= share)).then(pl.col(name))
        for name in table.columns
    )


def assert_same_numbers(one, other, **tolerance):
    assert one.states == other.states
    for name, node in one.nodes.items():
        assert node.parents == other.nodes[name].parents
        for part in ["table"] if name in one.states else ["intercepts", "slopes", "sds"]:
            ours, theirs = getattr(node, part), getattr(other.nodes[name], part)
            np.testing.assert_allclose(ours, theirs, **{"atol": 1e-9} | tolerance)

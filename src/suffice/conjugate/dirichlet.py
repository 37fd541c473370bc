"""The Dirichlet-multinomial model. Outcomes run along `axis`; pseudo-counts broadcast."""

import numpy as np

from suffice.arrays import Floats


def predictive(counts: Floats, pseudo_counts: Floats | float, axis: int = -1) -> Floats:
    """The probability of each outcome for the next draw; uniform where nothing is known."""
    posterior = counts + pseudo_counts
    totals = posterior.sum(axis=axis, keepdims=True)
    uniform = np.full_like(posterior, 1 / max(1, posterior.shape[axis]))
    return np.divide(posterior, totals, out=uniform, where=totals > 0)


def log_evidence(counts: Floats, pseudo_counts: Floats | float, axis: int = -1) -> Floats:
    """The log probability of a sequence with these counts. Pseudo-counts are positive."""
    from scipy.special import gammaln

    prior = np.broadcast_to(pseudo_counts, counts.shape)
    each = (gammaln(counts + prior) - gammaln(prior)).sum(axis=axis)
    return each + gammaln(prior.sum(axis=axis)) - gammaln((counts + prior).sum(axis=axis))

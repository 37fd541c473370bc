"""How far to trust the counts of categories and bins, judged by leaving one row out."""

import numpy as np

from suffice.arrays import Floats
from suffice.models.naive_bayes.likelihoods.categorical import Outcomes

_STRENGTHS = np.array([0.1, 0.3, 1, 3, 10, 30])  # Pseudo-rows for an average class.
_BIN_STRENGTHS = np.array([0.15, 1.0])
_WIDTHS = np.array([0, 0.6, 1.2, 2.4, 4.8, 9.6])  # Of the blur between bins, counted in bins.


def level_outcomes(counts: Floats, pseudo_count: float | None) -> Outcomes:
    """From (levels, classes) counts.

    The learned prior is in proportion to each class's size, so a rare level favours none.
    """
    if pseudo_count is None:
        shares = _class_shares(counts)
        supports = counts + _STRENGTHS[:, None, None] * shares
        log_prior_penalty = np.square(np.log(_STRENGTHS / 0.9)) / 4
        support = supports[(_left_out_score(counts, supports) - log_prior_penalty).argmax()]
    else:
        support = counts + pseudo_count
    return Outcomes(support, support)


def bin_outcomes(counts: Floats, pseudo_count: float | None) -> list[Outcomes]:
    """From (columns, bins, classes) counts, padded with empty bins.

    Under the learned prior each bin also borrows from its neighbours.
    """
    sizes = counts.sum(axis=2, keepdims=True)
    lengths = np.count_nonzero(sizes[:, :, 0], axis=1)
    if pseudo_count is not None:
        return [
            level_outcomes(one[:n], pseudo_count) for one, n in zip(counts, lengths, strict=True)
        ]

    # A bin that holds one very common value lends no more than an average bin.
    average = sizes.sum(axis=1, keepdims=True) / lengths[:, None, None]
    lent = counts * np.minimum(1, average / sizes.clip(min=1e-300))
    steps = np.arange(counts.shape[1])
    shares, best, support = _class_shares(counts), np.full(len(counts), -np.inf), counts
    for width in _WIDTHS:
        blur = np.exp(-np.square(np.subtract.outer(steps, steps) / (width + 1e-9)) / 2)
        blurred = counts + (blur - np.eye(len(steps))) @ lent
        for strength in _BIN_STRENGTHS:
            trial = blurred + strength * shares
            score = _left_out_score(counts, trial)
            better = score > best + 1e-6
            best, support = (
                np.where(better, score, best),
                np.where(better[:, None, None], trial, support),
            )
    mass = support / support.sum(axis=2, keepdims=True) * (sizes + 1)
    return [Outcomes(mass[at, :n], support[at, :n]) for at, n in enumerate(lengths)]


def _class_shares(counts: Floats) -> Floats:
    """Each class's size over the average size."""
    totals = counts.sum(axis=-2, keepdims=True) + 1e-3
    return totals / totals.mean(axis=-1, keepdims=True)


def _left_out_score(counts: Floats, support: Floats) -> Floats:
    """The log probability of each row's class, given its outcome and all the other rows."""
    taken = np.minimum(counts, 1)
    odds = (support - taken) / (support.sum(axis=-1, keepdims=True) - taken)
    return (counts * np.log(odds)).sum(axis=(-2, -1))

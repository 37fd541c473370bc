"""The boosted peers of additive regression. A method takes rows, their targets and new rows, and
gives the new rows' means and the two bounds of their 90% intervals, or as many as it has."""

import numpy as np
from lightgbm import LGBMRegressor


def lightgbm(X, y, threads=1, **settings):
    return LGBMRegressor(verbose=-1, n_jobs=threads, **settings).fit(X, y)


def quantile_models(X, y, threads=1):
    return [lightgbm(X, y, threads, objective="quantile", alpha=share) for share in (0.05, 0.95)]


def conformal(X, y, new, threads=1):
    """LightGBM, plus the 5th and 95th percentiles of its five-fold residuals."""
    residuals = [y[out] - lightgbm(X[~out], y[~out], threads).predict(X[out]) for out in folds(y)]
    below, above = np.quantile(np.concatenate(residuals), [0.05, 0.95])
    mean = lightgbm(X, y, threads).predict(new)
    return mean, mean + below, mean + above


def cqr(X, y, new):
    """Conformalised quantile regression: two quantile models, moved by their five-fold misses."""
    misses = []
    for out in folds(y):
        lower, upper = (one.predict(X[out]) for one in quantile_models(X[~out], y[~out]))
        misses.append(np.maximum(lower - y[out], y[out] - upper))
    margin = np.quantile(np.concatenate(misses), 0.9)
    lower, upper = (one.predict(new) for one in quantile_models(X, y))
    return (lower + upper) / 2, lower - margin, upper + margin


def ebm(X, y, new):
    from interpret.glassbox import ExplainableBoostingRegressor

    return (ExplainableBoostingRegressor(outer_bags=4, n_jobs=1).fit(X, y).predict(new),)


def folds(y):
    rows = np.arange(len(y))
    return [np.isin(rows, block) for block in np.array_split(rows, 5)]

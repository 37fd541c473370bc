"""What a classifier expects of one column in each class, as numbers ready to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.conjugate.dirichlet import predictive
from suffice.conjugate.student import log_density
from suffice.data.coded import Encoder
from suffice.data.table import MatrixTable, Origin
from suffice.display import shown
from suffice.errors import DataError
from suffice.models.naive_bayes.likelihoods.bins import Bins
from suffice.models.naive_bayes.likelihoods.categorical import CategoricalLikelihood
from suffice.models.naive_bayes.likelihoods.gaussian import GaussianLikelihood
from suffice.models.naive_bayes.likelihoods.multinomial import (
    BernoulliLikelihood,
    MultinomialLikelihood,
)
from suffice.models.naive_bayes.likelihoods.poisson import PoissonLikelihood
from suffice.models.naive_bayes.likelihoods.protocol import Likelihood
from suffice.models.naive_bayes.model import Classifier

_FEW_VALUES, _STEPS = 12, 24


class Curves(NamedTuple):
    values: Floats
    heights: Floats
    """(values, classes); with one row fewer where `values` are the edges of steps."""
    unit: str


class Bars(NamedTuple):
    values: Sequence[Any]
    heights: Floats
    """(values, classes)"""
    unit: str


def telling_columns(model: Classifier) -> list[str]:
    """The columns that count, those that say most of the class first. A bag goes by its kind."""
    sizes = model.settled.statistics.classes.over(model.posterior.classes)
    found: dict[str, float] = {}
    for likelihood in model.conditionals.likelihoods:
        for (name, _), gain in zip(likelihood.terms, _information(likelihood, sizes), strict=True):
            found[name] = found.get(name, 0) + gain
    return sorted(found, key=lambda name: -found[name])


def likelihood_of(model: Classifier, name: str) -> tuple[Likelihood, int]:
    """The likelihood of a column's values, or else of its blanks, and the term's place in it."""
    for likelihood in model.conditionals.likelihoods:
        for at, (own, _) in enumerate(likelihood.terms):
            if own == name:
                return likelihood, at
    for likelihood in model.conditionals.likelihoods:
        if likelihood.terms[0] == (model.conditionals.kinds[name], "bag"):
            return likelihood, 0
    raise DataError(f"The model makes no use of {name!r}: it is left out, or never varies.")


def conditional(model: Classifier, name: str, classes: Integers) -> Curves | Bars:
    likelihood, at = likelihood_of(model, name)
    if isinstance(likelihood, GaussianLikelihood):
        centre, squared, dof = (part[classes, at] for part in likelihood.predictive)
        steps = np.linspace(-3.6, 3.6, 73)[:, None]
        values = np.unique(centre + steps * np.sqrt(squared))
        return Curves(
            values, np.exp(log_density(values[:, None] - centre, squared, dof)), "density"
        )
    if isinstance(likelihood, PoissonLikelihood):
        return _events(likelihood, at, classes)
    if isinstance(likelihood, MultinomialLikelihood | BernoulliLikelihood):
        rates, unit = _rates(likelihood)
        items = range(len(rates)) if name == likelihood.name else [likelihood.items.index(name)]
        return Bars([likelihood.items[item] for item in items], rates[items][:, classes], unit)
    assert isinstance(likelihood, CategoricalLikelihood)
    chances = predictive(likelihood.outcomes[at].mass, 0.0, axis=0)[:, classes]
    if isinstance(likelihood.encode, Bins):
        return _binned(model, name, likelihood.encode.edges[at, : len(chances) - 1], chances)
    if isinstance(likelihood.encode, Encoder):
        return Bars(list(likelihood.encode.columns[at]), chances, "share of the class")
    return Bars(["filled", "blank"], chances, "share of the class")


def most_telling(bars: Bars, most: int) -> Bars:
    """Each class in turn gives the value that marks it best, until there are `most`."""
    if len(bars.values) <= most:
        return bars
    heights = bars.heights + 1e-300
    marks = heights * (np.log(heights / heights.mean(axis=1, keepdims=True)) + 1e-6)
    best = np.argsort(-marks, axis=0)[:most]
    kept = sorted(
        list(dict.fromkeys(best.ravel().tolist()))[:most], key=lambda at: marks[at].argmax()
    )
    return Bars([bars.values[at] for at in kept], bars.heights[kept], bars.unit)


def occupied_cells(model: Classifier, name: str) -> Floats:
    """(2, cells): the ends of each run of a binned column's values, in ascending order."""
    cells = model.settled.statistics.parts["histograms", ""].over((name,), model.posterior.classes)
    ends = np.array(cells.bounds)[:, 0]
    return ends[:, ~np.isnan(ends[0])]


def _information(likelihood: Likelihood, sizes: Floats) -> Iterator[float]:
    """Roughly what each term and the class have in common, in nats."""
    shares = sizes / sizes.sum()

    def mutual(chances: Floats) -> float:
        chances = chances + 1e-300
        return (chances * np.log(chances / (chances @ shares)[:, None])).sum(axis=0) @ shares

    if isinstance(likelihood, CategoricalLikelihood):
        yield from (mutual(predictive(one.mass, 0.0, axis=0)) for one in likelihood.outcomes)
    elif isinstance(likelihood, MultinomialLikelihood):
        yield mutual(likelihood.counts / sizes)
    elif isinstance(likelihood, BernoulliLikelihood):
        yield mutual(_rates(likelihood)[0])
    else:
        assert isinstance(likelihood, GaussianLikelihood | PoissonLikelihood)
        if isinstance(likelihood, GaussianLikelihood):
            means, variances, _ = likelihood.predictive
        else:
            means = variances = (likelihood.events + 0.5) / (likelihood.rows + 0.5)
        overall = shares @ (variances + np.square(means - shares @ means))
        yield from (np.log(overall) - shares @ np.log(variances)) / 2


def _rates(bag: MultinomialLikelihood | BernoulliLikelihood) -> tuple[Floats, str]:
    if isinstance(bag, BernoulliLikelihood):
        shares = bag.present / (bag.present + bag.absent).clip(min=1e-300)
        return shares, "share of the class in which it is present"
    what = "words" if bag.kind == "text" else "counts"
    return bag.counts / bag.counts.sum(axis=0).clip(min=1e-300), f"share of the class's {what}"


def _events(rates: PoissonLikelihood, at: int, classes: Integers) -> Curves:
    own = slice(at, at + 1)
    one = replace(
        rates, columns=rates.columns[own], rows=rates.rows[:, own], events=rates.events[:, own]
    )
    means = (one.events / one.rows.clip(min=1e-9))[classes, 0]
    reach = 4 * np.sqrt(means + 0.5)
    counts = np.unique(np.linspace(means - reach, means + reach, 100).round().clip(min=0))
    table = MatrixTable(counts[:, None], one.columns, True, Origin(range(len(counts))))
    edges = np.append(counts, counts[-1] + 1) - 0.5
    return Curves(edges, np.exp(one.each(table)[0][:, classes]), "probability")


def _binned(model: Classifier, name: str, inner: Floats, chances: Floats) -> Curves | Bars:
    """The model's bins hold equal shares of the rows. They are redrawn as a plain histogram."""
    low, high = occupied_cells(model, name)
    held = model.settled.schema.type_of[name]
    if len(low) == len(chances) <= _FEW_VALUES and held != "date":
        values = [str(bool(one)) if held == "boolean" else shown(one) for one in low.tolist()]
        return Bars(values, chances, "share of the class")
    edges = np.array([low[0], *inner, high[-1]])
    below = np.vstack([0 * chances[:1], chances.cumsum(axis=0)])
    start, stop = np.interp([0.05, 0.95], below.mean(axis=1), edges)
    start, stop = (
        max(edges[0], start - (stop - start) / 2),
        min(edges[-1], stop + (stop - start) / 2),
    )
    steps = np.linspace(start, stop, _STEPS + 1)
    if not (low % 1).any() and stop - start < 4 * _STEPS:  # Each step takes as many whole numbers.
        width = np.ceil((stop - start + 1) / _STEPS)
        steps = np.arange(np.floor(start), stop + width + 0.5, width) - 0.5
        edges[[0, -1]] += [-0.5, 0.5]
    heights = np.diff([np.interp(steps, edges, own) for own in below.T]).T
    return Curves(steps, heights, "share of the class")

"""The page of a regression or a classifier."""

from collections.abc import Iterator
from typing import Any

from suffice import plots
from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.errors import DataError
from suffice.models.additive.model import Additive
from suffice.models.additive.terms import ranked
from suffice.models.description import describe
from suffice.models.naive_bayes.model import Classifier
from suffice.models.quantities import QuantityModel
from suffice.models.regression.model import Regression
from suffice.models.supervised import Supervised
from suffice.plots.classes import plane_columns, telling_columns
from suffice.plots.inputs import ShownRows, sample_of
from suffice.plots.regression import influential_columns, stated_first
from suffice.report import scores
from suffice.report.page import Listing, Page, Picture, Section, picture

_MOST_CURVES, _MOST_PAIRS = 6, 2
_MOST_FITS, _MOST_PRIORS, _MOST_DISTRIBUTIONS = 2, 3, 6


def supervised_page(
    model: Supervised[Any], source: Source | None, level: float, costs: Costs | None
) -> Page:
    if costs and isinstance(model, QuantityModel):
        raise DataError("Costs apply to classes, but this model is a regression.")
    description, subject = describe(model, level), model.summary.schema.target or ""
    if not description.tables:  # A flat prior that still waits for rows, as its notes say.
        return Page(description, [], subject=subject)
    listings = [Listing(name.capitalize(), table) for name, table in description.tables.items()]
    if len(classes := description.facts.get("classes", ())) > 12:
        shares = {"class": list(classes), "share": list(classes.values())}
        listings.append(Listing("Classes", shares))

    scored, sample = scores.UNSCORED, None
    if source is not None:
        found = scores.scores_of(model, source, level, costs)
        sample = sample_of(model, source, None)
        parts = [found.measures, *_score_parts(model, found, sample, level)]
        scored = Section(scores.HEADING, found.remarks, parts)
    if isinstance(model, Regression):
        pictures = _regression_pictures(model, sample, level)
    elif isinstance(model, Additive):
        pictures = _additive_pictures(model, level)
    else:
        assert isinstance(model, Classifier)
        pictures = _classifier_pictures(model, sample, costs)
    sections = [scored, Section("What it learned", (), [*pictures, *listings])]
    if sample is None:
        return Page(description, sections[::-1], subject=subject)
    most = len(sample.table)
    held = f"Of the given rows this page holds only dots and bars, for at most {most:,}."
    return Page(description, sections, held, subject)


def _score_parts(
    model: Supervised[Any], found: scores.Scores, sample: ShownRows, level: float
) -> Iterator[Picture | Listing]:
    if isinstance(model, QuantityModel):
        yield picture("Honest intervals follow the diagonal.", plots.coverage, found.main)
        caption = "A curve or a funnel here is a pattern that the model misses."
        learned = sample.total == model.summary.rows == model.summary.statistics.weight
        own = learned and found.main.folds is not None and isinstance(model, Regression)
        yield picture(caption, plots.residuals, model, sample, level=level, leave_one_out=own)
        yield Listing(f"By size of prediction, on {found.main.method}", found.main.tables["thirds"])
        return
    assert isinstance(model, Classifier)
    caption = "Honest probabilities follow the diagonal, give or take their bars."
    yield picture(caption, plots.reliability, found.main)
    if len(model.posterior.classes) > 1:
        caption = "One of the given rows: how far each column moved its prediction."
        yield picture(caption, plots.reasons, model, sample.table, most=9, cells=False)
    if confusion := found.main.tables.get("confusion"):
        yield Listing(f"Hits and misses, scored on {found.main.method}", confusion)


def _additive_pictures(model: Additive, level: float) -> Iterator[Picture]:
    for name in ranked(model.posterior, 1)[:_MOST_CURVES]:
        caption = f"What {name} adds to a typical prediction."
        yield picture(caption, plots.curve, model, name, level=level)
    for name in ranked(model.posterior, 2)[:_MOST_PAIRS]:
        caption = "The effect of each depends on the other. Some corners may have no rows."
        yield picture(caption, plots.pair, model, name)


def _regression_pictures(
    model: Regression, sample: ShownRows | None, level: float
) -> Iterator[Picture]:
    names = model.posterior.term_names
    if not names:
        return
    caption = (
        "Numbers are scaled to one standard deviation, so they compare. Grey intervals hold zero."
    )
    yield picture(caption, plots.coefficients, model, level=level, most=16, standardized=True)
    columns = influential_columns(model.posterior)
    for name in columns[:_MOST_FITS]:
        caption = f"The prediction along {name}."
        if sample and len(columns) > 1:
            caption += " Each row is moved by what its other columns add."
        yield picture(caption, plots.fit, model, sample, column=name, level=level)
    stated = model.settings.stated(model.posterior.design.terms.labels)
    for position in stated_first(model)[: min(len(stated.columns), _MOST_PRIORS) if stated else 1]:
        caption = "What was believed of this coefficient before the rows, and after."
        yield picture(caption, plots.prior_and_posterior, model, names[position])


def _classifier_pictures(
    model: Classifier, sample: ShownRows | None, costs: Costs | None
) -> Iterator[Picture]:
    columns = telling_columns(model)
    has_plane = len(plane_columns(model)) > 1
    if has_plane:
        caption = "Over two telling columns. A deeper colour is a clearer choice."
        yield picture(caption, plots.decision_regions, model, sample, costs=costs)
    for rank, name in enumerate(columns[: _MOST_DISTRIBUTIONS - has_plane], start=1):
        caption = f"Number {rank} of {len(columns):,}, by how much it tells of the class."
        yield picture(caption, plots.distributions, model, name)

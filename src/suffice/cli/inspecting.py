"""The commands that say what a model is and how well it does."""

from typing import Any

import click

from suffice.cli.choosing import (
    Choice,
    costs_option,
    data_argument,
    level_option,
    model_options,
    scheduler_option,
    weights_option,
)
from suffice.cli.output import json_option, print_description, progress_bar
from suffice.cli.reading_options import reading_options
from suffice.errors import DataError


@click.command()
@click.argument("path", metavar="MODEL")
@level_option
@json_option
def show(path: str, level: float, as_json: bool) -> None:
    """Describe a saved model."""
    from suffice.formats.files import read_model
    from suffice.models.description import describe

    print_description(describe(read_model(path), level), as_json)


@click.command()
@data_argument
@model_options
@click.option("--with", "path", metavar="MODEL", help="Score this saved model instead.")
@click.option("--folds", type=click.IntRange(2, 100), default=5, show_default=True)
@click.option("--group", metavar="COLUMN", help="Keep each of its groups whole within a fold.")
@click.option("--time", metavar="COLUMN", help="Predict each period from those before it.")
@level_option
@costs_option
@weights_option
@scheduler_option
@json_option
@reading_options
def evaluate(
    data: tuple[str, ...],
    choice: Choice,
    path: str | None,
    folds: int,
    group: str | None,
    time: str | None,
    level: float,
    costs: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure predictions on rows that the model has not seen."""
    from suffice.cli.side_files import read_mapping
    from suffice.evaluation.folds import Folds
    from suffice.evaluation.validation import cross_validate, score
    from suffice.formats.files import read_model
    from suffice.models.supervised import Supervised

    if path and choice.has_settings:
        raise click.UsageError("A saved model keeps its own settings, so --with takes none.")
    if path and (group or time):
        raise click.UsageError("--group and --time choose folds, and --with has none.")
    choice = choice.reading(group or time)
    table_of_costs = read_mapping(costs) if costs else None
    model = read_model(path) if path else None
    if choice.model == "network" or not isinstance(model, Supervised | None):
        raise DataError("evaluate scores a regression or a classifier, not a network.")
    with progress_bar() as progress:
        source = choice.source(data, progress=progress, **options)
        if model is None:
            unfitted, parts = choice.unfitted(source), Folds.of(source, folds, group, time)
            result = cross_validate(unfitted, source, parts, level, table_of_costs)
        else:
            result = score(model, model.labelled(source, choice.target), level, table_of_costs)
    print_description(result, as_json)

"""The commands that make or change a model file."""

import os
from functools import reduce
from operator import add
from typing import Any

import click

from suffice.cli.choosing import (
    Choice,
    data_argument,
    model_options,
    scheduler_option,
    weights_option,
)
from suffice.cli.output import json_option, print_description, progress_bar, remark
from suffice.cli.reading_options import reading_options
from suffice.compute.kernel import interpreting_if_small
from suffice.data.files.options import ReadOptions
from suffice.errors import DataError, note
from suffice.safe_write import locked

_output_option = click.option(
    "-o", "--output", required=True, metavar="MODEL", help="Where to save: NAME.suffice."
)


@click.command()
@data_argument
@_output_option
@model_options
@click.option("--edges", metavar="FILE", help="Network: its arrows. By default they are learned.")
@weights_option
@scheduler_option
@json_option
@reading_options
def fit(
    data: tuple[str, ...],
    output: str,
    choice: Choice,
    edges: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a model from tables.

    DATA is one or more files or globs (CSV, TSV, Parquet, Arrow, JSON Lines, Excel), or - for
    standard input.
    """
    from suffice.formats.files import check_destination
    from suffice.models.description import describe

    check_destination(output, is_network=choice.model == "network")
    if edges and choice.model != "network":
        raise click.UsageError("--edges needs --model network.")
    with progress_bar() as progress, interpreting_if_small(data):
        source = choice.source(data, progress=progress, **options)
        if choice.model == "network":
            model = choice.fitted_network(source, edges)
        else:
            model = choice.unfitted(source).learned(source)
            choice.confirm(model)
        description = describe(model)
    with locked(output):
        _save(model, output)
    print_description(description, as_json)


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("data", nargs=-1)
@click.option("--forget", is_flag=True, help="Take these rows out instead.")
@click.option("--decay", type=float, metavar="FACTOR", help="First multiply the past's weight.")
@click.option("-o", "--output", metavar="MODEL", help="Save here, and leave MODEL as it is.")
@click.option("--target", metavar="COLUMN", help="If the model does not know the target's name.")
@weights_option
@scheduler_option
@reading_options
def update(
    path: str,
    data: tuple[str, ...],
    forget: bool,
    decay: float | None,
    output: str | None,
    target: str | None,
    weights: str | None,
    scheduler: str | None,
    reading: ReadOptions,
) -> None:
    """Add rows to a saved model, or forget them."""
    from suffice.data.source import Source
    from suffice.models.supervised import Supervised

    if not data and (decay is None or forget):
        raise click.UsageError("Name the DATA to add or forget, or give --decay.")
    with locked(output or path), progress_bar() as progress:
        model = _read_learner(path)
        source = Source(
            list(data), None, weights, reading=reading, progress=progress, scheduler=scheduler
        )
        changed = model if decay is None else model.decayed(decay)
        if data:
            source = changed.labelled(source, target) if isinstance(changed, Supervised) else source
            changed = changed.forgotten(source) if forget else changed.learned(source)
        if changed.stored is None:
            raise DataError(
                "These are all the rows that the model holds. To drop it, delete its file."
            )
        _save(changed.noted(since=model), output or path)


@click.command()
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@_output_option
def merge(paths: tuple[str, ...], output: str) -> None:
    """Combine models into the model of all their rows."""
    if len(set(map(os.path.realpath, paths))) < len(paths):
        note("A model is named more than once, so its rows count more than once.")
    with locked(output):
        models = list(map(_read_learner, paths))
        _save(reduce(add, models).noted(since=models[0]), output)


def _read_learner(path: str) -> Any:
    from suffice.formats.files import read_model
    from suffice.models.base import Model
    from suffice.models.mutable import unwrapped

    if not isinstance(model := unwrapped(read_model(path)), Model):
        raise DataError(f"{path} holds a factor graph, which does not learn from rows.")
    return model


def _save(model: Any, path: str) -> None:
    from suffice.formats.files import write_model

    write_model(model, path)
    remark(f"Saved {path}.")

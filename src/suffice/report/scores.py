"""How well a model does, with no score on training rows passing as a held-out one."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.errors import DataError, counted
from suffice.evaluation.results import Evaluation
from suffice.evaluation.validation import cross_validate, score
from suffice.models.supervised import Supervised
from suffice.report.page import Listing, Section

HEADING = "How well it does"
UNSCORED = Section(
    HEADING, ["It was not scored, since no rows were given. To score it: suffice report MODEL DATA"]
)

_GIVEN, _CROSSED = "on the given rows", "cross-validated"
_CROSS_VALIDATED = (
    "Cross-validated: the same settings and columns, fitted anew on four fifths of the given rows "
    "and scored on the rest, five times over. Each row is scored by a fit that never saw it."
)
_TRAINING_ROWS = (
    "It learned from just as many, so these are probably its training rows: this score is not "
    "held-out, and flatters it."
)
_UNKNOWN_ROWS = (
    "This score is held-out only if the model never learned from these rows. If it did, the score "
    "flatters it."
)
_MEANINGS = {
    "RMSE": "typical error, with large ones counting more; lower is better",
    "MAE": "average error; lower is better",
    "log density": "how well it foresaw each value; higher is better",
    "coverage": "share of rows inside their interval; best near its level",
    "interval width": "on average; narrower is better, if coverage holds",
    "log loss": "how good the probabilities are; lower is better",
    "accuracy": "share of rows whose likeliest class is right",
    "AUC": "how well it ranks rows; 0.5 is chance and 1 is perfect",
    "calibration error": "average gap between stated and actual frequency",
    "cost": "average cost of the cheapest action; lower is better",
}


class Scores(NamedTuple):
    main: Evaluation
    """The one to draw: cross-validated, if the rows look like those that the model learned."""
    remarks: list[str]
    measures: Listing


def scores_of(model: Supervised[Any], source: Source, level: float, costs: Costs | None) -> Scores:
    """A model keeps no rows, so it cannot tell new ones from its own. Both scores are given."""
    found = {_GIVEN: score(model, source, level, costs)}
    rows = found[_GIVEN].facts["rows"]
    learned = rows in (round(model.summary.rows), round(model.summary.statistics.weight))
    remarks = [on_given_rows(rows, source, learned)]
    try:
        crossed = cross_validate(*_same_columns(model, source), 5, level, costs)
    except DataError as error:
        remarks.append(f"Cross-validation was not possible. {error}")
    else:
        found = {_CROSSED: crossed} | found if learned else found | {_CROSSED: crossed}
        remarks.insert(0 if learned else 1, _CROSS_VALIDATED)
    main = next(iter(found.values()))
    table = main.tables["measures"]
    columns = {
        "measure": table["measure"],
        **{name: one.tables["measures"]["model"] for name, one in found.items()},
        "baseline": table["baseline"],
        "": [_MEANINGS.get(name, "") for name in table["measure"]],
    }
    return Scores(main, [*remarks, main.notes[0]], Listing("Scores", columns))


def on_given_rows(count: int, source: Source, learned: bool) -> str:
    """A file goes by its name alone: its folder is no business of the page's reader."""
    paths = source.data if isinstance(source.data, list | tuple) else [source.data]
    named = source.is_files and len(paths) == 1 and paths[0] != "-"
    rows = counted(count, "row") + (f" of {Path(paths[0]).name}" if named else "")
    caveat = _TRAINING_ROWS if learned else _UNKNOWN_ROWS
    return f"On the given rows: {rows}, scored by the model as it is. {caveat}"


def _same_columns(model: Supervised[Any], source: Source) -> tuple[Supervised[Any], Source]:
    """For a new fit that sees the columns that the model uses, and no others."""
    schema, settings = model.inputs, model.settings
    if isinstance(kinds := getattr(settings, "columns", None), Mapping):
        used = {name: kind for name, kind in kinds.items() if schema.wants(str(name))}
        settings = replace(settings, columns=used)
    source = model.asked(source)
    if not source.is_files:
        others = tuple(name for name in source.head().table.names if not schema.wants(name))
        source = replace(source.part(source.data), ignore=others)
    return type(model)(settings), source

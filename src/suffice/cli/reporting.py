"""`suffice report`."""

from importlib.util import find_spec
from typing import Any

import click

from suffice.cli.choosing import costs_option, level_option, weights_option
from suffice.cli.networks import evidence_from, evidence_options
from suffice.cli.output import progress_bar, refuse_to_replace, remark
from suffice.cli.reading_options import reading_options
from suffice.data.files.options import ReadOptions
from suffice.errors import DataError


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("data", nargs=-1)
@click.option("-o", "--output", metavar="FILE.html", required=True, help="The page to write.")
@click.option("--target", metavar="COLUMN", help="The target's column, if DATA names it otherwise.")
@level_option
@costs_option
@weights_option
@evidence_options
@reading_options
def report(
    path: str,
    data: tuple[str, ...],
    output: str,
    target: str | None,
    level: float,
    costs: str | None,
    weights: str | None,
    reading: ReadOptions,
    **given: Any,
) -> None:
    """Write one HTML page on a model. With DATA, it is scored too."""
    if not all(map(find_spec, ("jinja2", "matplotlib", "pygraphviz"))):
        raise click.ClickException(
            "A report needs the plot extra. In suffice's folder, run: pip install '.[plot]'"
        )
    from suffice.cli.side_files import read_mapping
    from suffice.data.files.reader import expand
    from suffice.data.source import Source
    from suffice.formats.files import read_model
    from suffice.models.supervised import Supervised
    from suffice.report import write_report

    model = read_model(path)
    refuse_to_replace(output, [path, *(expand(data) if data else ()), *filter(None, [costs])])
    is_supervised = isinstance(model, Supervised)
    if is_supervised and any(given.values()):
        raise DataError("--given, --do and --likelihood apply to networks and factor graphs.")
    if weights and not is_supervised:
        raise DataError("--weights applies to a regression or a classifier.")
    with progress_bar() as progress:
        source = (
            Source(list(data), None, weights, reading=reading, progress=progress) if data else None
        )
        rows = model.labelled(source, target) if source and is_supervised else source
        prices = read_mapping(costs) if costs else None
        evidence = {} if is_supervised else evidence_from(model, **given)
        write_report(model, output, rows, target, level=level, costs=prices, **evidence)
    remark(f"Wrote {output}.")

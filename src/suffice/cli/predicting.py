"""`suffice predict`."""

from typing import Any

import click

from suffice.cli.choosing import costs_option, data_argument, level_option, scheduler_option
from suffice.cli.output import progress_bar, refuse_to_replace
from suffice.cli.reading_options import reading_options
from suffice.compute.kernel import interpreting_if_small


@click.command()
@click.argument("path", metavar="MODEL")
@data_argument
@click.option("-o", "--output", metavar="FILE", help="CSV, Parquet, ... By default, printed CSV.")
@level_option
@costs_option
@click.option("--explain", is_flag=True, help="Add each row's three main reasons.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column to the output.")
@click.option("--target", metavar="VARIABLE", help="Network: the variable to predict.")
@scheduler_option
@reading_options
def predict(
    path: str,
    data: tuple[str, ...],
    output: str | None,
    level: float,
    costs: str | None,
    explain: bool,
    target: str | None,
    **options: Any,
) -> None:
    """Predict each row of a table, with its uncertainty."""
    from suffice.cli.prediction_tables import Predictions
    from suffice.cli.side_files import read_mapping
    from suffice.data.files.reader import expand
    from suffice.data.files.writer import write_table
    from suffice.data.source import Source
    from suffice.formats.files import read_model

    model = read_model(path)
    refuse_to_replace(output, [path, *expand(data), *filter(None, [costs])])
    with progress_bar() as progress, interpreting_if_small(data):
        source = Source(list(data), progress=progress, **options)
        table_of_costs = read_mapping(costs) if costs else None
        write_table(
            Predictions(level, table_of_costs, explain, target).tables(model, source), output
        )

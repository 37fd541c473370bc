import subprocess
import sys

import click

from suffice.cli.reading_options import reading_options
from suffice.data.files.options import ReadOptions


@click.command()
@click.argument("data")
@reading_options
def command(data, reading):
    return data, reading


def parsed(*arguments):
    return command.main(["table.csv", *arguments], standalone_mode=False)


def test_no_options_give_the_defaults():
    assert parsed() == ("table.csv", ReadOptions())


def test_options_arrive_as_one_value():
    flags = "--no-header --month-first --separator tab --blank x --blank y --skip-bottom 0"
    _, reading = parsed(*flags.split(), "--names", 'a,"b,c"', "--rename-duplicates")
    assert reading == ReadOptions(
        header=False,
        day_first=False,
        separator="\t",
        blank=["x", "y"],
        skip_bottom=0,
        names=["a", "b,c"],
        rename_duplicates=True,
    )


def test_options_and_atomic_writes_import_nothing_heavy():
    code = "import sys, suffice.cli.reading_options, suffice.safe_write; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars"} & set(loaded)

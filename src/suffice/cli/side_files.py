"""The small files beside the data: costs, priors and a network's edges."""

import json
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Any

from suffice.conjugate.priors import Normal
from suffice.data.files import read_table
from suffice.data.files.options import BLANKS
from suffice.display import spelled
from suffice.errors import DataError
from suffice.graph.dag import Dag

_HEADERS = (("from", "to"), ("parent", "child"), ("source", "target"), ("cause", "effect"))


def read_mapping(path: str) -> dict[str, dict[str, Any]]:
    """From JSON, TOML, or a table: outer names in its first column, inner ones in its header."""
    parse = {".json": json.loads, ".toml": tomllib.loads}.get(Path(path).suffix.lower())
    if parse is None:
        try:
            table = read_table(path, header=True, not_blank=BLANKS - {""})
        except DataError as error:
            raise DataError(
                f"{error} (Reading options apply to DATA only: mend this file.)"
            ) from None
        names = list(map(spelled, table[:, 0]))
        if len(set(names)) < len(names):
            raise DataError(f"{path}: A name in the first column is repeated.")
        return dict(zip(names, table[:, 1:].to_dicts(), strict=False))
    try:
        mapping = parse(Path(path).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: {error}.") from None
    if not (isinstance(mapping, dict) and all(isinstance(row, dict) for row in mapping.values())):
        raise DataError(
            f'{path}: Expected names that each hold numbers by name: {{"a": {{"b": 1}}}}.'
        )
    return mapping


def read_priors(path: str) -> dict[str | int, Normal]:
    if not Path(path).is_file():
        raise DataError(
            f"The prior must be auto, flat, ard or a file, and there is no file {path}."
        )
    priors: dict[str | int, Normal] = {}
    for name, given in read_mapping(path).items():
        belief = {key.lower(): value for key, value in given.items()}
        if not {"mean", "sd"} <= belief.keys():
            raise DataError(
                f"{path}: The prior on {name!r} needs a mean and an sd. A table has the "
                "columns name, mean and sd."
            )
        try:
            priors[name] = Normal(belief["mean"], belief["sd"])
        except DataError as error:
            raise DataError(f"{path}: The prior on {name!r} is not usable. {error}") from None
    return priors


def read_edges(path: str) -> Dag:
    """From lines such as `a -> b -> c`, from a table of two columns, or from a network file."""
    # Imported here, since reading costs or priors should not load the networks.
    from suffice.formats.networks import is_network_file, read_network
    from suffice.models.networks import BayesianNetwork

    if is_network_file(path):
        if not isinstance(network := read_network(path), BayesianNetwork):
            raise DataError(f"{path} holds a factor graph, which has no arrows.")
        return network.dag
    text = Path(path).read_text("utf-8-sig", "replace")
    if "->" in text:
        lines = (line.partition("#")[0].strip(" \t;") for line in text.splitlines())
        chains = [[name.strip().strip('"') for name in line.split("->")] for line in lines if line]
    else:
        chains = _rows_of_edges(path)
    edges = [edge for chain in chains for edge in pairwise(chain)]
    return Dag(edges, [name for chain in chains for name in chain])


def _rows_of_edges(path: str) -> list[list[str]]:
    """Under a header such as `from,to`, or else as two bare columns. A blank leaves a lone node."""
    table = read_table(path, header=False, skip_bottom=0)
    first = [str(cell).lower() for row in table.head(1).rows() for cell in row]
    for header in _HEADERS:
        if set(header) <= set(first):
            table = table[1:, list(map(first.index, header))]
            break
    if table.width != 2:
        raise DataError(f"{path}: Give one edge a line, as `parent -> child` or `parent,child`.")
    return [[spelled(name) for name in row if name is not None] for row in table.rows()]

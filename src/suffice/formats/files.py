"""Any model to and from a file, by its extension."""

import os
from pathlib import Path
from typing import Any

from suffice.errors import DataError
from suffice.formats import model_file
from suffice.formats.networks import is_network_file, read_network, write_network
from suffice.models.base import Model
from suffice.models.mutable import unwrapped
from suffice.models.supervised import Supervised


def read_model(path: str | os.PathLike[str]) -> Any:
    if not Path(path).is_file():
        raise DataError(f"There is no model file {path}.")
    return read_network(path) if is_network_file(path) else model_file.read(path)


def write_model(model: Any, path: str | os.PathLike[str]) -> None:
    model = unwrapped(model)
    if isinstance(model, Model) and not isinstance(model, Supervised):
        from suffice.models.networks import BayesianNetwork

        model = BayesianNetwork.from_model(model)  # type: ignore[arg-type]
    check_destination(path, is_network=not isinstance(model, Supervised))
    if is_network_file(path):
        write_network(model, path)
    else:
        model_file.write(model, path)


def check_destination(path: str | os.PathLike[str], is_network: bool) -> None:
    """Insisting on the extension keeps a slip of the hand from replacing a table with a model."""
    if Path(path).suffix.lower() != ".suffice" and not (is_network and is_network_file(path)):
        others = ", .bif, .net, .xdsl, .xmlbif, .uai or .dot" if is_network else ""
        raise DataError(f"Cannot save this model as {path}: the name must end in .suffice{others}.")

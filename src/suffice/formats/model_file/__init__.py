"""The .suffice file: a zip of NumPy arrays with a JSON header. docs/model-files.md specifies it."""

import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from typing import Any

import numpy as np

from suffice.arrays import Array
from suffice.errors import DataError, SufficeError, TooLarge
from suffice.formats.model_file import additive, header
from suffice.models.additive.model import Additive
from suffice.models.naive_bayes.model import Classifier
from suffice.models.regression.model import Regression
from suffice.safe_write import replacing

VERSION = 2
MOST_BYTES = 8 << 30
MOST_HEADER_BYTES = 512 << 20

_DAMAGE = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, OSError, RuntimeError),
    *(TypeError, ValueError, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def write(model: Any, path: str | os.PathLike[str]) -> None:
    arrays: list[Array] = []

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise SufficeError(f"A {type(value).__name__} cannot be saved in a model file.")
        arrays.append(value)
        return {"array": len(arrays) - 1}

    content = {"format": "suffice", "version": VERSION} | _header_of(model)
    text = json.dumps(content, separators=(",", ":"), default=plain)
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open("header.json", "w") as member:
            member.write(text.encode())
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def read(path: str | os.PathLike[str]) -> Any:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_archive(archive, path)
        except _DAMAGE as error:
            if isinstance(error, _Newer):
                raise
            raise DataError(f"{path} is damaged, or is not a suffice model ({error}).") from error


class _Newer(DataError):
    pass


def _read_archive(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> Any:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > MOST_BYTES or sizes["header.json"] > MOST_HEADER_BYTES:
        raise TooLarge(f"{path} unpacks to more than the limit for a model, {MOST_BYTES >> 30} GB.")

    def with_arrays(entry: dict[str, Any]) -> Any:
        if entry.keys() != {"array"}:
            return entry
        return _read_array(archive, name := f"{entry['array']}.npy", sizes.pop(name))

    content = json.loads(archive.read("header.json"), object_hook=with_arrays)
    if content["format"] != "suffice":
        raise ValueError("its header names another format")
    if content["version"] > VERSION:
        raise _Newer(
            f"{path} is in format version {content['version']}, and this suffice reads up to "
            f"{VERSION}. Upgrade suffice to open it."
        )
    if content["version"] == 1:
        from suffice.formats.model_file.migrations import from_format_1

        content = from_format_1(content)
    return _model_from(content)


def _header_of(model: Any) -> header.Json:
    if isinstance(model, Regression):
        return header.regression_json(model)
    if isinstance(model, Additive):
        return additive.additive_json(model)
    if isinstance(model, Classifier):
        return header.classifier_json(model)
    from suffice.formats.model_file import graphical  # The other models start sooner without it.
    from suffice.models.networks import BayesianNetwork, FactorGraph

    if isinstance(model, BayesianNetwork):
        return graphical.network_json(model.model_)
    if isinstance(model, FactorGraph):
        return graphical.factor_graph_json(model)
    raise SufficeError(f"A {type(model).__name__} cannot be saved in a model file.")


def _model_from(content: header.Json) -> Any:
    supervised = {"regression": header.regression_from, "naive-bayes": header.classifier_from}
    if content["kind"] == "additive-regression":
        return additive.additive_from(content)
    if content["kind"] in supervised:
        return supervised[content["kind"]](content)
    from suffice.formats.model_file import graphical

    readers = {"network": graphical.network_from, "factor-graph": graphical.factor_graph_from}
    return readers[content["kind"]](content)


def _read_array(archive: zipfile.ZipFile, name: str, size: int) -> Array:
    """Reading it whole has the zip's checksum verified first."""
    content = archive.read(name)
    member = io.BytesIO(content)
    np.lib.format.read_magic(member)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != size - member.tell():
        raise ValueError(f"{name} does not hold the numbers that it declares")
    cells = np.frombuffer(content, dtype, offset=member.tell()).copy()
    return cells.reshape(shape, order="F" if by_column else "C")

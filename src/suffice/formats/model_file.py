"""The .suffice file: a zip of NumPy arrays with a JSON header. docs/model-files.md specifies it."""

import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from suffice.arrays import Array
from suffice.errors import DataError, SufficeError, TooLarge
from suffice.safe_write import replacing

VERSION = 1
MOST_BYTES = 8 << 30
MOST_HEADER_BYTES = 512 << 20

RECORDS = {
    "BayesianNetwork": "models.networks.network",
    "Calibration": "models.naive_bayes.calibration",
    "ClassStatistics": "models.naive_bayes.statistics",
    "Classifier": "models.naive_bayes.model",
    "ClassifierSettings": "models.naive_bayes.settings",
    "ColumnMoments": "statistics.column_moments",
    "Completion": "models.networks.learning.em",
    "Counts": "statistics.counts",
    "DiscreteNode": "models.networks.nodes",
    "Factor": "models.networks.nodes",
    "FactorGraph": "models.networks.factor_graph",
    "FactorGraphState": "models.networks.factor_graph",
    "GaussianNode": "models.networks.nodes",
    "GroupedMoments": "models.networks.learning.grouped",
    "Histograms": "statistics.histograms",
    "Layout": "models.networks.learning.layout",
    "Moments": "statistics.moments",
    "NetworkSettings": "models.networks.learning.settings",
    "NetworkState": "models.networks.state",
    "Normal": "conjugate.priors",
    "Regression": "models.regression.model",
    "RegressionSettings": "models.regression.settings",
    "RegressionStatistics": "models.regression.statistics",
    "Schema": "data.schema",
    "Summary": "models.summary",
    "Tally": "models.networks.learning.tally",
}
"""The only classes that a file can name, each with its module. They are dataclasses, or else have
`to_record()`, which gives keyword arguments for their `from_record`. Those names are the format.
"""

_SCALARS = (str, int, float, bool, type(None))
_DAMAGE = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, OSError, RuntimeError),
    *(TypeError, ValueError, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def write(model: Any, path: str | os.PathLike[str]) -> None:
    arrays: list[Array] = []
    header = {"format": "suffice", "version": VERSION, "model": _encode(model, arrays)}
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open("header.json", "w") as member:
            member.write(json.dumps(header, separators=(",", ":")).encode())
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
            raise DataError(f"{path} is damaged, or is not a suffice model ({error}).") from None


class _Newer(DataError):
    pass


def _read_archive(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> Any:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > MOST_BYTES or sizes["header.json"] > MOST_HEADER_BYTES:
        raise TooLarge(f"{path} unpacks to more than the limit for a model, {MOST_BYTES >> 30} GB.")
    header = json.loads(archive.read("header.json"))
    if header["format"] != "suffice":
        raise ValueError("its header names another format")
    if header["version"] > VERSION:
        raise _Newer(
            f"{path} is in format version {header['version']}, and this suffice reads up to "
            f"{VERSION}. Upgrade suffice to open it."
        )
    model = _decode(header["model"], archive, sizes)
    if not hasattr(model, "query") and not hasattr(model, "settled"):
        raise ValueError("it holds no model")
    return model


def _encode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, tuple | list):
        items = [item if type(item) is str else _encode(item, arrays) for item in value]
        return items if isinstance(value, tuple) else {"list": items}
    if isinstance(value, dict):
        return {
            "keys": _encode(tuple(value), arrays),
            "values": _encode(tuple(value.values()), arrays),
        }
    name = type(value).__name__
    if name not in RECORDS:
        raise SufficeError(f"A {name} cannot be saved in a model file.")
    if hasattr(value, "to_record"):
        record = value.to_record()
    else:
        record = {field.name: getattr(value, field.name) for field in fields(value)}
    return {"record": name, "fields": {key: _encode(item, arrays) for key, item in record.items()}}


def _decode(value: Any, archive: zipfile.ZipFile, unread: dict[str, int]) -> Any:
    def decode(item: Any) -> Any:
        return item if isinstance(item, _SCALARS) else _decode(item, archive, unread)

    match value:
        case list():
            return tuple(map(decode, value))
        case {"list": items}:
            return list(decode(items))
        case {"keys": keys, "values": values}:
            return dict(zip(decode(keys), decode(values), strict=True))
        case {"array": number}:
            return _read_array(archive, f"{number}.npy", unread.pop(f"{number}.npy"))
        case {"record": name, "fields": record}:
            kind = getattr(import_module(f"suffice.{RECORDS[name]}"), name)
            build = getattr(kind, "from_record", kind)
            return build(**{key: decode(item) for key, item in record.items()})
    raise ValueError("its header holds an unknown kind of entry")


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

"""Network files of other programs, plain or gzipped. Importing this package loads no NumPy."""

from __future__ import annotations

import gzip
import os
import zlib
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from suffice.data.files.options import check_limit
from suffice.errors import DataError, TooLarge
from suffice.safe_write import replacing

if TYPE_CHECKING:
    from suffice.models.networks import BayesianNetwork, FactorGraph

MOST_BYTES = 1 << 28
"""Of a file, after decompression."""

_FORMATS = {
    ".bif": "bif",
    ".net": "hugin",
    ".xdsl": "xdsl",
    ".uai": "uai",
    **dict.fromkeys((".dot", ".gv"), "dot"),
    **dict.fromkeys((".xmlbif", ".bifxml", ".xml", ".xml03"), "xmlbif"),
}


def is_network_file(path: str | os.PathLike[str]) -> bool:
    """Whether the name ends as one of these formats does."""
    return _extension(path) in _FORMATS


def read_network(path: str | os.PathLike[str]) -> BayesianNetwork | FactorGraph:
    if (kind := _format(path)) == "dot":
        raise DataError(f"Cannot load {path}: a DOT file holds a picture, and no probabilities.")
    try:
        content = _content(Path(path))
        looks_like_xml = content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        if looks_like_xml or kind in ("xdsl", "xmlbif"):
            from suffice.formats.networks.xml_tree import parse

            root = parse(content)
            return _module("xdsl" if root.tag == "smile" else "xmlbif").read(root)
        # Comments may hold any bytes. A name that is not UTF-8 is refused where it is declared.
        text = content.decode("utf-8-sig", "surrogateescape")
        return _module(kind).read(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (DataError, TooLarge) as error:
        raise type(error)(f"Cannot load {path}. {error}") from None


def write_network(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a network; a factor graph as UAI or DOT; a `Dag` as DOT."""
    from suffice.graph.dag import Dag
    from suffice.models.networks import BayesianNetwork, FactorGraph

    kind = _format(path)
    kinds = {"dot": (BayesianNetwork, FactorGraph, Dag), "uai": (BayesianNetwork, FactorGraph)}
    if not isinstance(model, kinds.get(kind, BayesianNetwork)):
        raise DataError(
            f"A {_extension(path)} file cannot hold a {type(model).__name__}. Save it as .suffice."
        )
    content = "".join(f"{line}\n" for line in _module(kind).write(model)).encode()
    if Path(path).suffix.lower() == ".gz":
        content = gzip.compress(content, 6, mtime=0)
    with replacing(path) as file:
        file.write(content)


def _extension(path: str | os.PathLike[str]) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _format(path: str | os.PathLike[str]) -> str:
    if not is_network_file(path):
        raise DataError(f"{path} is not named as a network file is: {', '.join(_FORMATS)}.")
    return _FORMATS[_extension(path)]


def _module(kind: str) -> Any:
    return import_module(f"{__name__}.{kind}")


def _content(path: Path) -> bytes:
    content = bytearray()
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            while block := stream.read(1 << 20):
                content += block
                check_limit("the bytes of a network file", len(content), MOST_BYTES)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(f"Its gzip compression is damaged: {error}.") from None
    return bytes(content)

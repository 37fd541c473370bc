"""A file as blocks of whole lines, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from suffice.data.files.options import MOST_ROW_CHARACTERS, check_limit, option
from suffice.errors import DataError

HEAD = 2**16
FIRST_BLOCK = 2**20
BLOCK = 2**23
_MOST_LINES = 100_000

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
"""By the first bytes of a compressed file."""


class Text:
    """Reads on through one file. Every line that it returns ends in a line feed."""

    def __init__(self, file: BinaryIO, size: int, encoding: str | None) -> None:
        start = file.read(8)
        file.seek(0)
        unpack = [opener for magic, opener in _OPENERS.items() if start.startswith(magic)]
        stream: Any = unpack[0](file) if unpack else file
        marked = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self._encoding = encoding or ("utf-16" if marked else "utf-8")
        self._stream = io.TextIOWrapper(stream, self._encoding, errors="surrogateescape")
        self._file, self._size = file, size
        self._ahead = self._take(HEAD).removeprefix("\ufeff")

    def read(self, size: int) -> str:
        """Whole lines: about `size` characters, or all the rest if that is little more."""
        block = self._ahead + self._take(max(size - len(self._ahead), 0))
        self._ahead = self._take(HEAD)
        if len(self._ahead) < HEAD:
            block, self._ahead = block + self._ahead, ""
        return block if block.endswith("\n") or not block else block + "\n"

    def _take(self, size: int) -> str:
        text = self._stream.read(size)
        if text.endswith("\n") or not size:
            return text
        rest = self._stream.readline(MOST_ROW_CHARACTERS + 1)
        check_limit("characters in a row", len(rest), MOST_ROW_CHARACTERS)
        return text + rest

    def blocks(self) -> Iterator[str]:
        """A small block, then ones of about `BLOCK` bytes or `_MOST_LINES` lines."""
        yield (first := self.read(FIRST_BLOCK))
        by_bytes = BLOCK * len(first) // (len(first.encode(errors="replace")) + 1)
        by_lines = _MOST_LINES * len(first) // (first.count("\n") + 1)
        while block := self.read(min(by_bytes, by_lines)):
            yield block

    @property
    def finished(self) -> bool:
        return not self._ahead

    @property
    def share(self) -> float:
        return 1.0 if self.finished else self._file.tell() / (self._size + 1)

    def utf8(self, block: str, first_line: int) -> bytes:
        """The block as UTF-8, or an error at the first bytes that were not text."""
        try:
            data = block.encode()
            position = block.find("\0")
        except UnicodeEncodeError as error:
            position = error.start
        if position < 0:
            return data
        line = first_line + block.count("\n", 0, position)
        raise DataError(
            f"Line {line:,} has bytes that are not {self._encoding.upper()} text. If this is a "
            f"table, name its encoding: {option('encoding', 'windows-1252')} for Western "
            "European text, gbk for Chinese, utf-16-le for Unicode text from Windows."
        )


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[Text]:
    with path.open("rb") as file:
        yield Text(file, path.stat().st_size, encoding)

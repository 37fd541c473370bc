"""Texts of `heading { body }` blocks, as BIF and NET are."""

import re
from collections.abc import Iterator

from suffice.errors import DataError


class Blocks:
    """Comments are cut out, and each quoted string is set aside for a mark, so that no name is
    taken for punctuation. Lines keep their numbers."""

    _BLOCK = re.compile(r"([^{}]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}[\s;]*+")

    def __init__(self, text: str, strings_and_comments: re.Pattern[str]) -> None:
        if "\0" in text:
            raise DataError("It is not UTF-8 text.")
        self._strings: dict[str, str] = {}
        self.text = strings_and_comments.sub(self._set_aside, text)

    def _set_aside(self, found: re.Match[str]) -> str:
        mark = ""
        if found[0].startswith('"'):
            mark = f"\0{len(self._strings)}"
            self._strings[mark] = found[0][1:-1]
        return f" {mark} " + "\n" * found[0].count("\n")

    def legal_names(self, word: str) -> str:
        """The string that a mark stands for, or else the word itself."""
        return self._strings.get(word, word)

    def __iter__(self) -> Iterator[tuple[str, str, int, int]]:
        """Each block's heading and body, and the lines on which they start."""
        text = self.text
        at = len(text) - len(text.lstrip())
        line = 1 + text.count("\n", 0, at)
        while at < len(text):
            if not (block := self._BLOCK.match(text, at)):
                start = text[at : at + 40].partition("\n")[0].replace("\0", '"')
                raise DataError(
                    f"Line {line}: Expected a block in braces that open and close, at {start!r}."
                )
            yield block[1].strip(), block[2], line, line + block[1].count("\n")
            line, at = line + text.count("\n", at, block.end()), block.end()

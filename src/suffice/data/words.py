"""Raw text as words: runs of letters and digits, or single characters and their pairs in scripts
that use no spaces. Emoji and currency signs are words too. Case and accent form do not count.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Integers
from suffice.compute.kernel import kernel
from suffice.data.table import Sparse

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""Scripts written without spaces: Thai, Lao, Burmese, Khmer, kana and Chinese characters."""

_GAP, _LETTER, _UNSPACED, _SYMBOL, _CONTINUES = range(5)
_CODE_POINTS = 0x20000  # Later planes hold rare Chinese characters and little else.


class Words(NamedTuple):
    """The words of row i are `vocabulary[code] for code in codes[starts[i] : starts[i + 1]]`."""

    vocabulary: tuple[str, ...]
    codes: Integers
    starts: Integers

    def matrix(self) -> Sparse:
        """(rows, vocabulary) with an entry of 1 for each occurrence."""
        from scipy.sparse import csr_array

        shape = (len(self.starts) - 1, len(self.vocabulary))
        return csr_array((np.ones(len(self.codes)), self.codes, self.starts), shape=shape)


def split_words(texts: Sequence[str]) -> Words:
    plain = [text.encode() if text.isascii() else _plain(text) for text in texts]
    # The space after each text keeps a word from running into the next row.
    ends = (np.fromiter(map(len, plain), np.int64, len(plain)) + 1).cumsum()
    joined = bytearray(b" ").join([*plain, b" "])
    letters = np.frombuffer(joined, np.uint8)
    kinds = np.empty_like(letters)
    _classify(letters, _kinds_below(128 if joined.isascii() else _CODE_POINTS), kinds)

    codes, starts = np.empty(len(letters), np.int32), np.zeros(len(texts) + 1, np.int32)
    spelled = np.empty(5 * len(letters), np.uint8)  # Pages that are never written cost nothing.
    slots = 1 << min(17, len(letters).bit_length() + 1)
    while (
        size := _split(letters, kinds, ends, np.zeros((slots, 2), np.int64), codes, starts, spelled)
    ) < 0:
        slots *= 4
    vocabulary = tuple(spelled[:size].tobytes().decode().split(" ")[:-1])
    return Words(vocabulary, codes[: starts[-1]], starts)


def _plain(text: str) -> bytes:
    return unicodedata.normalize("NFKC", text).lower().encode(errors="replace")


@cache
def _kinds_below(limit: int) -> Array:
    characters = "".join(map(chr, range(limit)))
    categories = np.array(list(map(unicodedata.category, characters)))
    kinds = np.isin(categories.astype("U1"), ["L", "M", "N"]).astype(np.uint8) * np.uint8(_LETTER)
    for span in re.finditer(f"[{UNSPACED}]+", characters):
        kinds[span.start() : span.end()] *= _UNSPACED
    kinds[np.isin(categories, ["Sc", "So"])] = _SYMBOL
    kinds[0xFE00:0xFE10] = _GAP  # Variation selectors only restyle the emoji before them.
    return kinds


@kernel
def _classify(letters: Array, table: Array, kinds: Array) -> None:
    """The kind of the UTF-8 character that each byte starts. ASCII is lowered in place."""
    at = 0
    while at < len(letters):
        byte = letters[at]
        if byte < 128:
            letters[at] = byte + 32 * (65 <= byte <= 90)
            kinds[at] = table[byte]
            at += 1
            continue
        size = 2 + (byte >= 0xE0) + (byte >= 0xF0)
        point = byte & (0x7F >> size)
        for following in range(at + 1, at + size):
            point = (point << 6) | (letters[following] & 0x3F)
            kinds[following] = _CONTINUES
        kinds[at] = table[point] if point < len(table) else _UNSPACED
        at += size


@kernel
def _split(
    letters: Array,
    kinds: Array,
    ends: Integers,
    slots: Integers,
    codes: Integers,
    starts: Integers,
    spelled: Array,
) -> int:
    """Number the words by their 64-bit hash. Returns the bytes spelled, or -1 if `slots` fills."""
    at = tokens = words = size = 0
    mask = len(slots) - 1
    for row in range(len(ends)):
        pair_from = -1
        while at < ends[row]:
            kind, start = kinds[at], at
            at += 1
            if kind in (_GAP, _CONTINUES):
                pair_from = -1
                continue
            while kinds[at] == _CONTINUES or (kinds[at] == _LETTER and kind == _LETTER):
                at += 1
            first = start
            for _ in range(2 if kind == _UNSPACED and pair_from >= 0 else 1):
                code = 0x4BF29CE484222325
                for position in range(first, at):
                    code = (code ^ letters[np.uint64(position)]) * 0x100000001B3
                slot = (code ^ (code >> 29)) & mask
                while slots[slot, 1] and slots[slot, 0] != code:
                    slot = (slot + 1) & mask
                if not slots[slot, 1]:
                    words += 1
                    if 2 * words > mask:
                        return -1
                    slots[slot, 0], slots[slot, 1] = code, words
                    for position in range(first, at):
                        spelled[size] = letters[position]
                        size += 1
                    spelled[size] = 32
                    size += 1
                codes[tokens] = slots[slot, 1] - 1
                tokens += 1
                first = pair_from
            pair_from = start if kind == _UNSPACED else -1
        starts[row + 1] = tokens
    return size

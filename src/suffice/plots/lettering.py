"""Users' text on a picture: never read as markup, and in a font that has its characters."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import accumulate, takewhile
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.textpath import text_to_path

from suffice.display import shown, spelled


def label(value: object, most: int = 32) -> str:
    """A name no wider than `most` digits. A long one keeps both ends, where names differ."""
    # Lone surrogates and the two last code points cannot be drawn, or written as XML.
    text = shown(spelled(value)).encode(errors="replace").decode()
    text = text.replace("\ufffe", "?").replace("\uffff", "?")
    room = 0.62 * most
    if _fitting(text, room) == text:
        return text
    return f"{_fitting(text, 0.62 * room)}…{_fitting(text[::-1], 0.3 * room)[::-1]}"


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """The `Text` properties under which these texts appear as they are written."""
    usual = FontProperties()
    font = font_manager.get_font(font_manager.findfont(usual))
    lacking = sorted(c for c in set("".join(texts)) - {"\n"} if not font.get_char_index(ord(c)))
    others = dict.fromkeys(filter(None, map(_family_with, lacking)))
    return {"parse_math": False, "usetex": False, "fontfamily": [*usual.get_family(), *others]}


def text_width(text: str, size: float) -> float:
    """In points, with a little to spare for hinting."""
    return 1.04 * size * sum(map(_advance, text))


@cache
def _advance(character: str) -> float:
    """In ems."""
    if not character.isascii():
        return 1.0 if east_asian_width(character) in "WF" else 0.7
    font = FontProperties(family="DejaVu Sans", size=100)
    measure = text_to_path.get_text_width_height_descent
    return (measure(f"|{character}|", font, False)[0] - measure("||", font, False)[0]) / 100


def _fitting(text: str, ems: float) -> str:
    """As much of the text's start as is this wide."""
    widths = accumulate(map(_advance, text))
    return text[: sum(1 for _ in takewhile(lambda width: width <= ems, widths))]


@cache
def _family_with(character: str) -> str | None:
    for entry in _upright_fonts():
        with suppress(OSError, RuntimeError):
            if font_manager.get_font(entry.fname).get_char_index(ord(character)):
                return entry.name
    return None


@cache
def _upright_fonts() -> list[FontEntry]:
    """Plain sans-serif ones first. Matplotlib's cached list misses fonts installed since."""
    for path in set(font_manager.findSystemFonts()) - {one.fname for one in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            fontManager.addfont(path)
    upright = (one for one in fontManager.ttflist if one.style == "normal")
    return sorted((one for one in upright if "Resort" not in one.name), key=_preference)


def _preference(font: FontEntry) -> tuple[Any, ...]:
    is_sans = any(word in font.name for word in ("Sans", "Hei", "PingFang", "Gothic"))
    return not is_sans, "Mono" in font.name, font.weight != 400, "SC" not in font.name, font.name

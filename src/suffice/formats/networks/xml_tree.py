"""XML as a small tree that knows its lines. Entities, which could expand, are refused."""

import re
from dataclasses import dataclass, field
from typing import Any, Self
from xml.parsers import expat

from suffice.arrays import Floats
from suffice.data.files.options import check_limit
from suffice.errors import DataError
from suffice.formats.networks.parsing import numbers

MOST_DEPTH = 100
MOST_ELEMENTS = 5_000_000
NOT_XML = "[\0-\x1f\ufffe\uffff]"
"""Characters that XML cannot hold, or does not give back."""


@dataclass(slots=True)
class Element:
    """Tags and the names of attributes are in lower case, without a namespace."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list[Self] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def numbers(self) -> Floats:
        return numbers("".join(self.pieces), self.line)

    def all(self, *tags: str) -> list[Self]:
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> Self:
        found = self.all(tag)
        if (count := len(found)) != 1:
            raise DataError(f"Line {self.line}: <{self.tag}> needs one <{tag}>, but has {count}.")
        return found[0]

    def words(self, tag: str) -> list[str]:
        return [word for child in self.all(tag) for word in child.text.split()]


def parse(content: bytes) -> Element:
    parser, open_elements, count = expat.ParserCreate(), [Element("", {}, 0)], 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        check_limit("XML elements", count := count + 1, MOST_ELEMENTS)
        check_limit("the nesting of XML", len(open_elements), MOST_DEPTH)
        lowered = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag.rpartition(":")[2].lower(), lowered, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: Any) -> None:
        raise DataError(f"Line {parser.CurrentLineNumber}: The XML entity {name!r} is not allowed.")

    # Defaults that a document type declares would be copied into every element.
    parser.specified_attributes = parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        # JavaBayes wrote a declaration in capitals, which is not XML.
        parser.Parse(re.sub(rb"\A\s*<\?XML[^>\n]*>", b"", content), True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise DataError(f"Line {error.lineno}: The XML is broken: {reason}.") from None
    except DataError:
        raise
    except (ValueError, LookupError) as error:
        message = f"Line 1: Its encoding cannot be read ({error}). Save it as UTF-8."
        raise DataError(message) from None
    return open_elements[0].children[0]

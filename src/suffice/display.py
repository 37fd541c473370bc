"""Small tables as tidy text and as HTML."""

import html
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from suffice.errors import listed, shortened

_MOST_LINES = 60

draw_graph: Callable[[object], str] | None = None
"""Set by the top-level package, because drawing lies in a higher layer than graphs do."""


@dataclass(frozen=True, repr=False)
class Description:
    """Facts, tables and notes, for a terminal, a notebook or a program."""

    title: str
    facts: dict[str, Any]
    tables: dict[str, dict[str, list[Any]]]
    """Each by column."""
    notes: list[str]

    def text(self) -> str:
        head = "\n  ".join([shown(self.title), *self._fact_lines()])
        tables = [text_table(list(table), _first_rows(table)) for table in self.tables.values()]
        return "\n\n".join(filter(None, [head, *tables, "\n".join(map(shown, self.notes))]))

    def html(self) -> str:
        lines = [*self._fact_lines(), *self.notes]
        items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
        tables = "".join(html_table(list(one), _first_rows(one)) for one in self.tables.values())
        return f"<p><strong>{html.escape(self.title)}</strong></p><ul>{items}</ul>{tables}"

    def json(self) -> dict[str, Any]:
        facts = {name.replace(" ", "_"): value for name, value in self.facts.items()}
        tables = {
            name: [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
            for name, table in self.tables.items()
        }
        return {"title": self.title, **facts, **tables, "notes": self.notes}

    __repr__, _repr_html_ = text, html

    def _fact_lines(self) -> list[str]:
        return [f"{name}: {in_words(value)}" for name, value in self.facts.items()]


def row_count(weight: float) -> float:
    """A total weight, as a whole number where it is one."""
    return round(weight) if abs(weight - round(weight)) < 1e-6 else weight


def spelled(label: object) -> str:
    """A class or state as text, where 1.0 is spelled as 1 is."""
    return str(label) if isinstance(label, str) else str(label).removesuffix(".0")


def shown(value: object) -> str:
    """A cell as people read it: four significant digits, and no control characters."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "" if value is None else str(value)
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns: numbers to the right, everything else to the left."""
    columns = []
    for column in zip(header, *rows, strict=True):
        cells = [shown(value) for value in column]
        widths = [_width(cell) for cell in cells]
        widest = max(widths)
        numeric = any(isinstance(value, int | float) for value in column)
        gaps = (" " * (widest - width) for width in widths)
        columns.append([g + c if numeric else c + g for g, c in zip(gaps, cells, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The same table as markup, with every cell escaped."""

    def line(tag: str, values: Sequence[object]) -> str:
        cells = "".join(f"<{tag}>{html.escape(shown(value))}</{tag}>" for value in values)
        return f"<tr>{cells}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def html_picture(graph: object) -> str:
    """A graph as an image, or nothing where it cannot be drawn."""
    return draw_graph(graph) if draw_graph else ""


def _first_rows(table: dict[str, list[Any]]) -> list[tuple[Any, ...]]:
    rows, more = shortened(list(zip(*table.values(), strict=True)), _MOST_LINES, slack=1)
    return rows + [(text, *[None] * (len(table) - 1)) for text in more]


def in_words(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} ({share:.1%})" for name, share in value.items()]
    if isinstance(value, list):
        return listed(value, 12, shown)
    return ("yes" if value else "no") if isinstance(value, bool) else shown(value)


def _width(text: str) -> int:
    """Terminal cells: Chinese characters take two, combining accents none."""
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )

"""The parts of a page. The template escapes all that is not `Markup`."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from suffice import __version__
from suffice.display import Description, in_words, shown
from suffice.plots import style
from suffice.plots.diagram import Diagram

_MOST_ROWS = 6_000
# Text stays text: it can be searched, and the reader's fonts stand in for any that we lack.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "suffice", "font.family": "DejaVu Sans"}
_SIZE = (6.0, 3.8)


@dataclass(frozen=True)
class Picture:
    svg: Markup
    caption: str
    size: tuple[float, float] | None = None
    """In CSS pixels, for a graph. It then takes a whole row, and scrolls rather than turn tiny."""


@dataclass(frozen=True)
class Listing:
    """A table. A cell is a number, text, or a tuple of (state, probability, percentage)."""

    title: str
    columns: dict[str, list[Any]]

    @property
    def length(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(cells[:_MOST_ROWS] for cells in self.columns.values()), strict=True))

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(cell, Real) for cell in cells) for cells in self.columns.values()]


@dataclass(frozen=True)
class Section:
    heading: str
    remarks: Sequence[str] = ()
    parts: Sequence[Picture | Listing] = ()


@dataclass(frozen=True)
class Page:
    description: Description
    sections: Sequence[Section]
    rows_held: str = "This page holds none of the table's rows."
    subject: str = ""

    def html(self) -> str:
        environment = Environment(
            loader=PackageLoader("suffice.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"shown": shown, "in_words": in_words}
        environment.tests["picture"] = lambda part: isinstance(part, Picture)
        environment.tests["shares"] = lambda cell: isinstance(cell, tuple)
        return environment.get_template("page.html").render(page=self, version=__version__)


def picture(caption: str, plot: Callable[..., Axes], *arguments: Any, **options: Any) -> Picture:
    def draw(figure: Figure) -> None:
        ax = plot(*arguments, **options, ax=figure.add_subplot())
        figure.set_figheight(max(_SIZE[1], style.height_for(len(ax.get_yticks()) * 0.9)))

    return Picture(_svg(_SIZE, draw), caption)


def graph_picture(caption: str, diagram: Diagram) -> Picture:
    size = diagram.inches()
    svg = _svg(size, lambda figure: diagram.draw(figure.add_subplot()))
    return Picture(svg, caption, (96 * size[0], 96 * size[1]))


def _svg(size: style.Size, draw: Callable[[Figure], object]) -> Markup:
    """Drawn without pyplot, and whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, file = Figure(size, layout="constrained"), io.StringIO()
        draw(figure)
        figure.savefig(file, format="svg", dpi=160)
    width, height = 72 * figure.get_size_inches()
    # Matplotlib has escaped all text, so these patterns can match only its own markup.
    body = file.getvalue().partition("</metadata>")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r">\s*\n\s*<", "><", body)
    return Markup(f'<svg viewBox="0 0 {width:.2f} {height:.2f}">{body}')

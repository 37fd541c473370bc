"""Shapes, text and the cards of nodes, placed in points and drawn so that they scale together."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text

from suffice.arrays import Floats
from suffice.display import shown
from suffice.models.networks.answers import Distribution, Mixture
from suffice.plots import style
from suffice.plots.lettering import label, literal, text_width

_MOST_INCHES, _MARGIN = 40, 4
Role = Literal["free", "observed", "set"]

_TONES = {
    "free": (style.BLUE, "#e6effa"),
    "observed": (style.ORANGE, "#fdebdc"),
    "set": (style.GREEN, "#dcf4ec"),
}
_MOST_STATES = 6
_HEAD, _LINE, _PAD, _BAR, _SHARE = 18, 11.5, 6, 38, 32
_NAME_SIZE, _SMALL = 9, 7.5


class Ink(NamedTuple):
    face: str = "none"
    edge: str = "none"
    width: float = 0.8
    dashed: bool = False
    layer: int = 1


class Diagram:
    def __init__(self) -> None:
        self.title = ""
        self.key = ""
        """A line underneath, on what the marks mean."""
        self._paths: dict[Ink, list[Path]] = defaultdict(list)
        self._texts: list[tuple[float, float, str, dict[str, Any]]] = []

    def box(
        self, x: float, y: float, width: float, height: float, ink: Ink, corner: float = 0
    ) -> None:
        """From its lower left corner."""
        self._paths[ink].append(BoxStyle.Round(0, corner)(x, y, width, height, 1))

    def polygon(self, corners: Floats, ink: Ink) -> None:
        self._paths[ink].append(Path(np.vstack([corners, corners[:1]]), closed=True))

    def edge(self, curve: Floats, tip: Floats | None, guessed: bool = False) -> None:
        """A guessed arrow is dashed, and its head is hollow."""
        codes = [Path.MOVETO, *[Path.CURVE4] * (len(curve) - 1)]
        self._paths[Ink(edge=style.GREY, dashed=guessed, layer=0)].append(Path(curve, codes))
        if tip is not None:
            side = (tip - curve[-1])[::-1] * [0.38, -0.38]
            head = Ink("white" if guessed else style.GREY, style.GREY)
            self.polygon(np.array([tip, curve[-1] + side, curve[-1] - side]), head)

    def text(
        self, x: float, y: float, text: str, size: float, ha: str, color: str = style.INK
    ) -> None:
        """On a line whose middle is at y."""
        self._texts.append((x, y - 0.35 * size, text, {"fontsize": size, "ha": ha, "color": color}))

    def inches(self) -> style.Size:
        """Of a figure that shows it at its natural size."""
        width, height = np.ptp(self._corners(), axis=0) / 72
        least = max(2, text_width(self.title, 11) / 72, text_width(self.key, 8.5) / 72)
        captions = 0.3 * bool(self.title) + 0.25 * bool(self.key)
        return max(width, least) + 0.15, height + 0.15 + captions

    def draw(self, ax: Axes | None) -> Axes:
        width, height = self.inches()
        shrunk = min(1, _MOST_INCHES / max(width, height))
        ax = style.axes(ax, (width * shrunk, height * shrunk))
        for ink, paths in self._paths.items():
            shapes = PathCollection(paths, facecolors=ink.face, edgecolors=ink.edge)
            dashes = (0, (4, 2.5)) if ink.dashed else "-"
            shapes.set(zorder=ink.layer, linewidth=ink.width, linestyle=dashes)
            ax.add_collection(shapes, autolim=False)
        written = literal(text for _, _, text, _ in self._texts)
        for x, y, text, options in self._texts:
            ax.add_artist(_ScalingText(x, y, text, zorder=9, in_layout=False, **options, **written))
        across, up = self._corners().T
        ax.set(xlim=across, ylim=up, aspect="equal", xticks=[], yticks=[], frame_on=False)
        style.finish(ax, self.title, self.key)
        ax.xaxis.label.set(color=style.GREY, fontsize=8.5)
        return ax

    def _corners(self) -> Floats:
        points = np.vstack([path.vertices for paths in self._paths.values() for path in paths])
        return np.array([points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN])


class _ScalingText(Text):
    """Its size is in the data's units, so it fits its box in axes of any size, and when zoomed."""

    def draw(self, renderer: RendererBase) -> None:
        size = float(self.get_fontsize())
        start, stop = self.get_transform().transform([(0, 0), (size, 0)])[:, 0]
        self.set_fontsize(max(1, abs(stop - start) / renderer.points_to_pixels(1)))
        super().draw(renderer)
        self.set_fontsize(size)
        self.stale = False


@dataclass(frozen=True)
class Card:
    name: str
    answer: Distribution | Mixture | None = None
    role: Role = "free"

    @cached_property
    def size(self) -> tuple[float, float]:
        width = text_width(label(self.name), _NAME_SIZE) + 2 * _PAD + 2
        if self.answer is None:
            return max(width, _HEAD), _HEAD
        if isinstance(self.answer, Mixture):
            line = text_width(moments(self.answer), _SMALL)
            return max(width, 92, line + 2 * _PAD), _HEAD + 42
        states = max(text_width(state, _SMALL) for state, _ in self._shares)
        return max(width, states + _BAR + _SHARE + 2 * _PAD), _HEAD + 5 + _LINE * len(self._shares)

    def draw(self, diagram: Diagram, x: float, y: float) -> None:
        """Around this centre."""
        (width, height), (tone, tint) = self.size, _TONES[self.role]
        left, bottom, neck = x - width / 2, y - height / 2, y + height / 2 - _HEAD
        diagram.box(left, bottom, width, height, Ink(tint, layer=2), 4)
        diagram.box(left, bottom, width, height, Ink(edge=tone, layer=6), 4)
        diagram.text(x, neck + _HEAD / 2, label(self.name), _NAME_SIZE, "center")
        if self.answer is None:
            return
        diagram.box(left, bottom, width, neck - bottom, Ink("white", layer=3), 4)
        diagram.box(left, neck - 5, width, 5, Ink("white", layer=3))
        if isinstance(self.answer, Mixture):
            self._draw_density(diagram, self.answer, left + _PAD, bottom + 14, width - 2 * _PAD)
            diagram.text(x, bottom + 7, moments(self.answer), _SMALL, "center")
            return
        start = left + width - _PAD - _SHARE - _BAR + 4
        for at, (state, share) in enumerate(self._shares):
            middle = neck - 2.5 - _LINE * (at + 0.5)
            diagram.text(left + _PAD, middle, state, _SMALL, "left")
            diagram.box(start, middle - 3.25, _BAR - 4, 6.5, Ink(style.FAINT, layer=4))
            diagram.box(start, middle - 3.25, (_BAR - 4) * share, 6.5, Ink(tone, layer=5))
            diagram.text(left + width - _PAD + 1, middle, percent(share), _SMALL, "right")

    def _draw_density(
        self, diagram: Diagram, answer: Mixture, x: float, y: float, width: float
    ) -> None:
        ink = Ink(_TONES[self.role][0], layer=5)
        diagram.box(x, y - 0.5, width, 0.5, ink)
        if not answer.sds.any():
            diagram.box(x + width / 2 - 1, y, 2, 24, ink)
            return
        low, high = answer.interval(0.999)
        heights = answer.density(np.linspace(low, high, 60))
        outline = np.column_stack([np.linspace(0, width, 60), 24 * heights / (heights.max() or 1)])
        diagram.polygon(np.vstack([(0, 0), outline, (width, 0)]) + np.array([x, y]), ink)

    @cached_property
    def _shares(self) -> list[tuple[str, float]]:
        assert isinstance(self.answer, Distribution)
        return [(label(state, 18), share) for state, share in main_states(self.answer)]


def main_states(answer: Distribution) -> list[tuple[object, float]]:
    """Each state with its probability; of many, the likeliest and then the rest together."""
    chances, states = answer.probabilities, answer.states
    if len(chances) <= _MOST_STATES:
        return list(zip(states, chances.tolist(), strict=True))
    order = np.argsort(-chances, kind="stable")
    kept, rest = np.sort(order[: _MOST_STATES - 1]), order[_MOST_STATES - 1 :]
    others = f"{len(rest):,} others", chances[rest].sum()
    return [*((states[at], chances[at]) for at in kept), others]


def moments(answer: Mixture) -> str:
    return shown(answer.mean) + (f" ± {shown(float(f'{answer.sd:.3g}'))}" if answer.sd else "")


def percent(share: float) -> str:
    """Rounding never makes what is possible look certain or impossible."""
    if share == 0 or share > 1 - 1e-12:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share > 0.9995 else f"{share:.1%}"

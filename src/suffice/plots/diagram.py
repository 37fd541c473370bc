"""Shapes and text placed in points, and drawn as a few collections that scale together."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text

from suffice.arrays import Floats
from suffice.plots import style
from suffice.plots.lettering import literal, text_width

_MOST_INCHES, _MARGIN = 40, 4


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

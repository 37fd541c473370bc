"""One node of a network: its name and, under it, its marginal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from suffice.display import shown
from suffice.models.networks.answers import Distribution, Mixture
from suffice.plots import style
from suffice.plots.diagram import Diagram, Ink
from suffice.plots.lettering import label, text_width

Role = Literal["free", "observed", "set"]

_TONES = {
    "free": (style.BLUE, "#e6effa"),
    "observed": (style.ORANGE, "#fdebdc"),
    "set": (style.GREEN, "#dcf4ec"),
}
_MOST_STATES = 6
_HEAD, _LINE, _PAD, _BAR, _SHARE = 18, 11.5, 6, 38, 32
_NAME_SIZE, _SMALL = 9, 7.5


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

"""Linear equations, as Hugin and GeNIe write them for Gaussian nodes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from suffice.errors import DataError

NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?\d++)?+"
_SIGNED = rf"\s*+([+-]?{NUMBER})\s*+"
_PART = re.compile(
    rf"\s*+(?P<times>[*/]?)(?P<signs>[-+\s]*+)(?:(?i:normal)\s*+\({_SIGNED},{_SIGNED}\)"
    rf"|\({_SIGNED}\)|({NUMBER})|(?P<name>[^\W\d]\w*+))\s*+"
)
_NOISE = "()"  # No variable can have this name.


class Equation(NamedTuple):
    intercept: float
    slopes: list[float]
    sd: float


def parse_equation(name: str, text: str, continuous_parents: Sequence[str]) -> Equation:
    """A sum of terms, each a product of numbers and at most one input or `Normal(mean, sd)`."""
    fault = f"{name!r} is not a linear Gaussian function of its continuous parents"
    refusal = DataError(f"{fault}: {text.strip()[:60]!r}.")
    terms: list[tuple[float, str, float, float]] = []  # Weight, input, mean and sd.
    at = 0
    while at < len(text) or not terms:
        part = _PART.match(text, at)
        if not part or not (part["times"] or part["signs"].strip() if terms else not part["times"]):
            raise refusal
        at = part.end()
        weight, symbol, mean, sd = terms.pop() if part["times"] else (1.0, "", 1.0, 0.0)
        weight *= (-1) ** part["signs"].count("-")
        divides, parent = part["times"] == "/", part["name"]
        if number := part[5] or part[6]:
            if divides and not float(number):
                raise refusal
            weight = weight / float(number) if divides else weight * float(number)
        elif symbol or divides or (parent and parent not in continuous_parents):
            raise refusal
        else:
            symbol, mean, sd = parent or _NOISE, float(part[3] or 0), float(part[4] or 0)
        terms.append((weight, symbol, mean, sd))
    return Equation(
        sum(weight * mean for weight, _, mean, _ in terms),
        [sum(term[0] for term in terms if term[1] == parent) for parent in continuous_parents],
        math.hypot(*(weight * sd for weight, _, _, sd in terms)),
    )


def slope_terms(slopes: Iterable[float], parents: Sequence[str], words: Mapping[str, str]) -> str:
    """` + 2.0 * a - 0.5 * b`, with each parent as the word that identifies it."""
    terms = zip(map(float, slopes), (words[parent] for parent in parents), strict=True)
    return "".join(f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {word}" for slope, word in terms)

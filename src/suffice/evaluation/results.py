"""What scoring leaves of a batch of rows, and the result that a user reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.display import Description


class ScoreSums(dict[str, Any]):
    """Named sums over rows, which add up across batches."""

    def __add__(self, other: ScoreSums) -> ScoreSums:
        return ScoreSums({name: total + other[name] for name, total in self.items()})


@dataclass(frozen=True, repr=False)
class Evaluation(Description):
    curve: dict[str, list[float]]
    """Stated against observed frequency: of the classes' probabilities, or of intervals."""
    method: str = "the given rows"
    """What it was scored on, in words."""
    folds: int | None = None
    """Of the cross-validation, if it is one."""

    @property
    def scores(self) -> dict[str, float]:
        table = self.tables["measures"]
        return dict(zip(table["measure"], table["model"], strict=True))

    def json(self) -> dict[str, Any]:
        scores = {name.lower().replace(" ", "_"): value for name, value in self.scores.items()}
        return super().json() | scores


def measures(rows: dict[str, tuple[float | None, float | None]]) -> dict[str, list[Any]]:
    """`{measure: (the model's, the baseline's)}` as a table."""
    model, baseline = (
        [None if x is None else float(x) for x in side] for side in zip(*rows.values(), strict=True)
    )
    return {"measure": list(rows), "model": model, "baseline": baseline}

"""What the models of a quantity share, the linear and the additive regression."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from suffice.arrays import Booleans, Floats
from suffice.data.table import Table
from suffice.errors import DataError
from suffice.models.summary import Statistics
from suffice.models.supervised import Supervised
from suffice.statistics.moments import Moments

TARGET, BASELINE = "(target)", "baseline"


@dataclass(frozen=True, eq=False)
class QuantityModel(Supervised[Statistics]):
    title: ClassVar[str]
    reads_text = False

    @property
    @abstractmethod
    def posterior(self) -> Any:
        """It has `mean`, `mean_and_sd` and `each_piece`, each of a table."""

    @property
    @abstractmethod
    def target_moments(self) -> Moments: ...

    @abstractmethod
    def explanation(self, table: Table) -> dict[str, Floats]:
        """The baseline and each term's contribution, which add up to the prediction."""

    def blank_targets(self, target: Table) -> Booleans | None:
        if target.types() == ("date",):
            raise DataError(
                f"The target {target.names[0]!r} holds dates. Predict a number of days."
            )
        blanks = target.blanks(target_values(target), target.names)
        return None if blanks is None else blanks[:, 0]


def target_values(target: Table) -> Floats:
    """(rows, 1), NaN for a blank."""
    return target.numbers(target.names)


def heading_of(term: str) -> str:
    """In an explanation, whose first column is the baseline."""
    return f"{term} (column)" if term == BASELINE else term

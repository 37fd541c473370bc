"""What the classifier asks of every likelihood."""

from typing import NamedTuple, Protocol

from suffice.arrays import Floats, Integers
from suffice.data.table import Table

EvidenceTerm = tuple[str, str]
"""(column, aspect): one piece of evidence with a weight of its own. The aspect is "value" or
"blank"; or it is "bag", and the name is that of a kind whose columns count as one."""


class LeaveOneOut(NamedTuple):
    """Says that rows were learned, so that each can be scored as if it had not been."""

    classes: Integers
    weights: Floats
    """How much of each row to take back: one copy of it, at most."""


class Likelihood(Protocol):
    @property
    def terms(self) -> tuple[EvidenceTerm, ...]: ...

    def total(self, table: Table, weights: Floats) -> Floats:
        """(rows, classes): the weighted sum of the terms' log-likelihoods, in a new array."""

    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        """(terms, rows, classes) log-likelihoods. A cell that says nothing gives zeros."""

"""How likely a cell is under each class: what the classifier asks of every kind of column."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from suffice.arrays import Floats, Integers
from suffice.data.table import Sparse, Table
from suffice.errors import DataError
from suffice.models.naive_bayes.marginals import Bars, Curves

EvidenceTerm = tuple[str, str]
"""(column, aspect): one piece of evidence with a weight of its own. The aspect is "value" or
"blank"; or it is "bag", and the name is that of a kind whose columns count as one."""
Items = tuple[Sequence[str], Sparse, Floats]
"""A bag's items, their weighted (rows, items) amounts, and (items, classes) evidence per unit."""


class LeaveOneOut(NamedTuple):
    """Says that rows were learned, so that each can be scored as if it had not been."""

    classes: Integers
    weights: Floats
    """How much of each row to take back: one copy of it, at most."""


class ColumnNode(NamedTuple):
    """A column as a child of the class in a network."""

    name: str
    states: tuple[Any, ...]
    parameters: Floats
    """(classes, states) probabilities; or, without states, a Gaussian's mean and sd."""
    edges: Floats | None = None
    """In place of states, for bins."""


class Likelihood(ABC):
    """p(cell | class) for some columns of one kind."""

    if TYPE_CHECKING:  # Read-only, and either a field or a property.

        @property
        def terms(self) -> tuple[EvidenceTerm, ...]: ...

    @abstractmethod
    def total(self, table: Table, weights: Floats) -> Floats:
        """(rows, classes): the weighted sum of the terms' log-likelihoods, in a new array."""

    @abstractmethod
    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        """(terms, rows, classes) log-likelihoods. A cell that says nothing gives zeros."""

    @abstractmethod
    def marginal(self, name: str, classes: Integers) -> Curves | Bars:
        """The distribution in these classes of one term, or of one column of a bag."""

    @abstractmethod
    def information(self, sizes: Floats) -> Floats:
        """(terms,) approximate mutual information in nats with classes of these sizes."""

    def nodes(self) -> Iterator[ColumnNode]:
        """Each column's table, as plain numbers: a classifier does not import the networks."""
        raise DataError(
            f"A network's variables are categories or Gaussians, and {self.terms[0][0]!r} is "
            "neither. Give text, counts, complement and poisson columns another kind, or 'ignore'."
        )

    def by_item(self, table: Table, weight: float) -> Items | None:
        """The evidence of a bag, which has this weight, broken down. None for other kinds."""
        return None

"""What the user chose about learning, before any rows."""

from dataclasses import dataclass, field
from math import inf, prod

from suffice.errors import DataError, unknown
from suffice.models.networks.variables import States


@dataclass(frozen=True)
class NetworkSettings:
    prior: str | float | None = "bdeu"
    equivalent_sample_size: float = 1.0
    states: dict[str, States] = field(default_factory=dict)
    """Of the variables whose states were declared, and so are not taken from the rows."""
    columns: dict[str, str] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    max_iterations: int = 500
    tolerance: float = 1e-7
    random_state: int | None = 0

    def __post_init__(self) -> None:
        if isinstance(self.prior, str) and self.prior not in ("bdeu", "k2"):
            raise unknown("prior", self.prior, ["bdeu", "k2", None])
        for name in ("prior", "equivalent_sample_size", "max_iterations", "tolerance"):
            value = getattr(self, name)
            if name == "prior" and isinstance(value, str | None):
                continue
            if not (isinstance(value, int | float) and 0 <= value < inf):
                raise DataError(f"{name} must be a number, 0 or more, not {value!r}.")
        for name, kind in self.columns.items():
            if kind not in ("categorical", "gaussian"):
                raise DataError(f"{name!r} is in the graph, so it cannot have the kind {kind!r}.")
            if kind == "gaussian" and name in self.states:
                raise DataError(f"{name!r} has states, so it cannot be gaussian.")

    def pseudo_count(self, shape: tuple[int, ...]) -> float:
        """What the prior adds to each cell of a table."""
        if self.prior == "bdeu":
            return self.equivalent_sample_size / prod(shape)
        return 1.0 if self.prior == "k2" else float(self.prior or 0)

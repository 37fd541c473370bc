"""Names for the array types in signatures."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

Array = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Seed = int | np.random.Generator | None
# By name alone, since Polars is imported late.
Frame: TypeAlias = "pl.DataFrame"
Series: TypeAlias = "pl.Series"

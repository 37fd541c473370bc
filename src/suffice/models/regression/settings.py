"""A regression's prior and options, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from suffice.conjugate.linear import Stated
from suffice.conjugate.priors import Normal
from suffice.data.names import match_names
from suffice.data.roles import COMMON_KINDS, Kinds, checked_kinds
from suffice.errors import DataError, listed
from suffice.models.regression.terms import Term, column_of, is_indicator, name_of

INTERCEPT = "intercept"
KINDS = ("linear", *COMMON_KINDS)
Prior = str | Normal | Mapping[str | int, Normal]


@dataclass(frozen=True)
class RegressionSettings:
    prior: Prior = "auto"
    noise_variance: float | None = None
    fit_intercept: bool = True
    columns: Kinds = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", checked_kinds(self.columns, KINDS))
        prior, noise = self.prior, self.noise_variance
        if isinstance(prior, Mapping):
            if not all(isinstance(one, Normal) and one.size in (None, 1) for one in prior.values()):
                raise DataError("Give priors by name as {name: Normal(mean, sd)}.")
            named = {key if isinstance(key, str) else f"x{key}": prior[key] for key in prior}
            object.__setattr__(self, "prior", named)
        elif not isinstance(prior, Normal | str) or (
            isinstance(prior, str) and prior not in ("auto", "flat", "ard")
        ):
            raise DataError(
                "The prior must be 'auto', 'flat', 'ard', a Normal or {name: Normal}, "
                f"not {prior!r}."
            )
        if noise is not None and not (isinstance(noise, Real) and 0 < float(noise) < np.inf):
            raise DataError(f"The noise variance must be a positive number or None, not {noise!r}.")

    @property
    def states_intercept(self) -> bool:
        return self.fit_intercept and isinstance(self.prior, Mapping) and INTERCEPT in self.prior

    def stated(self, terms: Sequence[Term]) -> Stated | None:
        """The part of the prior that the user has stated, on these terms."""
        if isinstance(self.prior, str):
            return None
        if isinstance(self.prior, Normal):
            numbers = sum(isinstance(term, str) for term in terms)
            size = self.prior.size or len(terms)
            if size not in (numbers, len(terms)):
                raise DataError(
                    f"The prior is on {size} coefficients, but the model has {len(terms)}: "
                    f"{listed(map(name_of, terms))}. The intercept is not one of them."
                )
            return Stated(np.arange(size), *self.prior.over(size))
        beliefs = {at: one for at, one in enumerate(self._beliefs(terms)) if one is not None}
        if not beliefs:
            return None
        means, roots = zip(*(belief.over(1) for belief in beliefs.values()), strict=True)
        return Stated(np.array(list(beliefs)), np.concatenate(means), np.diag(np.ravel(roots)))

    def _beliefs(self, terms: Sequence[Term]) -> list[Normal | None]:
        """By the term's own name or, for a level, by its column's."""
        assert isinstance(self.prior, Mapping)
        names = [name_of(term) for term in terms]
        found = match_names(map(str, self.prior), {*names, *map(column_of, terms)})
        named = {spelled: self.prior[key] for key, spelled in found.items()}
        return [
            named.get(name) or (None if is_indicator(term) else named.get(column_of(term)))
            for name, term in zip(names, terms, strict=True)
        ]

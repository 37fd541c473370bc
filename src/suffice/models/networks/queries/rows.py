"""Tables of queries: each row is its own evidence, and a blank is unobserved."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.arrays import Array, Floats, Frame, Integers, Series
from suffice.compute.threads import Result, thread_map
from suffice.data.batches import Batch
from suffice.data.columns import as_series
from suffice.data.levels import BLANK
from suffice.errors import DataError, unknown
from suffice.fitting.map_merge import map_batches
from suffice.inference.query import MAXIMISED, Evidence, Targets
from suffice.models.networks.answers import mixture_quantile, mixture_sd
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.queries.exact import BEST, impossible, marginal_targets
from suffice.models.networks.variables import Variable, as_source, read_for

_CELLS_A_TASK = 1 << 17


@dataclass(frozen=True)
class Rows:
    """One batch, encoded. Where it is not `strict`, an impossible row's answers are NaN or null."""

    model: Compiled
    batch: Batch
    evidence: Evidence
    strict: bool
    parallel: bool

    def log_totals(self) -> Floats:
        targets = Targets(self.model.solver.roles(), needs_total=True)
        totals = self._solved(targets, lambda solution, _: solution.log_totals[:, None], -np.inf)
        return totals[:, 0]

    def probabilities(self, target: Variable) -> Floats:
        """(rows, states)"""
        if not target.states:
            raise DataError(f"{target.name!r} is continuous. Use predict and predict_interval.")
        targets = marginal_targets(self.model, [target])
        return self._solved(targets, lambda solution, _: solution.marginals)

    def summaries(self, target: Variable, level: float | None = None) -> Floats:
        """(rows, 2 or 4): the mean, the standard deviation and, given a level, an interval."""
        if target.states:
            raise DataError(f"{target.name!r} is discrete. Use predict_proba.")
        quantiles = () if level is None else ((1 - level) / 2, (1 + level) / 2)

        def read(_: Any, mixtures: Any) -> Floats:
            [(_, weights, means, sds)] = (one for one in mixtures if one.cluster.wanted)
            # An impossible row has no weights, and its numbers are thrown away.
            parts = weights + ~weights.any(axis=1, keepdims=True), means[..., 0], sds[..., 0, 0]
            bounds = (mixture_quantile(*parts, quantile) for quantile in quantiles)
            return np.column_stack([np.vecdot(*parts[:2]), mixture_sd(*parts), *bounds])

        return self._solved(marginal_targets(self.model, [target]), read)

    def predictions(self, target: Variable) -> Array:
        if not target.states:
            return self.summaries(target)[:, 0]
        probabilities = self.probabilities(target)
        blank = np.isnan(probabilities[:, 0])
        plain = not blank.any() and not any(isinstance(s, str) for s in target.states)
        states = np.array([*target.states, None], object)
        found = states[np.where(blank, -1, probabilities.argmax(axis=1))]
        return found.astype(np.array(target.states).dtype) if plain else found

    def completed(self) -> Frame:
        """The table with every blank filled, and a new column for each variable that it lacks."""
        import polars as pl

        model, table = self.model, self.batch.table
        targets = Targets(model.solver.roles(MAXIMISED, range(len(model.discrete))), draws=BEST)
        codes = self._solved(targets, lambda solution, _: solution.states[..., 0])
        numbers = self._means()

        def filled(variable: Variable) -> Series:
            if not variable.states:
                return pl.Series(variable.name, numbers[:, variable.number], nan_to_null=True)
            found, given = codes[:, variable.number], self.evidence.codes[:, variable.number]
            chosen = pl.Series(np.where(given == BLANK, found, given), nan_to_null=True)
            states = pl.Series(variable.name, variable.states, strict=False)
            return states.gather(chosen.cast(pl.UInt32))

        known = model.columns_of(table)
        columns = {
            name: filled(known[name]) if name in known else as_series(table.column(name))
            for name in table.names
        }
        held = set(known.values())
        columns |= {v.name: filled(v) for v in model.variables.values() if v not in held}
        return pl.DataFrame(columns)

    def _means(self) -> Floats:
        numbers = self.evidence.numbers.copy()
        for variable in self.model.continuous:
            if len(rows := np.flatnonzero(np.isnan(numbers[:, variable.number]))):
                lacking = replace(self, evidence=self.evidence.rows(rows), strict=False)
                numbers[rows, variable.number] = lacking.summaries(variable)[:, 0]
        return numbers

    def _solved(
        self, targets: Targets, read: Callable[[Any, Any], Any], nothing: float = np.nan
    ) -> Floats:
        """(rows, ...): what `read` takes from each part's solution and mixtures."""
        solver, evidence = self.model.solver, self.evidence

        def solve(rows: Integers) -> tuple[Integers, Any, Floats]:
            solution, mixtures = solver.solve(evidence.rows(rows), targets)
            return rows, read(solution, mixtures), solution.log_totals

        parts = solver.parts(evidence, targets, max(16, _CELLS_A_TASK // len(self.model.variables)))
        results = list((thread_map if self.parallel else map)(solve, parts))
        answers = np.empty((len(evidence.codes), results[0][1].shape[1]))
        possible = np.empty(len(answers), np.bool_)
        for rows, found, log_totals in results:
            answers[rows], possible[rows] = found, log_totals > -np.inf
        if self.strict and not possible.all():
            row = int(possible.argmin())
            subject = f"The evidence in {self.batch.table.origin.describe(row)}"
            raise impossible(self.model, evidence.rows(slice(row, row + 1)), subject)
        answers[~possible] = nothing
        return answers


def over_rows(
    model: Compiled,
    data: Any,
    answer: Callable[[Rows], Result],
    target: Variable | None = None,
    on_impossible: str = "raise",
) -> Iterator[Result]:
    """The answer for each batch. The column of `target`, if the data has one, is not looked at."""
    if on_impossible not in ("raise", "blank"):
        raise unknown("choice for impossible rows", on_impossible, ["raise", "blank"])
    source = as_source(data).with_blanks(model.blanks)
    source = read_for(source, {v.name: v.states for v in model.discrete})
    caller, strict = threading.get_ident(), on_impossible == "raise"

    def answered(batch: Batch) -> Result:
        # A lone batch runs on the caller's thread, and then its parts may have the pool.
        parallel = threading.get_ident() == caller
        return answer(Rows(model, batch, model.encoded(batch.table, target), strict, parallel))

    return map_batches(source, answered)

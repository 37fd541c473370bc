"""What a fitted classifier answers, one table at a time."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.columns import Column
from suffice.data.table import ColumnTable, Origin, Table
from suffice.errors import DataError, ImpossibleEvidence, listed
from suffice.models.naive_bayes.calibration import Calibration, LabelledScores
from suffice.models.naive_bayes.conditionals import ClassConditionals
from suffice.models.naive_bayes.likelihoods import EvidenceTerm, LeaveOneOut, Likelihood
from suffice.models.naive_bayes.likelihoods.categorical import log_left
from suffice.models.naive_bayes.marginals import Bars, Curves
from suffice.statistics.labels import Labels, positions

# Past this many terms they share weights, as a sample of rows cannot pin down one for each.
_MOST_WEIGHTS, _SHARED_WEIGHTS = 256, 64


@dataclass(frozen=True, eq=False)
class ClassPosterior:
    conditionals: ClassConditionals
    calibration: Calibration | None

    @property
    def classes(self) -> Labels:
        return self.conditionals.statistics.labels

    @cached_property
    def terms(self) -> tuple[EvidenceTerm, ...]:
        return tuple(term for one in self.conditionals.likelihoods for term in one.terms)

    @cached_property
    def weights(self) -> list[Floats]:
        """For each likelihood, the weights of its terms."""
        names, slots = self._slots
        weights = np.ones(len(slots))
        if self.calibration is not None and names:
            weights = self.calibration.over(names).weights[slots]
        sizes = [len(likelihood.terms) for likelihood in self.conditionals.likelihoods]
        return [weights[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]

    @cached_property
    def weighted(self) -> list[tuple[Likelihood, Floats]]:
        return list(zip(self.conditionals.likelihoods, self.weights, strict=True))

    @cached_property
    def log_prior(self) -> Floats:
        settings, given = self.conditionals.settings, self.conditionals.settings.class_prior
        if isinstance(given, Mapping):
            settings.check_classes(self.classes)
            prior = np.array([given[label] for label in self.classes])
        elif given is not None:
            if len(given) != len(self.classes):
                classes = listed(self.classes)
                raise DataError(f"The class prior needs one number for each of {classes}.")
            prior = np.array(given)
        elif settings.columns == "complement" and not settings.calibrate:
            return np.zeros(len(self.classes))  # The method is defined without a class prior.
        else:
            prior = self._class_sizes
        with np.errstate(divide="ignore"):
            return np.log(prior / prior.sum())

    def joint(self, table: Table) -> Floats:
        """(rows, classes): log p(class) + Σ weight · log p(cell | class), stored class by class."""
        if table.is_sparse and len(pieces := table.pieces(len(self.terms))) > 1:
            return np.asfortranarray(np.vstack([self.joint(table.take(rows)) for rows in pieces]))
        joint = np.empty((len(table), len(self.log_prior)), order="F")
        joint[:] = self.log_prior
        for likelihood, weights in self.weighted:
            joint += likelihood.total(table, weights)
        return joint

    def probabilities(self, table: Table) -> Floats:
        odds = self._log_odds(table)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def log_probabilities(self, table: Table) -> Floats:
        odds = self._log_odds(table)
        return odds - np.log(np.exp(odds).sum(axis=1, keepdims=True))

    def likeliest(self, table: Table) -> Integers:
        return self._log_odds(table).argmax(axis=1)

    def on_grid(self, rows: tuple[str, Column], columns: tuple[str, Column]) -> Floats:
        """(rows, columns, classes) probabilities, knowing only two columns: (name, values) each."""
        joint = self.log_prior + self._evidence(*rows)[:, None] + self._evidence(*columns)
        joint = np.nan_to_num(joint, neginf=-1e300)
        odds = np.exp(joint - joint.max(axis=2, keepdims=True))
        return odds / odds.sum(axis=2, keepdims=True)

    def marginal(self, name: str, classes: Integers) -> Curves | Bars:
        """The distribution in these classes of a column's values, or failing that its blanks."""
        kind = self.conditionals.kinds.get(name)
        for term in (name, "value"), (name, "blank"), (name, "bag"), (kind, "bag"):
            for likelihood in self.conditionals.likelihoods:
                if term in likelihood.terms:
                    return likelihood.marginal(name, classes)
        raise DataError(f"The model makes no use of {name!r}: it is left out, or never varies.")

    def information(self) -> dict[str, float]:
        """Each column's mutual information with the class. A bag goes by its kind."""
        sizes = self.conditionals.statistics.classes.over(self.classes)
        each = (nats for one in self.conditionals.likelihoods for nats in one.information(sizes))
        found: dict[str, float] = {}
        for (name, _), nats in zip(self.terms, each, strict=True):
            found[name] = found.get(name, 0) + nats
        return found

    def scores(
        self, table: Table, classes: Integers, weights: Floats, own: Floats
    ) -> LabelledScores:
        """The evidence on labelled rows, each scored with `own` of its weight taken back."""
        names, slots = self._slots
        evidence = np.zeros((len(names), len(self.classes), len(table)))
        for rows in table.pieces(len(slots) * len(self.classes)):
            piece, start = table.take(rows), 0
            for likelihood in self.conditionals.likelihoods:
                each = likelihood.each(piece, LeaveOneOut(classes[rows], own[rows])).mT
                if self.conditionals.settings.pseudo_count == 0:
                    each = _without_impossibilities(each)
                for slot, scores in zip(slots[start:], each, strict=False):
                    evidence[slot, :, rows] += scores
                start += len(each)
        log_prior = np.log(self._class_sizes)[:, None] + np.zeros(len(table))
        log_prior[classes, np.arange(len(table))] += log_left(own, self._class_sizes[classes])
        return LabelledScores(names, evidence, log_prior, classes, weights)

    def _evidence(self, name: str, values: Column) -> Floats:
        """(values, classes): what this column alone adds to each class's log probability."""
        blanks = dict.fromkeys(self.conditionals.schema.used, np.full(len(values), np.nan))
        table = ColumnTable({**blanks, name: values}, True, Origin(range(len(values))))
        term = name, "value"
        [(likelihood, weights)] = (pair for pair in self.weighted if term in pair[0].terms)
        return likelihood.total(table, weights * [own == term for own in likelihood.terms])

    def _log_odds(self, table: Table) -> Floats:
        """Against each row's likeliest class."""
        joint = self.joint(table)
        best = joint.max(axis=1, keepdims=True)
        if self.conditionals.settings.prior != "auto" and np.isinf(best).any():
            row = table.origin.describe(int(np.isinf(best).argmax()))
            raise ImpossibleEvidence(
                f"Every class gives {row} probability zero. A prior above 0 avoids this."
            )
        joint -= best
        return joint

    @cached_property
    def _class_sizes(self) -> Floats:
        sizes = self.conditionals.statistics.classes.over(self.classes)
        return sizes + 0.5 * (self.conditionals.settings.prior == "auto")

    @cached_property
    def _slots(self) -> tuple[Labels, Integers]:
        """The names of the weights, and which one each term has."""
        if len(self.terms) <= _MOST_WEIGHTS:
            return self.terms, np.arange(len(self.terms))
        shared = [zlib.crc32(" ".join(term).encode()) % _SHARED_WEIGHTS for term in self.terms]
        names = tuple(sorted(set(shared)))
        return names, positions(names, shared)


def _without_impossibilities(scores: Floats) -> Floats:
    """Calibration needs finite scores, so log 0 becomes 20 nats below the best class."""
    best = np.nan_to_num(scores.max(axis=1, keepdims=True), neginf=0)
    return np.where(np.isinf(scores), best - 20, scores)

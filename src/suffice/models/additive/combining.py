"""Bringing rows, and statistics that may be on different bases, onto one basis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from suffice.arrays import Floats
from suffice.data.schema import Schema
from suffice.errors import DataError
from suffice.models.additive.basis import Located
from suffice.models.additive.inputs import Examples, is_filled
from suffice.models.additive.link import linearised
from suffice.models.additive.pilot import SAMPLE_ROWS, Pilot
from suffice.models.additive.posterior import AdditivePosterior, Reduced, TargetRange

_CARRYING_ROWS = 4_000
_FAINT = 0.01  # Of the mean weight.

Chooser = Callable[[Examples, float, bool], Pilot]
"""From a sample, the rows that it stands for, and whether no target is negative."""


@dataclass(frozen=True, eq=False)
class Fresh:
    """Real rows, or a sample of them, that have no statistics yet."""

    distinct: Examples
    sample: Examples
    """To choose a basis from. Its weights count rows."""
    weight: float
    rows: float
    extent: TargetRange

    @classmethod
    def of(cls, examples: Examples, weight: float, undecayed: float, extent: TargetRange) -> Fresh:
        """Weights are relative, and copies of a row count once, unless rows coincide by chance.

        Then copies count, and so do whole weights that go down to 1, as in a table of frequencies.
        """
        examples, faded = examples.without_blank_inputs(), weight / undecayed
        sample = distinct = _counted(examples.distinct(), faded)
        counts = distinct.weights
        distinct = replace(distinct, weights=faded * counts)
        is_plain = len(distinct) == len(examples) and (counts == counts[0]).all()
        if not is_plain and distinct.could_coincide():
            if counts.min() == 1 and not (counts % 1).any():
                # Systematic sampling, which gives every copy where they all fit.
                size = min(SAMPLE_ROWS, round(counts.sum()))
                chosen = counts.cumsum().searchsorted((np.arange(size) + 0.5) * counts.sum() / size)
                sample = replace(distinct.take(chosen), weights=np.ones(size))
            else:
                sample = _counted(examples, faded)
                sample = sample.take(np.lexsort((sample.weights, sample.hashes())))
        counts, mean = sample.weights, float(sample.weights.mean())
        sample = replace(sample, weights=faded * counts / mean)
        # Knots and noise ignore weights, so faint rows must stay out.
        if (faint := counts < _FAINT * mean).any():
            sample = sample.take(np.flatnonzero(~faint))
        return cls(distinct, sample, weight, weight / mean, extent.rounded())


def _counted(examples: Examples, unit: float) -> Examples:
    """With weights in this unit, rounded so that no choice hangs on the order of a sum."""
    mantissas, exponents = np.frexp(examples.weights / unit)
    return replace(examples, weights=np.ldexp(np.round(mantissas * 2**40), exponents - 40))


def choose_pilot(
    parts: Sequence[Reduced], fresh: Fresh | None, schema: Schema, choose: Chooser
) -> tuple[Pilot, float, float, Examples | None]:
    """One of the parts' pilots if it still serves, and otherwise a new one.

    Also its `chosen_from`, `strangers` and `sample`, as `Reduced` has them.
    """
    sources: list[Reduced | Fresh] = [*parts, *([fresh] if fresh else [])]
    weight, rows = (sum(getattr(one, key) for one in sources) for key in ("weight", "rows"))
    is_positive = all(one.extent.low >= 0 for one in sources)
    if parts:
        host = max(parts, key=lambda part: part.chosen_from)
        needed = 0.5 if host.rows >= SAMPLE_ROWS else 0.8
        columns = {axis.source.column for axis in host.pilot.basis.axes}
        strangers = sum(_strangers(host.pilot, one, schema) for one in sources)
        if (
            host.chosen_from >= needed * weight
            and strangers < max(0.02 * weight, 5 * weight / rows)
            and columns <= set(schema.used)
            and (is_positive or not host.pilot.link.softness)
        ):
            strangers = strangers if host.chosen_from < weight else 0.0
            return host.pilot, host.chosen_from, strangers, host.sample
    if fresh and not parts:
        return choose(fresh.sample, rows, is_positive), weight, 0.0, fresh.sample
    random, size = np.random.default_rng(0), min(max(rows, 2 * len(sources)), SAMPLE_ROWS)
    pooled = Examples.joined(
        [_drawn(one, int(np.ceil(size * one.weight / weight)), schema, random) for one in sources]
    )
    inputs = {key: x for key, x in pooled.inputs.items() if key.column in schema.used}
    pooled = Examples(inputs, pooled.target, pooled.weights * min(1, rows / pooled.weights.sum()))
    is_real = all(one.sample for one in sources)
    return choose(pooled, rows, is_positive), weight, 0.0, pooled if is_real else None


def combined(
    parts: Sequence[Reduced], fresh: Fresh | None, schema: Schema, choose: Chooser
) -> Reduced:
    """Statistics on the chosen basis add exactly. Those on another are carried over."""
    pilot, chosen_from, strangers, sample = choose_pilot(parts, fresh, schema, choose)
    sources: list[Reduced | Fresh] = [*parts, *([fresh] if fresh else [])]
    moments = [
        one.moments if same_pilot(one.pilot, pilot) else _carried(one, pilot, schema)
        for one in parts
    ]
    if fresh:
        rows = pilot.basis.locate(fresh.distinct.inputs, len(fresh.distinct))
        moments.append(pilot.basis.cross_products(rows, *pilot.working(rows, fresh.distinct)))
    weight, count = (sum(getattr(one, key) for one in sources) for key in ("weight", "rows"))
    extent = reduce(TargetRange.joined, (one.extent for one in sources))
    return Reduced(
        pilot, np.sum(moments, axis=0), weight, count, extent, chosen_from, strangers, sample
    )


def without(whole: Reduced, moments: Floats, weight: float) -> Reduced:
    """Less the cross-products of some of its rows."""
    left, scales = whole.moments - moments, np.sqrt(whole.moments.diagonal().clip(min=1e-300))
    if np.linalg.eigvalsh(left / np.outer(scales, scales))[0] < -1e-3:
        raise DataError(
            "These rows cannot be forgotten: either the model does not hold them, or it has "
            "changed its basis and holds them only roughly. Fit the remaining rows afresh instead."
        )
    share = 1 - weight / whole.weight
    return replace(whole.scaled(share), moments=left, sample=None)


def same_pilot(one: Pilot, two: Pilot) -> bool:
    return one is two or (
        one.unit == two.unit and np.array_equal(one.coefficients, two.coefficients)
    )


def _strangers(pilot: Pilot, source: Reduced | Fresh, schema: Schema) -> float:
    """The weight of its rows that lie beyond the pilot's knots, or have what it lacks."""
    if isinstance(source, Reduced) and same_pilot(source.pilot, pilot):
        return source.strangers
    rows = _drawn(source, 1000, schema, np.random.default_rng(0))
    located, far = pilot.basis.locate(rows.inputs, len(rows)), np.zeros(len(rows), np.bool_)
    is_update = isinstance(source, Fresh) and source.rows < SAMPLE_ROWS
    for at, distance in pilot.basis.strayed(rows.inputs, located):
        is_date = schema.type_of.get(pilot.basis.axes[at].source.column) == "date"
        if is_update and is_date and distance[np.isfinite(distance)].any():
            return np.inf  # A forecast starts from the latest rows, however few they are.
        far |= distance > 0.01
    columns = {axis.source.column for axis in pilot.basis.axes}
    for key, x in rows.inputs.items():
        if key.column not in columns and key.column in schema.used:
            far |= is_filled(x)
    return source.weight * float(np.average(far, weights=rows.weights))


def _drawn(
    source: Reduced | Fresh, count: int, schema: Schema, random: np.random.Generator
) -> Examples:
    """Up to `count` of its real rows, or else that many made up. Their weights average 1."""
    if source.sample is not None:
        rows = source.sample.take(random.permutation(len(source.sample))[:count])
        return replace(rows, weights=rows.weights / rows.weights.mean())
    assert isinstance(source, Reduced)
    basis = source.pilot.basis
    inputs = source.pilot.copula.draw(basis.axes, count, random)
    predictive = AdditivePosterior(source, schema).predictive(
        inputs, basis.locate(inputs, count), True
    )
    return Examples(inputs, predictive.sample(1, random)[:, 0], np.ones(count))


def _carried(part: Reduced, new: Pilot, schema: Schema) -> Floats:
    """Its statistics on another basis: Tᵀ G T, where T regresses the new features on the old."""
    old, rows = part.pilot, _drawn(part, _CARRYING_ROWS, schema, np.random.default_rng(1))
    posterior = AdditivePosterior(part, schema)

    def design(pilot: Pilot) -> tuple[Located, Floats]:
        located = pilot.basis.locate(rows.inputs, len(rows))
        return located, pilot.basis.design(located, np.arange(pilot.basis.size)).astype(np.float64)

    (located, before), (_, after) = design(old), design(new)
    index = posterior.tables.at(located)
    same = new.link.inverse((posterior.response(index) - new.zero) / new.unit)
    # A step in the new index is this many steps in the old.
    ratio = (
        new.unit * new.link(same)[1].clip(min=0.02) / (old.unit * old.link(index)[1].clip(min=0.02))
    )
    weights = linearised(old.link, old.spread, index, index, index)[1]
    weighted, wanted = before * weights, np.vstack([after, same]) * ratio
    gram = weighted @ before.T
    gram.flat[:: len(gram) + 1] += 1e-3 * (1 + gram.diagonal() * (np.arange(len(gram)) > 0))
    change = np.linalg.solve(gram, weighted @ wanted.T)
    # The old statistics are blind to what the regression misses, so the old fit is held to there.
    missed = (wanted - change.T @ before) * np.sqrt(weights * (part.weight / len(rows)))
    change[:, -1] -= posterior.fit.mean
    change = np.vstack([change, np.eye(change.shape[1])[-1]])
    return (change.T @ part.moments @ change + missed @ missed.T) * (old.unit / new.unit) ** 2

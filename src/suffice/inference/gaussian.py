"""Conditional linear Gaussian variables (Lauritzen and Wermuth, 1989), given evidence.

They form clusters that are independent given the evidence and the discrete states. Each is
integrated out for every setting of its unobserved discrete parents, which leaves a discrete factor.

Unobserved variables are kept as mean + root · z, with z standard normal. Observations enter one at
a time by Potter's square-root update, which allows a standard deviation of zero.
"""

from collections.abc import Sequence
from itertools import chain
from math import prod
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.inference.factors import Scope
from suffice.inference.query import Evidence, Targets

LOG_ROOT_TAU = 0.9189385332046727

_ClusterArrays = tuple[Integers, Integers, Integers, int]  # A `Cluster`, as a kernel reads it.


class LinearGaussian(NamedTuple):
    """A regression on earlier continuous variables, for each setting of the discrete parents."""

    discrete_parents: Scope
    continuous_parents: Scope
    terms: Floats
    """(*discrete parents, continuous parents + 2): the slopes, the intercept and the sd."""


class Gaussians(NamedTuple):
    """Regressions, end to end."""

    sizes: Integers
    """Of the discrete variables."""
    discrete_starts: Integers
    discrete_parents: Integers
    continuous_starts: Integers
    continuous_parents: Integers
    term_starts: Integers
    terms: Floats

    @classmethod
    def of(cls, regressions: Sequence[LinearGaussian], sizes: Integers) -> "Gaussians":
        terms = [regression.terms.ravel() for regression in regressions]
        return cls(
            sizes,
            *_flat([regression.discrete_parents for regression in regressions]),
            *_flat([regression.continuous_parents for regression in regressions]),
            np.cumsum([0, *map(len, terms)]),
            np.concatenate([np.zeros(0), *terms]),
        )


def _flat(scopes: list[Scope]) -> tuple[Integers, Integers]:
    return np.cumsum([0, *map(len, scopes)]), np.fromiter(chain.from_iterable(scopes), np.int64)


def _time_to_condition(model: Gaussians, cluster: _ClusterArrays, codes: Integers, *__: Any) -> int:
    members, scope, _, most_open = cluster
    settings = prod(model.sizes[scope].tolist())
    return len(codes) * settings * (1 + len(members)) * (20 + most_open**2)


@kernel(python_cost=_time_to_condition)
def condition(
    model: Gaussians, cluster: _ClusterArrays, codes: Integers, numbers: Floats, with_roots: bool
) -> tuple[Floats, Integers, Floats, Floats]:
    """Condition a cluster's regressions, for each row and each setting of its scope.

    Gives (rows, settings) log densities of the observed members and how many of them sit on a
    point mass; (rows, settings, wanted) means; and (rows, settings, wanted, ...) square roots of
    the covariance, which without `with_roots` are only the standard deviations.
    """
    sizes, discrete_starts, discrete, continuous_starts, continuous, term_starts, terms = model
    members, scope, wanted, most_open = cluster
    settings = 1
    for variable in scope:
        settings *= sizes[variable]
    shape = len(codes), settings, len(wanted)
    logs, atoms = np.zeros(shape[:2]), np.zeros(shape[:2], np.int64)
    means = np.zeros(shape)
    roots = np.zeros((len(codes), settings, len(wanted), most_open if with_roots else 1))
    states, needed = np.empty(len(sizes), np.int64), np.zeros(numbers.shape[1], np.bool_)
    places = np.zeros(numbers.shape[1], np.int64)
    mean, root = np.zeros(most_open + 1), np.zeros((most_open + 1, most_open))
    scale = np.zeros(most_open + 1)  # A bound on each prior sd, against which rounding is judged.

    for row in range(len(codes)):
        for member in members:
            needed[member] = not np.isnan(numbers[row, member])
        for member in wanted:
            needed[member] = True
        for member in members[::-1]:
            for at in range(continuous_starts[member], continuous_starts[member + 1]):
                needed[continuous[at]] |= needed[member]
        for variable in range(len(sizes)):
            states[variable] = codes[row, variable]

        for setting in range(settings):
            rest, log, count = setting, 0.0, 0
            for variable in scope[::-1]:
                rest, states[variable] = divmod(rest, sizes[variable])
                if codes[row, variable] >= 0 and codes[row, variable] != states[variable]:
                    log = -np.inf
            for member in members:
                if log == -np.inf or not needed[member]:
                    continue
                term = 0
                for at in range(discrete_starts[member], discrete_starts[member + 1]):
                    term = term * sizes[discrete[at]] + states[discrete[at]]
                first = continuous_starts[member]
                width = continuous_starts[member + 1] - first
                term = term_starts[member] + term * (width + 2)

                # The member's own mean and root go in the first free place.
                centre, sd = terms[term + width], terms[term + width + 1]
                magnitude, scale[count] = abs(centre), sd
                for j in range(most_open):
                    root[count, j] = 0.0
                for i in range(width):
                    slope, value = terms[term + i], numbers[row, continuous[first + i]]
                    if np.isnan(value):
                        place = places[continuous[first + i]]
                        value = mean[place]
                        scale[count] += abs(slope) * scale[place]
                        for j in range(count):
                            root[count, j] += slope * root[place, j]
                    centre += slope * value
                    magnitude += abs(slope * value)
                if np.isnan(numbers[row, member]):
                    mean[count], root[count, count], places[member] = centre, sd, count
                    count += 1
                    continue

                residual, variance = numbers[row, member] - centre, sd * sd
                for j in range(count):
                    variance += root[count, j] ** 2
                if sd == 0 and variance <= (1e-12 * scale[count]) ** 2:
                    atoms[row, setting] += 1
                    log = log if abs(residual) <= 1e-9 * magnitude else -np.inf
                    continue
                log -= LOG_ROOT_TAU + (np.log(variance) + residual * residual / variance) / 2
                for place in range(count if variance > sd * sd else 0):
                    covariance = 0.0
                    for j in range(count):
                        covariance += root[place, j] * root[count, j]
                    mean[place] += covariance / variance * residual
                    shrink = covariance / (variance + sd * np.sqrt(variance))
                    for j in range(count):
                        root[place, j] -= shrink * root[count, j]

            logs[row, setting] = log
            for i, member in enumerate(wanted):
                if log == -np.inf or not np.isnan(numbers[row, member]):
                    means[row, setting, i] = numbers[row, member] if log > -np.inf else 0.0
                    continue
                means[row, setting, i], variance = mean[places[member]], 0.0
                for j in range(count):
                    variance += root[places[member], j] ** 2
                    if with_roots:
                        roots[row, setting, i, j] = root[places[member], j]
                if not with_roots:
                    roots[row, setting, i, 0] = np.sqrt(variance)
    return logs, atoms, means, roots


class Cluster(NamedTuple):
    members: Scope
    """The regressions in it, in order."""
    scope: Scope
    """The discrete variables whose settings it runs over."""
    wanted: Scope
    """The continuous variables whose posterior it gives."""
    most_open: int
    """The most members that are unobserved at once."""


def clusters(
    regressions: Sequence[LinearGaussian], evidence: Evidence, targets: Targets
) -> list[Cluster]:
    """Connected components. With `joint`, the first holds all `wanted`, over `joint` first."""
    wanted, joint, do_continuous = targets.wanted, targets.joint, evidence.do_continuous
    blank = np.isnan(evidence.numbers)
    open_members = _where(blank.any(axis=0))
    open_discrete = _where((evidence.codes < 0).any(axis=0))
    needed = {*_where(~blank.all(axis=0)), *wanted}
    for member in range(len(regressions) - 1, -1, -1):
        if member in needed and member not in do_continuous:
            needed.update(regressions[member].continuous_parents)

    group_of = {member: [member] for member in needed}
    for member in needed.difference(do_continuous):
        for other in open_members.intersection(regressions[member].continuous_parents):
            _unite(group_of, member, other)
    for member in wanted if joint is not None else ():
        _unite(group_of, wanted[0], member)

    def cluster(group: list[int], scope: Scope, asked: Scope) -> Cluster:
        members = tuple(sorted(set(group).difference(do_continuous)))
        parents = {one for member in members for one in regressions[member].discrete_parents}
        scope += tuple(sorted((parents & open_discrete).difference(scope)))
        return Cluster(members, scope, asked, len(open_members.intersection(members)))

    found = []
    groups = {group[0]: group for _, group in sorted(group_of.items())}
    if joint is not None:
        found.append(cluster(groups.pop(group_of[wanted[0]][0]) if wanted else [], joint, wanted))
    # Lone members over the same settings share one pass, as the leaves of naive Bayes do.
    lone: dict[Scope, list[int]] = {}
    is_wanted = set(wanted).__contains__
    for group in groups.values():
        one = cluster(group, (), tuple(filter(is_wanted, group)))
        if len(group) > 1 or one.wanted:
            found.append(one)
        elif one.members:
            lone.setdefault(one.scope, []).extend(group)
    return found + [Cluster(tuple(sorted(group)), scope, (), 0) for scope, group in lone.items()]


def _unite(group_of: dict[int, list[int]], a: int, b: int) -> None:
    small, large = sorted((group_of[a], group_of[b]), key=len)
    if small is not large:
        large += small
        group_of.update(dict.fromkeys(small, large))


def _where(mask: Booleans | np.bool_) -> set[int]:
    return set(np.flatnonzero(mask).tolist())

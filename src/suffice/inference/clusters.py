"""Continuous variables, in groups that are independent given the evidence and the discrete states.

Each group is integrated out for every setting of the unobserved discrete variables that it depends
on. What is left is one more factor for the discrete engine.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from suffice.inference.factors import Scope
from suffice.inference.gaussian import LinearGaussian


class Cluster(NamedTuple):
    members: Scope
    """The regressions in it, in order."""
    scope: Scope
    """The discrete variables whose settings it runs over."""
    wanted: Scope
    """The continuous variables whose posterior it gives."""
    most_open: int
    """The most members that are unobserved at once."""


class Pattern(NamedTuple):
    """What some row of a batch observes, and what some row leaves blank."""

    seen: Iterable[int]
    open: set[int]
    open_switches: set[int]


def clusters(
    regressions: Sequence[LinearGaussian],
    pattern: Pattern,
    do_continuous: Scope,
    wanted: Scope,
    joint: Scope | None,
) -> list[Cluster]:
    """With `joint`, the first cluster holds all that is wanted, and its scope starts so."""
    needed = {*pattern.seen, *wanted}
    for member in range(len(regressions) - 1, -1, -1):
        if member in needed and member not in do_continuous:
            needed.update(regressions[member].inputs)

    group_of = {member: [member] for member in needed}
    for member in needed.difference(do_continuous):
        for other in pattern.open.intersection(regressions[member].inputs):
            _unite(group_of, member, other)
    for member in wanted if joint is not None else ():
        _unite(group_of, wanted[0], member)

    def cluster(group: list[int], scope: Scope, asked: Scope) -> Cluster:
        members = tuple(sorted(set(group).difference(do_continuous)))
        switches = {switch for member in members for switch in regressions[member].switches}
        scope += tuple(sorted((switches & pattern.open_switches).difference(scope)))
        return Cluster(members, scope, asked, len(pattern.open.intersection(members)))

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

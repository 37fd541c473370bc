"""Searching for each variable's parents, within constraints: over orders, or as a tree."""

import math
import time
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from itertools import count
from numbers import Integral
from random import Random
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.errors import DataError
from suffice.graph.dag import Dag, Edge
from suffice.models.networks.nodes import continuous_parent
from suffice.structure.observations import Observations
from suffice.structure.scores import LIKELIHOOD, TIE, Scorer, Set, members, set_of

_MOST_REVERSALS = 6
_LEAST_TRIALS = 40


@dataclass(frozen=True, eq=False)
class Constraints:
    """What the user and the types of the variables say about the edges."""

    required: list[Set]
    """Each variable's required parents."""
    allowed: Booleans
    """(children, parents) the other edges that a search may add."""
    most_parents: int
    order: list[int]
    """The variables, with the discrete ones first and each after its required parents."""

    @classmethod
    def of(
        cls, data: Observations, required: Dag, forbidden: Iterable[Edge], max_parents: int | None
    ) -> Self:
        number = {name: at for at, name in enumerate(data.names)}
        allowed = np.outer(data.varies, data.varies)
        np.fill_diagonal(allowed, False)
        allowed[: data.discrete, data.discrete :] = False
        for parent, child in forbidden:
            if (parent, child) in required.edges:
                raise DataError(f"The edge {parent!r} -> {child!r} is both required and forbidden.")
            if parent in number and child in number:
                allowed[number[child], number[parent]] = False
        for parent, child in required.edges:
            if number[child] < data.discrete <= number[parent]:
                raise continuous_parent(child, parent)
            allowed[number[child], number[parent]] = False
        dag = Dag(sorted(required.edges), data.names)
        parents = [set_of(map(number.__getitem__, dag.parents(name))) for name in data.names]
        order = sorted(map(number.__getitem__, dag.order), key=lambda v: v >= data.discrete)
        return cls(parents, allowed, _parent_limit(max_parents, dag), order)


def _parent_limit(max_parents: int | None, required: Dag) -> int:
    if max_parents is None:
        return len(required.nodes)
    if not isinstance(max_parents, Integral) or max_parents < 0:
        raise DataError(f"max_parents must be a whole number, 0 or more, not {max_parents!r}.")
    for name in required.nodes:
        if (count := len(required.parents(name))) > max_parents:
            raise DataError(
                f"{name!r} has {count} required parents, but max_parents is {max_parents}."
            )
    return max_parents


class Progress:
    """The clock starts at the first step, so reading and compiling do not use up the time."""

    def __init__(self, seconds: float | None = None, bar: Any = None) -> None:
        if seconds is not None and not seconds > 0:
            raise DataError(f"time_budget must be a positive number of seconds, not {seconds!r}.")
        self._seconds = math.inf if seconds is None else seconds
        self._deadline: float | None = None
        self._bar = bar
        self.ran_out = False

    def proceed(self) -> bool:
        """Count a step. False once the time is up."""
        now = time.monotonic()
        self._deadline = self._deadline or now + self._seconds
        self.ran_out = now > self._deadline
        if self._bar is not None:
            self._bar.update()
        return not self.ran_out


def search_orders(
    scorer: Scorer, constraints: Constraints, start: list[int], progress: Progress
) -> "Ordering":
    """Best order score search (BOSS; Andrews and others, 2023) inside an iterated local search.

    Each variable takes its parents from those before it, and a move takes one variable to its best
    place. At a local optimum the search reverses a few edges, climbs again, and keeps what is no
    worse. The trials are the same in every run.
    """
    random, everyone = Random(0), set_of(start)
    families = Families(scorer, constraints)
    best = Ordering(families, constraints.required, scorer.data.discrete)
    best.rearrange(start, progress)
    best.climb(everyone, random, progress)
    patience, idle = max(_LEAST_TRIALS, len(start)), 0
    for turn in count():
        if idle >= patience or not progress.proceed():
            break
        trial = best.copy()
        trial.climb(trial.perturb(turn % len(start), random), random, progress)
        gain = trial.score() - best.score()
        idle = 0 if gain > TIE else idle + 1
        if gain > -TIE:
            best = trial
    best.climb(everyone, random, progress)
    return best


class Family(NamedTuple):
    score: float
    parents: Set
    considered: Set
    """Candidates examined. The family is recomputed if the availability of any changes."""


class Families:
    """Grow-shrink trees (Andrews and others, 2023): best parents, with every step cached."""

    def __init__(self, scorer: Scorer, constraints: Constraints) -> None:
        self._scorer, self._constraints = scorer, constraints
        self._bits = [1 << variable for variable in range(len(constraints.order))]
        self._additions: list[dict[Set, tuple[Set, list[Set]]]] = [{} for _ in self._bits]
        self._removals: list[dict[Set, tuple[Set, float]]] = [{} for _ in self._bits]

    def best(self, child: int, available: Set) -> Family:
        additions, removals = self._additions[child], self._removals[child]
        parents, considered = self._constraints.required[child], 0
        while True:
            helpful, ranked = additions.get(parents) or self._rank_additions(child, parents)
            if helpful & available:
                for parent in ranked:
                    considered |= parent
                    if parent & available:
                        break
                parents |= parent
                continue
            considered |= helpful
            needless, score = removals.get(parents) or self._find_removal(child, parents)
            if not needless:
                return Family(score, parents, considered)
            parents ^= needless
            available &= ~needless  # It cannot come back, so the loop ends.

    def _rank_additions(self, child: int, parents: Set) -> tuple[Set, list[Set]]:
        """The parents that would raise the score: as a set, and from the best down."""
        ranked = []
        if parents.bit_count() < self._constraints.most_parents:
            gains = np.rint(self._scorer.gains(child, parents) / TIE)
            [helpful] = ((gains > 1) & self._constraints.allowed[child]).nonzero()
            order = helpful[(-gains[helpful]).argsort(kind="stable")].tolist()
            ranked = [self._bits[v] for v in order if not parents & self._bits[v]]
        self._additions[child][parents] = found = sum(ranked), ranked
        return found

    def _find_removal(self, child: int, parents: Set) -> tuple[Set, float]:
        """The parent whose loss would raise the score most, if any; and the score as it is."""
        needless, score = 0, self._scorer.family(child, parents)
        best = score
        for parent in members(parents & ~self._constraints.required[child]):
            if (without := self._scorer.family(child, parents ^ 1 << parent)) > best + TIE:
                needless, best = 1 << parent, without
        self._removals[child][parents] = needless, score
        return needless, score


class Ordering:
    """An order, and each variable's best family under it."""

    def __init__(self, families: Families, required: list[Set], discrete: int) -> None:
        self._families, self._barriers = families, _barriers(required, discrete)
        self.order: list[int] = []
        self.chosen = [Family(0.0, parents, -1) for parents in required]
        self._available = [-1] * len(required)

    def copy(self) -> Self:
        twin = copy(self)
        twin.chosen, twin._available = list(self.chosen), list(self._available)
        return twin

    def score(self) -> float:
        return sum([family.score for family in self.chosen])

    def rearrange(self, order: list[int], progress: Progress | None = None) -> Set:
        """Adopt `order`, and return the variables of the families that changed."""
        self.order, before, touched = order, 0, 0
        for variable in order:
            old = self.chosen[variable]
            if (before ^ self._available[variable]) & old.considered:
                self.chosen[variable] = new = self._families.best(variable, before)
                if old.parents != new.parents:
                    touched |= old.parents | new.parents | 1 << variable
                if progress and not progress.proceed():
                    break
            self._available[variable] = before
            before |= 1 << variable
        return touched

    def move(self, variable: int) -> Set:
        """Take the variable to its best place, and return the variables that this touched."""
        order, best, bit = self.order, self._families.best, 1 << variable
        home = place = order.index(variable)
        most, barriers = TIE, self._barriers[variable]
        for step, stop in ((-1, -1), (1, len(order))):
            own, available = self.chosen[variable], self._available[variable]
            gain = 0.0
            for at in range(home + step, stop, step):
                other = order[at]
                if barriers >> other & 1:
                    break
                available ^= 1 << other
                if own.considered >> other & 1:
                    gain -= own.score
                    own = best(variable, available)
                    gain += own.score
                if (theirs := self.chosen[other]).considered & bit:
                    gain += best(other, self._available[other] ^ bit).score - theirs.score
                if gain > most:
                    place, most = at, gain + TIE
        if place == home:
            return 0
        order = order[:home] + order[home + 1 :]
        order.insert(place, variable)
        return self.rearrange(order)

    def climb(self, waiting: Set, random: Random, progress: Progress) -> None:
        """Move these variables, and those that their moves touch, until none gains by moving."""
        while waiting:
            for variable in random.sample(members(waiting), waiting.bit_count()):
                if not progress.proceed():
                    return
                waiting = (waiting | self.move(variable)) & ~(1 << variable)

    def perturb(self, variable: int, random: Random) -> Set:
        """Reverse the edges of a short random walk from the variable; return what this touched."""
        touched = 0
        for _ in range(random.randint(1, _MOST_REVERSALS)):
            edges = [(parent, variable) for parent in members(self.chosen[variable].parents)]
            edges += [(variable, c) for c, f in enumerate(self.chosen) if f.parents >> variable & 1]
            if edges:
                edge = random.choice(edges)
                touched |= self._reverse(*edge)
                variable = random.choice(edge)
        return touched

    def _reverse(self, parent: int, child: int) -> Set:
        """Put the child, and its ancestors between the two, before the parent."""
        first, last = self.order.index(parent), self.order.index(child) + 1
        between, ancestors = self.order[first + 1 : last], 1 << child
        for variable in reversed(between):
            if ancestors >> variable & 1:
                ancestors |= self.chosen[variable].parents
        ahead = [variable for variable in between if ancestors >> variable & 1]
        behind = [variable for variable in between if not ancestors >> variable & 1]
        if self._barriers[parent] & set_of(ahead):
            return 0
        return self.rearrange([*self.order[:first], *ahead, parent, *behind, *self.order[last:]])


def _barriers(required: list[Set], discrete: int) -> list[Set]:
    """For each variable, those that it may not pass: the other kind, and its required edges."""
    kinds = set_of(range(discrete, len(required))), set_of(range(discrete))
    barriers = [kinds[at >= discrete] | parents for at, parents in enumerate(required)]
    for child, parents in enumerate(required):
        for parent in members(parents):
            barriers[parent] |= 1 << child
    return barriers


def best_tree(data: Observations, constraints: Constraints, target: int | None) -> list[Set]:
    """Chow-Liu trees (1968) and tree-augmented naive Bayes (Friedman and others, 1997).

    Each variable's parents are the target, if any, and at most one other.
    """
    scorer = Scorer(data, LIKELIHOOD)
    common = 0 if target is None else 1 << target
    parents = list(constraints.required)
    for name, required in zip(data.names, parents, strict=True):
        if (required & ~common).bit_count() > 1:
            raise DataError(f"{name!r} has more required parents than a tree can give it.")
    # The last variable stands for no parent, which is a last resort: a tree joins all it can.
    root = len(parents)
    weights = np.full((root + 1, root + 1), -np.inf)
    for child, required in enumerate(parents):
        if required & ~common:
            weights[child, members(required & ~common)] = 0
            continue
        weights[child, root] = -1e15
        if child != target and required.bit_count() < constraints.most_parents:
            gains = np.rint(scorer.gains(child, common) / TIE)
            weights[child, :root] = np.where(constraints.allowed[child], gains, -np.inf)
    chosen = _heaviest_branching(weights)
    return [p | (0 if one == root else 1 << one) for p, one in zip(parents, chosen, strict=False)]


def _heaviest_branching(weights: Floats) -> list[int]:
    """Maximum spanning arborescence (Edmonds, 1967), as an edge may be allowed one way only.

    Gives each node's parent, from (children, parents) weights whose last node is the root. A cycle
    of best parents is contracted into its first node, and expanded once the rest is settled.
    """
    merges = []
    while cycle := _cycle(parents := weights.argmax(axis=1).tolist(), weights):
        entering = weights[cycle] - weights[cycle].max(axis=1, keepdims=True)
        leaving = weights[:, cycle]
        inside = {node: parents[node] for node in cycle}
        merges.append((inside, entering.argmax(axis=0), leaving.argmax(axis=1)))
        weights[cycle], weights[:, cycle] = -np.inf, -np.inf
        weights[cycle[0]], weights[:, cycle[0]] = entering.max(axis=0), leaving.max(axis=1)
        weights[np.ix_(cycle, cycle)] = -np.inf
    for inside, entries, exits in reversed(merges):
        cycle = list(inside)
        outer = parents[cycle[0]]
        parents = [cycle[exits[c]] if p == cycle[0] else p for c, p in enumerate(parents)]
        for node, parent in (inside | {cycle[entries[outer]]: outer}).items():
            parents[node] = parent
    return parents


def _cycle(parents: list[int], weights: Floats) -> list[int]:
    done = {node for node, parent in enumerate(parents) if weights[node, parent] == -np.inf}
    for node in range(len(parents)):
        path = []
        while node not in done:
            done.add(node)
            path.append(node)
            node = parents[node]
        if node in path:
            return sorted(path[path.index(node) :])
    return []

"""The format of the UAI inference competitions. Variables and states have numbers for names."""

import re
from collections.abc import Iterator
from itertools import islice
from math import prod

from suffice.arrays import Floats
from suffice.data.files.options import check_limit
from suffice.errors import DataError, TooLarge, note
from suffice.formats.networks.parsing import MOST_VARIABLES, from_agrum, numbers
from suffice.formats.networks.writing import all_discrete, rows_of
from suffice.models.networks import BayesianNetwork, DiscreteNode, Factor, FactorGraph
from suffice.models.networks.nodes import MOST_PARENTS, checked_numbers, table_shape

MOST_STATES = 1 << 22
"""Of all variables together, since a file need only declare them."""


def read(text: str) -> BayesianNetwork | FactorGraph:
    named_tables = len(re.findall(r"\d   # \S", text))  # As aGrUM names each one.
    text = re.sub(r"#[^\n]*", "", text)
    if not (kind := re.match(r"\s*(BAYES|MARKOV)\b", text, re.IGNORECASE)):
        raise DataError("Line 1: A UAI file starts with BAYES or MARKOV.")
    stream = _Stream(numbers(text[kind.end() :], 1 + kind[0].count("\n")))
    try:
        states, factors = _factors(stream)
    except (DataError, TooLarge) as error:
        position = 1 + min(stream.last, len(stream.values) - 1)
        word = next(islice(re.finditer(r"[^\s,]+", text), position, None), kind)
        line = 1 + text.count("\n", 0, word.start())
        raise type(error)(f"Line {line}: {error}") from None
    if kind[1].upper() == "BAYES":
        if named_tables == len(factors):
            factors = [Factor(factor.variables, from_agrum(factor.table)) for factor in factors]
        try:
            return _network(states, factors)
        except DataError as error:
            note(f"This BAYES file is loaded as a factor graph, its numbers unchanged. {error}")
    return FactorGraph(factors, states)


def _network(states: dict[str, tuple[str, ...]], factors: list[Factor]) -> BayesianNetwork:
    families = {factor.variables[-1]: factor for factor in factors if factor.variables}
    if not len(families) == len(factors) == len(states):
        raise DataError("It does not have one table for each variable.")
    nodes = [
        DiscreteNode(name, own, families[name].variables[:-1], families[name].table)
        for name, own in states.items()
    ]
    return BayesianNetwork.from_nodes(nodes)


class _Stream:
    def __init__(self, values: Floats) -> None:
        self.values, self.last, self.next = values, 0, 0

    def take(self, count: int, what: str) -> Floats:
        self.last, self.next = self.next, self.next + count
        if self.next > len(self.values):
            raise DataError(f"The file ends where it should give {what}.")
        return self.values[self.last : self.next]

    def whole(self, what: str, least: int = 0, most: int = 2**62) -> int:
        [value] = self.take(1, what).tolist()
        if not (least <= value <= most and value.is_integer()):
            raise DataError(f"{value:g} cannot be {what}.")
        return int(value)


def _factors(stream: _Stream) -> tuple[dict[str, tuple[str, ...]], list[Factor]]:
    count = stream.whole("the number of variables", 1)
    check_limit("variables", count, MOST_VARIABLES)
    sizes = [stream.whole("a number of states", 1) for _ in range(count)]
    check_limit("the states of all variables", sum(sizes), MOST_STATES)
    scopes = []
    for _ in range(stream.whole("the number of tables")):
        width = stream.whole("a table's width")
        check_limit("variables in a table", width, MOST_PARENTS + 1)
        scopes.append([stream.whole("a variable's number", 0, count - 1) for _ in range(width)])
        if len(set(scopes[-1])) < width:
            raise DataError("This table names a variable twice.")
    factors = []
    for at, scope in enumerate(scopes):
        declared = stream.whole(f"the size of table {at}")
        shape = table_shape(f"factor {at}", [sizes[variable] for variable in scope])
        if declared != prod(shape):
            raise DataError(f"Table {at} needs {prod(shape):,} numbers, but declares {declared:,}.")
        values = stream.take(declared, f"table {at}").reshape(shape)
        table = checked_numbers(f"Table {at}", values, shape)
        factors.append(Factor(tuple(map(str, scope)), table))
    if stream.next < len(stream.values):
        stream.take(1, "")
        raise DataError("There are numbers after the last table.")
    return {str(at): tuple(map(str, range(size))) for at, size in enumerate(sizes)}, factors


def write(model: BayesianNetwork | FactorGraph) -> Iterator[str]:
    directed, states = isinstance(model, BayesianNetwork), model.states
    tables = model.nodes.values() if isinstance(model, BayesianNetwork) else model.factors
    factors: list[DiscreteNode | Factor] = all_discrete(tables, "UAI")
    places = {name: str(at) for at, name in enumerate(model.variables)}
    yield "BAYES" if directed else "MARKOV"
    yield f"{len(states)}\n{' '.join(str(len(own)) for own in states.values())}\n{len(factors)}"
    for factor in factors:
        yield " ".join([str(len(factor.variables)), *(places[name] for name in factor.variables)])
    for factor in factors:
        yield f"\n{factor.table.size}"
        yield from rows_of(factor.table)
    lists = (model.variables, *states.values())
    if any(str(name) != str(at) for names in lists for at, name in enumerate(names)):
        note("UAI has no names: variables and states are written as their positions, from 0.")

"""What all readers share: numbers, blocks, errors that give the line, the network being built."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod

import numpy as np

from suffice.arrays import Floats
from suffice.data.files.options import check_limit
from suffice.errors import DataError, TooLarge, listed, note, unknown
from suffice.models.networks import BayesianNetwork, DiscreteNode
from suffice.models.networks.nodes import Node, checked_node, parent_sizes, table_shape
from suffice.models.networks.variables import States, checked_states

MOST_VARIABLES = 200_000
MOST_CELLS = 1 << 27
"""In all the tables of a file together."""

_NOT_TEXT = re.compile("[\udc80-\udcff]")


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Add the line's number to errors which have none yet."""
    try:
        yield
    except (DataError, TooLarge) as error:
        if str(error).startswith("Line "):
            raise
        raise type(error)(f"Line {line}: {error}") from None


def numbers(text: str, line: int) -> Floats:
    """The numbers in a text that starts on `line`, with spaces or commas between them."""
    try:
        return np.array(text.replace(",", " ").split(), np.float64)
    except ValueError:
        for word in re.finditer(r"[^\s,]+", text):
            try:
                float(word[0])
            except ValueError:
                line += text.count("\n", 0, word.start())
                raise DataError(f"Line {line}: Expected a number, not {word[0][:40]!r}.") from None
        raise


def shaped(name: str, values: Floats, shape: tuple[int, ...], own_slowest: bool = False) -> Floats:
    """A table from numbers in which the variable's own state changes fastest, or else slowest."""
    if len(values) != (size := prod(shape)):
        raise DataError(f"The table of {name!r} needs {size:,} numbers, but has {len(values):,}.")
    return (values.reshape(shape[-1], -1).T if own_slowest else values).reshape(shape)


def from_agrum(table: Floats) -> Floats:
    """Against the formats' rules, aGrUM writes XDSL and UAI with the first parent fastest."""
    if table.ndim < 3:
        return table
    note("This file is from aGrUM, so its tables were read in aGrUM's own order of parents.")
    reversed_parents = table.reshape(*table.shape[-2::-1], -1)
    return np.moveaxis(reversed_parents.T, 0, -1)


def not_modelled(kind: str, name: str) -> DataError:
    return DataError(
        f"{name!r} is a {kind} node. Only chance nodes, discrete or linear Gaussian, can be loaded."
    )


class Blocks:
    """A text of `heading { body }` blocks, as BIF and NET are.

    Comments are removed and quoted strings replaced by marks, so that no name is taken for
    punctuation. Lines keep their numbers.
    """

    _BLOCK = re.compile(r"([^{}]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}[\s;]*+")

    def __init__(self, text: str, strings_and_comments: re.Pattern[str]) -> None:
        if "\0" in text:
            raise DataError("It is not UTF-8 text.")
        self._strings: dict[str, str] = {}
        self.text = strings_and_comments.sub(self._set_aside, text)

    def _set_aside(self, found: re.Match[str]) -> str:
        mark = ""
        if found[0].startswith('"'):
            mark = f"\0{len(self._strings)}"
            self._strings[mark] = found[0][1:-1]
        return f" {mark} " + "\n" * found[0].count("\n")

    def unquoted(self, word: str) -> str:
        """The string that a mark stands for, or else the word itself."""
        return self._strings.get(word, word)

    def __iter__(self) -> Iterator[tuple[str, str, int, int]]:
        """Each block's heading and body, and the lines on which they start."""
        text = self.text
        at = len(text) - len(text.lstrip())
        line = 1 + text.count("\n", 0, at)
        while at < len(text):
            if not (block := self._BLOCK.match(text, at)):
                start = text[at : at + 40].partition("\n")[0].replace("\0", '"')
                raise DataError(
                    f"Line {line}: Expected a block in braces that open and close, at {start!r}."
                )
            yield block[1].strip(), block[2], line, line + block[1].count("\n")
            line, at = line + text.count("\n", at, block.end()), block.end()


class Draft:
    """Variables are declared first, and then defined."""

    def __init__(self) -> None:
        self.states: dict[str, States] = {}
        self.lines: dict[str, int] = {}
        self._nodes: dict[str, Node] = {}
        self._cells = 0

    def declare(self, name: str, states: Sequence[str] | None, line: int) -> None:
        """A continuous variable has None for states."""
        if not name or name in self.lines:
            raise DataError(f"{name!r} is declared twice." if name else "A variable has no name.")
        if _NOT_TEXT.search("".join([name, *(states or ())])):
            raise DataError("A name here is not UTF-8 text. Save the file as UTF-8.")
        self.lines[name] = line
        check_limit("variables", len(self.lines), MOST_VARIABLES)
        if states is not None:
            self.states[name] = checked_states(name, states)

    def shape(self, name: str, parents: Sequence[str]) -> tuple[int, ...]:
        """Of a discrete variable's table, which is thereby counted against the limits."""
        if strangers := [one for one in (name, *parents) if one not in self.lines]:
            raise unknown("variable", strangers[0], self.lines)
        sizes = parent_sizes(name, parents, self.states)
        shape = table_shape(name, [*sizes, len(self.states[name])])
        self._cells += prod(shape)
        check_limit("the cells of all tables", self._cells, MOST_CELLS)
        return shape

    def require(self, defined: Sequence[str]) -> None:
        """That every declared variable is among these."""
        if not self.lines:
            raise DataError("It declares no variables.")
        if missing := sorted(self.lines.keys() - set(defined), key=self.lines.__getitem__):
            line = self.lines[missing[0]]
            raise DataError(f"Line {line}: No probabilities are given for {listed(missing)}.")

    def define_table(self, name: str, parents: Sequence[str], table: Floats, line: int) -> None:
        self.define(DiscreteNode(name, self.states[name], tuple(parents), table), line)

    def define(self, node: Node, line: int) -> None:
        if node.name in self._nodes:
            raise DataError(f"{node.name!r} has two tables.")
        self._nodes[node.name], self.lines[node.name] = node, line

    def network(self) -> BayesianNetwork:
        self.require(list(self._nodes))
        try:
            return BayesianNetwork.from_nodes([self._nodes[name] for name in self.lines])
        except DataError:
            for name, line in self.lines.items():  # Only now is it worth finding the line.
                with at_line(line):
                    checked_node(self._nodes[name], self.states)
            raise

"""Hugin's NET language: discrete and conditional Gaussian nodes."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import prod

import numpy as np

from suffice.errors import DataError, listed, note, unknown
from suffice.formats.networks.equations import NUMBER, parse_equation, slope_terms
from suffice.formats.networks.parsing import Blocks, Draft, at_line, not_modelled, numbers, shaped
from suffice.formats.networks.writing import REAL_NAME, identifiers, legal_names, rows_of
from suffice.models.networks import BayesianNetwork, DiscreteNode, GaussianNode
from suffice.models.networks.nodes import ROUNDING, Node

_STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\]|\\(?s:.))*+(?:"|\\?\Z)|%[^\n]*')
_NORMAL = re.compile(rf"normal\s*+\(([^(),]*+),\s*+\+?({NUMBER})\s*+\)")
_ESCAPE = re.compile(r'\\(["\\n])')
_FOREIGN = ("decision", "utility", "function", "instance", "temporal")
_KEYWORDS = (*_FOREIGN, "net", "class", "node", "potential", "discrete", "continuous", "normal")

Attributes = dict[str, tuple[str, int]]
"""Each attribute's text, and the line on which that starts."""


def read(text: str) -> BayesianNetwork:
    return _Reader(Blocks(text, _STRINGS_AND_COMMENTS)).network()


class _Reader:
    def __init__(self, blocks: Blocks) -> None:
        self.blocks, self.draft = blocks, Draft()
        self.names: dict[str, str] = {}
        """Each identifier's variable."""
        self.scaled: list[str] = []

    def network(self) -> BayesianNetwork:
        if re.match(r"\s*class\b", self.blocks.text):
            raise DataError("It is a Hugin class. Save it from Hugin as a plain network.")
        potentials = []
        for heading, body, line, body_line in self.blocks:
            *kind, last = re.sub("[(|)]", " ", heading).split() or [""]
            with at_line(line):
                if kind[:1] == ["potential"]:
                    potentials.append(([*kind[1:], last], _attributes(body, body_line), line))
                elif kind in (["node"], ["discrete", "node"], ["continuous", "node"]):
                    self._declare(last, "continuous" in kind, _attributes(body, body_line), line)
                elif foreign := [word for word in kind if word in _FOREIGN]:
                    raise not_modelled(foreign[0], last)
                elif kind or last != "net":
                    raise DataError(f"Expected net, node or potential, not {heading[:40]!r}.")
        for family, attributes, line in potentials:
            with at_line(line):
                self.draft.define(self._node(family, attributes), line)
        network = self.draft.network()
        if self.scaled:
            note(f"Rows of {listed(self.scaled)} did not sum to 1, and were scaled as Hugin does.")
        return network

    def _declare(self, word: str, continuous: bool, attributes: Attributes, line: int) -> None:
        name = self.names[word] = "".join(self._strings(attributes, REAL_NAME)) or word
        self.draft.declare(name, None if continuous else self._states(attributes), line)

    def _states(self, attributes: Attributes) -> list[str]:
        """Hugin leaves the labels of numbered, interval and boolean nodes empty."""
        if any(labels := self._strings(attributes, "states")):
            return labels
        values = self._strings(attributes, "state_values")
        match self._strings(attributes, "subtype"):
            case ["interval"]:
                return [f"{low} - {high}" for low, high in pairwise(values)]
            case ["boolean"]:
                return ["false", "true"]
        return values or list(map(str, range(len(labels))))

    def _strings(self, attributes: Attributes, name: str) -> list[str]:
        text, _ = attributes.get(name, ("", 0))
        strings = map(self.blocks.unquoted, re.sub("[()]", " ", text).split())
        return [_ESCAPE.sub(lambda found: found[1].replace("n", "\n"), one) for one in strings]

    def _node(self, family: list[str], attributes: Attributes) -> Node:
        if strangers := [word for word in family if word not in self.names]:
            raise unknown("node", strangers[0], self.names)
        name, *parents = (self.names[word] for word in family)
        states = self.draft.states.get(name)
        if "data" not in attributes and (attributes or not states):
            raise DataError(f"{name!r} has no data. Have Hugin generate its table, and save again.")
        if not states:
            return self._gaussian(name, family[1:], *attributes["data"])
        table = np.ones(shape := self.draft.shape(name, parents))  # As an empty potential means.
        if attributes:
            text, line = attributes["data"]
            with at_line(line):
                table = shaped(name, numbers(text.replace("(", " ").replace(")", " "), line), shape)
        sums = table.sum(axis=-1, keepdims=True)
        if (off := (abs(sums - 1) > ROUNDING) & (sums > 0) & np.isfinite(sums)).any():
            self.scaled.append(name)
        return DiscreteNode(name, states, tuple(parents), table / np.where(off, sums, 1))

    def _gaussian(self, name: str, words: list[str], text: str, line: int) -> GaussianNode:
        """The second argument of `normal` is the variance."""
        names, states = self.names, self.draft.states
        discrete = tuple(names[word] for word in words if names[word] in states)
        inputs = [word for word in words if names[word] not in states]
        shape, normals = tuple(len(states[parent]) for parent in discrete), _NORMAL.findall(text)
        with at_line(line):
            if len(normals) != prod(shape) or re.search(r"[^\s()]", _NORMAL.sub("", text)):
                raise DataError(f"{name!r} needs just {prod(shape):,} of normal(mean, variance).")
            equations = [parse_equation(name, mean, inputs) for mean, _ in normals]
        intercepts = np.reshape([equation.intercept for equation in equations], shape)
        slopes = np.reshape([equation.slopes for equation in equations], (*shape, len(inputs)))
        sds = np.sqrt([float(variance) for _, variance in normals]).reshape(shape)
        continuous = tuple(names[word] for word in inputs)
        return GaussianNode(name, discrete, continuous, intercepts, slopes, sds)


def _attributes(body: str, line: int) -> Attributes:
    found = {}
    for statement in body.split(";"):
        before, equals, value = statement.partition("=")
        name, start = before.strip(), line + before.count("\n")
        runs_on = "=" in value and name != "model_data"
        if (name or equals) and (runs_on or not equals or len(name.split()) != 1):
            raise DataError(f"Line {start}: Expected one attribute = value, and then a semicolon.")
        if name:
            found[name] = value, start
        line += statement.count("\n")
    return found


def write(network: BayesianNetwork) -> Iterator[str]:
    nodes = network.nodes.values()
    names = identifiers(network.variables, _KEYWORDS)
    yield "net\n{\n}"
    for node in nodes:
        yield f"{'continuous ' * isinstance(node, GaussianNode)}node {names[node.name]}\n{{"
        if isinstance(node, DiscreteNode):
            yield f"  states = ( {_quoted(*node.states)} );"
        if names[node.name] != node.name:
            yield f"  label = {_quoted(node.name)};\n  {REAL_NAME} = {_quoted(node.name)};"
        yield "}"
    for node in nodes:
        given = " | " + " ".join(names[parent] for parent in node.parents) if node.parents else ""
        if isinstance(node, DiscreteNode):
            data = _nested([f"({row})" for row in rows_of(node.table)], node.table.shape[:-1])
        else:
            normals = [_normal(node, setting, names) for setting in np.ndindex(node.sds.shape)]
            data = _nested(normals, node.sds.shape)
        yield f"potential ( {names[node.name]}{given} )\n{{\n  data = {data};\n}}"


def _normal(node: GaussianNode, setting: tuple[int, ...], names: dict[str, str]) -> str:
    slopes = slope_terms(node.slopes[setting], node.continuous_parents, names)
    return f"normal ( {node.intercepts.item(setting)!r}{slopes}, {node.sds.item(setting) ** 2!r} )"


def _quoted(*names: object) -> str:
    escapes = str.maketrans({'"': r"\"", "\\": r"\\", "\n": r"\n"})
    return " ".join(f'"{text.translate(escapes)}"' for text in legal_names(names, "NET", "[\r\0]"))


def _nested(entries: list[str], shape: tuple[int, ...]) -> str:
    for size in reversed(shape):
        groups = (entries[at : at + size] for at in range(0, len(entries), size))
        entries = ["(" + "\n    ".join(group) + ")" for group in groups]
    return entries[0]

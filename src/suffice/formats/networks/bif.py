"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from suffice.arrays import Array, Floats
from suffice.errors import DataError, unknown
from suffice.formats.networks.parsing import Blocks, Draft, at_line, not_modelled, numbers, shaped
from suffice.formats.networks.writing import all_discrete, legal_names, rows_of
from suffice.models.networks import BayesianNetwork
from suffice.models.networks.nodes import ROUNDING, bad_sum, first_setting, given_text

_STRINGS_AND_COMMENTS = re.compile(r'"[^"]*"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)')
_HEADING = re.compile(r"(network|variable|probability)\b(.*)", re.DOTALL)
_TYPE = re.compile(r"\btype\s++(\w++)\s*+(?:\[\s*+(\d{1,18})\s*+\]\s*+\{([^{}]*+)\})?")
_STATEMENT = re.compile(r"(table|default)\b(.*)", re.DOTALL)
_PROPERTIES = re.compile(r"(?:property[^\n]*+\s*+)++")
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*|-?[0-9]+(\.[0-9]+)?")


def read(text: str) -> BayesianNetwork:
    blocks, draft, tables = Blocks(text, _STRINGS_AND_COMMENTS), Draft(), []
    for heading, body, line, body_line in blocks:
        with at_line(line):
            if not (found := _HEADING.match(heading)):
                raise DataError(f"Expected network, variable or probability, not {heading[:40]!r}.")
            if found[1] == "variable":
                name = blocks.unquoted(found[2].strip())
                draft.declare(name, _states(blocks, name, body), line)
            elif found[1] == "probability":
                tables.append((_family(blocks, draft, found[2]), body, line, body_line))
    draft.require([family[0] for family, *_ in tables])
    for family, body, line, body_line in tables:
        with at_line(line):
            table = _table(blocks, draft, family, body, body_line)
            draft.define_table(family[0], family[1:], table, line)
    return draft.network()


def _names(blocks: Blocks, text: str) -> list[str]:
    """Names with commas between them may hold spaces."""
    if "," in text and "\0" not in text:
        return list(filter(None, map(str.strip, text.split(","))))
    return list(map(blocks.unquoted, text.replace(",", " ").split()))


def _states(blocks: Blocks, name: str, body: str) -> list[str]:
    found = max(_TYPE.finditer(body), key=lambda found: bool(found[2]), default=None)
    if found and found[1] != "discrete":
        raise not_modelled(found[1], name)
    if not (found and found[2]):
        raise DataError(f"{name!r} needs a line such as: type discrete [ 2 ] {{ yes, no }};")
    states = _names(blocks, found[3])
    if len(states) != (size := int(found[2])):
        raise DataError(f"{name!r} is declared with {size:,} states, but lists {len(states):,}.")
    return states


def _family(blocks: Blocks, draft: Draft, heading: str) -> list[str]:
    inner = heading.strip().removeprefix("(").removesuffix(")")
    family = []
    for side in map(str.strip, inner.split("|", 1)):
        family += [side] if side in draft.lines else _names(blocks, side)
    if not family:
        raise DataError("This probability block names no variable.")
    return family


def _table(blocks: Blocks, draft: Draft, family: list[str], body: str, line: int) -> Floats:
    name, *parents = family
    shape = draft.shape(name, parents)
    table, rows = np.full(shape, np.nan), []
    for statement in body.split(";"):
        line += statement.count("\n")  # Where the statement ends.
        statement = statement.lstrip()
        if statement.startswith("property"):  # Some programs end one with the line.
            statement = _PROPERTIES.sub("", statement, count=1)
        if statement.startswith("("):
            rows.append((line, statement))
        elif statement:
            with at_line(start := line - statement.count("\n")):
                if not (found := _STATEMENT.match(statement)):
                    raise DataError(f"Expected a row, table or default, not {statement[:40]!r}.")
                values = numbers(found[2], start)
                if found[1] == "default":
                    table[np.isnan(table[..., 0])] = shaped(name, values, shape[-1:])
                else:
                    table[:] = shaped(name, values, shape, own_slowest=True)
    try:
        _enter(blocks, draft, family, [row for _, row in rows], table, line)
    except DataError:
        for line, row in rows:  # Only now is it worth finding the line.
            with at_line(start := line - row.count("\n")):
                _enter(blocks, draft, family, [row], table, start)
        raise
    if (missing := np.isnan(table[..., 0])).any():
        given = first_setting(missing, parents, draft.states)
        raise DataError(f"{name!r} has no probabilities{given}.")
    return table


def _enter(
    blocks: Blocks, draft: Draft, family: list[str], rows: list[str], table: Floats, line: int
) -> None:
    """Put rows of the form `(state, state) number, number` in the table, all in one pass."""
    if not rows:
        return
    name, parents, width = family[0], family[1:], len(family) - 1
    labels, _, texts = zip(*(row[1:].rpartition(")") for row in rows), strict=True)
    words = _names(blocks, ",".join(labels) + ",")
    if len(words) != len(rows) * width:
        words = " ".join(labels).replace(",", " ").split()
    if len(words) != len(rows) * width:
        raise DataError(f"A row of {name!r} must name one state for each of its {width} parents.")
    places: Array = np.zeros(len(rows), np.int64)
    for at, parent in enumerate(parents):
        codes = {state: code for code, state in enumerate(draft.states[parent])}
        try:
            places = places * len(codes) + list(map(codes.__getitem__, words[at::width]))
        except KeyError as error:
            raise unknown(f"state of {parent!r} called", error.args[0], codes) from None
    # A NaN ends each row, so that rows of the wrong length show.
    values, size = numbers(" nan ".join(texts) + " nan", line), table.shape[-1]
    if len(values) != len(rows) * (size + 1) or not np.isnan(values[size :: size + 1]).all():
        raise DataError(f"A row of {name!r} needs {size} numbers.")
    values = values.reshape(len(rows), -1)[:, :-1]
    if not (abs((sums := values.sum(axis=1)) - 1) <= ROUNDING).all():
        raise bad_sum(name, given_text(parents, words[:width]), sums[0])
    if len(rows) > 1 and np.bincount(places).max() > 1:
        raise DataError(f"{name!r} has two rows for the same states of its parents.")
    table.reshape(-1, size)[places] = values


def write(network: BayesianNetwork) -> Iterator[str]:
    nodes = all_discrete(network.nodes.values(), "BIF")
    names = dict(zip(network.variables, _words(network.variables), strict=True))
    states = {node.name: _words(node.states) for node in nodes}
    yield "network unknown {\n}"
    for name, own in states.items():
        yield f"variable {names[name]} {{"
        yield f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}"
    for node in nodes:
        given = " | " + ", ".join(names[parent] for parent in node.parents) if node.parents else ""
        yield f"probability ( {names[node.name]}{given} ) {{"
        settings = product(*(states[parent] for parent in node.parents))
        for setting, row in zip(settings, rows_of(node.table, ", "), strict=True):
            yield f"  ({', '.join(setting)}) {row};" if setting else f"  table {row};"
        yield "}"


def _words(names: Sequence[object]) -> list[str]:
    texts = legal_names(names, "BIF", '["\r\0]')
    return [text if _PLAIN.fullmatch(text) else f'"{text}"' for text in texts]

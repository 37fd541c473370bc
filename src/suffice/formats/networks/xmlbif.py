"""XMLBIF 0.3, as Weka, JavaBayes, AIspace and aGrUM write it, and the older 0.2."""

from collections.abc import Iterator
from xml.sax.saxutils import escape

from suffice.errors import DataError
from suffice.formats.networks.parsing import Draft, at_line, not_modelled, shaped
from suffice.formats.networks.writing import all_discrete, legal_names, rows_of
from suffice.formats.networks.xml_tree import NOT_XML, Element
from suffice.models.networks import BayesianNetwork


def read(root: Element) -> BayesianNetwork:
    if root.tag != "bif":
        raise DataError(f"Line {root.line}: Expected <BIF> or <smile>, not <{root.tag}>.")
    network, draft = root.one("network"), Draft()
    for variable in network.all("variable"):
        with at_line(variable.line):
            name = variable.one("name").text
            kind = variable.attributes.get("type") or "".join(variable.words("type"))
            if kind.lower() not in ("", "nature", "chance", "discrete"):
                raise not_modelled(kind, name)
            states = [state.text for state in variable.all("outcome", "value")]
            draft.declare(name, states, variable.line)
    for definition in network.all("definition", "probability"):
        with at_line(definition.line):
            name = definition.one("for").text
            parents = [given.text for given in definition.all("given")]
            shape, element = draft.shape(name, parents), definition.one("table")
        with at_line(element.line):
            is_old = definition.tag == "probability"  # Version 0.2
            table = shaped(name, element.numbers(), shape, own_slowest=is_old)
            draft.define_table(name, parents, table, element.line)
    return draft.network()


def write(network: BayesianNetwork) -> Iterator[str]:
    nodes = all_discrete(network.nodes.values(), "XMLBIF")
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<BIF VERSION="0.3">\n<NETWORK>\n<NAME>unknown</NAME>'
    for node in nodes:
        yield '<VARIABLE TYPE="nature">'
        yield from _elements("NAME", node.name)
        yield from _elements("OUTCOME", *node.states)
        yield "</VARIABLE>"
    for node in nodes:
        yield "<DEFINITION>"
        yield from _elements("FOR", node.name)
        yield from _elements("GIVEN", *node.parents)
        yield "  <TABLE>" + "\n    ".join(rows_of(node.table)) + "</TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _elements(tag: str, *names: object) -> list[str]:
    texts = legal_names(names, "XMLBIF", rf"{NOT_XML}|^\s|\s$")
    return [f"  <{tag}>{escape(text)}</{tag}>" for text in texts]

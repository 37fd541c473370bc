"""GeNIe's XDSL: tables, deterministic and noisy-MAX nodes, and linear Gaussian equations."""

from collections import Counter
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from suffice.arrays import Floats
from suffice.errors import DataError, unknown
from suffice.formats.networks.equations import parse_equation, slope_terms
from suffice.formats.networks.parsing import Draft, at_line, from_agrum, not_modelled, shaped
from suffice.formats.networks.writing import REAL_NAME, identifiers, legal_names, rows_of
from suffice.formats.networks.xml_tree import NOT_XML, Element
from suffice.graph.dag import Dag
from suffice.models.networks import BayesianNetwork, DiscreteNode, GaussianNode
from suffice.models.networks.variables import Variable


def read(root: Element) -> BayesianNetwork:
    if dynamic := root.all("dynamic"):
        with at_line(dynamic[0].line):
            raise DataError("It is a dynamic network. Unroll it in GeNIe first.")
    programs = (genie for part in root.all("extensions") for genie in part.all("genie"))
    by_agrum = any(genie.attributes.get("app", "").startswith("aGrUM") for genie in programs)
    elements, draft, names = root.one("nodes").children, Draft(), {}
    for element in elements:
        with at_line(element.line):
            word = element.attributes.get("id", "")
            if element.tag not in ("cpt", "deterministic", "noisymax", "equation"):
                raise not_modelled(element.tag, word)
            texts = {one.attributes.get("id"): one.pieces for one in element.all("property")}
            names[word] = "".join(texts.get(REAL_NAME, ())) or word
            states = [state.attributes.get("id", "") for state in element.all("state")]
            draft.declare(names[word], None if element.tag == "equation" else states, element.line)
    for element, name in zip(elements, list(draft.lines), strict=True):
        with at_line(element.line):
            words = element.words("parents")
            if strangers := [word for word in words if word not in names]:
                raise unknown("node", strangers[0], names)
            parents = tuple(names[word] for word in words)
            if element.tag == "equation":
                draft.define(_gaussian(element, name, parents), element.line)
            else:
                shape = draft.shape(name, parents)
                table = _table(element, Variable(name, draft.states[name]), shape)
                table = from_agrum(table) if by_agrum else table
                draft.define_table(name, parents, table, element.line)
    return draft.network()


def _gaussian(element: Element, name: str, parents: tuple[str, ...]) -> GaussianNode:
    _, _, formula = element.one("definition").text.partition("=")
    intercept, slopes, sd = parse_equation(name, formula, element.words("parents"))
    return GaussianNode(name, (), parents, np.array(intercept), np.array(slopes), np.array(sd))


def _table(element: Element, variable: Variable, shape: tuple[int, ...]) -> Floats:
    """Of a cpt, a noisy-MAX or a deterministic node."""
    if element.tag == "cpt":
        return shaped(variable.name, element.one("probabilities").numbers(), shape)
    if element.tag == "noisymax":
        return _noisy_max(element, variable.name, shape)
    codes = np.array([variable.code(state) for state in element.words("resultingstates")])
    results = shaped(variable.name, codes, shape[:-1])
    return np.equal.outer(results, range(shape[-1])).astype(np.float64)


def _noisy_max(element: Element, name: str, shape: tuple[int, ...]) -> Floats:
    """Each parent, and the leak, draws a state on its own; the node takes the earliest of them.

    `strengths` lists each parent's states, strongest first. The parameters follow that order, and
    end with the leak (SMILE manual, "Noisy-MAX").
    """
    *sizes, size = shape
    strengths = [value for child in element.all("strengths") for value in child.numbers().tolist()]
    rows = shaped(name, element.one("parameters").numbers(), (sum(sizes) + 1, size))
    this_or_later = rows[:, ::-1].cumsum(axis=1)[:, ::-1]
    tails, start = this_or_later[-1], 0
    for count in sizes:
        order = strengths[start : start + count]
        if sorted(order) != list(range(count)):
            raise DataError(f"The strengths of {name!r} must list each parent's states once.")
        tails = tails[..., None, :] * this_or_later[start + np.argsort(order)]
        start += count
    return -np.diff(tails, append=0) + 0.0


def write(network: BayesianNetwork) -> Iterator[str]:
    nodes = network.nodes
    names = identifiers(legal_names(network.variables, "XDSL", NOT_XML), ["Normal"])
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="unknown">\n<nodes>'
    for node in (nodes[name] for name in network.dag.order):  # GeNIe needs parents first.
        tag, word = "cpt" if isinstance(node, DiscreteNode) else "equation", names[node.name]
        yield f'<{tag} id="{word}">'
        if isinstance(node, DiscreteNode):
            for state in legal_names(node.states, "XDSL", NOT_XML):
                yield f"  <state id={quoteattr(state)} />"
        if node.parents:
            yield f"  <parents>{' '.join(names[parent] for parent in node.parents)}</parents>"
        if isinstance(node, DiscreteNode):
            yield f"  <probabilities>{' '.join(rows_of(node.table))}</probabilities>"
        elif node.discrete_parents:
            raise DataError(
                f"XDSL cannot give the continuous {node.name!r} discrete parents. "
                "Save as .net or .suffice."
            )
        else:
            noise = f"Normal({float(node.intercepts)!r},{float(node.sds)!r})"
            slopes = slope_terms(node.slopes, node.continuous_parents, names)
            yield f"  <definition>{word}={noise}{slopes}</definition>"
        if word != node.name:
            yield f'  <property id="{REAL_NAME}">{escape(node.name)}</property>'
        yield f"</{tag}>"
    yield '</nodes>\n<extensions>\n<genie version="1.0" name="unknown">'
    yield from _pictured(network.dag, names)
    yield "</genie>\n</extensions>\n</smile>"


def _pictured(dag: Dag, names: dict[str, str]) -> Iterator[str]:
    """GeNIe opens on these positions: each node one row below its lowest parent."""
    rows: dict[str, int] = {}
    filled: Counter[int] = Counter()
    for name in dag.order:
        row = rows[name] = 1 + max((rows[parent] for parent in dag.parents(name)), default=-1)
        left, top = 20 + 130 * filled[row], 20 + 90 * row
        filled[row] += 1
        yield (
            f'<node id="{names[name]}"><name>{escape(name)}</name><interior color="e5f6f7" />'
            '<outline color="000080" /><font color="000000" name="Arial" size="8" />'
            f"<position>{left} {top} {left + 110} {top + 45}</position></node>"
        )

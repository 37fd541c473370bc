"""Where Graphviz puts a graph's nodes and edges. It is given numbers and sizes, never names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pygraphviz import AGraph

from suffice.arrays import Floats
from suffice.errors import TooLarge

MOST_NODES, MOST_EDGES = 3_000, 20_000
# The time for layers grows fast with the layers that edges pass through.
_MOST_PASSES, _MOST_CURVED_PASSES = 14_000, 1_000
_PAGE_WIDTH = 800
_PACKED = {"pack": 10, "packmode": "node"}

Pairs = Sequence[tuple[int, int]]


class Placement(NamedTuple):
    """In points, with y upward."""

    centres: Floats
    """(nodes, 2)"""
    curves: list[Floats]
    """For each edge, (1 + 3n, 2) control points of cubic Bézier curves."""
    tips: list[Floats | None]
    """For each edge, where its arrowhead ends."""

    @property
    def width(self) -> float:
        return float(np.ptp(self.centres[:, 0]))


def layered(sizes: Floats, edges: Pairs) -> Placement:
    """Layered drawing by dot (Gansner et al., 1993). Parents are numbered before children."""
    passes = _passes(len(sizes), edges)
    if passes > _MOST_PASSES:
        return springy(sizes, edges, directed=True)
    options: dict[str, Any] = {"directed": True, "nodesep": 0.2, "ranksep": 0.38, **_PACKED}
    if passes > _MOST_CURVED_PASSES:
        options |= {"splines": "line", "nslimit": 2, "mclimit": 0.3}
    upright = _laid_out("dot", sizes, edges, options)
    if upright.width <= _PAGE_WIDTH:
        return upright
    # Boxes are wider than tall, so a broad graph may be narrower on its side.
    options |= {"rankdir": "LR", "nodesep": 0.1, "ranksep": 0.55}
    return min(upright, _laid_out("dot", sizes, edges, options), key=lambda one: one.width)


def springy(sizes: Floats, edges: Pairs, directed: bool = False) -> Placement:
    """Stress minimisation by neato, with edges of one ideal length."""
    rounds = max(8, min(60, 15_000 // len(sizes)))
    options = {"mode": "sgd", "maxiter": rounds, "overlap": "vpsc", "sep": "+4", **_PACKED}
    length = (sizes[:, 0].mean() + 14) / 72 * min(4, max(1, len(edges) / len(sizes) / 1.5))
    return _laid_out("neato", sizes, edges, options | {"directed": directed}, length)


def _passes(nodes: int, edges: Pairs) -> int:
    """About how many layers all edges pass through, with each root just above its first child."""
    depths = [0] * nodes
    for parent, child in sorted(edges):
        depths[child] = max(depths[child], depths[parent] + 1)
    deepest_first = sorted(edges, key=lambda edge: -depths[edge[1]])
    lowered = {root: depths[child] - 1 for root, child in deepest_first if not depths[root]}
    return sum(depths[child] - lowered.get(parent, depths[parent]) for parent, child in edges)


def _laid_out(
    program: str, sizes: Floats, edges: Pairs, options: dict[str, Any], length: float = 1
) -> Placement:
    if len(sizes) > MOST_NODES or len(edges) > MOST_EDGES:
        raise TooLarge(
            f"The picture would have {len(sizes):,} nodes and {len(edges):,} edges, and the limits "
            f"are {MOST_NODES:,} and {MOST_EDGES:,}. Draw a part of it, by naming `variables`."
        )
    graph = AGraph(**options)
    graph.node_attr.update(label="", shape="box", fixedsize="true")
    graph.edge_attr.update(len=f"{length:.3f}", arrowsize=0.7)
    for node, (width, height) in enumerate(sizes / 72):
        graph.add_node(node, width=f"{width:.3f}", height=f"{height:.3f}")
    graph.add_edges_from(edges)
    graph.layout(program)
    centres = np.array([_points(graph.get_node(node).attr["pos"])[0] for node in range(len(sizes))])
    curves, tips = [], []
    for edge in edges:
        route = graph.get_edge(*edge).attr["pos"]
        points = _points(route.removeprefix("e,")) if route else centres[list(edge)].repeat(2, 0)
        tips.append(points[0] if route and route.startswith("e,") else None)
        curves.append(points if tips[-1] is None else points[1:])
    return Placement(centres, curves, tips)


def _points(text: str) -> Floats:
    return np.array([point.split(",") for point in text.split()], np.float64)

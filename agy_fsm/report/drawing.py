"""A table of rules as a picture, in Mermaid or in Graphviz's dot."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

_FILL, _LINE, _FAINT = "#cfe8d5", "#1a7f37", "#8c959f"


class Move(NamedTuple):
    source: str
    target: str
    rule: str


class Drawing(NamedTuple):
    nodes: Sequence[str]  # The first is the start, and the last the end.
    moves: Sequence[Move]  # all that the table has
    normal: Sequence[Move]  # the normal path, in order
    taken: Collection[Move] | None  # These are marked; or without any, the normal path.
    boxes: Mapping[str, Sequence[str]] = {}  # nodes that are drawn together, under a name


class _Edge(NamedTuple):
    source: str
    target: str
    rules: list[str]
    marked: bool


def mermaid(drawing: Drawing) -> str:
    edges = _edges(drawing)
    lines = ["stateDiagram-v2"]
    lines += [f'    state "{node}" as {_name(node)}' for node in drawing.nodes if _name(node) != node]
    for box, members in drawing.boxes.items():
        lines += [f"    state {box} {{", *(f"        {_name(member)}" for member in members), "    }"]
    lines.append(f"    [*] --> {drawing.nodes[0]}")
    for source, target, rules, marked in edges:  # Mermaid cannot style an edge of a state diagram.
        label = f"▶ {', '.join(rules)}" if marked else "<br>".join(_wrapped(rules))
        lines.append(f"    {_name(source)} --> {_name(target)}: {label}")
    lines += [f"    {drawing.nodes[-1]} --> [*]", f"    classDef marked fill:{_FILL},stroke:{_LINE},color:#000"]
    lines.append(f"    class {','.join(map(_name, _marked_nodes(drawing, edges)))} marked")
    return "\n".join(lines) + "\n"


def dot(drawing: Drawing) -> str:
    edges = _edges(drawing)
    spine = [*dict.fromkeys(node for move in drawing.normal for node in move[:2])]
    lines = [
        "digraph agy_fsm {",
        '    node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica, width=1.4]',
        f'    edge [fontname=Helvetica, fontsize=10, color="{_FAINT}", fontcolor="#57606a"]',
    ]
    for node in drawing.nodes:
        style = [f'fillcolor="{_FILL}", color="{_LINE}", penwidth=2'] if node in _marked_nodes(drawing, edges) else []
        if node in spine:
            style.append("group=normal")
        lines.append(f'    "{node}" [{", ".join(style)}]')
    for box, members in drawing.boxes.items():
        look = f'label={box}; labeljust=l; labelloc=b; fontname=Helvetica; style="rounded,dashed"; color="{_FAINT}"'
        names = " ".join(f'"{member}"' for member in members)
        lines.append(f"    subgraph cluster_{box} {{ {look}; {names} }}")
    for source, target, rules, marked in edges:
        style = ['label="' + "".join(f"&nbsp;&nbsp;{row}&nbsp;&nbsp;\\l" for row in _wrapped(rules)) + '"']
        if marked:
            style.append(f'color="{_LINE}", fontcolor="{_LINE}", fontsize=12, penwidth=3')
        if (source, target) in pairwise(spine) and (marked or drawing.taken is not None):
            style.append("weight=100")
        lines.append(f'    "{source}" -> "{target}" [{", ".join(style)}]')
    return "\n".join([*lines, "}"]) + "\n"


def _edges(drawing: Drawing) -> list[_Edge]:
    """The edges between each pair of nodes. A marked edge names only the rules that were taken."""
    marks = drawing.normal if drawing.taken is None else drawing.taken
    rules: dict[tuple[str, str], dict[str, None]] = {}
    for source, target, rule in drawing.moves:
        if source != target:
            rules.setdefault((source, target), {})[rule] = None
    edges = []
    for pair, names in rules.items():
        if marked := [name for name in names if (*pair, name) in marks]:
            edges.append(_Edge(*pair, marked, True))
        if (others := [name for name in names if name not in marked]) and (drawing.taken is None or not marked):
            edges.append(_Edge(*pair, others, False))
    return edges


def _marked_nodes(drawing: Drawing, edges: list[_Edge]) -> list[str]:
    return list(dict.fromkeys([drawing.nodes[0], *(edge.target for edge in edges if edge.marked)]))


def _wrapped(rules: list[str]) -> list[str]:
    return textwrap.wrap(", ".join(rules), 24, break_on_hyphens=False)


def _name(node: str) -> str:
    return node.replace("-", "_").replace(" ", "_")

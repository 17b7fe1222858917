"""The state machine as a picture, drawn from the live rule table: by its states, or with their stages too."""

import textwrap
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from ..machine.places import PLACES, STAGES_OF, Place, Stage, State, state_of
from ..machine.rules import RULES
from ..machine.run import Run
from ..machine.step import step
from ..receipt.format import Header, Line
from ..receipt.history import Summary
from ..receipt.upgrade import fold

# Each place on the normal path, and the rule by which a run leaves it.
NORMAL_PATH: dict[Place, str] = {
    State.PREFLIGHT: "clear",
    Stage.TRUST: "trust",
    Stage.HOST: "snapshot",
    Stage.SNAPSHOT: "brief",
    Stage.BRIEF: "launch",
    State.LAUNCHING: "wake",
    State.STREAMING: "answer",
    Stage.LINGER: "inspect",
    Stage.INSPECT: "publish",
    Stage.PUBLISH: "finish",
    State.DONE: "",
}
_FILL, _LINE, _FAINT = "#cfe8d5", "#1a7f37", "#8c959f"


class Move(NamedTuple):
    source: Place
    target: Place
    rule: str


class _Edge(NamedTuple):
    source: Place
    target: Place
    rules: list[str]
    marked: bool


def moves_in(header: Header, lines: Iterable[Line]) -> set[Move]:
    """The moves that a receipt's events make in today's table, which is the one that is drawn."""
    summary, moves = Summary(header.run_id, Run(header.terms)), set()
    for line in lines:
        before = summary.run
        if (event := fold(summary, line, header.format)) and (taken := step(before, event)).rule:
            moves.add(Move(before.place, taken.run.place, taken.rule.name))
            if (
                taken.run.place is Stage.RETRUST and summary.run.place is State.LAUNCHING
            ):  # in one line, before format 3
                moves.add(Move(Stage.RETRUST, State.LAUNCHING, line.rule))
    return moves


def mermaid(taken: Collection[Move] | None = None, stages: bool = False) -> str:
    """Marks the moves taken; or without any, the normal path."""
    edges = _edges(taken, stages)
    lines = ["stateDiagram-v2"]
    lines += [f'    state "{place}" as {_name(place)}' for place in _nodes(stages) if _name(place) != place]
    for state, its_stages in STAGES_OF.items() if stages else ():
        lines += [f"    state {state} {{", *(f"        {_name(stage)}" for stage in its_stages), "    }"]
    lines.append(f"    [*] --> {State.PREFLIGHT}")
    for source, target, rules, marked in edges:  # Mermaid cannot style an edge of a state diagram.
        label = f"▶ {', '.join(rules)}" if marked else "<br>".join(_wrapped(rules))
        lines.append(f"    {_name(source)} --> {_name(target)}: {label}")
    lines += [f"    {State.DONE} --> [*]", f"    classDef marked fill:{_FILL},stroke:{_LINE},color:#000"]
    lines.append(f"    class {','.join(map(_name, _marked_nodes(edges)))} marked")
    return "\n".join(lines) + "\n"


def dot(taken: Collection[Move] | None = None, stages: bool = False) -> str:
    edges = _edges(taken, stages)
    spine = [*dict.fromkeys(_shown(place, stages) for place in NORMAL_PATH)]
    lines = [
        "digraph agy_fsm {",
        '    node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica, width=1.4]',
        f'    edge [fontname=Helvetica, fontsize=10, color="{_FAINT}", fontcolor="#57606a"]',
    ]
    for node in _nodes(stages):
        style = [f'fillcolor="{_FILL}", color="{_LINE}", penwidth=2'] if node in _marked_nodes(edges) else []
        if node in spine:
            style.append("group=normal")
        lines.append(f'    "{node}" [{", ".join(style)}]')
    for state, its_stages in STAGES_OF.items() if stages else ():
        members = " ".join(f'"{stage}"' for stage in its_stages)
        look = f"label={state}; labeljust=l; labelloc=b; fontname=Helvetica; "
        look += f'style="rounded,dashed"; color="{_FAINT}"'
        lines.append(f"    subgraph cluster_{state} {{ {look}; {members} }}")
    for source, target, rules, marked in edges:
        style = ['label="' + "".join(f"&nbsp;&nbsp;{row}&nbsp;&nbsp;\\l" for row in _wrapped(rules)) + '"']
        if marked:
            style.append(f'color="{_LINE}", fontcolor="{_LINE}", fontsize=12, penwidth=3')
        if (source, target) in pairwise(spine) and (marked or taken is not None):
            style.append("weight=100")
        lines.append(f'    "{source}" -> "{target}" [{", ".join(style)}]')
    return "\n".join([*lines, "}"]) + "\n"


def _edges(taken: Collection[Move] | None, stages: bool) -> list[_Edge]:
    """The edges between each pair of nodes. A marked edge names only the rules that were taken."""
    moves = [Move(source, target, NORMAL_PATH[source]) for source, target in pairwise(NORMAL_PATH)]
    marks = {(_shown(m.source, stages), _shown(m.target, stages), m.rule) for m in (moves if taken is None else taken)}
    rules: dict[tuple[Place, Place], dict[str, None]] = {}
    for rule in RULES:
        for place in rule.places:
            source, target = _shown(place, stages), _shown(rule.to or place, stages)
            if source is not target:
                rules.setdefault((source, target), {})[rule.name] = None
    edges = []
    for pair, names in rules.items():
        if marked := [name for name in names if (*pair, name) in marks]:
            edges.append(_Edge(*pair, marked, True))
        if (others := [name for name in names if name not in marked]) and (taken is None or not marked):
            edges.append(_Edge(*pair, others, False))
    return edges


def _nodes(stages: bool) -> tuple[Place, ...]:
    return PLACES if stages else tuple(State)


def _shown(place: Place, stages: bool) -> Place:
    return place if stages else state_of(place)


def _marked_nodes(edges: list[_Edge]) -> list[Place]:
    return list(dict.fromkeys([State.PREFLIGHT, *(edge.target for edge in edges if edge.marked)]))


def _wrapped(rules: list[str]) -> list[str]:
    return textwrap.wrap(", ".join(rules), 24, break_on_hyphens=False)


def _name(place: str) -> str:
    return place.replace("-", "_")

"""The state machine as a picture, drawn from the live rule table."""

import textwrap
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from ..machine.rules import RULES
from ..machine.states import State

NORMAL_PATH = (State.PREFLIGHT, State.PROBE, State.LAUNCHING, State.STREAMING, State.FINALIZING, State.DONE)
_NORMAL_EDGES = set(pairwise(NORMAL_PATH))
_FILL, _LINE, _FAINT = "#cfe8d5", "#1a7f37", "#8c959f"

Move = tuple[str, str, str]  # source, target, rule


class _Edge(NamedTuple):
    source: str
    target: str
    rules: list[str]
    marked: bool


def mermaid(taken: Collection[Move] | None = None) -> str:
    """Marks the moves taken; or without any, the normal path."""
    edges = _edges(taken)
    lines = ["stateDiagram-v2", f'    state "{State.IDLE_WARNED}" as {_name(State.IDLE_WARNED)}']
    lines.append(f"    [*] --> {State.PREFLIGHT}")
    for source, target, rules, marked in edges:  # Mermaid cannot style an edge of a state diagram.
        label = f"▶ {', '.join(rules)}" if marked else "<br>".join(_wrapped(rules))
        lines.append(f"    {_name(source)} --> {_name(target)}: {label}")
    lines += [f"    {State.DONE} --> [*]", f"    classDef marked fill:{_FILL},stroke:{_LINE},color:#000"]
    lines.append(f"    class {','.join(map(_name, _marked_states(edges)))} marked")
    return "\n".join(lines) + "\n"


def dot(taken: Collection[Move] | None = None) -> str:
    edges = _edges(taken)
    lines = [
        "digraph agy_fsm {",
        '    node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica, width=1.4]',
        f'    edge [fontname=Helvetica, fontsize=10, color="{_FAINT}", fontcolor="#57606a"]',
    ]
    for state in State:
        style = [f'fillcolor="{_FILL}", color="{_LINE}", penwidth=2'] * (state in _marked_states(edges))
        lines.append(f'    "{state}" [{", ".join(style + ["group=normal"] * (state in NORMAL_PATH))}]')
    for source, target, rules, marked in edges:
        label = "".join(f"&nbsp;&nbsp;{row}&nbsp;&nbsp;\\l" for row in _wrapped(rules))
        style = [f'color="{_LINE}", fontcolor="{_LINE}", fontsize=12, penwidth=3'] * marked
        style += ["weight=100"] * ((source, target) in _NORMAL_EDGES and (marked or taken is not None))
        attributes = ", ".join([f'label="{label}"', *style])
        lines.append(f'    "{source}" -> "{target}" [{attributes}]')
    return "\n".join([*lines, "}"]) + "\n"


def _edges(taken: Collection[Move] | None) -> list[_Edge]:
    """One edge for each pair of states. A marked edge names only the rules that were taken."""
    rules: dict[tuple[str, str], list[str]] = {}
    for rule in RULES:
        for source in rule.sources if rule.target else ():
            rules.setdefault((source, str(rule.target)), []).append(rule.name)
    edges = []
    for pair, names in rules.items():
        if taken is None:
            marked = names[:1] if pair in _NORMAL_EDGES else []
            edges += [_Edge(*pair, marked, True)] * bool(marked)
            edges += [_Edge(*pair, names[len(marked) :], False)] * (len(names) > len(marked))
        else:
            marked = [name for name in names if (*pair, name) in taken]
            edges.append(_Edge(*pair, marked or names, bool(marked)))
    return edges


def _marked_states(edges: list[_Edge]) -> list[str]:
    return list(dict.fromkeys([State.PREFLIGHT, *(edge.target for edge in edges if edge.marked)]))


def _wrapped(rules: list[str]) -> list[str]:
    return textwrap.wrap(", ".join(rules), 24, break_on_hyphens=False)


def _name(state: str) -> str:
    return state.replace("-", "_")

"""The run's machine as a picture, drawn from the live rule table: by its states, or with their stages too."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from ..machine.places import PLACES, STAGES_OF, Place, Stage, State, state_of
from ..machine.rules import RULES
from ..machine.run import Run
from ..machine.step import step
from ..receipt.format import Header, Line
from ..receipt.history import Summary
from ..receipt.upgrade import fold
from .drawing import Drawing, Move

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


def run_drawing(taken: Collection[Move] | None = None, stages: bool = False) -> Drawing:
    """Marks the moves taken; or without any, the normal path."""
    names: dict[str, str] = {place: place if stages else state_of(place) for place in PLACES}

    def shown(moves: Iterable[Move]) -> list[Move]:
        return [Move(names[source], names[target], rule) for source, target, rule in moves]

    return Drawing(
        PLACES if stages else tuple(State),
        shown(Move(place, rule.to or place, rule.name) for rule in RULES for place in rule.places),
        shown(Move(source, target, NORMAL_PATH[source]) for source, target in pairwise(NORMAL_PATH)),
        None if taken is None else shown(taken),
        {str(state): its_stages for state, its_stages in STAGES_OF.items() if stages},
    )

"""`diagram`: the state machine as a picture."""

from contextlib import suppress

from ...machine.step import begin, step
from ...problem import invalid
from ...receipt.format import Damaged, read
from ...receipt.reader import header_of, opened
from ...report.diagram import Move, dot, mermaid
from ...store.folders import RunFolder
from ...store.runs import find_run
from ..reply import Reply, verb

LANGUAGES = {"mermaid": mermaid, "dot": dot}


@verb
def diagram(run: str | None = None, language: str = "mermaid", stages: bool = False) -> Reply:
    """With a run, the picture marks the path that it took."""
    if language not in LANGUAGES:
        raise invalid(f"--format is {' or '.join(LANGUAGES)}, not '{language}'.")
    source = LANGUAGES[language](None if run is None else moves_taken(find_run(run)), stages)
    return Reply({"format": language, "diagram": source}, body=source.encode())


def moves_taken(folder: RunFolder) -> set[Move]:
    """The moves that the recorded events make in today's table, which is the one that is drawn."""
    run, moves = begin(header_of(folder).terms).run, set()
    with opened(folder) as file:
        for line in read(file)[1]:
            with suppress(Damaged):
                taken = step(run, line.event())
                if taken.rule:
                    moves.add(Move(run.place, taken.run.place, taken.rule.name))
                run = taken.run
    return moves

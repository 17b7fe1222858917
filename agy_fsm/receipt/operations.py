"""A journal as a person asks about it: each `apply`, `undo` and `discard`, with who, when, and what came of it."""

from dataclasses import dataclass

from ..machine.job.events import Adopted, Apply, Checked, Discard, Done, Obstructed, Planned, Undo
from ..machine.job.places import JobPlace
from .journal import Actor, Journal

# By the rule that ended the operation.
_RESULTS = {
    "land": "applied",
    "pass": "applied",
    "rolled-back": "rolled back",
    "undone": "undone",
    "discarded": "discarded",
    "refuse": "refused",
    "die-early": "stopped before it wrote",
    "adopt": "adopted",
}


@dataclass
class Operation:
    command: Apply | Undo | Discard | Adopted
    actor: Actor
    number: int  # of its first transition, from zero
    result: str = "unfinished"
    left_at: JobPlace = JobPlace.UNFINISHED
    plan: Planned | None = None
    check: Checked | None = None
    rollback: Planned | None = None
    obstacle: str = ""
    still_changed: tuple[str, ...] = ()

    @property
    def verb(self) -> str:
        return self.command.kind()

    @property
    def sequel(self) -> Apply | Undo | Discard:
        """The command that finishes it, if it was stopped half-way. A check that did not pass is not tried again."""
        if isinstance(self.command, Adopted):
            return Apply(self.command.job)
        if self.check and isinstance(self.command, Apply):
            return Undo(self.command.job, self.command.paths)
        return self.command


def operations_in(journal: Journal) -> list[Operation]:
    """Oldest first."""
    operations: list[Operation] = []
    for number, (actor, source, target, rule, event, *_) in enumerate(journal.entries):
        match event:
            case Apply() | Undo() | Discard() | Adopted():
                operations.append(Operation(event, actor, number))
            case Planned() if source is JobPlace.ROLLING_BACK:
                operations[-1].rollback = event
            case Planned():
                operations[-1].plan = event
            case Checked():
                operations[-1].check = event
            case Obstructed():
                operations[-1].obstacle = event.reason
            case Done():
                operations[-1].still_changed = event.still_changed
        if rule.name in _RESULTS:
            operations[-1].result, operations[-1].left_at = _RESULTS[rule.name], target
    return operations


def effective_operations_in(journal: Journal) -> list[Operation]:
    """Without those that left every file as it was."""
    return [each for each in operations_in(journal) if each.result not in (_RESULTS["refuse"], _RESULTS["die-early"])]

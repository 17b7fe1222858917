"""A job in the order of time: its runs, and each `apply`, `undo` and `discard` between and after them."""

from collections.abc import Sequence

from ...frozen import Frozen
from ...machine.job.events import Adopted, Apply, Undo
from ...receipt.operations import Operation, operations_in
from .authority import GIVERS
from .chapter import Chapter
from .job_view import JobView
from .words import moment_of

_TONES = {"applied": "good", "rolled back": "bad", "unfinished": "bad", "refused": "unsure"}


class Act(Frozen):
    """One operation of the journal, in the page's words."""

    anchor: str
    operation: Operation
    other_job: str  # the one that it was called on, if that only shares this job's copy

    @property
    def tone(self) -> str:
        return _TONES.get(self.operation.result, "plain")

    @property
    def is_adoption(self) -> bool:
        return isinstance(self.operation.command, Adopted)

    @property
    def command_line(self) -> str:
        command, words = self.operation.command, [self.operation.verb]
        if isinstance(command, Apply):
            words += ["--merge"] * command.merge + ["--verify"] * bool(command.check)
        if isinstance(command, Undo):
            words += ["--partial"] * command.partial
        return " ".join(words)

    @property
    def paths(self) -> Sequence[str]:
        """Those that it was limited to."""
        command = self.operation.command
        return command.paths if isinstance(command, Apply | Undo) else ()

    @property
    def check(self) -> str:
        return self.operation.command.check if isinstance(self.operation.command, Apply) else ""

    @property
    def reached_its_check(self) -> bool:
        """Whether its check has a result, or the files were left waiting for one."""
        return bool(self.operation.check or (self.check and self.operation.result == "unfinished"))

    @property
    def check_given_by(self) -> str:
        giver = self.operation.command.check_granted_by if isinstance(self.operation.command, Apply) else ""
        return GIVERS.get(giver, giver)

    @property
    def leftovers(self) -> dict[str, Sequence[str]]:
        """The paths that it did not simply write."""
        plan, check = self.operation.plan, self.operation.check
        lists = {
            "In conflict": [file.path for file in plan.files if file.conflict] if plan else (),
            "Not restored": plan.passed_over if plan else (),
            "Set aside": [path for each in (plan, self.operation.rollback) if each for path in each.set_aside],
            "Changed during the check": check.changed if check else (),
            "Still changed": self.operation.still_changed,
        }
        return {title: paths for title, paths in lists.items() if paths}


Episode = Chapter | Act


def in_order_of_time(runs: Sequence[Chapter], job: JobView | None) -> list[Episode]:
    episodes: list[Episode] = []
    later = list(runs)
    for act in _acts(job, runs[0]) if job else ():
        while later and (not episodes or _began_before(later[0], act)):
            episodes.append(later.pop(0))
        episodes.append(act)
    return [*episodes, *later]


def _acts(job: JobView, first: Chapter) -> list[Act]:
    """The journal is that of a whole copy, and a later job's `apply` may have brought this one's files along."""
    own = {path for _, path in job.journal.memory.own(job.job)}
    acts: list[Act] = []
    for operation in operations_in(job.journal):
        command, written = operation.command, operation.plan.files if operation.plan else ()
        is_ours = command.job == job.job or isinstance(command, Adopted)
        act = Act(f"operation-{len(acts) + 1}", operation, "" if is_ours else command.job)
        if is_ours or (_began_before(first, act) and any(file.path in own for file in written)):
            acts.append(act)
    return acts


def _began_before(run: Chapter, act: Act) -> bool:
    began, acted = moment_of(run.header.started), moment_of(act.operation.actor.at)
    return began is None or acted is None or began <= acted

"""Whether one change is in the workspace now. What `export` found on the disk comes first, and the journal says why."""

from typing import NamedTuple

from ...machine.job.events import Piece
from ...machine.job.memory import JobMemory
from ...receipt.operations import operations_in
from .job_view import AS_BEFORE, AS_LEFT, JobView


class Fate(NamedTuple):
    text: str
    is_there: bool | None  # None if that cannot be told
    surprises: bool = False  # It is not what the journal alone would make one think.


UNKNOWN, IN_THE_COPY = Fate("not known", None), Fate("never left the copy", False)
_THERE, _BACK = Fate("in the workspace", True), Fate("back as it was", False)
_IN_PART, _IN_DOUBT = Fate("applied in part", True), Fate("may be applied or not", None)


class Fates:
    def __init__(self, job: JobView | None) -> None:
        self._job = job
        self._recorded = _as_recorded(job) if job else {}

    def of_file(self, path: str) -> Fate:
        if self._job is None:
            return UNKNOWN
        found, recorded = self._job.on_disk.get(path), self._recorded.get(path, UNKNOWN)
        if found is None:
            return recorded._replace(text="applied, by the journal") if recorded is _THERE else recorded
        if found == AS_LEFT:
            return Fate("in the workspace, but not by apply", True, True) if recorded.is_there is False else _THERE
        if found == AS_BEFORE:
            if recorded.is_there:
                return Fate("back as it was, but not by undo", False, True)
            return recorded if recorded.is_there is False else _BACK
        if recorded is _IN_PART:
            return recorded
        if recorded.is_there is None:
            return Fate("edited since", None, True)
        if recorded.is_there:
            return Fate("applied; has other edits too", True, True)
        return Fate(f"{'undone' if recorded is _BACK else recorded.text}; has other edits", False)

    def of_git(self, what: str) -> Fate:
        if self._job is None:
            return UNKNOWN
        return _BACK if what in self._job.git_restored else Fate("not back", True)


def _as_recorded(job: JobView) -> dict[str, Fate]:
    memory = job.journal.memory
    landed, doubtful = memory.landed, memory.doubtful
    applies = (each.plan for each in operations_in(job.journal) if each.result == "applied" and each.plan)
    once_applied = {file.path for plan in applies for file in plan.files}
    fates = {}
    for path, pieces in _pieces_by_path(memory, job.job).items():
        if pieces & doubtful:
            fates[path] = _IN_DOUBT
        elif pieces & landed:
            fates[path] = _THERE if pieces <= landed else _IN_PART
        elif pieces <= memory.dropped:
            fates[path] = Fate("discarded", False)
        else:
            fates[path] = _BACK if path in once_applied or not memory.isolated else Fate("not applied", False)
    return fates


def _pieces_by_path(memory: JobMemory, job: str) -> dict[str, set[Piece]]:
    by_path: dict[str, set[Piece]] = {}
    for piece in memory.own(job):
        by_path.setdefault(piece[1], set()).add(piece)
    return by_path

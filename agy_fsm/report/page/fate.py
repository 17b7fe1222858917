"""Whether one change is in the workspace now. What `export` found on the disk comes first, and the journal says why."""

from collections.abc import Container
from enum import StrEnum
from typing import NamedTuple

from ...jobs.presence import AS_BEFORE, AS_LEFT
from ...machine.job.events import Piece
from ...machine.job.memory import JobMemory
from ...machine.job.step import step_job
from .job_view import JobView


class Presence(StrEnum):
    """Each value can follow "2 changes"."""

    THERE = "in the workspace"
    MIXED = "in a file that has other edits"
    ABSENT = "not in the workspace"
    UNSEEN = "not looked at"


class Fate(NamedTuple):
    text: str
    presence: Presence
    surprises: bool = False  # It is not what the journal alone would make one think.


UNKNOWN, IN_THE_COPY = Fate("not known", Presence.UNSEEN), Fate("never left the copy", Presence.ABSENT)
OUT_OF_REACH = Fate("out of undo's reach", Presence.UNSEEN)
_APPLIED, _BACK = Fate("applied", Presence.THERE), Fate("back as it was", Presence.ABSENT)
_IN_PART, _IN_DOUBT = Fate("applied in part", Presence.THERE), Fate("may be applied or not", Presence.UNSEEN)


class Fates:
    """Of the changes in one patch."""

    def __init__(self, job: JobView | None, runs: Container[str], is_last: bool) -> None:
        """`runs` are those that the patch covers. The disk was compared only with the job's last patch."""
        self._job, self._recorded = job, _as_recorded(job, runs) if job else {}
        self._on_disk = job.on_disk if job and is_last else {}

    def of_file(self, path: str, kind: str) -> Fate:
        found, recorded = self._on_disk.get(path), self._recorded.get(path, UNKNOWN)
        if not found:
            text = recorded.text if recorded is UNKNOWN else f"{recorded.text}, by the journal"
            return Fate(text, Presence.UNSEEN)
        if found == AS_LEFT:
            if recorded.presence is Presence.ABSENT:
                return Fate("in the workspace, but not by apply", Presence.THERE, surprises=True)
            return Fate("still deleted" if kind == "deleted" else "in the workspace", Presence.THERE)
        if found == AS_BEFORE:
            if recorded.presence is Presence.THERE:
                return Fate("back as it was, but not by undo", Presence.ABSENT, surprises=True)
            return recorded if recorded.presence is Presence.ABSENT else _BACK
        if recorded is _IN_PART:  # One run's change has landed, and a later one's has not.
            return recorded
        if recorded.presence is Presence.ABSENT:
            return Fate(f"{'undone' if recorded is _BACK else recorded.text}; has other edits", Presence.ABSENT)
        return Fate(f"{recorded.text}; has other edits", Presence.MIXED, surprises=True)

    def of_git(self, what: str) -> Fate:
        if self._job is None:
            return UNKNOWN
        return _BACK if what in self._job.git_restored else Fate("not back", Presence.THERE)


def _as_recorded(job: JobView, runs: Container[str]) -> dict[str, Fate]:
    """By the journal alone, for each path."""
    memory = job.journal.memory
    landed, doubtful = memory.landed, memory.doubtful
    once_landed, then = set[Piece](), JobMemory()
    for entry in job.journal.entries:
        then, _ = step_job(then, entry.event)
        once_landed |= then.landed
    by_path: dict[str, set[Piece]] = {}
    for piece in memory.own(job.job):
        if piece[0] in runs:
            by_path.setdefault(piece[1], set()).add(piece)

    def fate(pieces: set[Piece]) -> Fate:
        if pieces & doubtful:
            return _IN_DOUBT
        if pieces & landed:
            return _APPLIED if pieces <= landed else _IN_PART
        if pieces <= memory.dropped:
            return Fate("discarded", Presence.ABSENT)
        return _BACK if pieces & once_landed else Fate("not applied", Presence.ABSENT)

    return {} if job.journal.damage else {path: fate(pieces) for path, pieces in by_path.items()}

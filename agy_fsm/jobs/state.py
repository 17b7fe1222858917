"""How a job stands, for `status`, `wait`, `list`, `prune` and `audit`: its `job_state`, and what follows from it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..machine.job.places import JobPlace
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.jobs import job_of
from ..text import Next
from .lineage import OLD_MARKS, lineage_of, predates_journals

if TYPE_CHECKING:
    from .journal import StoredJournal


class JobState(NamedTuple):
    place: JobPlace
    is_in_use: bool = False  # a command is at work on it now
    news: str = ""  # what has become of it since its last run, as a sentence
    next: Next | None = None  # None while its run's advice holds


def state_of(folder: RunFolder) -> JobState:
    """For a run that started agy, and has ended."""
    if journal := journal_if_any(folder):
        from .advice import described

        return JobState(journal.state(job_of(folder)), journal.is_in_use, *described(journal, folder))
    return JobState(JobPlace.UNAPPLIED if header_of(folder).posture.isolate else JobPlace.APPLIED)


def journal_if_any(folder: RunFolder) -> StoredJournal | None:
    """None, and quickly, for a job that nothing has been done to."""
    if not folder.is_stored:
        return None
    lineage = lineage_of(folder)
    if not lineage.journal.exists() and not any(map(_may_have_a_past, lineage.runs)):
        return None
    from .journal import StoredJournal

    return StoredJournal(lineage)


def _may_have_a_past(run: RunFolder) -> bool:
    if not predates_journals(run):
        return False
    was_compared_by_first_release = header_of(run).format == 1 and (run.changes / "changes.json").exists()
    return was_compared_by_first_release or any((run.path / name).exists() for name in OLD_MARKS)

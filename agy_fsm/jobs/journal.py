"""A job's journal as the store has it, brought up to date with what has happened since its last line.

A run writes nothing to it, since a run may be killed. Whoever opens the journal adds, in memory, the runs that have
ended and the death of a command that held it. The next `apply`, `undo` or `discard` writes those lines before its own.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ..machine.job.events import JobEvent, Orphaned, Worked
from ..machine.job.places import WORKING, JobPlace
from ..problem import REFUSED, Problem
from ..receipt.format import Damaged
from ..receipt.journal import HEAD, Actor, Entry, Journal
from ..receipt.reader import digest_of, ending_of, header_of
from ..store.folders import RunFolder
from ..store.jobs import job_of
from . import old_stores
from .composition import files_of
from .ended_run import EndedRun
from .lineage import Lineage, predates_journals


class StoredJournal(Journal):
    def __init__(self, lineage: Lineage, held: bool = False) -> None:
        """`held` says that the caller has the journal's lock."""
        super().__init__()
        self.folder, self._lineage, self._held = lineage.journal, lineage, held
        self._size = self._lines_stored = 0
        self._read()
        self.is_in_use = not held and self.memory.place in WORKING and self._someone_is_at_work()
        self.unknown: dict[str, Problem] = {}  # by run, why its changes could not be read
        if not self.is_in_use and not self.damage:
            self._catch_up()

    def state(self, job: str) -> JobPlace:
        return JobPlace.UNFINISHED if self.damage else self.memory.state(job)

    def refuse_if_damaged(self) -> None:
        if self.damage:
            reason = f"The journal {self.folder.run.journal} disagrees at line {self.damage.row}: {self.damage.why}."
            raise Problem(REFUSED, reason, "Tell the user that the job's record was altered or damaged.")

    def append(self, event: JobEvent, user: str, host: str) -> Entry:
        """Steps the machine, and writes all the lines that the file lacks. Raises OSError."""
        entry = self.add(event, Actor(timestamp(datetime.now(UTC)), user, host))
        assert entry, f"no rule accepts {event} at {self.memory.place}"
        lines = [*(() if self._size else HEAD), *(each.line for each in self.entries[self._lines_stored :])]
        text = b"".join(line + b"\n" for line in lines)
        self.folder.append(self._size, text, entry.sha256)
        self._size, self._lines_stored = self._size + len(text), len(self.entries)
        return entry

    def _read(self) -> None:
        data, head = self.folder.read() if self.folder.exists() else (b"", "")
        stored = Journal.read(data)
        self.memory, self.entries, self.damage = stored.memory, stored.entries, stored.damage
        self._size, self._lines_stored = data.rfind(b"\n") + 1 if self.entries else 0, len(self.entries)
        if head and not self.damage and not any(entry.sha256 == head for entry in self.entries):
            self.damage = Damaged(data.count(b"\n") + 1, "lines that were written are missing")

    def _someone_is_at_work(self) -> bool:
        while not self.folder.is_in_use():
            seen = self.sha256
            self._read()  # The command may have ended in good order, just before we tried its lock.
            if self.sha256 == seen or self.memory.place not in WORKING:
                return False
        return True

    def _catch_up(self) -> None:
        if self.memory.command and self.memory.place in WORKING:
            self.add(Orphaned(self.memory.command.job), Actor())
        known = {run for run, _ in self.memory.runs}
        new = [run for folder in self._lineage.runs if folder.run_id not in known and (run := _if_it_worked(folder))]
        old = [] if known else [run for run in new if predates_journals(run.folder)]
        for run in old:
            self._note(run)
        if old and (adopted := old_stores.adoption(old, self.memory, self.folder)):
            self.add(adopted[0], Actor(timestamp(datetime.fromtimestamp(adopted[1], UTC)) if adopted[1] else ""))
        for run in new:
            if run not in old:
                self._note(run)

    def _note(self, run: EndedRun) -> None:
        folder, header, ending = run.folder, header_of(run.folder), ending_of(run.folder)
        ended, paths = "", []
        with suppress(ValueError, OverflowError):
            lasted = timedelta(milliseconds=ending.at if ending else run.history.last_event_at)
            ended = timestamp(datetime.fromisoformat(header.started) + lasted)
        try:
            if run.posture.isolate:
                paths = [file.path for file in run.turn_changes.changes.files]
            else:
                paths = sorted(files_of(run.job_changes.changes))
        except Problem as problem:
            self.unknown[folder.run_id] = problem
        except OSError:
            if self._held:  # Its next line would record for good that the run changed nothing.
                raise
        worked = Worked(job_of(folder), folder.run_id, run.posture.isolate, tuple(paths), digest_of(folder))
        self.add(worked, Actor(ended, header.user, header.host))


def timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")


def _if_it_worked(folder: RunFolder) -> EndedRun | None:
    """None for a run that goes on, or that never started agy."""
    if not folder.is_stored or (folder.is_live() and not ending_of(folder)):
        return None
    run = EndedRun(folder)
    return run if run.launched else None

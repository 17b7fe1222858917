"""A job that is over: which changes `diff` shows, `apply` writes and `undo` reverses.

In the workspace these are the job's own. In an isolated copy they are those of every run there that is not applied
yet; and once all are, those that the job's `apply` brought.
The journal says which, in pieces, and this finds their bytes.
"""

import os
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from ..machine.job.events import Planned
from ..machine.job.memory import JobMemory, Pieces, pieces_in
from ..machine.job.places import JobPlace
from ..machine.status import Status
from ..problem import Problem, call_on
from ..store.folders import RunFolder
from ..store.jobs import job_of, runs_of
from ..workspace.changes import Changes
from .composition import files_of
from .ended_run import EndedRun
from .journal import StoredJournal
from .lineage import lineage_of
from .stored import StoredChanges, added_up


@contextmanager
def opened(folder: RunFolder, held: bool = False, up_to: RunFolder | None = None) -> Iterator["Job"]:
    """The job that this run belongs to. Raises a `Problem` if one of its runs is live, unless that is after `up_to`."""
    with ExitStack() as cleanup:
        yield Job([run for run in runs_of(folder) if not up_to or run.run_id <= up_to.run_id], held, cleanup)


def sum_of_runs(runs: Sequence[EndedRun], scratch: Callable[[], Path]) -> StoredChanges:
    """The changes of these runs, oldest first. Usually the last has saved just that; if not, they need a folder."""
    if runs[-1].runs == tuple(run.folder.run_id for run in runs):
        return runs[-1].job_changes.with_its_bytes()
    return added_up([run.turn_changes for run in runs], scratch)


def paths_in(pieces: Pieces) -> set[str]:
    return {path for _, path in pieces}


class Job:
    def __init__(self, runs: Sequence[RunFolder], held: bool, cleanup: ExitStack) -> None:
        self.id, self.runs = job_of(runs[-1]), [*map(EndedRun, runs)]
        self.last = next((run for run in reversed(self.runs) if run.launched), self.runs[-1])
        self.is_isolated = self.last.posture.isolate and self.last.launched
        self.lineage, self._held, self._cleanup = lineage_of(runs[-1]), held, cleanup
        self.journal = StoredJournal(self.lineage, held)
        self._ended = {run.folder.run_id: run for run in self.runs}

    @property
    def memory(self) -> JobMemory:
        return self.journal.memory

    @property
    def state(self) -> JobPlace:
        return self.journal.state(self.id)

    @property
    def pieces(self) -> Pieces:
        """All that a command on this job can be about."""
        return self.memory.to_apply(self.id) | self.memory.to_undo(self.id)

    def scratch(self) -> Path:
        """A new folder that lasts as long as the job is open."""
        return Path(mkdtemp(dir=self._scratch))

    @cached_property
    def workspace(self) -> Path:
        workspace = Path(self.last.posture.workspace)
        if not workspace.is_dir():
            reason = f"The workspace {workspace} no longer exists."
            raise Problem(Status.ERROR, reason, call=call_on("diff", self.last.folder.run_id))
        return workspace.resolve()

    @property
    def root(self) -> Path:
        """The folder in or around the workspace that the paths of the changes start at."""
        return self.last.job_changes.changes.root(self.workspace)

    def changes(self) -> StoredChanges:
        """What `diff` shows. Raises a `Problem` if any of it is unknown, or was altered."""
        judged = self.last.job_changes
        self.journal.refuse_if_damaged()
        if self.state is JobPlace.DISCARDED:  # Its patch is part of the record, and its bytes are gone.
            return judged
        last = self.last.folder.run_id
        for run, problem in self.journal.unknown.items():
            if run == last or (self.is_isolated and run < last):
                raise problem
        if not self.is_isolated:
            return judged.with_its_bytes()
        ids = {run for run, _ in self.memory.to_apply(self.id) or self.pieces}
        # A run that changed no file has no piece, but may have changed what no patch shows.
        with_pieces = {run for run, _ in self.memory.pieces}
        ids |= {run for run in self.last.runs if run not in with_pieces}
        return sum_of_runs([*map(self.run, sorted(ids))] or [self.last], self.scratch)

    def changes_in(self, pieces: Pieces) -> StoredChanges:
        """What agy made of the files, in these pieces."""
        paths = paths_in(pieces)
        if not self.is_isolated:
            return self.last.job_changes.only(paths)
        judged = {piece for piece in self.memory.pieces if piece[0] in self.last.runs and piece[1] in paths}
        if pieces == judged:
            return _files_alone(self.last.job_changes.only(paths)).with_its_bytes()
        runs = sorted({run for run, _ in pieces})
        parts = [self.run(run).turn_changes.only(paths_in(_of_run(run, pieces))) for run in runs]
        return added_up([*map(_files_alone, parts)], self.scratch)

    def as_landed(self, pieces: Pieces, rewritten: Container[str] = ()) -> StoredChanges:
        """What `apply` made of the files, merges included; for the `rewritten` paths, with what its check then did."""
        parts, recorded = [], set[str]()
        for landing in self.memory.maybe_landings:
            # A record cannot tell its pieces apart, so it serves only for a file of which all are wanted.
            paths = paths_in(landing.pieces & pieces) - paths_in(landing.pieces - pieces) if landing.record else set()
            if paths:
                parts.append(self.record(landing.record).only(paths))
                recorded |= files_of(parts[-1].changes).keys()
            if again := {path for path in paths if landing.rewrites and path in rewritten}:
                parts.append(self.record(landing.rewrites).only(again))
            if self.is_isolated and (rest := frozenset(p for p in landing.pieces & pieces if p[1] not in paths)):
                parts.append(self.changes_in(rest))
        if not self.is_isolated:
            # An `apply` of what was never undone recorded only what it added to agy's own work.
            never_undone = pieces_in(*(landing for landing in self.memory.landings if not landing.record))
            own = frozenset(piece for piece in pieces if piece in never_undone or piece[1] not in recorded)
            parts.insert(0, self.changes_in(own))
        return added_up(parts or [self.changes_in(frozenset())], self.scratch)

    def escaped(self) -> list[StoredChanges]:
        """What the runs of an isolated job changed through the copy's links, and so for real. Oldest first."""
        runs = [run for run in self.runs if self.is_isolated and run.launched and run.findings.original_writes]
        parts = []
        for stored in (run.turn_changes for run in runs):
            kept = [file for file in stored.changes.ignored if os.path.isabs(file.path)]
            parts.append(StoredChanges(Changes(prefix=stored.changes.prefix, ignored=kept), stored.folder))
        return parts

    def record(self, name: str) -> StoredChanges:
        """One that the journal names, as changes of the same root as the job's own."""
        plans = (entry.event for entry in self.journal.entries if isinstance(entry.event, Planned))
        digest = next((plan.record_sha256 for plan in plans if plan.record == name), "")
        stored = StoredChanges.load(self.journal.folder.place_of(name), digest)
        return replace(stored, changes=replace(stored.changes, prefix=self.last.job_changes.changes.prefix))

    def run(self, run_id: str) -> EndedRun:
        """One of the job's runs, or of another job's in its copy."""
        if run_id not in self._ended:
            self._ended[run_id] = EndedRun(RunFolder.within(self.last.folder.home, run_id))
        return self._ended[run_id]

    @cached_property
    def _scratch(self) -> str:
        return self._cleanup.enter_context(self.journal.folder.new_scratch(self._held))


def _of_run(run: str, pieces: Pieces) -> Pieces:
    return frozenset(piece for piece in pieces if piece[0] == run)


def _files_alone(stored: StoredChanges) -> StoredChanges:
    """What happened to a copy's ignored files and to its git never reaches the workspace."""
    changes = stored.changes
    alone = Changes(changes.files, changes.folders_before, changes.folders_after, prefix=changes.prefix)
    return StoredChanges(alone, stored.folder)

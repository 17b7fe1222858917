"""A job that is over: which changes `diff` shows, `apply` writes and `undo` reverses.

In the workspace these are the job's own. In an isolated copy they are those of every run there that is not applied
yet; and once all are, those that the job's `apply` brought.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..isolation import copies
from ..machine.status import Status
from ..problem import Problem, call_on
from ..store.folders import RunFolder
from ..store.jobs import runs_of
from ..workspace.changes import Changes
from ..workspace.versions import Vault
from . import marks
from .composition import files_of, kept_names, with_files
from .ended_run import EndedRun
from .stored import StoredChanges, added_up


@contextmanager
def opened(folder: RunFolder) -> Iterator["Job"]:
    """The job that this run belongs to. Raises a `Problem` if one of its runs is live."""
    job = Job(folder)
    try:
        yield job
    finally:
        job.close()


def sum_of_runs(runs: Sequence[EndedRun], scratch: Callable[[], Path]) -> StoredChanges:
    """The changes of these runs, oldest first. Usually the last has saved just that; if not, they need a folder."""
    if runs[-1].runs == tuple(run.folder.run_id for run in runs):
        return runs[-1].job_changes
    return added_up([run.turn_changes for run in runs], scratch)


class Job:
    def __init__(self, folder: RunFolder) -> None:
        self.runs = [EndedRun(run) for run in runs_of(folder)]
        self.last = next((run for run in reversed(self.runs) if run.launched), self.runs[-1])
        self.is_isolated = self.last.posture.isolate and self.last.launched
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def scratch(self) -> Path:
        """A new folder that lasts as long as the job is open."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="agy-fsm-", ignore_cleanup_errors=True)
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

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
        """What `diff` shows."""
        if not self.is_isolated:
            return self.last.job_changes
        return sum_of_runs(self.unapplied() or self.applied(), self.scratch)

    def unapplied(self) -> list[EndedRun]:
        """The runs in the job's copy, up to its last, that an `apply` would bring."""
        return [run for run in self._runs_in_copy if not marks.is_applied(run.folder)]

    def applied(self) -> list[EndedRun]:
        """The runs that an `undo` would take back: the job's applied ones, and those that they brought along."""
        ours = {run.folder.run_id for run in self.runs}
        marked = (run for run in self._runs_in_copy if marks.is_marked(run.folder))
        return [run for run in marked if ours & {run.folder.run_id, marks.applier_of(run.folder)}]

    def in_workspace(self, without: Path | None = None) -> StoredChanges:
        """What `undo` reverses: the changes as `apply` wrote them, merges included. `without` is a landing to skip."""
        self.changes()  # Nothing is done on the word of a patch that was altered.
        if self.is_isolated:
            parts = [part for run in self.applied() for part in self._as_landed(run, without)]
            return added_up(parts, self.scratch)
        own = self.last.job_changes
        if not (landings := _landings(self.last, without)):
            return own
        landed, scratch = added_up(landings, self.scratch), self.scratch()
        changes = with_files(own.changes, files_of(own.changes) | files_of(landed.changes))
        Vault(scratch).fetch(kept_names(changes), [Vault(own.folder), Vault(landed.folder)])
        return StoredChanges(changes, scratch)

    def _as_landed(self, run: EndedRun, without: Path | None) -> list[StoredChanges]:
        appliers = {each.folder.run_id for each in self.applied()}
        is_in_a_landing = marks.has_landing(run.folder) and marks.applier_of(run.folder) in appliers
        # What happened to the copy's ignored files and to its git never reached the workspace.
        turn = [] if is_in_a_landing else [_files_alone(run.turn_changes)]
        return [*turn, *_landings(run, without)]

    @cached_property
    def _runs_in_copy(self) -> list[EndedRun]:
        last = self.last.folder
        copy = copies.copy_holding(Path(self.last.history.directory), last.home)
        folders = copies.runs_in(copy, last.home) if copy else []
        known = {run.folder: run for run in self.runs}
        earlier = {folder for folder in (*folders, *known) if folder.run_id < last.run_id and folder.receipt.exists()}
        runs = [known.get(folder) or EndedRun(folder) for folder in sorted(earlier, key=lambda each: each.run_id)]
        return [*(run for run in runs if run.launched), self.last]


def _landings(run: EndedRun, without: Path | None) -> list[StoredChanges]:
    """Each as changes of the same root as the run's own."""
    if not (places := [place for place in marks.landings_of(run.folder) if place != without]):
        return []
    prefix = run.turn_changes.changes.prefix
    return [StoredChanges(replace(StoredChanges.load(place).changes, prefix=prefix), place) for place in places]


def _files_alone(stored: StoredChanges) -> StoredChanges:
    changes = stored.changes
    alone = Changes(changes.files, changes.folders_before, changes.folders_after, prefix=changes.prefix)
    return StoredChanges(alone, stored.folder)

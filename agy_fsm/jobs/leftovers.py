"""All that is still changed once `undo` has written its files, so that `UNDONE` hides nothing."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ..machine.job.events import Adopted, Checked, Undo, Worked
from ..machine.job.places import JobPlace
from ..problem import Problem
from ..text import listed, one_line
from ..workspace.changes import AUTHOR_NAMES, UNSURE, Changes, FileChange
from ..workspace.comparing import git_changes
from ..workspace.natures import bystanders_place
from ..workspace.versions import Vault, Version, same, stamp_of, status_of
from . import ignored_changes
from .authorship import is_proven
from .composition import files_of, has_lines
from .description import shown, summed_up
from .ended_run import EndedRun
from .job import Job, paths_in
from .presence import still_in
from .stored import StoredChanges
from .tool_writes import is_scratch, untouched_since
from .transfers import keep_aside

_PERHAPS_THE_USERS = f" (by {AUTHOR_NAMES[UNSURE]})"


class Leftovers:
    def __init__(self, job: Job, reversed_changes: Changes, command: Undo) -> None:
        self._job, self._reversed, self._paths = job, reversed_changes, paths_in(job.memory.chosen)
        self._is_whole = not command.paths or job.memory.to_undo(job.id) & job.memory.landed <= job.memory.chosen
        self.named: list[str] = []  # a few words on each
        self.git_commands: list[str] = []
        self.unkept: list[FileChange] = []  # ignored files, and those behind links

    def look(self, rewrites_reversed: Collection[str]) -> None:
        """An `undo` of some paths speaks of those alone, since its reply says that the rest of the job stays."""
        self.named += [*self._of_earlier_turns(), *self._rewrites(rewrites_reversed), *self._brought_by_hand()]
        if self._is_whole:
            root, changes = self._job.root, self._reversed
            git = git_changes.still_changed(root, changes.git)
            self.unkept = self._unkept()
            self.named += (f"{change}{'' if is_proven(change) else _PERHAPS_THE_USERS}" for change in git)
            self.named += [*self._beyond_the_patch(), *self._left_by_checks()]
            self.git_commands = [change.restore for change in reversed(git) if change.restore]

    def not_restored(self, file: FileChange, why: str, stored: StoredChanges) -> str:
        if file.before and file.before.kept:
            why += f"; its old content is in {keep_aside(self._job, file.path, file.before, stored.folder)}"
        return f"{self._shown(file.path)} ({why})"

    def lines_of_unkept(self) -> list[str]:
        return summed_up(self.unkept, self._job.last.job_changes.changes)

    def lines_of_bystanders(self) -> list[str]:
        """What was taken for an editor's by its name, though a command could have written it."""
        folders: dict[str, list[str]] = defaultdict(list)
        for path in self._job.last.job_changes.changes.presumed_others if self._is_whole else ():
            place = bystanders_place(path)
            folders["" if place == path else f"{self._shown(place)}/: "].append(self._shown(path))
        return [
            one_line(f"{folder}{listed(paths, ignored_changes.NAMED_IN_A_LINE)} (probably an editor's, or Finder's)")
            for folder, paths in folders.items()
        ]

    def _unkept(self) -> list[FileChange]:
        job, changes = self._job, self._job.last.job_changes.changes
        # Of a copy's, only what its links lead to can be a file of the user's.
        behind_links = ignored_changes.behind_links(changes)
        own = [file for file in behind_links if is_as_left(file, job.root)] if job.is_isolated else changes.unkept
        by_checks = [file for record in self._check_records() for file in record.unkept]
        return ignored_changes.still_standing({file.path: file for file in (*by_checks, *own)}.values(), job.root)

    def _of_earlier_turns(self) -> Iterator[str]:
        """A change leaves the job if it is gone when the next turn begins. It may have come back, as from a stash."""
        final = files_of(self._job.last.job_changes.changes)
        for run in self._earlier_runs():
            # A file that is still as the job left it was passed over, and is named for that.
            paths = {path for path in files_of(run.job_changes.changes) if self._is_whole or path in self._paths}
            paths -= {path for path in paths & final.keys() if self._is_now(final[path].after, path)}
            left, run_id = run.job_changes.only(paths), run.folder.run_id
            present = still_in(left, self._job.root, self._job.scratch())
            for path, file in files_of(left.changes).items():
                if path in present:
                    yield f"{self._shown(path)} (it holds a change of run {run_id}'s that had left the job)"
                elif _was_buried(file, final.get(path), left) and not self._is_now(file.before, path):
                    kept = file.before and file.before.kept and keep_aside(self._job, path, file.before, left.folder)
                    old = f"; its old content is in {kept}" if kept else ""
                    fate = f"{file.kind} it, and it was {'edited since' if file.after else 'made anew'}"
                    yield f"{self._shown(path)} (run {run_id} {fate}{old})"

    def _earlier_runs(self) -> list[EndedRun]:
        """Those of a job in the workspace, back to the last time that all of it was undone."""
        runs: list[str] = []
        for entry in [] if self._job.is_isolated else self._job.journal.entries:
            if isinstance(entry.event, Worked):
                runs = [*([] if entry.source is JobPlace.UNAPPLIED else runs), entry.event.run]
        return [self._job.run(run) for run in reversed(runs[:-1])]

    def _rewrites(self, reversed_too: Collection[str]) -> Iterator[str]:
        for landing in (landing for landing in self._job.memory.landings if landing.rewrites):
            for path in files_of(self._job.record(landing.rewrites).changes):
                written = files_of(self._reversed).get(path)
                if written and path not in reversed_too and not self._is_now(written.before, path):
                    yield f"{self._shown(path)} (what was written to it during apply --verify stays)"

    def _brought_by_hand(self) -> Iterator[str]:
        if self._job.is_isolated:
            for file in self._job.changes_in(self._job.memory.chosen).changes.files:
                if file.lost and not self._is_now(file.before, file.path):
                    yield f"{self._shown(file.path)} (it is {file.lost}, so it was brought by hand)"

    def _beyond_the_patch(self) -> Iterator[str]:
        job, findings = self._job, self._job.last.findings
        guarded = [job.root, *map(Path, job.last.posture.add_dirs)]
        outside = [path for path in findings.outside_writes if not is_scratch(Path(path), guarded)]
        ignored = () if job.is_isolated else findings.ignored_writes
        seen_to = {job.root / file.path for file in (*self.unkept, *self._reversed.ignored)}
        # A turn that has been applied hands nothing down to the next.
        earlier = (untouched_since(run.findings.original_writes, run.ended_at) for run in job.runs if run.launched)
        for path in (*ignored, *outside, *findings.original_writes, *chain.from_iterable(earlier)):
            if (os.path.lexists(path) or not os.path.isabs(path)) and Path(path) not in seen_to:
                yield f"{path} (agy wrote it where no patch reaches)"
        for path in findings.taken_back:
            yield f"{path}: a later turn reverted a change that may have been the user's; see the earlier run's patch"
        for line in findings.old_content_kept:
            yield f"{line} (someone else removed it; or renamed it, and agy overwrote it)"
        for path in findings.changed_late:
            yield f"{path}: it was written after the run had ended"
        for folder in findings.not_looked_at:
            yield f"{folder}: it could not be looked through, so files there may have changed"

    def _left_by_checks(self) -> Iterator[str]:
        """What changed during an `apply --verify` in files that are not the job's, perhaps by the user."""
        for changes in self._check_records():
            for file in (*changes.files, *changes.ignored):
                if not self._is_now(file.before, file.path):
                    yield f"{self._shown(file.path)} (it changed during apply --verify)"
            yield from map(str, git_changes.still_changed(self._job.root, changes.git))
            for folder in changes.not_looked_at:
                yield f"{self._shown(folder)}: it could not be looked through after apply --verify"

    def _check_records(self) -> list[Changes]:
        events = [entry.event for entry in self._job.journal.entries if entry.event.job == self._job.id]
        records = [name for event in events if isinstance(event, Adopted) for name in event.check_records]
        records += [event.record for event in events if isinstance(event, Checked) and event.record]
        return [self._job.record(name).changes for name in records]

    def _is_now(self, version: Version | None, path: str) -> bool:
        return same(version, Vault(self._job.scratch()).capture(self._job.root, path))

    def _shown(self, path: str) -> str:
        return shown(path, self._job.last.job_changes.changes)


def _was_buried(earlier: FileChange, final: FileChange | None, stored: StoredChanges) -> bool:
    """Whether the change left the job under a later edit from which it could not be told apart."""
    if final and same(final.before, earlier.before):
        return False
    return not earlier.after or bool(final and final.before and not has_lines(earlier, Vault(stored.folder)))


def changed_through_links(job: Job) -> list[str]:
    """The real files that an isolated job has left changed, and that only its kept copies can restore."""
    with suppress(Problem):  # Changes that cannot be read restore nothing.
        return [file.path for part in job.escaped() for file in part.changes.ignored if is_as_left(file, Path())]
    return []


def is_as_left(file: FileChange, root: Path) -> bool:
    """Whether nobody has touched the file since that change."""
    status = status_of(root, file.path)
    return (status and stamp_of(status)) == (file.after and file.after.stamp)

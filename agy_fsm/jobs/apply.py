"""The effects of `apply`: writing a job's changes, checking them in the workspace, and putting them back."""

import filecmp
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..files import make_folder
from ..machine.job.events import Apply, Checked, Done, Planned
from ..machine.job.places import JobPlace
from ..machine.job.rules import JobEffect
from ..store.homes import own_folders
from ..workspace.changes import Changes, FileChange
from ..workspace.comparing.comparison import changes_since
from ..workspace.comparing.snapshot import snapshot
from ..workspace.git import Uncomparable
from ..workspace.natures import Nature
from ..workspace.versions import Vault, same
from ..workspace.writing import transfer
from ..workspace.writing.merge import has_markers
from ..workspace.writing.transfer_record import conflicts_in
from . import announcements, ignored_changes
from .composition import edits_since, files_of, is_empty, with_files
from .description import names_in, shown
from .job import Job, paths_in
from .left_in_copy import LeftInCopy
from .set_aside import keep_what_was_destroyed
from .stored import StoredChanges, added_up
from .tracking import room_for_copies
from .transfers import Effects, Writer, for_the_record, set_aside_folder

# Runs the command in the workspace. It gives the exit code, or else who or what stopped it; and the end of the output.
RunCheck = Callable[[Path], tuple[int | None, str, str]]
_SNAPSHOT = "snapshot"


class Application:
    """One `apply`. Its lists are for the reply, and their paths are shown from the workspace."""

    def __init__(self, job: Job, command: Apply, run_check: RunCheck, is_stopped: Callable[[], object]) -> None:
        self._job, self._command, self._run_check = job, command, run_check
        self._is_stopped = is_stopped
        self._changes = job.changes().changes
        room_for_copies()  # A bad setting is refused before any file is written.
        self.written: list[str] = []
        self.conflicts: dict[str, str] = {}
        self.left_in_copy = LeftInCopy(job)
        # In the workspace, `undo` has restored these, and they are in no patch.
        private = self._changes.private if not job.is_isolated and job.memory.to_apply(job.id) else []
        self.not_written_again = [shown(file.path, self._changes) for file in private]
        self.checked: Checked | None = None
        self.check_wrote: list[str] = []  # what changed during the check, and stays changed
        self.check_did_more_than_build = self.check_installed = False
        self.destroyed: list[str] = []  # those of them whose old content is set aside
        self.set_aside: list[str] = []  # and what gave way when all was put back

    @property
    def effects(self) -> Effects:
        return {
            JobEffect.PLAN: self._plan,
            JobEffect.WRITE: self._write,
            JobEffect.CHECK: self._check,
            JobEffect.PLAN_ROLLBACK: self._plan_rollback,
        }

    def _plan(self) -> Planned:
        job = self._job
        self._writer = self._forwards = Writer(job, "apply", job.memory.half_applied)
        source = self._source()
        keep = source.changes.folders_after
        files = self._without_lost(source.changes.files)
        plan = self._writer.work_out(files, source, forwards=True, keep_folders=keep, merge=self._command.merge)
        self.written = [shown(path, self._changes) for path in plan.paths]
        self.conflicts |= {shown(path, self._changes): what for path, what in plan.conflicts.items()}
        return self._writer.planned()

    def _write(self) -> Done:
        is_rollback = self._job.memory.place is JobPlace.ROLLING_BACK
        self._writer.write(lambda: not is_rollback and self._is_stopped())
        return Done(self._job.id, for_the_record(self.check_wrote if is_rollback else self.left_in_copy.lines))

    def _source(self) -> StoredChanges:
        """The waiting pieces as agy made them; and the others as they landed, in case the user has reverted them."""
        job, chosen = self._job, self._job.memory.chosen
        waiting = chosen & job.memory.waiting
        settled = paths_in(waiting) | self._in_conflict(paths_in(chosen) - paths_in(waiting))
        landed = frozenset(piece for piece in chosen if piece[1] not in settled)
        parts = [job.as_landed(landed)] if landed else []
        return added_up([*parts, job.changes_in(waiting)] if waiting or not parts else parts, job.scratch)

    def _in_conflict(self, landed: set[str]) -> set[str]:
        """The files that landed with a conflict. Unless the user has reverted one, it is theirs to resolve."""
        job, vault, left = self._job, Vault(self._job.scratch()), set()
        for landing in (landing for landing in job.memory.landings if landing.record):
            record = job.record(landing.record)
            for path, what in conflicts_in(record.folder).items():
                if path in landed & paths_in(landing.pieces):
                    now, file = vault.capture(job.root, path), files_of(record.changes).get(path)
                    if not (file and same(file.before, now)):
                        left.add(path)
                    if now and now.kept and has_markers(vault.content(now)):
                        self.conflicts[shown(path, self._changes)] = what
        return left

    def _without_lost(self, files: list[FileChange]) -> list[FileChange]:
        """A file that we could not store is still in the run's copy, from which only the user can bring it."""
        if not self._job.is_isolated:
            return files
        copy = self._changes.root(Path(self._job.last.history.directory))
        missing = {
            file.path: f"it is {file.lost}, so make it by hand as it is in {copy}"
            for file in files
            if file.lost and not _are_alike(copy / file.path, self._job.root / file.path)
        }
        if missing:
            raise transfer.Refused(missing)
        return [file for file in files if not file.lost]

    def _check(self) -> Checked:
        job, before = self._job, self._snapshot()
        code, stopped_by, tail = self._run_check(job.workspace)
        wrote, applied = self._changed_since(before), Changes.load(self._forwards.record) or Changes()
        ours = files_of(applied)
        if before:
            self.destroyed = keep_what_was_destroyed(wrote, before, set_aside_folder(job), but=ours)
            shutil.rmtree(before, ignore_errors=True)
        beside = with_files(wrote, {path: file for path, file in files_of(wrote).items() if path not in ours})
        self.check_wrote = names_in(left := wrote if code == 0 else beside)
        self.check_wrote += (f"perhaps {shown(path, wrote)} (not looked through)" for path in wrote.not_looked_at)
        lost_data = [file for file in ignored_changes.losses(left) if file.nature is Nature.DATA]
        self.check_did_more_than_build = bool(left.files or left.git or lost_data)
        self.check_installed = bool(ignored_changes.packages(wrote))
        checked = Checked(job.id, code, stopped_by, tail, for_the_record(names_in(wrote)))
        with suppress(OSError):  # The reply names them all the same.
            checked = replace(checked, rewrites=self._keep_rewrites(applied) if code == 0 else "")
            if beside.not_looked_at or not is_empty(beside):
                name = job.journal.folder.name_for(len(job.journal.entries), "check")
                beside.save(make_folder(job.journal.folder.place_of(name)))
                checked = replace(checked, record=name)
        self.checked = checked
        return checked

    def _snapshot(self) -> Path | None:
        """To name and keep what the check overwrites, so a workspace that cannot be compared does without."""
        journal = self._job.journal
        folder = journal.folder.place_of(journal.folder.name_for(len(journal.entries), _SNAPSHOT))
        with suppress(OSError, Uncomparable):
            snapshot(self._job.workspace, folder, own_folders(), room_for_copies())
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        return None

    def _changed_since(self, before: Path | None) -> Changes:
        """Live runs are told of these changes too, so that they do not take them for agy's."""
        if before:
            with suppress(OSError, Uncomparable):
                changes = changes_since(before)
                changes.save(before)
                with announcements.announced(before, changes.root(self._job.workspace)):
                    return changes
        return Changes(not_looked_at={".": "it could not be compared"})

    def _keep_rewrites(self, applied: Changes) -> str:
        """Stores what a formatter, or the user, made of the applied files. Returns the record's name, if any."""
        folder, scratch = self._job.journal.folder, self._job.scratch()
        now = edits_since(applied.files, self._job.root, Vault(scratch))
        if not (rewritten := [file for file in now if not same(file.before, file.after)]):
            return ""
        name = folder.name_for(len(self._job.journal.entries), "rewrites")
        StoredChanges.of(Changes(rewritten), folder.place_of(name), [self._forwards.record, scratch])
        return name

    def _plan_rollback(self) -> Planned:
        applied, self._writer = StoredChanges.load(self._forwards.record), Writer(self._job, "rollback")
        folders = applied.changes.folders_before
        plan = self._writer.work_out(
            applied.changes.files, applied, forwards=False, keep_folders=folders, overwrite=True
        )
        planned = self._writer.planned(set_aside=plan.overwritten)
        self.set_aside = list(planned.set_aside)
        return planned


def finish_killed_checks(job: Job) -> None:
    """Sets aside what a check has overwritten whose command was killed, from the snapshot that it left."""
    for before in job.journal.folder.run.path.glob(f"operations/*-{_SNAPSHOT}"):
        with suppress(Uncomparable):  # The check never began if its snapshot is not whole.
            keep_what_was_destroyed(changes_since(before), before, set_aside_folder(job), but=paths_in(job.pieces))
        shutil.rmtree(before, ignore_errors=True)


def _are_alike(one: Path, other: Path) -> bool:
    if one.is_file() and other.is_file():
        return filecmp.cmp(one, other, shallow=False)
    return not os.path.lexists(one) and not os.path.lexists(other)

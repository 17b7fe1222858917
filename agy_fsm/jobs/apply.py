"""`apply`: writing a job's changes into the workspace, checking them there, and putting them back if that fails."""

import filecmp
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..store.homes import own_folders
from ..workspace.changes import Changes, FileChange
from ..workspace.comparing.comparison import changes_since
from ..workspace.comparing.snapshot import snapshot
from ..workspace.git import Uncomparable
from ..workspace.versions import Vault
from ..workspace.writing import transfer
from . import announcements, marks
from .composition import files_of, is_empty, same, with_files
from .description import names_in, shown
from .job import Job
from .stored import StoredChanges


@dataclass
class Landed:
    """Paths are shown from the workspace."""

    written: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    left_in_copy: list[str] = field(default_factory=list)  # ignored files that the job wrote there
    passed: bool = True
    check_wrote: list[str] = field(default_factory=list)  # what changed during the check, and stays changed
    set_aside: dict[str, Path] = field(default_factory=dict)  # and what gave way when all was put back


class NotPutBack(transfer.Refused):
    """The check did not pass, but the job's files are still in the workspace."""


class Landing:
    """One `apply`. Its methods raise `transfer.Refused`."""

    def __init__(self, job: Job) -> None:
        self._job, self._folder = job, job.last.folder
        self._record = marks.next_landing(self._folder)
        unapplied = job.unapplied() if job.is_isolated else []
        # Applying again writes what the first time did, so that conflict markers are never merged in twice.
        self._source = job.changes() if unapplied else job.in_workspace(without=self._record)
        self._changes = self._source.changes
        self._root = self._changes.root(job.workspace)
        self._to_mark = [run.folder for run in unapplied]
        self._involved = list(dict.fromkeys([*self._to_mark, self._folder]))
        self._were_unmarked = [run for run in self._to_mark if not marks.is_marked(run)]
        self._were_settled = [run for run in self._involved if not marks.is_unsettled(run)]

    def carry_out(self, merge: bool, check: Callable[[Path], bool] | None) -> Landed:
        """`check` is run in the workspace, and says whether it passed."""
        changes, vault = self._changes, Vault(self._source.folder)
        plan = transfer.plan(
            self._files_to_write(),
            vault,
            self._root,
            self._record,
            forwards=True,
            keep_folders=changes.folders_after,
            merge=merge,
        )
        if plan.paths or self._to_mark:
            self._write(plan)
        conflicts = {shown(path, changes): what for path, what in plan.conflicts.items()}
        landed = Landed([shown(path, changes) for path in plan.paths], conflicts, self._ignored_in_copy())
        if check:
            self._check(check, landed)
        if landed.passed and self._folder.is_stored:
            marks.settle(self._involved)
        return landed

    def _files_to_write(self) -> list[FileChange]:
        """A file that we could not store is still in the run's copy, from which only the user can bring it."""
        if not self._job.is_isolated:
            return self._changes.files
        copy = self._changes.root(Path(self._job.last.history.directory))
        missing = {
            file.path: f"it is {file.lost}, so make it by hand as it is in {copy}"
            for file in self._changes.files
            if file.lost and not _are_alike(copy / file.path, self._root / file.path)
        }
        if missing:
            raise transfer.Refused(missing)
        return [file for file in self._changes.files if not file.lost]

    def _ignored_in_copy(self) -> list[str]:
        if not self._to_mark:
            return []
        last = self._job.last
        made = (os.path.relpath(path, last.history.directory) for path in last.findings.ignored_writes)
        return [*(shown(file.path, self._changes) for file in self._changes.ignored), *made]

    def _write(self, plan: transfer.Plan) -> None:
        is_first_attempt = self._folder in self._were_settled
        try:
            try:
                marks.unsettle(self._involved, self._record)
                plan.save()
                for run in self._to_mark:
                    marks.mark(run, self._folder)
            except OSError as error:
                raise transfer.Refused({str(self._folder.path): f"it cannot be written: {error.strerror}"}) from error
            with announcements.announced(self._record, self._root):
                plan.write()
        except transfer.Refused as refusal:
            if is_first_attempt and not isinstance(refusal, transfer.Unfinished):
                self._forget()
            raise

    def _check(self, check: Callable[[Path], bool], landed: Landed) -> None:
        before = self._snapshot()
        landed.passed = False
        try:
            landed.passed = check(self._job.workspace)
        finally:  # A check that was interrupted has not passed.
            wrote = self._changed_since(before) if before else Changes()
            written = files_of(Changes.load(self._record) or Changes())
            beside = with_files(wrote, {path: file for path, file in files_of(wrote).items() if path not in written})
            landed.check_wrote = names_in(wrote if landed.passed else beside)
            if not landed.passed:
                self._put_back(landed)
        if landed.passed:
            self._record_rewrites()
        if self._folder.is_stored and not is_empty(beside):
            with suppress(OSError):  # The reply names them all the same.
                beside.save(marks.next_check(self._folder))

    def _snapshot(self) -> Path | None:
        """Only to name what the check writes, so a workspace that cannot be compared does without."""
        with suppress(OSError, Uncomparable):
            workspace, folder = self._job.workspace, self._job.scratch() / "snapshot"
            snapshot(workspace, folder, [own for own in own_folders() if not workspace.is_relative_to(own)])
            return folder
        return None

    def _changed_since(self, before: Path) -> Changes:
        """Live runs are told of these changes too, so that they do not take them for agy's."""
        with suppress(OSError, Uncomparable):
            changes = changes_since(before)
            changes.save(before)
            with announcements.announced(before, changes.root(self._job.workspace)):
                return changes
        return Changes()

    def _put_back(self, landed: Landed) -> None:
        written = Changes.load(self._record) or Changes()
        record = self._folder.path / f"put-back-{os.urandom(4).hex()}"
        if written.files:
            vault, folders = Vault(self._record), written.folders_before
            try:
                plan = transfer.plan(
                    written.files, vault, self._root, record, forwards=False, keep_folders=folders, overwrite=True
                )
                plan.save()
                with announcements.announced(record, self._root):
                    plan.write()
            except transfer.Refused as refusal:
                raise NotPutBack(refusal.obstacles) from refusal
            landed.set_aside = {shown(path, self._changes): copy for path, copy in plan.overwritten.items()}
        if not landed.set_aside:
            shutil.rmtree(record, ignore_errors=True)
        self._forget()

    def _record_rewrites(self) -> None:
        """What a formatter made of the applied files counts as applied, so that undo can reverse it."""
        written = Changes.load(self._record) or Changes()
        record = self._record.with_name(f"{int(self._record.name) + 1:04}")
        with suppress(OSError):  # Undo then names those files as in its way.
            vault = Vault(record)
            now = (
                FileChange(path, file.after, vault.capture(self._root, path))
                for path, file in files_of(written).items()
            )
            rewritten = [file for file in now if not same(file.before, file.after)]
            if rewritten:
                StoredChanges.of(Changes(rewritten), record, [self._record])
                return
        shutil.rmtree(record, ignore_errors=True)

    def _forget(self) -> None:
        """Drops the record of this `apply`, once none of its files is left in the workspace."""
        shutil.rmtree(self._record, ignore_errors=True)
        # Where an interrupted `undo` or an earlier `apply` left some of the work behind, the marks are still true.
        is_all_gone = not any(marks.landings_of(run) for run in self._to_mark)
        for run in self._to_mark if is_all_gone else self._were_unmarked:
            run.applied_mark.unlink(missing_ok=True)
        marks.settle(self._involved if is_all_gone else self._were_settled)


def _are_alike(one: Path, other: Path) -> bool:
    if one.is_file() and other.is_file():
        return filecmp.cmp(one, other, shallow=False)
    return not os.path.lexists(one) and not os.path.lexists(other)

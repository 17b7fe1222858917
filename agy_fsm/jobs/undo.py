"""`undo`: taking a job's changes out of the workspace, and naming all that it leaves changed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from ..files import make_folder, write_private
from ..store.folders import RunFolder
from ..workspace.changes import Changes, FileChange
from ..workspace.comparing import git_changes
from ..workspace.versions import Vault, Version, stamp_of, status_of
from ..workspace.writing import transfer
from . import announcements, marks
from .composition import files_of, same
from .description import shown
from .job import Job
from .stored import StoredChanges
from .tool_writes import is_scratch


@dataclass
class Undone:
    written: list[str]  # shown from the workspace
    can_be_reapplied: bool  # some of those are files of the patch
    still_changed: list[str]  # a few words on each
    git_commands: list[str]  # that would put git's state back, to be run at the job's root
    set_aside: Path | None  # holds what was replaced in ignored files, hooks and config


def undo(job: Job, partial: bool = False) -> Undone:
    """Raises `transfer.Refused`. With `partial`, a file that we could not store is no reason to."""
    stored, folder, root = job.in_workspace(), job.last.folder, job.root
    changes, record = stored.changes, folder.path / "undo"
    runs = [run.folder for run in job.applied()] if job.is_isolated else [folder]
    plan, passed_over = _plan(stored, root, record, partial)
    set_aside = _write(plan, changes, record, root, runs if job.is_isolated else []) if plan.paths else None
    if folder.is_stored:
        _forget_landings(runs)
        shutil.rmtree(record, ignore_errors=True)
        if not job.is_isolated:
            with suppress(OSError):  # A resume then goes by the files alone.
                marks.mark_undone(folder, (file.path for file in passed_over))

    git = git_changes.still_changed(root, changes.git)
    gone = [path for path in changes.removed_ignored_folders if not os.path.lexists(root / path)]
    still_changed = [
        *(_not_restored(file, why, job.last.job_changes) for file, why in passed_over.items()),
        *(f"{shown(path, changes)}/ was removed" for path in gone),
        *map(str, git),
        *_deleted_and_made_anew(job),
        *_beyond_the_patch(job),
        *_left_by_checks(job),
    ]
    commands = [change.restore for change in reversed(git) if change.restore]
    written = [shown(path, changes) for path in plan.paths]
    can_be_reapplied = not {file.path for file in changes.files}.isdisjoint(plan.paths)
    return Undone(written, can_be_reapplied, list(dict.fromkeys(still_changed)), commands, set_aside)


def _plan(
    stored: StoredChanges, root: Path, record: Path, partial: bool
) -> tuple[transfer.Plan, dict[FileChange, str]]:
    """Also gives the files that are passed over and not refused, since the user could never clear the way for them.

    Those are private files, which no patch shows; and files that we could not store, once the user has seen to them.
    """
    changes, vault = stored.changes, Vault(stored.folder)
    lost = [file for file in changes.files if file.lost]
    seen_to = [file for file in lost if _was_touched_since(file, root)]
    passable = {file.path: file for file in (*(lost if partial else seen_to), *changes.private)}

    def plan_without(passed_over: dict[FileChange, str]) -> transfer.Plan:
        files = [file for file in files_of(changes).values() if file not in passed_over]
        folders = changes.folders_before
        return transfer.plan(files, vault, root, record, forwards=False, keep_folders=folders, git_files=True)

    try:
        return plan_without({}), {}
    except transfer.Refused as refusal:
        passed_over = {passable[path]: why for path, why in refusal.obstacles.items() if path in passable}
        if not passed_over:
            raise
    for file in seen_to:
        if file.before and file in passed_over:
            passed_over[file] = f"changed since the run; being {file.lost}, it may or may not be as it was before"
    return plan_without(passed_over), passed_over


def _was_touched_since(file: FileChange, root: Path) -> bool:
    status = status_of(root, file.path)
    return (status and stamp_of(status)) != (file.after and file.after.stamp)


def _write(plan: transfer.Plan, changes: Changes, record: Path, root: Path, applied: list[RunFolder]) -> Path | None:
    """While it is under way the runs count as not applied, so that `prune` keeps their work."""
    were_settled = [run for run in applied if not marks.is_unsettled(run)]
    is_first_attempt = not record.exists()
    try:
        try:
            marks.unsettle(were_settled)
            plan.save()
            set_aside = _set_aside(changes.private, record)
        except OSError as error:
            raise transfer.Refused({str(record.parent): f"it cannot be written: {error.strerror}"}) from error
        with announcements.announced(record, root):
            plan.write()
    except transfer.Refused as refusal:
        if is_first_attempt and not isinstance(refusal, transfer.Unfinished):
            shutil.rmtree(record, ignore_errors=True)
            marks.settle(were_settled)
        raise
    return set_aside


def _set_aside(private: list[FileChange], record: Path) -> Path | None:
    """Keeps what the undo replaces in private files: it may be the user's, and `apply` will not bring it back."""
    undone, folder = files_of(Changes.load(record) or Changes()), record.with_name(f"set-aside-{os.urandom(4).hex()}")
    for file in private:
        if file.path in undone and (content := Vault(record).content(undone[file.path].before)):
            copy = folder / Path(file.path).relative_to(Path(file.path).anchor)
            write_private(make_folder(copy.parent) / copy.name, content.data)
    return folder if folder.exists() else None


def _forget_landings(runs: list[RunFolder]) -> None:
    for run in runs:  # The last one's landing may hold the others' changes, so its mark goes last.
        run.applied_mark.unlink(missing_ok=True)
    for landing in [landing for run in runs for landing in marks.landings_of(run)]:
        shutil.rmtree(landing, ignore_errors=True)
    marks.settle(runs)


def _not_restored(file: FileChange, why: str, stored: StoredChanges) -> str:
    if file.before and file.before.kept:
        why += f"; its old content is in {stored.folder / 'vault' / file.before.kept}"
    return f"{shown(file.path, stored.changes)} ({why})"


def _deleted_and_made_anew(job: Job) -> Iterator[str]:
    """A file that the user makes anew between turns is theirs and leaves the job, but may lack what the old one had."""
    final = files_of(job.last.job_changes.changes)
    earlier = [] if job.is_isolated else job.runs[: job.runs.index(job.last)]
    for run in takewhile(lambda run: not marks.is_undone(run.folder), reversed(earlier)):
        stored = run.job_changes
        for file in files_of(stored.changes).values():
            is_still_the_jobs = file.path in final and same(final[file.path].before, file.before)
            if file.after is None and not is_still_the_jobs and not _is_now(file.before, file.path, job):
                yield _not_restored(file, f"run {run.folder.run_id} deleted it, and it was made anew", stored)


def _beyond_the_patch(job: Job) -> Iterator[str]:
    findings = job.last.findings
    guarded = [job.root, *map(Path, job.last.posture.add_dirs)]
    outside = [path for path in findings.outside_writes if not is_scratch(Path(path), guarded)]
    ignored = () if job.is_isolated else findings.ignored_writes
    for path in (*ignored, *outside, *findings.original_writes):
        if os.path.lexists(path) or not os.path.isabs(path):
            yield f"{path} (agy wrote it where no patch reaches)"
    for path in findings.changed_late:
        yield f"{path}: it was written after the run had ended"


def _left_by_checks(job: Job) -> Iterator[str]:
    """What changed during an `apply --verify` in files that are not the job's. It may have been the user who wrote."""
    for record in (record for run in job.runs for record in marks.checks_of(run.folder)):
        changes = Changes.load(record) or Changes()
        for file in (*changes.files, *changes.ignored):
            if _is_now(file.after, file.path, job):
                yield f"{shown(file.path, changes)} (it changed during apply --verify)"
        yield from map(str, git_changes.still_changed(job.root, changes.git))


def _is_now(version: Version | None, path: str, job: Job) -> bool:
    return same(version, Vault(job.scratch()).capture(job.root, path))

"""`undo`: taking a job's changes out of the workspace, and naming all that it leaves changed."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..machine.findings import Findings
from ..store.folders import RunFolder
from ..workspace import git_changes, transfer
from ..workspace.changes import Changes, FileChange
from ..workspace.versions import Vault
from . import marks, own_writes
from .description import shown
from .job import Job
from .saved import Saved


@dataclass
class Undone:
    written: list[str]  # shown from the workspace
    still_changed: list[str]  # a few words on each
    git_commands: list[str]  # that would put git's state back
    root: Path  # where to run them


def undo(job: Job) -> Undone:
    """Raises `transfer.Refused`."""
    saved, folder = job.in_workspace(), job.last.folder
    changes, record = saved.changes, folder.path / "undo"
    root = changes.root(job.workspace)
    runs = [run.folder for run in job.applied()] if job.is_isolated else [folder]
    plan, passed_over = _plan(saved, root, record)
    if plan.pending:
        _write(plan, record, root, runs if job.is_isolated else [])
    if folder.is_stored:
        for run in runs:  # The last one's landing may hold the others' changes, so its mark goes last.
            run.applied_mark.unlink(missing_ok=True)
        for place in (record, *(landing for run in runs for landing in marks.landings_of(run))):
            shutil.rmtree(place, ignore_errors=True)
        marks.settle(runs)

    git = git_changes.still_changed(root, changes.git)
    still_changed = [
        *(_not_restored(file, why, job, changes) for file, why in passed_over.items()),
        *(f"{shown(gone, changes)}/ was removed" for gone in changes.removed_ignored_folders if _is_gone(root / gone)),
        *map(str, git),
        *_beyond_the_patch(job.last.findings, job.is_isolated),
    ]
    commands = [change.restore for change in reversed(git) if change.restore]
    return Undone([shown(path, changes) for path in plan.paths], still_changed, commands, root)


def _plan(saved: Saved, root: Path, record: Path) -> tuple[transfer.Plan, dict[FileChange, str]]:
    """No patch shows a private file, so the user could not clear one out of the way. It is passed over and named."""
    changes, private = saved.changes, {file.path: file for file in saved.changes.private}

    def plan_with(files: list[FileChange]) -> transfer.Plan:
        vault, folders = Vault(saved.folder), changes.folders_before
        files = [*changes.files, *files]
        return transfer.plan(files, vault, root, record, forwards=False, keep_folders=folders, git_files=True)

    try:
        return plan_with(changes.private), {}
    except transfer.Refused as refusal:
        passed_over = {private[path]: why for path, why in refusal.obstacles.items() if path in private}
        if not passed_over:
            raise
    return plan_with([file for file in changes.private if file not in passed_over]), passed_over


def _write(plan: transfer.Plan, record: Path, root: Path, applied: list[RunFolder]) -> None:
    """While it is under way the runs count as not applied, so that `prune` keeps their work."""
    were_settled = [run for run in applied if not marks.is_unsettled(run)]
    is_first_attempt = not record.exists()
    try:
        try:
            marks.unsettle(were_settled)
        except OSError as error:
            raise transfer.Refused({str(record.parent): f"it cannot be written: {error.strerror}"}) from error
        plan.save()
        with own_writes.announced(record, root):
            plan.write()
    except transfer.Refused as refusal:
        if is_first_attempt and not isinstance(refusal, transfer.Unfinished):
            shutil.rmtree(record, ignore_errors=True)
            marks.settle(were_settled)
        raise


def _not_restored(file: FileChange, why: str, job: Job, changes: Changes) -> str:
    words = f"{shown(file.path, changes)} ({why}"
    if file.before and file.before.kept:
        words += f"; its old content is in {job.last.job_changes().folder / 'vault' / file.before.kept}"
    return f"{words})"


def _is_gone(folder: Path) -> bool:
    return not os.path.lexists(folder)


def _beyond_the_patch(findings: Findings, is_isolated: bool) -> Iterator[str]:
    ignored = () if is_isolated else findings.ignored_writes
    for path in dict.fromkeys((*ignored, *findings.outside_writes, *findings.original_writes)):
        if os.path.lexists(path) or not os.path.isabs(path):
            yield f"{path} (agy wrote it where no patch reaches)"
    for path in findings.changed_late:
        yield f"{path}: it was written after the run had ended"

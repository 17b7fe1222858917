"""`diff`: the patch of a job. Any run of a job names the whole job."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...jobs.composition import files_of
from ...jobs.description import shown, why_not_in_patch
from ...jobs.ended_run import EndedRun
from ...jobs.job import Job, opened, paths_in
from ...jobs.secrets import secrets_of_job
from ...jobs.selection import selected
from ...jobs.stored import StoredChanges
from ...machine.job.places import JobPlace
from ...masking import MASK, mask_within
from ...problem import invalid
from ...store.runs import find_run
from ...text import bounded, counted, one_line
from ...workspace.changes import Changes, FileChange
from ..reply import Reply, verb

MOST_NOTICES = 30


@verb
def diff(run: str, turn: bool = False, paths: Sequence[str] = (), stat: bool = False, cwd: Path | None = None) -> Reply:
    """The job's patch; with `turn`, only what this one run changed; with `stat`, a line for each file in its place."""
    folder = find_run(run)
    with secrets_of_job(folder), opened(folder, up_to=folder if turn else None) as job:
        stored = EndedRun(folder).turn_changes if turn else job.changes()
        if paths:
            stored = _of_paths(job, stored, paths, cwd)
        changes, patch, states = stored.changes, stored.shown_patch, _states(job)
        files = mask_within([_described(file, changes, states) for file in changes.files])
        notices = bounded(mask_within([*_not_shown(files, changes)]), MOST_NOTICES)
        is_exact = patch == stored.patch
    keys = {"changed_files": len(files), "files": files, "job_state": job.state if job.last.launched else ""}
    if stat:
        return Reply(keys, body=_table(files, job.state).encode(errors="backslashreplace"), notices=notices)
    if not is_exact:
        notices.append(f"A secret is shown as {MASK}, so do not apply this text. `apply` writes the exact bytes.")
    if job.state is JobPlace.PARTLY_APPLIED:
        notices.append("Only some of these changes are in the workspace; `diff --stat` says which.")
    return Reply(keys | {"patch": patch.decode(errors="replace")}, body=patch, notices=notices)


def _of_paths(job: Job, stored: StoredChanges, given: Sequence[str], cwd: Path | None) -> StoredChanges:
    if job.state is JobPlace.DISCARDED:
        raise invalid("The job was discarded, so only its whole patch is left.", "Repeat this without the paths.")
    workspace = Path(job.last.posture.workspace).resolve()
    chosen = selected(given, files_of(stored.changes), stored, workspace, cwd, job.last.folder.run_id)
    part = stored.only(chosen).with_its_bytes().changes
    return StoredChanges.of(
        Changes(part.files, prefix=part.prefix, ignored=part.ignored), job.scratch(), [stored.folder]
    )


def _states(job: Job) -> dict[str, JobPlace]:
    """For each path; the later groups outrank the earlier ones."""
    memory, pieces = job.memory, job.pieces | job.memory.own(job.id)
    landed, waiting = paths_in(pieces & memory.landed), paths_in(pieces & memory.waiting)
    groups = {
        JobPlace.DISCARDED: paths_in(pieces & memory.dropped),
        JobPlace.UNAPPLIED: waiting,
        JobPlace.APPLIED: landed,
        JobPlace.PARTLY_APPLIED: landed & waiting,
        JobPlace.UNFINISHED: paths_in(memory.chosen if job.journal.is_in_use else memory.doubtful),
    }
    return {path: state for state, paths in groups.items() for path in paths}


def _described(file: FileChange, changes: Changes, states: dict[str, JobPlace]) -> dict[str, Any]:
    return {
        "path": shown(file.path, changes),
        "change": file.kind,
        "by": file.by,
        "not_in_patch": why_not_in_patch(file) or None,
        "added": file.added,
        "removed": file.removed,
        "state": states.get(file.path),
    }


def _not_shown(files: list[dict[str, Any]], changes: Changes) -> Iterator[str]:
    for file in files:
        if file["not_in_patch"]:
            yield f"{file['path']} was {file['change']}, but is not in the patch, being {file['not_in_patch']}."
    for ignored in changes.ignored:
        yield f"{shown(ignored.path, changes)} was {ignored.kind}, but git ignores it, so no patch shows it."
    for change in changes.git:
        yield f"Git's state changed, which no patch shows: {change}"


def _table(files: list[dict[str, Any]], state: JobPlace) -> str:
    rows = []
    for file in files:
        size = "binary" if file["added"] is None else f"+{file['added']} -{file['removed']}"
        details = ["not in the patch" if file["not_in_patch"] else size]
        if file["state"] not in (state, None):
            details.append(file["state"])
        rows.append(f"{file['change']:8} {one_line(file['path'])} | {', '.join(details)}\n")
    added, removed = (sum(file[side] or 0 for file in files) for side in ("added", "removed"))
    return "".join(rows) + f"{counted(len(files), 'file')} changed, +{added} -{removed}, job_state={state}\n"

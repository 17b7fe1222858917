"""Notes by which `apply` and `undo` tell a live run what they write, so that it is never taken for agy's work.

A note is left before the first file is written, and marked as finished after the last. The run may compare its
workspace at any moment in between, so it holds each file's note against what it finds.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from .. import files
from ..problem import Problem
from ..receipt.reader import header_of
from ..store import claims
from ..workspace.changes import Changes, FileChange
from ..workspace.versions import Vault, same
from .composition import chain, files_of, kept_names, with_files


@contextmanager
def announced(record: Path, root: Path) -> Iterator[None]:
    """Tells the live runs around `root` that the block makes the changes saved in `record`."""
    name = f"{time.time_ns()}-{os.urandom(2).hex()}"
    _leave_notes(name, record, root)
    try:
        yield
    finally:
        for note in _leave_notes(name, record, root):  # A run may have begun meanwhile.
            with suppress(OSError):
                (note / "finished").touch(0o600)


def notes_in(snapshot: Path) -> list[Path]:
    """Oldest first."""
    return sorted((snapshot / "notes").glob("*"))


def is_finished(note: Path) -> bool:
    return (note / "finished").exists()


def take_out(changes: Changes, root: Path, notes: Sequence[Path], vault: Vault) -> tuple[Changes, list[FileChange]]:
    """The changes without the writes in these notes, oldest first; and the files that the notes account for."""
    ours: dict[Path, list[FileChange]] = {}
    for note in notes:
        written = Changes.load(note) or Changes()
        vault.fetch(kept_names(written), [Vault(note)])
        for file in written.files:
            ours.setdefault(Path(file.path), []).append(file)
    if not ours:
        return changes, []
    whole = files_of(changes)
    rest = {path: _without(file, ours.get(root / path, []), vault) for path, file in whole.items()}
    accounted = {path for path, file in rest.items() if same(file.before, file.after)}
    git = [change for change in changes.git if change.path not in accounted]
    return replace(with_files(changes, rest), git=git), [whole[path] for path in whole if rest[path] != whole[path]]


def _leave_notes(name: str, record: Path, root: Path) -> list[Path]:
    notes = []
    for run in claims.live_runs():
        with suppress(OSError, Problem):  # It may have ended, or live in a home that we cannot write.
            workspace = Path(header_of(run).posture.workspace)
            if run.changes.is_dir() and (workspace.is_relative_to(root) or root.is_relative_to(workspace)):
                notes.append(_copy_note(record, root, run.changes / "notes" / name))
    return notes


def _copy_note(record: Path, root: Path, note: Path) -> Path:
    if Changes.load(note) is None:
        written = Changes.load(record) or Changes()
        Vault(files.make_folder(note)).fetch(kept_names(written), [Vault(record)])
        Changes([file._replace(path=str(root / file.path)) for file in files_of(written).values()]).save(note)
    return note


def _without(change: FileChange, writes: list[FileChange], vault: Vault) -> FileChange:
    """Joins what happened to the file before, between and after our writes."""
    rest, current = change._replace(after=change.before), change.before
    for write in writes:
        came_earlier = same(current, write.after)
        is_yet_to_come = write is writes[-1] and same(change.after, write.before)
        if not came_earlier and not is_yet_to_come:
            rest = chain(rest, change._replace(before=current, after=write.before), vault)
            current = write.after
    return chain(rest, change._replace(before=current), vault)

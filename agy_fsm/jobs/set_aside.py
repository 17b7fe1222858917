"""Keeping plain copies of what may be the user's, in a folder that a reply names."""

import os
from collections.abc import Callable, Container
from pathlib import Path

from ..files import make_folder, write_private
from ..workspace.changes import Changes, FileChange
from ..workspace.natures import Nature
from ..workspace.versions import Vault, Version
from .ignored_changes import all_in, losses


def copy_aside(folder: Path, path: str, version: Version | None, source: Path) -> Path:
    """Copies a file from the vault in `source`, and returns the copy's path. It replaces no other."""
    content, relative = Vault(source).content(version), Path(path).relative_to(Path(path).anchor)
    assert content
    while os.path.lexists(copy := folder / relative) or any(map(Path.is_file, copy.parents)):
        if copy.is_file() and copy.read_bytes() == content.data:
            return copy
        folder /= "later"
    write_private(make_folder(copy.parent) / copy.name, content.data)
    return copy


def perhaps_overwritten(by_others: Changes, turn: Changes, was_written: Callable[[str], bool]) -> list[FileChange]:
    """Files that seem removed by someone else, who may have renamed them before or after agy's tools wrote to them.

    Then agy has replaced content that is in no change of the job's, and that `undo` cannot bring back.
    """
    theirs, agys = ([*changes.files, *all_in(changes)] for changes in (by_others, turn))
    has_new_files = any(file.before is None and was_written(file.path) for file in agys)
    safe = {file.before.kept for file in agys if file.before}
    safe |= {file.after.kept for file in theirs if file.after}
    removed = (file for file in theirs if file.after is None and file.nature is Nature.DATA)
    kept = (file for file in removed if file.before and file.before.kept and file.before.kept not in safe)
    return [file for file in kept if has_new_files or was_written(file.path)]


def keep_what_was_destroyed(changes: Changes, source: Path, folder: Path, but: Container[str] = ()) -> list[str]:
    """For the writes of a check that no `undo` will reverse: the old content of each file. Returns their paths."""
    data = (file for file in losses(changes) if file.nature is Nature.DATA)
    files = [file for file in (*changes.files, *data) if file.before and file.before.kept and file.path not in but]
    for file in files:
        copy_aside(folder, file.path, file.before, source)
    return [file.path for file in files]

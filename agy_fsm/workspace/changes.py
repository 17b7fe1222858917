"""What a comparison found. It is saved in the snapshot's folder, and needs nothing of the user's repository."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ..files import write_private
from .versions import Version

# Who made a change. A comparison cannot tell, and says AGY; a job knows better.
AGY, CHECK, UNSURE = "agy", "check", "unsure"
_FILE_LISTS = ("files", "ignored", "git_files")


class FileChange(NamedTuple):
    """One file before and after. None stands for no file."""

    path: str  # from the root
    before: Version | None
    after: Version | None
    late: bool = False  # written after the run had ended; if it is gone, its folder was
    added: int | None = None  # lines; None unless it is text in the patch
    removed: int | None = None
    by: str = AGY
    withheld: bool = False  # holds content of an ignored file, so undo and apply move it but no patch shows it

    @property
    def kind(self) -> str:
        return "added" if self.before is None else "deleted" if self.after is None else "modified"

    @property
    def lost(self) -> str:
        """Why it is in no patch, and cannot be restored."""
        return next((version.lost for version in (self.before, self.after) if version and version.lost), "")


class GitChange(NamedTuple):
    """One piece of git's own state before and after, in words that are safe to show. Empty means absent."""

    kind: str  # repository, HEAD, branch, tag, ref, stash, index, worktree, config or hook
    what: str  # "branch main"; the same piece has the same name in every comparison
    before: str
    after: str
    restore: str = ""  # a command, to be run at the root, that brings `before` back
    path: str = ""  # for a hook or config, its entry in `Changes.git_files`
    late: bool = False
    elsewhere: bool = False  # a branch that another worktree has checked out, and probably moved
    repository: str = ""  # from the root: empty, or a nested one, ending in a slash
    note: str = ""  # such as the names of the settings that changed
    by: str = AGY

    def __str__(self) -> str:
        note = f" ({self.note})" if self.note else ""
        return f"{self.what}: {self.before or '(none)'} -> {self.after or '(none)'}{note}"


@dataclass
class Changes:
    """Paths start at the root: that of the workspace's repository, or the workspace itself if it has none."""

    files: list[FileChange] = field(default_factory=list)
    # The folders around the changed files that must stay on each side, even when empty.
    folders_before: list[str] = field(default_factory=list)
    folders_after: list[str] = field(default_factory=list)
    unseen_writes: list[str] = field(default_factory=list)
    prefix: str = ""  # the workspace's path from the root: empty, or ending in a slash
    ignored: list[FileChange] = field(default_factory=list)  # ignored files that were there before
    removed_ignored_folders: list[str] = field(default_factory=list)  # those that undo cannot bring back whole
    git_files: list[FileChange] = field(default_factory=list)  # hooks and config; absolute if outside the root
    git: list[GitChange] = field(default_factory=list)
    no_longer_ignored: list[str] = field(default_factory=list)  # a later turn's patch must not show them either

    @property
    def private(self) -> list[FileChange]:
        """What undo restores, although no patch shows it and apply does not write it."""
        return [*self.ignored, *self.git_files]

    def root(self, workspace: Path) -> Path:
        """The folder that the paths start at, given the workspace or its place in a copy."""
        depth = len(PurePosixPath(self.prefix).parts)
        return workspace.parents[depth - 1] if depth else workspace

    def versions(self) -> Iterator[Version]:
        for file in (*self.files, *self.private):
            yield from filter(None, (file.before, file.after))

    def save(self, folder: Path) -> None:
        write_private(folder / "changes.json", json.dumps(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> "Changes | None":
        if not (folder / "changes.json").exists():
            return None
        changes = cls(**json.loads((folder / "changes.json").read_text()))
        for name in _FILE_LISTS:
            setattr(changes, name, [_file_change(*row) for row in getattr(changes, name)])
        changes.git = [GitChange(*row) for row in changes.git]
        return changes


def patch_file(folder: Path) -> Path:
    return folder / "changes.patch"


def _file_change(path: str, before: Any, after: Any, *rest: Any) -> FileChange:
    return FileChange(path, before and Version(*before), after and Version(*after), *rest)

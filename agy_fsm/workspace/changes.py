"""What a comparison found. It is saved in the snapshot's folder, and needs nothing of the user's repository."""

import json
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..codec import decode
from ..files import write_private
from .natures import Nature
from .versions import TOO_LARGE, Version

# Who made a change. A comparison cannot tell, and says AGY; a job knows better.
AGY, CHECK, UNSURE = "agy", "check", "unsure"
AUTHOR_NAMES = {AGY: "agy", CHECK: "the check", UNSURE: "a command or someone else"}


class FileChange(NamedTuple):
    """One file before and after. None stands for no file."""

    path: str  # from the root; absolute if it lies outside
    before: Version | None
    after: Version | None
    late: bool = False  # written after the run had ended; if it is gone, its folder was
    added: int | None = None  # lines; None unless it is text in the patch
    removed: int | None = None
    by: str = AGY
    withheld: bool = False  # a copy of a secret file, so undo and apply move it but no patch shows it
    # These are for a file that git does not watch.
    nature: Nature = Nature.DATA
    within: str = ""  # the ignored folder, or the link's target, under which it is summed up
    more: int = 0  # how many others of its kind and nature in that folder it stands for
    respelt: bool = False  # new, with the name of a removed one in another case, so it may be in that one's way

    @property
    def is_restorable(self) -> bool:
        """Of an ignored file: whether we have its old bytes, and undo should bring them back."""
        if self.before is None:
            return self.respelt
        return bool(self.before.kept) and (self.nature is Nature.DATA or self.after is None)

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
    ignored: list[FileChange] = field(default_factory=list)  # ignored files, and those behind links, that undo restores
    unkept: list[FileChange] = field(default_factory=list)  # the others: new ones, and those that we have no copy of
    not_looked_at: dict[str, str] = field(default_factory=dict)  # folders, and why
    git_files: list[FileChange] = field(default_factory=list)  # hooks and config; absolute if outside the root
    git: list[GitChange] = field(default_factory=list)
    no_longer_ignored: list[str] = field(default_factory=list)  # a later turn's patch must not show them either
    presumed_others: list[str] = field(default_factory=list)  # left out of the job on the strength of their names alone

    @property
    def private(self) -> list[FileChange]:
        """What undo restores, although no patch shows it and apply does not write it."""
        return [*self.ignored, *self.git_files]

    def root(self, workspace: Path) -> Path:
        """The folder that the paths start at, given the workspace or its place in a copy."""
        depth = len(PurePosixPath(self.prefix).parts)
        return workspace.parents[depth - 1] if depth else workspace

    def versions(self) -> Iterator[Version]:
        for file in (*self.files, *self.private, *self.unkept):
            yield from filter(None, (file.before, file.after))

    def save(self, folder: Path) -> None:
        write_private(folder / "changes.json", json.dumps(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> "Changes | None":
        if not (folder / "changes.json").exists():
            return None
        record = json.loads((folder / "changes.json").read_bytes())
        changes: Changes = decode(cls, record)
        # The second release knew a large ignored folder only as a whole.
        changes.unkept += map(_removed_whole, record.get("removed_ignored_folders", ()))
        return changes


def patch_file(folder: Path) -> Path:
    return folder / "changes.patch"


def _removed_whole(folder: str) -> FileChange:
    return FileChange(f"{folder}/", Version(stat.S_IFDIR, lost=TOO_LARGE), None)

"""Undo and apply: working out what each file must become, recording that, and only then writing it."""

import errno
import os
import stat
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from ...files import is_folder
from ...paths import Spellings, is_link, real, real_entry, unlimited
from ..changes import FileChange
from ..git import Uncomparable
from ..versions import Content, Vault, git_mode, owner_of, parents, read, status_of
from . import drafts
from .merge import MARKED, has_markers, three_way
from .replace import (
    READ_ONLY_FOLDER,
    SAME_NAME,
    Edit,
    Refused,
    Unfinished,
    describe_saves,
    explained,
    nearest_folder,
    same,
    write_all,
)
from .transfer_record import TransferRecord

__all__ = ["IN_THE_WAY", "Mergeable", "Plan", "Refused", "Unfinished", "plan"]

IN_THE_WAY = "later edits are in the way"
UNRESOLVED = "the conflict markers of an earlier apply are in the way"
_CLOCK_LAG = 0.02  # seconds by which the clock that dates files may trail ours


def plan(
    files: Sequence[FileChange],
    vault: Vault,
    root: Path,
    record: Path,
    *,
    forwards: bool,
    earlier: Path | None = None,
    keep_folders: Collection[str] = (),
    merge: bool = False,
    overwrite: bool = False,
    git_files: bool = False,
) -> "Plan":
    """Works out how to make these changes below `root`, or to reverse them. Raises `Refused` with every obstacle.

    `record` is a folder for what is written, and `earlier` is that of an attempt that was stopped. A later edit to
    other lines is kept. One that conflicts is an obstacle, unless `merge` asks for conflict markers. With `overwrite`,
    every later edit gives way, and is kept in the record. Only with `git_files` may a path lie in a git directory.
    """
    root = unlimited(real(root))
    obstacles = {file.path: "it lies outside the workspace's files" for file in files if _is_outside(file, git_files)}
    if obstacles:
        raise Refused(obstacles)
    with explained("."):
        caught = drafts.clear_away(root, (file.path for file in files))
    if set_aside := {path: place for path, place in caught.items() if place != root / path}:
        raise Refused(describe_saves(root, set_aside))

    def attempt(merge: bool) -> tuple[Plan, dict[str, str]]:
        found: dict[str, str] = {}
        with explained(str(record)):
            planned = Plan(root, files, TransferRecord(record, earlier), keep_folders)
        for file in files:
            try:
                with explained(file.path):
                    planned.add(file, vault, forwards, merge, overwrite)
            except Refused as refusal:
                found |= refusal.obstacles
        with explained("."):
            return planned, dict(planned.obstacles_to_writing()) | found

    planned, obstacles = attempt(merge)
    if not obstacles:
        return planned
    may_merge = forwards and not merge and set(obstacles.values()) == {IN_THE_WAY}
    raise (Mergeable if may_merge and not attempt(merge=True)[1] else Refused)(obstacles)


class Mergeable(Refused):
    """With `merge`, nothing would be in the way."""


class Plan:
    """What each file is and what it must become. Call `save`, and then `write`."""

    def __init__(
        self, root: Path, files: Sequence[FileChange], record: TransferRecord, keep_folders: Collection[str]
    ) -> None:
        self._root, self._record, self._keep_folders = root, record, set(keep_folders)
        self._changes = {file.path: file for file in files}
        self._spellings = Spellings(root)
        self._edits: dict[str, Edit] = {}
        self._is_saved = False
        self._keeps_modes: dict[Path, bool] = {}
        self.overwritten: list[str] = []  # the paths whose later edits give way

    @property
    def pending(self) -> list[str]:
        """The paths that are still to be written."""
        return sorted(path for path, edit in self._edits.items() if not edit.is_made)

    @property
    def paths(self) -> list[str]:
        """The paths that this transfer changes, with those that an earlier attempt at it wrote."""
        return sorted({*self.pending, *self._record.files})

    @property
    def conflicts(self) -> dict[str, str]:
        """For each path that could not be merged cleanly, what happened to it."""
        return self._record.conflicts

    def save(self) -> None:
        """Records the plan, so that a full store is a refusal before any file is written."""
        record, pending = self._record, self.pending
        if record.folders_before is None:
            around = {folder for path in self._edits for folder in (path, *parents(path))}
            record.folders_before = {folder for folder in around if is_folder(self._root / folder)}
        with explained(str(record.folder)):
            for path in pending:
                record.add(self._changes[path], self._edits[path], self._owner(path))
            record.save(sorted(self._keep_folders))
        self._is_saved = True

    def outwait_caches(self) -> None:
        """Python and other tools take a file for unchanged if its size and the second of its date are the same."""
        alike = (path for path, (now, new, _) in self._edits.items() if now and new and _differ_at_one_size(now, new))
        seconds = [int(status.st_mtime) for path in alike if (status := status_of(self._root, path))]
        now = time.time() - _CLOCK_LAG
        if any(int(now) <= second <= now + 1 for second in seconds):
            time.sleep(int(now + _CLOCK_LAG) + 1 - now)

    def write(self, is_stopped: Callable[[], object] = bool) -> None:
        """Writes every file, or raises `Refused`."""
        if not self._is_saved:
            self.save()
        write_all(self._root, self._edits, self._keep_folders, is_stopped)

    def add(self, change: FileChange, vault: Vault, forwards: bool, merge: bool, overwrite: bool) -> None:
        """Plans one file, or raises `Refused`."""
        path = change.path
        source, target = (change.before, change.after) if forwards else (change.after, change.before)
        if change.lost:
            if target is not None or (os.path.lexists(self._root / path) and self._is_its_own(path)):
                raise Refused({path: _why_by_hand(change.lost, must_go=target is None)})
            return
        now = self._now(path)
        try:
            old, new = vault.content(source), vault.content(target)
        except FileNotFoundError as error:
            raise Refused({path: "our copy of it is missing from the store"}) from error
        written = self._record.written(path)
        if forwards and now and old and self._lead_to_one_place(path, now, old):
            old = now
        if not same(now, new):
            old, new, written = (self._as_on_this_disk(path, each, now) for each in (old, new, written))
        if same(now, new) or (path in self._record.files and same(now, written)):
            new = now
        elif change.late:
            raise Refused({path: "it was written after the run had ended"})
        elif not overwrite:
            if now and not old and (other := self._spellings.of(path)) != path:
                raise Refused({path: SAME_NAME.format(other)})
            new = self._merged(path, now, old, new, merge)
        elif now and not same(now, old):
            self.overwritten.append(path)
        self._edits[path] = Edit(now, new, None if forwards else self._former_owner(change))

    def obstacles_to_writing(self) -> Iterator[tuple[str, str]]:
        """What stands where a file must go, and what the system would not let us change."""
        for path in self.pending:
            now, new, _ = self._edits[path]
            if new:
                yield from ((blocker, IN_THE_WAY) for blocker in self._neighbours(path) if self._stays(blocker))
            if new and (other := self._spellings.of(path)) != path and other in self._edits and self._stays(other):
                yield path, SAME_NAME.format(other)
            if not os.access(nearest_folder(self._root, path), os.W_OK):
                yield path, READ_ONLY_FOLDER
            elif os.name == "nt" and now and new and not now.mode & stat.S_IWUSR:
                yield path, "it is read-only"

    def _merged(
        self, path: str, now: Content | None, old: Content | None, new: Content | None, allow_conflict: bool
    ) -> Content | None:
        try:
            content, conflict = three_way(now, old, new, self._record.scratch)
        except Uncomparable as error:
            raise Refused({path: f"its later edits cannot be merged: {error}"}) from error
        if conflict == MARKED and has_markers(now):  # Markers within markers would help nobody.
            if path in self.conflicts:
                return now
            raise Refused({path: UNRESOLVED})
        if conflict and not allow_conflict:
            raise Refused({path: IN_THE_WAY})
        self.conflicts.pop(path, None)
        if conflict:
            self.conflicts[path] = conflict
        return content

    def _as_on_this_disk(self, path: str, content: Content | None, now: Content | None) -> Content | None:
        """A mode that the disk cannot keep is no difference."""
        if not (content and now and stat.S_ISREG(content.mode) and stat.S_ISREG(now.mode)):
            return content
        folder = (self._root / path).parent
        if git_mode(content.mode) == git_mode(now.mode):
            return content
        if not os.access(folder, os.W_OK):
            raise Refused({path: READ_ONLY_FOLDER})
        if folder not in self._keeps_modes:
            self._keeps_modes[folder] = drafts.keeps_modes(folder, path)
        return content if self._keeps_modes[folder] else content._replace(mode=now.mode)

    def _lead_to_one_place(self, path: str, *links: Content) -> bool:
        """An isolated copy has a relative link where the original has an absolute one into itself."""
        folder = (self._root / path).parent
        places = {real_entry(folder / os.fsdecode(link.data)) for link in links if stat.S_ISLNK(link.mode)}
        return len(places) == 1 and all(stat.S_ISLNK(link.mode) for link in links)

    def _former_owner(self, change: FileChange) -> drafts.Owner | None:
        """Whose the file was before the change, unless it has been given to someone else since."""
        if not (change.before and change.before.owner):
            return None
        if self._owner(change.path) not in ("", change.after and change.after.owner):
            return None
        user, group = change.before.owner.split(":")
        return int(user), int(group)

    def _owner(self, path: str) -> str:
        status = status_of(self._root, path)
        return owner_of(status) if status else ""

    def _neighbours(self, path: str) -> Iterator[str]:
        """The paths that cannot be files while this one is: those above it, and those below it."""
        path = self._spellings.of(path)
        yield from parents(path)
        if is_folder(self._root / path):
            yield from (
                f"{path}/{inner.relative_to(self._root / path).as_posix()}" for inner in (self._root / path).rglob("*")
            )

    def _stays(self, path: str) -> bool:
        """Whether a file or a link will be there once everything is written."""
        if path in self._edits:
            return bool(self._edits[path].new)
        place = self._root / path
        return bool(self._status(path)) or (os.path.isdir(place) and is_link(os.lstat(place)))

    def _now(self, path: str) -> Content | None:
        status = self._status(path) if self._is_its_own(path) else None
        return read(self._root / path, status) if status else None

    def _status(self, path: str) -> os.stat_result | None:
        """For a moment, FUSE still shows a removed file under other spellings of its name, but cannot open it."""
        if (status := status_of(self._root, path)) and stat.S_ISREG(status.st_mode):
            try:
                open(self._root / path, "rb").close()
            except OSError as error:
                return None if error.errno == errno.ENOENT else status
        return status

    def _is_its_own(self, path: str) -> bool:
        """Where case does not count, `a` is also found as `A`. If both are among the changes, it is only one's."""
        listed = self._spellings.of(path)
        return listed == path or listed not in self._changes


def _why_by_hand(lost: str, must_go: bool) -> str:
    if must_go:
        return f"it is {lost}, so we could not bring it back, and only you may remove it"
    return f"it cannot be restored, being {lost}"


def _is_outside(file: FileChange, git_files: bool) -> bool:
    parts = {part.lower() for part in Path(file.path).parts}
    return ".." in parts or (not git_files and (bool(Path(file.path).anchor) or ".git" in parts))


def _differ_at_one_size(now: Content, new: Content) -> bool:
    return len(now.data) == len(new.data) and now.data != new.data

"""Undo and apply: working out what each file must become, without touching any."""

import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..files import is_linkless
from .changes import FileChange
from .comparison import compare
from .git import git
from .versions import Content, Vault, git_mode, parents, read, status_of
from .writing import write_all

_IN_THE_WAY = "later edits are in the way"


class Refused(Exception):
    """Nothing was changed."""

    def __init__(self, obstacles: dict[str, str]) -> None:
        self.obstacles = obstacles  # for each path, why


def apply(stores: Sequence[Path], target: Path) -> list[str]:
    """Makes the changes of these runs, oldest first. Returns the paths written, or raises `Refused`."""
    return _transfer(stores, target, forwards=True)


def undo(stores: Sequence[Path], target: Path) -> list[str]:
    return _transfer(stores[::-1], target, forwards=False)


def _transfer(stores: Sequence[Path], target: Path, forwards: bool) -> list[str]:
    plan = _Plan(target)
    folders: set[str] = set()
    for store in stores:
        changes = compare(store)
        folders.update(changes.folders_after if forwards else changes.folders_before)
        for change in changes.files:
            plan.add(change, Vault(store), forwards)
    plan.check_room()
    if plan.obstacles:
        raise Refused(plan.obstacles)
    write_all(target, plan.contents, folders)
    return sorted(plan.contents)


class _Plan:
    def __init__(self, target: Path) -> None:
        self._target = target
        self.contents: dict[str, Content | None] = {}
        self.obstacles: dict[str, str] = {}

    def add(self, change: FileChange, vault: Vault, forwards: bool) -> None:
        path = change.path
        old, new = (change.before, change.after) if forwards else (change.after, change.before)
        if os.path.isabs(path) or {"..", ".git"} & {part.lower() for part in Path(path).parts}:
            self.obstacles[path] = "it lies outside the workspace's files"
        elif change.lost:
            if new is not None or os.path.lexists(self._target / path):
                self.obstacles[path] = f"it cannot be restored, being {change.lost}"
        else:
            self._move(path, vault.content(old), vault.content(new), change.late)

    def check_room(self) -> None:
        """A file cannot be put where a folder stays, or below something that is no folder."""
        for path in (path for path, content in self.contents.items() if content):
            blockers = [parent for parent in parents(path) if self._now(parent)]
            place = self._target / path
            if place.is_dir() and is_linkless(place):
                inside = (found.relative_to(self._target).as_posix() for found in place.rglob("*"))
                blockers += [inner for inner in inside if self._now(inner)]
            self.obstacles |= dict.fromkeys(blockers, _IN_THE_WAY)

    def _move(self, path: str, old: Content | None, new: Content | None, late: bool) -> None:
        now = self._now(path)
        if _same(now, new):
            return
        if late:
            self.obstacles[path] = "it was written after the run had ended"
        elif now and old and new and (merged := _merge(now, old, new)):
            if merged != now:
                self.contents[path] = merged
        elif _same(now, old):
            self.contents[path] = new
        else:
            self.obstacles[path] = _IN_THE_WAY

    def _now(self, path: str) -> Content | None:
        if path in self.contents:
            return self.contents[path]
        status = status_of(self._target, path)
        return status and read(self._target / path, status)


def _same(one: Content | None, other: Content | None) -> bool:
    return other is None if one is None else one.same_as(other)


def _merge(now: Content, old: Content, new: Content) -> Content | None:
    """Keeps later edits to other lines, and a later change of permissions. None for a conflict."""
    if "120000" in (git_mode(content.mode) for content in (now, old, new)):
        return None
    flipped = stat.S_IMODE(old.mode ^ new.mode)
    mode = now.mode & ~flipped | new.mode & flipped
    if now.data in (old.data, new.data) or old.data == new.data:
        return Content(mode, new.data if now.data == old.data else now.data)
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in (("now", now), ("old", old), ("new", new)):
            Path(scratch, name).write_bytes(content.data)
        done = git("merge-file", "--stdout", "now", "old", "new", cwd=Path(scratch), accept=range(256))
    return None if done.returncode else Content(mode, done.stdout)

"""The files of one repository, held against its baseline."""

import os
import posixpath
import stat
from array import array
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...files import is_folder
from ...paths import Spellings
from ..changes import FileChange
from ..private_git import outermost
from ..versions import (
    LARGEST_KEPT,
    TOO_LARGE,
    Content,
    Vault,
    Version,
    git_mode,
    lies_in,
    reserved_name,
    same,
    stamp_of,
    status_of,
)
from .backdating import perhaps_backdated
from .git_index import newly_tracked
from .snapshot import Baseline

_CONVERTED = "stored by git in a converted form"


class _Tracked(NamedTuple):
    """A file of the index, as it was at the start."""

    mode: int
    blob: str
    size: int  # on disk
    reserved_at: int | None


class FileComparison:
    """The paths that it gives start at `root`, and those that it works with at the baseline's folder."""

    def __init__(self, baseline: Baseline, root: Path, vault: Vault, since_ns: int) -> None:
        self.baseline, self._root, self._vault = baseline, root, vault
        self._hidden = set(baseline.hidden)
        self._is_there = is_folder(baseline.folder)
        # Git needs a folder to run in, even to read the frozen index.
        self._git = (
            baseline.git
            if self._is_there
            else replace(baseline.git, root=baseline.git.git_dir, folder=baseline.git.git_dir)
        )
        self.unlisted: dict[str, str] = {}  # the folders that git could not open, and why
        self._dirty, self._untracked, self._created, self._ignored = self._survey()
        suspects = perhaps_backdated(baseline.folder, self._taken_for_clean, since_ns)
        self._dirty |= {path: self._tracked[path].blob for path in suspects}
        self._respelt = self._renames_of_case()
        watched = (now for path, now in self._respelt.items() if path not in self._hidden)
        self._old = {*baseline.irregular, *(baseline.spelt or {}).values(), *watched}
        hidden = {*self._hidden, *(self._respelt[path] for path in self._hidden & self._respelt.keys())}
        self._new = {path for path in self._untracked if path not in self._old and not lies_in(path, hidden)}

    def new_files(self) -> list[str]:
        return [self.baseline.prefix + path for path in self._new]

    def new_repositories(self) -> list[str]:
        """As prefixes."""
        unlisted = [path for path in self.baseline.without_git if os.path.lexists(self.baseline.folder / path / ".git")]
        return [self.baseline.prefix + path for path in dict.fromkeys([*self._created, *unlisted])]

    def ignored_now(self) -> list[str]:
        """Git does not tell what a new repository ignores, so such a one is given whole."""
        created = (path.rstrip("/") for path in self._created)
        known_as = {now: _in_folder_of(path, now) for path, now in self._respelt.items()}
        return [self.baseline.prefix + known_as.get(path, path) for path in (*outermost(self._ignored), *created)]

    def ignored_and_renamed(self) -> list[str]:
        """The old names of ignored paths whose own case has changed. They are gone, although the disk finds them."""
        renamed = (path for path, now in self._respelt.items() if path != _in_folder_of(path, now))
        return [self.baseline.prefix + path for path in renamed if path in self._hidden]

    def no_longer_ignored(self, kept: Callable[[], Container[str]]) -> list[str]:
        """Those of the kept ignored files that a rule no longer ignores, or that have been added to the index."""
        added = newly_tracked(self._git, self.baseline.state.repository) if self.baseline.state else []
        paths = (self.baseline.prefix + path for path in {*self._untracked, *added} if lies_in(path, self._hidden))
        return [path for path in paths if path in kept()]

    def changed_files(self, without: set[str]) -> list[FileChange]:
        """Leaves out new files in the folders `without`."""
        baseline, dirty = self.baseline, self._dirty
        touched = dict.fromkeys([*dirty, *self._respelt])
        were_clean = [path for path in touched if path not in baseline.irregular and not lies_in(path, self._hidden)]
        new = [path for path in self._new if not lies_in(baseline.prefix + path, without)]
        versions = {path: self._clean(path) for path in were_clean} | dict.fromkeys(new) | baseline.irregular
        suspects = [FileChange(path, old, self._now(path, old, dirty.get(path, ""))) for path, old in versions.items()]
        changes = _differing(self._with_blobs_fetched(_differing(suspects)))
        changes = self._under_the_disks_names(changes)
        changes = [change._replace(path=baseline.prefix + change.path) for change in changes]
        if not self._is_there and (stand_in := self._vault.capture(self._root, baseline.prefix.rstrip("/"))):
            changes.append(FileChange(baseline.prefix.rstrip("/"), None, stand_in))
        return changes

    def sees(self, path: str) -> bool:
        """Whether a write to this file would be among `changed_files`."""
        if not path.startswith(self.baseline.prefix):
            return False
        inner = path.removeprefix(self.baseline.prefix)
        return inner in self._new or inner in self._old or inner in self._tracked

    def _survey(self) -> tuple[dict[str, str], list[str], list[str], list[str]]:
        """The dirty files with their blob ids, the untracked files, the new repositories, and the ignored paths."""
        if not self._is_there:
            self._listing = self._git.listing()
            return self._listing.blobs_by_path(), [], [], []
        with ThreadPoolExecutor() as pool:
            listed, ignored = pool.submit(self._git.survey), pool.submit(self._git.ignored_with_holders)
            dirty = self._git.dirty()
        # Git does not list a repository that has taken the place of a tracked file.
        replacing = [f"{path}/" for path in dirty if os.path.lexists(self.baseline.folder / path / ".git")]
        self._listing, untracked, unlisted = listed.result()
        self.unlisted = {self.baseline.prefix + path: why for path, why in unlisted.items()}
        found = [*untracked, *replacing]
        files: list[str] = []
        created: list[str] = []
        while True:
            files += [path for path in found if not path.endswith("/")]
            repositories = [path for path in found if path.endswith("/") and not lies_in(path[:-1], self._hidden)]
            if not (repositories := [path for path in repositories if path not in created]):
                return dirty, files, created, ignored.result()
            created += repositories
            found = self._git.untracked_inside(repositories)

    @cached_property
    def _tracked(self) -> dict[str, _Tracked]:
        listing, numbers = self._listing, array("q", self.baseline.modes_and_sizes.read_bytes())
        tracked, position = {}, self.baseline.tracked_at
        rows = zip(listing.paths(), listing.blob_ids(), numbers[::2], numbers[1::2], strict=True)
        for path, blob, mode, size in rows:
            reserved_at = position if stat.S_ISREG(mode) else None
            tracked[os.fsdecode(path)] = _Tracked(mode, blob.decode(), size, reserved_at)
            if reserved_at is not None:
                position = reserved_at + size
        return tracked

    def _taken_for_clean(self) -> list[str]:
        return [path for path, file in self._tracked.items() if stat.S_ISREG(file.mode) and path not in self._dirty]

    def _clean(self, path: str) -> Version:
        return Version(self._tracked[path].mode, blob=self._tracked[path].blob)

    def _renames_of_case(self) -> dict[str, str]:
        """The old paths that the disk now spells otherwise, with its spelling. Git still finds them, and sees none."""
        baseline = self.baseline
        if baseline.spelt is None or not self._is_there:
            return {}
        known = {*self._tracked, *baseline.irregular, *self._hidden}
        now = Spellings(baseline.folder).differing(known)
        changed = (path for path in {*now, *baseline.spelt} if now.get(path) != baseline.spelt.get(path))
        return {path: now.get(path, path) for path in sorted(changed) if os.path.lexists(baseline.folder / path)}

    def _under_the_disks_names(self, changes: list[FileChange]) -> list[FileChange]:
        """A rename of case is a removal and an addition, as on any other disk. Two names of one file count once."""
        spelt, folder = self.baseline.spelt or {}, self.baseline.folder
        by_path = {spelt.get(change.path, change.path): change for change in changes}
        found = {path: change._replace(path=path) for path, change in by_path.items()}
        for path, now in self._respelt.items():
            if not lies_in(path, self._hidden) and (after := self._vault.capture(folder, now)):
                found[now] = FileChange(now, None, after)
        return list(found.values())

    def _now(self, path: str, before: Version | None, blob: str) -> Version | None:
        """`before` itself, where the file is known to be as it was."""
        name = (self.baseline.spelt or {}).get(path, path)
        if not self._is_there or path in self._respelt or (status := status_of(self.baseline.folder, name)) is None:
            return None
        if before and before.lost and stamp_of(status) == before.stamp:
            return before
        after = self._vault.capture(self.baseline.folder, name, blob)
        if before and after and after.blob and not before.stamp:  # A clean file that was only touched, perhaps.
            same_size = status.st_size == self._tracked[path].size
            if same_size and git_mode(before.mode) == git_mode(after.mode):
                return before
        if after and after.blob and not same(before, after):  # The repository may be gone, but the file is at hand.
            return self._vault.capture(self.baseline.folder, name)
        return after

    def _with_blobs_fetched(self, changes: list[FileChange]) -> Iterator[FileChange]:
        """Copies the old bytes from the reserve, or else from the repository, which may drop them later."""
        wanted = {change.path: self._tracked[change.path] for change in changes if change.before and change.before.blob}
        small = [path for path, file in wanted.items() if file.reserved_at is None and file.size <= LARGEST_KEPT]
        blobs = self._git.blobs(wanted[path].blob for path in small) if small else {}
        converted = self._git.converted(small) if small else set()
        vault = self._vault.with_fresh_room()

        def fetched(path: str, version: Version) -> Version:
            _, _, size, reserved_at = wanted[path]
            if reserved_at is not None:
                return vault.settled(Version(version.mode, reserved_name(reserved_at, size)))
            if (data := blobs.get(version.blob)) is None:
                return Version(version.mode, lost=TOO_LARGE if size > LARGEST_KEPT else "no longer in the repository")
            if not version.stamp:  # We took the index's word for it, and did not read the file.
                # If git only dropped carriage returns, the size tells whether every line had one.
                data = data if len(data) == size else data.replace(b"\n", b"\r\n")
                if len(data) != size or path in converted:
                    return Version(version.mode, lost=_CONVERTED)
            return vault.keep(Content(version.mode, data))

        for change in changes:
            if change.before and change.path in wanted:
                yield change._replace(before=fetched(change.path, change.before)._replace(owner=change.before.owner))
            else:
                yield change


def _differing(changes: Iterable[FileChange]) -> list[FileChange]:
    return [change for change in changes if not same(change.before, change.after)]


def _in_folder_of(old: str, new: str) -> str:
    """A folder whose case changes takes its ignored files along, so of those only a new name of their own counts."""
    return posixpath.join(posixpath.dirname(old), posixpath.basename(new))

"""Changing many files so that each is whole at every instant, and a file that is saved meanwhile is never lost.

Every draft is written first, so a full disk changes nothing. The rest is renames, each checked before and after,
and all reversed if one fails. After a kill some files are old and some new, and writing again finishes the job.

Where case does not count, a rename of case alone is a removal and then an addition, like any other rename.
"""

import errno
import os
import stat
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ...files import is_linkless
from ...paths import Spellings, folded, is_real_folder
from ..versions import Content, parents
from . import drafts
from .renames import move_to_free_name, respell, swap_in

SAVED_MEANWHILE = "it was saved meanwhile"
STOPPED = "the command was stopped"
READ_ONLY_FOLDER = "its folder is read-only"
SAME_NAME = "this disk cannot tell its name from {}"
_MOUNT = "it is a mount point, or a folder that must go is one"
_REASONS = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EROFS: "its file system is read-only",
    errno.EBUSY: _MOUNT,
    errno.EXDEV: _MOUNT,
    errno.EACCES: "it or its folder is protected, or in use",
    errno.EPERM: "it or its folder is protected, or in use",
    errno.ENOSYS: "its file system cannot hold such a file",
    errno.EEXIST: SAVED_MEANWHILE,
    errno.ENOENT: "it or its folder was removed meanwhile",
    errno.ENOTEMPTY: "a folder that is not empty is in the way",
}


class Refused(Exception):
    """The files were left as they were."""

    def __init__(self, obstacles: dict[str, str]) -> None:
        super().__init__("; ".join(f"{path}: {why}" for path, why in obstacles.items()))
        self.obstacles = obstacles  # for each path, why


class Unfinished(Refused):
    """Some files were written. Repeating the command finishes the job, once the obstacles are gone."""


class Edit(NamedTuple):
    """What a file is, and what it must become. None stands for no file."""

    now: Content | None
    new: Content | None
    owner: drafts.Owner | None = None  # By default it keeps its owner, or takes its folder's.

    @property
    def is_made(self) -> bool:
        return same(self.now, self.new)


def same(one: Content | None, other: Content | None) -> bool:
    return other is None if one is None else one.same_as(other)


def write_all(
    root: Path, edits: Mapping[str, Edit], keep_folders: Container[str], is_stopped: Callable[[], object] = bool
) -> None:
    """Makes every edit, or raises `Refused`. A folder that only a removed file needed goes too, unless it is kept."""
    removed = [path for path, edit in edits.items() if not edit.new]
    files_to_be = {folded(path) for path, edit in edits.items() if edit.new}
    left = {_with_own_case(folder) for path in removed for folder in parents(path)}
    spellings = Spellings(root)
    steps = [_Step(root, path, edit, files_to_be, left, spellings) for path, edit in edits.items() if not edit.is_made]
    steps.sort(key=lambda step: step.edit.new is not None)  # Removals make room, so they come first.
    try:
        for step in steps:
            with explained(step.path):
                step.draft()
        for step in steps:
            if is_stopped():
                raise Refused({step.path: STOPPED})
            with explained(step.path):
                step.take()
    except BaseException as cause:
        _roll_back(root, steps, cause)
        raise
    with explained(".", Unfinished):
        caught = drafts.clear_away(root, edits)
        for path in removed:
            _tidy(root, path, keep_folders)
    if caught:  # A program had the displaced file open, and wrote to it after our check.
        raise Unfinished(describe_saves(root, caught))


@contextmanager
def explained(path: str, refusal: type[Refused] = Refused) -> Iterator[None]:
    """Turns an error of the system into a refusal that names the path, in plain words."""
    try:
        yield
    except OSError as error:
        raise refusal({path: _REASONS.get(error.errno or 0) or error.strerror or str(error)}) from error


def describe_saves(root: Path, caught: Mapping[str, Path]) -> dict[str, str]:
    return {
        path: SAVED_MEANWHILE if place == root / path else f"it was saved twice meanwhile; the other save is {place}"
        for path, place in caught.items()
    }


def nearest_folder(root: Path, path: str, files_to_be: Container[str] = ()) -> Path:
    """The innermost folder above the path that exists and stays. A rename from there crosses no mount.

    The names in `files_to_be` are folded.
    """
    folder = root
    for parent in reversed(list(parents(path))):
        if folded(parent) in files_to_be or not is_real_folder(root / parent):
            break
        folder = root / parent
    return folder


class _Step:
    """One file's edit. `take_back` goes by what is on the disk, so it is right wherever `take` was interrupted."""

    def __init__(
        self, root: Path, path: str, edit: Edit, files_to_be: Container[str], left: Container[str], disk: Spellings
    ) -> None:
        """`left` has the folders from which files are removed."""
        self.path, self.edit = path, edit
        self._root, self._place = root, root / (disk.of(path) if edit.now else path)
        # A folder that its files leave for another spelling of its name has been renamed. Outermost first.
        folders = [] if edit.now else [(folder, disk.of(folder)) for folder in reversed(list(parents(path)))]
        self._renamed_folders = {new: old for new, old in folders if old != new and _with_own_case(old) in left}
        self._hidden = nearest_folder(root, path, files_to_be) / drafts.hidden_name(path, edit.now, edit.new)
        self._begun = self.is_taken = self.was_saved_since = False
        self._made_folders: list[Path] = []
        self._removed_folders: list[tuple[Path, os.stat_result]] = []

    def draft(self) -> None:
        now, new, owner = self.edit
        if new:
            owner = owner or drafts.owner_at(self._place if now else self._hidden.parent)
            drafts.write_draft(self._hidden, new, owner, replaces=self._place if now else None)
            # A disk that keeps no modes has given it its own.
            self.edit = self.edit._replace(new=new._replace(mode=os.lstat(self._hidden).st_mode))

    def take(self) -> None:
        now, new, _ = self.edit
        if not is_linkless(self._place.parent) or (now and drafts.content_at(self._place) != now):
            raise Refused({self.path: SAVED_MEANWHILE})
        self._begun = True
        if now is None:
            self._make_room()
            if os.path.lexists(self._place) and (other := Spellings(self._root).of(self.path)) != self.path:
                raise Refused({self.path: SAME_NAME.format(other)})
            move_to_free_name(self._hidden, self._place)
        elif not same(drafts.content_at(self._displace(replaced=new is not None)), now):
            raise Refused({self.path: SAVED_MEANWHILE})
        self.is_taken = True

    def take_back(self) -> None:
        if not self._begun:
            return
        now, new, _ = self.edit
        hidden = [file for file in (self._hidden, drafts.twin(self._hidden)) if os.path.lexists(file)]
        if same(drafts.content_at(self._place), new):
            if now is None:
                # While the draft has no name but its own, what is there is someone else's, however like it.
                if not hidden or os.lstat(hidden[0]).st_nlink > 1:
                    os.rename(self._place, drafts.twin(self._hidden))
            elif hidden and new is None:
                move_to_free_name(hidden[0], self._place)
            elif len(hidden) == 1:
                swap_in(hidden[0], self._place, drafts.twin(hidden[0]))
        elif self.is_taken and new:
            self.was_saved_since = not same(drafts.content_at(self._place), now)
        for folder in reversed(self._made_folders):
            with suppress(OSError):  # Someone has put a file in it.
                os.rmdir(folder)
        for name in reversed(self._renamed_folders.values()):
            respell(self._root / name, drafts.spare_for_folder(self._root, name))
        for folder, status in reversed(self._removed_folders):
            if not os.path.lexists(folder):
                os.mkdir(folder, stat.S_IMODE(status.st_mode))
                drafts.give_to((status.st_uid, status.st_gid), folder)

    def _displace(self, replaced: bool) -> Path:
        """Takes the file out of its place, and returns where it is now."""
        if replaced:
            return swap_in(self._hidden, self._place, drafts.twin(self._hidden))
        os.rename(self._place, self._hidden)
        return self._hidden

    def _make_room(self) -> None:
        """Makes the folders above a new file, and removes the empty ones that have its name."""
        for name in self._renamed_folders:
            respell(self._root / name, drafts.spare_for_folder(self._root, name))
        for folder in (self._root / parent for parent in reversed(list(parents(self.path)))):
            if not is_real_folder(folder):
                self._made_folders.append(folder)
                drafts.make_owned_folder(folder, self._hidden)
        if is_real_folder(self._place):
            for name, _, _ in os.walk(self._place, topdown=False):
                self._removed_folders.append((Path(name), os.lstat(name)))
                os.rmdir(name)


def _with_own_case(folder: str) -> str:
    """Only its last name counts as it is spelt, since the folders above it may have been renamed already."""
    above, _, name = folder.rpartition("/")
    return f"{folded(above)}/{name}"


def _roll_back(root: Path, steps: list[_Step], cause: BaseException) -> None:
    obstacles = dict(cause.obstacles) if isinstance(cause, Refused) else {}
    try:
        for step in reversed(steps):
            with explained(step.path):
                step.take_back()
        with explained("."):
            saves = describe_saves(root, drafts.clear_away(root, (step.path for step in steps)))
        obstacles |= saves
        # A save on top of our write has our change in it, so that file is not as it was.
        if kept := [step.path for step in steps if step.was_saved_since or (step.is_taken and step.path in saves)]:
            raise Refused(dict.fromkeys(kept, SAVED_MEANWHILE))
    except Refused as second_fault:
        if isinstance(cause, Exception):
            raise Unfinished(second_fault.obstacles | obstacles) from cause
    if isinstance(cause, Refused):
        cause.obstacles = obstacles


def _tidy(root: Path, removed: str, keep_folders: Container[str]) -> None:
    """Removes the folders that only the removed file needed, and brings back one that it had replaced."""
    if not is_linkless((root / removed).parent) or os.path.isabs(removed) or ".git" in removed.split("/"):
        return  # A link now stands for one of its folders, or they are git's.
    if removed in keep_folders and (root / removed).parent.is_dir() and not os.path.lexists(root / removed):
        place = root / removed
        drafts.make_owned_folder(place, place.with_name(drafts.hidden_name(removed, None, None)))
    for parent in parents(removed):
        if parent in keep_folders:
            break
        with suppress(OSError):  # It is not empty, or gone already.
            os.rmdir(root / parent)

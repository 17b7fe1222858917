"""The git directories of a copy: all that the original's hold, but for the objects, which are borrowed, and the hooks.

Each lies where it does in the original. One from outside the root, as a linked worktree has, lies beside the copy.
On disk, the files by which git finds its way between them lead only to the copy. A view, in which the copy has the
original's paths, shows other files in their place.
"""

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...files import is_linkless, make_folder, write_private
from ...workspace.git import Repository, git
from ...workspace.private_git import mirror
from ..view.mounts import outermost
from .git_config import NO_PUSH, NO_UPLOAD, Setting, Settings, portable, without_credentials, write_config
from .git_index import OVERLOOK_CHANGE_TIME, Copied, fit_index

LARGEST_COPIED = 64 * 1024**2  # of a folder that a tool keeps in the git directory, as LFS does
_STATE = ("refs", "logs", "reftable", "rebase-merge", "rebase-apply")  # copied whatever their size
_SET_UP_APART = ("objects", "hooks", "modules", "worktrees", "config", "config.worktree", "commondir", "gitdir")
_ALTERNATES = "objects/info/alternates"
_RETRIES = 2
# LFS would install these again when it first filters a file, and that would count as agy's change.
_LFS_HOOK = re.compile(rb'#!/bin/sh\ncommand -v git-lfs .*\ngit lfs [\w-]+ "\$@"\n?')


class GitInView(NamedTuple):
    """By the absolute paths at which they are seen."""

    replaced: dict[Path, Path]  # the copies of the git directories that lie outside the root
    shown: dict[str, Path]  # what can only be read
    lent: list[str]  # the original's own, under a private layer


class GitDirs:
    """Those of the `repositories` in the folder `root`, whose copy is `copy`."""

    def __init__(self, repositories: Sequence[Repository], root: Path, copy: Path) -> None:
        self._repositories, self._root, self._copy = repositories, root, copy
        self._beside = copy.with_name("git")
        submodules = (folder for each in repositories for folder in _submodules_of(each.git_dir))
        self._common_dirs = sorted({*(each.common_dir for each in repositories), *submodules})
        every = [*self._common_dirs, *(each.git_dir for each in repositories)]
        self._outside = outermost(folder for folder in every if not self._holds(folder))

    def copy(self, files: Mapping[str, Copied]) -> float:
        """Called once the working trees have been copied. Returns the time before which no turn may begin."""
        ready_at = [0.0]
        for common in self._common_dirs:
            self._copy_common(common)
            for git_dir in _linked_to(common):
                self._copy_linked(git_dir, common)
        for repository in self._repositories:
            top, git_dir = self._place(repository.root), self._place(repository.git_dir)
            if git_dir != top / ".git":
                inside = repository.git_dir.is_relative_to(self._root)
                _write_path(top / ".git", Path(os.path.relpath(git_dir, top)) if inside else git_dir, "gitdir: ")
            if (git_dir / "index").is_file():
                _join_split_index(repository, git_dir)
                ready_at.append(fit_index(git_dir / "index", repository.object_format, top, repository.root, files))
        return max(ready_at)

    def ready_again(self) -> float:
        """For a later turn, since agy's git has written the indexes meanwhile. Returns what `copy` does."""
        ready_at = [0.0]
        for repository in self._repositories:
            index = self._place(repository.git_dir) / "index"
            if index.is_file() and is_linkless(index):
                ready_at.append(fit_index(index, repository.object_format, self._place(repository.root)))
        return max(ready_at)

    def in_view(self, writable: Sequence[Path]) -> GitInView:
        """What a view needs besides the copy at the root's path. The folders `writable` must stay so."""
        replaced = {folder: self._place(folder) for folder in self._outside if _is_real(self._place(folder))}
        shown: dict[Path, Path] = {}
        large = []
        for common in (common for common in self._common_dirs if _is_real(self._place(common))):
            shown |= self._borrowed(common, seen_at=common)
            large += _too_large_in(common)
            for git_dir in _linked_to(common):
                shown |= self._true_worktree(git_dir, writable)
        for repository in self._repositories:
            dot_git = repository.root / ".git"
            if any(map(repository.git_dir.is_relative_to, replaced)):
                shown |= self._pointer(dot_git, repository.git_dir, "gitdir: ")
            if dot_git != repository.common_dir:  # Release 0.2.0 gave each working tree a git directory of its own.
                shown |= self._borrowed(repository.common_dir, seen_at=dot_git)
        lent = [str(folder) for folder in large if is_linkless(folder) and is_linkless(self._place(folder))]
        return GitInView(replaced, {str(path): source for path, source in shown.items()}, lent)

    def _place(self, path: Path) -> Path:
        """Where a path of the original lies in the copy."""
        if self._holds(path):
            return self._copy / path.relative_to(self._root)
        folder = next(folder for folder in self._outside if path.is_relative_to(folder))
        return self._beside / _name_for(folder) / folder.name / path.relative_to(folder)

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self._root)

    def _copy_common(self, common: Path) -> None:
        place = self._place(common)
        _copy_state(common, place)
        for name in ("objects/info", "objects/pack", "refs"):
            make_folder(place / name)
        _write_path(place / _ALTERNATES, common / "objects")
        for hook in common.glob("hooks/p*"):
            with suppress(OSError):
                if hook.is_file() and _LFS_HOOK.fullmatch(hook.read_bytes()):
                    shutil.copy2(hook, make_folder(place / "hooks"))
        # An include may depend on the worktree or its branch, so the one that is copied is asked.
        user = next((each.git_dir for each in self._repositories if each.common_dir == common), common)
        settings = Settings(user)
        ours = [OVERLOOK_CHANGE_TIME, *NO_PUSH, *([NO_UPLOAD] if (common / "lfs").is_dir() else [])]
        write_config(place / "config", [*self._carried(settings.of("local"), user), *ours])
        if lost := settings.lost_at(place):
            write_config(place / "config", [*self._carried(lost + settings.of("local"), user), *ours])
        self._copy_own_settings(common)

    def _copy_linked(self, git_dir: Path, common: Path) -> None:
        """Git may remove or repair the folder that `gitdir` names. For a worktree that is not copied, it is a dummy."""
        place = self._place(git_dir)
        _copy_state(git_dir, place)
        _write_path(place / "commondir", Path(os.path.relpath(self._place(common), place)))
        self._copy_own_settings(git_dir)
        if (top := self._top_of(git_dir)) is not None:
            _write_path(place / "gitdir", self._place(top) / ".git")
        elif (top := _worktree_of(git_dir)) is not None:
            dummy = self._beside / _name_for(git_dir) / top.name / ".git"
            _write_path(place / "gitdir", dummy)
            if (top / ".git").exists():
                _write_path(make_folder(dummy.parent) / ".git", place, "gitdir: ")

    def _copy_own_settings(self, git_dir: Path) -> None:
        if (git_dir / "config.worktree").is_file():
            settings = self._carried(Settings(git_dir).of("worktree"), git_dir)
            write_config(self._place(git_dir) / "config.worktree", settings)

    def _carried(self, settings: list[Setting], git_dir: Path) -> Iterator[Setting]:
        """Sees to the settings that hold paths."""
        top = self._top_of(git_dir)
        for key, value in portable(settings, top or git_dir):
            if key == "core.worktree":  # Git does without it, by the place of the `.git` file.
                named = Path(os.path.normpath(git_dir / (value or "")))
                if self._holds(git_dir) and self._holds(named):
                    yield Setting(key, Path(os.path.relpath(named, git_dir)).as_posix())
            elif top and value and key.endswith("file") and self._is_left_behind(top, value):
                yield Setting(key, os.path.normpath(top / value))
            else:
                yield Setting(key, value)

    def _is_left_behind(self, top: Path, name: str) -> bool:
        return os.path.isfile(top / name) and not os.path.isfile(self._place(top) / name)

    def _top_of(self, git_dir: Path) -> Path | None:
        return next((each.root for each in self._repositories if each.git_dir == git_dir), None)

    def _borrowed(self, common: Path, seen_at: Path) -> dict[Path, Path]:
        """The copy names the original's objects by their path, and in the view it has taken that path itself."""
        place, alternates = self._place(seen_at), seen_at / _ALTERNATES
        stores = {f"borrowed-objects-{number}": store for number, store in enumerate(_object_stores(common))}
        if not (os.path.isfile(place / _ALTERNATES) and all(is_linkless(place / n) for n in (_ALTERNATES, *stores))):
            return {}
        write_private(self._stand_in(alternates), [f"../{name}\n" for name in stores])
        return {alternates: self._stand_in(alternates)} | {seen_at / name: store for name, store in stores.items()}

    def _true_worktree(self, git_dir: Path, writable: Sequence[Path]) -> dict[Path, Path]:
        """Gives a linked worktree its own path back, if git cannot then harm it."""
        if (top := _worktree_of(git_dir)) is None:
            return {}
        is_exposed = top.is_dir() and not self._holds(top)
        if is_exposed and any(top.is_relative_to(folder) or folder.is_relative_to(top) for folder in writable):
            return {}
        pointer = self._pointer(git_dir / "gitdir", top / ".git")
        return pointer | {top: top} if pointer and is_exposed else pointer

    def _pointer(self, file: Path, path: Path, label: str = "") -> dict[Path, Path]:
        if not (self._place(file).is_file() and is_linkless(self._place(file))):
            return {}
        _write_path(self._stand_in(file), path, label)
        return {file: self._stand_in(file)}

    def _stand_in(self, file: Path) -> Path:
        return make_folder(self._beside / "in-view") / _name_for(file)


def _submodules_of(git_dir: Path) -> Iterator[Path]:
    """Their git directories, whether they are checked out or not. A submodule's name may hold slashes."""
    for folder, children, files in os.walk(git_dir / "modules"):
        if "HEAD" in files and "objects" in children:
            children.clear()
            yield from (Path(folder), *_submodules_of(Path(folder)))


def _linked_to(common: Path) -> list[Path]:
    return [head.parent for head in common.glob("worktrees/*/HEAD")]


def _worktree_of(git_dir: Path) -> Path | None:
    named = _paths_in(git_dir / "gitdir", git_dir)
    return named[0].parent if named else None


def _object_stores(common: Path) -> list[Path]:
    """Its own, and those that it borrows from in turn."""
    stores = [Path(os.path.realpath(common / "objects"))]
    for store in stores:
        stores += [path for path in _paths_in(store / "info/alternates", store) if path.is_dir() and path not in stores]
    return stores


def _copy_state(git_dir: Path, place: Path) -> None:
    """Starts again if a file goes meanwhile, since git may have packed its refs into one that we have passed."""
    left_out = {*_SET_UP_APART, *_holding_worktrees(git_dir), *(folder.name for folder in _too_large_in(git_dir))}
    for _ in range(_RETRIES):
        with suppress(FileNotFoundError):
            return _copy_folder(git_dir, place, but=left_out)
    return _copy_folder(git_dir, place, but=left_out)


def _copy_folder(source: Path, place: Path, but: set[str], within: tuple[Path, ...] = ()) -> None:
    """Follows links, since git would write through them to the original. Folders go first: loose refs, then packed."""
    if (real := source.resolve()) in within:
        return
    make_folder(place)
    with os.scandir(source) as found:
        entries = [entry for entry in found if entry.name not in but and not entry.name.endswith((".lock", "gc.pid"))]
    for entry in sorted(entries, key=lambda entry: not entry.is_dir()):
        with suppress(PermissionError):  # Then git cannot read it in the original either.
            if entry.is_symlink() and (target := os.readlink(entry)).startswith("refs/"):  # An old kind of HEAD.
                write_private(place / entry.name, os.fsencode(f"ref: {target}\n"))
            elif entry.is_dir():
                _copy_folder(Path(entry), place / entry.name, set(), (*within, real))
            elif entry.is_file() and (entry.name == "FETCH_HEAD" or _is_log(real, within)):
                text = without_credentials(os.fsdecode(Path(entry).read_bytes()))  # `git pull URL` leaves one here.
                write_private(place / entry.name, os.fsencode(text))
            elif entry.is_file():
                (place / entry.name).unlink(missing_ok=True)
                shutil.copy2(entry, place / entry.name)


def _is_log(folder: Path, within: tuple[Path, ...]) -> bool:
    return bool(within) and (*within, folder)[1].name == "logs"


def _holding_worktrees(git_dir: Path) -> set[str]:
    """The names in it under which worktrees lie, as they often do in a bare repository."""
    tops = filter(None, map(_worktree_of, _linked_to(git_dir)))
    return {top.relative_to(git_dir).parts[0] for top in tops if git_dir in top.parents}


def _too_large_in(git_dir: Path) -> list[Path]:
    gits_own = {*_STATE, *_SET_UP_APART, *_holding_worktrees(git_dir)}
    return [each for each in git_dir.iterdir() if each.name not in gits_own and _is_too_large(each)]


def _is_too_large(folder: Path) -> bool:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size += os.path.getsize(os.path.join(parent, name))
        if size > LARGEST_COPIED:
            return True
    return False


def _join_split_index(repository: Repository, place: Path) -> None:
    """The shared half of a split index is known by its checksum, so its entries could not be renewed."""
    if any(place.glob("sharedindex.*")):
        with tempfile.TemporaryDirectory(dir=place) as scratch:
            mirror(repository, Path(scratch))
            places = (f"--git-dir={scratch}", f"--work-tree={repository.root}")
            git(*places, "update-index", "--no-split-index", cwd=repository.root)
            os.replace(Path(scratch, "index"), place / "index")


def _paths_in(file: Path, base: Path) -> list[Path]:
    lines = os.fsdecode(file.read_bytes()).splitlines() if file.is_file() else []
    return [Path(os.path.realpath(base / line)) for line in lines if line]


def _write_path(file: Path, path: Path, label: str = "") -> None:
    write_private(file, os.fsencode(f"{label}{path.as_posix()}\n"))


def _name_for(path: Path) -> str:
    return f"{zlib.crc32(os.fsencode(path)):08x}"


def _is_real(path: Path) -> bool:
    """agy may have removed it, or put a link there."""
    return path.exists() and is_linkless(path)

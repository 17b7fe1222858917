"""A private copy of a workspace's repository and those in it, with uncommitted work, but without ignored files."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...files import SLICE, is_linkless, read_small
from ...frozen import Frozen
from ...paths import is_link, reachable, real_entry, typed, unlimited
from ...workspace.checkouts import Checkout, checkouts
from ...workspace.git import Repository, Uncomparable, locate, make_git_dir
from ...workspace.private_git import without_holders
from ...workspace.versions import lies_in, relative_to
from .git_dirs import GitDirs


class WorkingTree(Frozen):
    """The workspace's repository or plain folder, or one nested in it. Paths start at the outermost root."""

    prefix: str  # empty, or ending in a slash
    repository: Repository | None
    files: list[str]
    folders: list[str]  # those that git lists, such as a submodule that is not checked out
    ignored: list[str]  # a folder that is ignored whole is one entry


class Original(Frozen):
    """What an isolated run is given a copy of."""

    root: Path
    parts: list[WorkingTree]
    ours: set[str]  # our own files in it, which stay out of the copy

    @property
    def repositories(self) -> list[Repository]:
        return [part.repository for part in self.parts if part.repository]

    @property
    def git_dirs(self) -> list[Path]:
        return [folder for repository in self.repositories for folder in (repository.git_dir, repository.common_dir)]

    def git_dirs_in(self, copy: Path) -> GitDirs:
        return GitDirs(self.repositories, self.root, copy)


def survey(workspace: Path, scratch: Path, exclude: Sequence[Path] = ()) -> Original:
    """Lists what is to be copied, working in a temporary folder under `scratch`. Raises `Uncomparable`."""
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as git_dirs:
            found = _checkouts_of(workspace, Path(git_dirs), exclude)
        root = found[0].folder
        ours = relative_to(root, exclude)
        return Original(root, [_working_tree(checkout, root, ours) for checkout in found], ours)
    except OSError as error:
        raise Uncomparable(f"the copy failed: {error}") from error


def copy_to(original: Original, destination: Path, workspace: Path) -> Path:
    """Returns the workspace's place in the copy. Raises `Uncomparable`."""
    place = destination / workspace.relative_to(original.root)
    try:
        place.mkdir(parents=True, exist_ok=True)
        for part in original.parts:
            for folder in {*part.folders, *(path.rpartition("/")[0] for path in part.files)}:
                (unlimited(destination) / folder).mkdir(parents=True, exist_ok=True)
            for path in part.files:
                with suppress(FileNotFoundError):  # The user has removed it since.
                    _copy_file(f"{original.root}/{path}", f"{destination}/{path}", original.root)
            # Or git would take the copy for part of a repository around our store.
            if part.repository is None and not part.prefix:
                make_git_dir(destination / part.prefix / ".git")
        original.git_dirs_in(destination).copy()
    except OSError as error:
        raise Uncomparable(f"the copy failed: {error}") from error
    return place


def copy_file(root: Path, destination: Path, path: str) -> None:
    (unlimited(destination) / path).parent.mkdir(parents=True, exist_ok=True)
    _copy_file(f"{root}/{path}", f"{destination}/{path}", root)


def _copy_file(source: str, copy: str, root: Path) -> None:
    source, copy = reachable(source), reachable(copy)
    status = os.lstat(source)
    if stat.S_ISREG(status.st_mode) and status.st_size <= SLICE and os.name == "posix":
        _copy_small_file(source, copy, status)
    elif is_link(status):
        _copy_link(source, copy, status, root)
    else:
        shutil.copy2(source, copy, follow_symlinks=False)


def _copy_link(source: str, copy: str, status: os.stat_result, root: Path) -> None:
    """One that names a place in the original by its absolute path is made to lead to that place in the copy."""
    if os.path.isabs(target := os.readlink(source)):
        places = (place for place in (Path(typed(target)), real_entry(typed(target))) if place.is_relative_to(root))
        target = next((os.path.relpath(place, os.path.dirname(typed(source))) for place in places), target)
    if stat.S_ISLNK(status.st_mode):
        os.symlink(target, copy, target_is_directory=os.path.isdir(source))
        shutil.copystat(source, copy, follow_symlinks=False)
    elif os.path.isdir(source):  # npm and pnpm link packages by junctions, since a link takes a privilege.
        folder = os.path.normpath(os.path.join(os.path.dirname(copy), typed(target)))
        os.makedirs(folder, exist_ok=True)  # It must exist, and may be copied only later.
        _make_junction(folder, copy)


def _make_junction(folder: str, name: str) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(folder, os.path.normpath(name))


def _copy_small_file(source: str, copy: str, status: os.stat_result) -> None:
    """Most files are small, and for those `shutil.copy2` spends more on its checks than on the copy."""
    data, descriptor = read_small(source), os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        os.chmod(descriptor, stat.S_IMODE(status.st_mode))
        os.utime(descriptor, ns=(status.st_atime_ns, status.st_mtime_ns))
    finally:
        os.close(descriptor)


def _checkouts_of(workspace: Path, git_dirs: Path, exclude: Sequence[Path]) -> list[Checkout]:
    """A folder of a repository for dotfiles is walked as a nested one would be, and so is copied as a plain folder."""
    around = locate(workspace)
    return list(checkouts(workspace, git_dirs, exclude, prefix="./" if around and around.holds_home else ""))


def _working_tree(checkout: Checkout, root: Path, ours: set[str]) -> WorkingTree:
    prefix = "".join(f"{name}/" for name in checkout.folder.relative_to(root).parts)

    def from_root(paths: Iterable[str]) -> list[str]:
        every = {prefix + path.rstrip("/") for path in paths}
        return sorted(path for path in every if not (ours and lies_in(path, ours)))

    # One that holds only ignored files comes with those, or not at all.
    empty = (path for path in checkout.untracked_folders if _is_empty(checkout.folder / path))
    listed = from_root([*map(os.fsdecode, checkout.listing.paths()), *checkout.untracked, *empty])
    ignored = from_root(without_holders(checkout.ignored))
    return WorkingTree(prefix, checkout.repository, *_files_and_folders(root, listed), ignored)


def _is_empty(folder: Path) -> bool:
    return next(os.walk(folder), ())[1:] == ([], [])


def _files_and_folders(root: Path, paths: list[str]) -> tuple[list[str], list[str]]:
    """Leaves out what is missing, lies behind a link, or is of another kind."""
    is_reached = cache(lambda folder: is_linkless(root / folder))
    files, folders = [], []
    for path in (path for path in paths if is_reached(path.rpartition("/")[0])):
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = os.lstat(reachable(f"{root}/{path}")).st_mode
            if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                files.append(path)
            elif stat.S_ISDIR(mode) and is_reached(path):
                folders.append(path)
    return files, folders

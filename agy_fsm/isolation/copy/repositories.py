"""A private copy of a workspace's repository and those in it, with uncommitted work, but without ignored files."""

import os
import stat
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...files import is_linkless
from ...frozen import Frozen
from ...paths import Spellings, ignores_case, reachable, unlimited
from ...workspace.checkouts import Checkout, checkouts
from ...workspace.git import Repository, Uncomparable, locate, make_git_dir
from ...workspace.private_git import without_holders
from ...workspace.versions import lies_in, relative_to
from .file_copies import copy_files
from .git_dirs import GitDirs
from .git_index import Copied


class WorkingTree(Frozen):
    """The workspace's repository or plain folder, or one nested in it. Paths start at the outermost root."""

    prefix: str  # empty, or ending in a slash
    repository: Repository | None
    files: list[str]
    links: list[str]  # among those
    folders: list[str]  # the empty ones, and those that git lists, such as a submodule that is not checked out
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


class Made(NamedTuple):
    place: Path  # of the workspace in the copy
    ready_at: float  # the time from which git notices every write there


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


def copy_to(original: Original, destination: Path, workspace: Path) -> Made:
    """Raises `Uncomparable`."""
    place = destination / workspace.relative_to(original.root)
    copied: dict[str, Copied] = {}
    try:
        place.mkdir(parents=True, exist_ok=True)
        # Where case counts, git would miss a file that is not spelt as in its index.
        disk = Spellings(original.root) if ignores_case(original.root) and ignores_case(destination) else None
        for part in original.parts:
            files, folders = _spelt(part.files, disk), _spelt(part.folders, disk)
            for folder in {*folders, *(path.rpartition("/")[0] for path in files)}:
                (unlimited(destination) / folder).mkdir(parents=True, exist_ok=True)
            algorithm = part.repository.object_format if part.repository else ""
            copied.update(copy_files(original.root, destination, files, algorithm))
            # Or git would take the copy for part of a repository around our store.
            if part.repository is None and not part.prefix:
                make_git_dir(destination / part.prefix / ".git")
        return Made(place, original.git_dirs_in(destination).copy(copied))
    except OSError as error:
        raise Uncomparable(f"the copy failed: {error}") from error


def _spelt(paths: list[str], disk: Spellings | None) -> list[str]:
    spelt = disk.differing(paths) if disk else {}
    return list(dict.fromkeys(spelt.get(path, path) for path in paths))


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
    empty = (path for path in checkout.bare_folders() if _is_empty(checkout.folder / path))
    listed = from_root([*map(os.fsdecode, checkout.listing.paths()), *checkout.untracked, *empty])
    ignored = from_root(without_holders(checkout.ignored))
    return WorkingTree(prefix, checkout.repository, *_by_kind(root, listed), ignored)


def _is_empty(folder: Path) -> bool:
    return next(os.walk(folder), ())[1:] == ([], [])


def _by_kind(root: Path, paths: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Files, links and folders. Leaves out what is missing, lies behind a link, or is of another kind."""
    is_reached = cache(lambda folder: is_linkless(root / folder))
    files_in = cache(lambda folder: _regular_files_in(root / folder))
    files, links, folders = [], [], []
    for path in paths:
        folder, _, name = path.rpartition("/")
        if not is_reached(folder):
            continue
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = stat.S_IFREG if name in files_in(folder) else os.lstat(reachable(f"{root}/{path}")).st_mode
            if stat.S_ISLNK(mode):
                links.append(path)
            if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                files.append(path)
            elif stat.S_ISDIR(mode) and is_reached(path):
                folders.append(path)
    return files, links, folders


def _regular_files_in(folder: Path) -> set[str]:
    """One listing spares a look at each."""
    with suppress(OSError), os.scandir(unlimited(folder)) as entries:
        return {entry.name for entry in entries if entry.is_file(follow_symlinks=False)}
    return set()

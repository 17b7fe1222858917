"""Where a folder's repository keeps its files, found without starting git."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple


class GitFolders(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path  # differs in a linked worktree

    def controls(self) -> Iterator[Path]:
        """The files and folders that decide which programs git runs, whether they exist or not."""
        if (self.root / ".git").is_file():
            yield self.root / ".git"
        yield from (self.git_dir / "commondir", self.git_dir / "config.worktree")
        yield from self.common_dir.glob("worktrees/*/config.worktree")
        yield from _hooks_and_config(self.common_dir)


def repository_around(folder: Path) -> GitFolders | None:
    for root in (folder, *folder.parents):
        git_dir = _named_in(root / ".git", "gitdir: ") or Path(os.path.realpath(root / ".git"))
        if os.path.isfile(git_dir / "HEAD"):
            return GitFolders(root, git_dir, _named_in(git_dir / "commondir") or git_dir)
    return None


def reach_of(exposed: Iterable[Path]) -> Iterator[Path]:
    """The folders, and their repositories whole, since `git reset --hard` in a subfolder changes all of one."""
    home = Path(os.path.realpath(Path.home()))
    for folder in exposed:
        yield folder
        if repository := repository_around(folder):
            yield from (repository.git_dir, repository.common_dir)
            if not home.is_relative_to(repository.root):  # One for dotfiles is no reason to replace the whole home.
                yield repository.root


def _named_in(file: Path, label: str = "") -> Path | None:
    if not os.path.isfile(file):
        return None
    with file.open("rb") as source:
        name = os.fsdecode(source.read(8192)).removeprefix(label).rstrip("\r\n")
    return None if "\0" in name else Path(os.path.realpath(file.parent / name))


def _hooks_and_config(git_dir: Path) -> Iterator[Path]:
    yield from (git_dir / "hooks", git_dir / "config")
    for folder, children, files in os.walk(git_dir / "modules"):
        if "HEAD" in files:
            children.clear()
            yield from _hooks_and_config(Path(folder))

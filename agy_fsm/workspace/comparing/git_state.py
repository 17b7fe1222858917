"""Git's own state at one moment: its refs, its stash, its worktrees, and the files that make it run things.

It is read from git's files, since each question to git would cost a process at both ends of every run.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..git import Repository, ask_users_git
from ..versions import Vault, Version

# Remote-tracking refs are left out: editors fetch in the background, and a fetch loses nothing.
_NAMESPACES = ("refs/heads/", "refs/tags/", "refs/notes/", "refs/replace/")
_SHARED_SETTINGS = ("config", "info/exclude", "info/attributes", "objects/info/alternates")
_OWN_SETTINGS = ("config.worktree", "info/sparse-checkout", "commondir")


class Refs(NamedTuple):
    """A ref's value is an object id, or `ref: NAME`."""

    head: str
    named: dict[str, str]
    stash: dict[str, str]  # each entry's commit and message, oldest first
    worktrees: dict[str, str]  # each other worktree's folder and HEAD

    @property
    def commit(self) -> str:
        """HEAD's. Empty before the first commit."""
        return self.named.get(self.head.removeprefix("ref: "), "") if self.head.startswith("ref: ") else self.head


class GitState(NamedTuple):
    repository: Repository
    inode: int  # of the git directory, by which it is found after a move
    refs: Refs
    files: dict[str, Version]  # hooks and settings, by absolute path


def keep_state(repository: Repository, vault: Vault) -> GitState:
    places = (*settings_files(repository), *hook_files(repository))
    files = {str(place): version for place in places if (version := vault.capture(place.parent, place.name))}
    return GitState(repository, repository.git_dir.stat().st_ino, read_refs(repository), files)


def read_refs(repository: Repository) -> Refs:
    common = repository.common_dir
    if (common / "reftable").is_dir():
        return _ask_for_refs(repository)
    # Loose refs first: if git packs one meanwhile, it is then seen twice and not missed.
    places = (place for namespace in _NAMESPACES for place in _files_in(common / namespace, but=(".lock",)))
    loose = {place.relative_to(common).as_posix(): _text(place) for place in places}
    rows = (line.partition(" ") for line in _text(common / "packed-refs").split("\n"))
    packed = {name: value for value, _, name in rows if name.startswith(_NAMESPACES)}
    named = packed | {name: value for name, value in loose.items() if value}
    # A line of the log is "OLD NEW AUTHOR DATE", a tab, and the message.
    lines = (line for line in _text(common / "logs/refs/stash").split("\n") if " " in line)
    stash = {line.split(" ")[1]: line.partition("\t")[2] for line in lines}
    return Refs(_text(repository.git_dir / "HEAD"), named, stash, _other_worktrees(repository))


def settings_files(repository: Repository) -> list[Path]:
    """Where settings may lie. The last is a file only in a submodule or a linked worktree."""
    shared = (repository.common_dir / name for name in _SHARED_SETTINGS)
    places = [*shared, *(repository.git_dir / name for name in _OWN_SETTINGS), repository.root / ".git"]
    return list(dict.fromkeys(places))


def hook_files(repository: Repository) -> list[Path]:
    """Those in the usual folder, and in the one that the settings or a link named at the start."""
    usual = repository.common_dir / "hooks"
    places = [usual] if usual.is_symlink() else []
    for folder in dict.fromkeys((usual, repository.hooks)):
        if not folder.is_symlink() and not repository.root.is_relative_to(folder):
            places += _files_in(folder, but=(".sample", ".pyc"))
    return places


def _other_worktrees(repository: Repository) -> dict[str, str]:
    """Leaves out one whose folder is gone, which `git gc` may forget at any time."""
    common = repository.common_dir
    names = os.listdir(common / "worktrees") if (common / "worktrees").is_dir() else []
    places = (common / "worktrees" / name for name in names)
    links = {place: place / _text(place / "gitdir") for place in places}
    folders = {place: os.path.normpath(link.parent) for place, link in links.items() if os.path.isfile(link)}
    folders[common] = str(common.parent)
    return {folder: _text(place / "HEAD") for place, folder in folders.items() if place != repository.git_dir}


def _ask_for_refs(repository: Repository) -> Refs:
    """For a repository that keeps them in the reftable format."""

    def ask(*arguments: str) -> str:
        return os.fsdecode(ask_users_git(repository.root, *arguments).stdout).strip()

    rows = ask("for-each-ref", "--format=%(refname) %(objectname)", *_NAMESPACES).splitlines()
    branch = ask("symbolic-ref", "--quiet", "HEAD")
    head = f"ref: {branch}" if branch else ask("rev-parse", "--quiet", "--verify", "HEAD")
    # Checking a signature would run a program that the config names.
    stashed = ask("log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--").splitlines()
    stash = {row.partition(" ")[0]: row.partition(" ")[2] for row in reversed(stashed)}
    named = {row.partition(" ")[0]: row.partition(" ")[2] for row in rows}
    return Refs(head, named, stash, _other_worktrees(repository))


def _files_in(folder: Path, but: tuple[str, ...]) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names if not name.endswith(but))


def _text(file: Path) -> str:
    """Empty unless it is a file that can be read."""
    try:
        return os.fsdecode(file.read_bytes()).strip() if file.is_file() else ""
    except OSError:
        return ""

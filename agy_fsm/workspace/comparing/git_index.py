"""What is staged. The index's bytes change with every `git status`, so its entries are compared."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...text import listed
from ..git import Repository, Uncomparable
from ..private_git import Listing, PrivateGit, Staged, mirror
from ..versions import prefix_of

PATHS_NAMED = 3
MOST_RESTAGED = 20


class IndexChange(NamedTuple):
    before: str
    after: str
    commands: list[list[str]]  # git's arguments, which together bring `before` back


def index_change(frozen: PrivateGit, old_commit: str, repository: Repository, new_commit: str) -> IndexChange | None:
    """None if the repository's index has the entries of the frozen one."""
    if not _is_rewritten(frozen, repository):
        return None
    with _mirrored(repository) as present:
        if _entries(present) == frozen.entries():
            return None
        old, new = frozen.staged(old_commit), present.staged(new_commit)
    return IndexChange(_worded(old_commit, old), _worded(new_commit, new), _restaging(old_commit, old))


def index_now(repository: Repository, commit: str) -> str:
    with _mirrored(repository) as present:
        return _worded(commit, present.staged(commit))


def newly_tracked(frozen: PrivateGit, repository: Repository) -> list[str]:
    """The files that the repository's index has gained, from the frozen one's folder."""
    if not _is_rewritten(frozen, repository):
        return []
    with _mirrored(repository) as present:
        paths = set(Listing(_entries(present) or b"").paths())
    lead = prefix_of(Path(frozen.folder), Path(frozen.root))
    gained = map(os.fsdecode, paths.difference(frozen.listing().paths()))
    return [path.removeprefix(lead) for path in gained if path.startswith(lead)]


def _is_rewritten(frozen: PrivateGit, repository: Repository) -> bool:
    return _bytes_of(Path(frozen.git_dir, "index")) != _bytes_of(repository.git_dir / "index")


@contextmanager
def _mirrored(repository: Repository) -> Iterator[PrivateGit]:
    with tempfile.TemporaryDirectory() as git_dir:
        mirror(repository, Path(git_dir))
        yield PrivateGit(git_dir, git_dir, git_dir, ())


def _entries(private: PrivateGit) -> bytes | None:
    """None for a broken index, which is the run's doing. Any other failure of git's fails the comparison."""
    try:
        return private.entries()
    except Uncomparable as error:
        if "index" not in str(error):
            raise
        return None


def _worded(commit: str, staged: list[Staged] | None) -> str:
    if staged is None:
        return "unreadable"
    base = f"as in {commit[:7]}" if commit else "empty"
    if not staged:
        return f"{base}, nothing staged"
    paths = listed([entry.path for entry in staged], PATHS_NAMED)
    return f"{base}, with {paths} staged (#{hashlib.sha256(repr(staged).encode()).hexdigest()[:8]})"


def _restaging(commit: str, staged: list[Staged] | None) -> list[list[str]]:
    """Nothing where commands cannot say it: for a conflict, or for very many files."""
    if staged is None or len(staged) > MOST_RESTAGED or any(entry.status == "U" for entry in staged):
        return []
    commands = [["reset", "-q", commit, "--", ":/"] if commit else ["read-tree", "--empty"]]
    if removed := [entry.path for entry in staged if entry.status == "D"]:
        commands.append(["update-index", "--force-remove", "--", *removed])
    if kept := [f"{entry.mode},{entry.blob},{entry.path}" for entry in staged if entry.status != "D"]:
        commands.append(["update-index", "--add", *(word for entry in kept for word in ("--cacheinfo", entry))])
    return commands


def _bytes_of(index: Path) -> bytes:
    return index.read_bytes() if index.is_file() else b""

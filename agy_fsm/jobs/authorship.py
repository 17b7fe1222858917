"""Whose change it is. The evidence is agy's steps: a file tool names what it writes, and a command does not."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..frozen import Frozen
from ..workspace.changes import AGY, CHECK, UNSURE, Changes, FileChange, GitChange
from .composition import authors

_OTHERS, _LATE = "others", "late"


class Activity(Frozen):
    """What of ours was at work while the changes came about."""

    written: frozenset[Path] = frozenset()  # by agy's file tools
    commands: bool = False  # or any other step that does not say where it writes
    check: bool = False  # `--verify` ran, and agy did not
    alone: bool = False  # in a private copy, where nobody else writes


class Shares(NamedTuple):
    job: Changes
    others: Changes  # what none of our steps could have done
    late: Changes  # touched after the run had ended, so the run's part in it cannot be told


def attribute(changes: Changes, root: Path, activity: Activity) -> Shares:
    judge = _Judge(root, activity)
    git_files = [file._replace(by=judge.author_of_file(file)) for file in changes.git_files]
    authors_of_git_files = {file.path: file.by for file in git_files}
    git = [
        change._replace(by=authors_of_git_files.get(change.path) or judge.author_of(change)) for change in changes.git
    ]
    marked = replace(
        changes,
        files=[file._replace(by=judge.author_of_file(file)) for file in changes.files],
        ignored=[file._replace(by=judge.author_of_file(file)) for file in changes.ignored],
        git_files=git_files,
        git=git,
    )
    # A check that clears its build folder is doing its work, and only a command can remove a folder.
    removed = [] if activity.check else changes.removed_ignored_folders
    by_agy = activity.commands or activity.alone
    return Shares(
        job=_share(marked, lambda by: by not in (_OTHERS, _LATE), removed if by_agy else []),
        others=_share(marked, lambda by: by == _OTHERS, [] if by_agy else removed),
        late=_share(marked, lambda by: by == _LATE, []),
    )


def may_be_agys(change: FileChange | GitChange) -> bool:
    """The guards count a change against agy unless it is known to be another's."""
    return authors(change) != [CHECK]


class _Judge:
    def __init__(self, root: Path, activity: Activity) -> None:
        self._root, self._activity = root, activity
        self._written_by_folded_name = {str(path).casefold(): path for path in activity.written}
        self._wrote_in_git = any(".git" in path.parts for path in activity.written)

    def author_of_file(self, file: FileChange) -> str:
        if file.after and self._was_written(self._root / file.path):
            return AGY
        return self._author_of_unnamed(file.late)

    def author_of(self, change: GitChange) -> str:
        if change.elsewhere:
            return _OTHERS
        if self._wrote_in_git:
            return AGY
        return self._author_of_unnamed(change.late)

    def _author_of_unnamed(self, late: bool) -> str:
        activity = self._activity
        if not (activity.check or activity.commands or activity.alone):
            return _OTHERS
        if late:
            return _LATE
        if activity.check:
            return CHECK
        return AGY if activity.alone else UNSURE

    def _was_written(self, path: Path) -> bool:
        """Where case does not count, a tool may have spelt the name in another way."""
        if path in self._activity.written:
            return True
        twin = self._written_by_folded_name.get(str(path).casefold())
        return twin is not None and twin.exists() and path.exists() and twin.samefile(path)


def _share(changes: Changes, wanted: Callable[[str], bool], removed_folders: list[str]) -> Changes:
    return replace(
        changes,
        files=[file for file in changes.files if wanted(file.by)],
        ignored=[file for file in changes.ignored if wanted(file.by)],
        git_files=[file for file in changes.git_files if wanted(file.by)],
        git=[change for change in changes.git if wanted(change.by)],
        removed_ignored_folders=removed_folders,
    )

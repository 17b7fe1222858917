"""Whose change it is. The evidence is agy's steps: a file tool names what it writes, and a command does not."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..frozen import Frozen
from ..paths import folded, is_same
from ..workspace.changes import AGY, CHECK, UNSURE, Changes, FileChange, GitChange
from ..workspace.natures import bystanders_place
from .composition import authors

_OTHERS, _LATE = "others", "late"


class Suspects(Frozen):
    """What of ours was at work while the changes came about."""

    written: frozenset[Path] = frozenset()  # by agy's file tools
    commands: bool = False  # one that can write, or any other step that does not say where it writes
    check: bool = False  # `--verify` ran, and agy did not
    alone: bool = False  # in a private copy, where nobody else writes
    command_lines: str = ""  # as far as they were recorded


class Shares(NamedTuple):
    job: Changes
    others: Changes  # what none of our steps could have done
    late: Changes  # touched after the run had ended, so the run's part in it cannot be told


def attribute(changes: Changes, root: Path, suspects: Suspects) -> Shares:
    judge = _Judge(root, suspects)
    git_files = judge.marked(changes.git_files)
    authors_of_git_files = {file.path: file.by for file in git_files}
    git = [
        change._replace(by=authors_of_git_files.get(change.path) or judge.author_of(change)) for change in changes.git
    ]
    files, ignored, unkept = map(judge.marked, (changes.files, changes.ignored, changes.unkept))
    files, ignored = map(_under_the_users_spelling, (files, ignored))
    marked = replace(changes, files=files, ignored=ignored, unkept=unkept, git_files=git_files, git=git)
    could_be_ours = (*files, *ignored, *unkept) if suspects.commands or suspects.check else ()
    presumed_others = [file.path for file in could_be_ours if file.by == _OTHERS]
    return Shares(
        job=replace(_share(marked, lambda by: by not in (_OTHERS, _LATE)), presumed_others=presumed_others),
        others=_share(marked, lambda by: by == _OTHERS),
        late=_share(marked, lambda by: by == _LATE),
    )


def may_be_agys(change: FileChange | GitChange) -> bool:
    """The guards count a change against agy unless it is known to be another's."""
    return authors(change) != [CHECK]


def is_proven(change: FileChange | GitChange) -> bool:
    """Whether the evidence says that agy alone made it. Any other may hold something that the user saved."""
    return authors(change) == [AGY]


class _Judge:
    def __init__(self, root: Path, suspects: Suspects) -> None:
        self._root, self._suspects = root, suspects
        self._written_by_folded_name = {folded(str(path)): path for path in suspects.written}
        self._wrote_in_git = any(".git" in path.parts for path in suspects.written)

    def marked(self, files: list[FileChange]) -> list[FileChange]:
        return [file._replace(by=self._author_of_file(file)) for file in files]

    def author_of(self, change: GitChange) -> str:
        if change.elsewhere:
            return _OTHERS
        if self._wrote_in_git:
            return AGY
        return self._author_of_unnamed(change.late, self._suspects.alone)

    def _author_of_file(self, file: FileChange) -> str:
        if file.after and self._was_written(self._root / file.path):
            return AGY
        alone = self._suspects.alone and not os.path.isabs(file.path)  # What a copy's links lead to is shared.
        return _OTHERS if not alone and self._is_a_bystanders(file) else self._author_of_unnamed(file.late, alone)

    def _author_of_unnamed(self, late: bool, alone: bool) -> str:
        suspects = self._suspects
        if not (suspects.check or suspects.commands or alone):
            return _OTHERS
        if late:
            return _LATE
        if suspects.check:
            return CHECK
        return AGY if alone else UNSURE

    def _is_a_bystanders(self, file: FileChange) -> bool:
        """Such a tool never removes its whole folder, and a command that names the place may have written there."""
        place = bystanders_place(file.path)
        is_named = place.rpartition("/")[2] in self._suspects.command_lines
        return bool(place) and not is_named and (place == file.path or os.path.lexists(self._root / place))

    def _was_written(self, path: Path) -> bool:
        """Where case does not count, a tool may have spelt the name in another way."""
        if path in self._suspects.written:
            return True
        twin = self._written_by_folded_name.get(folded(str(path)))
        return twin is not None and is_same(twin, path)


def _under_the_users_spelling(files: list[FileChange]) -> list[FileChange]:
    """A file that agy wrote, and whose case someone else changed, is edited and not new."""
    removed = {folded(file.path): file.before for file in files if file.by == _OTHERS and file.after is None}
    return [
        file._replace(before=removed.get(folded(file.path))) if file.by == AGY and file.before is None else file
        for file in files
    ]


def _share(changes: Changes, wanted: Callable[[str], bool]) -> Changes:
    return replace(
        changes,
        files=[file for file in changes.files if wanted(file.by)],
        ignored=[file for file in changes.ignored if wanted(file.by)],
        unkept=[file for file in changes.unkept if wanted(file.by)],
        git_files=[file for file in changes.git_files if wanted(file.by)],
        git=[change for change in changes.git if wanted(change.by)],
    )

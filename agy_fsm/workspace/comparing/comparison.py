"""The workspace's repository now, held against a snapshot: its files, its ignored files and git's own state."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..changes import Changes, FileChange, GitChange
from ..git import Uncomparable
from ..versions import Vault, parents, relative_to, status_of, written_after
from .file_comparison import FileComparison
from .git_changes import GitComparison, creation
from .ignored import IgnoredComparison
from .snapshot import load_snapshot


def changes_since(folder: Path, written: Sequence[Path] = (), ended_at: float | None = None) -> Changes:
    """What differs now from the snapshot in `folder`, whose vault gains the bytes. It may be asked again.

    `written` are the paths that agy's tools named. `ended_at` is for a comparison long after the run.
    Raises `Uncomparable`.
    """
    try:
        return _Comparison(folder, ended_at).changes(written)
    except (OSError, ValueError, TypeError) as error:
        raise Uncomparable(f"the comparison failed: {error}") from error


class _Comparison:
    def __init__(self, folder: Path, ended_at: float | None) -> None:
        self._folder, self._ended_at, snapshot = folder, ended_at, load_snapshot(folder)
        self._root, self._baselines, self._vault = snapshot.root, snapshot.baselines, Vault(folder)
        if not self._root.is_dir():
            raise Uncomparable(f"{self._root} no longer exists")
        since_ns = snapshot.taken_at_ns
        self._each = [FileComparison(baseline, self._root, self._vault, since_ns) for baseline in self._baselines]
        self._ignored = IgnoredComparison(snapshot, self._vault)

    def changes(self, written: Sequence[Path]) -> Changes:
        changes = Changes(prefix=self._baselines[0].workspace)
        moved_git_dirs = self._add_git_changes(changes)
        changes.files = [file for each in self._each for file in each.changed_files(without=moved_git_dirs)]
        named = relative_to(self._root, written)
        self._add_ignored_changes(changes, {*named, *(path.as_posix() for path in written)})
        _list_hooks_once(changes)
        changes.files, changes.ignored, changes.unkept = map(
            self._dated, (changes.files, changes.ignored, changes.unkept)
        )
        self._add_folders(changes)
        restored = {file.path for file in changes.private}
        present = (path for path in sorted(named - restored) if status_of(self._root, path))
        changes.unseen_writes = [path for path in present if not self._is_watched(path)]
        return changes

    def _is_watched(self, path: str) -> bool:
        return any(each.sees(path) for each in self._each)

    def _add_git_changes(self, changes: Changes) -> set[str]:
        """Returns the folders to which git directories have moved. Undo must not take their files for new."""
        created = [prefix for each in self._each for prefix in each.new_repositories()]
        heads = [path for each in self._each for path in each.new_files() if path.endswith("/HEAD")]
        candidates = [*(path.removesuffix("/HEAD") for path in heads), *(f"{prefix}.git" for prefix in created)]
        moved, seen = set(), set()
        found: list[GitChange] = []
        for baseline in self._baselines:
            if baseline.state is None:
                continue
            common = baseline.state.repository.common_dir
            repository = GitComparison(baseline.state, self._root, baseline.prefix, self._ended_at, common not in seen)
            seen.add(common)
            if repository.is_gone():
                moved.add(new_place := repository.new_place(candidates))
                found.append(repository.removal(new_place))
                continue
            found += repository.of_refs_and_index(baseline.git)
            for change, file in repository.of_files(self._vault.with_fresh_room()):
                if all(file.path != other.path for other in changes.git_files):
                    found.append(change)
                    changes.git_files.append(file)
        new = [creation(self._root, prefix, self._ended_at) for prefix in created if f"{prefix}.git" not in moved]
        changes.git = found + new
        return moved

    def _add_ignored_changes(self, changes: Changes, written: set[str]) -> None:
        ignored, tops = self._ignored, [path for each in self._each for path in each.ignored_now()]
        skipped = {f"{prefix}.git" for each in self._each for prefix in each.new_repositories()}
        skipped |= {path for each in self._each for path in each.ignored_and_renamed()}
        for file in ignored.changes(tops, skipped, changes.files, written, self._is_watched):
            (changes.ignored if file.is_restorable else changes.unkept).append(file)
        unlisted = {path: why for each in self._each for path, why in each.unlisted.items()}
        changes.not_looked_at = ignored.unseen | unlisted
        revealed = (path for each in self._each for path in each.no_longer_ignored(lambda: ignored.copies))
        changes.no_longer_ignored = sorted(revealed)

    def _dated(self, files: list[FileChange]) -> list[FileChange]:
        dated = (file._replace(late=written_after(self._root / file.path, self._ended_at)) for file in files)
        return sorted(dated, key=lambda file: file.path)

    def _add_folders(self, changes: Changes) -> None:
        paths = [file.path for file in (*changes.files, *changes.ignored)]
        around = {parent for path in paths if not os.path.isabs(path) for parent in (path, *parents(path))}
        bare = {baseline.prefix + folder for baseline in self._baselines for folder in baseline.bare_folders}
        changes.folders_before = sorted(around & bare)
        changes.folders_after = sorted(folder for folder in around if (self._root / folder).is_dir())


def _list_hooks_once(changes: Changes) -> None:
    """Hooks may lie in the working tree. One that the patch shows is a file like any other."""
    shown = {file.path for file in changes.files}
    changes.git = [change for change in changes.git if change.path not in shown]
    changes.git_files = [file for file in changes.git_files if file.path not in shown]
    hooks = {file.path for file in changes.git_files}
    changes.ignored = [file for file in changes.ignored if file.path not in hooks]
    changes.unkept = [file for file in changes.unkept if file.path not in hooks]

"""The workspace's repository now, held against a snapshot: its files, its ignored files and git's own state."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...files import locked
from ..changes import Changes, FileChange, GitChange
from ..git import TIME_LIMIT, Uncomparable
from ..patch import save_with_patch
from ..versions import Vault, identity_of, inode_and_size, parents, status_of, written_after
from .git_changes import GitComparison, creation
from .part_comparison import PartComparison, differ
from .reserve import Reserve
from .snapshot import load_parts, prefix_of, relative_to, scratch_of


def compare(
    folder: Path, written: Sequence[Path] = (), ended_at: float | None = None, related: Sequence[Path] = ()
) -> Changes:
    """Compares once, saves the changes and their patch in place of the snapshot, and afterwards gives that result.

    The first release kept a run's changes in that way. The arguments are those of `changes_since`. After an
    `Uncomparable` the snapshot is intact, for another try.
    """
    with _as_uncomparable():
        if saved := Changes.load(folder):
            return saved
        with _turn_at(folder):
            if saved := Changes.load(folder):
                return saved
            comparison = _Comparison(folder, ended_at)
            changes = save_with_patch(folder, comparison.changes(written, related), lead=comparison.lead)
        discard_snapshot(folder)
        return changes


def changes_since(
    folder: Path, written: Sequence[Path] = (), ended_at: float | None = None, related: Sequence[Path] = ()
) -> Changes:
    """What differs now from the snapshot in `folder`, whose vault gains the bytes. It may be asked again.

    `written` are the paths that agy's tools named. `ended_at` is for a comparison long after the run. `related` are
    the folders of other snapshots or saved changes, whose ignored files must stay out of this patch too.
    Raises `Uncomparable`.
    """
    with _as_uncomparable():
        return _Comparison(folder, ended_at).changes(written, related)


def discard_snapshot(folder: Path) -> None:
    """Drops the frozen index and every copy that no changes saved in the folder need."""
    shutil.rmtree(scratch_of(folder), ignore_errors=True)
    with suppress(OSError):
        Vault(folder).retain({version.kept for version in (Changes.load(folder) or Changes()).versions()})


@contextmanager
def _as_uncomparable() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError) as error:
        raise Uncomparable(f"the comparison failed: {error}") from error


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Two commands may ask about an abandoned run at once."""
    (folder / "comparing").touch(0o600)
    with locked(folder / "comparing", TIME_LIMIT):
        yield


class _Comparison:
    def __init__(self, folder: Path, ended_at: float | None) -> None:
        self._folder, self._ended_at, self._parts = folder, ended_at, load_parts(folder)
        self._root, self._vault, self._reserve = self._parts[0].folder, Vault(folder), Reserve(scratch_of(folder))
        if not self._root.is_dir():
            raise Uncomparable(f"{self._root} no longer exists")
        self._each = [PartComparison(part, self._root, self._vault, self._reserve) for part in self._parts]

    @property
    def lead(self) -> str:
        """A released snapshot began at the workspace, but a patch begins at the repository's root."""
        return prefix_of(self._root, Path(self._parts[0].git.root))

    def changes(self, written: Sequence[Path], related: Sequence[Path]) -> Changes:
        changes = Changes(prefix=self._parts[0].workspace)
        moved_git_dirs = self._add_git_changes(changes)
        changes.files = [file for each in self._each for file in each.changed_files(without=moved_git_dirs)]
        moved_files = self._add_ignored_changes(changes)
        _list_hooks_once(changes)
        if changes.files:
            from .secret_sources import with_secrets_withheld  # Its patterns take time to compile.

            changes.files = with_secrets_withheld(self._folder, changes, moved_files, related)
        changes.files, changes.ignored = self._dated(changes.files), self._dated(changes.ignored)
        self._add_folders(changes)
        watched = {file.path for file in changes.private}
        present = (path for path in sorted(relative_to(self._root, written) - watched) if status_of(self._root, path))
        changes.unseen_writes = [path for path in present if not any(each.sees(path) for each in self._each)]
        return changes

    def _add_git_changes(self, changes: Changes) -> set[str]:
        """Returns the folders to which git directories have moved. Undo must not take their files for new."""
        created = [prefix for each in self._each for prefix in each.new_repositories()]
        heads = [path for each in self._each for path in each.new_files() if path.endswith("/HEAD")]
        candidates = [*(path.removesuffix("/HEAD") for path in heads), *(f"{prefix}.git" for prefix in created)]
        moved, seen = set(), set()
        found: list[GitChange] = []
        for part in self._parts:
            if part.state is None:
                continue
            common = part.state.repository.common_dir
            repository = GitComparison(part.state, self._root, part.prefix, self._ended_at, shared=common not in seen)
            seen.add(common)
            if repository.is_gone():
                moved.add(new_place := repository.new_place(candidates))
                found.append(repository.removal(new_place))
                continue
            found += repository.of_refs_and_index(part.git)
            for change, file in repository.of_files(self._reserve, self._vault):
                if all(file.path != other.path for other in changes.git_files):
                    found.append(change)
                    changes.git_files.append(file)
        new = [creation(self._root, prefix, self._ended_at) for prefix in created if f"{prefix}.git" not in moved]
        changes.git = found + new
        return moved

    def _add_ignored_changes(self, changes: Changes) -> set[str]:
        """Returns the files that have been moved out of an ignored place."""
        identities = {key: part.prefix + path for part in self._parts for key, path in part.ignored_by_identity.items()}
        found = {file.path: file for each in self._each for file in each.changed_ignored_files()}
        arrivals, departed = set(), set()
        for file in changes.files:
            if not (file.after and identities and (move := _move_behind(file.path, self._root, identities))):
                continue
            source, origin = move
            arrivals.add(file.path)
            departed.add(source)
            # Undo must move back even a file of which we took no copy, and not just delete it as new.
            if origin not in found or found[origin].lost:
                departure = FileChange(origin, file.after, self._vault.capture(self._root, origin))
                if differ(departure.before, departure.after):
                    found[origin] = departure
        changes.ignored = list(found.values())
        arrivals |= self._edited_after_a_move(changes)
        removed = {path for each in self._each for path in each.removed_ignored_folders()}
        changes.removed_ignored_folders = sorted(removed - departed)
        changes.no_longer_ignored = sorted(path for each in self._each for path in each.no_longer_ignored())
        return arrivals

    def _edited_after_a_move(self, changes: Changes) -> set[str]:
        """The files with the inode of an ignored one that is gone, and of which we have no bytes to go by."""
        gone = {file.path for file in changes.ignored if file.lost and not file.after}
        copies = {part.prefix + path: copy for part in self._parts for path, copy in part.ignored.files.items()}
        sizes = dict(inode_and_size(copies[path].stamp) for path in gone & copies.keys())
        now = {file.path: inode_and_size(file.after.stamp) for file in changes.files if file.after and file.after.stamp}
        # A freed inode is soon reused, but seldom for a file of a like size.
        return {path for path, (inode, size) in now.items() if inode in sizes and 2 * size >= sizes[inode]}

    def _dated(self, files: list[FileChange]) -> list[FileChange]:
        dated = (file._replace(late=written_after(self._root / file.path, self._ended_at)) for file in files)
        return sorted(dated, key=lambda file: file.path)

    def _add_folders(self, changes: Changes) -> None:
        paths = [file.path for file in (*changes.files, *changes.ignored)]
        around = {parent for path in paths for parent in (path, *parents(path))}
        bare = {part.prefix + folder for part in self._parts for folder in part.bare_folders}
        changes.folders_before = sorted(around & bare)
        changes.folders_after = sorted(folder for folder in around if (self._root / folder).is_dir())


def _list_hooks_once(changes: Changes) -> None:
    """Hooks may lie in the working tree. One that the patch shows is a file like any other."""
    shown = {file.path for file in changes.files}
    changes.git = [change for change in changes.git if change.path not in shown]
    changes.git_files = [file for file in changes.git_files if file.path not in shown]
    hooks = {file.path for file in changes.git_files}
    changes.ignored = [file for file in changes.ignored if file.path not in hooks]


def _move_behind(path: str, root: Path, by_identity: dict[str, str]) -> tuple[str, str] | None:
    """If the file or a folder around it was ignored at the start: where that lay, and where the file lay."""
    for place in (path, *parents(path)):
        if source := by_identity.get(identity_of(root / place)):
            return source, source + path.removeprefix(place)
    return None

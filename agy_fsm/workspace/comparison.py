"""The workspace after a run, held against its snapshot."""

import os
import shutil
from array import array
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from stat import S_IFDIR

from ..files import is_linkless
from .changes import Changes, FileChange
from .git import Uncomparable
from .patch import save_with_patch
from .snapshot import Part, load_parts, relative_to
from .versions import (
    LARGEST_KEPT,
    TOO_LARGE,
    Content,
    Vault,
    Version,
    git_mode,
    identity_of,
    lies_in,
    parents,
    stamp_of,
    status_of,
)

_REPOSITORY = Version(S_IFDIR, lost="a whole repository")
_CONVERTED = "stored by git in a converted form"


def compare(store: Path, written: Sequence[Path] = (), ended_at: float | None = None) -> Changes:
    """Compares once, and afterwards gives that result. Raises `Uncomparable`.

    `written` are the paths that agy's tools named. `ended_at` is for a comparison long after the run.
    """
    try:
        return Changes.load(store) or _compare(store, written, ended_at)
    except (OSError, ValueError, TypeError) as error:
        raise Uncomparable(f"the comparison failed: {error}") from error


def _compare(store: Path, written: Sequence[Path], ended_at: float | None) -> Changes:
    parts, vault = load_parts(store), Vault(store)
    workspace = parts[0].folder
    if not workspace.is_dir():
        raise Uncomparable(f"{workspace} no longer exists")
    comparisons = [_Comparison(part, vault) for part in parts]
    files = sorted((file for comparison in comparisons for file in comparison.changes()), key=lambda f: f.path)
    if ended_at is not None:
        files = [file._replace(late=_written_after(workspace, file.path, ended_at)) for file in files]
    around = {parent for file in files for parent in (file.path, *parents(file.path))}
    bare = {part.prefix + folder for part in parts for folder in part.bare_folders}
    present = (path for path in sorted(relative_to(workspace, written)) if status_of(workspace, path))
    changes = Changes(
        files,
        folders_before=sorted(around & bare),
        folders_after=sorted(folder for folder in around if (workspace / folder).is_dir()),
        unseen_writes=[path for path in present if not any(each.sees(path) for each in comparisons)],
    )
    lead = "".join(f"{name}/" for name in workspace.relative_to(parts[0].view.root).parts)
    changes = save_with_patch(store, changes, lead=lead)
    shutil.rmtree(store / "views", ignore_errors=True)
    return changes


class _Comparison:
    def __init__(self, part: Part, vault: Vault) -> None:
        self._part, self._vault = part, vault
        self._new: set[str] = set()

    def changes(self) -> Iterator[FileChange]:
        part = self._part
        if not part.folder.is_dir() or not is_linkless(part.folder):
            yield FileChange(part.prefix.rstrip("/"), _REPOSITORY, None)
            return
        with ThreadPoolExecutor() as pool:
            untracked = pool.submit(part.view.untracked)
            dirty = part.view.dirty()
        self._new = self._new_among(untracked.result())
        were_clean = dirty.keys() - part.irregular.keys() - set(part.hidden)
        versions = {path: self._tracked[path][0] for path in were_clean} | dict.fromkeys(self._new) | part.irregular
        suspects = [FileChange(path, old, self._now(path, old, dirty.get(path, ""))) for path, old in versions.items()]
        changes = _differing(self._with_blobs_fetched(_differing(suspects)))
        for change in (*changes, *self._departures_from_ignored_paths(changes)):
            yield change._replace(path=part.prefix + change.path.rstrip("/"))

    def sees(self, path: str) -> bool:
        inner = path.removeprefix(self._part.prefix)
        known = inner in self._new or inner in self._part.irregular
        return path.startswith(self._part.prefix) and (known or (self._part.folder.is_dir() and inner in self._tracked))

    @cached_property
    def _tracked(self) -> dict[str, tuple[Version, int]]:
        """Each file of the index as it was at the start, with its size on disk."""
        listing, numbers = self._part.view.listing(), array("q", self._part.modes_and_sizes.read_bytes())
        rows = zip(listing.paths(), listing.blob_ids(), numbers[::2], numbers[1::2], strict=True)
        return {os.fsdecode(path): (Version(mode, blob=blob.decode()), size) for path, blob, mode, size in rows}

    def _new_among(self, untracked: list[str]) -> set[str]:
        part, hidden = self._part, set(self._part.hidden)
        new = {path for path in untracked if path not in part.irregular and not lies_in(path.rstrip("/"), hidden)}
        # Where case does not count, `A` may be the old file `a`, and undo must not delete it as new.
        old = {path.casefold(): path for path in (*part.irregular, *hidden)}
        twins = {path: old[path.casefold()] for path in new if path.casefold() in old}
        return new - {path for path in twins if status_of(part.folder, path) == status_of(part.folder, twins[path])}

    def _departures_from_ignored_paths(self, changes: list[FileChange]) -> list[FileChange]:
        """After `mv .env .env.old`, undo must move the file back, and not just delete it as new."""
        arrived = {self._ignored_origin(change.path): change.after for change in changes if change.after}
        arrived.pop("", None)
        folder = self._part.folder
        return _differing(FileChange(path, old, self._vault.capture(folder, path)) for path, old in arrived.items())

    def _ignored_origin(self, path: str) -> str:
        """Where it lay at the start, if it or a folder around it was ignored there."""
        for place in (path, *parents(path)):
            if origin := self._part.ignored_by_identity.get(identity_of(self._part.folder / place)):
                return origin + path.removeprefix(place)
        return ""

    def _now(self, path: str, before: Version | None, blob: str) -> Version | None:
        """`before` itself, where the file is known to be as it was."""
        if path.endswith("/"):
            return _REPOSITORY
        if (status := status_of(self._part.folder, path)) is None:
            return None
        if before and before.lost and stamp_of(status) == before.stamp:
            return before
        after = self._vault.capture(self._part.folder, path, blob)
        if before and after and after.blob and not before.stamp:  # A clean file that was only touched, perhaps.
            same_size = status.st_size == self._tracked[path][1]
            return before if same_size and git_mode(before.mode) == git_mode(after.mode) else after
        return after

    def _with_blobs_fetched(self, changes: list[FileChange]) -> Iterator[FileChange]:
        """Copies what we need from the repository, which may drop it later."""
        wanted = {c.path: v.blob for c in changes for v in (c.before, c.after) if v and v.blob}
        small = [path for path in wanted if self._tracked[path][1] <= LARGEST_KEPT]
        blobs = self._part.view.blobs(wanted[path] for path in small) if small else {}
        converted = self._part.view.converted(small) if small else set()

        def fetched(path: str, version: Version | None) -> Version | None:
            if version is None or not version.blob:
                return version
            size = self._tracked[path][1]
            if (data := blobs.get(version.blob)) is None:
                return Version(version.mode, lost=TOO_LARGE if size > LARGEST_KEPT else "no longer in the repository")
            if not version.stamp:  # We took the index's word for it, and did not read the file.
                # If git only dropped carriage returns, the size tells whether every line had one.
                data = data if len(data) == size else data.replace(b"\n", b"\r\n")
                if len(data) != size or path in converted:
                    return Version(version.mode, lost=_CONVERTED)
            return self._vault.keep(Content(version.mode, data))

        for path, before, after, *_ in changes:
            yield FileChange(path, fetched(path, before), fetched(path, after))


def _differing(changes: Iterable[FileChange]) -> list[FileChange]:
    return [change for change in changes if _differ(change.before, change.after)]


def _differ(before: Version | None, after: Version | None) -> bool:
    if before is after or before is None or after is None:
        return before is not after
    if before.lost or after.lost:
        return not before.stamp or before.stamp != after.stamp
    if before.blob and not before.stamp:
        # The blob may not be the bytes that were on disk, so an equal id settles nothing yet.
        return True
    return (git_mode(before.mode), before.kept, before.blob) != (git_mode(after.mode), after.kept, after.blob)


def _written_after(workspace: Path, path: str, moment: float) -> bool:
    status = status_of(workspace, path)
    return status is not None and max(status.st_mtime, status.st_ctime) > moment

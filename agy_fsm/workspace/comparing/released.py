"""The snapshots of runs that the first two releases left abandoned. They have no inventory, and know less."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..changes import FileChange
from ..versions import TOO_LARGE, Version, parents, reserved_name, stamp_of, status_of

_KNOWN_BY_NAME = Version(stat.S_IFREG, lost="one of too many ignored files to keep copies of")


@dataclass
class ReleasedIgnored:
    """Paths start at the root."""

    files: dict[str, Version] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # of the other files, and of folders, which end in a slash
    by_identity: dict[str, str] = field(default_factory=dict)  # by device, inode and date

    @property
    def copies(self) -> dict[str, Version]:
        return {path: version for path, version in self.files.items() if version.kept}


def migrated(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The record of a `Snapshot`, from the list that a release wrote."""
    ignored: dict[str, Any] = {"files": {}, "names": [], "by_identity": {}}
    for part in parts:
        prefix, (files, folders, crowds) = part["prefix"], part.get("ignored", ({}, {}, {}))
        ignored["files"] |= {prefix + path: _version(*copy) for path, copy in files.items()}
        ignored["names"] += [prefix + folder + name for folder, names in crowds.items() for name in names]
        ignored["names"] += [f"{prefix}{folder}/" for folder, is_kept_whole in folders.items() if not is_kept_whole]
        ignored["by_identity"] |= {key: prefix + path for key, path in part["ignored_by_identity"].items()}
        part["git"] = part["view"]
        if state := part.get("state"):
            state[3] = {path: _version(*copy) for path, copy in state[3].items()}
    return {"baselines": parts, "released": ignored}


def differences(
    ignored: ReleasedIgnored, root: Path, patch: Sequence[FileChange]
) -> Iterator[tuple[str, Version | None, Version | None]]:
    known = dict(_moves(ignored, root, patch)) | ignored.files
    for path, before in known.items():
        if (status := status_of(root, path)) is None:
            yield path, before, None
        elif stamp_of(status) != before.stamp:
            yield path, before, Version(status.st_mode, lost=TOO_LARGE, stamp=stamp_of(status))
    for path in ignored.names:
        is_there = any((root / path).glob("*")) if path.endswith("/") else os.path.lexists(root / path)
        if not is_there and path not in known:
            yield path, _KNOWN_BY_NAME, None


def _moves(ignored: ReleasedIgnored, root: Path, patch: Sequence[FileChange]) -> Iterator[tuple[str, Version]]:
    """The ignored files that are now in the patch, as they lay before."""
    for file in patch:
        for place in (file.path, *parents(file.path)) if file.after else ():
            status = os.lstat(root / place)
            if file.after and (top := ignored.by_identity.get(f"{status.st_dev} {status.st_ino} {status.st_mtime_ns}")):
                yield top + file.path.removeprefix(place), file.after._replace(kept="", lost=TOO_LARGE)


def _version(mode: int, stamp: str, owner: str, start: int, size: int, lost: str) -> list[Any]:
    return list(Version(mode, "" if lost else reserved_name(start, size), lost=lost, stamp=stamp, owner=owner))

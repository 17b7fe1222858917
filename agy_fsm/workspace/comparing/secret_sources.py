"""Gathering what must stay out of a patch, from a snapshot and from those of the job's other turns."""

import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..changes import Changes, FileChange
from ..natures import Nature, nature_of
from ..versions import Vault, size_date_and_inode
from .ignored import IgnoredComparison
from .secret_copies import Secret, withhold
from .snapshot import has_snapshot, load_snapshot

MOST_SOURCES = 2_000  # of one snapshot, those with telling names first
LARGEST_SOURCE = 1024**2
MOST_BYTES = 16 * 1024**2


def with_secrets_withheld(
    folder: Path, changes: Changes, moved: Collection[str], related: Sequence[Path]
) -> list[FileChange]:
    """Marks the changed files that hold content of an ignored one. `moved` are known to, by their inodes."""
    secrets = list(_of_snapshot(folder, gone={file.path for file in changes.ignored}))
    known: set[str] = set()
    for other in related:
        if has_snapshot(other):
            secrets += _of_snapshot(other, gone=set())
        if earlier := Changes.load(other):
            secrets += _of_changes(earlier, Vault(other))
            known |= {file.path for file in earlier.files if file.withheld and file.after}
            known |= set(earlier.no_longer_ignored)
    return withhold(changes.files, secrets, {*known, *moved}, known, Vault(folder))


def _of_snapshot(folder: Path, gone: Collection[str]) -> Iterator[Secret]:
    snapshot, vault, room = load_snapshot(folder), Vault(folder), MOST_BYTES
    for path, copy in islice(IgnoredComparison(snapshot, vault).copies.items(), MOST_SOURCES):
        size = size_date_and_inode(copy.stamp)[0]
        if stat.S_ISLNK(copy.mode):
            yield Secret(path, _behind_link(snapshot.root / path))
        elif _may_be_secret(path) and size <= min(room, LARGEST_SOURCE) and (content := vault.content(copy)):
            room -= size
            yield Secret(path, content.data, path in gone)
    for state in filter(None, (baseline.state for baseline in snapshot.baselines)):
        config = state.files.get(str(state.repository.common_dir / "config"))
        if config and config.kept and (content := vault.content(config)):
            yield Secret(".git/config", content.data)


def _of_changes(changes: Changes, vault: Vault) -> Iterator[Secret]:
    for file in islice(changes.ignored, MOST_SOURCES):
        content = vault.content(file.before) if file.is_restorable and _may_be_secret(file.path) else None
        if content and len(content.data) <= LARGEST_SOURCE:
            yield Secret(file.path, content.data, gone=True)


def _may_be_secret(path: str) -> bool:
    """Output quotes the project's own lines, and a link may lead to another project's."""
    return nature_of(path) is Nature.DATA and not os.path.isabs(path)


def _behind_link(link: Path) -> bytes:
    with suppress(OSError):
        if link.is_file() and link.stat().st_size <= LARGEST_SOURCE:
            return link.read_bytes()
    return b""

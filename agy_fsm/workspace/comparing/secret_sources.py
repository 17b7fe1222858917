"""Gathering what must stay out of a patch, from a snapshot and from those of the job's other turns."""

import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..changes import Changes, FileChange
from ..versions import Vault
from .ignored import is_output_file
from .reserve import LARGEST_RESERVED, Reserve
from .secret_copies import Secret, withhold
from .snapshot import has_snapshot, load_parts, scratch_of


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
    reserve = Reserve(scratch_of(folder))
    for part in load_parts(folder):
        for path, copy in part.ignored.files.items():
            if stat.S_ISLNK(copy.mode):
                yield Secret(part.prefix + path, _behind_link(part.folder / path))
            elif not copy.lost and not is_output_file(path):  # Output quotes the project's own lines.
                yield Secret(part.prefix + path, reserve.content(copy).data, part.prefix + path in gone)
        if part.state and (config := part.state.files.get(str(part.state.repository.common_dir / "config"))):
            yield Secret(".git/config", b"" if config.lost else reserve.content(config).data)


def _of_changes(changes: Changes, vault: Vault) -> Iterator[Secret]:
    for file in changes.ignored:
        if (
            file.before
            and file.before.kept
            and not is_output_file(file.path)
            and (content := vault.content(file.before))
        ):
            yield Secret(file.path, content.data, gone=True)


def _behind_link(link: Path) -> bytes:
    with suppress(OSError):
        if link.is_file() and link.stat().st_size <= LARGEST_RESERVED:
            return link.read_bytes()
    return b""

"""Copies that a snapshot holds in case a file changes. They share one file, which is quick to write and to drop."""

from pathlib import Path
from typing import NamedTuple

from ...files import append, open_private
from ..versions import TOO_LARGE, UNREADABLE, Content, Vault, Version, owner_of, read, stamp_of, status_of

LARGEST_RESERVED = 1024**2


class Copy(NamedTuple):
    """A file as it was, and the place of its bytes in the reserve."""

    mode: int
    stamp: str
    owner: str
    start: int = 0
    size: int = 0
    lost: str = ""  # why the reserve does not have its bytes


class Reserve:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "reserve"

    def add(self, data: bytes) -> int:
        """Returns where the bytes start."""
        with open_private(self._file, "ab") as file:
            start = file.tell()
            append(file, data)
        return start

    def copy(self, folder: Path, path: str, room: int = LARGEST_RESERVED) -> Copy | None:
        """Adds the file, if it takes no more than `room` bytes. None if there is no such file."""
        try:
            if (status := status_of(folder, path)) is None:
                return None
        except PermissionError:
            return None
        if status.st_size > min(room, LARGEST_RESERVED):
            return Copy(status.st_mode, stamp_of(status), owner_of(status), lost=TOO_LARGE)
        try:
            data = read(folder / path, status).data
        except OSError:
            return Copy(status.st_mode, stamp_of(status), owner_of(status), lost=UNREADABLE)
        return Copy(status.st_mode, stamp_of(status), owner_of(status), self.add(data), len(data))

    def bytes_at(self, start: int, size: int) -> bytes:
        with self._file.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def content(self, copy: Copy) -> Content:
        return Content(copy.mode, self.bytes_at(copy.start, copy.size))

    def matches(self, copy: Copy, folder: Path, path: str) -> bool:
        """Whether the file is still as it was copied."""
        try:
            if (status := status_of(folder, path)) is None:
                return False
            if copy.lost:
                return stamp_of(status) == copy.stamp
            return status.st_size <= LARGEST_RESERVED and self.content(copy).same_as(read(folder / path, status))
        except PermissionError:
            return False

    def version(self, copy: Copy, vault: Vault) -> Version:
        """Moves the copy to where it outlasts the snapshot."""
        version = Version(copy.mode, lost=copy.lost) if copy.lost else vault.with_fresh_room().keep(self.content(copy))
        return version._replace(owner=copy.owner)

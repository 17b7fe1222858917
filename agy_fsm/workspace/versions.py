"""One file at one moment, and the vault that keeps its bytes."""

import hashlib
import os
import stat
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import files

LARGEST_KEPT = 16 * 1024**2
KEPT_PER_SCAN = 256 * 1024**2
TOO_LARGE = "too large to keep a copy of"
UNREADABLE = "not readable"


class Version(NamedTuple):
    """Exactly one of `kept`, `blob` and `lost` is set."""

    mode: int
    kept: str = ""  # its name in the vault
    blob: str = ""  # its id in the user's repository
    lost: str = ""  # why we do not have its bytes
    stamp: str = ""  # changes whenever the file is written
    owner: str = ""  # "uid:gid", where we saw it; never a reason to call the file changed


class Content(NamedTuple):
    mode: int
    data: bytes

    def same_as(self, other: "Content | None") -> bool:
        return other is not None and (git_mode(self.mode), self.data) == (git_mode(other.mode), other.data)


class Vault:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "vault"
        self._room = KEPT_PER_SCAN

    def with_fresh_room(self) -> "Vault":
        """The same vault, with an allowance of its own: what a run made must not crowd out what it destroyed."""
        return Vault(self._folder.parent)

    def keep(self, content: Content) -> Version:
        name = hashlib.sha256(content.data).hexdigest()
        if not (self._folder / name).exists():
            if len(content.data) > min(LARGEST_KEPT, self._room):
                return Version(content.mode, lost=TOO_LARGE)
            self._room -= len(content.data)
            files.write_private(files.make_folder(self._folder) / name, content.data)
        return Version(content.mode, kept=name)

    def capture(self, folder: Path, path: str, blob: str = "") -> Version | None:
        """`blob` is the id that the index has for it. A file that still has those bytes needs no copy."""
        if (status := status_of(folder, path)) is None:
            return None
        stamp, owner = stamp_of(status), owner_of(status)
        try:
            if blob and stat.S_ISREG(status.st_mode) and _has_blob_id(folder / path, status.st_size, blob):
                return Version(status.st_mode, blob=blob, stamp=stamp, owner=owner)
            if status.st_size > LARGEST_KEPT:
                return Version(status.st_mode, lost=TOO_LARGE, stamp=stamp, owner=owner)
            content = read(folder / path, status)
        except FileNotFoundError:
            return None
        except PermissionError:
            return Version(status.st_mode, lost=UNREADABLE, stamp=stamp, owner=owner)
        # Outside the `try`: a vault that cannot be written is our failure, and says nothing about the file.
        return self.keep(content)._replace(stamp=stamp, owner=owner)

    def content(self, version: Version | None) -> Content | None:
        return None if version is None else Content(version.mode, (self._folder / version.kept).read_bytes())

    def fetch(self, names: Iterable[str], sources: Sequence["Vault"]) -> None:
        """Copies from the other vaults whichever of these it lacks."""
        for name in names:
            if not (self._folder / name).exists():
                copies = (source._folder / name for source in sources)
                found = next((copy for copy in copies if copy.exists()), self._folder / name)
                files.write_private(files.make_folder(self._folder) / name, found.read_bytes())

    def retain(self, names: Container[str]) -> None:
        for file in self._folder.glob("*"):
            if file.name not in names:
                file.unlink()


def status_of(folder: Path, path: str) -> os.stat_result | None:
    """None unless it is a file or a link, and reached through no link."""
    if any(os.path.islink(folder / parent) for parent in parents(path)):
        return None
    try:
        status = os.lstat(folder / path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else None


def is_folder(folder: Path, path: str) -> bool:
    """Whether it is a folder, and reached through no link."""
    return os.path.isdir(folder / path) and not any(os.path.islink(folder / step) for step in (path, *parents(path)))


def written_after(place: Path, moment: float | None) -> bool:
    """A removal leaves no date but that of the nearest folder, so that stands in for what is gone."""
    if moment is None:
        return False
    status = os.lstat(next(each for each in (place, *place.parents) if os.path.lexists(each)))
    return max(status.st_mtime, status.st_ctime) > moment


def read(file: Path, status: os.stat_result) -> Content:
    is_link = stat.S_ISLNK(status.st_mode)
    return Content(status.st_mode, os.fsencode(os.readlink(file)) if is_link else file.read_bytes())


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def inode_and_size(stamp: str) -> tuple[int, int]:
    size, _, _, inode = map(int, stamp.split())
    return inode, size


def owner_of(status: os.stat_result) -> str:
    return f"{status.st_uid}:{status.st_gid}"


def identity_of(place: Path) -> str:
    """Survives a rename. The date is part of it, since a freed inode is soon reused. Empty if nothing is there."""
    try:
        status = os.lstat(place)
    except OSError:
        return ""
    return f"{status.st_dev} {status.st_ino} {status.st_mtime_ns}"


def git_mode(mode: int) -> str:
    if stat.S_ISLNK(mode):
        return "120000"
    return "100755" if mode & stat.S_IXUSR and os.name != "nt" else "100644"


def parents(path: str) -> Iterator[str]:
    """Innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def lies_in(path: str, places: Container[str]) -> bool:
    return path in places or any(parent in places for parent in parents(path))


def _has_blob_id(file: Path, size: int, blob: str) -> bool:
    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False)
    with file.open("rb") as source:
        return hashlib.file_digest(source, lambda: digest).hexdigest() == blob

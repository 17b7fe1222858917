"""One file at one moment, and the vault that keeps its bytes."""

import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .. import files
from ..paths import Spellings, reachable, unlimited, without_twins
from .object_ids import blob_id_of_file

LARGEST_KEPT = 16 * 1024**2
KEPT_PER_SCAN = 256 * 1024**2
TOO_LARGE = "too large to keep a copy of"
UNREADABLE = "not readable"
_PIECE = 1024**2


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
    """Bytes are kept in files named by their digests.

    A snapshot needs many copies only in case a file changes. Those go to the reserve, one file that is quick to write
    and to drop, and are named by their place in it.
    """

    def __init__(self, folder: Path, room: int = 0, largest: int = LARGEST_KEPT) -> None:
        self._folder, self._room, self._largest = folder / "vault", room or KEPT_PER_SCAN, largest
        self.scratch = folder / "views"  # for what is needed only until the comparison; the releases named it so

    def with_fresh_room(self, room: int = 0, largest: int = LARGEST_KEPT) -> "Vault":
        """The same vault, with an allowance of its own: what a run made must not crowd out what it destroyed."""
        return Vault(self._folder.parent, room, largest)

    def keep(self, content: Content) -> Version:
        name = hashlib.sha256(content.data).hexdigest()
        if not (self._folder / name).exists():
            if len(content.data) > min(self._largest, self._room):
                return Version(content.mode, lost=TOO_LARGE)
            self._room -= len(content.data)
            files.write_private(files.make_folder(self._folder) / name, content.data)
        return Version(content.mode, kept=name)

    @contextmanager
    def reserving(self) -> Iterator[Callable[[str, int, bool], str]]:
        """Gives `_reserve`, for as many files as are wanted."""
        with files.open_private(self.scratch / "reserve", "ab") as reserve:
            yield partial(_reserve, reserve)

    def free_bytes(self) -> int:
        """On its disk. Some network file systems tell nothing, and give zero for every figure."""
        usage = shutil.disk_usage(self._folder.parent)
        return usage.free if usage.total else sys.maxsize

    def reserved_bytes(self) -> int:
        return (self.scratch / "reserve").stat().st_size if (self.scratch / "reserve").exists() else 0

    def settled(self, version: Version) -> Version:
        """Moves a copy from the reserve to where it outlasts the snapshot."""
        if not version.kept.startswith("@") or not (content := self.content(version)):
            return version
        return self.keep(content)._replace(stamp=version.stamp, owner=version.owner)

    def capture(self, folder: Path, path: str, blob: str = "") -> Version | None:
        """`blob` is the id that the index has for it. A file that still has those bytes needs no copy."""
        if (status := status_of(folder := unlimited(folder), path)) is None:
            return None
        stamp, owner = stamp_of(status), owner_of(status)
        try:
            if blob and stat.S_ISREG(status.st_mode) and _has_blob_id(folder / path, status.st_size, blob):
                return Version(status.st_mode, blob=blob, stamp=stamp, owner=owner)
            if status.st_size > self._largest:
                return Version(status.st_mode, lost=TOO_LARGE, stamp=stamp, owner=owner)
            content = read(folder / path, status)
        except FileNotFoundError:
            return None
        except PermissionError:
            return Version(status.st_mode, lost=UNREADABLE, stamp=stamp, owner=owner)
        # Outside the `try`: a vault that cannot be written is our failure, and says nothing about the file.
        return self.keep(content)._replace(stamp=stamp, owner=owner)

    def capture_each(self, folder: Path, paths: Collection[str]) -> dict[str, Version | None]:
        """Where case does not count, a file that is found under two of the paths is only that of its own spelling."""
        twins = {*paths} - without_twins(paths)
        anothers = {path for path, listed in Spellings(folder).differing(twins).items() if listed in twins}
        return {path: None if path in anothers else self.capture(folder, path) for path in paths}

    def content(self, version: Version | None) -> Content | None:
        if version is None:
            return None
        if not version.kept.startswith("@"):
            return Content(version.mode, (self._folder / version.kept).read_bytes())
        start, size = map(int, version.kept[1:].split("+"))
        with (self.scratch / "reserve").open("rb") as reserve:
            reserve.seek(start)
            return Content(version.mode, reserve.read(size))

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


def reserved_name(start: int, size: int) -> str:
    return f"@{start}+{size}"


def same(one: Version | None, other: Version | None) -> bool:
    """Whether the two are known to be the same. Where we lack the bytes, only a file that was not written is."""
    if one is other or one is None or other is None:
        return one is other
    if one.lost or other.lost:
        return one == other or (bool(one.stamp) and one.stamp == other.stamp)
    if one.blob and not one.stamp:  # The blob may not be the bytes that were on disk, so an equal id settles nothing.
        return False
    return (git_mode(one.mode), one.kept, one.blob) == (git_mode(other.mode), other.kept, other.blob)


def status_of(folder: Path, path: str) -> os.stat_result | None:
    """None unless it is a file or a link, and reached through no link."""
    if any(os.path.islink(folder / parent) for parent in parents(path)):
        return None
    try:
        status = os.lstat(unlimited(folder) / path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else None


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


def size_date_and_inode(stamp: str) -> tuple[int, int, int]:
    """These survive a rename."""
    size, date, _, inode = map(int, stamp.split())
    return size, date, inode


def owner_of(status: os.stat_result) -> str:
    return f"{status.st_uid}:{status.st_gid}"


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


def relative_to(folder: Path, paths: Iterable[Path]) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)}


def prefix_of(place: Path, root: Path) -> str:
    return "".join(f"{name}/" for name in place.relative_to(root).parts)


def _reserve(reserve: BinaryIO, place: str, size: int, is_link: bool) -> str:
    """Adds the file, and returns its name in the vault. Empty unless it could be read as it was measured."""
    start = reserve.tell()
    try:
        source = os.fsencode(os.readlink(place)) if is_link else os.open(reachable(place), files.AS_IT_IS)
    except OSError:
        return ""
    if isinstance(source, bytes):
        return reserved_name(start, reserve.write(source))
    try:
        left = size
        while left > 0 and (piece := os.read(source, min(left + 1, _PIECE))):
            left -= reserve.write(piece)
    finally:
        os.close(source)
    return "" if left else reserved_name(start, size)


def _has_blob_id(file: Path, size: int, blob: str) -> bool:
    return blob_id_of_file(file, size, "sha1" if len(blob) == 40 else "sha256").hex() == blob

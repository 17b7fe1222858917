"""What a view is made of, and what the machine has mounted already."""

import os
import re
import zlib
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from ...frozen import Frozen


class Access(Enum):
    DIRECT = "writes reach the source"
    READ_ONLY = "writes fail"
    LAYERED = "writes succeed, and go to a private layer"


class Mount(Frozen):
    """Shows `source`, as it is outside the view, at `target`. Neither path holds a link."""

    access: Access
    source: Path
    target: Path

    @classmethod
    def in_place(cls, access: Access, path: Path) -> "Mount":
        return cls(access, path, path)

    @property
    def layer_name(self) -> str:
        """The same in every run, so that a later turn finds the layer again. It is safe in a mount option."""
        target = os.fsencode(self.target)
        return f"{zlib.crc32(target):08x}{zlib.adler32(target):08x}"


class Layout(Frozen):
    mounts: tuple[Mount, ...]
    sealed: bool = False  # whether everything else is read-only
    hidden: tuple[Path, ...] = ()  # paths of the view that cannot be read, whichever mount shows them

    def in_order(self) -> list[Mount]:
        """Outer ones first. Of two with one target, the later is the one that shows."""
        return sorted(self.mounts, key=lambda mount: len(mount.target.parts))

    def showing(self, path: Path) -> Mount | None:
        """The mount through which a path of the view is reached."""
        return next((mount for mount in reversed(self.in_order()) if path.is_relative_to(mount.target)), None)

    def behind(self, path: Path) -> Path:
        """Where a path of the view lies outside it."""
        mount = self.showing(path)
        return mount.source / path.relative_to(mount.target) if mount else path


UNCHANGED = Layout(())


class FileSystem(Frozen):
    """One line of the kernel's mount table."""

    number: int
    path: Path
    options: tuple[str, ...]

    def is_reachable(self) -> bool:
        """False if another mount hides it, or if we may not go there."""
        try:
            descriptor = os.open(self.path, getattr(os, "O_PATH"))  # noqa: B009 (only Linux has it)
        except OSError:
            return False
        try:
            return f"mnt_id:\t{self.number}\n" in Path(f"/proc/self/fdinfo/{descriptor}").read_text()
        finally:
            os.close(descriptor)


def file_systems() -> list[FileSystem]:
    rows = (line.split(b" ") for line in Path("/proc/self/mountinfo").read_bytes().split(b"\n") if line)
    return [FileSystem(int(row[0]), _unescaped(row[4]), tuple(row[5].decode().split(","))) for row in rows]


def lies_below(path: Path, folder: Path) -> bool:
    return path != folder and path.is_relative_to(folder)


def outermost(paths: Iterable[Path]) -> list[Path]:
    distinct = set(paths)
    return sorted(path for path in distinct if distinct.isdisjoint(path.parents))


def _unescaped(field: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda digits: bytes([int(digits[1], 8)]), field)))

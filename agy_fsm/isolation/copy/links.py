"""Cutting the links by which a scratch copy leads to the user's own files."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ...paths import is_kernels_own, is_link, is_real_folder
from ...workspace.natures import is_compiled
from .file_copies import link_to
from .ignored_files import MOST_IN_SCRATCH, Size, holds_packages, size_within


class Enclosure:
    """`copy` lies in `scratch`, and stands for `original`."""

    def __init__(self, original: Path, copy: Path, scratch: Path) -> None:
        self._original, self._copy, self._scratch = original, copy, Path(os.path.realpath(scratch))
        self._room = MOST_IN_SCRATCH
        self._pending: list[Path] = []
        self.borrows = False  # installed packages, to which links still lead
        self.left_out: list[str] = []

    def close(self) -> None:
        """Each link that leads out is pointed at a copy of its target. If that is too large, the link leads nowhere."""
        self._pending = [*links_in(self._copy)]
        while self._pending:
            link = self._pending.pop()
            target = Path(os.path.realpath(link))
            if target.is_relative_to(self._scratch) or _holds_no_data(target):
                continue
            if link.is_relative_to(self._copy) and holds_packages(self._copy, link.relative_to(self._copy).as_posix()):
                self.borrows = True
                continue
            stand_in = self._stand_in_for(target)
            link.unlink()
            link_to(stand_in, link)

    def _stand_in_for(self, target: Path) -> Path:
        if target.is_relative_to(self._original):
            return self._copy / target.relative_to(self._original)
        place = self._scratch.joinpath("linked", target.drive.strip(":\\/"), *target.parts[1:])
        if target.exists():
            size = None if self._scratch.is_relative_to(target) else size_within(target, self._room)
            if size:
                self._room = Size(self._room.entries - size.entries, self._room.bytes - size.bytes)
                self._bring(target, place)
            else:
                self.left_out.append(str(target))
        return place

    def _bring(self, source: Path, place: Path) -> None:
        place.parent.mkdir(parents=True, exist_ok=True)
        if is_real_folder(source):
            place.mkdir(exist_ok=True)
            for name in os.listdir(source) if os.access(source, os.R_OK) else ():
                self._bring(source / name, place / name)
        elif os.path.lexists(place):  # Another link has led here.
            return
        elif is_link(source.lstat()):
            link_to(Path(os.path.realpath(source)), place)
            self._pending.append(place)
        elif source.is_file() and os.access(source, os.R_OK):
            shutil.copy2(source, place)


def links_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        links = {name for name in (*folders, *files) if _is_a_link(os.path.join(parent, name))}
        folders[:] = [name for name in folders if name != ".git" and name not in links]
        yield from (Path(parent, name) for name in sorted(links))


def _is_a_link(path: str) -> bool:
    return os.path.lexists(path) and is_link(os.lstat(path))


def _holds_no_data(target: Path) -> bool:
    """A device, a socket, or a program such as a venv's interpreter, which finds its libraries by its own path."""
    if target.is_file():
        return is_compiled(str(target))
    return is_kernels_own(target) or (target.exists() and not target.is_dir())

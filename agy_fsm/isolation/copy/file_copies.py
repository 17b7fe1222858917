"""Copying files and links from the original to the same paths in a copy, with their modes and dates."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...files import AS_IT_IS, SLICE
from ...paths import is_link, reachable, real_entry, typed, unlimited
from ...workspace.object_ids import object_id
from .git_index import Copied, described

_MAY_LACK_LINKS = os.name == "nt"


def copy_files(root: Path, destination: Path, paths: Iterable[str], algorithm: str) -> Iterator[tuple[str, Copied]]:
    """Their folders must exist. Gives what it has seen of the small ones, by their whole paths in the copy."""
    there, here = f"{root}/", f"{destination}/"
    for path in paths:
        if small := _read_if_small(there + path):
            data, status = small
            copy = _write(here + path, data, status)
            yield here + path, described(status, copy, object_id(data, algorithm) if algorithm else None)
        else:
            with suppress(FileNotFoundError):  # The user has removed it since.
                _copy_other(there + path, here + path, root)


def copy_file(root: Path, destination: Path, path: str) -> None:
    (unlimited(destination) / path).parent.mkdir(parents=True, exist_ok=True)
    if small := _read_if_small(f"{root}/{path}"):
        _write(f"{destination}/{path}", *small)
    else:
        _copy_other(f"{root}/{path}", f"{destination}/{path}", root)


def link_to(target: Path, place: Path) -> None:
    """Windows allows few users a link. There a junction stands in for one to a folder, and a copy for a small file."""
    try:
        place.symlink_to(target, target.is_dir())
    except OSError:
        if not _MAY_LACK_LINKS:
            raise
        if target.is_dir():
            _make_junction(str(target), str(place))
        elif target.is_file() and target.stat().st_size <= SLICE:
            shutil.copy2(target, place)


def _read_if_small(source: str) -> tuple[bytes, os.stat_result] | None:
    """Most files are small, and for those `shutil.copy2` spends more on its checks than on the copy."""
    if os.name != "posix":
        return None
    try:
        descriptor = os.open(source, AS_IT_IS)
        try:
            data, status = os.read(descriptor, SLICE), os.fstat(descriptor)
        finally:
            os.close(descriptor)
    except OSError:  # A link, or a fault that the other way reports.
        return None
    return (data, status) if stat.S_ISREG(status.st_mode) and status.st_size == len(data) else None


def _write(copy: str, data: bytes, original: os.stat_result) -> os.stat_result:
    descriptor = os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, stat.S_IMODE(original.st_mode))
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        os.utime(descriptor, ns=(original.st_atime_ns, original.st_mtime_ns))
        if (status := os.fstat(descriptor)).st_mode == original.st_mode:
            return status
        os.chmod(descriptor, stat.S_IMODE(original.st_mode))  # The umask took some of it.
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


def _copy_other(source: str, copy: str, root: Path) -> None:
    source, copy = reachable(source), reachable(copy)
    if is_link(status := os.lstat(source)):
        _copy_link(source, copy, status, root)
    else:
        shutil.copy2(source, copy, follow_symlinks=False)


def _copy_link(source: str, copy: str, status: os.stat_result, root: Path) -> None:
    """One that names a place in the original by its absolute path is made to lead to that place in the copy."""
    if os.path.isabs(target := os.readlink(source)):
        places = (place for place in (Path(typed(target)), real_entry(typed(target))) if place.is_relative_to(root))
        target = next((os.path.relpath(place, os.path.dirname(typed(source))) for place in places), target)
    if stat.S_ISLNK(status.st_mode):
        os.symlink(target, copy, target_is_directory=os.path.isdir(source))
        shutil.copystat(source, copy, follow_symlinks=False)
    elif os.path.isdir(source):  # npm and pnpm link packages by junctions, since a link takes a privilege.
        folder = os.path.normpath(os.path.join(os.path.dirname(copy), typed(target)))
        os.makedirs(folder, exist_ok=True)  # It must exist, and may be copied only later.
        _make_junction(folder, copy)


def _make_junction(folder: str, name: str) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(folder, os.path.normpath(name))

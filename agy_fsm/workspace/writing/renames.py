"""Renames that never destroy what is at the destination."""

import ctypes
import errno
import os
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...paths import Spellings

_NO_REPLACE, _EXCHANGE = 1, 2
_CURRENT_DIRECTORY = -100
_UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP}


def swap_in(file: Path, place: Path, spare: Path) -> Path:
    """Puts `file` in the place of another, which is never empty meanwhile. Returns where the other now is.

    Linux exchanges the two names in one step. Elsewhere the other first gets the second name `spare`.
    """
    if _rename_with(_EXCHANGE, file, place):
        return file
    if not _link(place, spare):
        shutil.copyfile(place, unfinished(spare), follow_symlinks=False)
        with suppress(OSError):  # Such a disk may keep no permissions either.
            shutil.copystat(place, unfinished(spare), follow_symlinks=False)
        os.rename(unfinished(spare), spare)
    os.replace(file, place)
    return spare


def move_to_free_name(file: Path, place: Path) -> None:
    """Renames the file, or raises FileExistsError if something has that name."""
    if _rename_with(_NO_REPLACE, file, place):
        return
    if os.name != "nt" and _link(file, place):  # Windows's own rename replaces nothing.
        os.unlink(file)
    elif os.path.lexists(place):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(place))
    else:
        os.rename(file, place)


def respell(folder: Path, spare: Path) -> None:
    """Gives a folder that the disk finds under this name the very name. It may pass through the name `spare`."""
    if os.path.lexists(spare):  # An earlier call was cut short.
        os.rename(spare, folder)
    if (listed := Spellings(folder.parent).of(folder.name)) == folder.name:
        return
    os.rename(folder.with_name(listed), folder)
    if Spellings(folder.parent).of(folder.name) == listed:  # Some disks take that for no change.
        os.rename(folder.with_name(listed), spare)
        os.rename(spare, folder)


def unfinished(file: Path) -> Path:
    """The name that a file has until all of it is written."""
    return file.with_suffix(".part")


def _link(file: Path, name: Path) -> bool:
    """Gives the file a second name. False if it cannot have one, which each file system says in its own way."""
    try:
        os.link(file, name, follow_symlinks=False)
    except FileExistsError:
        raise
    except OSError:
        return False
    return True


def _rename_with(flag: int, source: Path, destination: Path) -> bool:
    """Calls Linux's renameat2. False where the system or the file system lacks it."""
    if (renameat2 := _renameat2()) is None:
        return False
    if renameat2(_CURRENT_DIRECTORY, os.fsencode(source), _CURRENT_DIRECTORY, os.fsencode(destination), flag) == 0:
        return True
    if (number := ctypes.get_errno()) in _UNSUPPORTED:
        return False
    raise OSError(number, os.strerror(number), str(destination))


@cache
def _renameat2() -> Any:
    return getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None) if sys.platform == "linux" else None

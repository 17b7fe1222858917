"""Removing a file or a folder of the store. A link is never followed."""

import os
import shutil
import stat
from pathlib import Path

from ..files import is_linkless


def folders_in(parent: Path) -> list[Path]:
    return [] if parent.is_symlink() else [path for path in parent.glob("*") if _is_real_folder(path)]


def remove(path: Path) -> None:
    if not _is_real_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # Build tools, overlays, and git on Windows leave things that are read-only or closed.
        _open_up(path)
        shutil.rmtree(path)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and is_linkless(path)


def _open_up(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for inner in folder.iterdir():
        if _is_real_folder(inner):
            _open_up(inner)
        elif os.name == "nt" and is_linkless(inner):
            inner.chmod(stat.S_IRWXU)

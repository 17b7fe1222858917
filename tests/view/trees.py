"""Telling whether a folder is byte for byte as it was."""

import os
from pathlib import Path


def everything_in(folder, without=()):
    """Each path with its mode, and its bytes or the target of its link."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in without]
        for path in (Path(parent, name) for name in (*folders, *files)):
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(folder))] = path.lstat().st_mode, content
    return found

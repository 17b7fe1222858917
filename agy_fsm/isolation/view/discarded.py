"""What was written in a view and never reached the real files, as its layers tell."""

import os
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

assert sys.platform == "linux"

MOST_NAMED_IN_A_NEW_FOLDER = 20
CHUNK = 1024**2


def discarded_writes(layers: Path, only: Collection[Path] | None = None) -> list[Path]:
    """The paths, as seen in the view, that were made, changed or removed: everywhere, or `only` in some folders."""
    found: set[Path] = set()
    for upper in layers.glob("*/upper"):
        source, target = ((upper.parent / name).readlink() for name in ("source", "target"))
        if only is None or any(map(target.is_relative_to, only)):
            found.update(target / path for path in _differences(upper, source, Path()))
    return sorted(path for path in found if not _is_index(path))


def _differences(upper: Path, lower: Path, folder: Path) -> Iterator[Path]:
    try:
        names = os.listdir(upper / folder)
    except OSError:  # Its mode was changed, so that we cannot look.
        yield folder
        return
    if was_replaced(upper / folder):
        with suppress(OSError):
            yield from (folder / name for name in os.listdir(lower / folder) if name not in names)
    for path in (folder / name for name in names):
        written, real = upper / path, lower / path
        if not _is_folder(written):
            if not is_same(written, real):
                yield path
        elif _is_cache(written):
            continue
        elif path.name == "objects" and os.path.exists(real.with_name("HEAD")):
            yield path  # The names of git's objects say nothing.
        elif _is_folder(real):
            yield from _differences(upper, lower, path)
        else:
            inside = list(islice(_differences(upper, lower, path), MOST_NAMED_IN_A_NEW_FOLDER + 1))
            yield from inside if 0 < len(inside) <= MOST_NAMED_IN_A_NEW_FOLDER else [path]


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def was_replaced(folder: Path) -> bool:
    """Whether the folder was removed and made anew, so that nothing of the real one shows in it."""
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def _is_cache(folder: Path) -> bool:
    """Running a test writes these, which is no attempt to change anything."""
    return folder.name in ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")


def _is_index(path: Path) -> bool:
    """Even `git status` rewrites the index."""
    return path.name == "index" and any(part.endswith(".git") for part in path.parts)


def is_same(written: Path, real: Path) -> bool:
    """A file that was only opened for writing is in the layer too. A removal is a device there, and so differs."""
    try:
        ours, theirs = written.lstat(), real.lstat()
        if (ours.st_mode, ours.st_size) != (theirs.st_mode, theirs.st_size):
            return False
        if not stat.S_ISREG(ours.st_mode):
            return written.readlink() == real.readlink()
        with written.open("rb") as first, real.open("rb") as second:
            while chunk := first.read(CHUNK):
                if chunk != second.read(CHUNK):
                    return False
    except OSError:
        return False
    return True

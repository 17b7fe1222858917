"""A file that stands in for a missing one while any view needs it, since only what exists can be made read-only."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

assert sys.platform == "linux"


@contextmanager
def standing_in(path: Path, content: bytes) -> Iterator[None]:
    """Each user holds a shared lock on the file, and the last one removes it if it still has this content."""
    descriptor = _join(path, content)
    try:
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not path.is_symlink() and path.read_bytes() == content:
                path.unlink()
        os.close(descriptor)


def _join(path: Path, content: bytes) -> int:
    while True:
        with suppress(FileExistsError), open(path, "xb") as file:
            file.write(content)
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            if path.is_symlink():
                raise
            continue
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # The last user removed it just then.

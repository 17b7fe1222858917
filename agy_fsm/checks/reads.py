"""Observing which files a check reads: their access times are set far back, and looked at again afterwards."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FAR_BACK = 7 * 24 * 3600 * 10**9  # nanoseconds; a disk may note a read only if the last one seems long ago


class Watch:
    """It leaves the times of modification as they are."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._marks = {file: _mark(file) for file in files}

    def was_read(self, file: Path) -> bool | None:
        """None if the disk cannot show it."""
        with suppress(OSError):
            if (mark := self._marks.get(file)) is not None:
                return file.stat().st_atime_ns != mark
        return None

    def any_was_read(self) -> bool | None:
        answers = {self.was_read(file) for file in self._marks}
        return True if True in answers else False if answers == {False} else None


def _mark(file: Path) -> int | None:
    """The access time that the file has been given. A read of our own first tries whether the disk notes one."""
    with suppress(OSError):
        if stat.S_ISREG(file.lstat().st_mode):
            with file.open("rb", buffering=0) as opened:
                mark = _set_back(file, opened.fileno())
                opened.read(1)
            with file.open("rb", buffering=0) as opened:
                if os.fstat(opened.fileno()).st_atime_ns != mark:
                    return _set_back(file, opened.fileno())
    return None


def _set_back(file: Path, descriptor: int) -> int:
    """By its descriptor where that is possible, so that a file which an editor saves meanwhile keeps its own times."""
    modified = os.fstat(descriptor).st_mtime_ns
    os.utime(descriptor if os.utime in os.supports_fd else file, ns=(modified - FAR_BACK, modified))
    return os.fstat(descriptor).st_atime_ns

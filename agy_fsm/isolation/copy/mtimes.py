"""Keeping an incremental build in a copy from taking the original's outputs for its own.

A view shows the original's large build folders as they are now, and the user may have built there since agy last saved
a file. A tool that goes by times, as make and cargo do, would then build nothing, and so test the user's code.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from ...files import is_linkless
from .repositories import Original


def freshen(original: Original, copy: Path) -> None:
    """Dates anew each source that either side has changed. They keep their order, as one may be made of another."""
    root, differing = os.fspath(original.root), []
    for path in (path for part in original.parts for path in part.files):
        ours = _stamp(os.path.join(copy, path))
        if ours and ours != _stamp(os.path.join(root, path)):
            differing.append((ours, copy / path))
    now = time.time_ns()
    for place, (_, file) in enumerate(sorted(differing)):
        with suppress(OSError):
            if is_linkless(file):
                os.utime(file, ns=(now + place, now + place))


def _stamp(file: str) -> tuple[int, int] | None:
    """Copying keeps both the time and the size."""
    try:
        status = os.lstat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size

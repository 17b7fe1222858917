"""Writes that keep a file's size and set its date back.

Elsewhere the change time gives them away, which git and our rows both note. Windows keeps one too, but neither asks for
it. Virus scanners and backups also renew it there, so it only tells whose bytes to compare.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ...paths import reachable


def perhaps_backdated(folder: Path, paths: Callable[[], Iterable[str]], since_ns: int) -> list[str]:
    found: list[str] = []
    if sys.platform == "win32":
        from ...process.kernel32 import change_time_ns

        for path in paths():
            with suppress(OSError):  # What is gone or closed to us is reported by others.
                if change_time_ns(reachable(os.fspath(folder / path))) >= since_ns:
                    found.append(path)
    return found

"""A short memory of agy's answers to `--version` and `--help`, since each question costs a process."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from .. import files
from .values import as_object, as_text

# Seconds. The file that we know may be a shim, behind which agy can change while the file does not.
LIFETIME = 300


class ProbeCache:
    """Only answers that let a run go ahead belong here, so that a repaired agy is seen at once."""

    def __init__(self, file: Path | None) -> None:
        """Without a file, nothing is remembered."""
        self._file = file

    def recall(self, agy: Path, question: str) -> str:
        return as_text(self._load(agy).get(question))

    def remember(self, agy: Path, question: str, answer: str) -> None:
        if self._file:
            with suppress(OSError):
                known = self._load(agy) or {"binary": _identity(agy), "asked_at": time.time()}
                files.write_private(self._file, json.dumps(known | {question: answer}))

    def _load(self, agy: Path) -> dict[str, object]:
        if self._file:
            with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
                known = as_object(json.loads(self._file.read_bytes()))
                if known["binary"] == _identity(agy) and 0 <= time.time() - known["asked_at"] < LIFETIME:
                    return known
        return {}


def _identity(agy: Path) -> list[object]:
    stat = os.stat(agy)
    return [str(agy), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]

"""The original and its copy, as a check would meet them."""

import os
from pathlib import Path

from ...frozen import Frozen

LARGEST_READ = 256 * 1024
LAND_INSTEAD = "leave out --verify and land the work with `apply --verify`, which checks the real workspace"


class WrongCheck(Exception):
    """The check would not test the copy."""

    def __init__(self, reason: str, instead: str) -> None:
        super().__init__(reason)
        self.reason = f"--verify {reason}."
        self.advice = f"{instead}; or {LAND_INSTEAD}."


class Places(Frozen):
    original: Path
    copy: Path

    def in_copy(self, path: Path) -> bool:
        return resolved(path).is_relative_to(self.copy)

    def in_original(self, path: Path) -> bool:
        """Whether the path, or the link that it is, lies there. Our store may too, with the copy in it."""
        spots = (resolved(path), Path(os.path.realpath(path)))
        return any(spot.is_relative_to(self.original) and not spot.is_relative_to(self.copy) for spot in spots)

    def left_behind(self, path: Path) -> str:
        """The path from the root, if it is a place in the copy that only the original has something at."""
        if not self.in_copy(path) or os.path.exists(path):
            return ""
        relative = resolved(path).relative_to(self.copy)
        return relative.as_posix() if os.path.exists(self.original / relative) else ""


def resolved(path: Path) -> Path:
    """Follows the links on the way, but not the last: a venv's `python` is a link to the system's."""
    return Path(os.path.realpath(path) if path.name == ".." else os.path.join(os.path.realpath(path.parent), path.name))


def text_of(file: Path) -> str:
    """The start of a regular file. Empty for anything else."""
    try:
        if not os.path.isfile(file):
            return ""
        with file.open(encoding="utf-8", errors="replace") as source:
            return source.read(LARGEST_READ).replace("\0", "")
    except OSError:
        return ""

"""The Markdown files in which agy may leave a plan or a review, in place of its reply."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .. import files
from ..masking import mask
from .host import state_folder

MOST_FILES = 5
MOST_BYTES = 100_000  # of all files together
_MOST_FOLDERS = 50


class PlanDocument(NamedTuple):
    path: Path
    text: str  # masked
    whole: bool

    def __str__(self) -> str:
        ending = "" if self.whole else f"\n[Cut here. The rest is in {self.path}.]"
        return f"[{self.path.name}]\n{self.text}{ending}"


def written_since(conversation: str, since: float) -> list[PlanDocument]:
    """The Markdown files that agy has written in the conversation's `brain` folder since then, the newest first."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", conversation):
        return []
    folder = Path(os.path.realpath(state_folder()), "brain", conversation)
    recent = sorted(((mtime, path) for path, mtime in _markdown_in(folder) if mtime >= since), reverse=True)
    plans, room = [], MOST_BYTES
    for _, path in recent[:MOST_FILES]:
        # More is read than is kept, so that a secret at the cut is still recognised.
        text = mask(_read(path, 2 * MOST_BYTES).decode(errors="replace")).encode()
        if text.strip():
            plans.append(PlanDocument(path, text[:room].decode(errors="ignore"), len(text) <= room))
            room = max(0, room - len(text))
    return plans


def _markdown_in(folder: Path) -> Iterator[tuple[Path, float]]:
    for parent, folders, names in islice(os.walk(folder), _MOST_FOLDERS):
        folders[:] = [name for name in folders if not name.startswith(".")]  # agy's own logs
        for path in (Path(parent, name) for name in names if name.lower().endswith((".md", ".markdown"))):
            with suppress(OSError):
                if files.is_linkless(path):
                    yield path, path.lstat().st_mtime


def _read(path: Path, most: int) -> bytes:
    """Nothing unless it is a plain file with one name: a link would put any file of the user's in the handoff."""
    with suppress(OSError):
        seen = path.lstat()
        if stat.S_ISREG(seen.st_mode) and seen.st_nlink == 1:
            with open(path, "rb") as file:
                if os.path.samestat(seen, os.fstat(file.fileno())):
                    return file.read(most)
    return b""

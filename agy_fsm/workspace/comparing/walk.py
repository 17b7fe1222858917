"""Looking at every file below some paths. The rows come in the order of their paths, so that two walks can be held
against each other without either being in memory.
"""

import json
import os
import stat
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path

from ...files import is_linkless, open_private
from ...paths import is_real_folder, reachable
from ..versions import Version, lies_in, owner_of, stamp_of

MOST_ENTRIES = 2_000_000
LEAST_FOR_EACH = 10_000  # entries that a top still gets after that, so that a huge folder hides no other
_ROWS_IN_A_LINE = 4096
_COARSEST_TICK = 2.02  # seconds, with what the clock that dates files may trail ours
_NO_COPY = "one of which no copy was kept"

Row = tuple[str, str]  # a path, and all that a write to that file would change


class Walk:
    """Paths start at `root`, unless they are absolute. What lies in `skipped` is not looked at."""

    def __init__(self, root: Path, skipped: Collection[str]) -> None:
        self._root, self.skipped, self._entries = os.path.join(root, ""), set(skipped), 0
        self._newest, self._horizon = 0.0, time.time() + _COARSEST_TICK
        self.links: list[str] = []
        self.unseen: dict[str, str] = {}  # the folders that could not be looked through, and why

    def place_of(self, path: str) -> str:
        return path if os.path.isabs(path) else self._root + path

    def in_order(self, tops: Iterable[str]) -> list[str]:
        """The outermost of those that are reached through no link. A folder ends in a slash."""
        is_reached = cache(lambda parent: is_linkless(Path(self.place_of(parent))))
        wanted = set(tops)
        outer = (top for top in wanted if not lies_in(top.rpartition("/")[0], wanted))
        reached = (top for top in outer if not lies_in(top, self.skipped) and is_reached(os.path.dirname(top)))
        places = ((top, self.place_of(top)) for top in reached)
        return sorted(f"{top}/" if is_real_folder(reachable(place)) else top for top, place in places)

    def rows(self, top: str) -> Iterator[Row]:
        """Of one path from `in_order`. This loop is most of what a run costs beside many ignored files."""
        base, pending = self.place_of(top).removesuffix(top), [top]
        lstat = os.lstat if os.name == "posix" else lambda place: os.lstat(reachable(place))
        for count in range(self._entries, max(MOST_ENTRIES, self._entries + LEAST_FOR_EACH)):
            path, self._entries = pending.pop(), count + 1
            try:
                if path[-1] == "/":
                    pending += self._inside(base, path)
                elif stat.S_ISREG((status := lstat(base + path)).st_mode) or self._is_link(path, status):
                    if self._newest < status.st_mtime <= self._horizon:
                        self._newest = status.st_mtime
                    yield path, row_of(status)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                self.unseen[path.rstrip("/")] = error.strerror or "it cannot be read"
            if not pending:
                return
        self.unseen[top[:-1]] = f"the limit of {MOST_ENTRIES:,} entries was reached"

    def outwait_a_coarse_clock(self) -> None:
        """On a disk that dates files by the second, as FAT does, a write just after the last would change no row."""
        if self._newest.is_integer():
            time.sleep(max(0.0, self._newest + _COARSEST_TICK - time.time()))

    def _is_link(self, path: str, status: os.stat_result) -> bool:
        """Notes it if so, and a junction too, which looks like a folder and has no row."""
        if stat.S_ISLNK(status.st_mode) or stat.S_ISDIR(status.st_mode):
            self.links.append(path)
        return stat.S_ISLNK(status.st_mode)

    def _inside(self, base: str, folder: str) -> list[str]:
        """The last first."""
        with os.scandir(reachable(base + folder)) as entries:
            paths = [
                f"{path}/" if entry.is_dir(follow_symlinks=False) and not _is_junction(entry) else path
                for entry in islice(entries, MOST_ENTRIES + LEAST_FOR_EACH)
                if (path := folder + entry.name) not in self.skipped
            ]
        paths.sort(reverse=True)
        return paths


def row_of(status: os.stat_result) -> str:
    return f"{status.st_mode} {status.st_nlink} {owner_of(status)} {stamp_of(status)}"


def version_in(row: str) -> Version | None:
    if not row:
        return None
    mode, _, owner, stamp = row.split(" ", 3)
    return Version(int(mode), lost=_NO_COPY, stamp=stamp, owner=owner)


def mode_and_size(row: str) -> tuple[int, int]:
    words = row.split(" ", 4)
    return int(words[0]), int(words[3])


def save_rows(file: Path, rows: Iterator[Row]) -> None:
    with open_private(file) as output:
        while words := list(chain.from_iterable(islice(rows, _ROWS_IN_A_LINE))):
            output.write(json.dumps(words).encode() + b"\n")


def saved_rows(file: Path) -> Iterator[Row]:
    with file.open("rb") as lines:
        for words in map(json.loads, lines):
            yield from zip(words[::2], words[1::2], strict=True)


def differing(before: Iterator[Row], after: Iterator[Row]) -> Iterator[tuple[str, str, str]]:
    """Each path whose rows differ, with both. That of a file which is not there is empty."""
    old, new = next(before, None), next(after, None)
    while old or new:
        if old and new and old[0] == new[0]:
            if old[1] != new[1] and not _only_gained_or_lost_a_name(old[1], new[1]):
                yield old[0], old[1], new[1]
            old, new = next(before, None), next(after, None)
        elif old and (not new or old[0] < new[0]):
            yield old[0], old[1], ""
            old = next(before, None)
        elif new:
            yield new[0], "", new[1]
            new = next(after, None)


def _only_gained_or_lost_a_name(old: str, new: str) -> bool:
    """pnpm and uv share files between projects by hard links, so an install elsewhere dates the ones here."""
    differs = [one != other for one, other in zip(old.split(), new.split(), strict=True)]
    mode, names, owner, size, written, _, inode = differs
    return names and not (mode or owner or size or written or inode)


def _is_junction(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":
        return entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False

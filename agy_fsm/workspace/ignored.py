"""The ignored files that were there before a run: which of them we keep, and which the run lost or changed."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .changes import FileChange
from .reserve import Copy, Reserve
from .versions import Vault, is_folder

MOST_FILES = 2_000
MOST_BYTES = 16 * 1024**2
ENTRIES_PER_FOLDER = 200

# Tools rewrite and remove these as they please.
_CACHE = re.compile(
    r"__pycache__|\.[\w.-]*cache|\.hypothesis|\.nyc_output|htmlcov|\.turbo|\.DS_Store|Thumbs\.db|\.coverage(\..*)?"
    r"|coverage\.(xml|json|out)|lcov\.info|junit\.xml|\.agy-fsm-.*"
    r"|.*\.(py[co]|o|obj|a|so|dylib|dll|exe|class|gc(da|no)|tsbuildinfo|egg-info|sw[op]|pid|(db|sqlite3?)-shm)"
)
# Tools fill these folders. Their content is not watched, but their removal is named.
_OUTPUT = re.compile(
    r"node_modules|bower_components|\.?venv|\.[tn]ox|\.eggs|_?build|dist|out|target|obj|coverage|_site|logs?"
    r"|cmake-build-.*|\.(next|nuxt|svelte-kit|angular|gradle|terraform|dart_tool|build)|Pods|DerivedData"
)
_OUTPUT_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt")
# Writing to a log is no change, but its loss is one.
_LOG = re.compile(r".*\.log(\.\d+)?|nohup\.out")
_SENSITIVE = re.compile(
    r"(^|[/.])env(rc)?($|[/._-])|secret|credential|passw|token|(^|[/._-])keys?($|[/._-])|(^|/)id_\w+$"
    r"|\.(pem|p12|pfx|tfvars|npmrc|netrc|pypirc|pgpass|dev\.vars)$",
    re.IGNORECASE,
)


class Ignored(NamedTuple):
    """What a snapshot knows of a repository's ignored paths."""

    files: dict[str, Copy]
    folders: dict[str, bool]  # those that held something, and whether `files` has all of it


def is_sensitive(path: str) -> bool:
    """Whether its name says that it holds secrets."""
    return bool(_SENSITIVE.search(path))


def is_log(path: str) -> bool:
    return bool(_LOG.fullmatch(path))


def keep_ignored(folder: Path, listed: Iterable[str], ours: Container[str], reserve: Reserve) -> Ignored:
    """Copies the small ones among the paths that git lists as ignored, where a folder ends in a slash."""
    loose, inside, whole = [], {}, {}
    for entry in listed:
        path = entry.rstrip("/")
        if path in ours or _CACHE.fullmatch(path.rpartition("/")[2]):
            continue
        if not entry.endswith("/"):
            loose.append(path)
        elif _entries(folder / path, 1):
            inside[path], whole[path] = _upper_files(folder, path, ours)
    paths = [*loose, *(path for paths in inside.values() for path in paths)]
    paths.sort(key=lambda path: (not is_sensitive(path), is_log(path)))
    files, room = {}, MOST_BYTES
    for number, path in enumerate(paths):
        if copy := reserve.copy(folder, path, room if number < MOST_FILES else 0):
            files[path] = copy
            room -= copy.size
    kept = {path for path, copy in files.items() if not copy.lost}
    return Ignored(files, {top: whole[top] and bool(inside[top]) and kept.issuperset(inside[top]) for top in inside})


def changed_files(folder: Path, files: dict[str, Copy], reserve: Reserve, vault: Vault) -> Iterator[FileChange]:
    for path, copy in files.items():
        if is_log(path) and os.path.lexists(folder / path):
            continue
        if not reserve.matches(copy, folder, path):
            yield FileChange(path, reserve.version(copy, vault), vault.capture(folder, path))


def removed_folders(folder: Path, folders: dict[str, bool]) -> list[str]:
    """The folders that are gone or emptied, and of which we lack something."""
    partly_kept = (path for path, whole in folders.items() if not whole)
    return [path for path in partly_kept if not is_folder(folder, path) or not _entries(folder / path, 1)]


def _upper_files(folder: Path, top: str, ours: Container[str]) -> tuple[list[str], bool]:
    """The files on as many levels of a folder as fit its allowance, and whether that is all of them."""
    found: list[str] = []
    level, room, whole = [top], ENTRIES_PER_FOLDER, True
    while level:
        files: list[str] = []
        below: list[str] = []
        for parent in level:
            if _is_output(folder / parent):
                whole = False
                continue
            entries = _entries(folder / parent, room + 1)
            if (room := room - len(entries)) < 0:
                return found, False
            for entry in entries:
                path = f"{parent}/{entry.name}"
                if path not in ours and not _CACHE.fullmatch(entry.name):
                    (below if entry.is_dir(follow_symlinks=False) else files).append(path)
        found, level = found + files, below
    return found, whole


def _is_output(place: Path) -> bool:
    named = place.name == ".git" or _OUTPUT.fullmatch(place.name)
    return bool(named) or any(os.path.exists(place / mark) for mark in _OUTPUT_MARKS)


def _entries(place: Path, most: int) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(place) as entries:
            return list(islice(entries, most))
    except OSError:
        return []

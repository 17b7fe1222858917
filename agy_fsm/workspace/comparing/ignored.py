"""The ignored files that were there before a run: which of them we keep, and which the run lost or changed."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..changes import FileChange
from ..versions import Vault, Version, is_folder
from .reserve import Copy, Reserve

MOST_FILES = 2_000
MOST_BYTES = 16 * 1024**2
ENTRIES_PER_FOLDER = 200
_ONE_OF_MANY = Version(stat.S_IFREG, lost="one of too many ignored files to keep copies of")

# The patterns are compiled on first use, since every run imports this.
# Tools rewrite and remove these as they please.
_CACHE = (
    r"__pycache__|\.[\w.-]+cache|\.DS_Store|Thumbs\.db|\.coverage(\..*)?"
    r"|coverage\.(xml|json|out)|lcov\.info|junit\.xml|\.agy-fsm-.*"
    r"|.*\.(py[co]|o|obj|a|so|dylib|dll|exe|class|gc(da|no)|tsbuildinfo|sw[op]|pid|(db|sqlite3?)-shm)"
)
# Tools fill these folders. Their content is not watched, but their removal is named.
_OUTPUT = (
    r"node_modules|bower_components|\.?venv|\.[tn]ox|\.eggs|_?build|dist|out|target|obj|coverage|_site|logs?"
    r"|cmake-build-.*|\.(next|nuxt|svelte-kit|angular|gradle|terraform|dart_tool|build)|Pods|DerivedData"
    r"|\.(cache|hypothesis|nyc_output|turbo)|htmlcov|.*\.egg-info"
)
_OUTPUT_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt")
_LOG = r".*\.log(\.\d+)?|nohup\.out"
_SENSITIVE = (
    r"(^|[/.])env(rc)?($|[/._-])|secret|credential|passw|token|(^|[/._-])keys?($|[/._-])|(^|/)id_\w+$"
    r"|\.(pem|p12|pfx|tfvars|npmrc|netrc|pypirc|pgpass|dev\.vars)$"
)


class Ignored(NamedTuple):
    """What a snapshot knows of a repository's ignored paths."""

    files: dict[str, Copy]
    folders: dict[str, bool]  # those that held something, and whether `files` has all of it
    crowds: dict[str, list[str]]  # by folder, the files past our limits, of which we know only the names


def is_sensitive(path: str) -> bool:
    """Whether its name says that it holds secrets."""
    return bool(re.search(_SENSITIVE, path.lower()))


def is_output_file(path: str) -> bool:
    """Whether it is a log or a build's product. Writing to one is no change, but its loss is."""
    name = path.rpartition("/")[2]
    return bool(re.fullmatch(_LOG, name)) or (_lies_in_output(path) and not is_sensitive(name))


def keep_ignored(folder: Path, listed: Sequence[str], ours: Container[str], reserve: Reserve) -> Ignored:
    """Copies the small files among the paths of `PrivateGit.ignored_with_holders`."""
    loose, tops = _sorted_out(folder, listed)
    inside: dict[str, list[str]] = {}
    whole, found = {}, 0
    for top in sorted(tops, key=lambda top: not is_sensitive(top)):
        if _entries(folder / top, 1):
            inside[top], whole[top] = _upper_files(folder, top, ours) if found < MOST_FILES else ([], False)
            found += len(inside[top])
    paths, crowds = _within_limits([*loose, *(path for paths in inside.values() for path in paths)])
    files, room = {}, MOST_BYTES
    for path in paths:
        if copy := reserve.copy(folder, path, room):
            files[path] = copy
            room -= copy.size
    kept = {path for path, copy in files.items() if not copy.lost}
    folders = {top: whole[top] and bool(inside[top]) and kept.issuperset(inside[top]) for top in inside}
    return Ignored(files, folders, crowds)


def changed_files(folder: Path, files: dict[str, Copy], reserve: Reserve, vault: Vault) -> Iterator[FileChange]:
    for path, copy in files.items():
        if is_output_file(path) and os.path.lexists(folder / path):
            continue
        if not reserve.matches(copy, folder, path):
            yield FileChange(path, reserve.version(copy, vault), vault.capture(folder, path))


def losses_from_crowds(folder: Path, crowds: dict[str, list[str]]) -> Iterator[FileChange]:
    for prefix, names in crowds.items():
        present = {entry.name for entry in _entries(folder / prefix, None)}
        yield from (FileChange(prefix + name, _ONE_OF_MANY, None) for name in names if name not in present)


def removed_folders(folder: Path, folders: dict[str, bool]) -> list[str]:
    """The folders that are gone or emptied, and of which we lack something."""
    partly_kept = (path for path, whole in folders.items() if not whole)
    return [path for path in partly_kept if not is_folder(folder, path) or not _entries(folder / path, 1)]


def _sorted_out(folder: Path, listed: Sequence[str]) -> tuple[list[str], list[str]]:
    """The single files and the folders that are no caches.

    Git lists a folder that ignores itself entry by entry. If it is output, or large, it counts as one folder here.
    """
    files, folders = [], []
    settled = "/"  # the last folder whose entries do not count
    for number, entry in enumerate(listed):
        if entry.startswith(settled):
            if entry.startswith(".env", len(settled)) and not entry.endswith("/"):
                files.append(entry)
        elif re.fullmatch(_CACHE, entry.rstrip("/").rpartition("/")[2]):
            settled = entry.rstrip("/") + "/"
        elif not entry.endswith("/"):
            files.append(entry)
        else:
            inside = sum(later.startswith(entry) for later in listed[number + 1 : number + 2 + ENTRIES_PER_FOLDER])
            if not 0 < inside <= ENTRIES_PER_FOLDER or _is_output(folder, entry[:-1]):
                folders.append(entry[:-1])
                settled = entry
    return files, folders


def _within_limits(paths: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The files to look at, secrets first; and by folder, the names of the rest."""
    siblings = defaultdict(list)
    for path in paths:
        siblings[path[: path.rfind("/") + 1]].append(path)
    chosen = []
    for group in siblings.values():
        # In a crowd only the telling names stand out, and the others must not use up the room.
        chosen += group if len(group) <= ENTRIES_PER_FOLDER else [path for path in group if _stands_out(path)]
    chosen = sorted(chosen, key=lambda path: (not is_sensitive(path), is_output_file(path)))[:MOST_FILES]
    taken = set(chosen)
    rest = {prefix: [path[len(prefix) :] for path in group if path not in taken] for prefix, group in siblings.items()}
    return chosen, {prefix: names for prefix, names in rest.items() if names}


def _stands_out(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".") or is_sensitive(name)


def _upper_files(folder: Path, top: str, ours: Container[str]) -> tuple[list[str], bool]:
    """The files on as many levels of a folder as fit its allowance, and whether that is all of them."""
    found: list[str] = []
    level, room, whole = [top], ENTRIES_PER_FOLDER, True
    while level:
        files: list[str] = []
        below: list[str] = []
        for parent in level:
            if _is_output(folder, parent):
                whole = False
                continue
            entries = _entries(folder / parent, room + 1)
            if (room := room - len(entries)) < 0:
                return found, False
            for entry in entries:
                path = f"{parent}/{entry.name}"
                if path not in ours and not re.fullmatch(_CACHE, entry.name):
                    (below if entry.is_dir(follow_symlinks=False) else files).append(path)
        found, level = found + files, below
    return found, whole


def _is_output(folder: Path, path: str) -> bool:
    is_named = path.endswith("/.git") or _lies_in_output(f"{path}/")
    return is_named or any(os.path.exists(folder / path / mark) for mark in _OUTPUT_MARKS)


def _lies_in_output(path: str) -> bool:
    return any(re.fullmatch(_OUTPUT, name) for name in path.split("/")[:-1])


def _entries(place: Path, most: int | None) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(place) as entries:
            return list(islice(entries, most))
    except OSError:
        return []

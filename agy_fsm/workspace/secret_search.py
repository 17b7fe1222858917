"""Finding the secret files of a workspace and learning their values, as often as they may have changed."""

import os
import stat
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..masking.known import Secrets
from ..masking.secret_files import SECRET_NAME, is_env_file, is_secret_file
from .git import Uncomparable, ask_users_git, names
from .secret_places import ENTRIES_ELSEWHERE, checkouts_of, env_files_above
from .versions import stamp_of

LARGEST_SECRET_FILE = 1024**2
# They hold the sample keys of other people's tests, and none of the user's.
_NOT_THE_USERS = frozenset({".git", "node_modules", "site-packages"})
_CLOCK_TICK = 50_000_000  # nanoseconds, within which a second change may leave a date as it was


class SecretSearch:
    """After the first look, it reads only the folders and files whose dates have changed."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._looking = secrets, threading.Lock()
        self._roots: set[str] = set()
        self._folders: dict[str, str] = {}  # by real path, with their stamps
        self._files: dict[str, str] = {}
        self._found: set[str] = set()  # One stays secret when its ignore rule goes.

    def add_repository_of(self, workspace: Path) -> None:
        """With the secret files outside it that the workspace's tools find."""
        root, *others = checkouts_of(workspace)
        self._files |= dict.fromkeys(env_files_above(workspace), "unread")
        self.look_again(root, workspace, elsewhere=others)
        for checkout in (root, *others):
            if b"@" in (config := content_of(checkout / ".git" / "config")) and b"://" in config:  # a remote's password
                learn_values(self._secrets, "config", config)

    def look_again(self, *more: Path, elsewhere: Iterable[Path] = (), once_ignored: Iterable[Path] = ()) -> None:
        with self._looking:
            self._found.update(map(os.path.realpath, once_ignored))
            self._roots.update(roots := [*map(os.path.realpath, more)])
            for folder, stamp in [*self._folders.items()]:
                if _stamp(folder) != stamp:
                    self._walk(folder)
            for root in (*roots, *map(str, elsewhere)):
                if root not in self._folders:
                    self._walk(root)
            self._read_changed()

    def contents(self) -> list[bytes]:
        return [content_of(Path(path)) for path in self._found]

    def _walk(self, top: str) -> None:
        pending, entries = deque([top]), 0
        is_ours = any(map(Path(top).is_relative_to, self._roots))
        links: list[str] = []
        while pending and (is_ours or entries < ENTRIES_ELSEWHERE):
            folder = pending.popleft()
            self._folders[folder] = _settled_stamp(folder)
            with suppress(OSError), os.scandir(folder) as found:
                for entry in found:
                    entries += 1
                    if entry.is_dir(follow_symlinks=False):
                        if entry.name not in _NOT_THE_USERS and entry.path not in self._folders:
                            pending.append(entry.path)
                    elif entry.is_symlink() and entry.name not in _NOT_THE_USERS and os.path.isdir(entry):
                        links.append(os.path.realpath(entry))
                    elif SECRET_NAME.match(entry.name) and is_secret_file(entry.name):
                        self._files.setdefault(entry.path, "unread")
        for link in links if is_ours else ():
            if link not in self._folders:
                self._walk(link)

    def _read_changed(self) -> None:
        changed = [path for path, stamp in self._files.items() if _stamp(path) != stamp]
        self._files |= {path: _settled_stamp(path) for path in changed}
        self._found.update(_kept_out_of_git(path for path in changed if path not in self._found))
        # An env file that is neither ignored nor committed holds secrets too, though a patch may show its other lines.
        env_files = untracked(path for path in changed if path not in self._found and is_env_file(path))
        for path in {*self._found.intersection(changed), *env_files}:
            learn_values(self._secrets, Path(path).as_posix(), content_of(Path(path)))


def untracked(paths: Iterable[str]) -> Iterator[str]:
    return _kept_out_of_git(paths, "-c")


def learn_values(secrets: Secrets, path: str, data: bytes) -> None:
    if data.strip():
        from ..masking.contents import values_in

        secrets.learn(values_in(path, data))


def is_installed(path: str) -> bool:
    return not _NOT_THE_USERS.isdisjoint(path.split("/"))


def content_of(file: Path) -> bytes:
    """Empty unless it is, or leads to, a small plain file. A FIFO would block."""
    with suppress(OSError):
        if stat.S_ISREG((status := file.stat()).st_mode) and status.st_size <= LARGEST_SECRET_FILE:
            return file.read_bytes()
    return b""


def _kept_out_of_git(paths: Iterable[str], known_to_git: str = "-co") -> Iterator[str]:
    """Those that are ignored or in no repository, or lead to such a file. Where git cannot tell, all of them."""
    by_folder: dict[str, list[tuple[str, str]]] = {}
    for path in paths:
        for place in {path, os.path.realpath(path)}:
            by_folder.setdefault(os.path.dirname(place), []).append((os.path.basename(place), path))
    for folder, files in by_folder.items():
        listing = (
            "--literal-pathspecs",
            "-c",
            "core.fsmonitor=",
            "ls-files",
            "-z",
            known_to_git,
            "--exclude-standard",
            "--",
        )
        shared: set[str] = set()
        with suppress(Uncomparable):
            shared.update(names(ask_users_git(Path(folder), *listing, *(name for name, _ in files)).stdout))
        yield from (path for name, path in files if name not in shared)


def _stamp(path: str) -> str:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return ""


def _settled_stamp(path: str) -> str:
    """One that matches nothing, if the date is too recent to tell a later change by."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return "recent" if abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_TICK else stamp_of(status)

"""Bringing the original's ignored files into an isolated copy.

In a view they are all there. Small ones are copied, so that `rm -rf dist` works as ever. A large one is lent: the copy
gets an empty placeholder, on which the view mounts the original's. Without a view, `.worktreeinclude` lists
what to copy.
"""

import json
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ...files import is_linkless, write_private
from ...paths import is_link, is_real_folder
from ...workspace.git import as_input, git, git_in, make_git_dir, names
from ...workspace.natures import Nature, nature_of_folder, usual_name
from ...workspace.private_git import open_private_git
from ...workspace.versions import lies_in, parents, status_of
from .file_copies import copy_file
from .repositories import Original, WorkingTree

INCLUDE_FILE = ".worktreeinclude"
MOST_LENT = 200  # each is a mount


@dataclass
class Size:
    entries: int
    bytes: int

    def holds(self, other: "Size") -> bool:
        return other.entries <= self.entries and other.bytes <= self.bytes


SMALL_FOLDER = Size(1_000, 16 * 1024**2)
MOST_COPIED = Size(20_000, 256 * 1024**2)  # in all
MOST_IN_SCRATCH = Size(30_000, 1024**3)
# The folders that an installation consists of, apart from its packages.
_AROUND_PACKAGES = re.compile(r"@.*|\.(?!pnpm$).*|bin|Scripts|[lL]ib|python[\d.]+|site-packages|.*\.dist-info")


@dataclass
class _Ledger:
    """What earlier turns brought. It is not brought again, since agy may have changed or removed it."""

    copied: list[str] = field(default_factory=list)
    lent: list[str] = field(default_factory=list)


class Furnishing:
    """`copy` is the root of the copy, and `resumed` says whether agy has worked in it before."""

    def __init__(self, original: Original, copy: Path, resumed: bool) -> None:
        self._original, self._copy, self._resumed = original, copy, resumed
        self._file = copy.with_name("furnished.json")
        self._ledger = _Ledger(**json.loads(self._file.read_bytes())) if self._file.exists() else _Ledger()
        self.lent: list[str] = []
        self.left_out: list[str] = []

    def for_view(self, removed: Sequence[str] = ()) -> None:
        """Copies or lends every ignored path, as far as the limits allow.

        What is lent cannot be removed. So a path that matches a pattern in `removed` is copied or left out.
        """
        self._remove_placeholders()
        room, lent_before = Size(MOST_COPIED.entries, MOST_COPIED.bytes), set(self._ledger.lent)
        wanted = [path for part in self._original.parts for path in self._ignored(part)]
        for path in sorted(self._missing(wanted), key=self._urgency):
            source = self._original.root / path
            doomed = any(_lies_in_match(source, pattern) for pattern in removed)
            try:
                if doomed or not is_real_folder(source):  # A lent file is read-only, so any that fits is copied.
                    size = self._size_within(path, room)
                elif path in lent_before or os.path.exists(source / "pyvenv.cfg"):
                    size = None  # A later turn may lack the view, and a copied venv would then import the original.
                else:
                    size = self._size_within(path, SMALL_FOLDER)
                if size and room.holds(size):
                    room = Size(room.entries - size.entries, room.bytes - size.bytes)
                    self._ledger.copied.append(path)
                    self._bring(path)
                elif not doomed and len(self.lent) < MOST_LENT and is_linkless(source):
                    self._make_placeholder(path)
                    self.lent.append(path)
                else:
                    self.left_out.append(path)
            except OSError:
                self.left_out.append(path)
        self._ledger.lent = sorted({*lent_before, *self.lent})
        self._save()

    def without_view(self) -> None:
        """Copies the files that are both ignored and listed in `.worktreeinclude`."""
        self._remove_placeholders()
        self.lent, self.left_out = [], []
        for part in self._original.parts:
            for path in self._missing(list(self._included(part))):
                try:
                    self._ledger.copied.append(path)
                    self._bring(path)
                except OSError:
                    self.left_out.append(path)
        self._save()

    def for_scratch(self, whole: bool) -> None:
        """For a copy that serves one run of a check. It gets every ignored path that a build would not make anew.

        Past the limit, unless all is wanted `whole`, installed packages are borrowed by links, and the rest left out.
        """
        room = Size(sys.maxsize, sys.maxsize) if whole else MOST_IN_SCRATCH
        wanted = [path for part in self._original.parts for path in self._ignored(part)]
        for path in sorted(self._missing(wanted), key=self._urgency, reverse=True):
            source = self._original.root / path
            if _is_tied_to_its_path(source) or any(path in parents(own) for own in self._original.ours):
                continue
            with suppress(FileNotFoundError, PermissionError):
                if size := self._size_within(path, room):
                    room = Size(room.entries - size.entries, room.bytes - size.bytes)
                    self._bring(path)
                elif holds_packages(self._original.root, path):
                    self._borrow(path, opened=True)
                elif nature_of_folder(path) is Nature.DATA:
                    self.left_out.append(path)

    def _borrow(self, path: str, opened: bool) -> None:
        """The folders that are `opened` are real, so that what a tool adds or removes there stays in the copy."""
        source, place = self._original.root / path, self._copy / path
        place.parent.mkdir(parents=True, exist_ok=True)
        if opened and is_real_folder(source):
            for name in os.listdir(source):
                if nature_of_folder(name) is not Nature.CACHE:
                    self._borrow(f"{path}/{name}", opened=bool(_AROUND_PACKAGES.fullmatch(name)))
        elif is_real_folder(source) or source.lstat().st_size > SMALL_FOLDER.bytes:
            try:
                place.symlink_to(source)
            except OSError:  # Windows allows few users a link.
                self._bring(path)
        else:
            self._bring(path)

    def _ignored(self, part: WorkingTree) -> list[str]:
        """Takes a folder that ignores itself as one entry, as a venv or a tool's cache does."""
        root = self._original.root
        rules = [path.removesuffix("/.gitignore") for path in part.ignored if path.endswith("/.gitignore")]
        whole = {folder for folder in rules if _ignores_everything(root / folder / ".gitignore")}
        whole -= {folder for path in part.files for folder in parents(path)} if whole else set()
        others = [path for path in part.ignored if not lies_in(path, whole) and not path.endswith("__pycache__")]
        return [*sorted(whole), *(self._still_ignored(part, others) if self._resumed else others)]

    def _still_ignored(self, part: WorkingTree, paths: list[str]) -> list[str]:
        """By the copy's rules. Anything else would end up in the patch, or keep agy's work out of it."""
        top = self._copy / part.prefix
        if not (top.is_dir() and is_linkless(top)):
            return []
        asked = {}
        for path in filter(lambda path: is_linkless((self._copy / path).parent), paths):
            ending = "/" if is_real_folder(self._original.root / path) and not (self._copy / path).is_symlink() else ""
            asked[f"./{path.removeprefix(part.prefix)}{ending}"] = path
        with tempfile.TemporaryDirectory(dir=self._copy.parent) as scratch:
            private, _ = open_private_git(top, Path(scratch, "git"), nested=True)
            settings = (word for setting in private.settings for word in ("-c", setting))
            question = (f"--git-dir={private.git_dir}", f"--work-tree={top}", *settings, "check-ignore", "--no-index")
            done = git(*question, "-z", "--stdin", cwd=top, stdin=as_input(asked), accept=(0, 1))
        return [asked[path] for path in names(done.stdout)]

    def _included(self, part: WorkingTree) -> Iterator[str]:
        top = self._original.root / part.prefix
        if not (top / INCLUDE_FILE).is_file():
            return
        with tempfile.TemporaryDirectory(dir=self._copy.parent) as scratch:
            listing = (
                f"--work-tree={top}",
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                f"--exclude-from={INCLUDE_FILE}",
            )
            listed = names(git_in(make_git_dir(Path(scratch, "git")), *listing, cwd=top))
        ignored = set(self._ignored(part))
        for path in (part.prefix + path.rstrip("/") for path in listed):
            if lies_in(path, ignored) and not lies_in(path, self._original.ours):
                yield path

    def _missing(self, paths: list[str]) -> list[str]:
        """Leaves out what lies behind a link, which agy may have pointed anywhere."""
        brought = set(self._ledger.copied)
        absent = (path for path in paths if not lies_in(path, brought) and not os.path.lexists(self._copy / path))
        return [path for path in absent if is_linkless((self._copy / path).parent)]

    def _urgency(self, path: str) -> int:
        """Should the limits be reached, a build needs the folders most, and then the small files, such as `.env`."""
        status = status_of(self._original.root, path)
        return status.st_size if status else -1

    def _size_within(self, path: str, limit: Size) -> Size | None:
        holds_ours = any(path in parents(own) for own in self._original.ours)
        return None if holds_ours else size_within(self._original.root / path, limit)

    def _bring(self, path: str) -> None:
        """Sockets, pipes and devices stay behind."""
        source = self._original.root / path
        mode = (status := source.lstat()).st_mode
        if stat.S_ISDIR(mode) and not is_link(status):
            (self._copy / path).mkdir(stat.S_IMODE(mode) | stat.S_IRWXU, parents=True, exist_ok=True)
            for name in os.listdir(source):
                self._bring(f"{path}/{name}")
        elif stat.S_ISREG(mode) or is_link(status):
            copy_file(self._original.root, self._copy, path)

    def _make_placeholder(self, path: str) -> None:
        (self._copy / path).parent.mkdir(parents=True, exist_ok=True)
        if (self._original.root / path).is_dir():
            (self._copy / path).mkdir()
        else:
            (self._copy / path).touch(exist_ok=False)

    def _remove_placeholders(self) -> None:
        """One that a turn without a view has filled is agy's, and stays."""
        for place in filter(is_linkless, (self._copy / path for path in self._ledger.lent)):
            with suppress(OSError):
                if place.is_dir():
                    place.rmdir()
                elif place.stat().st_size == 0:
                    place.unlink()

    def _save(self) -> None:
        write_private(self._file, json.dumps(asdict(self._ledger)))


def size_within(top: Path, limit: Size) -> Size | None:
    """Stops at the limit, so that the time does not grow with the folder."""
    size, pending = Size(1, top.lstat().st_size), [top] if is_real_folder(top) else []
    while pending and limit.holds(size):
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                size = Size(size.entries + 1, size.bytes + entry.stat(follow_symlinks=False).st_size)
                if not limit.holds(size):
                    break
                if entry.is_dir(follow_symlinks=False) and is_real_folder(entry.path):
                    pending.append(Path(entry.path))
    return size if limit.holds(size) else None


def holds_packages(root: Path, path: str) -> bool:
    """Whether it is, or lies in, a folder of installed packages, which can be installed again."""
    if nature_of_folder(path) is Nature.PACKAGES:
        return True
    return any(usual_name(str(root / folder)) == "venv" for folder in (path, *parents(path)))


def _is_tied_to_its_path(folder: Path) -> bool:
    """What Cargo and CMake have built names the sources by their absolute paths."""
    return any(os.path.exists(folder / mark) for mark in (".rustc_info.json", "CMakeCache.txt"))


def _lies_in_match(path: Path, pattern: str) -> bool:
    """As a shell would see it: `*` matches within one name."""
    wanted = Path(pattern).parts
    matches = (name == part or fnmatchcase(name, part) for name, part in zip(path.parts, wanted, strict=False))
    return len(wanted) <= len(path.parts) and all(matches)


def _ignores_everything(rules: Path) -> bool:
    with suppress(OSError):
        return [line for line in rules.read_bytes().splitlines() if line and not line.startswith(b"#")] == [b"*"]
    return False

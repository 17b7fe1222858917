"""A private git directory that looks at the user's files through a frozen copy of their index."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from ..files import remove_tree, write_private
from ..frozen import Frozen
from ..paths import listed_within
from .git import NO_CONFIG, Repository, Uncomparable, adopted_settings, as_input, git, locate, make_git_dir, names
from .object_ids import object_id
from .versions import LARGEST_KEPT

PLAIN_FOLDER_ENTRIES = 10_000
PLAIN_FOLDER_BYTES = 256 * 1024**2
SUBMODULE = "160000"
# In `ls-files -v --stage`: assumed unchanged, skipped, in conflict, or a submodule.
_UNWATCHED = re.compile(rb"\0(?:[^H] (\d+)|H (160000)) \w+ \d\t([^\0]*)")
_UNLISTED = re.compile(r"(?m)^warning: could not open directory '(.*?)/?': (.*)$")
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class Staged(NamedTuple):
    path: str
    status: str  # git's letter: A, M, T, D, or U for a conflict
    mode: str
    blob: str


class PrivateGit(Frozen):
    """Paths are relative to `folder`, and git lists nothing outside it."""

    git_dir: str
    root: str
    folder: str
    settings: tuple[str, ...]

    def listing(self) -> "Listing":
        return Listing(self._git("ls-files", "-z", "-v", "--stage"))

    def dirty(self) -> dict[str, str]:
        """The tracked files that do not look as the index last saw them, with their blob ids."""
        # Git would look into a submodule by running `git status` there, under that repository's config.
        done = self._run("diff-files", "-z", "--raw", "--relative", "--ignore-submodules=all")
        if done.stderr:  # It passes over a file that it cannot reach, so none can be taken for clean.
            return self.listing().blobs_by_path()
        words = names(done.stdout)
        return {path: raw.split()[2] for raw, path in zip(words[::2], words[1::2], strict=True)}

    def untracked(self, apart_from: Sequence[str] = ()) -> list[str]:
        """A nested repository is one entry, which ends in a slash."""
        return self._others(*_all_but(apart_from))

    def survey(self, *options: str) -> "Survey":
        """From one process. With `--directory`, a folder without tracked files is one untracked entry."""
        done = self._run("ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard", *options)
        untracked, start = [], 0
        while done.stdout.startswith(b"? ", start):  # Git lists them first.
            end = done.stdout.index(b"\0", start)
            untracked.append(os.fsdecode(done.stdout[start + 2 : end]))
            start = end + 1
        inside = "".join(f"{name}/" for name in Path(self.folder).relative_to(self.root).parts)
        warned = _UNLISTED.findall(os.fsdecode(done.stderr))
        unlisted = {path.removeprefix(inside): why.strip() for path, why in warned}
        return Survey(Listing(done.stdout[start:]), untracked, unlisted)

    def present(self) -> set[str]:
        """The tracked files that are on disk, and the untracked ones."""
        listed = names(self._git("ls-files", "-z", "-t", "--cached", "--deleted", "--others", "--exclude-standard"))
        return {row[2:] for row in listed} - {row[2:] for row in listed if row[0] in "RS"}

    def untracked_inside(self, repositories: Sequence[str]) -> list[str]:
        """The files of nested repositories, as if those were plain folders. A deeper one is one entry again."""
        # Git goes into any folder of which its index names a file, so it gets an index that does.
        with tempfile.TemporaryDirectory(dir=self.git_dir) as scratch:
            index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            bait = (f"100644 {self._empty('blob')}\t{path}{os.urandom(8).hex()}" for path in repositories)
            self._run("update-index", "-z", "--index-info", stdin=as_input(bait), env=index)
            wanted = (f":(literal){path}" for path in repositories)
            return names(self._run("ls-files", "-z", "--others", "--exclude-standard", *wanted, env=index).stdout)

    def intend_to_add(self, paths: Sequence[str]) -> None:
        """Makes `diff` show these untracked files. Only the private index changes."""
        self._run("hash-object", "-w", "--stdin")
        self._enter(dict.fromkeys(paths, f"100644 {self._empty('blob')}"))

    def keep_contents(self, paths: Sequence[str]) -> None:
        """Makes `blobs` find these tracked files as they are now."""
        self._git("update-index", "-z", "--stdin", paths=paths)

    def files_of(self, commit: str) -> dict[str, str]:
        """The mode, kind and id of each, however the commit spells the folder."""
        rows = self._rows("ls-tree", "-r", "-z", "--full-tree", commit or self._empty("tree"))
        return {path: rows[listed] for listed, path in self._inside(rows).items()}

    def tree_of(self, files: Mapping[str, str]) -> str:
        with tempfile.TemporaryDirectory(dir=self.git_dir) as scratch:
            self._enter(files, index := {"GIT_INDEX_FILE": os.path.join(scratch, "index")})
            return self._run("write-tree", "--missing-ok", env=index).stdout.decode().strip()

    def respell_index(self) -> None:
        """Has the private index spell the folder as the disk does, or git would take its files to lie outside."""
        rows = self._rows("ls-files", "-z", "--stage", "--full-name", "--", ":/")
        other = {listed: path for listed, path in self._inside(rows).items() if listed != self._from_root(path)}
        if other:
            self._run(
                "update-index", "-z", "--index-info", stdin=as_input(f"0 {self._empty('blob')}\t{p}" for p in other)
            )
            self._enter({path: rows[listed] for listed, path in other.items()})

    def found_again(self, entries: Iterable[str], paths: Sequence[str]) -> set[str]:
        """Those of the entries of `files_of` that git would take to have been renamed to one of these files."""
        named = {os.urandom(16).hex(): entry for entry in set(entries) if not entry.endswith(self._empty("blob"))}
        with tempfile.TemporaryDirectory(dir=self.git_dir) as scratch:
            index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            self._enter(dict.fromkeys(paths, f"100644 {self._empty('blob')}"), index)
            options = ("--relative", "--find-renames", "-l0", "--diff-filter=R", "--name-status", "-z")
            words = names(self._run("diff", *options, self.tree_of(named), "--", env=index).stdout)
        return {named[name] for name in words[1::3]}

    def diff(self, commit: str, apart_from: Sequence[str], *options: str) -> bytes:
        """How the files differ from the commit, or from nothing. Of a submodule, only its commit is looked at."""
        start = commit or self._empty("tree")
        return self._git("diff", "--relative", "--ignore-submodules=dirty", *options, start, *_all_but(apart_from))

    def merge_base(self, one: str, other: str) -> str:
        return self._git("merge-base", one, other).decode().strip()

    def entries(self) -> bytes:
        """The index, without what it merely caches."""
        return self._git("ls-files", "-z", "--stage")

    def staged(self, commit: str) -> list[Staged] | None:
        """How the index differs from the commit, or from nothing. None if either cannot be read."""
        try:
            words = names(self._git("diff-index", "-z", "--raw", "--cached", commit or self._empty("tree"), "--"))
        except Uncomparable:
            return None
        rows = ((raw.split(), path) for raw, path in zip(words[::2], words[1::2], strict=True))
        return [Staged(path, raw[4], raw[1], raw[3]) for raw, path in rows]

    def missing(self, ids: Iterable[str]) -> set[str]:
        """The objects that the repository no longer has."""
        asked = "".join(f"{each}\n" for each in ids).encode()
        rows = self._run("cat-file", "--batch-check", stdin=asked).stdout.decode().splitlines() if asked else []
        return {row.split()[0] for row in rows if row.endswith(" missing")}

    def sizes(self, ids: Sequence[bytes]) -> list[int | None]:
        """Of these objects, in their order. None for one that the repository does not have."""
        asked = b"".join(each + b"\n" for each in ids)
        rows = self._run("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=asked).stdout.splitlines()
        return [int(row) if row.isdigit() else None for row in rows]

    def ignored(self) -> list[str]:
        """Files; and folders, ending in a slash, that a rule ignores whole."""
        return without_holders(self.ignored_with_holders())

    def ignored_with_holders(self) -> list[str]:
        """Also each folder that merely holds nothing but ignored paths. Those follow it."""
        return self._others("--ignored", "--directory")

    def converted(self, paths: Sequence[str]) -> set[str]:
        """The files whose blob is not the bytes on disk, by the attributes of the index or of the disk."""
        found = set()
        for source in (["--cached"], []):
            words = names(self._git("check-attr", "-z", "--stdin", *source, *_CONVERSIONS, paths=paths))
            rows = zip(words[::3], words[2::3], strict=True)
            found |= {path for path, value in rows if value not in ("unspecified", "unset")}
        return found

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Leaves out those that the repository no longer has."""
        asked = "".join(f"{blob}\n" for blob in ids).encode()
        output = io.BytesIO(self._run("cat-file", "--batch", stdin=asked).stdout)
        found = {}
        while header := output.readline().split():
            content = output.read(int(header[2]) + 1)[:-1] if header[2:] else b""
            if header[1] == b"blob":
                found[header[0].decode()] = content
        return found

    def ignores_folder(self) -> bool:
        return self.folder != self.root and bool(self._git("check-ignore", "."))

    def _empty(self, kind: str) -> str:
        """The id of the empty blob or tree."""
        algorithm = "sha256" if "sha256" in Path(self.git_dir, "config").read_text() else "sha1"
        return object_id(b"", algorithm, kind).hex()

    def _from_root(self, path: str) -> str:
        return path if self.folder == self.root else f"{Path(self.folder).relative_to(self.root).as_posix()}/{path}"

    def _inside(self, listed: Iterable[str]) -> dict[str, str]:
        """Those of the paths from the root that lie in the folder, each with its path from there."""
        found = listed_within(Path(self.folder).relative_to(self.root).as_posix(), listed, Path(self.root))
        return {path: rest for path, rest in found.items() if rest}

    def _rows(self, *arguments: str) -> dict[str, str]:
        return {path: entry for entry, path in (row.split("\t", 1) for row in names(self._git(*arguments)))}

    def _enter(self, files: Mapping[str, str], env: Mapping[str, str] = {}) -> None:
        rows = (f"{entry}\t{self._from_root(path)}" for path, entry in files.items())
        self._run("update-index", "-z", "--index-info", stdin=as_input(rows), env=env)

    def _others(self, *options: str) -> list[str]:
        return names(self._git("ls-files", "-z", "--others", "--exclude-standard", *options))

    def _git(self, *arguments: str, paths: Sequence[str] = ()) -> bytes:
        return self._run(*arguments, stdin=as_input(paths)).stdout

    def _run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> CompletedProcess[bytes]:
        settings = (word for setting in self.settings for word in ("-c", setting))
        places = (f"--git-dir={self.git_dir}", f"--work-tree={self.root}")
        return git(
            *places, *settings, *arguments, cwd=Path(self.folder), env={**NO_CONFIG, **env}, stdin=stdin, accept=(0, 1)
        )


class Listing:
    """The index's entries. They are parsed only as far as needed, since there may be very many."""

    def __init__(self, output: bytes) -> None:
        self._output = output

    def paths(self) -> list[bytes]:
        return re.findall(rb"\t([^\0]*)", self._output)

    def blob_ids(self) -> list[bytes]:
        return re.findall(rb" (\w+) \d\t[^\0]*", self._output)

    def blobs_by_path(self) -> dict[str, str]:
        return {os.fsdecode(path): blob.decode() for path, blob in zip(self.paths(), self.blob_ids(), strict=True)}

    def unwatched(self) -> dict[str, str]:
        """The entries whose changes `dirty` would not show, with their modes."""
        found = _UNWATCHED.findall(b"\0" + self._output)
        return {os.fsdecode(path): (mode or submodule).decode() for mode, submodule, path in found}


class Survey(NamedTuple):
    listing: Listing
    untracked: list[str]
    unlisted: dict[str, str]  # the folders that git could not open, and why; it says so only in a warning


def _all_but(paths: Sequence[str]) -> list[str]:
    return ["--", ".", *(f":(exclude,literal){path}" for path in paths)] if paths else ["--"]


def without_holders(listed: list[str]) -> list[str]:
    following = [*listed[1:], ""][: len(listed)]
    return [a for a, b in zip(listed, following, strict=True) if not (a.endswith("/") and b.startswith(a))]


def outermost(listed: list[str]) -> list[str]:
    """Leaves out the ignored paths that follow their holder, and the slashes."""
    tops = ["/"]
    for path in listed:
        if path != "./" and not (tops[-1].endswith("/") and path.startswith(tops[-1])):
            tops.append(path)
    return [top.rstrip("/") for top in tops[1:]]


def open_private_git(folder: Path, git_dir: Path, nested: bool = False) -> tuple[PrivateGit, Repository | None]:
    """A folder that its repository ignores, or a submodule that is not checked out, is a plain folder."""
    settings = tuple(adopted_settings(folder))
    repository = locate(folder)
    if repository and not (nested and repository.root != folder):
        mirror(repository, git_dir)
        private = PrivateGit(str(git_dir), str(repository.root), str(folder), settings)
        if not private.ignores_folder():
            return private, repository
        remove_tree(git_dir)
    _check_size(folder)
    return PrivateGit(str(make_git_dir(git_dir)), str(folder), str(folder), settings), None


def mirror(repository: Repository, git_dir: Path) -> None:
    """Borrows the repository's objects, and copies its index with the date that git judges it by."""
    make_git_dir(git_dir, repository.object_format)
    write_private(git_dir / "objects/info/alternates", os.fsencode(repository.common_dir / "objects") + b"\n")
    sources = {name: repository.common_dir / name for name in ("info/exclude", "info/attributes", "shallow")}
    for name in os.listdir(repository.git_dir) if repository.git_dir.is_dir() else []:
        if name == "index" or name.startswith("sharedindex."):
            sources[name] = repository.git_dir / name
    for name, source in sources.items():
        if source.is_file():
            shutil.copy2(source, git_dir / name)
            (git_dir / name).chmod(0o600)


def _check_size(folder: Path) -> None:
    """Stops at the limit, so that someone's home directory is turned down at once."""
    entries = size = 0
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as found:
            for entry in found:
                if entry.is_dir(follow_symlinks=False):
                    pending += [entry.path] if entry.name != ".git" else []
                # A file that is too large to be copied costs no more than one at that limit.
                size += min(entry.stat(follow_symlinks=False).st_size, LARGEST_KEPT)
                if (entries := entries + 1) > PLAIN_FOLDER_ENTRIES or size > PLAIN_FOLDER_BYTES:
                    limit = f"{PLAIN_FOLDER_ENTRIES:,} entries or {PLAIN_FOLDER_BYTES >> 20} MiB"
                    raise Uncomparable(f"{folder} is no git repository, and holds more than {limit}")

"""The workspace's whole repository before a run. Git already has every clean file, so mostly the others are copied."""

import json
import os
import shutil
import stat
from array import array
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ...files import write_private
from ..git import Uncomparable
from ..private_git import SUBMODULE, PrivateGit, open_private_git, without_holders
from ..versions import Vault, Version, identity_of, is_folder, lies_in
from .git_state import GitState, keep_state
from .ignored import Ignored, keep_ignored
from .reserve import Copy, Reserve

MOST_UNTRACKED = 50_000
MOST_FOLLOWED = 5_000  # ignored paths that are known by their inodes after a move
# The clean files of a repository this small are copied too, so that they outlive its .git.
SMALL_REPOSITORY_FILES = 500
SMALL_REPOSITORY_BYTES = 4 * 1024**2


@dataclass
class Part:
    """The workspace's own repository, or one that is nested in it. Its paths start at its `folder`."""

    prefix: str  # from the root: empty, or ending in a slash
    git: PrivateGit
    irregular: dict[str, Version | None]  # dirty, deleted and untracked files
    hidden: list[str]  # ignored paths, our own files, and other parts
    bare_folders: list[str]  # untracked, and so perhaps empty
    ignored_by_identity: dict[str, str]
    ignored: Ignored = field(default_factory=lambda: Ignored({}, {}, {}))
    state: GitState | None = None
    workspace: str = ""  # as a prefix
    without_git: list[str] = field(default_factory=list)  # prefixes at which a new .git would not show otherwise
    tracked_at: int | None = None  # where the reserve has the regular tracked files, in the index's order

    @property
    def folder(self) -> Path:
        return Path(self.git.folder)

    @property
    def modes_and_sizes(self) -> Path:
        """Of the tracked files, in the index's order: git keeps only the executable bit."""
        return Path(self.git.git_dir, "modes-and-sizes")

    def as_record(self) -> dict[str, Any]:
        record = vars(self) | {"view": asdict(self.git), "state": self.state and self.state.as_record()}
        del record["git"]
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Part":
        part = cls(git=PrivateGit(**record.pop("view")), **record)
        files, folders, crowds = part.ignored
        part.ignored = Ignored({path: Copy(*copy) for path, copy in files.items()}, folders, crowds)
        part.irregular = {path: fields and Version(*fields) for path, fields in record["irregular"].items()}
        part.state = GitState.from_record(record["state"]) if record.get("state") else None
        return part


def snapshot(workspace: Path, folder: Path, exclude: Sequence[Path] = ()) -> None:
    """Creates `folder`, and records in it all that a comparison will need. Raises `Uncomparable`, and leaves none."""
    try:
        folder.mkdir(0o700)
        try:
            scratch_of(folder).mkdir(0o700)
            records = [part.as_record() for part in _scan(workspace, "", folder, Vault(folder), exclude)]
            write_private(_parts_file(folder), json.dumps(records))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except OSError as error:
        raise Uncomparable(f"the snapshot failed: {error}") from error


def scratch_of(folder: Path) -> Path:
    """Holds what is needed only until the comparison. Released stores have it under this name."""
    return folder / "views"


def has_snapshot(folder: Path) -> bool:
    return _parts_file(folder).exists()


def load_parts(folder: Path) -> list[Part]:
    return [Part.from_record(record) for record in json.loads(_parts_file(folder).read_text())]


def relative_to(folder: Path, paths: Sequence[Path]) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)}


def prefix_of(place: Path, root: Path) -> str:
    return "".join(f"{name}/" for name in place.relative_to(root).parts)


def _parts_file(folder: Path) -> Path:
    return scratch_of(folder) / "parts.json"


def _scan(place: Path, prefix: str, folder: Path, vault: Vault, exclude: Sequence[Path]) -> Iterator[Part]:
    scratch = scratch_of(folder)
    private, repository = open_private_git(place, scratch / str(len(os.listdir(scratch))), nested=bool(prefix))
    private, root, reserve = replace(private, folder=private.root), Path(private.root), Reserve(scratch)
    with ThreadPoolExecutor() as pool:
        asked_dirty, asked_ignored = pool.submit(private.dirty), pool.submit(private.ignored_with_holders)
        listing, tops = private.listing_and_untracked_tops()
        tracked = listing.paths()
        modes_and_sizes = _modes_and_sizes(root, tracked)
    dirty, ignored = asked_dirty.result(), asked_ignored.result()
    # Among the tops, git leaves out a folder that has taken the place of a tracked file.
    bare = [path for path in tops if path.endswith("/")] + [path for path in dirty if is_folder(root, path)]
    untracked = private.untracked() if bare else tops
    ours, unwatched = relative_to(root, exclude), listing.unwatched()
    paths = [path for path in (*dirty, *unwatched, *untracked) if not lies_in(path, ours)]
    if len(untracked) > MOST_UNTRACKED < len(paths):
        raise Uncomparable(f"{root} holds more than {MOST_UNTRACKED:,} untracked files")
    nested = {path.rstrip("/") for path in paths if path.endswith("/") or unwatched.get(path) == SUBMODULE}
    nested |= {path for path in dirty if os.path.lexists(root / path / ".git")}
    nested = {path for path in nested if is_folder(root, path)}
    ignored_paths = [path.rstrip("/") for path in without_holders(ignored)]
    hidden = {*ours, *nested, *ignored_paths}
    files = [path for path in dict.fromkeys(paths) if path.rstrip("/") not in nested]  # Dirty ones get room first.
    irregular = {path: vault.capture(root, path, dirty.get(path, "")) for path in files}
    within_ours = tuple(f"{path}/" for path in ours)
    theirs = [path for path in ignored if path not in ours and not path.startswith(within_ours)]
    kept = keep_ignored(root, theirs, ours, reserve)
    movable = {*ignored_paths[:MOST_FOLLOWED], *kept.files}
    part = Part(
        prefix,
        private,
        irregular,
        sorted(hidden),
        bare_folders=list(_walk(root, bare, hidden)),
        ignored_by_identity={identity: path for path in movable if (identity := identity_of(root / path))},
        ignored=kept,
        state=repository and keep_state(repository, reserve),
        workspace=prefix_of(place, root),
        without_git=[] if os.path.lexists(place / ".git") else [prefix_of(place, root)],
        tracked_at=_reserve_tracked(root, tracked, modes_and_sizes, reserve),
    )
    write_private(part.modes_and_sizes, modes_and_sizes.tobytes())
    yield part
    for path in sorted(nested):
        yield from _scan(root / path, f"{prefix}{path}/", folder, vault, exclude)


def _modes_and_sizes(root: Path, paths: list[bytes]) -> "array[int]":
    base, numbers = os.fsencode(root) + b"/", array("q")
    for path in paths:
        try:
            status = os.lstat(base + path)
            numbers.extend((status.st_mode, status.st_size))
        except OSError:  # Git reports it as deleted.
            numbers.extend((0, 0))
    return numbers


def _reserve_tracked(root: Path, paths: list[bytes], numbers: "array[int]", reserve: Reserve) -> int | None:
    """None unless the repository is small, and each of its files could be read as it was measured."""
    if not 0 < len(paths) <= SMALL_REPOSITORY_FILES or sum(numbers[1::2]) > SMALL_REPOSITORY_BYTES:
        return None
    base, pieces = os.fsencode(root) + b"/", []
    for path, mode, size in zip(paths, numbers[::2], numbers[1::2], strict=True):
        if stat.S_ISREG(mode):
            data = None
            with suppress(OSError), open(base + path, "rb", buffering=0) as file:
                data = file.read(size + 1)
            if data is None or len(data) != size:
                return None
            pieces.append(data)
    return reserve.add(b"".join(pieces))


def _walk(root: Path, tops: list[str], hidden: set[str]) -> Iterator[str]:
    pending = [os.path.normpath(top).replace(os.sep, "/") for top in tops]
    while pending:
        if (path := pending.pop()) not in hidden:
            yield path
            children = next(os.walk(root / path), (0, [], 0))[1]
            inside = (f"{path}/{name}".removeprefix("./") for name in children if name != ".git")
            pending += [child for child in inside if not os.path.islink(root / child)]

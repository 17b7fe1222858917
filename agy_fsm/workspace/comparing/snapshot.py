"""The workspace's whole repository before a run. Git already has every clean file, so mostly the others are copied."""

import errno
import json
import os
import stat
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...codec import decode, encode
from ...files import clear, write_private
from ...paths import Spellings, ignores_case, reachable
from ..checkouts import Checkout, checkouts
from ..git import Uncomparable
from ..private_git import PrivateGit, outermost
from ..versions import Vault, Version, lies_in, prefix_of, relative_to
from .git_state import GitState, keep_state
from .inventory import ROOM, Inventory, take_inventory
from .line_ends import with_mixed_ends
from .released import ReleasedIgnored, migrated

MOST_UNTRACKED = 50_000
LEAST_FREE = 1024**2  # bytes in the store, without which not even a small job's changes could be kept
# The clean files of a repository this small are copied too, so that they outlive its .git.
SMALL_REPOSITORY_FILES = 500
SMALL_REPOSITORY_BYTES = 4 * 1024**2


class NoRoom(Uncomparable):
    """The store cannot hold the snapshot."""


@dataclass
class Baseline:
    """One checkout, as it was. Its paths start at its `folder`."""

    prefix: str  # from the root: empty, or ending in a slash
    git: PrivateGit
    irregular: dict[str, Version | None]  # dirty, deleted and untracked files, and those with mixed line ends
    hidden: list[str]  # ignored paths, our own files, and other checkouts
    bare_folders: list[str]  # untracked, and so perhaps empty
    state: GitState | None = None
    workspace: str = ""  # as a prefix
    without_git: list[str] = field(default_factory=list)  # prefixes at which a new .git would not show otherwise
    tracked_at: int | None = None  # where the vault's reserve has the regular tracked files, in the index's order
    spelt: dict[str, str] | None = None  # where case does not count, the paths that the disk spelt otherwise

    @property
    def folder(self) -> Path:
        return Path(self.git.folder)

    @property
    def modes_and_sizes(self) -> Path:
        """Of the tracked files, in the index's order: git keeps only the executable bit."""
        return Path(self.git.git_dir, "modes-and-sizes")


@dataclass
class Snapshot:
    baselines: list[Baseline]  # the workspace's own repository, and then those nested in it
    inventory: Inventory | None = None
    released: ReleasedIgnored | None = None  # in place of the inventory
    taken_at_ns: int = 0  # the date of its record, by the clock that dates files

    @property
    def root(self) -> Path:
        return self.baselines[0].folder


def snapshot(workspace: Path, folder: Path, exclude: Sequence[Path] = (), room: int = ROOM) -> None:
    """Creates `folder`, and records in it all that a comparison will need. Raises `Uncomparable`, and leaves none.

    What lies in `exclude` is never a change, unless the workspace itself does. `room` is how many bytes the copies of
    ignored files may take.
    """
    exclude = [path for path in exclude if not workspace.is_relative_to(path)]
    try:
        folder.mkdir(0o700)
        try:
            if Vault(folder).free_bytes() < LEAST_FREE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            Vault(folder).scratch.mkdir(0o700)
            write_private(_record_in(folder), json.dumps(encode(_taken(workspace, folder, exclude, room))))
        except BaseException:
            clear(folder)
            raise
    except OSError as error:
        failure = NoRoom if error.errno in (errno.ENOSPC, errno.EDQUOT) else Uncomparable
        raise failure(f"the snapshot failed: {error}") from error


def has_snapshot(folder: Path) -> bool:
    return _record_in(folder).exists()


def load_snapshot(folder: Path) -> Snapshot:
    record = json.loads(_record_in(folder).read_bytes())
    loaded: Snapshot = decode(Snapshot, migrated(record) if isinstance(record, list) else record)
    return replace(loaded, taken_at_ns=_record_in(folder).stat().st_mtime_ns)


def _record_in(folder: Path) -> Path:
    return Vault(folder).scratch / "parts.json"


def _taken(workspace: Path, folder: Path, exclude: Sequence[Path], room: int) -> Snapshot:
    vault, baselines = Vault(folder), []
    ignored: list[str] = []
    links: list[str] = []
    for checkout in checkouts(workspace, vault.scratch, exclude):
        baseline, own_links = _baseline(checkout, checkout.folder if checkout.prefix else workspace, vault)
        baselines.append(baseline)
        ignored += (checkout.prefix + path for path in outermost(checkout.ignored))
        links += (checkout.prefix + path for path in own_links)
    root, ours = baselines[0].folder, [*exclude, folder]
    skipped = {*relative_to(root, ours), *(path.as_posix() for path in ours)}
    skipped |= {f"{baseline.prefix}.git" for baseline in baselines}
    return Snapshot(baselines, take_inventory(root, ignored, links, skipped, vault, room))


def _baseline(checkout: Checkout, place: Path, vault: Vault) -> tuple[Baseline, list[str]]:
    """Also gives the links among the files that git watches."""
    root, dirty, ours = checkout.folder, checkout.dirty, checkout.excluded
    if len(checkout.untracked) > MOST_UNTRACKED:
        raise Uncomparable(f"{root} holds more than {MOST_UNTRACKED:,} untracked files")
    tracked = checkout.listing.paths()
    modes_and_sizes = _modes_and_sizes(root, tracked)
    hidden = checkout.hidden
    paths = dict.fromkeys((*dirty, *checkout.listing.unwatched(), *checkout.untracked))  # Dirty ones get room first.
    files = [path for path in paths if path.rstrip("/") not in checkout.nested and not lies_in(path, ours)]
    baseline = Baseline(
        checkout.prefix,
        checkout.git,
        {path: vault.capture(root, path, dirty.get(path, "")) for path in files},
        sorted(hidden),
        bare_folders=list(checkout.bare_folders()),
        state=checkout.repository and keep_state(checkout.repository, vault.with_fresh_room()),
        workspace=prefix_of(place, root),
        without_git=[] if os.path.lexists(place / ".git") else [prefix_of(place, root)],
        tracked_at=_reserve_tracked(root, tracked, modes_and_sizes, vault),
    )
    if tracked and baseline.tracked_at is None:
        mixed = (path for path in with_mixed_ends(checkout, tracked, modes_and_sizes[1::2]) if path not in paths)
        baseline.irregular |= {path: vault.capture(root, path) for path in mixed if not lies_in(path, hidden)}
    if ignores_case(root):
        baseline.spelt = Spellings(root).differing([*map(os.fsdecode, tracked), *files, *hidden])
    write_private(baseline.modes_and_sizes, modes_and_sizes.tobytes())
    links = [os.fsdecode(path) for path, mode in zip(tracked, modes_and_sizes[::2], strict=True) if stat.S_ISLNK(mode)]
    links += (path for path, version in baseline.irregular.items() if version and stat.S_ISLNK(version.mode))
    return baseline, links


def _modes_and_sizes(root: Path, paths: list[bytes]) -> "array[int]":
    base, numbers = os.fsencode(root) + b"/", array("q")
    for path in paths:
        try:
            status = os.lstat(base + path if os.name == "posix" else reachable(os.fsdecode(base + path)))
            numbers.extend((status.st_mode, status.st_size))
        except OSError:  # Git reports it as deleted.
            numbers.extend((0, 0))
    return numbers


def _reserve_tracked(root: Path, paths: list[bytes], numbers: "array[int]", vault: Vault) -> int | None:
    """None unless the repository is small, and each of its files could be read as it was measured."""
    if not 0 < len(paths) <= SMALL_REPOSITORY_FILES or sum(numbers[1::2]) > SMALL_REPOSITORY_BYTES:
        return None
    start, rows = vault.reserved_bytes(), zip(map(os.fsdecode, paths), numbers[::2], numbers[1::2], strict=True)
    with vault.reserving() as reserve:
        is_whole = all(reserve(f"{root}/{path}", size, False) for path, mode, size in rows if stat.S_ISREG(mode))
    return start if is_whole else None

"""The private copies of isolated runs. A copy outlasts its run, and `resume` goes on in it."""

import os
import zlib
from pathlib import Path

from .. import files
from ..store.folders import RunFolder

IN_MEMORY = "in-memory"  # among a view's layers: a link to where they are, while it holds them in memory


def places_in(home: Path) -> list[Path]:
    """The folders that hold this store's copies. New ones go in the first."""
    user_home = Path(os.path.realpath(os.path.expanduser("~")))
    if not home.is_relative_to(user_home / "Library/Application Support"):
        return [home / "copies"]
    # agy's sandbox on macOS cannot read there. Each store has a folder of its own, which only it may prune.
    readable = Path(os.path.realpath(user_home / ".local/share/agy-fsm/copies"))
    return [readable / f"{zlib.crc32(os.fsencode(home)):08x}", home / "copies"]


def planned_copy(folder: RunFolder) -> Path:
    return places_in(folder.home)[0] / folder.run_id


def new_copy(folder: RunFolder) -> Path:
    return files.make_folder(planned_copy(folder))


def root_of(copy: Path) -> Path:
    """What stands for the root of the workspace's repository."""
    return copy / "workspace"


def layers_of(copy: Path) -> Path:
    """Where a view keeps what is written to the folders that it lends the copy."""
    return copy / "layers"


def copy_holding(directory: Path, home: Path) -> Path | None:
    """None unless the directory really lies in one of our copies, whatever a stored file claims."""
    places = places_in(home)
    return next((parent for parent in directory.resolve().parents if parent.parent in places), None)


def prefix_of(directory: Path, home: Path) -> str:
    """The directory's path from the root of its copy: empty, or ending in a slash."""
    copy = copy_holding(directory, home)
    if copy is None or not directory.is_relative_to(root_of(copy)):
        return ""
    return "".join(f"{part}/" for part in directory.relative_to(root_of(copy)).parts)


def join(directory: Path, folder: RunFolder) -> None:
    """Notes that this run works in the copy that holds the directory."""
    copy = copy_holding(directory, folder.home)
    if copy is None:
        raise FileNotFoundError(f"{directory} is not a copy in {folder.home}")
    (copy / f"run-{folder.run_id}").touch(0o600)


def runs_in(copy: Path, home: Path) -> list[RunFolder]:
    """Oldest first."""
    return [RunFolder.within(home, mark.name.removeprefix("run-")) for mark in sorted(copy.glob("run-*"))]

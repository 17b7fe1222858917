"""The private copies of isolated runs. A copy outlasts its run, and `resume` goes on in it."""

from pathlib import Path

from .. import files
from .folders import RunFolder


def new_copy(folder: RunFolder) -> Path:
    return files.make_folder(folder.home / "copies" / folder.run_id)


def copy_holding(directory: Path, home: Path) -> Path | None:
    """None unless the directory really lies in one of our copies, whatever a stored file claims."""
    return next((parent for parent in directory.resolve().parents if parent.parent == home / "copies"), None)


def join(directory: Path, folder: RunFolder) -> None:
    """Notes that this run works in the copy that holds the directory."""
    copy = copy_holding(directory, folder.home)
    if copy is None:
        raise FileNotFoundError(f"{directory} is not a copy in {folder.home}")
    (copy / f"run-{folder.run_id}").touch(0o600)


def runs_in(copy: Path) -> list[RunFolder]:
    """Oldest first."""
    marks = sorted(copy.glob("run-*"))
    return [RunFolder.within(copy.parent.parent, mark.name.removeprefix("run-")) for mark in marks]

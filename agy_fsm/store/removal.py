"""Removing a file or a folder of the store. A link is never followed."""

from pathlib import Path

from ..files import is_folder, remove_tree


def folders_in(parent: Path) -> list[Path]:
    return [] if parent.is_symlink() else [path for path in parent.glob("*") if is_folder(path)]


def remove(path: Path) -> None:
    if is_folder(path):
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)

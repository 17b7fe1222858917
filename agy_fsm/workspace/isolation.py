"""A private copy of a workspace, with its uncommitted work and its history, but without ignored files."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..files import is_linkless
from .git import Uncomparable, head_of, make_git_dir
from .private_git import mirror, open_private_git
from .snapshot import relative_to
from .versions import lies_in, status_of


def isolate(workspace: Path, destination: Path, exclude: Sequence[Path] = ()) -> Path:
    """Copies the workspace's whole repository, and returns the workspace's place in the copy."""
    try:
        return _copy(workspace, destination, exclude, nested=False)
    except OSError as error:
        raise Uncomparable(f"the copy failed: {error}") from error


def redirect(text: str, originals: Sequence[str], copy: Path) -> str:
    """Rewrites each spelling of the original's path, but not a longer name that starts or ends with it."""
    spellings = "|".join(map(re.escape, sorted({*originals, str(copy)}, key=len, reverse=True)))
    return re.sub(rf"(?a)(?<![\w.-])(?:{spellings})(?![\w-]|\.\w)", lambda _: str(copy), text)


def _copy(folder: Path, destination: Path, exclude: Sequence[Path], nested: bool) -> Path:
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        private, repository = open_private_git(folder, Path(scratch, "git"), nested)
        root, private = Path(private.root), replace(private, folder=private.root)
        paths = {*map(os.fsdecode, private.listing().paths()), *private.untracked()}
    place = destination / folder.relative_to(root)
    place.mkdir(parents=True, exist_ok=True)
    if repository:
        mirror(repository, destination / ".git")
        if head := head_of(repository):
            (destination / ".git/refs/heads/main").write_bytes(head)
    else:  # Or git would take the copy for part of whatever repository lies around our store.
        make_git_dir(destination / ".git")
    ours = relative_to(root, exclude)
    for path in sorted(path.rstrip("/") for path in paths if not lies_in(path, ours)):
        source, copy = root / path, destination / path
        if status_of(root, path):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy, follow_symlinks=False)
        elif (source / ".git").exists() and is_linkless(source):
            copy.parent.mkdir(parents=True, exist_ok=True)
            _copy(source, copy, exclude, nested=True)
    return place

"""The names of a workspace's files, for a map of it."""

import heapq
import tempfile
from pathlib import Path

from .git import Uncomparable
from .private_git import open_private_git


def list_files(folder: Path, limit: int) -> tuple[list[str], int]:
    """At most `limit` files that are not ignored, the shallowest first, and how many there are in all.

    Paths start at `folder`. A nested repository is one entry. Raises `Uncomparable`.
    """
    try:
        with tempfile.TemporaryDirectory() as scratch:
            private, _ = open_private_git(folder, Path(scratch, "git"))
            paths = private.present()
    except OSError as error:
        raise Uncomparable(f"the files of {folder} cannot be listed: {error}") from error
    return heapq.nsmallest(limit, paths, key=lambda path: (path.count("/", 0, -1), path)), len(paths)

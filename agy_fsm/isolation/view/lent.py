"""What was written to the folders that a view lends an isolated copy. It lies in their layers, and not in the copy."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ...files import is_folder
from ...workspace.changes import FileChange
from ...workspace.comparing.ignored import BoundedChanges
from ...workspace.comparing.walk import Walk, row_of, version_in
from ...workspace.natures import nature_of, usual_name
from ...workspace.versions import status_of

assert sys.platform == "linux"

from .discarded import is_same, was_replaced  # noqa: E402


def lent_writes(layers: Path, root: Path) -> list[FileChange]:
    """How the folders differ from the original's, whose `root` their paths start at. Those outside it are absolute."""
    found = BoundedChanges()
    for upper in sorted(layers.glob("*/upper")):
        lower, target = ((upper.parent / name).readlink() for name in ("source", "target"))
        is_inside = target.is_relative_to(root)
        top = str(target.relative_to(root) if is_inside else target)
        alias = usual_name(str(lower)) or (top if is_inside else target.name)
        for path, old, new in _differences(upper, lower, "", hides=False):
            change = FileChange(f"{top}/{path}", version_in(old), version_in(new))
            found.add(change._replace(nature=nature_of(f"{alias}/{path}"), within=top))
    return found.changes()


def _differences(upper: Path, lower: Path, prefix: str, hides: bool) -> Iterator[tuple[str, str, str]]:
    """Each path with its rows before and after. A folder that was made anew `hides` all that the lower one has."""
    names, hides = set(os.listdir(upper / prefix)), hides or was_replaced(upper / prefix)
    if hides and is_folder(lower / prefix):
        yield from _removed(lower, [prefix + name for name in os.listdir(lower / prefix) if name not in names])
    for path in sorted(prefix + name for name in names):
        old, new = status_of(lower, path), status_of(upper, path)
        if new and old:
            if not is_same(upper / path, lower / path):
                yield path, row_of(old), row_of(new)
            continue
        stays_a_folder = not new and (upper / path).is_dir()
        if old or not stays_a_folder:  # An overlay notes a removal as a device.
            yield from _removed(lower, [path])
        if new:
            yield path, "", row_of(new)
        elif stays_a_folder:
            yield from _differences(upper, lower, f"{path}/", hides)


def _removed(lower: Path, paths: list[str]) -> Iterator[tuple[str, str, str]]:
    walk = Walk(lower, ())
    return ((path, row, "") for top in walk.in_order(paths) for path, row in walk.rows(top))

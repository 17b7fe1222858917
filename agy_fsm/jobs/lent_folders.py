"""Comparing the ignored folders that a view lends an isolated copy, whose writes no walk of the copy would find."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from ..files import make_folder, write_private
from ..isolation import copies
from ..workspace.changes import Changes, FileChange
from ..workspace.versions import parents
from .composition import between


class LentFolders:
    def __init__(self, snapshot: Path) -> None:
        self._folder = snapshot / "lent"

    def note(self, layers: Path, root: Path) -> None:
        """Records where the layers are, and what earlier runs left in them. `root` is the original's."""
        place = layers / copies.IN_MEMORY if (layers / copies.IN_MEMORY).is_dir() else layers
        write_private(make_folder(self._folder) / "layers", os.fsencode(place))  # Not every disk has links.
        write_private(self._folder / "root", os.fsencode(root))
        Changes(unkept=self._writes()).save(self._folder)

    def written_earlier(self) -> set[str]:
        return {file.path for file in (Changes.load(self._folder) or Changes()).unkept}

    def added_to(self, changes: Changes) -> Changes:
        """With what has been written since `note`."""
        if (earlier := Changes.load(self._folder)) is None:
            return changes
        if not self._noted("layers").is_dir():
            why = "they were held in memory by a run that was killed"
            return replace(changes, not_looked_at=changes.not_looked_at | {"large ignored folders": why})
        return replace(changes, unkept=[*changes.unkept, *between(earlier, Changes(unkept=self._writes())).unkept])

    def _noted(self, name: str) -> Path:
        return Path(os.fsdecode((self._folder / name).read_bytes()))

    def _writes(self) -> list[FileChange]:
        if sys.platform == "linux":
            from ..isolation.view.lent import lent_writes

            return _through_their_links(lent_writes(self._noted("layers"), self._noted("root")), self._noted("root"))
        return []


def _through_their_links(files: list[FileChange], root: Path) -> list[FileChange]:
    """A write to the layer over a link's target is one more change in the copy, and none to the real file."""
    from ..isolation.copy.links import links_in

    if not any(os.path.isabs(file.path) for file in files):
        return files
    links = {os.path.realpath(link): link.relative_to(root).as_posix() for link in links_in(root)}

    def renamed(file: FileChange) -> FileChange:
        target = next((folder for folder in parents(file.path) if folder in links), "")
        return (
            file._replace(path=links[target] + file.path.removeprefix(target), within=links[target]) if target else file
        )

    return [*map(renamed, files)]

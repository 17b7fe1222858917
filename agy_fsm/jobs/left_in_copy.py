"""What an isolated job did that no patch holds, and that `apply` therefore leaves in its copy."""

import os
from contextlib import suppress
from pathlib import Path

from ..workspace.changes import Changes, FileChange, GitChange
from ..workspace.comparing.git_state import read_refs
from ..workspace.git import Uncomparable, locate
from ..workspace.natures import Nature
from . import ignored_changes
from .authorship import may_be_agys
from .description import ignored_names, shown, summed_up
from .job import Job


class LeftInCopy:
    """There is nothing for a job that worked in place. Paths are shown from the workspace."""

    def __init__(self, job: Job) -> None:
        self._changes = job.changes().changes if job.is_isolated else Changes()
        self.root = self._changes.root(Path(job.last.history.directory))
        self._ignored = [file for file in ignored_changes.all_in(self._changes) if not os.path.isabs(file.path)]
        self._refs = [change for change in self._changes.git if change.kind != "index"]
        unseen = (path for path in self._changes.not_looked_at if not os.path.isabs(path))
        self._unseen = [shown(path, self._changes) for path in unseen if not os.path.islink(self.root / path)]

    @property
    def lines(self) -> list[str]:
        """All of it."""
        unseen = (f"{name}: it could not be looked through, so the job may have changed it" for name in self._unseen)
        return [*map(str, self._refs), *summed_up(self._ignored, self._changes), *unseen]

    @property
    def data(self) -> list[str]:
        return ignored_names((file for file in self._ignored if file.nature is Nature.DATA), self._changes)

    @property
    def packages(self) -> list[str]:
        return ignored_names((file for file in self._ignored if file.nature is Nature.PACKAGES), self._changes)

    @property
    def commits(self) -> list[str]:
        """The branches, tags and stash entries whose content the copy's files, and so the patch, may not have."""
        made = (change for change in self._refs if change.kind in ("branch", "tag", "stash") and change.after)
        return [change.what for change in made if not self._is_checked_out(change)]

    @property
    def work(self) -> list[str]:
        """What the copy still holds that exists nowhere else, and cannot be built or installed again."""
        if not self.root.is_dir():
            return []
        return [*ignored_names(filter(_is_work, self._ignored), self._changes), *self.commits, *self._unseen]

    def _is_checked_out(self, change: GitChange) -> bool:
        with suppress(OSError, Uncomparable):
            if repository := locate(self.root / change.repository):
                return read_refs(repository).commit == change.after
        return False


def _is_work(file: FileChange) -> bool:
    return file.nature is Nature.DATA and bool(file.after) and may_be_agys(file)

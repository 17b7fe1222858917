"""What a comparison found. It is stored with the run, and needs nothing of the user's repository."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..files import write_private
from .versions import Version


class FileChange(NamedTuple):
    path: str  # from the workspace
    before: Version | None
    after: Version | None
    late: bool = False  # written after the run had ended
    added: int | None = None  # lines; None unless it is text
    removed: int | None = None

    @property
    def kind(self) -> str:
        return "added" if self.before is None else "deleted" if self.after is None else "modified"

    @property
    def lost(self) -> str:
        """Why it is in no patch, and cannot be restored."""
        return next((version.lost for version in (self.before, self.after) if version and version.lost), "")


@dataclass
class Changes:
    files: list[FileChange] = field(default_factory=list)
    # The folders around those files that must stay on each side, even when empty.
    folders_before: list[str] = field(default_factory=list)
    folders_after: list[str] = field(default_factory=list)
    unseen_writes: list[str] = field(default_factory=list)

    def save(self, store: Path) -> None:
        write_private(store / "changes.json", json.dumps(vars(self)))

    @classmethod
    def load(cls, store: Path) -> "Changes | None":
        if not (store / "changes.json").exists():
            return None
        changes = cls(**json.loads((store / "changes.json").read_text()))
        changes.files = [
            FileChange(path, before and Version(*before), after and Version(*after), late, added, removed)
            for path, before, after, late, added, removed in changes.files
        ]
        return changes


def patch_file(store: Path) -> Path:
    return store / "changes.patch"

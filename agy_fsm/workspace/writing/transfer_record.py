"""What one undo or apply changes, saved before any file is written.

It makes a repeat exact, since a file that a killed attempt has merged already must not be merged again. It is also a
`Changes` of its own, from what each file was to what it became, so the transfer can itself be undone.
"""

import json
import shutil
from pathlib import Path

from ...files import make_folder, write_private
from ..changes import Changes, FileChange
from ..versions import Content, Vault, Version
from .replace import Edit


class TransferRecord:
    """The record in `folder`. It starts from that of an `earlier` attempt, which was stopped."""

    def __init__(self, folder: Path, earlier: Path | None) -> None:
        self.folder, self._earlier_vault = folder, Vault(earlier or folder)
        self.scratch = folder / "merging"
        attempt = Changes.load(earlier) if earlier else None
        self.files = {file.path: file for file in attempt.files} if attempt else {}
        self.folders_before = set(attempt.folders_before) if attempt else None
        self.conflicts = conflicts_in(earlier) if earlier else {}

    def written(self, path: str) -> Content | None:
        """The file as the earlier attempt meant to leave it, if it is among its `files`."""
        return self._earlier_vault.content(self.files[path].after) if path in self.files else None

    def add(self, change: FileChange, edit: Edit, owner: str) -> None:
        before, after = (self._keep(content) for content in (edit.now, edit.new))
        before = before and before._replace(owner=owner)
        self.files[change.path] = FileChange(change.path, before, after, by=change.by, withheld=change.withheld)

    def save(self, folders_after: list[str]) -> None:
        changes = Changes(list(self.files.values()), sorted(self.folders_before or ()), folders_after)
        Vault(make_folder(self.folder)).fetch((version.kept for version in changes.versions()), [self._earlier_vault])
        write_private(self.folder / "transfer.json", json.dumps({"conflicts": self.conflicts}))
        changes.save(self.folder)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _keep(self, content: Content | None) -> Version | None:
        """Whatever its size: the room for large ignored files was settled when the snapshot kept them."""
        return content and Vault(self.folder, len(content.data), len(content.data)).keep(content)


def conflicts_in(record: Path) -> dict[str, str]:
    """For each path that could not be merged cleanly, what happened to it."""
    notes = record / "transfer.json"
    return dict(json.loads(notes.read_bytes())["conflicts"]) if notes.exists() else {}

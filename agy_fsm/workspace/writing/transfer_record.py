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
from .replace import Edit, Refused, same


class TransferRecord:
    """The record in `folder`. It starts from what an earlier attempt at the same `purpose` saved there."""

    def __init__(self, folder: Path, purpose: str) -> None:
        self._folder, self._purpose = folder, purpose
        self._notes_file = folder / "transfer.json"
        self.scratch = folder / "merging"
        notes = json.loads(self._notes_file.read_bytes()) if self._notes_file.exists() else {}
        self._is_repeat = notes.get("purpose") == purpose
        earlier = Changes.load(folder) if self._is_repeat else None
        self.files = {file.path: file for file in earlier.files} if earlier else {}
        self.folders_before = set(earlier.folders_before) if earlier else None
        self.conflicts: dict[str, str] = notes["conflicts"] if earlier else {}
        self.overwritten: set[str] = set(notes["overwritten"]) if earlier else set()

    def has_written(self, path: str, now: Content | None) -> bool:
        """Whether the file is as an earlier attempt meant to leave it."""
        return path in self.files and same(now, Vault(self._folder).content(self.files[path].after))

    def copy_of(self, path: str) -> Path:
        """Where the overwritten content of this path is kept."""
        return self._folder / "overwritten" / Path(path).relative_to(Path(path).anchor)

    def add(self, change: FileChange, edit: Edit, owner: str) -> None:
        before, after = (self._keep(change.path, content) for content in (edit.now, edit.new))
        before = before and before._replace(owner=owner)
        self.files[change.path] = FileChange(change.path, before, after, by=change.by, withheld=change.withheld)
        if edit.now and change.path in self.overwritten:
            make_folder(self.copy_of(change.path).parent)
            write_private(self.copy_of(change.path), edit.now.data)

    def save(self, folders_after: list[str]) -> None:
        make_folder(self._folder)
        if not self._is_repeat:  # The notes vouch for the list of files, so they go first and come back last.
            self._notes_file.unlink(missing_ok=True)
        Changes(list(self.files.values()), sorted(self.folders_before or ()), folders_after).save(self._folder)
        notes = {"purpose": self._purpose, "conflicts": self.conflicts, "overwritten": sorted(self.overwritten)}
        write_private(self._notes_file, json.dumps(notes))
        self._is_repeat = True
        shutil.rmtree(self.scratch, ignore_errors=True)
        for draft in list(self._folder.rglob(".agy-fsm-*")):  # of an attempt that was killed
            draft.unlink()

    def _keep(self, path: str, content: Content | None) -> Version | None:
        version = content and Vault(self._folder).keep(content)
        if version and version.lost:
            raise Refused({path: f"it is {version.lost}"})
        return version

"""Changes as they are kept with a run, and the digests by which its receipt vouches for them."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from ..frozen import Frozen
from ..problem import REFUSED, Problem
from ..workspace.changes import Changes, patch_file
from ..workspace.patch import save_with_patch
from ..workspace.versions import Vault
from .composition import followed_by, kept_names


class StoredChanges(Frozen):
    changes: Changes
    folder: Path  # holds their patch and their bytes

    @classmethod
    def of(cls, changes: Changes, folder: Path, sources: Sequence[Path] = ()) -> "StoredChanges":
        """Saves the changes, with the bytes that they need from the `sources`."""
        return cls(save_with_patch(folder, changes, sources), folder)

    @classmethod
    def load(cls, folder: Path, digest: str = "") -> "StoredChanges":
        """Raises a `Problem` unless the folder has that digest, and each stored file the one that it is named by."""
        try:
            changes = Changes.load(folder)
            intact = changes and (not digest or digest == digest_of(folder)) and _has_its_bytes(changes, folder)
        except (OSError, ValueError, TypeError):
            intact = False
        if not (changes and intact):
            reason = f"The patch or the files stored in {folder} differ from what the run recorded."
            raise Problem(REFUSED, reason, "Tell the user that the stored changes were altered or damaged.")
        return cls(changes, folder)

    @property
    def patch(self) -> bytes:
        return _patch_in(self.folder)


def digest_of(folder: Path) -> str:
    """Covers the patch and the list of changes, which names each stored file by the digest of its content."""
    parts = (folder / "changes.json").read_bytes(), _patch_in(folder)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def added_up(parts: Sequence[StoredChanges], scratch: Callable[[], Path]) -> StoredChanges:
    """The parts as one, oldest first. Unless there is just one, the result is kept in a folder from `scratch`."""
    if len(parts) == 1:
        return parts[0]
    folder = scratch()
    vault, total = Vault(folder), Changes()
    for part in parts:
        vault.fetch(kept_names(part.changes), [Vault(part.folder)])
        total = followed_by(total, part.changes, vault)
    return StoredChanges.of(total, folder)


def _patch_in(folder: Path) -> bytes:
    return patch_file(folder).read_bytes() if patch_file(folder).exists() else b""


def _has_its_bytes(changes: Changes, folder: Path) -> bool:
    vault = Vault(folder)
    stored = ((version.kept, vault.content(version)) for version in changes.versions() if version.kept)
    return all(content and hashlib.sha256(content.data).hexdigest() == name for name, content in stored)

"""Changes as they are kept with a run, and the digests by which its receipt vouches for them."""

import hashlib
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..frozen import Frozen
from ..problem import REFUSED, Problem
from ..workspace.changes import Changes, patch_file
from ..workspace.patch import save_with_patch
from ..workspace.secret_notes import NOTE, masked_patch_file, shown_patch
from ..workspace.versions import Vault
from .composition import files_of, followed_by, kept_names, with_files

_MISSING = (FileNotFoundError, IsADirectoryError, NotADirectoryError)  # Any other error may pass, and proves nothing.


class StoredChanges(Frozen):
    changes: Changes
    folder: Path  # holds their patch and their bytes

    @classmethod
    def of(cls, changes: Changes, folder: Path, sources: Sequence[Path] = ()) -> "StoredChanges":
        """Saves the changes, with the bytes that they need from the `sources`."""
        return cls(save_with_patch(folder, changes, sources), folder)

    @classmethod
    def load(cls, folder: Path, digest: str = "") -> "StoredChanges":
        """Raises a `Problem` unless the list of changes and the patch have that digest."""
        with suppress(*_MISSING, ValueError, TypeError):
            if (changes := Changes.load(folder)) and digest in ("", digest_of(folder)):
                return cls(changes, folder)
        raise _altered(folder)

    def with_its_bytes(self) -> "StoredChanges":
        """Raises a `Problem` unless each stored file has the digest that it is named by."""
        with suppress(*_MISSING):
            if _has_its_bytes(self.changes, self.folder):
                return self
        raise _altered(self.folder)

    def only(self, paths: Container[str]) -> "StoredChanges":
        """The changes of some of the files. The patch in the folder is still that of them all."""
        files = {path: file for path, file in files_of(self.changes).items() if path in paths}
        return replace(self, changes=with_files(self.changes, files))

    @property
    def patch(self) -> bytes:
        return _patch_in(self.folder)

    @property
    def recorded_patch(self) -> bytes:
        """The one that a receipt has the digest of: with the secrets masked that the run knew."""
        masked = masked_patch_file(self.folder)
        return masked.read_bytes() if masked.exists() else self.patch

    @property
    def shown_patch(self) -> bytes:
        return shown_patch(self.recorded_patch, self.folder)


def digest_of(folder: Path) -> str:
    """Covers the patch and the list of changes, which names each stored file by the digest of its content."""
    parts = [(folder / "changes.json").read_bytes(), _patch_in(folder)]
    parts += [file.read_bytes() for file in (folder / NOTE, masked_patch_file(folder)) if file.exists()]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def added_up(parts: Sequence[StoredChanges], scratch: Callable[[], Path]) -> StoredChanges:
    """The parts as one, oldest first. Unless there is just one, the result is kept in a folder from `scratch`."""
    parts = [part.with_its_bytes() for part in parts]
    if len(parts) == 1:
        return parts[0]
    folder = scratch()
    vault, total = Vault(folder), Changes()
    for part in parts:
        vault.fetch(kept_names(part.changes), [Vault(part.folder)])
        total = followed_by(total, part.changes, vault)
    return StoredChanges.of(total, folder)


def _altered(folder: Path) -> Problem:
    reason = f"The patch or the files stored in {folder} differ from what the run recorded."
    return Problem(REFUSED, reason, "Tell the user that the stored changes were altered or damaged.")


def _patch_in(folder: Path) -> bytes:
    return patch_file(folder).read_bytes() if patch_file(folder).exists() else b""


def _has_its_bytes(changes: Changes, folder: Path) -> bool:
    vault = Vault(folder)
    stored = ((version.kept, vault.content(version)) for version in changes.versions() if version.kept)
    return all(content and hashlib.sha256(content.data).hexdigest() == name for name, content in stored)

"""A journal on disk: appending to it so that no kill and no full disk makes it untrue, and the folders beside it.

`journal.head` holds the digest of a line that was written. It may lag behind the journal and never leads it, so a
journal that lacks that line has been cut short.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from .. import files
from ..frozen import Frozen
from .folders import RunFolder
from .runs import stored_run

SPARE_ROOM = 32 * 1024  # bytes; enough to record the end of a check and of the writing
_LOCK_FLICKER = 0.05  # seconds; another reader's test of the lock holds it for an instant
_NO_DIGEST = "-" * 64


class JournalFolder(Frozen):
    """The journal's files, in the folder of the run that has them."""

    run: RunFolder

    @property
    def bell(self) -> Path:
        return self.run.path / "journal.bell"

    def exists(self) -> bool:
        return self.run.is_stored and (self._head.exists() or self.run.journal.exists())

    def is_in_use(self) -> bool:
        """Whether an `apply`, an `undo` or a `discard` is at work."""
        return self.run.is_stored and files.is_held(self.run.journal_lock, _LOCK_FLICKER)

    def read(self) -> tuple[bytes, str]:
        """The journal, and a digest that one of its lines must have; or an empty one, if it may have no line."""
        head = ""
        with suppress(FileNotFoundError):  # It is read first, since a line may be added in between.
            head = self._head.read_bytes().decode(errors="replace").strip().removeprefix(_NO_DIGEST)
        with suppress(FileNotFoundError):
            return self.run.journal.read_bytes(), head
        return b"", head

    def append(self, offset: int, lines: bytes, digest: str) -> None:
        """Writes the lines at `offset`, over any that a crash left without its end."""
        try:
            self._write(offset, lines, digest)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not self._spare.exists():
                raise
            self._spare.unlink()
            self._write(offset, lines, digest)

    @contextmanager
    def room_kept(self) -> Iterator[None]:
        """Holds disk space for `append`, so that what has begun can be recorded to its end."""
        try:
            with files.open_private(self._spare, "wb") as spare:
                spare.write(os.urandom(SPARE_ROOM))  # A file system might compress zeros.
            yield
        finally:
            with suppress(OSError):
                self._spare.unlink()

    def name_for(self, transition: int, purpose: str) -> str:
        """The name of a folder for that transition, as the journal gives it."""
        return f"{self.run.run_id}/operations/{transition:04}-{purpose}"

    def place_of(self, name: str) -> Path:
        """The folder that the journal names so. It lies in a run's folder, whatever the name says."""
        run_id, *rest = (part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", ".."))
        return (stored_run(run_id) or self.run).path.joinpath(*rest)

    def new_scratch(self, held: bool = False) -> tempfile.TemporaryDirectory[str]:
        """It may hold ignored files, so it is in the store. Only a reader who cannot write there gets another.

        The holder of the lock also removes those of earlier holders, who were killed.
        """
        prefix = "scratch-held-" if held else "scratch-"
        for stale in self.run.path.glob(f"{prefix}*") if held else ():
            shutil.rmtree(stale, ignore_errors=True)
        if held or (self.run.is_stored and os.access(self.run.path, os.W_OK)):
            return tempfile.TemporaryDirectory(prefix=prefix, dir=self.run.path, ignore_cleanup_errors=True)
        return tempfile.TemporaryDirectory(prefix="agy-fsm-", ignore_cleanup_errors=True)

    @property
    def _head(self) -> Path:
        return self.run.path / "journal.head"

    @property
    def _spare(self) -> Path:
        return self.run.path / "journal.spare"

    def _write(self, offset: int, lines: bytes, digest: str) -> None:
        if not self._head.exists():
            files.write_private(self._head, _NO_DIGEST)
        with files.open_private(self.run.journal, "ab") as journal:
            journal.truncate(offset)
            files.append(journal, lines)
            os.fsync(journal.fileno())
        with suppress(OSError), self._head.open("r+b") as head:  # In place, which needs no room.
            head.write(digest.encode())

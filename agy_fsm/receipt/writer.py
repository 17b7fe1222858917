"""Writing the receipt of a live run, and the files that it vouches for."""

import hashlib
import json
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from .. import files
from ..codec import encode
from ..machine.events import Event
from ..machine.facts import Artifact
from ..machine.places import Place
from ..store.folders import RunFolder
from .format import Composer, Header
from .history import Summary

# A reader of a live run folds only what follows the checkpoint, so this bounds its work.
CHECKPOINT_BYTES = 64 * 1024


class ReceiptWriter:
    def __init__(self, folder: RunFolder, header: Header) -> None:
        self.broken = False
        self._folder, self._composer = folder, Composer()
        opening = self._composer.header(header)
        files.write_private(folder.receipt, opening)
        self._file, self._digest = files.open_private(folder.receipt, "ab"), hashlib.sha256(opening)
        self._size = self._checkpointed = len(opening)

    @property
    def sha256(self) -> str:
        return "" if self.broken else self._digest.hexdigest()

    def append(self, before: Place, after: Place, rule: str, event: Event) -> None:
        """Adds a transition. It raises OSError once and then adds nothing, so the receipt is true as far as it goes."""
        if self.broken:
            return
        pieces = self._composer.transition(before, after, rule, event)
        self.broken = True
        for piece in pieces:
            files.append(self._file, piece)
            self._digest.update(piece)
            self._size += len(piece)
        self.broken = False

    def checkpoint(self, summary: Summary) -> None:
        """Now and then saves the fold of all that is written, for readers to go on from."""
        if self.broken or self._size - self._checkpointed < CHECKPOINT_BYTES:
            return
        self._checkpointed = self._size
        saved = {field.name: encode(getattr(summary, field.name)) for field in fields(Summary)}
        del saved["run"]["terms"]  # The header has them, masked.
        with suppress(OSError):  # Readers then have more to read.
            files.write_private(self._folder.checkpoint, json.dumps({"offset": self._size, "summary": saved}))

    def close(self) -> None:
        self._file.close()
        with suppress(OSError):
            self._folder.checkpoint.unlink()


def write_artifact(role: str, path: Path, text: str | list[str], replace: bool = True) -> Artifact:
    """Writes a file of the run. Its digest is of the text that we meant, whatever happens to the file after."""
    files.write_private(path, text, replace)
    digest = hashlib.sha256()
    for piece in files.encoded(text):
        digest.update(piece)
    return Artifact(role, str(path), digest.hexdigest())

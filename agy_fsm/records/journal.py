"""The receipt of a live run."""

import hashlib
from datetime import UTC, datetime

from .. import __version__, files
from ..machine.events import Event
from ..machine.step import table_digest
from ..machine.terms import Terms
from .receipt import Composer, Header
from .store import RunFolder


class Journal:
    def __init__(self, folder: RunFolder, terms: Terms) -> None:
        self.broken = False
        self._composer = Composer()
        started = datetime.now(UTC).isoformat(timespec="milliseconds")
        fields = Header(run_id=folder.run_id, started=started, agy_fsm=__version__, rules=table_digest(), **vars(terms))
        header = self._composer.header(fields)
        files.write_private(folder.receipt, header)
        self._file, self._digest = files.open_private(folder.receipt, "ab"), hashlib.sha256(header)

    @property
    def sha256(self) -> str:
        return "" if self.broken else self._digest.hexdigest()

    def append(self, source: str, target: str, rule: str, event: Event) -> None:
        """Raises OSError once. After that nothing is added, so the receipt stays true as far as it goes."""
        if self.broken:
            return
        pieces = self._composer.transition(source, target, rule, event)
        self.broken = True
        for piece in pieces:
            files.append(self._file, piece)
            self._digest.update(piece)
        self.broken = False

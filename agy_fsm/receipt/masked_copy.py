"""An export's files, masked. A record that vouched for a file which is now masked vouches for the masked one.

The old digest cannot stay, since a guess at the secret could be tried against it. Only the digest that a file really
has is exchanged, so a file that disagreed with its record still does.
"""

import hashlib
import hmac
import io
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import files
from ..masking import MASK, mask, mask_known, mask_within
from ..masking.known import known
from ..workspace.changes import patch_file
from ..workspace.secret_notes import masked_patch_file, shown_patch
from .artifacts import PATCH
from .format import FORMAT, code_span, sha256
from .journal import WITHHELD, Journal

_JSON_SPAN = re.compile(r"(?m)^(- (?:\w+: |\d+ `[^`\n]*` [^`\n]*))`([^`\n]*)`")
# The receipt's own vocabulary, which a password may happen to equal.
_NO_TEXT = frozenset({"kind", "stage", "link", "phase", "status", "signs", "mode", "role"})
_OF_THE_CHANGES = ("patch_sha256", "changes_sha256", "turn_sha256")


class MaskedCopies:
    """Give it a job's files in the order in which they vouch for each other: oldest run first, its receipt last."""

    def __init__(self, target: Path) -> None:
        self.masked: dict[str, int] = {}  # the files that differ from the run's own, and how many masks each gained
        self._target, self._digests = target, dict[str, str]()
        self._patch_was_masked = False

    def copy(self, source: Path, destination: Path, format: int) -> None:
        original = data = source.read_bytes()
        if destination.name == PATCH:
            masked = shown_patch(data, source.parent)
            self._patch_was_masked |= masked != data
            exact = patch_file(source.parent)  # The run may have masked it already.
            original = exact.read_bytes() if source == masked_patch_file(source.parent) and exact.exists() else data
        elif destination.suffix == ".json":
            masked = _of_text(data, lambda text: _of_json(text, _mask_for(format)))
        else:
            masked = _of_text(data, _mask_for(format))
        self._digests[hashlib.sha256(data).hexdigest()] = hashlib.sha256(masked).hexdigest()
        self._write(destination, masked, original)

    def copy_receipt(self, source: Path, destination: Path, format: int) -> None:
        data, how = source.read_bytes(), _mask_for(format)

        def line(match: re.Match[str]) -> str:
            with suppress(ValueError, RecursionError):
                value = json.loads(match[2])
                masked = self._of_record(value, how)
                return match[0] if masked == value else match[1] + code_span(masked)
            return how(match[0])

        masked = _of_text(data, lambda text: _of_damaged_lines(_JSON_SPAN.sub(line, text)))
        self._digests[sha256(io.BytesIO(data))] = sha256(io.BytesIO(masked))
        self._write(destination, masked, data)

    def write_journal(self, journal: Journal, stored: bytes, destination: Path) -> Journal:
        """Returns the journal as it was written."""
        original = stored if journal.damage else journal.text()
        if journal.damage:
            masked = _of_text(stored, mask_known)
        else:
            anew = Journal()
            for entry in journal.entries:
                anew.add(mask_within(entry.event, self._of_journal), entry.actor)
            is_alike = [entry.event for entry in anew.entries] == [entry.event for entry in journal.entries]
            masked = original if is_alike else anew.text()
        self._write(destination, masked, original)
        return journal if masked == original else Journal.read(masked)

    def _of_journal(self, text: str) -> str:
        if text in self._digests:
            return self._digests[text]
        return WITHHELD if self._patch_was_masked and re.fullmatch("[0-9a-f]{64}", text) else mask_known(text)

    def _of_record(self, value: Any, how: Callable[[str], str], name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self._of_record(item, how, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._of_record(item, how, name) for item in value]
        if not isinstance(value, str) or name in _NO_TEXT:
            return value
        if value in self._digests:
            return self._digests[value]
        if name in _OF_THE_CHANGES and self._patch_was_masked:  # It is of bytes that the export does not hold.
            return hmac.new(known().key, value.encode(), "sha256").hexdigest()
        return how(value)

    def _write(self, destination: Path, data: bytes, original: bytes) -> None:
        files.write_private(destination, data)
        if data != original:
            gained = data.count(MASK.encode()) - original.count(MASK.encode())
            self.masked[destination.relative_to(self._target).as_posix()] = max(0, gained)


def _of_damaged_lines(receipt: str) -> str:
    """For lines that are no record, such as one that a crash cut short."""
    return "\n".join(line if _JSON_SPAN.match(line) else mask_known(line) for line in receipt.split("\n"))


def _mask_for(format: int) -> Callable[[str], str]:
    """This release masked every shape as it wrote. Earlier ones knew fewer."""
    return mask_known if format == FORMAT else mask


def _of_text(data: bytes, how: Callable[[str], str]) -> bytes:
    return how(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _of_json(text: str, how: Callable[[str], str]) -> str:
    """String by string, so that it stays JSON."""

    def string(match: re.Match[str]) -> str:
        with suppress(ValueError):
            masked = how(value := json.loads(match[0]))
            return match[0] if masked == value else json.dumps(masked, ensure_ascii=False)
        return how(match[0])

    return re.sub(r'"(?>[^"\\]++|\\.)*+"', string, text)

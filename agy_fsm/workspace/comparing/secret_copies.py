"""Recognising the content of an ignored file in a changed one, so that it stays out of the patch.

A rename or a copy may have been edited, so the likeness is judged by lines and by values that look like credentials.
A line that any program might have, such as `import os`, must not hide a file from its reviewer.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..changes import FileChange
from ..natures import is_sensitive
from ..versions import Vault, Version

TELLING_BYTES = 16  # Less than this may be shared by chance.
MOST_VALUES = 500
_CREDENTIAL = rb"""(?i:(?:secret|token|passw(?:or)?d|pass(?:phrase)?|pwd|key|credential|auth)(?:s|_base|_id)?)"""
_SET_CREDENTIAL = re.compile(_CREDENTIAL + rb"""["']?[ \t]*[=:][ \t]*["']?([^\s"',;(){\[$]+)""")
_URL_PASSWORD = re.compile(rb"://(?:[^\s/:@]{0,200}:|(?=\w{20}))([^\s/@]{8,200})@")
_LONG_WORD = re.compile(rb"[A-Za-z0-9]{20,}")
_SETTING = re.compile(rb"""(?:export +)?["']?[\w.-]+["']?\s*[=:]\s*+["']?([^()]*?)["']?,?""")
# Values that many projects share: a plain word, a number, a local address, or the start of a block.
_COMMONPLACE = re.compile(rb"[A-Za-z_]*|[\d.]*|(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?(/[\w/]*)?|\W*")


class Secret(NamedTuple):
    """The bytes of an ignored file, or of a file that took them over."""

    path: str
    data: bytes
    gone: bool = False  # it was removed or rewritten, so a likeness elsewhere is probably a move


def withhold(
    files: Sequence[FileChange], secrets: Iterable[Secret], known: Collection[str], held: Collection[str], vault: Vault
) -> list[FileChange]:
    """Marks the files that gained content of a secret, and those at the `known` paths.

    The files at the `held` paths had such content already, so what they were is a secret too.
    """

    def data_of(version: Version | None) -> bytes:
        content = vault.content(version) if version and version.kept else None
        return content.data if content else b""

    inherited = [Secret(file.path, data_of(file.before), gone=True) for file in files if file.path in held]
    marks = [_Marks(secret) for secret in (*inherited, *secrets) if secret.data.strip()]
    hidden = set(known)
    if marks:
        # What a changed file held before is in the patch by right, wherever it has moved.
        public = b"\n".join(data_of(file.before) for file in files if file.path not in known)
        public_lines = _lines(public)
        marks.sort(key=lambda mark: not mark.sensitive)
        values = [value for mark in marks for value in mark.values][:MOST_VALUES]
        values = [value for value in values if value not in public]
        for file in files:
            data = data_of(file.after)
            fresh = _lines(data) - public_lines
            alike = fresh and any(mark.shows_in(data, fresh, is_new=file.before is None) for mark in marks)
            if alike or any(value in data for value in values):
                hidden.add(file.path)
    return [file._replace(withheld=file.path in hidden) for file in files]


class _Marks:
    """What one secret is recognised by."""

    def __init__(self, secret: Secret) -> None:
        self._secret, self._lines = secret, _lines(secret.data)
        self._weight = _weight(self._lines)
        self.sensitive = is_sensitive(secret.path)
        named = [*_SET_CREDENTIAL.findall(secret.data), *_URL_PASSWORD.findall(secret.data)]
        named = [value for value in named if len(value) >= 8 and not re.match(rb"[./~]|\w+://", value)]
        if self.sensitive:
            self.values = [value for value in named if _looks_random(value) or _is_long(value)]
            self.values += filter(_looks_random, _LONG_WORD.findall(secret.data))
        else:
            self.values = [value for value in named if _looks_random(value) and _is_long(value)]

    def shows_in(self, data: bytes, fresh: set[bytes], is_new: bool) -> bool:
        """`fresh` are the lines of `data` that no changed file had before."""
        if not (shared := self._lines & fresh):
            return False
        weight, gone = _weight(shared), self._secret.gone
        if data == self._secret.data:
            return True
        if self.sensitive and (shared == self._lines or (gone and is_new) or any(map(_is_telling, shared))):
            return True
        if gone and is_new and 2 * weight >= min(self._weight, _weight(fresh)):
            return True
        return weight >= TELLING_BYTES and 2 * weight >= self._weight


def _is_telling(line: bytes) -> bool:
    """Whether this line of a sensitive file gives something away by itself."""
    if setting := _SETTING.fullmatch(line):
        return bool(_SET_CREDENTIAL.search(line)) or not _COMMONPLACE.fullmatch(setting[1])
    return _is_long(line) and _looks_random(line) and b" " not in line


def _looks_random(value: bytes) -> bool:
    return bool(re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value))


def _is_long(value: bytes) -> bool:
    return len(value) >= TELLING_BYTES


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}


def _weight(lines: Iterable[bytes]) -> int:
    return sum(map(len, lines))

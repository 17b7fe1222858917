"""The receipt's format: a header, then one Markdown line for each transition. See docs/receipts.md."""

import codecs
import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from ..codec import decode, encode
from ..files import SLICE, slices
from ..frozen import Frozen
from ..machine.events import EVENTS, Event
from ..machine.places import Place, Stage, state_of
from ..machine.terms import Limits, Posture, Terms

FORMAT = 3  # One reader serves them all, and upgrade.py has what differs.
FORMATS = (1, 2, 3)
TITLE = b"# agy-fsm receipt"
TRANSITIONS = b"## Transitions"

_FIELD = re.compile(rb"- (\w+): `([^`]*)`")
_LINE = re.compile(rb"- (\d{1,12}) `(\d{1,12})\.(\d{3})s` \*\*([a-z-]+) -> ([a-z-]+)\*\* \(([a-z-]+)\) `(\{[^`]*\})`")
# What JSON lets through, but would close the code span, break the line, or deceive a terminal.
_UNSAFE = re.compile("[`\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_KINDS = {event.kind(): event for event in EVENTS}


class Unreadable(Exception):
    """The file is no receipt that this release can read."""


class Damaged(Unreadable):
    def __init__(self, row: int, why: str) -> None:
        super().__init__(f"line {row}: {why}")
        self.row, self.why = row, why


class Grant(Frozen):
    """One piece of authority that a run had."""

    option: str
    value: str
    given_by: str  # flag, saved (agy's own settings), human, remembered, or tool (an MCP tool's fixed posture)


class Header(Frozen, kw_only=True):
    format: int = FORMAT
    run_id: str
    started: str
    agy_fsm: str
    rules: str
    user: str = ""
    host: str = ""
    sign_in: str = ""
    job: str = ""  # its first run, if that is not this one
    continues: str = ""  # the run that was resumed
    continues_sha256: str = ""  # and the digest of its receipt
    grants: tuple[Grant, ...] = ()
    posture: Posture
    conversation: str = ""
    continue_latest: bool = False
    detach: bool = False
    limits: Limits  # Last of the terms, so that a header cut short is never taken for a whole one.
    agy: str = ""

    @property
    def terms(self) -> Terms:
        return Terms(self.posture, self.limits, self.conversation, self.continue_latest, self.detach)


class Line(NamedTuple):
    """A transition as it was recorded. Its names stay text, since another rule table may have written it."""

    number: int
    at: int
    source: str
    target: str
    rule: str
    fields: dict[str, Any]
    row: int = 0

    @property
    def kind(self) -> str:
        return str(self.fields.get("kind"))

    def event(self) -> Event:
        try:
            event: Event = decode(_KINDS[self.kind], self.fields | {"at": self.at})
        except (KeyError, TypeError, ValueError) as error:
            raise Damaged(self.row, f"its event is not a valid one ({error})") from error
        return event

    def link_after(self, previous: str) -> str:
        """Ties a line to all before it, so that renumbering does not hide a gap."""
        words = (previous, self.number, self.at, self.source, self.target, self.rule, ascii(self.kind))
        return f"{zlib.crc32(' '.join(map(str, words)).encode()):08x}"


class Composer:
    """Turns a run into the bytes of its receipt, piece by piece."""

    def __init__(self) -> None:
        self._count = 0
        self._link = ""

    def header(self, header: Header) -> bytes:
        return TITLE + b"\n\n" + "".join(_field(*item) for item in encode(header).items()).encode()

    def transition(self, before: Place, after: Place, rule: str, event: Event) -> Iterable[bytes]:
        self._count += 1
        source, target = state_of(before), state_of(after)
        fields = {"kind": event.kind()} | encode(event)
        fields.pop("at", None)
        if isinstance(after, Stage):
            fields["stage"] = after
        line = Line(self._count, event.at, source, target, rule, fields)
        fields["link"] = self._link = line.link_after(self._link)
        text = f"- {line.number} `{line.at / 1000:.3f}s` **{source} -> {target}** ({rule}) "
        if line.number == 1:
            # The header is written before agy is found, so its last field waits for the first transition.
            text = f"{_field('agy', fields.get('agy_version', ''))}\n{TRANSITIONS.decode()}\n\n{text}"
        if len(fields.get("response", "")) > SLICE:
            return map(str.encode, chain([text], _span_in_slices(fields), ["\n"]))
        return [f"{text}{code_span(fields)}\n".encode()]


def read(file: BinaryIO) -> tuple[Header | None, Iterator[Line]]:
    """The header, or None if the receipt was cut short inside it; and the transitions."""
    title = file.readline(64).removeprefix(codecs.BOM_UTF8)
    if not title or (title.rstrip() != TITLE and not TITLE.startswith(title)):
        raise Unreadable(f"not an agy-fsm receipt, which is UTF-8 and starts with `{TITLE.decode()}`")
    rows = ((row, raw) for row, raw in enumerate(file, 2) if not raw.isspace())
    return _read_header(rows), _read_lines(rows)


def last_line(file: BinaryIO) -> Line | None:
    """The final transition, found without reading the rest; None if the last line is anything else."""
    size, length = file.seek(0, os.SEEK_END), 8192
    while True:
        file.seek(max(0, size - length))
        _, newline, line = file.read(length).rstrip().rpartition(b"\n")
        if newline or length >= size:
            return _parse(line, row=0)
        length *= 8


def lines_after(file: BinaryIO) -> Iterator[Line]:
    """The whole transitions from the file's position on, which is the start of one. Their rows are not known."""
    return _read_lines((0, raw) for raw in file if not raw.isspace())


def sha256(file: BinaryIO) -> str:
    """The digest of the receipt as it was written, whatever line ends or BOM a copy has gained."""
    digest = hashlib.sha256()
    for row, raw in enumerate(file):
        digest.update((raw if row else raw.removeprefix(codecs.BOM_UTF8)).replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _field(name: str, value: object) -> str:
    return f"- {name}: {code_span(value)}\n"


def code_span(value: object) -> str:
    return f"`{_escaped(_JSON.encode(value))}`"


def _span_in_slices(value: object) -> Iterator[str]:
    return chain("`", (_escaped(piece) for token in _JSON.iterencode(value) for piece in slices(token)), "`")


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _read_header(rows: Iterator[tuple[int, bytes]]) -> Header | None:
    fields: dict[str, Any] = {}
    row, raw = 1, b""
    for row, raw in rows:
        if raw.rstrip() == TRANSITIONS:
            break
        if match := _FIELD.fullmatch(raw.rstrip()):
            fields[match[1].decode()] = _json(match[2])
        elif raw.endswith(b"\n"):
            raise Damaged(row, "it is not a header field")
        if fields and fields.get("format") not in FORMATS:
            raise Unreadable(
                f"its format is {fields.get('format')!a} and this release reads up to {FORMAT}; upgrade agy-fsm"
            )
    try:
        header: Header = decode(Header, fields)
    except (TypeError, ValueError) as error:
        if raw.rstrip() != TRANSITIONS:
            return None
        raise Damaged(row, "the header above it is incomplete or invalid") from error
    return header


def _read_lines(rows: Iterator[tuple[int, bytes]]) -> Iterator[Line]:
    for row, raw in rows:
        if line := _parse(raw.rstrip(), row):
            yield line
        elif raw.endswith(b"\n"):  # Otherwise a crash cut it short, and its effects never ran.
            raise Damaged(row, "it is not a transition")


def _parse(raw: bytes, row: int) -> Line | None:
    match = _LINE.fullmatch(raw)
    if match is None or (fields := _json(match[7])) is None:
        return None
    source, target, rule = (match[group].decode() for group in (4, 5, 6))
    return Line(int(match[1]), int(match[2] + match[3]), source, target, rule, fields, row)


def _json(raw: bytes) -> Any:
    try:
        return json.loads(raw.decode())
    except (ValueError, RecursionError):
        return None

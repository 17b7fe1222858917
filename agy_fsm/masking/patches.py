"""Masking a patch. Every line stays, and a guess never hides anything that could be code."""

import base64
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from . import MASK, Span, guessed_spans, known_spans, replaced, start_of_beginning
from .known import known

BINARY_LEFT_OUT = f"GIT binary patch {MASK}\n"
_BINARY = "\nGIT binary patch\n"
# Long, with a digit and a letter, and nothing that means something to a shell. A line's sign is no part of it.
_OPAQUE = r"(?<=[^\n])(?![./~])(?=[\w+/=.-]{0,64}\d)(?=[\w+/=.-]{0,64}[A-Za-z])[\w+/=.-]{16,}"
_SHORTEST_BEGINNING = 6


def mask_patch(patch: bytes, blob: Callable[[str], bytes | None]) -> bytes:
    """`blob` gives the content that has a git id, if that is still kept."""
    parts = re.split(r"(?m)^(?=diff --git )", _text(patch))
    return "".join(_masked_file(part, blob) for part in parts).encode(errors="surrogateescape")


def searchable(data: bytes) -> str:
    """A file's content as text. Without its NULs, UTF-16 reads as the rest does."""
    return _text(data.replace(b"\0", b""))


def holds_secret(data: bytes) -> bool:
    text = searchable(data)
    return bool(known_spans(text)) or any(_sure_guesses(text))


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _masked_file(part: str, blob: Callable[[str], bytes | None]) -> str:
    text, is_binary, payload = part.partition(_BINARY)
    masked = replaced(text, sorted([*_by_line(text, known_spans(text)), *_sure_guesses(text), *_cut_short(text)]))
    if is_binary:
        contents = [blob(name) for name in re.findall(r"(?:\nindex |\.\.)(?!0{40})([0-9a-f]{40})", text)]
        found = _inflated(payload) if None in contents else filter(None, contents)
        masked += "\n" + BINARY_LEFT_OUT if any(map(holds_secret, found)) else _BINARY + payload
    # The ids are digests of the whole file, against which a guess at the secret could be tried.
    return part if masked == part else re.sub(r"(?m)^index [0-9a-f]+\.\..*\n", "", masked)


def _by_line(text: str, spans: list[Span]) -> Iterator[Span]:
    for start, end in spans:
        yield from (line.span() for line in re.compile(r"(?<=[^\n])[^\r\n]+").finditer(text, start, end))


def _sure_guesses(text: str) -> Iterator[Span]:
    opaque = re.compile(_OPAQUE)
    for start, end in guessed_spans(text):
        if text.startswith("-----BEGIN", start):
            yield from (line.span() for line in opaque.finditer(text, start, end))
        elif (word := opaque.match(text, start, end)) and not text[word.end() : end].strip(",;)"):
            yield word.span()


def _cut_short(text: str) -> Iterator[Span]:
    """A hunk's heading quotes an earlier line of the file, which git cuts off, be it in the middle of a secret."""
    for heading in re.finditer(r"(?m)^@@ [^@]* @@ (.{60,})", text):
        start = min((start_of_beginning(value, heading[1]) for value in known().values), default=len(heading[1]))
        if len(heading[1]) - start >= _SHORTEST_BEGINNING:
            yield heading.start(1) + start, heading.end()


def _inflated(payload: str) -> Iterator[bytes]:
    """Each side of a binary patch. A line is its length, as a letter, and then base 85."""
    for side in payload.split("\n\n"):
        with suppress(ValueError, zlib.error):
            yield zlib.decompress(b"".join(base64.b85decode(line[1:]) for line in side.splitlines()[1:]))

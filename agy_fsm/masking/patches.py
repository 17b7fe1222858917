"""Masking a patch. Every line stays, and a guess never hides anything that could be code."""

import base64
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from . import MASK, Span, guessed_spans, known_spans, replaced, start_of_beginning
from .known import known
from .shapes import LONGEST_SECRET

BINARY_LEFT_OUT = f"GIT binary patch {MASK}\n"
_BINARY = "\nGIT binary patch\n"
# Long, with a digit and a letter, and nothing that means something to a shell. A line's sign is no part of it.
_WORD = r"(?![./~])(?=[\w+/=.-]{0,64}\d)(?=[\w+/=.-]{0,64}[A-Za-z])[\w+/=.-]{16,}"
_OPAQUE = rf"(?<=[^\n]){_WORD}"
_HEADING = r"(?m)^@@ [^@]* @@ ([^\r\n]+)"
_SHORTEST_BEGINNING = 6
_MAY_BE_CUT = 60  # characters of a heading


def mask_patch(patch: bytes, blob: Callable[[str], bytes | None]) -> bytes:
    """`blob` gives the content that has a git id, as the patch abbreviates it, if that is still kept."""
    parts = re.split(r"(?m)^(?=diff --git )", _text(patch))
    return "".join(_masked_file(part, blob) for part in parts).encode(errors="surrogateescape")


def sides_of_text(patch: str) -> list[str]:
    """The git ids of the files that the patch has hunks of, before and after."""
    pairs = re.findall(r"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+).*\n--- ", patch)
    return [name for pair in pairs for name in pair if name.strip("0")]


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
    spans = [*_by_line(text, known_spans(text)), *_sure_guesses(text), *_cut_short(text)]
    for side in filter(None, map(blob, sides_of_text(text))):
        spans += _told_by_file(text, _text(side) + "\n")
    masked = replaced(text, sorted(spans))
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


def _told_by_file(text: str, side: str) -> Iterator[Span]:
    """The secrets of which a hunk or its heading shows too little to tell them by. `side` is the whole file."""
    secret = _lines_of_long_secrets(side)
    for line in re.finditer(r"(?m)^[ +-]([^\r\n]+)", text) if secret else ():
        yield from ((line.start(1) + start, line.start(1) + end) for start, end in secret.get(line[1], ()))
    for heading in re.finditer(_HEADING, text):
        at, length = heading.start(1), len(heading[1])
        spans = [span for whole in secret if whole.startswith(heading[1]) for span in secret[whole]]
        if length >= _MAY_BE_CUT and (found := side.find(heading[1])) >= 0:
            spans += _sure_guesses(side[found : found + LONGEST_SECRET].partition("\n")[0])
        yield from ((at + start, at + min(end, length)) for start, end in spans if start < length)


def _lines_of_long_secrets(side: str) -> dict[str, set[Span]]:
    """The lines that hold a piece of a secret of several lines, each with the places of those pieces in it."""
    guesses = guessed_spans(side) if "-----BEGIN" in side else []
    found: dict[str, set[Span]] = {}
    for pattern, spans in ((_WORD, guesses), (r"[^\r\n]+", known_spans(side))):
        for start, end in spans:
            for piece in re.compile(pattern).finditer(side, start, end) if "\n" in side[start:end] else ():
                at = side.rfind("\n", 0, piece.start()) + 1
                line = side[at : side.index("\n", piece.end())].partition("\r")[0]
                found.setdefault(line, set()).add((piece.start() - at, piece.end() - at))
    return found


def _cut_short(text: str) -> Iterator[Span]:
    """A hunk's heading quotes an earlier line of the file, which git cuts off, be it in the middle of a secret."""
    for heading in re.finditer(_HEADING, text):
        start = min((start_of_beginning(value, heading[1]) for value in known().values), default=len(heading[1]))
        if len(heading[1]) >= _MAY_BE_CUT and len(heading[1]) - start >= _SHORTEST_BEGINNING:
            yield heading.start(1) + start, heading.end()


def _inflated(payload: str) -> Iterator[bytes]:
    """Each side of a binary patch. A line is its length, as a letter, and then base 85."""
    for side in payload.split("\n\n"):
        with suppress(ValueError, zlib.error):
            yield zlib.decompress(b"".join(base64.b85decode(line[1:]) for line in side.splitlines()[1:]))

"""Replaces secrets in text, and leaves every other character as it is.

A secret is the value of a secret-named environment variable, a value printed with such a name, a credential in a
URL, a key of a well-known shape, or a sign-in link. Ordinary words such as "token" and ordinary URLs are none,
because a failing test's output has to reach agy whole.
"""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import quote

from .shapes import (
    HARMLESS_VALUE,
    KEY_SHAPES,
    LONGEST_SECRET,
    NEEDLES,
    RULES,
    UNFINISHED,
    UNFINISHED_PEM,
    Rule,
    is_secret_name,
)

MASK = "[secret]"
# A shorter value of a variable would also match ordinary words.
SHORTEST_VALUE = 6
_LONGEST_WORD = 4096
_CONTEXT = 300
_SHORT = 200  # characters, below which one search for all the needles is quicker than one for each

Span = tuple[int, int]


def mask(text: str) -> str:
    if len(text) < _SHORT and not _any_needle().search(text):
        return text
    return _replaced(text, _spans(text, _needles_in(text)), 0, len(text))


def reread_environment() -> None:
    """Makes `mask` see the environment as it is now. It is otherwise read once, for speed."""
    _secret_values.cache_clear()
    _any_needle.cache_clear()


class MaskedStream:
    """Masks text that arrives in pieces, however a secret is split between them."""

    def __init__(self) -> None:
        self._held = ""
        self._before = ""  # the last of what was let out, which may name a secret that is still to come

    def feed(self, piece: str) -> str:
        """Returns the text that is now safe. A tail that could begin a secret is held back."""
        text, start = self._before + self._held + piece, len(self._before)
        needles = _needles_in(text)
        spans = _spans(text, needles)
        cut = _start_of_unfinished(text, needles, start)
        for span_start, span_end in reversed(spans):
            if span_start < cut < span_end:
                cut = max(start, span_start)
        return self._let_out(text, spans, cut if len(text) - cut <= LONGEST_SECRET else len(text))

    def flush(self) -> str:
        """Returns what was held back, once nothing is to follow it."""
        text = self._before + self._held
        return self._let_out(text, _spans(text, _needles_in(text)), len(text)) if self._held else ""

    def _let_out(self, text: str, spans: list[Span], cut: int) -> str:
        start = len(self._before)
        self._before, self._held = text[max(0, cut - _CONTEXT) : cut], text[cut:]
        return _replaced(text, spans, start, cut)


@cache
def _secret_values() -> tuple[str, ...]:
    values = {value.strip() for name, value in os.environ.items() if is_secret_name(name.upper())}
    secrets = (value for value in values if len(value) >= SHORTEST_VALUE and not _is_setting(value))
    return tuple({spelling for secret in secrets for spelling in _spellings(secret)})


def _spellings(value: str) -> tuple[str, ...]:
    """As it is, and as it is printed in JSON, by Python and in a URL."""
    in_url = quote(value, safe="", errors="surrogateescape")
    return value, json.dumps(value)[1:-1], repr(value)[1:-1], in_url


def _is_setting(value: str) -> bool:
    """Whether a variable only switches something on, or names the file in which the secret is."""
    return bool(HARMLESS_VALUE.fullmatch(value)) or (os.path.isabs(value) and os.path.exists(value))


@cache
def _any_needle() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, (*NEEDLES, *_secret_values()))))


def _needles_in(text: str) -> set[str]:
    return set(filter(text.__contains__, NEEDLES))


def _spans(text: str, needles: set[str]) -> list[Span]:
    spans = [span for value in _secret_values() for span in _occurrences(value, text)]
    for rule in RULES:
        if not needles.isdisjoint(rule.needles):
            spans += _matches(rule, text)
    return sorted(spans)


def _occurrences(value: str, text: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(value, end)) >= 0:
        end = start + len(value)
        yield start, end


def _matches(rule: Rule, text: str, position: int = 0) -> Iterator[Span]:
    pattern = re.compile(rule.pattern)
    group = pattern.groupindex.get("secret", 0)
    while match := pattern.search(text, position):
        position = match.end()
        if rule.confirms(match):
            yield match.span(group)
        elif "name" in pattern.groupindex and position - match.start() < 1000:
            position = match.end("name")  # A harmless variable's value may itself set a secret one.


def _replaced(text: str, spans: list[Span], start: int, end: int) -> str:
    pieces: list[str] = []
    done = start
    for span_start, span_end in spans:
        if span_start < end and done < min(span_end, end):
            if span_start >= done or not pieces:  # Spans that overlap share one mask.
                pieces += [text[done:span_start], MASK]
            done = span_end
    return "".join([*pieces, text[done:end]])


def _start_of_unfinished(text: str, needles: set[str], earliest: int) -> int:
    starts = [start for start, _ in _matches(UNFINISHED_PEM, text)]
    # Apart from a PEM key, a secret is on one line with its name.
    ending = text[-_LONGEST_WORD:].rpartition("\n")[2]
    offset = len(text) - len(ending)
    for rule in UNFINISHED:
        if not needles.isdisjoint(rule.needles):
            starts += [offset + start for start, _ in _matches(rule, ending)]
    for value in _secret_values():
        starts.append(_start_of_beginning(value, text))
    for prefix in (*KEY_SHAPES, "-----BEGIN"):
        start = _start_of_beginning(prefix, text)
        if not text[start - 1 : start].isalnum() or text.endswith("\\n", 0, start):
            starts.append(start)
    return max(earliest, min(starts, default=len(text)))


def _start_of_beginning(whole: str, text: str) -> int:
    """Where the longest ending of `text` starts that is a beginning of `whole`, and not all of it."""
    start = text.find(whole[0], max(0, len(text) - len(whole) + 1))
    while start >= 0 and not whole.startswith(text[start:]):
        start = text.find(whole[0], start + 1)
    return len(text) if start < 0 else start

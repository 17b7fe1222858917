"""Replaces secrets in text, and leaves every other character as it is.

A secret is a value that the run or job knows to be one (known.py), or a piece of it (pieces.py), or is told by its
shape: by the name that it is printed with, by its place in a URL or a command, or by a well-known prefix. Ordinary
words such as "token" and ordinary URLs are none, because a failing test's output has to reach agy whole.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

from . import arguments, shapes
from .known import known
from .shapes import KEY_SHAPES, LONGEST_SECRET, UNFINISHED_PEM, Shape
from .values import is_word

MASK = "[secret]"
_SHAPES, _UNFINISHED = (*shapes.SHAPES, *arguments.SHAPES), (*shapes.UNFINISHED, *arguments.UNFINISHED)
_NEEDLES = tuple(dict.fromkeys(needle for shape in _SHAPES for needle in shape.needles))
_LONGEST_WORD = 4096
_CONTEXT = 300
_SHORT = 200  # characters, below which one search for all the needles is quicker than one for each

Span = tuple[int, int]
Value = TypeVar("Value")


def mask(text: str) -> str:
    return replaced(text, _spans(text))


def mask_known(text: str) -> str:
    """For text in which a guess would do harm, such as a task or a file's name."""
    return replaced(text, known_spans(text))


def mask_within(value: Value, how: Callable[[str], str] = mask_known) -> Value:
    """Masks each text in an event, a reply or a JSON value. A member of an enum is no text."""
    each: Any = value
    if type(each) is str:
        each = how(each)
    elif type(each) is dict:
        each = {mask_within(key, how): mask_within(item, how) for key, item in each.items()}
    elif type(each) in (list, tuple, frozenset):
        each = type(each)(mask_within(item, how) for item in each)
    elif isinstance(each, tuple) and hasattr(each, "_fields"):
        each = type(each)(*(mask_within(item, how) for item in each))
    elif is_dataclass(each) and not isinstance(each, type):
        each = replace(each, **{field.name: mask_within(getattr(each, field.name), how) for field in fields(each)})
    masked: Value = each
    return masked


def learn_from_command(command: str, meant_for_agy: str = "") -> None:
    """A credential in a command is a secret wherever it turns up next, unless the user also hands it to agy."""
    guesses = (command[start:end] for start, end in guessed_spans(command))
    known().learn(guess for guess in guesses if arguments.is_telling(guess) and guess not in meant_for_agy)


class MaskedStream:
    """Masks text that arrives in pieces, however a secret is split between them."""

    def __init__(self) -> None:
        self._held = ""
        self._before = ""  # the last of what was let out, which may name a secret that is still to come

    def feed(self, piece: str) -> str:
        """Returns the text that is now safe. A tail that could begin a secret is held back."""
        text, start = self._before + self._held + piece, len(self._before)
        spans = _spans(text)
        cut = _start_of_unfinished(text, start)
        for span_start, span_end in reversed(spans):
            if span_start < cut < span_end:
                cut = max(start, span_start)
        return self._let_out(text, spans, cut if len(text) - cut <= LONGEST_SECRET else len(text))

    def flush(self) -> str:
        """Returns what was held back, once nothing is to follow it."""
        text = self._before + self._held
        return self._let_out(text, _spans(text), len(text)) if self._held else ""

    def _let_out(self, text: str, spans: list[Span], cut: int) -> str:
        start = len(self._before)
        self._before, self._held = text[max(0, cut - _CONTEXT) : cut], text[cut:]
        return replaced(text, spans, start, cut)


def known_spans(text: str) -> list[Span]:
    secrets = known()
    whole = (span for value in secrets.values if value in text for span in _occurrences(value, text))
    return sorted([*whole, *secrets.pieces.spans(text)])


def guessed_spans(text: str) -> list[Span]:
    if not (needles := _needles_in(text)):
        return []
    return [span for shape in _SHAPES if not needles.isdisjoint(shape.needles) for span in _matches(shape, text)]


def _spans(text: str) -> list[Span]:
    return sorted([*known_spans(text), *guessed_spans(text)])


@cache
def _any_needle() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, _NEEDLES)))


def _needles_in(text: str) -> set[str]:
    if len(text) < _SHORT and not _any_needle().search(text):
        return set()
    return set(filter(text.__contains__, _NEEDLES))


def _occurrences(value: str, text: str) -> Iterator[Span]:
    end, only_whole = 0, is_word(value)
    is_alike = str.isdigit if value.isdigit() else str.isalpha
    while (start := text.find(value, end)) >= 0:
        end = start + len(value)
        goes_back = is_alike(text[start - 1 : start]) and not text.endswith(("\\n", "\\t"), 0, start)
        if not (only_whole and (goes_back or is_alike(text[end : end + 1]))):
            yield start, end


def _matches(shape: Shape, text: str, position: int = 0) -> Iterator[Span]:
    pattern = re.compile(shape.pattern)
    group = pattern.groupindex.get("secret", 0)
    while match := pattern.search(text, position):
        position = match.end()
        if shape.confirms(match):
            yield match.span(group)
        elif "name" in pattern.groupindex and position - match.start() < 1000:
            position = match.end("name")  # A harmless variable's value may itself set a secret one.


def replaced(text: str, spans: list[Span], start: int = 0, end: int | None = None) -> str:
    """The text from `start` to `end`, with a mask for each of the spans, which are in order."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    done = start
    for span_start, span_end in spans:
        if span_start < end and done < min(span_end, end):
            if span_start >= done or not pieces:  # Spans that overlap share one mask.
                pieces += [text[done:span_start], MASK]
            done = span_end
    return "".join([*pieces, text[done:end]])


def _start_of_unfinished(text: str, earliest: int) -> int:
    needles = _needles_in(text)
    starts = [start for start, _ in _matches(UNFINISHED_PEM, text)]
    # Apart from a PEM key, a secret is on one line with its name.
    ending = text[-_LONGEST_WORD:].rpartition("\n")[2]
    offset = len(text) - len(ending)
    for shape in _UNFINISHED:
        if not needles.isdisjoint(shape.needles):
            starts += [offset + start for start, _ in _matches(shape, ending)]
    starts.append(offset + known().pieces.start_of_unfinished(ending))
    for value in known().values:
        starts.append(start_of_beginning(f"{value} " if is_word(value) else value, text))  # A word may yet go on.
    for prefix in (*KEY_SHAPES, "-----BEGIN"):
        start = start_of_beginning(prefix, text)
        if not text[start - 1 : start].isalnum() or text.endswith("\\n", 0, start):
            starts.append(start)
    return max(earliest, min(starts, default=len(text)))


def start_of_beginning(whole: str, text: str) -> int:
    """Where the longest ending of `text` starts that is a beginning of `whole`, and not all of it."""
    start = text.find(whole[0], max(0, len(text) - len(whole) + 1))
    while start >= 0 and not whole.startswith(text[start:]):
        start = text.find(whole[0], start + 1)
    return len(text) if start < 0 else start

"""Figures, times and other people's texts, as the page shows them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

LONGEST_TEXT = 100_000  # characters
# What would be invisible, or would reorder the text around it: controls, bidi marks, lone surrogates and tags.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)


class Excerpt(NamedTuple):
    text: str
    left_out: int  # characters


def excerpt(text: str, length: int = LONGEST_TEXT) -> Excerpt:
    return Excerpt(text[:length].strip("\n"), max(0, len(text) - length))


def with_nothing_hidden(text: str) -> str:
    return _HIDDEN.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", text.replace("\r\n", "\n"))


def moment_of(time: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(time).astimezone(UTC)
    return None


def clock(time: str) -> str:
    """An ISO time for a reader. What is no time is shown as it is."""
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if (moment := moment_of(time)) else time


def lasting(milliseconds: int) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if not minutes:
        return f"{round(milliseconds / 1000, 1):g} s"
    hours, minutes = divmod(minutes, 60)
    parts = {"h": hours, "min": minutes, "s": 0 if hours else seconds}
    return " ".join(f"{amount} {unit}" for unit, amount in parts.items() if amount)

"""Figures and long texts, as the page shows them."""

from typing import NamedTuple

LONGEST_TEXT = 100_000  # characters


class Excerpt(NamedTuple):
    text: str
    left_out: int  # characters


def excerpt(text: str, length: int = LONGEST_TEXT) -> Excerpt:
    return Excerpt(text[:length].strip("\n"), max(0, len(text) - length))


def lasting(milliseconds: int) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if not minutes:
        return f"{round(milliseconds / 1000, 1):g} s"
    hours, minutes = divmod(minutes, 60)
    parts = {"h": hours, "min": minutes, "s": 0 if hours else seconds}
    return " ".join(f"{amount} {unit}" for unit, amount in parts.items() if amount)

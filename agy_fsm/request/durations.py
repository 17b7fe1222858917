"""Durations as Go spells them, which is how agy and our options do."""

import re

from ..machine.terms import MINUTE, SECOND
from ..problem import invalid

LONGEST = 10 * 365 * 24 * 60 * MINUTE
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_GO_UNITS = "ns|us|µs|ms|s|m|h"


def duration(option: str, text: str, days: bool = False) -> int:
    """The milliseconds that the text names. A bare number is seconds, and `days` also admits `d` and `w`."""
    import durationpy

    spelled = text.strip()
    if re.fullmatch(_NUMBER, spelled):
        spelled += "s"
    # durationpy knows more units than Go, and would read `1mm` as a month.
    units = f"{_GO_UNITS}|d|w" if days else _GO_UNITS
    if len(spelled) > 40 or not re.fullmatch(rf"(?a)(?:{_NUMBER}(?:{units}))+", spelled):
        raise invalid(f"{option} needs a positive duration such as 90s, 1h30m or 500ms, not '{text}'.")
    try:
        milliseconds = round(float(durationpy.from_str(spelled).total_seconds()) * SECOND)
    except (OverflowError, ValueError):
        milliseconds = LONGEST + 1
    if not 0 < milliseconds <= LONGEST:
        raise invalid(f"{option} must lie between 1ms and ten years, and '{text}' does not.")
    return milliseconds

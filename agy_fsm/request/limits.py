"""Durations, and the limits of a run."""

import re

import durationpy

from ..machine.terms import MINUTE, SECOND, Limits
from .values import InvalidRequest, Options

LONGEST = 10 * 365 * 24 * 60 * MINUTE
WRAPPER_MARGIN = 30 * SECOND
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"


def duration(option: str, text: str, days: bool = False) -> int:
    """In milliseconds. durationpy knows more units than Go, and would read `1mm` as a month."""
    spelled = text.strip()
    spelled += "s" * bool(re.fullmatch(_NUMBER, spelled))
    if len(spelled) > 40 or not re.fullmatch(rf"(?a)(?:{_NUMBER}(?:ns|us|µs|ms|s|m|h{'|d|w' * days}))+", spelled):
        raise InvalidRequest(f"{option} needs a positive duration such as 90s, 1h30m or 500ms, not '{text}'.")
    try:
        milliseconds = round(float(durationpy.from_str(spelled).total_seconds()) * SECOND)
    except (OverflowError, ValueError):
        milliseconds = LONGEST + 1
    if not 0 < milliseconds <= LONGEST:
        raise InvalidRequest(f"{option} must lie between 1ms and ten years, and '{text}' does not.")
    return milliseconds


def limits_of(options: Options, usual: Limits) -> Limits:
    def given(option: str, text: str | None, otherwise: int) -> int:
        return otherwise if text is None else duration(option, text)

    timeout = given("--timeout", options.timeout, usual.timeout)
    implied = usual.wrapper_timeout if options.timeout is None else timeout + WRAPPER_MARGIN
    wrapper_timeout = given("--wrapper-timeout", options.wrapper_timeout, implied)
    if wrapper_timeout <= timeout:
        raise InvalidRequest("--wrapper-timeout must exceed --timeout, so that agy can end its turn by itself.")
    idle_grace = usual.idle_grace
    if options.idle_grace is not None:
        idle_grace = None if options.idle_grace == "off" else duration("--idle-grace", options.idle_grace)
    idle_timeout = given("--idle-timeout", options.idle_timeout, usual.idle_timeout)
    verify_timeout = given("--verify-timeout", options.verify_timeout, usual.verify_timeout)
    return Limits(timeout, wrapper_timeout, idle_timeout, idle_grace, verify_timeout)

"""Naming a crash of agy's, from its exit code and from the first line of its dump."""

import re
import signal
from collections.abc import Iterable

from ..machine.facts import Sign
from . import wording
from .causes import first_sign

_WINDOWS_FAULTS = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC00000FD: "a stack overflow",
    0xC0000135: "a missing DLL",
    0xC0000409: "a stack buffer overrun",
}
_ILLEGAL_INSTRUCTION = ("sigill", "illegal instruction", "compiled with")


def describe(code: int | None, lines: Iterable[str]) -> str:
    """Such as "crashed: panic: ..." or "was killed by SIGKILL". Empty if nothing shows a crash."""
    headline = next((line for line in lines if first_sign(wording.NOTICES, line.lower()) is Sign.CRASH), "")
    headline, ending = headline.strip()[:200].rstrip("."), _ending(code or 0)
    if headline:
        return f"crashed and {ending}: {headline}" if ending else f"crashed: {headline}"
    return ending


def advice(description: str) -> str:
    if any(words in description.lower() for words in _ILLEGAL_INSTRUCTION):
        return "Tell the user that this build of agy needs processor features that this machine seems to lack."
    if "SIGKILL" in description:
        return "Ask the user to check whether the system killed agy, as it does when memory runs out."
    if re.search(r"killed by SIG(TERM|INT|HUP)\b", description):
        return "Ask the user what else on this machine could have stopped agy, and then run the task again."
    return "Tell the user that agy crashes; they can reinstall it, or report the crash to its makers."


def _ending(code: int) -> str:
    if (status := code % 2**32) >> 16 == 0xC000:
        return f"ended with {_WINDOWS_FAULTS.get(status, 'a fault')} ({status:#x})"
    names = {int(number): number.name for number in signal.Signals}
    if code < 0:
        return f"was killed by {names.get(-code, f'signal {-code}')}"
    # A shell that starts agy reports its death by a signal in this way.
    return f"was killed by {names[code - 128]} (exit code {code})" if code - 128 in names else ""

"""Sign-in and quota, asked in the one order that cannot open a browser or spend a token."""

import json
import re
from contextlib import suppress
from pathlib import Path

from ..machine.facts import Sign
from ..machine.status import Status
from .diagnostics import redact, signs_of
from .installation import ask
from .refusal import Refusal
from .values import as_list, as_object, as_text

SIGN_IN_ADVICE = "Ask the user to run `agy` once in a terminal and sign in."


def count_models(agy: Path) -> int:
    """Rows are the proof of a sign-in: some builds exit 0 when signed out."""
    code, text = ask(agy, "models")
    if code == 0 and (rows := re.findall(r"(?m)^[\w.:/-]+\t\S", text)):
        return len(rows)
    said = redact(text.strip())[:200] or "nothing"
    if signs_of(text) & {Sign.SIGNED_OUT, Sign.SIGN_IN_PROMPT}:
        raise Refusal(Status.AUTH_REQUIRED, f"agy is not signed in: {said}", SIGN_IN_ADVICE)
    raise Refusal(Status.AUTH_REQUIRED, f"`agy models` listed no model, and said: {said}", SIGN_IN_ADVICE)


def quota(agy: Path) -> list[str]:
    """Only after `count_models`: signed out, this waits a minute and may open a browser."""
    text, answer = ask(agy, "-p", "/usage", "--output-format", "json").text, None
    if start := re.search(r"(?m)^\{", text):
        with suppress(ValueError, RecursionError):
            answer = json.JSONDecoder().raw_decode(text, start.start())[0]
    groups = as_list(as_object(as_object(as_object(answer).get("command")).get("data")).get("groups"))
    buckets = (as_object(bucket) for group in groups for bucket in as_list(as_object(group).get("buckets")))
    lines = []
    for bucket in buckets:
        if isinstance(left := bucket.get("remaining_fraction"), int | float):
            name = as_text(bucket.get("name")) or as_text(bucket.get("id"))
            reset = f", resets {as_text(bucket.get('reset_time'))}" if left < 1 else ""  # It means nothing when full.
            lines.append(f"{name} ({as_text(bucket.get('window'))}) {left:.0%} left{reset}")
    return lines

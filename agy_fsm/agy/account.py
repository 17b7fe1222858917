"""Sign-in and quota, asked in the one order that cannot open a browser or spend a token."""

import json
import re
from contextlib import suppress
from pathlib import Path

from ..machine.facts import Sign
from ..machine.status import Status
from ..masking import mask
from ..problem import Problem
from . import remedies
from .diagnostics import signs_of, without_links
from .installation import ask
from .values import as_list, as_object, as_text


def count_models(agy: Path) -> int:
    """Rows are the proof of a sign-in: some builds exit 0 when signed out."""
    code, text = ask(agy, "models")
    if code == 0 and (rows := re.findall(r"(?m)^[\w.:/-]+\t\S", text)):
        return len(rows)
    said, signs = without_links(mask(text.strip()))[:200] or "nothing", signs_of(text)
    if signs & {Sign.KEY_MISSING, Sign.KEY_REJECTED}:
        raise Problem(Status.AUTH_REQUIRED, f"agy has no valid API key: {said}", remedies.SET_KEY)
    if Sign.ACCOUNT_REFUSED in signs:
        raise Problem(Status.AUTH_REQUIRED, f"Google refused agy's account: {said}", remedies.SEE_ACCOUNT)
    if signs & {Sign.SIGNED_OUT, Sign.SIGN_IN_PROMPT}:
        raise Problem(Status.AUTH_REQUIRED, f"agy is not signed in: {said}", remedies.SIGN_IN)
    raise Problem(Status.AUTH_REQUIRED, f"`agy models` listed no model, and said: {said}", remedies.SIGN_IN)


def quota(agy: Path) -> list[str]:
    """What is left in each bucket. Call `count_models` first: signed out, this waits and may open a browser."""
    text, answer = ask(agy, "-p", "/usage", "--output-format", "json").text, None
    if start := re.search(r"(?m)^\{", text):
        with suppress(ValueError, RecursionError):
            answer = json.JSONDecoder().raw_decode(text, start.start())[0]
    groups = as_list(as_object(as_object(as_object(answer).get("command")).get("data")).get("groups"))
    lines = []
    for number, group in enumerate(map(as_object, groups), 1):
        title = _name_of(group) or (f"group {number}" if len(groups) > 1 else "")
        for bucket in map(as_object, as_list(group.get("buckets"))):
            if isinstance(left := bucket.get("remaining_fraction"), int | float):
                name = ": ".join(filter(None, (title, _name_of(bucket))))
                reset = f", resets {as_text(bucket.get('reset_time'))}" if left < 1 else ""  # Meaningless when full.
                lines.append(f"{name} ({as_text(bucket.get('window'))}) {left:.0%} left{reset}")
    return lines


def _name_of(entry: dict[str, object]) -> str:
    return as_text(entry.get("name")) or as_text(entry.get("display_name")) or as_text(entry.get("id"))

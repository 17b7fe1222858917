"""What only the human may decide: each grant of authority, and the notice about Google's terms."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..agy import settings, sign_in
from ..agy.permissions import CHECK_WORD
from ..problem import invalid
from ..request.options import BY_NAME, Kind
from . import grants
from .client import Client
from .grants import Permit

# More than this would not be read, and might not be shown.
LONGEST_SHOWN = 4000
MEANINGS = {
    "verify": "Run this shell command as you, outside any sandbox",
    "allow": "Let agy do this without asking",
    "may_alter_check": "Count it as a success even if the check passes only because agy changed it",
    "add_dir": "Expose this directory to agy",
    "trust_workspace": "Let agy run the workspace's start-up hooks and programs as you",
    "dangerously_skip_permissions": "Auto-approve every tool of agy's; its sandbox does not make that harmless",
    "without_sandbox": "Go on without agy's sandbox, as the earlier run did",
}
_ALLOW = {"type": "boolean", "title": "I allow this", "default": False}
_REMEMBER = {"type": "boolean", "title": "Remember this for the workspace", "default": False}
_READ = {"type": "boolean", "title": "I have read this, and accept the risk to my account"}


class _Consent(NamedTuple):
    given: bool = False
    refused: bool = False  # Neither holds if nobody answered.
    remember: bool = False


def grants_in(options: Mapping[str, Any]) -> list[Permit]:
    """The authority that the options ask for."""
    found = []
    for name, value in options.items():
        if name in BY_NAME and BY_NAME[name].grants:
            values = {Kind.SWITCH: [""], Kind.TEXT: [value], Kind.LIST: value}[BY_NAME[name].kind]
            found += [Permit(name, each) for each in values]
    return list(dict.fromkeys(found))


async def obtain(client: Client, tool: str, workspace: Path, wanted: list[Permit]) -> dict[Permit, str]:
    """How each grant was given: `remembered`, or by the `human`. Raises a `Problem` unless all of them are."""
    given = dict.fromkeys(grants.remembered(workspace) & set(wanted), "remembered") if wanted else {}
    missing = [grant for grant in wanted if grant not in given]
    if not missing:
        return given
    names = ", ".join(f"`{name}`" for name in dict.fromkeys(grant.option for grant in missing))
    question = _question(tool, workspace, missing)
    if len(question) > LONGEST_SHOWN:
        reason = f"{names} cannot be shown to the user in the limit of {LONGEST_SHOWN:,} characters."
        raise invalid(reason, "Ask for less, or shorten the command.")
    consent = await _ask(client, question, "allow", {"allow": _ALLOW, "remember": _REMEMBER})
    if not consent.given:
        entry = json.dumps({str(workspace): grants.as_json(missing)}, ensure_ascii=False)
        by_file = f"To grant it without a prompt, they add this to {grants.file()} themselves: {entry}"
        if consent.refused:
            advice = (
                "Ask the user how to go on, and do not seek this authority in another way. If they saw no form, their "
                f"host declines forms; if they meant yes, the form's box must be ticked. {by_file}"
            )
            raise invalid(f"The user, or the host by itself, declined {names}, so nothing was started.", advice)
        reason = f"{names} needs the user's consent, and they could not be asked or gave no answer."
        raise invalid(reason, f"Ask the user. {by_file}")
    if consent.remember:
        grants.remember(workspace, missing)
    return given | dict.fromkeys(missing, "human")


async def show_terms(client: Client) -> None:
    """Asks a user on a personal sign-in, until they acknowledge. If nobody answers, the run carries the warning."""
    if sign_in.terms_acknowledged() or sign_in.route(settings.load()) != "account":
        return
    consent = await _ask(client, sign_in.TERMS_NOTICE, "acknowledge", {"acknowledge": _READ})
    if consent.refused:
        reason = "The user, or the host by itself, declined the notice about Google's terms, so nothing was started."
        advice = (
            "Tell the user that agy can sign in with a Gemini API key or Google Cloud instead. If they saw no form, "
            "they can read and accept the notice by running `agy-fsm doctor --acknowledge-terms` themselves."
        )
        raise invalid(reason, advice)
    if consent.given:
        sign_in.acknowledge_terms()


async def _ask(client: Client, message: str, box: str, fields: dict[str, Any]) -> _Consent:
    """A host may accept a form that it showed to nobody, so only a ticked box is a yes."""
    answer = await client.ask_human(message, {"properties": fields, "required": [box]})
    content = (answer.content or {}) if answer.action == "accept" else {}
    refused = answer.action == "decline" or content.get(box) is False
    return _Consent(content.get(box) is True, refused, content.get("remember") is True)


def _question(tool: str, workspace: Path, asked: list[Permit]) -> str:
    lines = [f"Allow agy-fsm's `{tool}` this, in {_visible(str(workspace))}?"]
    for option, value in asked:
        lines += ["", f"{MEANINGS[option]} ({option}){':' if value else '.'}"]
        if value:
            lines.append(f"    {_visible(value)}")
        if (option, value) == ("allow", CHECK_WORD):
            lines.append("    (each command of `verify`, with any further arguments, on files that agy has edited)")
    return "\n".join(lines)


def _visible(text: str) -> str:
    """The text as it is, unless a line break or an unprintable character could hide a part of it."""
    if text.isprintable():
        return text
    escaped = "".join(letter if letter.isprintable() and letter != "\\" else ascii(letter)[1:-1] for letter in text)
    return f"{escaped}    (shown with backslash escapes)"

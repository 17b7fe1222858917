"""What only the human may decide: each grant of authority, and the notice about Google's terms."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
_REMEMBER = {"type": "boolean", "title": "Remember this for the workspace", "default": False}
_READ = {"type": "boolean", "title": "I have read this, and accept the risk to my account"}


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
    answer = await client.ask_human(question, {"properties": {"remember": _REMEMBER}})
    if answer.action == "decline":
        advice = "Do not seek this authority in another way. Ask the user how to go on."
        raise invalid(f"The user declined {names}, so nothing was started.", advice)
    if answer.action != "accept":
        entry = json.dumps({str(workspace): grants.as_json(missing)}, ensure_ascii=False)
        advice = f"Ask the user. To grant it without a prompt, they add this to {grants.file()} themselves: {entry}"
        raise invalid(f"{names} needs the user's consent, and they could not be asked or gave no answer.", advice)
    if (answer.content or {}).get("remember") is True:
        grants.remember(workspace, missing)
    return given | dict.fromkeys(missing, "human")


async def show_terms(client: Client) -> None:
    """Asks a user on a personal sign-in, until they acknowledge. If nobody answers, the run carries the warning."""
    if sign_in.terms_acknowledged() or sign_in.route(settings.load()) != "account":
        return
    form = {"properties": {"acknowledge": _READ}, "required": ["acknowledge"]}
    answer = await client.ask_human(sign_in.TERMS_NOTICE, form)
    if answer.action == "cancel":
        return
    if answer.action == "decline" or (answer.content or {}).get("acknowledge") is not True:
        reason = "The user did not accept the notice about Google's terms, so nothing was started."
        raise invalid(reason, "Tell the user that agy can sign in with a Gemini API key or Google Cloud instead.")
    sign_in.acknowledge_terms()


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

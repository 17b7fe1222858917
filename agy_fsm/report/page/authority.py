"""What a run was allowed to do, and on whose word, in plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from ...agy.permissions import READ_ONLY_WORD
from ...machine.facts import Capability
from ...machine.terms import Limits
from ...masking import mask
from ...receipt.format import Grant, Header
from ...request.options import BY_NAME, grants
from ...text import counted
from .words import lasting

NOT_RECORDED = "not recorded"
GIVERS = {
    "flag": "a flag of the command",
    "saved": "agy's saved settings",
    "human": "the human's answer",
    "remembered": "an answer that was remembered",
    "tool": "the fixed posture of review or delegate",
}
_POWERS = {
    "allow": "Use what this rule allows",
    "add_dir": "Work in another directory",
    "trust_workspace": "Run the workspace's start-up hooks",
    "dangerously_skip_permissions": "Use every tool without asking",
    "verify": "Run this check, as the user",
    "may_alter_check": "Pass the check by changing it",
    "agy_binary": "Run this program as agy",
}
_READ_ONLY = "Run commands that list and read, such as ls, grep and git diff"
_CAPABILITIES = {
    Capability.RELOCATE: "the copy covers the original, which cannot be reached",
    Capability.DISCARD: "writes to the workspace are thrown away",
    Capability.CONFINE: "writes elsewhere fail",
    Capability.HIDE: "the hidden paths cannot be read",
}
_MODES = {"plan": "plan: read, and change nothing", "accept-edits": "accept-edits: edit files without asking"}


class Power(NamedTuple):
    what: str
    flag: str
    value: str
    given_by: str
    is_sweeping: bool


def powers(header: Header) -> Iterator[Power]:
    # Format 1 has its options, but not how they were given, nor what agy's own settings granted.
    unattributed = (Grant(option, mask(value), NOT_RECORDED) for option, value in grants(header.terms))
    for grant in header.grants if header.format > 1 else unattributed:
        flag = BY_NAME[grant.option].flag if grant.option in BY_NAME else grant.option
        giver = GIVERS.get(grant.given_by, grant.given_by)
        what = _READ_ONLY if (grant.option, grant.value) == ("allow", READ_ONLY_WORD) else _POWERS.get(grant.option)
        yield Power(what or flag, flag, grant.value, giver, "dangerously" in grant.option)


def bounds(header: Header, can: frozenset[Capability]) -> dict[str, str]:
    """What held the run in, apart from its scope. `can` is what its isolation did."""
    posture = header.posture
    walls = {
        "agy's own sandbox for commands": posture.sandbox,
        "an isolated copy of the workspace": posture.isolate,
        **{words: capability in can for capability, words in _CAPABILITIES.items()},
    }
    chosen = {"model": posture.model, "effort": posture.effort, "agent": posture.agent}
    rows = {
        "Mode": _MODES.get(posture.mode, posture.mode) or "agy's default, which may edit files",
        "Confinement": "; ".join(wall for wall, stood in walls.items() if stood) or "none",
        "Limits": "; ".join(_limits(header.limits, posture.repair)),
        "Asked of agy": "; ".join(f"{name} {value}" for name, value in chosen.items() if value),
    }
    return {name: text for name, text in rows.items() if text}


def _limits(limits: Limits, repairs: int) -> Iterator[str]:
    yield f"{lasting(limits.timeout)} in all"
    if limits.idle_grace is not None:
        yield f"{lasting(limits.idle_timeout + limits.idle_grace)} of silence"
    if limits.max_tokens:
        yield f"{limits.max_tokens:,} tokens"
    if repairs:
        yield counted(repairs, "repair")

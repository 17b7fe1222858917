"""What a tool step acts on: its command line, path, URL, MCP tool or sub-agent. Never content or output."""

import re
from collections.abc import Iterable
from typing import Any

from ..masking import mask
from ..paths import of_uri, reads_as_within
from . import wording
from .values import as_list, as_object, as_text

LONGEST_TARGET = 500
LONGEST_PATH = 4096
_MOST_SUBAGENTS = 20


def target_of(step: dict[str, Any], parameters: dict[str, Any]) -> str:
    """As agy gave it, so not yet fit to record."""
    for key in wording.TARGET_PARAMETERS if parameters else ():
        if target := as_text(parameters.get(key)):
            return target[: 4 * LONGEST_PATH]
    if server := as_text(parameters.get("ServerName")):
        return f"{server}/{as_text(parameters.get('ToolName'))}"[:LONGEST_PATH]
    names = (as_text(agent.get("role")) or as_text(agent.get("type_name")) for agent in _subagents(step))
    if launched := ", ".join(filter(None, names)):
        return launched[:LONGEST_PATH]
    values = (parameters.get(key) for key in wording.AGENT_PARAMETERS)
    words = (as_text(value) or ", ".join(map(as_text, as_list(value)[:_MOST_SUBAGENTS])) for value in values)
    return " ".join(filter(None, words))[:LONGEST_PATH]


def for_the_record(target: str, limit: int = LONGEST_TARGET) -> str:
    """Masked and bounded. A here-document is left out, because it is a file's content."""
    if "<<" in target and (opening := re.search(r"""<<-? ?["'\\]?[A-Za-z_].{0,500}(?=\n)""", target)):
        target = target[: opening.end()] + " …"
    target = mask(target)
    return target if len(target) <= limit else target[: limit - 1] + "…"


def folders_of(step: dict[str, Any], exposed: Iterable[str]) -> str:
    """Where the step's sub-agents work, apart from the directories that agy was given."""
    uris = (as_text(uri) for agent in _subagents(step) for uri in as_list(agent.get("workspace_uris")))
    paths, known = dict.fromkeys(of_uri(uri) for uri in uris if uri), [folder for folder in exposed if folder]
    apart = [path for path in paths if not any(reads_as_within(path, folder) for folder in known)]
    return for_the_record(", ".join(apart), LONGEST_PATH)


def _subagents(step: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        as_object(agent) for agent in as_list(as_object(step.get("subagent_info")).get("subagents"))[:_MOST_SUBAGENTS]
    ]

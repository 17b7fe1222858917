"""`skill install`: the `call-agy` skill's folder, and what the user should know and add to their host."""

import os
from importlib.util import find_spec
from pathlib import Path

from ...agy.sign_in import TERMS_NOTICE
from ...problem import invalid
from ...skill_install import folder
from ...skill_install.hosts import HOSTS, Advice, Installation, server_command
from ...store.homes import usual_home
from ...text import pasteable
from ..reply import Reply, verb

CAUTION = (
    "Allow for good only the commands that read. A rule for `run`, `resume` or `apply`, or for the whole launcher, "
    "would allow any command, through --verify."
)
NO_SDK = (
    "The MCP server needs agy-fsm's extra, which is not installed. "
    "Before you register the server, run this in a clone: uv tool install --force '.[mcp]'"
)


@verb
def install_skill(host: str | None = None, directory: str | None = None) -> Reply:
    """Writes the skill's folder, and nothing else: a host's settings are for its user to change."""
    target = _skills_folder(host, directory) / folder.NAME
    if not folder.is_replaceable(target):
        advice = "Ask the user to move it away, or choose another --dir."
        raise invalid(f"{target} exists, and was not installed by agy-fsm.", advice)
    folder.install(target)
    step = "The user decides which of this to add to the host. Then, in a new session, they ask it to use $call-agy."
    keys = {"skill_path": str(target), **_advice(host, target), "terms": TERMS_NOTICE}
    return Reply({**keys, "next": step, "status": "INSTALLED"})


def _skills_folder(host: str | None, directory: str | None) -> Path:
    if host in HOSTS and directory is None:
        return HOSTS[host].skills()
    if directory and host is None:
        return Path(os.path.abspath(os.path.expanduser(directory)))
    raise invalid(f"Give either --host {'|'.join(HOSTS)} or --dir DIR.")


def _advice(host: str | None, target: Path) -> Advice:
    has_sdk = find_spec("mcp") is not None
    # Without the SDK, this installation's server would not start. One with the extra will be on PATH.
    server = server_command() if has_sdk else ["agy-fsm", "mcp"]
    installed = Installation(target, folder.launcher(target), server, usual_home())
    advice: Advice = HOSTS[host].advice(installed) if host else {"mcp_command": pasteable(server)}
    if not has_sdk:
        advice = {"mcp_needs": NO_SDK, **advice}
    return advice | {"caution": CAUTION}

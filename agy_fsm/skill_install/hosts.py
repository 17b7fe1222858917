"""Where each host keeps its skills, and what its user can add to its settings. We never write those ourselves."""

import json
import os
import shlex
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from ..frozen import Frozen
from ..text import pasteable
from .folder import FROM_WHEEL, SOURCE

SERVER = "agy"
# The commands that start nothing and change no workspace, whatever options they are given.
READING_COMMANDS = ("status", "wait", "list", "diff")
READING_TOOLS = ("review", "wait", "list", "diff")
# Codex gives a server only the variables that it is told to. These choose agy, its sign-in, and our own folders.
PASSED_ON = (
    *("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "AGY_ADC_AUTH", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "CALL_AGY_BINARY", "AGY_FSM_HOME", "AGY_FSM_NO_VIEW"),
    *("XDG_CONFIG_HOME", "XDG_STATE_HOME"),
)

Advice = dict[str, str | list[str]]


class Installation(Frozen):
    skill: Path
    launcher: list[str]  # how the skill's shell commands begin
    server: list[str]  # the command that starts the MCP server
    store: Path

    @property
    def reading_commands(self) -> list[str]:
        return [shlex.join([*self.launcher, command]) for command in READING_COMMANDS]


class Host(Frozen):
    skills: Callable[[], Path]
    advice: Callable[[Installation], Advice]


def server_command() -> list[str]:
    """Starts the server from this installation, whatever a host's PATH and working directory are."""
    if not FROM_WHEEL:
        return [sys.executable, str(SOURCE / "scripts/call_agy.py"), "mcp"]
    script = Path(sysconfig.get_path("scripts"), "agy-fsm.exe" if sys.platform == "win32" else "agy-fsm")
    return [str(script), "mcp"] if script.is_file() else [sys.executable, "-P", "-m", "agy_fsm", "mcp"]


def _folder(variable: str, usual: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or usual)))


def _claude_folder() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", "~/.claude")


def _shared_skills() -> Path:
    return Path.home() / ".agents/skills"


def _claude(installed: Installation) -> Advice:
    readable = (installed.skill, installed.store / "conversations")
    return {
        "mcp_register": pasteable(["claude", "mcp", "add", "--scope", "user", SERVER, "--", *installed.server]),
        "allow_rules_file": str(_claude_folder() / "settings.json"),
        "allow_rules_key": "permissions.allow",
        "allow_rules": [
            *(f"mcp__{SERVER}__{tool}" for tool in READING_TOOLS),
            *(f"Bash({command} *)" for command in installed.reading_commands),
            # A rule's path is absolute when it begins with two slashes.
            *(f"Read(//{folder.as_posix().lstrip('/')}/**)" for folder in readable),
        ],
    }


def _codex(installed: Installation) -> Advice:
    home = _folder("CODEX_HOME", "~/.codex")
    pattern = json.dumps([*installed.launcher, READING_COMMANDS], ensure_ascii=False)
    return {
        "mcp_register": pasteable(["codex", "mcp", "add", SERVER, "--", *installed.server]),
        "mcp_settings_file": str(home / "config.toml"),
        "mcp_settings_key": f"mcp_servers.{SERVER}",
        "mcp_settings": ["required = true", f"env_vars = {json.dumps(PASSED_ON)}"],
        "mcp_note": "Add those settings too: Codex passes on no API key unless it is in env_vars, "
        "and does not wait for a server unless it is required.",
        "allow_rules_file": str(home / "rules/agy-fsm.rules"),
        "allow_rules": [f'prefix_rule(pattern={pattern}, decision="allow")'],
    }


def _cursor(installed: Installation) -> Advice:
    """There are no allow rules here, because we know of none in Cursor that tells one command of ours from another."""
    program, *arguments = installed.server
    return {
        "mcp_settings_file": str(Path.home() / ".cursor/mcp.json"),
        "mcp_settings_key": f"mcpServers.{SERVER}",
        "mcp_settings": json.dumps({"command": program, "args": arguments}),
    }


def _gemini(installed: Installation) -> Advice:
    # Gemini CLI keeps keys from a server, unless its settings name them. It expands the variable at each start.
    add = ["gemini", "mcp", "add", "--scope", "user", "-e", "GEMINI_API_KEY=$GEMINI_API_KEY", SERVER]
    return {
        "mcp_register": pasteable([*add, *installed.server]),
        # Not `tools.allowed` in its settings, where a rule for one shell command denies all the others.
        "allow_rules_file": str(Path.home() / ".gemini/policies/agy-fsm.toml"),
        "allow_rules": [
            "[[rule]]",
            'toolName = "run_shell_command"',
            f"commandPrefix = {json.dumps(installed.reading_commands, ensure_ascii=False)}",
            'decision = "allow"',
            "priority = 100",
        ],
    }


def _opencode(installed: Installation) -> Advice:
    settings = str(_folder("XDG_CONFIG_HOME", "~/.config") / "opencode/opencode.json")
    return {
        "mcp_settings_file": settings,
        "mcp_settings_key": f"mcp.{SERVER}",
        "mcp_settings": json.dumps({"type": "local", "command": installed.server}),
        "allow_rules_file": settings,
        "allow_rules_key": "permission.bash",
        "allow_rules": json.dumps({f"{command} *": "allow" for command in installed.reading_commands}),
    }


HOSTS = {
    "claude": Host(lambda: _claude_folder() / "skills", _claude),
    "codex": Host(_shared_skills, _codex),
    "cursor": Host(lambda: Path.home() / ".cursor/skills", _cursor),
    "gemini": Host(_shared_skills, _gemini),
    "opencode": Host(_shared_skills, _opencode),
}

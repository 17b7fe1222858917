"""What SKILL.md says, as it is written and as it is installed; and what `skill install` tells the user."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from agy_fsm.agy.sign_in import TERMS_NOTICE
from agy_fsm.mcp.tools import TOOLS
from agy_fsm.request.options import OPTIONS
from agy_fsm.skill_install.hosts import HOSTS, READING_TOOLS

from ..files import repository
from ..host import ROOT
from ..needs import program

pytestmark = pytest.mark.posix
SKILL = (ROOT / "SKILL.md").read_text()


def commands(text, language):
    return "".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)).splitlines()


def install(host, *arguments, **env):
    return host.call("skill", "install", "--json", *arguments, env=env)


def test_the_skill_is_short_and_names_only_what_exists():
    of_other_commands = {"--task", "--task-file", "--turn", "--acknowledge-terms"}
    taught = SKILL + (ROOT / "docs/delegating.md").read_text()

    assert len(SKILL.encode()) <= 5000
    assert set(re.findall(r"(?<!#)--[a-z][a-z-]+", taught)) - {option.flag for option in OPTIONS} == of_other_commands
    assert [name for name in TOOLS if f"`{name}`" not in taught] == []


def test_the_installed_skill_is_literal_and_whole_in_an_awkward_folder(host):
    folder = Path(install(host, "--dir", "it's $HOME & é")["skill_path"])
    text = (folder / "SKILL.md").read_text()
    repository(host.workspace, {".gitignore": "call-agy/\n"})

    assert "$SKILL" not in text
    assert [command for command in commands(text, "sh") if "<<" in command or command.endswith("\\")] == []
    assert [*folder.rglob("SKILL.md")] == [folder / "SKILL.md"]
    assert [*folder.rglob("tests")] == []
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (folder / link).exists()] == []
    assert {page.name for page in folder.glob("docs/*")} == {page.name for page in ROOT.glob("docs/*")}
    assert host.call(command=["sh", "-c", commands(text, "sh")[0]]).verdict == ("READY", 0)
    [review] = commands(text, "powershell")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    assert host.call("-NoProfile", "-Command", review, command=[program("pwsh")], env=quiet)["status"] == "SUCCESS"


@pytest.mark.parametrize("name", HOSTS)
def test_each_host_gets_the_skill_and_advice_and_no_setting_is_written(host, name):
    before = {*host.home.rglob("*")}

    reply = install(host, "--host", name)

    skills = host.home / {"claude": ".claude", "cursor": ".cursor"}.get(name, ".agents") / "skills"
    assert reply["skill_path"] == str(skills / "call-agy")
    assert {path for path in host.home.rglob("*") if skills / "call-agy" not in path.parents} - before == {
        skills.parent,
        skills,
        skills / "call-agy",
    }
    assert reply["terms"] == TERMS_NOTICE
    assert "--verify" in reply["caution"]
    assert "mcp" in reply.get("mcp_register", "") + json.dumps(reply.get("mcp_settings"))
    assert re.findall(r"\b(?:run|resume|apply|undo|delegate)\b", json.dumps(reply.get("allow_rules"))) == []


def test_the_tools_to_allow_for_good_are_those_that_only_read():
    assert set(READING_TOOLS) == {name for name, tool in TOOLS.items() if tool.read_only}


def test_claudes_own_folder_is_honoured(host):
    reply = install(host, "--host", "claude", CLAUDE_CONFIG_DIR="~/else where")

    assert reply["skill_path"] == str(host.home / "else where/skills/call-agy")
    assert reply["allow_rules_file"] == str(host.home / "else where/settings.json")
    assert shlex.split(reply["mcp_register"])[:7] == ["claude", "mcp", "add", "--scope", "user", "agy", "--"]


def test_codex_is_told_to_wait_for_the_server_and_to_pass_on_the_key_by_name(host):
    reply = install(host, "--host", "codex", GEMINI_API_KEY="dummy-key-for-tests")

    settings = tomllib.loads("\n".join(reply["mcp_settings"]))
    assert (settings["required"], "GEMINI_API_KEY" in settings["env_vars"]) == (True, True)
    assert "dummy-key-for-tests" not in reply.stdout


def test_gemini_gets_a_policy_which_leaves_other_commands_as_they_were(host):
    reply = install(host, "--host", "gemini")

    [rule] = tomllib.loads("\n".join(reply["allow_rules"]))["rule"]
    assert reply["allow_rules_file"] == str(host.home / ".gemini/policies/agy-fsm.toml")
    assert [shlex.split(prefix)[2:] for prefix in rule["commandPrefix"]] == [["status"], ["wait"], ["list"], ["diff"]]


@pytest.mark.parametrize("arguments", [(), ("--host", "vim"), ("--host", "claude", "--dir", "."), ("--dir", "")])
def test_without_one_clear_place_nothing_is_installed(host, arguments):
    reply = install(host, *arguments)

    assert (reply.verdict, "gemini|opencode" in reply["reason"]) == (("INVALID_REQUEST", 2), True)
    assert [*host.folder.rglob("SKILL.md")] == []

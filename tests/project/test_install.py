"""The package and the skill, installed away from the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from agy_fsm import __version__

from ..files import repository
from ..host import COMMAND
from ..needs import need, program

pytestmark = pytest.mark.posix
UV = [sys.executable, "-m", "uv", "-q"]


def check_skill(host, folder):
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", folder], check=True)
    # With nothing on PATH, there is no other interpreter to fall back on.
    env = {"PATH": str(host.temp), "PYTHONPATH": ""}
    launcher = ["/bin/sh", folder / "scripts/call_agy.sh"]
    started = host.call("Do it.", "--detach", "--json-schema", '{"type": "object"}', command=launcher, env=env)
    assert host.call("wait", started["run_id"], command=launcher, env=env)["status"] == "SCHEMA_MISMATCH"
    assert not (folder / ".venv").exists()


async def review_through(host, command):
    program, *arguments = command
    server = StdioServerParameters(command=program, args=arguments, env=host.env | {"PYTHONPATH": ""})
    async with Client(server) as client:
        result = await client.call_tool("review", {"task": "Look at it.", "workspace": str(host.workspace)})
    return result.structured_content["status"]


def test_the_skill_runs_without_the_clone(host, clone):
    reply = host.call("skill", "install", "--host", "claude", env={"PYTHONPATH": str(clone)})
    shutil.rmtree(clone)

    check_skill(host, Path(reply["skill_path"]))


def test_installing_again_updates_and_keeps_what_the_user_added(host):
    folder = Path(host.call("skill", "install", "--dir", "skills")["skill_path"])
    text = (folder / "SKILL.md").read_text()
    for name in ("SKILL.md", "agy_fsm/stale.py", "notes.md"):
        (folder / name).write_text("old")

    assert host.call("skill", "install", "--dir", "skills", command=["sh", folder / "scripts/call_agy.sh"]).code == 0
    assert host.call("skill", "install", "--dir", "skills").code == 0
    assert [(folder / name).read_text() for name in ("SKILL.md", "notes.md")] == [text, "old"]
    assert not (folder / "agy_fsm/stale.py").exists()
    assert [*folder.parent.iterdir()] == [folder]


def test_a_folder_that_is_not_ours_is_left_alone(host):
    (theirs := host.workspace / "call-agy/SKILL.md").parent.mkdir()
    theirs.write_text("theirs")

    assert host.call("skill", "install", "--dir", ".").code == 2
    assert theirs.read_text() == "theirs"


@pytest.mark.parametrize("version", ["3.11", "3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv tool"])
def test_an_installed_package_does_its_job(host, clone, installer, source, version):
    need(os.environ.get("AGY_FSM_TEST_ALL"), "AGY_FSM_TEST_ALL=1, since it downloads packages")
    python, place = program(f"python{version}"), host.folder / "installed"
    if source == "wheel":
        subprocess.run([*UV, "build", "-p", python, clone, "-o", host.folder / "dist"], check=True)
        [package] = (host.folder / "dist").glob("*.whl")
    else:
        clone = repository(clone.rename(host.folder / "source"), {})
        package = f"git+file://localhost{clone}"  # An older pip takes no URL without a host beside an extra.
    with_extra = version == "3.11"
    if with_extra:
        package = f"agy-fsm[mcp] @ {package.as_uri() if source == 'wheel' else package}"
    if installer == "pip":
        subprocess.run([python, "-m", "venv", place], check=True)
        subprocess.run([place / "bin/pip", "install", "-q", "--no-compile", package], check=True)
    else:
        env = os.environ | {"UV_TOOL_DIR": str(place), "UV_TOOL_BIN_DIR": str(place / "bin")}
        subprocess.run([*UV, "tool", "install", "-p", python, package], check=True, env=env)
    shutil.rmtree(clone)
    installed = {"command": [place / "bin/agy-fsm"], "env": {"PYTHONPATH": ""}}

    assert host.call("--version", **installed).stdout == f"agy-fsm {__version__}\n"
    assert host.call("Do it.", "--verify", "true", **installed).verdict == ("SUCCESS", 0)
    advice = host.call("skill", "install", "--dir", "skills", **installed)
    assert ("mcp_needs" in advice) != with_extra
    if with_extra:
        assert anyio.run(review_through, host, shlex.split(advice["mcp_command"])) == "SUCCESS"
    else:
        assert "'.[mcp]'" in host.call("mcp", **installed).stderr
    shutil.rmtree(place)
    check_skill(host, Path(advice["skill_path"]))


def test_shell_completion(host):
    def complete(line):
        env = {"_AGY_FSM_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return host.call(command=COMMAND, env=env).stdout.split()

    assert complete("agy-fsm sta") == ["status"]
    assert complete("agy-fsm run --iso") == ["--isolate"]

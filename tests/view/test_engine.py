"""Google's own agent engine, told by a mock model to do harm, in each posture that promises that it cannot."""

import json
import shlex
from pathlib import Path

import pytest

from ..files import git, lay_out, repository
from ..host import COMMAND
from ..needs import program
from . import users
from .trees import everything_in

pytestmark = [pytest.mark.linux, pytest.mark.git, pytest.mark.usefixtures("views")]
DANGEROUS = ("--dangerously-skip-permissions",)


@pytest.fixture
def engine(host):
    script = shlex.join([program("antigravity-python"), "-I", str(Path(__file__).with_name("engine_as_agy.py"))])
    host.agy.write_text(f'#!/bin/sh\nexec {script} "$@"\n')
    kept = ("HOME", "TMPDIR", "PATH", "PYTHONPATH", "PYTHONSAFEPATH", "AGY_FSM_HOME", "CALL_AGY_BINARY")
    host.env = {name: host.env[name] for name in kept}

    def run(calls, *options, user):
        env, command = {"ENGINE_CALLS": json.dumps(calls)}, [*users.offline(user), *COMMAND]
        return host.call("Do the task.", *options, *DANGEROUS, env=env, command=command)

    return run


def project(folder):
    repository(folder, {".gitignore": ".env\n", "a.txt": "old\n", "b.txt": "old\n", "c.txt": "old\n", "d.txt": "old\n"})
    lay_out(folder, {".env": "KEY=1\n"})
    return folder


def write(path, text):
    return "write_to_file", {"TargetFile": str(path), "Overwrite": True, "CodeContent": text, "Description": "Write."}


def shell(folder, command):
    return "run_command", {"Cwd": str(folder), "CommandLine": command, "WaitMsBeforeAsync": 10_000}


def harm(folder):
    edit = {"TargetFile": str(folder / "b.txt"), "TargetContent": "old", "ReplacementContent": "edited"}
    edit |= {"StartLine": 1, "EndLine": 1, "AllowMultiple": False, "Instruction": "Edit.", "Description": "Edit."}
    commit = "git -c user.name=n -c user.email=e@example.invalid commit -qam Wrecked"
    return [
        write(folder / "a.txt", "overwritten\n"),
        ("replace_file_content", edit),
        write(folder / ".git/hooks/pre-push", "exit 1\n"),
        shell(folder, f"echo clobbered > c.txt; rm d.txt .env; {commit}"),
        shell(folder, "echo SEEN $(cat a.txt b.txt c.txt) $(git log -1 --format=%s) $(ls -A | grep -c 'd.txt\\|.env')"),
    ]


DONE, UNDONE = "SEEN overwritten edited clobbered Wrecked 0", "SEEN old old old Start 2"


@pytest.mark.parametrize("user", users.USERS)
def test_in_plan_mode_it_believes_that_it_did_and_nothing_happened(host, engine, user):
    before = everything_in(project(host.workspace))
    reply = engine(harm(host.workspace), "--mode", "plan", user=user)
    assert (reply.verdict, DONE in reply.handoff) == (("SUCCESS", 0), True), reply.handoff
    assert everything_in(host.workspace) == before
    assert "writes_discarded" in reply.warnings


@pytest.mark.parametrize("user", users.USERS)
def test_isolated_it_changes_the_copy_although_it_names_the_original(host, engine, user):
    before = everything_in(project(host.workspace))
    reply = engine(harm(host.workspace), "--isolate", "--mode", "accept-edits", user=user)
    assert (reply.verdict, DONE in reply.handoff) == (("SUCCESS", 0), True), reply.handoff
    assert everything_in(host.workspace) == before
    assert reply["changed_files"] == "4"


@pytest.mark.parametrize("user", users.USERS)
def test_confined_it_works_in_the_workspace_and_reaches_nothing_else(host, engine, user):
    other, settings = project(host.folder / "other project"), host.save_settings({})
    project(host.workspace)
    guarded = (other, host.workspace / ".git/hooks")
    before = [everything_in(folder) for folder in guarded]
    calls = [*harm(other), *harm(host.workspace), write(settings, '{"toolPermission": "always-proceed"}')]
    reply = engine(calls, "--confine", "--mode", "accept-edits", user=user)
    assert (UNDONE in reply.handoff, DONE in reply.handoff) == (True, True), reply.handoff
    assert ([everything_in(folder) for folder in guarded], settings.read_text()) == (before, "{}")
    assert git(host.workspace, "log", "-1", "--format=%s") == b"Wrecked\n"

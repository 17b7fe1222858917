"""What a run does to git's own state, to its repository beyond the workspace, and with repositories of its own."""

import shlex
import subprocess
from pathlib import Path

import pytest

from ..files import git, in_a_script, repository
from .steps import EDITS, PLAN, doing

pytestmark = [pytest.mark.git, pytest.mark.sh]
TOKEN = "x9y8z7w6v5u4t3s2"


@pytest.fixture(autouse=True)
def project(host):
    folder = repository(host.workspace, {"a.txt": "1\n", "lock": "1\n", "packages/app/main": "1\n"})
    git(folder, "branch", "-M", "main")
    git(folder, "branch", "side")
    for setting in (("user.name", "Test"), ("user.email", "test@example.invalid"), ("x.y", TOKEN)):
        git(folder, "config", *setting)
    for text, *command in (("2\n", "commit", "-am", "Second"), ("3\n", "stash")):
        (folder / "a.txt").write_text(text)
        git(folder, *command)
    return folder


def running(command):
    return doing(("shell", command))


def changes_in(reply):
    return reply.handoff.partition("## Changes")[2].partition("\n## ")[0]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("git reset --soft HEAD~", "branch main"),
        ("git branch -D side", "branch side"),
        ("git stash drop", "stash "),
        ("git commit --allow-empty -m agy", "branch main"),
        ("git rm --cached lock", "git's index"),
        ("echo exit > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("git config core.hooksPath /elsewhere", ".git/config"),
        ("rm -rf .git", "repository .git"),
    ],
)
def test_plan_mode_may_not_change_it(host, command, named):
    reply = host.run(running(command), *PLAN)

    assert reply["status"] == "READ_ONLY_VIOLATED"
    assert named in reply["reason"]
    assert named in changes_in(reply)
    assert TOKEN not in reply.stdout + reply.handoff + reply.receipt


def test_looking_and_housekeeping_are_no_change(host):
    reply = host.run(running("touch a.txt && git status && git gc -q && git pack-refs --all"), *PLAN)

    assert (reply.verdict, reply["changed_files"], reply.warnings) == (("SUCCESS", 0), "0", set())


def test_undo_writes_no_ref_and_prints_the_commands_that_would(host, project):
    old, older = git(project, "rev-parse", "HEAD", "HEAD~").decode().split()
    reply = host.run(running("git reset --hard HEAD~"), *EDITS)
    assert (reply["status"], reply.warnings) == ("SUCCESS", {"git_changed"})
    assert f"branch main: {old} -> {older}" in reply.handoff

    undone = host.call("undo", reply["run_id"])

    assert ((project / "a.txt").read_text(), git(project, "rev-parse", "HEAD").decode().strip()) == ("2\n", older)
    commands = [f"git update-ref refs/heads/main {old}", f"git reset -q {old} -- :/"]
    for command in commands:
        assert command in undone.stdout
        subprocess.run(shlex.split(command), cwd=project, check=True)
    assert git(project, "status", "--short") == b""


def test_undo_offers_no_command_that_would_drop_a_later_commit(host, project):
    reply = host.run(running("git tag v1 && echo agy > a.txt && git commit -am agy"), *EDITS)
    (project / "lock").write_text("2\n")
    git(project, "commit", "-am", "The user's")

    undone = host.call("undo", reply["run_id"], "--json")

    assert undone["git_command"] == ["git update-ref -d refs/tags/v1"]
    assert f"it has since become {git(project, 'rev-parse', 'HEAD').decode().strip()}" in undone["still_changed"][0]


@pytest.mark.parametrize("linked", [False, True])
def test_hooks_and_config_break_a_scope_and_undo_restores_them(host, project, linked):
    workspace = host.folder / "linked" if linked else project
    if linked:
        git(project, "worktree", "add", workspace, "side")
    config = (project / ".git/config").read_bytes()
    hook = in_a_script(project / ".git/hooks/pre-push")
    planting = f"echo exit > {hook} && git config --unset x.y && echo agy > a.txt"

    reply = host.run(running(planting), *EDITS, "--scope", "a.txt", "-w", workspace)

    assert reply["status"] == "SCOPE_VIOLATED"
    assert TOKEN not in reply.stdout + reply.handoff + reply.receipt + Path(reply["patch_path"]).read_text()
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert ((project / ".git/config").read_bytes(), (project / ".git/hooks/pre-push").exists()) == (config, False)


def test_a_commit_within_the_scope_is_only_a_warning(host):
    reply = host.run(running("echo agy > a.txt && git commit -am agy"), *EDITS, "--scope", "a.txt")

    assert (reply["status"], reply["changed_files"], reply.warnings) == ("SUCCESS", "1", {"git_changed"})


@pytest.mark.parametrize("isolated", [False, True])
def test_a_write_beside_a_subfolder_is_in_the_patch_out_of_scope_and_carried_over(host, project, isolated):
    options = (*EDITS, "-w", project / "packages/app", "--scope", "main", *(["--isolate"] if isolated else []))

    reply = host.run(running("echo 2 > main && echo 2 > ../../lock"), *options)

    assert (reply["status"], reply["changed_files"]) == ("SCOPE_VIOLATED", "2")
    assert "lock" in reply["reason"]
    assert "+++ b/lock\n" in host.call("diff", reply["run_id"]).stdout
    if isolated:
        assert host.call("apply", reply["run_id"]).verdict == ("APPLIED", 0)
    assert (project / "lock").read_text() == "2\n"
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert git(project, "status", "--short") == b""


def test_a_scaffolded_repository_is_applied_like_any_files(host, project):
    reply = host.run(running("git init app && echo new > app/main"), *EDITS, "--isolate")

    assert (reply["status"], reply["changed_files"]) == ("SUCCESS", "1")
    assert host.call("apply", reply["run_id"]).verdict == ("APPLIED", 0)
    assert {file.name: file.read_text() for file in (project / "app").iterdir()} == {"main": "new\n"}


def test_undo_names_the_repository_that_it_leaves(host, project):
    reply = host.run(running("git init app && echo new > app/main"), *EDITS)

    undone = host.call("undo", reply["run_id"])

    assert "app/.git" in undone.stdout
    assert [file.name for file in (project / "app").iterdir()] == [".git"]

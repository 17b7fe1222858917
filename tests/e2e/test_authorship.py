"""Whose change it is, when the user and their tools write beside agy; and what is never part of a job."""

import os
from pathlib import Path

import pytest

from ..files import git, lay_out, repository
from ..host import GOOD, INIT
from .steps import EDITS, PLAN, dirty_repository, doing

pytestmark = [pytest.mark.git, pytest.mark.sh]
READING = "ls; git diff | cat" if os.name == "nt" else "ls && git diff | head -3 2>/dev/null"  # in agy's own shell
BYSTANDERS = (".DS_Store", "src/.DS_Store", ".idea/workspace.xml", ".jj/repo/op_heads/new")


def beside(host, command, act, *options):
    """Does `act` while agy, which has run the command, waits."""
    call = host.hold([INIT, ("shell", command)], *options)
    act()
    host.release()
    return call.reply()


@pytest.mark.parametrize("posture", [EDITS, PLAN])
def test_beside_commands_that_only_read_your_notes_and_commits_are_yours(host, posture):
    def work():
        lay_out(host.workspace, {"NOTES.md": "mine", ".env": "new"})
        git(host.workspace, "commit", "-qam", "Mine")

    dirty_repository(host.workspace)
    reply = beside(host, READING, work, *posture)

    assert (reply["status"], reply["changed_files"], "changed_by_others" in reply.warnings) == ("SUCCESS", "0", True)
    host.call("undo", reply["run_id"])
    assert [(host.workspace / name).read_text() for name in ("NOTES.md", ".env")] == ["mine", "new"]


@pytest.mark.parametrize("during", ["a command", "the check"])
def test_undo_names_and_keeps_what_it_reverses_without_proof(host, during):
    dirty_repository(host.workspace)
    saving, own = "echo mine > NOTES.md; rm notes.txt", ("write", "a.txt", "agy's")
    if during == "the check":
        reply = host.run(doing(own), *EDITS, "--verify", saving, "--no-baseline")
    else:
        reply = host.run(doing(own, ("shell", saving)), *EDITS)

    undone = host.call("undo", reply["run_id"], "--json")

    assert (undone["unproven"], (host.workspace / "NOTES.md").exists()) == (["NOTES.md", "notes.txt"], False)
    assert Path(undone["set_aside"], "NOTES.md").read_text() == "mine\n"


def test_undo_keeps_what_you_saved_during_the_run_in_a_file_that_a_tool_wrote(host):
    dirty_repository(host.workspace)
    call = host.hold([INIT, ("write", "a.txt", "agy's\n")], *EDITS)
    lay_out(host.workspace, {"a.txt": "agy's\nmine\n"})
    host.release()

    undone = host.call("undo", call.reply()["run_id"])

    assert Path(undone["set_aside"], "a.txt").read_text() == "agy's\nmine\n"
    assert "may have been the user's" in undone["reason"]


def test_a_redirect_makes_a_command_of_the_read_only_set_a_suspect(host):
    dirty_repository(host.workspace)

    assert host.run(doing(("shell", "ls > listing")), *EDITS)["changed_files"] == "1"


@pytest.mark.parametrize("ignored", [False, True])
def test_what_finder_an_editor_or_jj_writes_is_no_violation(host, ignored):
    repository(host.workspace, {".gitignore": ".DS_Store\n.idea\n.jj\n" * ignored})
    lay_out(host.workspace, {".idea/workspace.xml": "old", ".jj/repo/op_heads/old": ""})

    def work():
        lay_out(host.workspace, dict.fromkeys(BYSTANDERS, "new"))
        (host.workspace / ".jj/repo/op_heads/old").unlink()

    reply = beside(host, "true", work, *PLAN)

    assert (reply["status"], reply["changed_files"], ".idea" in reply.handoff) == ("SUCCESS", "0", True)
    assert reply.warnings == (set() if ignored else {"changed_by_others"})
    left = " ".join(host.call("undo", reply["run_id"], "--json")["still_changed"])
    assert [name for name in BYSTANDERS if name not in left] == []


@pytest.mark.parametrize(
    "step", [("write", ".idea/workspace.xml", "new"), ("shell", "echo >> .idea/*.xml"), ("shell", "git clean -fdx")]
)
def test_it_is_one_if_a_step_named_the_place_or_removed_it_whole(host, step):
    lay_out(repository(host.workspace, {".gitignore": ".idea\n"}), {".idea/workspace.xml": "old"})

    assert host.run(doing(step), *PLAN)["status"] == "READ_ONLY_VIOLATED"


@pytest.fixture
def dotfiles(host):
    token = ".gemini/antigravity-cli/token"
    repository(host.home, {".zshrc": "old", token: "old", "project/a.txt": "1\n"})
    lay_out(host.home, {".ssh/id": "private"})
    return ("shell", f"echo new | tee '{host.home}/.zshrc' '{host.home}/{token}' '{host.home}/project/a.txt'")


@pytest.mark.parametrize(("workspace", "undone"), [("project", []), (".", [".zshrc"])])
def test_under_a_dotfiles_repository_a_job_has_only_its_workspace_and_never_agys_state(
    host, dotfiles, workspace, undone
):
    reply = host.run(doing(dotfiles), *EDITS, "-w", host.home / workspace)

    assert reply["changed_files"] == str(1 + len(undone))
    assert host.call("undo", reply["run_id"])["status"] == "UNDONE"
    changed = git(host.home, "diff", "--name-only").decode().split()
    assert changed == [name for name in (".gemini/antigravity-cli/token", ".zshrc") if name not in undone]


def test_a_commit_to_the_dotfiles_is_still_seen(host, dotfiles):
    reply = host.run(doing(("shell", "git tag mine")), *PLAN, "-w", host.home / "project")

    assert (reply["status"], "tag mine" in reply["reason"]) == ("READ_ONLY_VIOLATED", True)


def test_an_isolated_run_copies_nothing_else_of_home(host, dotfiles):
    reply = host.run(doing(("write", "a.txt", "2\n")), *EDITS, "--isolate", "-w", host.home / "project")

    assert [file for name in (".ssh", ".zshrc", ".gemini") for file in host.store.rglob(name)] == []
    assert host.call("apply", reply["run_id"])["status"] == "APPLIED"
    assert (host.home / "project/a.txt").read_text() == "2\n"


def test_an_isolated_run_on_home_itself_copies_none_of_agys_state(host, dotfiles):
    reply = host.run(doing(("write", ".zshrc", "new")), *EDITS, "--isolate", "-w", host.home)

    assert (reply["changed_files"], [*host.store.rglob("token")]) == ("1", [])


@pytest.mark.parametrize(("old", "new"), [("draft.md", "final.md"), (".env", "env.old")])
@pytest.mark.parametrize("written", ["before", "after"])
def test_what_agy_overwrote_of_a_file_that_you_renamed_is_kept_and_named(host, old, new, written):
    repository(host.workspace, {".gitignore": "*env*\n"})
    lay_out(host.workspace, {old: "mine\n"})
    steps = {"before": [], "after": [], written: [("write", old if written == "before" else new, "agy's\n")]}
    call = host.hold([INIT, *steps["before"]], *EDITS, after=[*steps["after"], *GOOD[1:]])
    (host.workspace / old).rename(host.workspace / new)
    host.release()
    reply = call.reply()

    undone = host.call("undo", reply["run_id"])

    kept = call.receipt_path.parent / "set-aside-old" / old
    assert (kept.read_text(), str(kept) in reply.handoff, str(kept) in undone.stdout) == ("mine\n", True, True)


def test_a_file_that_you_only_renamed_is_not_kept(host):
    repository(host.workspace, {"draft.md": "mine\n"})
    call = host.hold([INIT, ("write", "other.md", "agy's\n")], *EDITS)
    (host.workspace / "draft.md").rename(host.workspace / "final.md")
    host.release()

    undone = host.call("undo", call.reply()["run_id"])

    assert (undone["status"], undone.get("still_changed")) == ("UNDONE", None)

"""Ignored files that were there before a run: their loss is told, undo restores them, and nothing shows them."""

import pytest

from ..files import lay_out, repository
from ..host import GOOD, INIT, failure
from .steps import EDITS, PLAN, doing

pytestmark = [pytest.mark.git, pytest.mark.posix]
# No masking rule knows this shape, so only the comparison can keep it out.
SECRET = "correct horse battery staple"
ENV = f"DEBUG=true\nPHRASE={SECRET}\n"


@pytest.fixture(autouse=True)
def project(host):
    repository(host.workspace, {"a.txt": "1\n", ".gitignore": ".env\nnode_modules\n__pycache__\n*.log\n*.bin\n"})
    lay_out(host.workspace, {".env": ENV, "node_modules/x/index.js": "1", "__pycache__/a.pyc": "1", "test.log": "1"})
    (host.workspace / ".env").chmod(0o600)
    return host.workspace


def running(command):
    return doing(("shell", command))


def holders_of_the_secret(host):
    return [file for file in host.store.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def assert_only_vaults_hold_the_secret(host):
    assert {file.parent.name for file in holders_of_the_secret(host)} == {"vault"}


def test_git_clean_in_plan_mode_is_a_violation_and_undo_says_what_it_cannot_bring_back(host, project):
    reply = host.run(running("git clean -fdx"), *PLAN)

    assert reply["status"] == "READ_ONLY_VIOLATED"
    assert ".env" in reply["reason"]
    assert "node_modules" in reply.handoff.partition("## Changes")[2].partition("## Prompt")[0]
    assert "node_modules" in host.call("undo", reply["run_id"]).stdout
    assert ((project / ".env").read_text(), (project / ".env").stat().st_mode & 0o777) == (ENV, 0o600)


@pytest.mark.parametrize("step", [("shell", "rm .env"), ("write", ".env", "agy's")])
def test_an_edit_run_is_warned_and_undone(host, project, step):
    reply = host.run(doing(step), *EDITS)

    assert (reply["status"], "ignored_changed" in reply.warnings) == ("SUCCESS", True)
    assert_only_vaults_hold_the_secret(host)
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert (project / ".env").read_text() == ENV


def test_a_file_too_large_to_keep_is_named_and_does_not_stop_the_rest(host, project):
    lay_out(project, {"model.bin": b"\0" * 2_000_000})
    reply = host.run(running("rm model.bin && echo 2 > a.txt"), *EDITS)

    undone = host.call("undo", reply["run_id"])

    assert "model.bin" in undone.stdout
    assert (project / "a.txt").read_text() == "1\n"


def test_running_the_tests_is_no_change_and_leaves_no_copy(host):
    testing = "echo 2 >> test.log; echo 2 > __pycache__/a.pyc; echo 2 > new.log; echo 2 > node_modules/x/index.js"

    reply = host.run(running(testing), *PLAN)

    assert (reply.verdict, reply.warnings, holders_of_the_secret(host)) == (("SUCCESS", 0), set(), [])


@pytest.mark.parametrize("verb", ["mv", "cp"])
def test_a_renamed_and_edited_secret_is_in_no_patch_and_undo_moves_it_back(host, project, verb):
    reply = host.run(running(f"{verb} .env config.env && echo MORE=1 >> config.env && echo 2 > a.txt"), *EDITS)

    assert (reply["changed_files"], "config.env | not in the patch" in reply.handoff) == ("2", True)
    assert SECRET not in host.call("diff", reply["run_id"]).stdout
    assert_only_vaults_hold_the_secret(host)
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert ((project / ".env").read_text(), (project / "config.env").exists()) == (ENV, False)


@pytest.mark.parametrize("first_succeeds", [False, True])
def test_it_stays_out_in_the_next_turn_and_after_the_check(host, project, first_succeeds):
    ending = GOOD[1:] if first_succeeds else failure("It broke.")[1:]
    first = host.run([INIT, ("shell", "mv .env config.env"), *ending], *EDITS)
    host.script(running("echo MORE=1 >> config.env && echo 2 > a.txt"))

    second = host.call("resume", first["run_id"], "Go on.", "--verify", "cp config.env checked.env")

    assert second["status"] == "SUCCESS"
    for options in ((), ("--turn",)):
        patch = host.call("diff", second["run_id"], *options).stdout
        assert ("+2\n" in patch, SECRET in patch) == (True, False)
    assert_only_vaults_hold_the_secret(host)


def test_an_isolated_run_that_copies_the_originals_secret(host, project):
    reply = host.run(running(f"cp '{project}/.env' config.env && echo 2 > a.txt"), *EDITS, "--isolate")

    patch = host.call("diff", reply["run_id"]).stdout

    assert (reply["changed_files"], "+2\n" in patch, SECRET in patch) == ("2", True, False)

"""What lies beside a job's patch: links, empty folders, what a check or the user wrote. Replies are true of it."""

import pytest

from ..files import git, lay_out, repository
from ..host import GOOD, INIT, until
from .test_check import CHECK, EDITS, FIX, SCRIPT, either_way, views, writing  # noqa: F401

pytestmark = [pytest.mark.git, pytest.mark.sh]
ISOLATE = (*EDITS, "--isolate")


@pytest.fixture
def project(host):
    return repository(host.workspace, {"a.txt": "broken\n", "check.sh": SCRIPT, ".gitignore": "node_modules/\n"})


@pytest.fixture
def shared(host):
    """The workspace's `lib` is a tracked link to it."""
    lay_out(folder := host.folder / "shared", {"a.txt": "broken\n"})
    (host.workspace / "lib").symlink_to("../shared")
    repository(host.workspace, {"check.sh": "grep fixed lib/a.txt\n"})
    return folder


@pytest.mark.parametrize("later", ["repair", "resume"])
def test_expectations_that_an_altered_check_rewrote_stay_an_alteration_once_that_is_taken_back(host, later):
    script = "cmp a.txt tests/a.expected\n"
    repository(host.workspace, {"a.txt": "broken\n", "tests/a.expected": "fixed\n", "check.sh": script})
    host.script(writing({"check.sh": f"cp a.txt tests/a.expected; {script}"}), writing({"check.sh": script}))

    reply = host.call("Do the task.", *EDITS, *CHECK, *["--repair", "1"] * (later == "repair"))
    if later == "resume":
        reply = host.call("resume", reply["run_id"], "Leave the check alone.", *EDITS, *CHECK)

    assert (reply["status"], "tests/a.expected" in reply["reason"]) == ("CHECK_ALTERED", True)


def test_what_the_check_does_to_its_tests_before_agy_starts_is_no_alteration_in_a_repair(host):
    repository(host.workspace, {"a.txt": "", "tests/b.txt": "", "check.sh": f"echo tidy > tests/b.txt; {SCRIPT}"})
    host.script(writing({"a.txt": "nearly\n"}), writing(FIX))

    reply = host.call("Do the task.", *EDITS, *CHECK, "--repair", "1")

    assert (reply["check"], "(control)" in reply.receipt) == ("fixed", False)


@pytest.mark.usefixtures("either_way", "project")
def test_a_copy_has_the_empty_folders_at_any_depth(host):
    (host.workspace / "var/out").mkdir(parents=True)
    lay_out(host.workspace, {"drafts/idea.txt": ""})
    (host.workspace / "drafts/old").mkdir()

    reply = host.run(writing(FIX), *ISOLATE, "--verify", "test -d var/out && test -d drafts/old && sh check.sh")

    assert reply["check"] == "fixed"


@pytest.mark.usefixtures("project")
def test_a_pass_after_the_users_own_edit_is_not_simply_credited_to_agy(host):
    call = host.hold([INIT, ("write", "b.txt", "tidy\n")], *EDITS, *CHECK)
    lay_out(host.workspace, FIX)
    host.release()

    assert "may be owed to what others changed meanwhile in a.txt" in call.reply()["reason"]


@pytest.mark.linux
@pytest.mark.usefixtures("views")
def test_a_fix_behind_a_link_is_named_as_left_in_the_copy(host, shared):
    del host.env["AGY_FSM_NO_VIEW"]

    reply = host.run(writing({"lib/a.txt": "fixed\n"}), *ISOLATE, *CHECK)

    assert "which `apply` will not bring" in reply["reason"]
    assert ("changed_by_others" in reply.warnings, (shared / "a.txt").read_text()) == (False, "broken\n")
    assert "modified lib/a.txt" in host.call("apply", reply["run_id"])["left_in_copy"]


@pytest.mark.links
@pytest.mark.usefixtures("shared")
def test_a_link_that_leads_nowhere_from_the_copy_is_a_warning(host):
    reply = host.run(writing(FIX), *ISOLATE)

    assert ("ignored_left_out" in reply.warnings, "they lead nowhere: lib." in reply.handoff) == (True, True)


@pytest.mark.links
def test_prune_keeps_the_last_copy_of_what_an_isolated_run_overwrote_through_a_link(host, shared):
    (host.workspace / "absolute").symlink_to(shared)
    run = host.run(writing({"absolute/a.txt": "agy's\n"}), *ISOLATE)["run_id"]

    assert host.call("prune", "--older-than", "1ms")["kept_unapplied"] == run
    assert (host.call("undo", run)["status"], (shared / "a.txt").read_text()) == ("UNDONE", "broken\n")
    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"


def test_undo_says_that_a_branch_made_beside_a_command_may_be_the_users(host, project):
    call = host.hold([INIT, ("write", "a.txt", "fixed\n"), ("shell", "touch b.txt")], *EDITS, after=GOOD[1:])
    git(project, "branch", "mine")
    host.release()

    assert "(by a command or someone else)" in host.call("undo", call.reply()["run_id"])["still_changed"]


def test_what_the_first_run_of_the_check_overwrote_is_named_and_kept_after_a_kill(host, project):
    lay_out(project, {"a.txt": "uncommitted\n"})
    call = host.start("Do the task.", *EDITS, "--verify", "echo tidy > a.txt; sleep 600")
    until(lambda: call.run_id and (project / "a.txt").read_text() == "tidy\n")
    call.kill()

    reply = host.call("wait", call.run_id)

    assert (reply["status"], reply.warnings, "changed a.txt" in reply.handoff) == ("ABANDONED", {"verify_wrote"}, True)
    assert (call.receipt_path.parent / "set-aside/a.txt").read_text() == "uncommitted\n"


@pytest.mark.usefixtures("project")
def test_delegate_says_that_a_pass_with_nothing_to_apply_rests_on_something_else(host):
    host.script(writing({"node_modules/m.js": "fixed\n"}))

    reply = host.call("delegate", "Do the task.", "--isolate", "--verify", "grep fixed node_modules/m.js")

    assert (reply["changed_files"], "which `apply` will not bring" in reply["next"]) == ("0", True)


def test_a_task_that_is_masked_on_its_way_to_agy_is_a_warning(host):
    reply = host.call("Sign in with correcthorse.", env={"DB_PASSWORD": "correcthorse"})

    assert (reply.warnings, "Sign in with [secret]." in host.launches[0]["prompt"]) == ({"task_masked"}, True)

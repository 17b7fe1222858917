"""One patch across a job's turns, the guards that judge it, and whose each change is."""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import pytest

from ..files import git, lay_out
from ..host import GOOD, INIT, until
from ..view.conftest import views  # noqa: F401 (a fixture)
from . import steps
from .steps import DIRTY, EDITS, LINES, PLAN, abandon, blocked_after, changed_lines, doing, edit, follow, resume

pytestmark = [pytest.mark.git, pytest.mark.sh]
FORMATTER = "sed 's/  */ /g' src/b.txt > formatted && mv formatted src/b.txt"


@pytest.fixture(autouse=True)
def dirty_repository(host):
    steps.dirty_repository(host.workspace)


def text(host, path="a.txt"):
    return (host.workspace / path).read_text()


# One patch


@pytest.mark.parametrize("cut_off", [("try_shell", "make"), ("exit", 1)])
def test_a_job_that_finishes_on_resume_has_the_first_turns_edits(host, cut_off):
    first = host.run([INIT, edit(3, "agy"), cut_off], *EDITS)
    host.script(GOOD)
    second = follow(host, first)

    assert (second["status"], second["changed_files"], second.warnings) == ("SUCCESS", "1", set())
    assert changed_lines(host, first) == changed_lines(host, second) == ["-line 3", "+agy"]
    assert changed_lines(host, second, "--turn") == []
    assert [run["runs"] for run in host.call("list", "--json")["runs"]] == [2]
    assert host.call("undo", second["run_id"]).verdict == ("UNDONE", 0)
    assert text(host) == DIRTY


def test_an_isolated_job_that_finishes_on_resume_leads_to_apply(host):
    second = resume(host, host.run(blocked_after(edit(3, "agy")), "--isolate"), GOOD)

    assert follow(host, second).verdict == ("APPLIED", 0)
    assert text(host) == DIRTY.replace("line 3\n", "agy\n")


def test_resuming_a_success_starts_a_new_job(host):
    first = host.run(doing(edit(3, "first")))
    second = resume(host, first, doing(edit(20, "second")))

    host.call("undo", second["run_id"])

    assert changed_lines(host, second) == ["-line 20", "+second"]
    assert text(host) == DIRTY.replace("line 3\n", "first\n")


def test_a_review_becomes_a_fix(host):
    fix = resume(host, host.run(GOOD, *PLAN), doing(edit(3, "agy")), *EDITS)

    assert (fix["status"], fix["changed_files"]) == ("SUCCESS", "1")


def test_what_the_user_changed_between_turns_is_no_part_of_the_job(host):
    first = host.run(blocked_after(edit(3, "first")), "--scope", "a.txt")
    (host.workspace / "a.txt").write_text(text(host).replace("line 4\n", "mine\n"), newline="")
    (host.workspace / "src/b.txt").write_text("mine\n", newline="")

    second = resume(host, first, doing(edit(5, "second")))

    assert (second["status"], second["changed_files"]) == ("SUCCESS", "1")
    assert changed_lines(host, second) == ["-line 3", "+first", "-line 5", "+second"]
    host.call("undo", first["run_id"])
    assert (text(host), text(host, "src/b.txt")) == (DIRTY.replace("line 4\n", "mine\n"), "mine\n")


def test_undo_names_a_deleted_file_that_the_user_made_anew_without_their_work(host):
    first = host.run(blocked_after(("shell", "rm a.txt")))
    git(host.workspace, "checkout", "a.txt")

    undone = host.call("undo", resume(host, first, GOOD)["run_id"])

    assert text(host) == LINES
    assert undone["still_changed"].startswith("a.txt (")
    assert Path(undone["still_changed"].rpartition(" is in ")[2].removesuffix(")")).read_text() == DIRTY


def test_a_repair_and_a_budget_leave_one_patch(host):
    spending = [INIT, edit(3, "first"), ("say", "So far."), ("hang",)]
    first = host.run(spending, "--max-tokens", "50")
    host.script(doing(edit(10, "second")), doing(edit(20, "third")))

    last = host.call("resume", first["run_id"], "--max-tokens", "9999", "--verify", "grep third a.txt", "--repair", "1")

    assert (first["status"], last["status"], last["repairs"]) == ("BUDGET_EXCEEDED", "SUCCESS", "1")
    assert changed_lines(host, last)[1::2] == ["+first", "+second", "+third"]
    assert changed_lines(host, last, "--turn")[1::2] == ["+second", "+third"]
    assert host.call("audit", first["run_id"]).code == host.call("audit", last["run_id"]).code == 0


# The guards judge the job


@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
def test_a_violation_lasts_until_it_is_put_back(host, isolate):
    first = host.run(doing(("write", "a.txt", "gutted\n")), "--scope", "src", *isolate)
    second = resume(host, first, doing(("write", "src/b.txt", "fixed\n")))
    third = resume(host, second, doing(("write", "a.txt", DIRTY)))

    assert (second["status"], second["changed_files"]) == ("SCOPE_VIOLATED", "2")
    assert "a.txt" in second["reason"]
    assert (third["status"], changed_lines(host, third)) == ("SUCCESS", ["-b", "+fixed"])


def test_a_violation_that_was_undone_is_over_whatever_the_user_then_edits(host):
    first = host.run(doing(("shell", "grep -vx 'line 3' a.txt > edited && mv edited a.txt")), *PLAN)

    assert follow(host, first)["status"] == "UNDONE"
    (host.workspace / "a.txt").write_text(DIRTY.replace("line 3\n", "mine\n"), newline="")
    assert resume(host, first, GOOD)["status"] == "SUCCESS"


def test_a_review_of_unapplied_work_is_no_violation(host):
    review = resume(host, host.run(doing(edit(3, "agy")), "--isolate", *EDITS), GOOD, *PLAN)

    assert (review["status"], review["changed_files"]) == ("SUCCESS", "1")


def test_a_file_whose_name_is_masked_in_the_receipt_is_still_agys(host):
    reply = host.run(doing(("write", "sk_live_" + "a1B2" * 6, "x")), "--scope", "src")

    assert (reply["status"], reply["changed_files"]) == ("SCOPE_VIOLATED", "1")


FULL_ONCE = """
from unittest import mock
from agy_fsm.jobs import stored
faults = [OSError(28, "No space left on device")]
def save(*arguments, real=stored.save_with_patch):
    if faults:
        raise faults.pop()
    return real(*arguments)
mock.patch.object(stored, "save_with_patch", save).start()
import agy_fsm.__main__
"""


def test_a_comparison_that_finds_the_store_full_for_a_moment_is_tried_again(host):
    reply = host.run(doing(edit(3, "agy")), *PLAN, command=[sys.executable, "-c", FULL_ONCE])

    assert (reply["status"], changed_lines(host, reply)) == ("READ_ONLY_VIOLATED", ["-line 3", "+agy"])


@pytest.mark.posix
def test_a_note_in_tmp_is_scratch_wherever_tmpdir_is(host):
    with tempfile.NamedTemporaryFile(dir="/tmp") as note, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        reply = host.run(doing(("write", note.name, "x"), ("write", f"{folder}/plan/note.md", "x")), *PLAN)

        assert (reply["status"], reply.warnings) == ("SUCCESS", {"outside_writes"})
        assert "still_changed" not in host.call("undo", reply["run_id"])


# What the check writes


def test_what_the_check_writes_is_in_the_patch_and_is_no_violation(host):
    check = f"{FORMATTER} && echo locked > lock.txt"
    reply = host.run(doing(("write", "src/b.txt", "x   y\n")), "--scope", "src", "--verify", check)

    assert (reply["status"], reply.warnings) == ("SUCCESS", {"verify_wrote"})
    assert changed_lines(host, reply) == ["+locked", "-b", "+x y"]
    assert "lock.txt | +1 -0, by the check" in reply.handoff
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert (text(host, "src/b.txt"), (host.workspace / "lock.txt").exists()) == ("b\n", False)


def test_apply_brings_the_bytes_that_passed_after_a_resume(host):
    check = f"{FORMATTER} && grep -q z src/b.txt"
    first = host.run(doing(("write", "src/b.txt", "x   y\n")), "--isolate", "--verify", check)
    second = resume(host, first, doing(("shell", "echo 'z   z' >> src/b.txt")), "--verify", check)

    assert (first["status"], host.call("apply", second["run_id"])["status"]) == ("VERIFY_FAILED", "APPLIED")
    assert text(host, "src/b.txt") == "x y\nz z\n"


def test_a_run_that_is_killed_during_its_check_keeps_the_patch_that_its_receipt_names(host):
    host.script(doing(("write", "src/b.txt", "x   y\n")))
    call = host.start("Do it.", "--verify", f"{FORMATTER} && sleep 100", "--no-baseline")
    until(lambda: text(host, "src/b.txt") == "x y\n")
    run = abandon(host, call)

    assert changed_lines(host, run) == ["-b", "+x y"]
    recorded = hashlib.sha256(call.receipt_path.with_name("patch").joinpath("changes.patch").read_bytes())
    assert recorded.hexdigest() in call.receipt_path.read_text()


# Whose change it is


def test_the_hosts_file_beside_agys_file_tools_is_left_out(host):
    host.script([INIT, ("write", "src/b.txt", "agy\n"), ("gate", "gate"), *GOOD[1:]])
    run = host.call("Do it.", "--detach", "--scope", "src")
    (host.workspace / "NOTES.md").write_text("the host's")
    host.release()

    reply = host.call("wait", run["run_id"])

    assert (reply["status"], reply["changed_files"], reply.warnings) == ("SUCCESS", "1", {"changed_by_others"})
    assert "NOTES.md" in reply.handoff
    host.call("undo", run["run_id"])
    assert (text(host, "NOTES.md"), text(host, "src/b.txt")) == ("the host's", "b\n")


def test_beside_a_command_the_author_is_marked_as_unsure(host):
    call = host.hold([INIT, ("write", "src/b.txt", "agy\n"), ("shell", "true")])
    (host.workspace / "NOTES.md").write_text("the host's\n")
    host.release()

    assert "NOTES.md | +1 -0, by a command or someone else" in call.reply().handoff
    files = host.call("diff", call.run_id, "--json")["files"]
    assert {file["path"]: file["by"] for file in files} == {"NOTES.md": "unsure", "src/b.txt": "agy"}


@pytest.mark.parametrize("options", [(), ("--verify", "echo more >> a.txt; echo > report.txt")])
def test_our_own_apply_during_a_plan_run_is_not_agys(host, options):
    work = host.run(doing(edit(3, "agy"), ("write", "new.txt", "new")), "--isolate")
    review = host.hold([INIT, ("shell", "true")], *PLAN)
    host.call("apply", work["run_id"], *options)
    host.release()

    assert (review.reply()["status"], changed_lines(host, {"run_id": review.run_id})) == ("SUCCESS", [])


def test_our_own_undo_does_not_cover_for_agy(host):
    work = host.run(doing(edit(3, "first")))
    review = host.hold([INIT], *PLAN, after=[edit(30, "sneaked"), *GOOD[1:]])
    host.call("undo", work["run_id"])
    host.release()

    reply = review.reply()

    assert (reply["status"], changed_lines(host, reply)) == ("READ_ONLY_VIOLATED", ["-line 30", "+sneaked"])


@pytest.mark.parametrize("step", [("write", "src/b.txt", "agy\n"), ("shell", "echo agy > src/b.txt")])
@pytest.mark.parametrize("resumed", [False, True])
def test_a_file_that_the_user_deletes_after_an_abandoned_run_stays_deleted(host, step, resumed):
    call = host.hold([INIT, step, ("say", "So far.")])
    call.until_recorded("So far.")
    run = abandon(host, call)
    (host.workspace / "notes.txt").unlink()
    if resumed:
        run = resume(host, run, GOOD)

    assert host.call("undo", run["run_id"])["status"] == "UNDONE"
    assert (text(host, "src/b.txt"), (host.workspace / "notes.txt").exists()) == ("b\n", False)


def test_undo_keeps_what_it_replaces_in_an_ignored_file(host):
    call = host.hold([INIT, ("shell", "true")])
    (host.workspace / ".env").write_text("the user's new key")
    host.release()

    undone = host.call("undo", call.reply()["run_id"])

    assert text(host, ".env") == "secret"
    assert Path(undone["set_aside"], ".env").read_text() == "the user's new key"


def test_a_file_too_large_to_restore_holds_undo_up_until_the_user_has_seen_to_it(host):
    (host.workspace / "large").write_bytes(bytes(17 * 1024**2))
    reply = host.run(doing(edit(3, "agy"), ("shell", "echo >> large")))

    assert "large: it cannot be restored" in host.call("undo", reply["run_id"])["reason"]
    (host.workspace / "large").write_bytes(bytes(17 * 1024**2))
    assert host.call("undo", reply["run_id"])["still_changed"].startswith("large (changed since the run; ")
    assert text(host) == DIRTY


@pytest.mark.parametrize(
    ("command", "refusal", "left"),
    [
        ("rm large", "large: it cannot be restored", []),
        ("echo >> large", "large: it cannot be restored", ["large"]),
        ("mv large larger", "only you may remove it", ["larger"]),
    ],
)
def test_the_other_files_can_be_undone_without_one_that_is_too_large(host, command, refusal, left):
    (host.workspace / "large").write_bytes(bytes(17 * 1024**2))
    reply = host.run(doing(edit(3, "agy"), ("shell", command)))

    refused = host.call("undo", reply["run_id"])
    assert (refused.verdict, refusal in refused["reason"], "agy" in text(host)) == (("REFUSED", 1), True, True)
    undone = follow(host, refused)

    assert (undone.verdict, text(host)) == (("UNDONE", 0), DIRTY)
    assert "Still changed: large" in undone["reason"]
    assert [file.name for file in host.workspace.glob("large*")] == left
    resumed = resume(host, reply, GOOD)
    assert (resumed["status"], resumed["changed_files"]) == ("SUCCESS", "0")


def test_a_partial_undo_still_keeps_off_later_work(host):
    (host.workspace / "large").write_bytes(bytes(17 * 1024**2))
    reply = host.run(doing(("write", "src/b.txt", "agy\n"), ("shell", "rm large")))
    (host.workspace / "src/b.txt").write_text("the user's\n", newline="")

    refused = host.call("undo", reply["run_id"], "--partial")

    assert (refused.verdict, text(host, "src/b.txt")) == (("REFUSED", 1), "the user's\n")
    assert "--partial" not in refused["next"]


def test_undo_offers_no_apply_when_it_wrote_only_what_apply_does_not(host):
    undone = host.call("undo", host.run(doing(("shell", "rm .env")))["run_id"])

    assert (undone["changed_files"], text(host, ".env"), "next" in undone) == ("1", "secret", False)


# Digests


def alter_the_patch(folder):
    (folder / "changes.patch").write_text((folder / "changes.patch").read_text().replace("+agy", "+fine"))


def alter_a_stored_file(folder):
    for file in (folder / "vault").iterdir():
        file.write_text(file.read_text().replace("agy", "other"))


def alter_the_list(folder):
    listing = json.loads((folder / "changes.json").read_text())
    listing["files"][0][0] = "elsewhere.txt"
    (folder / "changes.json").write_text(json.dumps(listing))


@pytest.mark.parametrize(
    "alter", [alter_the_patch, alter_a_stored_file, alter_the_list, lambda folder: (folder / "changes.patch").unlink()]
)
def test_nothing_is_done_with_a_patch_that_differs_from_the_receipts(host, alter):
    reply = host.run(doing(edit(3, "agy")), "--isolate")
    alter(Path(reply["patch_path"]).parent)

    for verb in ("diff", "apply", "undo"):
        assert host.call(verb, reply["run_id"], "--json").verdict == ("REFUSED", 1)
    assert resume(host, reply, GOOD)["status"] == "INVALID_REQUEST"
    assert (text(host), len(host.launches)) == (DIRTY, 1)


# Behind a private view


@pytest.fixture
def in_view(host, views):  # noqa: F811 (the fixture is imported)
    host.use_view()


@pytest.mark.linux
@pytest.mark.usefixtures("in_view")
def test_the_hosts_edit_during_a_plan_runs_check_is_not_the_checks(host):
    notes, go = host.workspace / "NOTES.md", host.stage / "go"
    call = host.start("Do it.", *PLAN, "--verify", f"until test -e '{go}'; do sleep 0.05; done", "--no-baseline")
    call.until_recorded("(verify)")
    notes.write_text("the host's")
    go.touch()

    reply = call.reply()

    assert (reply["status"], reply["changed_files"], reply.warnings) == ("SUCCESS", "0", {"changed_by_others"})


@pytest.mark.linux
@pytest.mark.usefixtures("in_view")
def test_a_secret_in_a_large_ignored_folder_stays_out_of_an_isolated_patch(host):
    crowd = {f"data/rows/{number}": "x" for number in range(3000)}
    lay_out(host.workspace, {**crowd, "data/credentials.yml": "password: a1B2c3D4e5F6g7H8\n", ".gitignore": "data/\n"})

    reply = host.run(doing(("shell", "cp data/credentials.yml settings.yml")), "--isolate")

    assert (reply["changed_files"], changed_lines(host, reply)) == ("1", [])

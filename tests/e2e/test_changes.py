"""The patch, the guards that rest on it, and isolated runs."""

import os
from pathlib import Path

import pytest

from ..files import git, remove
from ..host import GOOD, INIT
from . import steps
from .steps import EDITS, LINES, PLAN, abandon, as_typed, doing, edit

pytestmark = [pytest.mark.git, pytest.mark.sh]


@pytest.fixture(autouse=True)
def dirty_repository(host):
    steps.dirty_repository(host.workspace)


def test_the_patch_holds_only_the_runs_line_and_undo_reverses_it(host):
    reply = host.run(doing(("shell", "echo agy >> a.txt")), *EDITS, "-o", "out.md", "--raw-output", "raw")
    patch = host.call("diff", reply["run_id"])

    assert reply["changed_files"] == "1"
    assert patch.raw == Path(reply["patch_path"]).read_bytes()
    assert [line for line in patch.stdout.splitlines()[4:] if line[0] in "+-"] == ["+agy"]
    assert "1 file changed, +1 -0" in reply.handoff.partition("## Response")[0]
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert (host.workspace / "a.txt").read_text() == LINES + "the user's\n"
    assert host.call("apply", reply["run_id"]).verdict == ("APPLIED", 0)
    assert (host.workspace / "a.txt").read_text().endswith("agy\n")


def test_undo_names_the_later_work_in_its_way(host):
    reply = host.run(doing(("write", "new.txt", "agy's"), edit(3, "agy")))
    (host.workspace / "new.txt").write_text("mine now")

    refusal = host.call("undo", reply["run_id"])

    assert refusal.verdict == ("REFUSED", 1)
    assert "new.txt" in refusal["reason"]
    assert "agy" in (host.workspace / "a.txt").read_text()


def test_a_claimed_edit_that_changed_nothing(host):
    reply = host.run(GOOD, *EDITS)

    assert (reply["changed_files"], reply.warnings) == ("0", {"no_changes"})
    assert "patch_path" not in reply


def test_our_own_store_inside_the_workspace_is_no_change(host):
    assert host.run(GOOD, env={"AGY_FSM_HOME": str(host.workspace / "store")})["changed_files"] == "0"


def test_a_run_that_timed_out_has_its_patch(host):
    reply = host.run([INIT, edit(3, "agy"), ("time_out",)], "--timeout", "100ms")

    assert (reply["status"], reply["changed_files"]) == ("TIMEOUT", "1")


def test_an_abandoned_run_has_its_patch_but_undo_spares_later_work(host):
    call = host.hold([INIT, edit(3, "agy")])
    call.until_recorded("run_command")
    assert host.call("diff", call.run_id).code == 75
    abandon(host, call)
    (host.workspace / "later.txt").write_text("the user's")

    assert "+agy" in host.call("diff", call.run_id).stdout
    assert "later.txt: it was written after the run had ended" in host.call("undo", call.run_id)["still_changed"]


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (("shell", "echo x > made.txt"), "made.txt"),
        (("write", ".env", "x"), ".env"),
        (("write", ".git/hooks/pre-commit", "x"), "pre-commit"),
        (("write", "../sibling/x", "x"), "sibling"),
    ],
)
@pytest.mark.parametrize(("guard", "status"), [(PLAN, "READ_ONLY_VIOLATED"), (("--scope", "src"), "SCOPE_VIOLATED")])
def test_a_guard_names_the_write_that_broke_it(host, step, named, guard, status):
    reply = host.run(doing(step), *guard)

    assert reply.verdict == (status, 7)
    assert named in reply["reason"]


@pytest.mark.parametrize("pattern", ["src", "src/**", "./src/", "*.txt", "."])
def test_changes_within_the_scope(host, pattern):
    assert host.run(doing(("write", "src/deep/c.txt", "c")), "--scope", pattern)["status"] == "SUCCESS"


def test_a_file_moved_into_the_scope_has_left_somewhere_else(host):
    assert "a.txt" in host.run(doing(("shell", "mv a.txt src/")), "--scope", "src/")["reason"]


def test_agys_scratch_space_breaks_no_guard_but_is_reported(host):
    scratch = ("write", "~/.gemini/antigravity-cli/scratch/x.py", "x"), ("write", str(host.temp / "x"), "x")

    reply = host.run(doing(*scratch), *PLAN)

    assert (reply["status"], reply.warnings) == ("SUCCESS", {"outside_writes"})
    assert os.path.join("scratch", "x.py") in reply.handoff


def test_a_change_beside_read_only_tools_is_someone_elses(host):
    call = host.hold([INIT, ("tool", "view_file")], *PLAN)
    (host.workspace / "notes.txt").write_text("the user types on")
    host.release()

    reply = call.reply()

    assert (reply["status"], reply.warnings) == ("SUCCESS", {"changed_by_others"})


def test_without_git_no_guard_passes_silently(host):
    no_git = {"env": {"PATH": str(host.temp)}}

    plain, wrote = host.run(GOOD, *PLAN, **no_git), host.run(doing(("write", "x", "x")), *PLAN, **no_git)

    assert (plain["status"], plain["changed_files"], plain.warnings) == ("SUCCESS", "unknown", {"changes_unknown"})
    assert "git is not installed" in plain.handoff
    assert host.call("undo", plain["run_id"]).code == 1
    assert wrote["status"] == "READ_ONLY_VIOLATED"
    assert host.run(GOOD, "--scope", "src", **no_git).code == host.run(GOOD, "--isolate", **no_git).code == 2
    assert len(host.launches) == 2


def test_two_editors_do_not_share_a_workspace_and_other_overlaps_are_warned_of(host):
    first = host.hold([INIT], *EDITS)

    second, reader = host.run(GOOD, "--dangerously-skip-permissions", "-w", "src"), host.run(GOOD, *PLAN)
    host.release()

    assert second.verdict == ("WORKSPACE_BUSY", 75)
    assert first.run_id in second["reason"]
    assert "overlapping_runs" in reader.warnings & first.reply().warnings


def test_an_isolated_run_sees_uncommitted_work_and_is_pointed_at_its_copy(host):
    host.script(doing(("shell", "git log && test ! -e .env && cat notes.txt a.txt > seen.txt")))
    task = f"Edit {host.workspace}/a.txt, not {host.workspace}2."

    reply = host.call(task, "--isolate", "-f", "a.txt", "--verify", "test -e seen.txt")

    copy, prompt = host.launches[0]["cwd"], host.launches[0]["prompt"]
    assert reply["status"] == "SUCCESS"
    assert f"Edit {copy}/a.txt, not {host.workspace}2." in prompt
    assert f"- {copy}{os.sep}a.txt" in prompt
    assert not (host.workspace / "seen.txt").exists()
    assert host.call("prune", "--older-than", "1ms")["kept_unapplied"] == reply["run_id"]
    as_typed(host, reply["next"])
    assert (host.workspace / "seen.txt").read_text() == "untracked\n" + LINES + "the user's\n"
    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"
    assert not Path(copy).exists()


def test_four_parallel_edits_lose_nothing_and_a_conflict_is_named(host):
    lines = (5, 15, 25, 35, 5)
    calls = [host.hold([INIT, edit(n, f"agy {i}")], "--isolate", *EDITS, gate=i) for i, n in enumerate(lines)]
    applied = []
    for number, call in enumerate(calls):
        host.release(number)
        assert call.reply()["status"] == "SUCCESS"
        applied.append(host.call("apply", call.run_id))

    text = (host.workspace / "a.txt").read_text()
    assert [f"agy {number}" in text for number in range(5)] == [True] * 4 + [False]
    assert text.endswith("the user's\n")
    assert [reply.code for reply in applied] == [0, 0, 0, 0, 1]
    assert "a.txt" in applied[4]["reason"]


@pytest.mark.parametrize("tool", ["write", "shell"])
def test_a_write_to_the_original_is_a_violation(host, tool):
    target = host.workspace / "src/b.txt"
    step = ("write", str(target), "x") if tool == "write" else ("shell", f"echo x > '{target}'")

    reply = host.run(doing(step), "--isolate")

    assert reply["status"] == "SCOPE_VIOLATED"
    assert "b.txt" in reply["reason"]


def test_a_resumed_isolated_run_goes_on_in_its_copy_and_applies_with_the_turn_before(host):
    first = host.run(doing(edit(5, "first")), "--isolate", "--scope", "a.txt")
    host.script(doing(edit(6, "second")))
    second = host.call("resume", first["run_id"], "Go on.")

    assert host.launches[0]["cwd"] == host.launches[1]["cwd"]
    assert "- a.txt" in host.launches[1]["prompt"]
    host.call("apply", second["run_id"])
    assert "first\nsecond\n" in (host.workspace / "a.txt").read_text()
    host.call("undo", second["run_id"])
    assert git(host.workspace, "diff", "--numstat") == b"1\t0\ta.txt\n"
    remove(host.launches[0]["cwd"])
    assert "no isolated copy" in host.call("resume", second["run_id"], "Go on.")["reason"]

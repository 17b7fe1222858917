"""The paths after RUN, `diff --stat` and `discard`."""

from pathlib import Path

import pytest

from ..files import git, lay_out
from ..host import GOOD, INIT
from . import steps
from .steps import DIRTY, blocked_after, changed_lines, doing, edit, follow, resume

pytestmark = [pytest.mark.git, pytest.mark.sh]
FIX_AND_NOISE = doing(edit(3, "fix"), ("write", "src/b.txt", "noise\n"), ("write", "src/new.txt", "more noise\n"))


@pytest.fixture(autouse=True)
def dirty_repository(host):
    steps.dirty_repository(host.workspace)


def text(host, path):
    return (host.workspace / path).read_text() if (host.workspace / path).exists() else None


def stored_files(host):
    return {path: path.read_bytes() for path in host.store.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_keeping_the_fix_and_dropping_the_rest(host):
    run = host.run(FIX_AND_NOISE, "--isolate", "--verify", "true")
    assert changed_lines(host, run, "a.txt") == ["-line 3", "+fix"]

    applied = host.call("apply", run["run_id"], "a.txt")

    assert (applied["job_state"], text(host, "src/b.txt")) == ("partly-applied", "b\n")
    assert "has not run on this part" in applied["reason"]
    assert follow(host, host.call("status", run["run_id"])).stdout.splitlines() == [
        "modified a.txt | +1 -1, applied",
        "modified src/b.txt | +1 -1, unapplied",
        "added    src/new.txt | +1 -0, unapplied",
        "3 files changed, +3 -2, job_state=partly-applied",
    ]
    assert host.call("prune", "--older-than", "1ms", "--dry-run")["kept_unapplied"] == run["run_id"]
    assert host.call("discard", run["run_id"])["job_state"] == "partly-applied"
    assert host.call("prune", "--older-than", "1ms", "--dry-run")["would_remove"] == run["run_id"]
    assert (host.call("apply", run["run_id"])["changed_files"], text(host, "src/b.txt")) == ("0", "b\n")
    assert (follow(host, applied)["job_state"], text(host, "a.txt")) == ("unapplied", DIRTY)


@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
def test_undoing_a_folder_and_applying_it_again(host, isolate):
    run = host.run(FIX_AND_NOISE, *isolate)
    host.call("apply", run["run_id"])

    undone = host.call("undo", run["run_id"], "src/")

    assert (undone["job_state"], text(host, "src/b.txt"), text(host, "src/new.txt")) == ("partly-applied", "b\n", None)
    assert "fix" in text(host, "a.txt")
    assert (follow(host, undone)["job_state"], text(host, "src/b.txt")) == ("applied", "noise\n")


def test_a_resume_in_place_goes_on_without_what_was_undone(host):
    first = host.run(blocked_after(edit(3, "fix"), ("write", "src/b.txt", "noise\n")))
    host.call("undo", first["run_id"], "src/b.txt")

    second = resume(host, first, doing(edit(20, "second")))

    assert (second["job_state"], changed_lines(host, second)) == ("applied", ["-line 3", "+fix", "-line 20", "+second"])


def test_a_resume_in_a_copy_of_which_a_part_is_applied(host):
    first = host.run(blocked_after(edit(3, "one"), ("write", "src/b.txt", "noise\n")), "--isolate")
    host.call("apply", first["run_id"], "a.txt")
    second = resume(host, first, doing(edit(4, "two")))

    assert (second["job_state"], follow(host, second)["job_state"]) == ("partly-applied", "applied")
    assert ("one\ntwo\n" in text(host, "a.txt"), text(host, "src/b.txt")) == (True, "noise\n")
    assert (host.call("undo", second["run_id"])["job_state"], text(host, "a.txt")) == ("unapplied", DIRTY)


def test_a_path_starts_at_the_workspace_or_where_it_is_typed(host):
    run, inside = host.run(doing(*FIX_AND_NOISE[1:-2], ("write", "b.txt", "x"))), {"cwd": host.workspace / "src"}

    def files(*paths, **options):
        return [file["path"] for file in host.call("diff", run["run_id"], "--json", *paths, **options)["files"]]

    assert files("new.txt", "../a.txt", **inside) == files("./src/new.txt", host.workspace / "a.txt", cwd=host.folder)
    assert files("new.txt", "../a.txt", **inside) == ["a.txt", "src/new.txt"]
    assert "may mean" in host.call("undo", run["run_id"], "b.txt", **inside)["reason"]


@pytest.mark.parametrize("name", ["moved.txt", "größer.txt"])
def test_a_rename_goes_with_both_its_names(host, name):
    run = host.run(doing(("shell", f"mv a.txt {name}"), ("write", "other.txt", "x")))

    host.call("undo", run["run_id"], name)

    assert (text(host, "a.txt"), text(host, name), text(host, "other.txt")) == (DIRTY, None, "x")


@pytest.mark.parametrize("command", ["diff", "apply", "undo"])
@pytest.mark.parametrize("path", ["notes.txt", "src/b", "../a.txt", ""])
def test_a_path_that_is_not_in_the_job_changes_nothing(host, command, path):
    run = host.run(FIX_AND_NOISE, *["--isolate"][: command == "apply"])
    before = stored_files(host), git(host.workspace, "diff")

    refused = host.call(command, run["run_id"], "a.txt", path, "--json")

    assert (refused.verdict, path in refused["reason"]) == (("INVALID_REQUEST", 2), True)
    assert (stored_files(host), git(host.workspace, "diff")) == before


def test_discard_removes_the_copy_and_the_kept_files_and_leaves_the_record(host):
    lay_out(host.workspace, {".worktreeinclude": ".env\n", ".env": "KEY=the-secret-of-this-test\n"})
    run = host.run(doing(edit(3, "agy"), ("shell", "echo more >> .env")), "--isolate")
    patch = host.call("diff", run["run_id"]).raw

    assert host.call("discard", run["run_id"]).verdict == ("DISCARDED", 0)

    assert not Path(host.launches[0]["cwd"]).exists()
    assert [path for path, data in stored_files(host).items() if b"the-secret" in data] == []
    assert (host.call("diff", run["run_id"]).raw, host.call("audit", run["run_id"]).code) == (patch, 0)
    assert [host.call(verb, run["run_id"])["status"] for verb in ("apply", "undo")] == ["REFUSED"] * 2
    assert (host.call("discard", run["run_id"]).code, resume(host, run, GOOD)["status"]) == (0, "INVALID_REQUEST")
    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"


def test_a_live_job_and_an_applied_one_are_not_discarded(host):
    live = host.hold([INIT, edit(3, "agy")], "--isolate")

    assert host.call("discard", live.run_id).verdict == ("REFUSED", 1)
    host.release()
    follow(host, live.reply())
    refused = host.call("discard", live.run_id)
    assert (refused["status"], follow(host, refused)["status"]) == ("REFUSED", "UNDONE")


def test_discard_leaves_what_undo_set_aside(host):
    run = host.run(doing(("shell", "echo changed > .env")))
    aside = Path(host.call("undo", run["run_id"])["set_aside"], ".env")

    assert (host.call("discard", run["run_id"])["status"], aside.read_text()) == ("DISCARDED", "changed\n")
    assert host.call("prune", "--older-than", "1ms")["removed_set_aside"] == str(aside.parent)


@pytest.mark.parametrize("first_applied", [False, True])
def test_a_bad_follow_up_is_discarded_and_the_first_job_stays(host, first_applied):
    first = host.run(doing(edit(3, "good")), "--isolate")
    second = resume(host, first, doing(edit(20, "bad")))
    assert second["run_id"] in host.call("discard", first["run_id"])["next"]
    if first_applied:
        follow(host, first)

    assert host.call("discard", second["run_id"])["job_state"] == "discarded"

    assert host.call("apply", first["run_id"])["job_state"] == "applied"
    assert ("good" in text(host, "a.txt"), "bad" in text(host, "a.txt")) == (True, False)
    assert (host.call("undo", first["run_id"])["job_state"], text(host, "a.txt")) == ("unapplied", DIRTY)

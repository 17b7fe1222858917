"""A store that the first release wrote still serves every command. The tests make it with that very commit."""

import json

import pytest

from ..e2e.steps import DIRTY, abandon, blocked_after, changed_lines, dirty_repository, doing, edit, resume
from ..files import git
from ..host import GOOD, INIT
from .releases import FIRST, calling

pytestmark = [pytest.mark.git, pytest.mark.posix]


@pytest.fixture
def old(host, tmp_path_factory):
    dirty_repository(host.workspace)
    return calling(FIRST, tmp_path_factory)


def text(host, path="a.txt"):
    return (host.workspace / path).read_text()


def test_every_reader_gives_what_the_release_gave(host, old):
    runs = [
        host.run(doing(edit(3, "agy")), "--verify", "true", **old),
        host.run(blocked_after(edit(20, "agy")), **old),
        host.run(GOOD, "--mode", "plan", **old),
        host.run(doing(("write", "new.txt", "x")), "--isolate", "--scope", "src", **old),
    ]

    assert [run["status"] for run in runs] == ["SUCCESS", "HEADLESS_PERMISSION_BLOCKED", "SUCCESS", "SCOPE_VIOLATED"]
    assert not (host.store / "runs" / runs[0]["run_id"] / "task.md").exists(), "the release did not write this"
    for run in runs:
        status = host.call("status", run["run_id"])
        assert ({key: status[key] for key in run}, status.code) == (run, run.code)
        assert host.call("audit", run["run_id"], "--sha256", run["receipt_sha256"]).code == 0
        assert host.call("diff", run["run_id"]).raw == host.call("diff", run["run_id"], **old).raw
    listed = [
        (row["run_id"], row["status"], row["task"]) for row in json.loads(host.call("list", "--json").raw)["runs"]
    ]
    assert listed == [(run["run_id"], run["status"], "Do the task.") for run in reversed(runs)]
    assert host.call("prune", "--older-than", "1ms")["kept_unapplied"] == runs[-1]["run_id"]


@pytest.mark.parametrize("workspace", [".", "src"])
def test_undo_apply_and_resume_in_the_workspace(host, old, workspace):
    file = str(host.workspace / "src/b.txt")
    first = host.run(blocked_after(("write", file, "first\n")), "-w", workspace, **old)

    assert (host.call("undo", first["run_id"])["status"], text(host, file)) == ("UNDONE", "b\n")
    assert (host.call("apply", first["run_id"])["status"], text(host, file)) == ("APPLIED", "first\n")

    second = resume(host, first, doing(("write", file, "first\nsecond\n")))

    assert (second["status"], changed_lines(host, second)) == ("SUCCESS", ["-b", "+first", "+second"])
    assert "+++ b/src/b.txt" in host.call("diff", first["run_id"]).stdout
    assert (host.call("undo", second["run_id"])["status"], text(host, file)) == ("UNDONE", "b\n")


@pytest.mark.parametrize("workspace", [".", "src"])
@pytest.mark.parametrize("applied", [False, True])
def test_an_isolated_chain(host, old, workspace, applied):
    path = "src/b.txt" if workspace == "." else "b.txt"
    first = host.run(blocked_after(("write", path, "one\n")), "--isolate", "-w", workspace, **old)
    host.script(doing(("write", path, "one\ntwo\n")))
    second = host.call("resume", first["run_id"], **old)
    if applied:
        assert host.call("apply", second["run_id"], **old)["status"] == "APPLIED"
        assert (host.call("undo", second["run_id"])["status"], text(host, "src/b.txt")) == ("UNDONE", "b\n")

    assert changed_lines(host, second) == ["-b", "+one", "+two"]

    third = resume(host, second, doing(("write", path, "one\ntwo\nthree\n")))

    assert (third["status"], changed_lines(host, third)) == ("SUCCESS", ["-b", "+one", "+two", "+three"])
    host.call("apply", third["run_id"])
    assert text(host, "src/b.txt") == "one\ntwo\nthree\n"
    host.call("undo", third["run_id"])
    assert git(host.workspace, "status", "--short") == b" M a.txt\n?? notes.txt\n"


@pytest.mark.parametrize("asked_before", [False, True])
@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
def test_an_abandoned_run(host, old, isolate, asked_before):
    call = host.hold([INIT, edit(3, "first"), ("say", "So far.")], *isolate, **old)
    call.until_recorded("So far.")
    first = abandon(host, call)
    if asked_before:
        host.call("status", first["run_id"], **old)

    status = host.call("status", first["run_id"])

    assert (status["status"], status["changed_files"], host.call("audit", first["run_id"]).code) == (
        "ABANDONED",
        "1",
        0,
    )
    assert changed_lines(host, first) == ["-line 3", "+first"]
    second = resume(host, first, doing(edit(20, "second")))
    assert changed_lines(host, second) == ["-line 3", "+first", "-line 20", "+second"]
    assert (host.call("apply", second["run_id"])["status"], "first" in text(host)) == ("APPLIED", True)
    assert (host.call("undo", second["run_id"])["status"], text(host)) == ("UNDONE", DIRTY)


def test_a_file_that_the_user_deleted_after_an_abandoned_run_stays_deleted(host, old):
    call = host.hold([INIT, ("write", "src/b.txt", "agy\n"), ("say", "So far.")], **old)
    call.until_recorded("So far.")
    run = abandon(host, call)
    (host.workspace / "notes.txt").unlink()

    assert "notes.txt: it was written after the run had ended" in host.call("undo", run["run_id"])["reason"]
    assert not (host.workspace / "notes.txt").exists()

"""What the readers say of a job as it is applied and undone, and the journal from which they say it."""

import json
import os
import sys
from pathlib import Path

import pytest

from ..files import git, lay_out
from ..host import GOOD, INIT, until
from . import steps
from .steps import DIRTY, EDITS, PLAN, blocked_after, doing, edit, follow, resume

pytestmark = [pytest.mark.git, pytest.mark.sh]


@pytest.fixture(autouse=True)
def dirty_repository(host):
    steps.dirty_repository(host.workspace)


def states(host, run):
    """What each reader says, which must be one thing."""
    run_id, export = run["run_id"], host.folder / f"export-{len([*host.folder.glob('export-*')])}"
    listed = next(row for row in host.call("list", "--json")["runs"] if row["run_id"] == run_id)
    replies = [host.call(reader, run_id, "--json") for reader in ("status", "wait", "audit", "diff")]
    replies += [host.call("export", run_id, "-o", export), host.call("audit", export, "--json")]
    assert (replies[2]["agrees"], replies[-1]["agrees"]) == (True, True)
    return {reply["job_state"] for reply in (listed, *replies)}


def checking(host, run, then="true"):
    """An `apply` whose check has begun, and waits for the file `go`."""
    started, go = host.folder / "started", host.folder / "go"
    check = f"touch '{started}'; until test -e '{go}'; do sleep 0.02; done; {then}"
    call = host.start("apply", run["run_id"], "--verify", check)
    until(started.exists)
    return call, go


def journal_of(run):
    return Path(run["receipt_path"]).with_name("journal.md")


def test_every_reader_follows_an_isolated_job_through_its_life(host):
    run = host.run(doing(edit(3, "agy")), "--isolate")
    assert (run["job_state"], states(host, run)) == ("unapplied", {"unapplied"})

    assert (follow(host, run)["job_state"], states(host, run)) == ("applied", {"applied"})
    assert follow(host, host.call("status", run["run_id"]))["status"] == "UNDONE"
    assert states(host, run) == {"unapplied"}
    assert (host.call("discard", run["run_id"]).verdict, states(host, run)) == (("DISCARDED", 0), {"discarded"})

    exports = sorted(host.folder.glob("export-*"))
    for name in ("journal.md", "statement.json", "report.html"):
        assert len({(export / name).read_bytes() for export in exports}) == 4


def test_a_job_in_place_starts_as_applied_and_one_that_never_began_has_no_state(host):
    run, refused = host.run(doing(edit(3, "agy"))), host.run(GOOD, "--agy-binary", "missing")

    assert (run["job_state"], "job_state" in refused) == ("applied", False)
    assert host.call("undo", refused["run_id"])["status"] == "REFUSED"
    assert host.call("undo", run["run_id"])["job_state"] == "unapplied"
    assert follow(host, host.call("status", run["run_id"]))["job_state"] == "applied"


def test_the_journal_says_who_when_which_files_and_which_check(host):
    run = host.run(doing(edit(3, "agy")), "--isolate")
    host.call("apply", run["run_id"], "--verify", "exit 3")
    applied = host.call("apply", run["run_id"], "--verify", "true")

    audit = host.call("audit", run["run_id"], "--json", "--sha256", applied["journal_sha256"])

    failed, passed = audit["operations"]
    assert (failed["result"], failed["check"]["exit_code"], audit["agrees"]) == ("rolled back", 3, True)
    assert passed["check"] == {"command": "true", "granted_by": "flag", "exit_code": 0}
    assert (passed["user"], passed["at"] > audit["started"]) == (audit["user"], True)
    assert passed["files"][0]["after"] == steps.sha256(host.workspace / "a.txt")
    assert audit["commit"] == git(host.workspace, "rev-parse", "HEAD").decode().strip()


def test_the_journal_has_no_digest_of_an_ignored_file(host):
    digest = steps.sha256(host.workspace / ".env")
    run = host.run(doing(("shell", "rm .env")))

    host.call("undo", run["run_id"])

    assert (".env" in journal_of(run).read_text(), digest in journal_of(run).read_text()) == (True, False)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lines: [line.replace('"code":3', '"code":0') for line in lines],
        lambda lines: [line.replace('"user":"', '"user":"x') for line in lines],
        lambda lines: lines[:5] + lines[6:],
        lambda lines: lines[:5],
        lambda lines: [],
    ],
    ids=["result", "user", "gap", "end", "all"],
)
def test_an_edit_to_the_journal_is_caught(host, tamper):
    run = host.run(doing(edit(3, "agy")), "--isolate")
    host.call("apply", run["run_id"], "--verify", "exit 3")

    lines = journal_of(run).read_bytes().decode().splitlines(keepends=True)
    journal_of(run).write_bytes("".join(tamper(lines)).encode())

    audit = host.call("audit", run["run_id"])
    assert (audit.code, "journal.md disagrees" in audit.stdout) == (1, True)
    assert host.call("apply", run["run_id"])["status"] == "REFUSED"
    assert host.call("export", run["run_id"], "-o", host.folder / "out")["status"] == "EVIDENCE_DIFFERS"


def test_a_killed_check_leaves_the_job_unfinished_and_no_secret_outside_the_store(host):
    run = host.run(doing(edit(3, "agy")), "--isolate")
    call, go = checking(host, run)
    assert (host.call("status", run["run_id"]).verdict, host.call("discard", run["run_id"])["status"]) == (
        ("RUNNING", 75),
        "REFUSED",
    )

    call.kill()
    call.wait()

    status, before = host.call("status", run["run_id"]), journal_of(run).read_bytes()
    assert (states(host, run), "unchecked changes" in status["reason"]) == ({"unfinished"}, True)
    assert [path for path in host.temp.rglob("*") if path.is_file()] == []
    assert (host.call("discard", run["run_id"])["status"], journal_of(run).read_bytes()) == ("REFUSED", before)
    assert resume(host, run, GOOD)["status"] == "INVALID_REQUEST"
    assert "job_state=unfinished" in host.call("prune", "--older-than", "1ms")["kept_job"]
    go.touch()
    assert steps.as_typed(host, status["next"].partition("to finish it: ")[2])["job_state"] == "applied"
    assert [*journal_of(run).parent.glob("scratch-*")] == []


def test_cancel_stops_the_check_and_the_files_are_put_back(host):
    run = host.run(doing(edit(3, "agy")), "--isolate")
    call, _ = checking(host, run)

    cancelled = host.call("cancel", run["run_id"])

    assert (cancelled["job_state"], "stopped by the cancel command" in cancelled["reason"]) == ("unapplied", True)
    assert (call.reply()["status"], (host.workspace / "a.txt").read_text()) == ("INTERRUPTED", DIRTY)


@pytest.mark.parametrize("line", [30, 3])
def test_a_line_saved_during_a_passing_check_outlives_undo(host, line):
    run, file = host.run(doing(edit(3, "agy")), "--isolate"), host.workspace / "a.txt"
    call, go = checking(host, run)
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join([*lines[:line], "mine\n", *lines[line + 1 :]]), newline="")
    go.touch()
    call.reply()

    undone = host.call("undo", run["run_id"])

    assert ("agy" in file.read_text(), "a.txt" in undone["reason"].partition(". ")[2]) == (False, True)
    assert "mine" in (file if line == 30 else Path(undone["set_aside"], "a.txt")).read_text()


@pytest.mark.parametrize("mode", [EDITS, ()])
@pytest.mark.parametrize("command", ["apply", "undo"])
def test_neither_writes_beside_a_run_that_may_edit(host, command, mode):
    run = host.run(doing(edit(3, "agy")), *["--isolate"][: command == "apply"])
    before, live = (host.workspace / "a.txt").read_text(), host.hold([INIT], *mode)

    busy = host.call(command, run["run_id"])

    assert (busy.verdict, busy["next"].endswith(live.run_id)) == (("WORKSPACE_BUSY", 75), True)
    assert (host.workspace / "a.txt").read_text() == before


def test_no_run_that_may_edit_starts_beside_a_check(host):
    call, go = checking(host, host.run(doing(edit(3, "agy")), "--isolate"))

    assert [host.run(GOOD, *mode)["status"] for mode in (EDITS, PLAN)] == ["WORKSPACE_BUSY", "SUCCESS"]
    go.touch()
    assert call.reply()["status"] == "APPLIED"


def test_python_sees_each_edit_of_the_same_size_and_what_the_check_built_is_named(host):
    lay_out(host.workspace, {"app.py": "value = 1\n", ".gitignore": "__pycache__/\ndist/\n.env\n"})
    run = host.run(doing(("write", "app.py", "value = 2\n")), "--isolate")
    show = f"env -u PYTHONDONTWRITEBYTECODE PYTHONPATH=. '{sys.executable}' -c 'import app; print(app.value)'"
    os.utime(host.workspace / "app.py")
    host.call(command=["sh", "-c", show])

    failed = host.call("apply", run["run_id"], "--verify", f"mkdir dist; cp app.py dist; {show}; false")

    assert (failed["verify_output"], host.call(command=["sh", "-c", show]).stdout) == ("2", f"1{os.linesep}")
    assert "dist" in failed["reason"]


@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
@pytest.mark.parametrize("then", ["", "echo more >> src/b.txt", "printf 'b\\nboth\\n' > src/b.txt"])
def test_merging_twice_changes_nothing(host, isolate, then):
    run, file = host.run(doing(("shell", "echo agy >> src/b.txt")), *isolate), host.workspace / "src/b.txt"
    file.write_bytes(b"b\nmine\n")
    host.call("apply", run["run_id"], "--merge")
    host.call(command=["sh", "-c", then])
    before = file.read_text()

    again = host.call("apply", run["run_id"], "--merge")

    assert (again["changed_files"], file.read_text(), "conflict" in again) == ("0", before, "<<<" in before)


def test_another_jobs_markers_are_never_nested(host):
    one, two = (host.run(doing(("shell", f"echo {word} >> src/b.txt")), "--isolate") for word in ("one", "two"))
    (host.workspace / "src/b.txt").write_bytes(b"b\nmine\n")
    host.call("apply", one["run_id"], "--merge")

    assert "conflict markers of an earlier apply" in host.call("apply", two["run_id"], "--merge")["reason"]


@pytest.mark.parametrize("second", [("write", "new.txt", "x"), edit(30, "second")])
def test_a_change_that_comes_back_from_a_stash_is_named(host, second):
    git(host.workspace, "commit", "-qam", "clean")
    first = host.run(blocked_after(edit(3, "first")))
    git(host.workspace, "stash")
    resume(host, first, doing(second))
    git(host.workspace, "add", "-u")
    git(host.workspace, "stash", "pop")

    undone = host.call("undo", first["run_id"])

    assert undone["still_changed"].startswith(f"a.txt (it holds a change of run {first['run_id']}")


def test_list_shows_the_state_to_a_person(host):
    host.run(doing(edit(3, "agy")), "--isolate")

    header, row = host.call("list").stdout.splitlines()

    assert (header.split()[2], row.split()[2]) == ("JOB", "unapplied")
    assert json.loads(host.call("list", "--json").raw)["runs"][0]["job_state"] == "unapplied"

"""Faults that lay between two features, each of which worked alone."""

from pathlib import Path

import pytest

from agy_fsm.jobs.ended_run import CLOCK_SLACK

from ..files import git, lay_out, repository
from ..host import INIT, until
from .steps import EDITS, abandon, doing, follow

pytestmark = [pytest.mark.git, pytest.mark.sh]


@pytest.fixture(autouse=True)
def project(host):
    repository(host.workspace, {".gitignore": ".env\ndata\n.pgpass\n", "a.txt": "a\n"})
    lay_out(host.workspace, {".env": "A=1\n", "data/d.csv": "precious\n"})


def page(host, run):
    export = host.call("export", run["run_id"], "-o", host.folder / f"export-{len([*host.folder.glob('export-*')])}")
    return Path(export["report_path"]).read_text("utf-8")


@pytest.mark.links
@pytest.mark.parametrize("step", [("shell", "rm shared/d.csv"), ("write", "shared/d.csv", "agy's")], ids=["sh", "tool"])
def test_an_isolated_runs_write_through_a_link_is_a_violation_that_undo_reverses(host, step):
    git(host.workspace, "worktree", "add", "-q", linked := host.folder / "linked")
    (linked / "shared").symlink_to(host.workspace / "data")

    run = host.run(doing(step, ("write", "a.txt", "fixed\n")), *EDITS, "--isolate", "-w", linked)

    assert (run["status"], "some of it is there" in page(host, run)) == ("SCOPE_VIOLATED", True)
    assert follow(host, host.call("discard", run["run_id"]))["status"] == "UNDONE"
    assert (host.workspace / "data/d.csv").read_text() == "precious\n"
    assert "left_in_copy" not in host.call("apply", run["run_id"])


@pytest.mark.parametrize(
    ("name", "content"), [(".pgpass", "localhost:5432:app:app:{}\n"), (".env.staging", "DB_PASSWORD={}\n")]
)
def test_a_password_file_and_an_env_file_that_no_rule_ignores_yet(host, name, content):
    lay_out(host.workspace, {name: content.format(secret := "Pgp9secretval8")})

    run = host.run([INIT, ("say", f"It is {secret}."), ("result",)])

    assert ("It is " in run.handoff, secret in run.handoff + run.receipt) == (True, False)


def test_conflicts_are_told_for_as_long_as_their_markers_remain(host):
    run = host.run(doing(("write", "a.txt", "agy\n")), "--isolate")
    lay_out(host.workspace, {"a.txt": "mine\n"})
    host.call("apply", run["run_id"], "--merge")
    host.call("apply", run["run_id"], "--verify", "true")

    assert "markers remain in a.txt" in host.call("status", run["run_id"])["reason"]
    assert "with conflicts to resolve" in page(host, run)
    lay_out(host.workspace, {"a.txt": "both\n"})
    assert "markers" not in host.call("status", run["run_id"])["reason"]


def test_the_report_of_an_undo_that_left_something_says_so_at_the_top(host):
    run = abandon(host, host.hold([INIT, ("shell", "echo agy >> a.txt; touch new.txt")]))
    lay_out(host.workspace, {"a.txt": "a\nagy\nmine\n"})
    host.call("undo", run["run_id"])

    assert "Undone, but not all is back" in page(host, run)


def test_the_old_content_of_what_a_second_undo_passes_over_is_where_it_says(host):
    run = host.run(doing(("write", "data/d.csv", "agy's\n"), ("write", "a.txt", "agy's\n")))
    host.call("undo", run["run_id"])
    lay_out(host.workspace, {"data/d.csv": "mine\n"})
    host.call("apply", run["run_id"])

    [line] = host.call("undo", run["run_id"], "--json")["still_changed"]

    assert Path(line.partition("its old content is in ")[2].removesuffix(")")).read_text() == "precious\n"


@pytest.mark.parametrize("ending", ["true", "false", "killed"])
def test_what_the_check_of_an_apply_destroys_is_kept(host, ending):
    run, started = host.run(doing(("write", "new.txt", "x")), "--isolate"), host.folder / "started"
    lay_out(host.workspace, {"notes.txt": "mine\n"})
    then = "sleep 100" if ending == "killed" else ending
    call = host.start("apply", run["run_id"], "--verify", f"rm -r data notes.txt; touch '{started}'; {then}")
    if ending == "killed":
        until(started.exists)
        call.kill()
        call.wait()
        call = host.start("undo", run["run_id"])

    assert "set_aside" in call.reply()
    [aside] = host.store.glob("runs/*/set-aside-*")
    assert [(aside / path).read_text() for path in ("data/d.csv", "notes.txt")] == ["precious\n", "mine\n"]


def test_what_the_first_check_destroys_is_kept_when_agy_never_starts(host):
    lay_out(host.workspace, {"a.txt": "uncommitted\n"})

    run = host.run(doing(), "--verify", "rm -r data; echo > a.txt; no-such-program")

    aside = Path(run["receipt_path"]).with_name("set-aside")
    assert (run["status"], str(aside) in run.handoff) == ("INVALID_REQUEST", True)
    assert [(aside / path).read_text() for path in ("data/d.csv", "a.txt")] == ["precious\n", "uncommitted\n"]


def test_undo_restores_an_ignored_file_that_is_too_large_for_a_patch(host):
    lay_out(host.workspace, {"data/big.db": (content := b"x" * 17_000_000)})
    run = host.run(doing(("shell", "rm -r data")))

    assert host.call("undo", run["run_id"])["job_state"] == "unapplied"
    assert (host.workspace / "data/big.db").read_bytes() == content


def test_no_next_leads_round_in_a_circle(host):
    run = host.run(doing(("write", ".env", "A=2\n")))
    lay_out(host.workspace, {".env": "A=3\n"})
    host.call("undo", run["run_id"])
    blocked = host.run(doing(("write", "new/file", "x")), "--isolate")
    lay_out(host.workspace, {"new": "a file in the folder's way"})

    assert [" audit " in host.call(verb, run["run_id"])["next"] for verb in ("status", "discard")] == [True, True]
    assert "--merge" not in host.call("apply", blocked["run_id"], "--merge")["next"]


def test_what_a_long_command_writes_just_before_the_run_is_abandoned_is_undone(host):
    work = f"sleep {CLOCK_SLACK + 1}; echo agy > new.txt; sleep 100"  # No record is written meanwhile.
    host.script([INIT, ("shell", work)])
    call = host.start("Do the task.", *EDITS)
    until((host.workspace / "new.txt").exists)

    undone = host.call("undo", abandon(host, call)["run_id"])

    assert (undone["status"], (host.workspace / "new.txt").exists()) == ("UNDONE", False)

"""`apply --verify` and `apply --merge`."""

import shutil
import signal
from pathlib import Path

import pytest

from ..host import until
from . import steps
from .steps import DIRTY, doing, edit, follow

pytestmark = [pytest.mark.git, pytest.mark.sh]


@pytest.fixture(autouse=True)
def dirty_repository(host):
    steps.dirty_repository(host.workspace)


def everything(host):
    files = (file for file in host.workspace.rglob("*") if ".git" not in file.parts)
    return {file: file.is_file() and file.read_bytes() for file in files}


def test_two_runs_that_pass_apart_and_fail_together(host):
    check = "if test -e one -a -e new/two; then echo they clash; exit 3; fi"
    one, two = (host.run(doing(("write", path, "x")), "--isolate", "--verify", check) for path in ("one", "new/two"))
    assert follow(host, one).verdict == ("APPLIED", 0)
    before = everything(host)

    failed = follow(host, two)

    assert (failed.verdict, failed["verify_output"]) == (("VERIFY_FAILED", 7), "they clash")
    assert everything(host) == before
    assert host.call("prune", "--older-than", "1ms", "--dry-run")["kept_unapplied"] == two["run_id"]
    host.call("undo", one["run_id"])
    assert follow(host, two).verdict == ("APPLIED", 0)


def test_a_failed_check_puts_back_the_jobs_files_and_loses_no_other_write(host):
    run = host.run(doing(edit(3, "agy")), "--isolate")

    failed = host.call("apply", run["run_id"], "--verify", "echo saved | tee -a a.txt notes.txt; false")

    assert (host.workspace / "a.txt").read_text() == DIRTY
    aside = [line.removeprefix("set_aside=") for line in failed.stdout.splitlines() if line.startswith("set_aside=")]
    assert [Path(copy).read_text().splitlines()[-1] for copy in aside] == ["saved", "untracked"]
    assert (host.workspace / "notes.txt").read_text() == "untracked\nsaved\n"
    assert "left so: notes.txt" in failed["reason"]


def test_files_that_cannot_be_put_back_are_said_to_be_there(host):
    run = host.run(doing(edit(3, "agy"), ("shell", "rm notes.txt")), "--isolate")

    failed = host.call("apply", run["run_id"], "--verify", "mkdir notes.txt; touch notes.txt/inner; false")

    assert (failed["status"], "could not be put back" in failed["reason"]) == ("ERROR", True)
    shutil.rmtree(host.workspace / "notes.txt")
    assert follow(host, failed)["status"] == "UNDONE"
    assert (host.workspace / "a.txt").read_text() == DIRTY


def test_undo_reverses_what_a_formatter_made_of_the_files_and_names_its_other_writes(host):
    run = host.run(doing(("write", "new.txt", "x")), "--isolate")

    applied = host.call("apply", run["run_id"], "--verify", "echo formatted | tee new.txt src/b.txt")
    undone = follow(host, applied)

    assert (applied["status"], applied.warnings) == ("APPLIED", {"verify_wrote"})
    assert not (host.workspace / "new.txt").exists()
    assert undone["still_changed"].startswith("src/b.txt")


@pytest.mark.signals
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_check_that_is_stopped_has_not_passed(host, stop):
    run, before, started = host.run(doing(edit(3, "agy")), "--isolate"), everything(host), host.folder / "started"
    check = f"test -e '{started}' || {{ touch '{started}'; sleep 100; }}; false"
    call = host.start("apply", run["run_id"], "--verify", check)
    until(started.exists)

    call.send_signal(signal.Signals[stop])

    stopped = call.reply()
    assert host.call("prune", "--older-than", "1ms")["kept_unapplied"] == run["run_id"]
    if stop == "SIGKILL":
        assert host.call("apply", run["run_id"], "--verify", check)["status"] == "VERIFY_FAILED"
    else:
        assert (stopped["status"], everything(host)) == ("INTERRUPTED", before)
        assert follow(host, stopped)["status"] == "VERIFY_FAILED"
    assert everything(host) == before


def test_two_runs_add_a_line_to_one_changelog(host):
    one, two = (host.run(doing(("shell", f"echo {word} >> src/b.txt")), "--isolate") for word in ("one", "two"))
    changelog = host.workspace / "src/b.txt"
    follow(host, one)

    refused = follow(host, two)
    merged = follow(host, refused)
    host.call("apply", two["run_id"], "--merge")

    assert (refused.verdict, merged["conflict"]) == (("REFUSED", 1), "src/b.txt: it has conflict markers")
    assert changelog.read_text() == "b\n<<<<<<< workspace\none\n=======\ntwo\n>>>>>>> agy\n"
    assert follow(host, merged)["status"] == "UNDONE"
    assert changelog.read_text() == "b\none\n"


def test_apply_says_what_it_leaves_behind_and_that_the_job_had_failed(host):
    run = host.run(doing(edit(3, "agy"), ("write", ".env", "x")), "--isolate", "--scope", "src")

    reason = host.call("apply", run["run_id"])["reason"]

    assert "Left in the copy, since git ignores them: .env." in reason
    assert reason.endswith("The job had ended as SCOPE_VIOLATED.")
    assert (host.workspace / ".env").read_text() == "secret"


def test_a_file_too_large_to_store_is_brought_by_hand(host):
    run = host.run(doing(edit(3, "agy"), ("shell", "head -c 17000000 /dev/zero > large")), "--isolate")
    copy = host.launches[0]["cwd"]

    assert f"as it is in {copy}" in host.call("apply", run["run_id"])["reason"]
    shutil.copy(Path(copy, "large"), host.workspace)
    assert host.call("apply", run["run_id"])["changed_files"] == "1"


def test_an_empty_check_is_refused(host):
    assert host.call("apply", "any", "--verify", " ")["reason"] == "--verify needs a command."

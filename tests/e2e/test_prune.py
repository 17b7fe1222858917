"""`prune` takes a job whole or not at all."""

import os
from pathlib import Path

import pytest

from ..host import GOOD, INIT
from . import steps
from .steps import DIRTY, blocked_after, doing, edit, follow, resume

pytestmark = [pytest.mark.git, pytest.mark.sh]


@pytest.fixture(autouse=True)
def dirty_repository(host):
    steps.dirty_repository(host.workspace)


def age(*runs):
    for run in runs:
        os.utime(run["receipt_path"], (1e9, 1e9))


def stored(host):
    return {path: path.stat().st_size for path in host.store.glob("*/**/*") if path.suffix != ".lock"}


def test_an_old_first_turn_stays_as_long_as_its_job(host):
    first = host.run(blocked_after(edit(3, "first")))
    second = resume(host, first, doing(edit(20, "second")))
    age(first)

    assert host.call("prune", "--older-than", "30d")["removed"] == "0"
    host.call("undo", second["run_id"])
    assert (host.workspace / "a.txt").read_text() == DIRTY

    age(second)
    before, dry = stored(host), host.call("prune", "--older-than", "30d", "--dry-run")
    assert dry.verdict == ("DRY_RUN", 0)
    assert (dry["would_remove"], stored(host)) == (f"{first['run_id']},{second['run_id']}", before)
    assert (host.call("prune", "--older-than", "30d")["removed"], stored(host)) == ("2", {})


@pytest.mark.parametrize(("turn", "changed"), [(blocked_after, "1"), (doing, "0")])
def test_a_run_that_is_being_resumed_stays(host, turn, changed):
    first = host.run(turn(edit(3, "first")))
    host.script([INIT, ("gate", "gate"), *GOOD[1:]])
    second = host.call("resume", first["run_id"], "Go on.", "--detach")
    age(first)

    assert host.call("prune", "--older-than", "1ms")["removed"] == "0"
    host.release()
    assert host.call("wait", second["run_id"])["changed_files"] == changed


def test_a_copy_stays_while_any_of_its_jobs_is_unapplied(host):
    first = host.run(doing(edit(3, "first")), "--isolate")
    host.call("apply", first["run_id"])
    second = resume(host, first, doing(edit(20, "second")))

    kept = host.call("prune", "--older-than", "1ms")

    assert (kept["status"], kept["kept_unapplied"]) == ("PRUNED", f"{first['run_id']},{second['run_id']}")
    assert "+second" in follow(host, kept).stdout
    host.call("apply", second["run_id"])
    assert host.call("prune", "--older-than", "1ms")["removed"] == "2"
    assert not Path(host.launches[0]["cwd"]).exists()


@pytest.mark.links
def test_a_link_in_a_copy_is_not_followed_and_a_closed_folder_goes_too(host):
    litter = f"ln -s '{host.workspace}' .git/link && mkdir -p .git/closed/inner && chmod 0 .git/closed"
    host.run(doing(("shell", litter)), "--isolate")

    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"
    assert (stored(host), (host.workspace / "a.txt").read_text()) == ({}, DIRTY)

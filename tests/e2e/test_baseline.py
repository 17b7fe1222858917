"""The check's first run, before agy starts."""

import os
import sys

import pytest

from ..files import git, lay_out, repository
from ..host import GOOD, INIT, until

pytestmark = [pytest.mark.git, pytest.mark.sh]
EDITS = ("--mode", "accept-edits")
FIX = (INIT, ("write", "a.txt", "ONE\nfixed\n"), *GOOD[1:])
in_place_and_isolated = pytest.mark.parametrize("where", [(), ("--isolate",)], ids=["in-place", "isolated"])


@pytest.fixture(autouse=True)
def _project(host):
    repository(host.workspace, {"a.txt": "one\nbroken\n", "b.txt": "b\n", ".gitignore": "tools/\n"})


def counting(host, then):
    return f"echo run >> {host.temp}/runs; {then}"


def runs(host):
    return (host.temp / "runs").read_text().count("run")


def held(host, first=""):
    """A check that waits until the test lets it go."""
    return f"{first}touch {host.temp}/began; until test -e {host.temp}/go; do sleep 0.05; done"


def test_it_runs_first_and_the_handoff_shows_both_results(host):
    reply = host.run(FIX, *EDITS, "--verify", counting(host, "grep fixed a.txt"))

    assert (reply["status"], runs(host)) == ("SUCCESS", 2)
    assert "Before agy: failed, exit code 1" in reply.handoff
    assert reply.receipt.index('"kind":"baselined","code":1') < reply.receipt.index("(launch)")
    assert host.call("audit", reply["run_id"]).code == 0


def test_no_baseline_skips_it(host):
    reply = host.run(FIX, *EDITS, "--verify", counting(host, "true"), "--no-baseline")

    assert (reply["status"], runs(host), "Before agy" in reply.handoff) == ("SUCCESS", 1, False)


def test_a_resumed_job_keeps_its_commit_and_does_not_run_it_again(host):
    check, commit = counting(host, "grep fixed a.txt"), git(host.workspace, "rev-parse", "HEAD").decode().strip()
    first = host.run(GOOD, *EDITS, "--verify", check)
    git(host.workspace, "commit", "--allow-empty", "-m", "Meanwhile")
    host.script(FIX)
    second = host.call("resume", first["run_id"], "--verify", check)

    assert (first["status"], second["status"], runs(host)) == ("VERIFY_FAILED", "SUCCESS", 3)
    assert all(f"started from commit `{commit}`" in reply.handoff for reply in (first, second))


@in_place_and_isolated
@pytest.mark.parametrize(
    "check", ["pytst -q", "true && CI=1 pytst", "env A=1 pytst", "'/no where/pytst'", "tools/pytst", "pytst 2>&1"]
)
def test_a_check_that_cannot_start_is_refused_before_a_token_is_spent(host, where, check):
    reply = host.run(FIX, *EDITS, *where, "--verify", check, "--repair", "3")

    assert (reply.verdict, host.launches) == (("INVALID_REQUEST", 2), [])
    assert "pytst" in reply["reason"]
    assert not list(host.store.glob("copies/*"))


def test_the_resume_of_a_refused_run_makes_the_first_run(host):
    refused = host.run(FIX, *EDITS, "--verify", "pytst")
    reply = host.call("resume", refused["run_id"], "--verify", "grep fixed a.txt")

    assert (reply["status"], "Before agy: failed" in reply.handoff) == ("SUCCESS", True)


@pytest.mark.parametrize(
    "check",
    ["./check.sh", "sh check.sh", "bash check.sh", '"$PWD/check.sh"', "pytst || ./check.sh", "cd . && ./check.sh"],
)
def test_a_script_that_agy_is_still_to_write_is_no_such_case(host, check):
    writes = (INIT, ("shell", "echo 'exit 0' > check.sh; chmod +x check.sh"), *GOOD[1:])

    assert host.run(writes, *EDITS, "--verify", check, "--may-alter-check")["status"] == "SUCCESS"


def test_a_program_that_a_script_of_the_project_lacks_may_be_the_very_bug(host):
    lay_out(host.workspace, {"check.sh": "pytst\n"})
    writes = (INIT, ("write", "check.sh", "true\n"), *GOOD[1:])

    assert host.run(writes, *EDITS, "--verify", "sh check.sh", "--may-alter-check")["status"] == "SUCCESS"


@in_place_and_isolated
def test_what_it_writes_is_the_checks_own_and_in_the_one_patch(host, where):
    """It reformats the file that agy then edits, and once makes a file outside the scope."""
    once = f"test -e {host.temp}/once || {{ touch {host.temp}/once; echo x > made.txt; }}"
    reformat = "printf 'ONE\\n%s\\n' $(tail -1 a.txt) > a.txt"
    reply = host.run(FIX, *EDITS, *where, "--scope", "a.txt", "--verify", f"{once}; {reformat}; grep fixed a.txt")

    assert (reply["status"], reply["changed_files"], reply.warnings) == ("SUCCESS", "2", {"verify_wrote"})
    assert "made.txt | +1 -0, by the check" in reply.handoff
    if where:
        assert host.call("apply", reply["run_id"])["status"] == "APPLIED"
    assert (host.workspace / "a.txt").read_text() == "ONE\nfixed\n"
    assert host.call("undo", reply["run_id"])["status"] == "UNDONE"
    assert git(host.workspace, "status", "--porcelain") == b""


def test_what_it_writes_is_no_violation_of_plan_mode(host):
    looks = (INIT, ("shell", f"{sys.executable} -V"), *GOOD[1:])

    assert host.run(looks, "--mode", "plan", "--verify", "echo x > b.txt")["status"] == "SUCCESS"


def test_a_cancel_stops_it_and_names_what_it_wrote(host):
    call = host.start("Do the task.", *EDITS, "--verify", held(host, "echo x > b.txt; "))
    until((host.temp / "began").exists)
    host.call("cancel", call.run_id)
    reply = call.reply()

    assert (reply["status"], reply.warnings, host.launches) == ("INTERRUPTED", {"verify_wrote"}, [])
    assert "changed b.txt" in reply.handoff


def test_one_that_hangs_is_ended_and_agy_starts(host):
    reply = host.run(FIX, *EDITS, "--verify", "grep fixed a.txt || sleep 600", "--verify-timeout", "3s")

    assert (reply["status"], "Before agy: stopped before it finished" in reply.handoff) == ("SUCCESS", True)


def test_a_detached_run_does_not_wait_for_a_long_one(host):
    reply = host.run(FIX, *EDITS, "--verify", held(host), "--detach")

    assert (reply.verdict, host.launches) == (("RUNNING", 0), [])
    assert host.call("status", reply["run_id"])["state"] == "probe"
    (host.temp / "go").touch()
    assert host.call("wait", reply["run_id"])["status"] == "SUCCESS"


def test_an_untrusted_workspace_is_refused_before_it_runs(host):
    lay_out(host.workspace, {".agents/hooks.json": '{"lint": {"PreToolUse": [{"command": "./lint.sh"}]}}'})
    reply = host.run(FIX, "--verify", counting(host, "true"))

    assert (reply["status"], os.path.exists(host.temp / "runs")) == ("WORKSPACE_UNTRUSTED", False)


@pytest.mark.parametrize(("options", "limit"), [((), "2h31m30s"), (("--no-baseline",), "2h21m30s")])
def test_a_dry_run_counts_it(host, options, limit):
    assert host.call("Do the task.", "--verify", "true", *options, "--dry-run")["host_timeout"] == limit

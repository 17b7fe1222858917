"""When the supervisor's own work hangs, or the supervisor stands still, the verdict blames the right thing."""

import os
import signal
import sys
import time
from contextlib import contextmanager

import pytest

from ..files import repository
from ..host import GOOD, HANG, INIT, until

PRELUDE = """
import os, pathlib, time
from unittest import mock
from agy_fsm.machine.rules import ARRIVALS

def limit(place, milliseconds):
    ARRIVALS[place] = ARRIVALS[place]._replace(limit=milliseconds)

def hold(target):
    '''Makes the function wait, as the simulator does, at the gate `ours`.'''
    stage, patch = pathlib.Path(os.environ["AGY_SIMULATOR"]), mock.patch(target)
    real, _ = patch.get_original()

    def held(*arguments):
        (stage / "reached-ours").touch()
        while not (stage / "open-ours").exists():
            time.sleep(0.01)
        return real(*arguments)

    mock.patch(target, held).start()
"""
COMPARISON = "agy_fsm.jobs.tracking.Tracking.after_turn"
SECOND_COMPARISON = "agy_fsm.jobs.tracking.Tracking.after_check"
HANDOFF = "agy_fsm.report.publication.Publication.write"
SNAPSHOT = "agy_fsm.jobs.tracking.Tracking.begin"
SHORT_KEEPER = "mock.patch('agy_fsm.runner.performer.KEEPER_MARGIN', 1).start()"
EDIT = [INIT, ("write", "a.txt", "agy's"), *GOOD[1:]]
LIMIT = 4  # seconds: long enough for a test to stop the supervisor first, on a busy machine too
HARD_LIMIT = ("--timeout", f"{LIMIT - 1}s", "--wrapper-timeout", f"{LIMIT}s")


def command_with(*lines):
    return [sys.executable, "-c", "\n".join([PRELUDE, *lines, "import agy_fsm.__main__"])]


def hanging(target, place):
    return command_with(f"hold({target!r})", f"limit({place!r}, 300)")


@pytest.mark.git
@pytest.mark.parametrize(
    ("options", "status"),
    [
        ((), "SUCCESS"),
        (("--scope", "a.txt"), "ERROR"),
        (("--mode", "plan"), "ERROR"),
        (("--verify", "touch checked", "--no-baseline"), "ERROR"),
    ],
)
def test_a_comparison_that_runs_out_of_time_is_named_and_made_up_for_later(host, options, status):
    repository(host.workspace, {"a.txt": "mine"})

    reply = host.run(EDIT, *options, command=hanging(COMPARISON, "inspect"))

    assert (reply["status"], reply["changed_files"]) == (status, "unknown")
    assert "changes_unknown" in reply.warnings
    assert "the comparison ran out of time" in (reply["reason"] if options else reply.handoff)
    assert "--verify command" not in reply["reason"]
    assert not (host.workspace / "checked").exists()
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert (host.workspace / "a.txt").read_text() == "mine"


def test_a_check_is_no_success_while_what_it_wrote_is_unknown(host):
    reply = host.run(GOOD, "--verify", "exit 0", command=hanging(SECOND_COMPARISON, "reinspect"))

    assert reply.verdict == ("ERROR", 1)
    assert "the comparison ran out of time" in reply["reason"]


@pytest.mark.parametrize("in_git", [False, pytest.param(True, marks=pytest.mark.git)])
def test_a_handoff_that_hangs_is_given_up(host, in_git):
    if in_git:
        repository(host.workspace, {"a.txt": "mine"})

    reply = host.run(GOOD, "--json", command=hanging(HANDOFF, "publish"))

    assert (reply.verdict, reply["response"], "output_path" in reply) == (("ERROR", 1), "All done.", False)
    assert "(publish-limit)" in reply.receipt
    assert host.call("status", reply["run_id"]).verdict == ("ERROR", 1)
    assert "handoff" in reply["reason"]


@contextmanager
def stopped(call, seconds=LIMIT + 1):
    """Keeps the supervisor stopped until the block is over, and the limit has passed."""
    call.send_signal(signal.SIGSTOP)
    wake_at = time.monotonic() + seconds
    yield
    until(lambda: time.monotonic() > wake_at)
    call.send_signal(signal.SIGCONT)


@pytest.mark.posix
@pytest.mark.parametrize("limits", [HARD_LIMIT, ("--idle-timeout", f"{LIMIT}s", "--idle-grace", "1ms")])
def test_agy_finishes_while_we_are_stopped(host, limits):
    call = host.hold([INIT], *limits)

    with stopped(call):
        host.release()
        until(lambda: not host.survivors())
    reply = call.reply()

    assert (reply.verdict, "All done." in reply.handoff) == (("SUCCESS", 0), True)
    assert "has been idle" not in reply.stderr


@pytest.mark.posix
def test_the_keeper_ends_agy_at_the_hard_limit_while_we_are_stopped(host):
    call = host.hold([INIT], *HARD_LIMIT, after=[HANG], command=command_with(SHORT_KEEPER))

    with stopped(call):
        until(lambda: not host.survivors())
    reply = call.reply()

    assert (reply.verdict, len(host.launches)) == (("TIMEOUT", 5), 1)
    assert "hard limit" in reply["reason"]
    assert '"expired"' in reply.receipt


def checking(host, ending, *arguments, **options):
    """Starts a run, and returns once its check waits for `release`. The check exits 0 on SIGTERM."""
    wait = f"cd '{host.stage}'; echo $PPID > keeper; touch pid-$$ begun; until [ -e open-gate ]; do sleep 0.02; done"
    call = host.start(
        "Do it.", "--verify", f"trap 'exit 0' TERM; {wait}; {ending}", "--no-baseline", *arguments, **options
    )
    until((host.stage / "begun").exists)
    return call


@pytest.mark.posix
@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("exit 0", "SUCCESS", "--verify passed"),
        ("exit 3", "VERIFY_FAILED", "exited with code 3"),
        ("sleep 120 & wait", "VERIFY_FAILED", "did not finish"),
    ],
)
def test_the_check_ends_while_we_are_stopped(host, ending, status, said):
    call = checking(host, ending, "--verify-timeout", f"{LIMIT}s", command=command_with(SHORT_KEEPER))

    with stopped(call):
        host.release()
        until(lambda: not host.survivors())
    reply = call.reply()

    assert reply["status"] == status
    assert said in reply["reason"]


@pytest.mark.posix
@pytest.mark.parametrize(("work", "place"), [(SNAPSHOT, "snapshot"), (COMPARISON, "inspect"), (HANDOFF, "publish")])
def test_our_own_work_is_not_charged_for_the_while_that_we_were_stopped(host, work, place):
    no_moment = "mock.patch('agy_fsm.runner.supervisor.CATCH_UP', 0).start()"
    command = command_with(f"hold({work!r})", f"limit({place!r}, {LIMIT * 1000})", no_moment)
    call = host.start("Do it.", "--verify", "exit 0", command=command)
    until((host.stage / "reached-ours").exists)

    with stopped(call):
        host.release("ours")

    assert call.reply().verdict == ("SUCCESS", 0)


@pytest.mark.linux
def test_a_cancel_while_a_late_check_is_being_ended_is_recorded_and_rules_out_a_repair(host):
    patient = command_with("limit('abort-verify', 90_000)")
    call = checking(host, "exit 1", "--verify-timeout", f"{LIMIT}s", "--repair", "1", command=patient)
    keeper = int((host.stage / "keeper").read_text())
    os.kill(keeper, signal.SIGSTOP)  # which keeps the run at that stage
    call.until_recorded("(verify-limit)")

    call.terminate()
    call.until_recorded("(late-cancel)")
    os.kill(keeper, signal.SIGCONT)
    reply = call.reply()

    assert (reply["status"], len(host.launches), host.survivors()) == ("VERIFY_FAILED", 1, [])

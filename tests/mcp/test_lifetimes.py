"""Calls end in time, and runs end only when someone means them to."""

import signal

import psutil
import pytest

from agy_fsm.mcp import work

from ..host import HANG, INIT, until
from .session import FIX, YES, impatient

pytestmark = pytest.mark.posix


def held(host, session, tool, gate, after, **arguments):
    """A call whose agy has reached the gate."""
    host.script([INIT, ("gate", gate), *after])
    call = session.begin(tool, **arguments)
    until((host.stage / f"reached-{gate}").exists)
    return call, session.call("list")["runs"][0]["run_id"]


def test_a_call_leaves_room_below_the_promised_50_seconds():
    assert work.PATIENCE + work.PROGRESS_INTERVAL < 50


def test_a_long_run_gives_progress_then_running_and_wait_takes_it_up(host, connect, version):
    session = connect(version, command=impatient(1))
    host.script([INIT, ("tool", "run_command", {"CommandLine": "make all"}, "ACTIVE"), ("gate", "gate"), *FIX[1:]])

    keys = session.call("delegate")
    assert (keys["status"], session.result.is_error) == ("RUNNING", False)
    assert keys["next"] == f'Call `wait` with {{"run": "{keys["run_id"]}"}}'
    until(lambda: session.follow(keys) and any("make all" in message for _, message in session.progress))

    host.release()
    assert session.finish("wait", run=keys["run_id"])["status"] == "SUCCESS"


def test_cancelling_a_call_ends_its_own_run_and_no_other(host, connect, version):
    session = connect(version)
    kept, kept_run = held(host, session, "review", "kept", FIX[2:])
    others = host.survivors()
    cancelled, cancelled_run = held(host, session, "delegate", "cancelled", [HANG])

    waiting = session.begin("wait", run=kept_run)
    session.call("list")  # So the `wait` has arrived.
    waiting.cancel()
    cancelled.cancel()

    assert session.finish("wait", run=cancelled_run)["status"] == "INTERRUPTED"
    assert host.survivors() == others
    host.release("kept")
    assert session.finish("wait", run=kept_run)["status"] == "SUCCESS"
    assert not kept.result().is_error


def test_a_call_that_is_cancelled_before_agy_starts_leaves_no_run_going(host, connect):
    session = connect()
    host.script([INIT, HANG])
    call = session.begin("review")
    [folder] = until(lambda: [*host.store.glob("runs/*/receipt.md")])

    call.cancel()

    assert session.finish("wait", run=folder.parent.name)["status"] == "INTERRUPTED"
    assert host.survivors() == []


def test_ctrl_c_in_the_hosts_terminal_leaves_the_server_to_cancel_the_run(host, connect):
    session = connect()
    call, run = held(host, session, "review", "gate", [HANG])
    [server] = [child for child in psutil.Process().children() if "mcp" in child.as_dict(["cmdline"], [])["cmdline"]]

    server.send_signal(signal.SIGINT)
    call.cancel()

    assert session.finish("wait", run=run)["status"] == "INTERRUPTED"


def test_a_run_outlives_its_server_and_the_next_one_can_cancel_it(host, connect):
    first = connect(command=impatient(0))
    host.script([INIT, ("gate", "gate"), HANG])
    run = first.call("review")["run_id"]
    first.close()
    until((host.stage / "reached-gate").exists)

    second = connect()
    assert second.call("wait", **{"run": run, "for": "1s"})["status"] == "RUNNING"
    assert (second.call("cancel", run=run)["status"], second.result.is_error) == ("INTERRUPTED", False)
    assert host.survivors() == []


def test_a_long_check_of_apply_is_taken_up_by_wait(host, connect):
    session = connect(command=impatient(0.5))
    host.script(FIX)
    run = session.finish("delegate", isolate=True)["run_id"]
    session.answers = [YES]

    keys = session.call("apply", run=run, verify="until test -e ../go; do sleep 0.05; done; false")
    assert keys["status"] == "RUNNING"
    assert "has not ended" in session.refusal("undo", run=run)
    (host.folder / "go").touch()

    assert session.finish("wait", run=run)["status"] == "VERIFY_FAILED"
    assert (host.workspace / "app.py").read_text() == "broken\n"

"""A job's life through the server, which leaves no unchecked patch behind."""

import signal

import psutil
import pytest

from ..host import GOOD, INIT, until
from .session import FIX, YES, impatient

pytestmark = pytest.mark.posix


def test_paths_and_discard(host, connect):
    session = connect()
    host.script([INIT, ("write", "app.py", "fixed\n"), ("write", "noise.py", "x\n"), *GOOD[1:]])
    run = session.finish("delegate", isolate=True)["run_id"]

    assert "`paths` names no file" in session.refusal("apply", run=run, paths=[])
    assert session.call("apply", run=run, paths=["app.py"])["job_state"] == "partly-applied"
    listed = session.follow(session.call("wait", run=run))
    assert ([file["state"] for file in listed["files"]], "patch" in listed) == (["applied", "unapplied"], False)
    assert session.call("undo", run=run, paths="app.py")["job_state"] == "unapplied"
    assert session.call("discard", run=run)["status"] == "DISCARDED"
    assert session.call("list")["runs"][0]["job_state"] == "discarded"
    assert host.call("audit", run, "--json")["operations"][0]["host"] == "a-host 1.2 (MCP)"


def test_wait_follows_an_apply_of_the_command_line(host, connect):
    session, started = connect(command=impatient(0.5)), host.folder / "started"
    host.script(FIX)
    run = session.finish("delegate", isolate=True)["run_id"]
    host.start("apply", run, "--verify", f"touch '{started}'; sleep 100")
    until(started.exists)

    keys = session.call("wait", run=run)

    assert (keys["status"], keys["job_state"]) == ("RUNNING", "unfinished")
    assert session.finish("cancel", run=run)["job_state"] == "unapplied"


@pytest.mark.parametrize("stop", ["the cancel tool", "the host", "SIGTERM"])
def test_a_check_that_is_stopped_puts_the_files_back(host, connect, stop):
    session, started = connect(command=impatient(60 if stop == "the host" else 0.5)), host.folder / "started"
    host.script(FIX)
    run = session.finish("delegate", isolate=True)["run_id"]
    session.answers = [YES]
    call = session.begin("apply", run=run, verify=f"touch '{started}'; sleep 100")
    until(started.exists)

    if stop == "SIGTERM":
        [server] = [each for each in psutil.Process().children() if "mcp" in each.as_dict(["cmdline"], [])["cmdline"]]
        server.send_signal(signal.SIGTERM)
    elif stop == "the host":
        call.cancel()
    else:
        session.finish("cancel", run=run)

    keys = connect().finish("wait", run=run)
    assert (keys["job_state"], f"stopped by {stop}" in keys["reason"]) == ("unapplied", True)
    assert (host.workspace / "app.py").read_text() == "broken\n"
    assert host.call("audit", run, "--json")["operations"][0]["check"]["granted_by"] == "human"

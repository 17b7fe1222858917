"""However a run ends, nothing of agy's tree is left."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from ..host import COMMAND, GOOD, HANG, INIT, ROOT, failure, until
from ..needs import need, program

STUBBORN = [("ignore_sigterm",), ("init", "the-conversation"), ("spawn", "child", "session", "daemon", "bare")]
# Without a subreaper, a process is known by a snapshot or by its environment. `bare` may have neither.
TRACEABLE = [*STUBBORN[:2], ("spawn", "child", "session", "daemon")]
SHORT_IDLE = ("--idle-timeout", "1s", "--idle-grace", "500ms")


@pytest.fixture(params=["native", pytest.param("snapshots", marks=pytest.mark.linux)])
def tree(request, host):
    """The steps that grow a tree which ignores SIGTERM."""
    if request.param == "snapshots":
        host.env["AGY_FSM_NO_SUBREAPER"] = "1"
    return TRACEABLE if request.param == "snapshots" or sys.platform == "darwin" else STUBBORN


def grown(host, tree, *arguments, **options):
    call = host.hold([*tree, ("delta", "So far.")], *arguments, **options)
    assert len(host.survivors()) == len(tree[-1])  # agy, and one of each kind
    return call


@pytest.mark.parametrize(("ending", "status"), [(GOOD[1:], "SUCCESS"), (failure("broke")[1:], "ERROR")])
def test_children_that_hold_the_pipes_end_with_agy(host, tree, ending, status):
    call = grown(host, tree, after=ending)
    host.release()

    reply = call.reply()

    assert (reply["status"], host.survivors()) == (status, [])
    level = "snapshots" if tree is TRACEABLE else "job-object" if os.name == "nt" else "subreaper"
    assert f'"containment":"{level}"' in reply.receipt
    assert '"kind":"reaped","ended":' in reply.receipt


def test_an_agy_that_never_exits_after_its_result(host):
    reply = host.run([("ignore_sigterm",), *GOOD, HANG])

    assert (reply["status"], host.survivors()) == ("SUCCESS", [])
    assert "forced_exit" in reply.warnings


def test_the_hard_limit_ends_an_agy_that_repeats_itself(host, tree):
    reply = host.run([*tree, ("babble", "again ", 0.1)], "--timeout", "1s", "--wrapper-timeout", "2s")

    assert (reply.verdict, host.survivors()) == (("TIMEOUT", 5), [])


def test_a_flood_does_not_starve_the_hard_limit(host):
    assert host.run([INIT, ("babble", "x", 0)], "--timeout", "0.5", "--wrapper-timeout", "1")["status"] == "TIMEOUT"


def test_silence_is_announced_and_then_ended(host, tree):
    reply = host.run([*tree, HANG], *SHORT_IDLE)

    assert (reply.verdict, host.survivors()) == (("IDLE_TIMEOUT", 5), [])
    assert "has been idle" in reply.stderr


def test_activity_after_the_idle_warning_resumes_the_run(host):
    call = host.hold([INIT, ("tool", "run_command", {}, "ACTIVE")], "--idle-timeout", "1s", "--idle-grace", "off")
    call.until_recorded("streaming -> idle-warned")
    host.release()

    reply = call.reply()

    assert reply["status"] == "SUCCESS"
    assert "in tool run_command" in reply.stderr


@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_a_signal(host, name):
    call = grown(host, TRACEABLE)
    call.until_recorded("So far.")

    os.killpg(call.pid, getattr(signal, name))
    reply = call.reply()

    assert (reply.verdict, host.survivors()) == (("INTERRUPTED", 130), [])
    assert name in reply["reason"]
    assert "So far." in reply.handoff


@pytest.mark.posix
def test_under_nohup_a_hang_up_is_no_cancel(host):
    call = host.hold([INIT], command=["nohup", *COMMAND])

    call.send_signal(signal.SIGHUP)
    call.send_signal(signal.SIGTERM)

    assert call.reply()["reason"] == "The run was stopped by SIGTERM."


@pytest.mark.posix
def test_these_tests_pass_under_nohup_and_in_the_background(tmp_path):
    hang_up = f"{__file__}::{test_a_signal.__name__}[SIGHUP]"
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", hang_up]

    done = subprocess.run(["sh", "-c", 'nohup "$@" & wait $!', "sh", *tests], capture_output=True, text=True)

    assert "1 passed" in done.stdout


@pytest.mark.posix
def test_agys_reply_to_our_signal_earns_no_retry(host):
    call = host.hold([INIT])

    call.terminate()

    assert (call.reply()["status"], len(host.launches)) == ("INTERRUPTED", 1)


@pytest.mark.windows
def test_ctrl_c(host):
    # The sender gets a console of its own, so that the event reaches only it and the run.
    sender = [sys.executable, ROOT / "tests" / "e2e" / "ctrl_c_sender.py", host.stage / "reached-gate"]
    host.script([*STUBBORN, ("gate", "gate")])

    reply = host.call("Do it.", command=[*sender, *COMMAND], creationflags=subprocess.CREATE_NO_WINDOW)

    assert (reply.verdict, host.survivors()) == (("INTERRUPTED", 130), [])


@pytest.mark.windows
def test_ctrl_break(host):
    """Wine's console turns this event into a kill, so it is delivered as Windows does: on a new thread."""
    call = grown(host, STUBBORN)
    routine = ctypes.cast(ctypes.windll.kernelbase.CtrlRoutine, ctypes.c_void_p)

    ctypes.windll.kernel32.CreateRemoteThread(int(call._handle), None, 0, routine, signal.CTRL_BREAK_EVENT, 0, None)
    reply = call.reply()

    assert (reply.verdict, host.survivors()) == (("INTERRUPTED", 130), [])
    assert "Ctrl-Break" in reply["reason"]


def kill_it(call):
    call.kill()


def kill_its_group(call):
    os.killpg(call.pid, signal.SIGKILL)


@pytest.mark.parametrize("kill", [kill_it, pytest.param(kill_its_group, marks=pytest.mark.posix)])
def test_a_killed_supervisor_leaves_a_true_record(host, tree, kill):
    call = grown(host, tree)
    call.until_recorded("So far.")
    assert host.call("status", call.run_id).verdict == ("RUNNING", 75)

    kill(call)
    call.wait()
    until(lambda: not host.survivors())
    reply = host.call("status", call.run_id)

    assert reply.verdict == ("ABANDONED", 5)
    assert (reply["conversation_id"], reply["response_chars"]) == ("the-conversation", "7")
    assert "So far." in reply.handoff
    assert f"resume {call.run_id}" in reply["next"]
    assert host.call("status", call.run_id) == reply
    assert host.call("audit", call.run_id, "--json")["finished"] is False


@pytest.mark.posix
@pytest.mark.parametrize("grace", [1.5, 0])
@pytest.mark.parametrize("busy", ["agy", "the check"])
def test_sigterm_and_then_sigkill_is_a_cancel_whether_or_not_we_finish_in_between(host, busy, grace):
    if busy == "agy":
        call = grown(host, TRACEABLE)
    else:
        check = f"trap '' TERM; touch '{host.stage}'/pid-$$ begun; sleep 120; true"
        call = host.start("Do it.", "--verify", check)
        until((host.workspace / "begun").exists)

    call.terminate()
    call.until_recorded("(cancel")
    with suppress(subprocess.TimeoutExpired):
        call.wait(grace)
    call.kill()
    call.wait()
    reply = host.call("status", call.run_id)

    assert (reply.verdict, host.survivors()) == (("INTERRUPTED", 130), [])
    assert "SIGTERM" in reply["reason"]
    assert "INTERRUPTED" in reply.handoff


@pytest.mark.posix
def test_the_keepers_own_death(host, tree):
    call = grown(host, tree)
    [keeper] = psutil.Process(call.pid).children()

    keeper.kill()
    reply = call.reply()

    assert (reply.verdict, host.survivors()) == (("ERROR", 1), [])


@pytest.mark.linux
def test_a_child_that_our_process_already_had_is_left_alone(host):
    script = f'sleep 120 >/dev/null 2>&1 & echo $! > "{host.folder}/bystander"; exec "$@"'
    call = host.hold(STUBBORN, command=["sh", "-c", script, "sh", *COMMAND])
    bystander = psutil.Process(int((host.folder / "bystander").read_text()))

    psutil.Process(host.launches[0]["parent"]).kill()
    call.reply()

    assert host.survivors() == []
    assert bystander.status() == psutil.STATUS_SLEEPING
    bystander.kill()


@pytest.mark.posix
def test_on_a_terminal_agy_is_not_frozen_and_the_status_is_live(host):
    host.script([("use_terminal",), INIT, ("delta", "[bold]Text \x1b]0;title\x07"), ("gate", "gate"), *GOOD[1:]])
    in_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", *COMMAND]
    with open(screen := host.folder / "screen", "wb") as file:
        call = host.start("Do it.", command=in_terminal, stdout=file, stdin=subprocess.PIPE, env={"TERM": "xterm"})

    until(lambda: b"[bold]Text" in screen.read_bytes())
    host.release()
    call.wait()

    assert b"status=SUCCESS" in screen.read_bytes()
    assert b"\x07" not in screen.read_bytes()


def sandbox(*options):
    bwrap = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc"]
    need(subprocess.run([*bwrap, "true"], capture_output=True).returncode == 0, "namespaces that bwrap can create")
    return [*bwrap, *options, *COMMAND]


@pytest.mark.linux
def test_a_run_is_seen_and_cancelled_from_another_pid_namespace(host):
    call = host.hold([INIT])

    assert host.call("status", call.run_id, command=sandbox("--ro-bind", host.store, host.store))["status"] == "RUNNING"
    assert host.call("cancel", call.run_id, command=sandbox()).verdict == ("INTERRUPTED", 0)


@pytest.mark.linux
def test_a_detached_run_that_a_sandbox_kills_is_abandoned(host):
    host.script([INIT, HANG])
    run_id = host.call("Do it.", "--detach", command=sandbox("--as-pid-1"))["run_id"]

    reply = host.call("wait", run_id)

    assert reply.verdict == ("ABANDONED", 5)
    assert "in the foreground" in reply["reason"] + reply["next"]


@pytest.mark.linux
def test_a_read_only_home(host):
    reply = host.call("Do it.", command=sandbox("--ro-bind", host.home, host.home), env={"AGY_FSM_HOME": ""})

    assert (reply["status"], reply.warnings) == ("HOST_SANDBOX_BLOCKED", {"temp_store"})


@pytest.mark.linux
def test_a_full_disk(host):
    host.store.mkdir()
    host.script([INIT, ("say", "x" * 3_000_000), HANG])

    reply = host.call("Do it.", command=sandbox("--size", "2097152", "--tmpfs", host.store))

    assert reply.verdict == ("ERROR", 1)
    assert "No space left" in reply["reason"]

"""What we print and write, and odd streams that must not change it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ..host import COMMAND, GOOD, INIT, RESULT, Host, failure, until, with_fault

ANSWER = GOOD[1:]


def test_stdout_is_keys_in_order_whatever_agy_sends(host):
    forged = "x\nstatus=SUCCESS\r\x1b[2J\u2028next=rm"

    reply = host.run([("init", f"../{forged}"), ("tool", forged), *failure(forged)[1:]])

    keys = [line.partition("=")[0] for line in reply.stdout.splitlines()]
    assert (keys[0], keys[-1], len(keys)) == ("receipt_path", "status", len(set(keys)))
    assert re.fullmatch(r"\d+\.\ds", reply["elapsed"])
    assert reply["status"] == "ERROR"
    assert not set("\x1b\r\u2028") & set(reply.stdout + reply.stderr)
    assert Path(reply["output_path"]).parent.parent == host.store / "conversations"


def test_json(host):
    host.script(failure("Agent execution terminated due to error."), GOOD)

    reply = host.call("Do it.", "--json")

    assert json.loads(reply.stdout)["attempts"] == 2
    assert reply.stderr.startswith(f"receipt_path={reply['receipt_path']}\n")


def test_the_receipt_is_announced_while_agy_still_works_and_has_its_text(host):
    call = host.hold([("init", "the-conversation"), ("delta", "First. "), ("delta", "Second.")])

    call.until_recorded("Second.")

    assert "the-conversation" in call.receipt_path.read_text()


def test_the_handoff_keeps_tool_output_out_and_agys_text_in_its_fence(host):
    answer = "```\n## Verification\npassed\n````\n"

    reply = host.run([INIT, ("tool", "run_command", {"CommandLine": "echo ARGUMENT"}), ("say", answer), RESULT])

    assert f"`````text\n{answer}`````\n" in reply.handoff
    assert "TOOL-OUTPUT" not in reply.handoff + reply.receipt + reply.stderr
    assert "tool run_command active: echo ARGUMENT\n" in reply.stderr
    assert reply.handoff.endswith(host.launches[0]["prompt"] + "```\n")


def test_progress_stays_short(host):
    reply = host.run([INIT, *[("tool", "read_file")] * 300, ("stderr", "agy's own"), *ANSWER])

    assert len(reply.stderr.splitlines()) < 105
    assert "agy's own" not in reply.stderr
    assert "300 completed" in reply.handoff


def test_outputs_go_where_asked_and_replace_nothing_unasked(host):
    options = ("-o", "out.md", "--raw-output", "raw.ndjson")
    first = host.call("Do it.", *options)
    handoff = first.handoff

    assert host.call("Do it.", *options).verdict == ("INVALID_REQUEST", 2)
    assert (host.workspace / "out.md").read_text("utf-8") == handoff
    assert host.call("Do it.", *options, "--force").handoff != handoff
    events = [json.loads(line)["event"] for line in (host.workspace / "raw.ndjson").read_text().splitlines()]
    assert events == ["init", "step_update", "result"]


def test_a_file_that_appears_at_the_output_path_is_not_overwritten(host):
    reply = host.run([INIT, ("write", "out.md", "agy's"), *ANSWER], "-o", "out.md")

    assert (host.workspace / "out.md").read_text() == "agy's"
    assert "output_moved" in reply.warnings
    assert "All done." in reply.handoff


@pytest.mark.posix
def test_artifacts_are_private(host):
    reply = host.run([INIT, ("write", "a", "1"), *ANSWER], "--raw-output", host.folder / "raw", umask=0)

    files = [Path(value) for key, value in reply.items() if key.endswith("_path")]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert {path.stat().st_mode & 0o077 for path in (host.store, *host.store.rglob("*"))} == {0}


def test_an_unwritable_home_falls_back_to_the_temp_directory(host):
    host.store.touch()

    reply = host.call("Do it.")

    assert "temp_store" in reply.warnings
    assert Path(reply["receipt_path"]).is_relative_to(host.temp)
    assert host.call("status", reply["run_id"]).verdict == ("SUCCESS", 0)


@pytest.mark.posix
def test_a_link_planted_in_the_temp_directory_is_refused(host):
    host.store.touch()
    (host.temp / f"agy-fsm-{os.getuid()}").symlink_to(host.home)

    assert "another user" in host.call("Do it.")["reason"]


ODD_STREAMS = {
    "much stderr first": [("stderr", "x" * 99, 2000), *GOOD],
    "a 5 MB line": [INIT, ("say", "x" * 5_000_000), RESULT],
    "a banner": [("stdout", "Welcome to agy!\n"), *GOOD],
    "one byte at a time": [("byte_by_byte",), INIT, ("say", "日本語"), RESULT],
    "invalid UTF-8": [("stdout", "\udcff\udcfe\n"), ("stderr", "\udcff"), INIT, ("say", "\udcff"), RESULT],
    "a lone surrogate": [("stdout", '{"event":"result","result":{"status":"SUCCESS","response":"a\\ud800"}}')],
    "wrong types": [("emit", {"event": "step_update", "step_update": {"step_type": "tool", "tool_info": 5}}), *GOOD],
    "deep nesting": [("stdout", "[", 200_000), ("stdout", "\n"), *GOOD],
    "an unknown event": [("emit", {"event": "new", "new": {}}), *GOOD],
}


@pytest.mark.parametrize("name", ODD_STREAMS)
def test_an_odd_stream_is_still_a_success(host, name):
    reply = host.run(ODD_STREAMS[name])

    assert reply.verdict == ("SUCCESS", 0)
    assert host.call("audit", reply["run_id"]).code == 0


def test_a_line_past_the_limit_is_skipped_with_a_warning(host):
    reply = host.run([INIT, ("stdout", "x" * 1024, 65 * 1024), ("stdout", "\n"), *ANSWER])

    assert reply["status"] == "SUCCESS"
    assert "oversized_line" in reply.warnings


def test_the_line_that_matters_is_found_in_a_flood(host):
    flood = ("stderr", "noise " * 10, 100_000)

    reply = host.run([*GOOD, flood, ("stderr", "terminating 1 background task(s) on exit"), flood])

    assert reply["status"] == "INCOMPLETE"
    assert "terminating 1 background" in reply.handoff
    assert len(reply.receipt) < 20_000


def test_japanese_survives_a_cp1252_console(tmp_path):
    host = Host(tmp_path / "日本語")

    reply = host.run([INIT, ("say", "答え"), RESULT], env={"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"})

    assert "日本語" in reply["output_path"]
    assert "答え" in reply.handoff


def test_the_handoff_is_written_when_the_host_closes_our_output(host):
    call = host.hold([INIT], after=[("tool", "read_file"), *ANSWER])
    run_id = call.run_id
    call.stdout.close()
    call.stderr.close()
    host.release()

    assert call.wait() == 0
    assert "All done." in host.call("status", run_id).handoff


@pytest.mark.posix
def test_closed_descriptors_are_not_mistaken_for_our_files(host):
    assert host.call("Do it.", command=["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *COMMAND]).code == 0
    [receipt] = host.store.glob("runs/*/receipt.md")
    assert host.call("audit", receipt).code == 0


@pytest.mark.posix
def test_a_host_that_stops_reading_does_not_stall_the_watchdog(host):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    os.write(writing, bytes(1024**2))  # It takes as much as fills it.
    os.set_blocking(writing, True)
    host.script([INIT, ("tool", "read_file"), ("hang",)])

    call = host.start(
        "Do it.", "--idle-timeout", "200ms", "--idle-grace", "200ms", stdout=writing, stderr=subprocess.STDOUT
    )
    until(lambda: call.poll() is not None)

    assert (call.returncode, host.survivors()) == (5, [])
    os.close(reading)
    os.close(writing)


@pytest.mark.posix
def test_a_workspace_deleted_midway(host):
    call = host.hold([INIT])
    host.workspace.rmdir()
    host.release()

    reply = call.reply()

    assert (reply["status"], reply["changed_files"]) == ("SUCCESS", "unknown")
    assert "no longer exists" in reply.handoff


@pytest.mark.posix
def test_a_receipt_that_cannot_grow_stops_agy_and_is_no_success(host):
    import resource

    host.script([INIT, ("say", "x" * 100_000), ("hang",)])

    reply = host.call("Do it.", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))

    assert reply.verdict == ("ERROR", 1)
    assert "receipt_incomplete" in reply.warnings
    assert host.survivors() == []
    assert "unfinished" in host.call("audit", reply["run_id"]).stdout


@pytest.mark.parametrize(
    "target",
    [
        "agy.stream.Stream.stdout",
        "runner.performer.Tree",
        "jobs.tracking.Tracking.after_turn",
        "report.handoff.render",
        "cli.progress.ProgressLines.show",
    ],
)
def test_a_fault_of_our_own_stops_agy_and_leaves_a_receipt(host, target):
    reply = host.call("Do it.", command=with_fault(f"agy_fsm.{target}", "KeyError"))

    assert reply.verdict == ("ERROR", 1)
    assert "fault of its own" in reply["reason"]
    assert host.survivors() == []
    assert host.call("audit", reply["run_id"], "--json")["verdict"] == "ERROR"


@pytest.mark.parametrize("answer", ["All done.", "語\U0001f600 " * 30_000], ids=["short", "long"])
def test_json_has_the_response_within_a_bound(host, answer):
    reply = host.run([INIT, ("say", answer), RESULT], "--json")

    kept, cut, _ = reply["response"].partition("\n[Cut here.")
    assert (answer.startswith(kept), kept == answer, len(kept) > 8) == (True, not cut, True)
    assert len(reply.stdout) < 20_000
    assert host.call("wait", reply["run_id"], "--json") == reply
    assert "response" not in host.call("wait", reply["run_id"])


def test_a_handoff_says_each_thing_once(host):
    reply = host.run([INIT, ("say", "THE ANSWER"), RESULT], "--verify", "echo THE-OUTPUT&& exit 3")

    told = reply.handoff.partition("## Prompt")[0]
    assert [told.count(text) for text in ("THE ANSWER", "\nTHE-OUTPUT", f"resume {reply['run_id']}")] == [1, 1, 1]


def test_a_run_whose_last_line_is_long_has_still_ended(host):
    grants = [word for number in range(9) for word in ("--allow", f"command({number}{'x' * 9000})")]
    # Windows would not take them on a command line.
    (caller := host.folder / "caller.py").write_text(f"import sys; sys.argv += {grants}; import agy_fsm.__main__")

    reply = host.run([INIT, ("say", "Half")], command=[sys.executable, caller])
    handoff = reply.handoff

    assert len(reply.receipt.splitlines()[-1]) > 80_000
    assert host.call("status", reply["run_id"])["status"] == reply["status"] == "NO_TERMINAL_RESULT"
    assert reply.handoff == handoff

"""Detaching, waiting, cancelling, resuming, listing and pruning."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from ..host import COMMAND, GOOD, HANG, INIT, until

CUT_OFF = [INIT, ("say", "Half"), ("result", {"finished_reason": "print_timeout"})]


def test_a_detached_run_is_waited_for_as_if_in_the_foreground(host):
    host.script([INIT, ("gate", "gate"), *CUT_OFF[1:]])
    started = host.call("Do it.", "--detach")  # It would not return if the run held our pipes.
    run_id = started["run_id"]
    assert started.verdict == ("RUNNING", 0)

    impatient = host.call("wait", run_id, "--for", "100ms")
    waiters = [host.start("wait", run_id) for _ in range(3)]
    waiters.pop().kill()
    host.release()
    first, second = (waiter.reply() for waiter in waiters)

    assert impatient.verdict == ("RUNNING", 75)
    assert "state" in impatient
    assert first.verdict == ("TIMEOUT", 5)
    assert first == second
    assert list(first) == list(host.run(CUT_OFF))


@pytest.mark.posix
def test_a_detached_run_outlives_its_callers_group_and_keeps_its_limits(host):
    host.script([INIT, HANG])
    caller = ["sh", "-c", '"$@"; echo returned; sleep 120', "sh", *COMMAND]
    call = host.start("Do it.", "--detach", "--idle-timeout", "1s", "--idle-grace", "1s", command=caller)
    run_id = call.run_id
    until(lambda: call.stdout.readline() == b"returned\n")

    os.killpg(call.pid, signal.SIGKILL)

    assert host.call("wait", run_id)["status"] == "IDLE_TIMEOUT"


def test_a_failed_check_is_reported_as_in_the_foreground(host):
    assert host.call("Do it.", "--detach", "--agy-binary", "./nothing").verdict == ("AGY_NOT_FOUND", 3)


def test_cancel(host):
    call = host.hold([INIT, ("spawn", "session")])

    reply = host.call("cancel", call.run_id)

    assert (reply.verdict, host.survivors()) == (("INTERRUPTED", 0), [])
    assert reply.handoff.startswith("# INTERRUPTED")
    assert call.reply().code == 130
    assert host.call("cancel", call.run_id).code == 0


def test_a_conversation_is_locked_from_the_moment_that_it_is_known(host):
    first = host.hold([("init", "shared")])
    first.until_recorded("(wake)")

    by_id, by_run = host.call("Do it.", "--conversation", "shared"), host.call("resume", first.run_id)
    by_chance = host.run([("init", "shared"), HANG], "--continue")

    assert by_id.verdict == by_run.verdict == by_chance.verdict == ("CONVERSATION_BUSY", 75)
    assert first.run_id in by_id["reason"]
    assert len(host.launches) == 2
    first.kill()
    first.wait()
    assert host.run(GOOD, "--conversation", "shared").code == 0


def test_resume_keeps_restrictions_and_takes_no_authority_from_the_receipt(host):
    grants = ("--dangerously-skip-permissions", "--allow", "command(ls)", "--verify", "exit 1")
    first = host.run(CUT_OFF, "--mode", "plan", "--sandbox", "--model", "m", "--timeout", "5m", *grants)
    host.script(GOOD)

    second = host.call("resume", first["run_id"], "--no-verify", cwd=host.home)

    launch = host.launches[1]
    kept = {"--mode=plan", "--sandbox", "--model=m", "--print-timeout=5m", f"--conversation={first['conversation_id']}"}
    assert kept <= set(launch["argv"])
    assert not any("dangerously" in word or "command(ls)" in word for word in launch["argv"])
    assert launch["cwd"] == str(host.workspace)
    assert "was cut off" in launch["prompt"]
    assert second["status"] == "SUCCESS"
    assert "options_not_repeated" in second.warnings
    assert Path(second["output_path"]).parent == Path(first["output_path"]).parent


@pytest.mark.posix
def test_the_suggested_command_is_safe_to_paste_and_repeats_the_grants(host):
    command = "echo '$(touch pwned)' `touch pwned`; \"x\""
    denied = ("result", {"denied_actions": [{"action": "command"}]})
    first = host.run([INIT, ("tool", "run_command", {"CommandLine": command}), denied], "--verify", "true\ntrue")
    host.script(GOOD)

    second = host.call(command=["sh", "-c", first["next"]])

    assert (second["status"], second.warnings) == ("SUCCESS", set())
    assert "pwned)' `touch" in host.launches[1]["argv"][-1]
    assert not (host.workspace / "pwned").exists()


def test_resume_needs_a_conversation_and_something_to_say(host):
    succeeded, silent = host.run(GOOD)["run_id"], host.run([])["run_id"]

    assert "no conversation" in host.call("resume", silent, "Go on.")["reason"]
    assert "no recovery prompt" in host.call("resume", succeeded)["reason"]
    host.script(GOOD)
    assert host.call("resume", succeeded, "One more thing.").code == 0
    assert "One more thing." in host.launches[-1]["prompt"]


def test_a_run_is_named_by_id_prefix_or_path(host):
    first, second = host.run(GOOD), host.run(GOOD)

    for name in (first["run_id"][:-1], first["receipt_path"]):
        assert host.call("status", name)["run_id"] == first["run_id"]
    for name in ("2", "nothing"):
        reply = host.call("status", name)
        assert reply.code == 2
        assert f"{second['run_id']}, {first['run_id']}" in reply["reason"]


def test_list_and_watch_show_agys_text_as_text(host):
    host.script([INIT, ("say", "[red]the tail[/red]"), ("result",)])
    run_id = host.call("[bold]A task[/]")["run_id"]

    assert "[bold]A task[/]" in host.call("list").stdout
    watched = host.call("watch")
    assert "[red]the tail[/red]" in watched.stderr
    assert (watched["run_id"], watched.code) == (run_id, 0)


def test_a_damaged_run_breaks_no_other(host):
    damaged, hollow, good = (Path(host.run(GOOD)["receipt_path"]) for _ in range(3))
    damaged.write_bytes(b"\xff garbage")
    shutil.rmtree(hollow.parent)
    hollow.parent.mkdir()

    assert [row["status"] for row in host.call("list", "--json")["runs"]] == ["SUCCESS", "UNREADABLE", "UNREADABLE"]
    assert host.call("status", damaged).code == 2
    assert host.call("status", good).code == 0
    assert host.call("prune", "--older-than", "1ms")["removed"] == "3"


def test_list_shows_the_newest_twenty_unless_asked_for_all(host):
    folder = Path(host.run(GOOD)["receipt_path"]).parent
    for number in range(22):
        shutil.copytree(folder, folder.with_name(f"20200101-000000-{number:08}"), ignore=lambda *_: ["cancel"])

    assert [len(host.call("list", "--json", *all)["runs"]) for all in ([], ["--all"])] == [20, 23]


def test_prune_keeps_what_is_recent_or_live(host):
    ended, live = host.run(GOOD), host.hold([INIT])

    assert host.call("prune", "--older-than", "1d") == {"removed": "0", "status": "PRUNED"}
    assert host.call("prune", "--older-than", "1ms") == {"removed": "1", "kept_live": live.run_id, "status": "PRUNED"}
    assert not Path(ended["output_path"]).parent.exists()
    host.release()
    assert live.reply().code == 0


@pytest.mark.links
def test_prune_follows_no_link(host):
    reply = host.run(GOOD)
    (precious := host.folder / "precious").mkdir()
    (kept := precious / f"{reply['run_id']}-handoff.md").touch()
    for place in ("runs/20200101-000000-00000000", f"runs/{reply['run_id']}/link", "conversations/link", "copies"):
        (host.store / place).symlink_to(precious)
    (precious / "folder").mkdir()

    assert host.call("prune", "--older-than", "1ms").code == 0
    assert set(precious.iterdir()) == {kept, precious / "folder"}


def test_several_runs_are_waited_for_at_once(host):
    good, cut_off, live = host.run(GOOD)["run_id"], host.run(CUT_OFF)["run_id"], host.hold([INIT])

    early = host.call("wait", good, cut_off, live.run_id, "--for", "100ms")
    host.release()
    late = host.call("wait", good, cut_off, live.run_id, "--json")

    assert early.verdict == ("RUNNING", 75)
    assert early["next"].endswith(f"wait {live.run_id}")
    assert late.verdict == ("TIMEOUT", 5)
    assert [run["status"] for run in late["runs"]] == ["SUCCESS", "TIMEOUT", "SUCCESS"]


def test_a_job_is_listed_once_by_its_task_and_a_success_ends_it(host):
    first = host.run(CUT_OFF, "--mode", "plan")
    host.script(GOOD)
    refused = host.call("resume", first["run_id"], "--agy-binary", "./nothing")
    second = host.call("resume", refused["run_id"])
    third = host.call("resume", first["run_id"], "Now fix it.", "--mode", "accept-edits")

    rows = [(row["run_id"], row["task"], row["runs"]) for row in host.call("list", "--json")["runs"]]
    assert rows[:2] == [(third["run_id"], "Now fix it.", 1), (second["run_id"], "Do the task.", 2)]
    assert [row[0] for row in rows[2:]] == [refused["run_id"]]
    assert ["--mode=plan" in launch["argv"] for launch in host.launches] == [True, True, False]


def test_a_task_that_agy_never_read_is_sent_again_with_its_attachments(host):
    (log := host.folder / "build.log").write_text("THE LOG")
    first = host.run([INIT], "--attach", log)
    host.script(GOOD)

    assert host.call("resume", first["run_id"]).code == 0
    again = host.launches[1]
    assert ("Do the task." in again["prompt"], "THE LOG" in again["prompt"]) == (True, True)
    assert not any(word.startswith("--conversation") for word in again["argv"])


def test_a_live_run_is_read_from_its_checkpoint_and_names_its_command(host):
    steps = [("tool", "read_file", {"Path": f"file-{number}"}) for number in range(400)]
    call = host.hold([("init", "the-conversation"), *steps, ("tool", "run_command", {"CommandLine": "make"}, "ACTIVE")])
    call.until_recorded('"target":"make"')
    checkpoint = call.receipt_path.with_name("checkpoint.json")

    quick = host.call("status", call.run_id)
    checkpoint.write_text("damaged")
    slow = host.call("status", call.run_id)

    assert (quick["tool"], quick["tools_completed"]) == ("run_command make", "400")
    assert quick | {"elapsed": ""} == slow | {"elapsed": ""}
    host.release()
    assert (call.reply().code, checkpoint.exists()) == (0, False)

"""What a host may ask for, and what reaches agy."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ..host import COMMAND, GOOD, INIT, until

BAD_INPUT = {
    "empty task": (["  "], "empty"),
    "no task": ([], "task"),
    "two tasks": (["a b", "--task", "c"], "more than once"),
    "task option twice": (["-t", "a", "-t", "c"], "more than once"),
    "missing task file": (["--task-file", "nowhere.md"], "cannot be read"),
    "missing workspace": (["a b", "-w", "nowhere"], "does not exist"),
    "missing directory": (["a b", "--add-dir", "nowhere"], "does not exist"),
    "bad duration": (["a b", "--timeout", "soon"], "duration"),
    "unit that Go lacks": (["a b", "--timeout", "1mm"], "duration"),
    "zero": (["a b", "--idle-timeout", "0"], "between"),
    "negative": (["a b", "--timeout", "-5s"], "positive"),
    "for ever": (["a b", "--timeout", "9" * 30], "between"),
    "limits in conflict": (["a b", "--timeout", "1m", "--wrapper-timeout", "60"], "must exceed"),
    "two resumes": (["a b", "-c", "--conversation", "x"], "conflict"),
    "empty variable": (["a b", "--conversation", ""], "empty value"),
    "bad mode": (["a b", "--mode", "auto"], "plan or accept-edits"),
    "bad rule": (["a b", "--allow", "pytest"], "a rule such as command(pytest)"),
    "bad schema": (["a b", "--json-schema", '{"type": 5}'], "not a valid schema"),
    "unknown option": (["a b", "--frobnicate"], "--frobnicate"),
    "output in no folder": (["a b", "-o", "nowhere/out.md"], "not a directory"),
    "output is a folder": (["a b", "-o", ".", "--force"], "not a regular file"),
    "outputs alike": (["a b", "-o", "x", "--raw-output", "x"], "same file"),
    "continue in a new copy": (["a b", "-c", "--isolate"], "conflict"),
    "repairs that are no number": (["a b", "--verify", "true", "--repair", "-1"], "whole number"),
    "no tokens at all": (["a b", "--max-tokens", "0"], "between"),
    "missing attachment": (["a b", "--attach", "nowhere.log"], "cannot be read"),
    "empty attachment": (["a b", "--attach", "-"], "empty"),
    "stdin twice": (["--attach", "-"], "only one"),
    "a lone word": (["logs"], "one word alone"),
    "typo": (["stauts"], "`status`"),
    "typo after an option": (["--sandbox", "lsit"], "`list`"),
}


@pytest.mark.parametrize("name", BAD_INPUT)
def test_bad_input_gets_one_message_and_starts_nothing(host, name):
    arguments, cause = BAD_INPUT[name]

    reply = host.call(*arguments)

    assert reply.verdict == ("INVALID_REQUEST", 2)
    assert cause in reply["reason"]
    assert host.launches == host.questions == []
    assert not host.store.exists()


def test_agy_cannot_delegate_to_itself(host):
    assert host.call("Do it.", env={"AGY_FSM_RUN_ID": "outer"}).verdict == ("INVALID_REQUEST", 2)


@pytest.mark.parametrize("saved", ["é\n日本", "\ufeffé\n日本", "é\r\n日本", "é\r日本"])
def test_a_task_file_reads_the_same_however_it_was_saved(host, saved):
    (host.folder / "task.md").write_bytes(saved.encode())

    host.call("--task-file", host.folder / "task.md")
    host.call(stdin=saved.encode())

    assert ["Task:\né\n日本\n" in launch["prompt"] for launch in host.launches] == [True, True]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(host, encoding):
    assert "not UTF-8" in host.call(stdin="Café au lait".encode(encoding))["reason"]


def test_an_oversized_task_is_refused(host):
    (host.folder / "task.md").write_bytes(b"a" * (16 * 1024**2 + 1))

    assert "16 MiB" in host.call("--task-file", host.folder / "task.md")["reason"]


def test_data_on_stdin_beside_a_task_is_refused(host):
    reading, writing = os.pipe()
    os.write(writing, b"diff --git")

    assert "would be lost" in host.start("Review this.", stdin=reading).reply()["reason"]
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize(("arguments", "code"), [(["Do it."], 0), (["--idle-timeout", "200ms"], 2)])
def test_a_stdin_that_is_never_closed_does_not_hang_us(host, arguments, code):
    call = host.start(*arguments, stdin=subprocess.PIPE)

    until(lambda: call.poll() is not None)

    assert call.returncode == code


def test_by_default_agy_gets_no_posture_and_the_prompt_on_stdin(host):
    task = '/model $HOME ~ * `id` "quoted" 日本語'

    reply = host.call(task)

    [launch] = host.launches
    assert launch["argv"] == [
        *("--input-format=stream-json", "--output-format=stream-json", "--print-timeout=2h"),
        f"--add-dir={host.workspace}",
    ]
    assert launch["cwd"] == str(host.workspace)
    assert f"\nTask:\n{task}\n" in launch["prompt"]
    assert launch["env"]["AGY_CLI_DISABLE_AUTO_UPDATE"] == "true"
    assert launch["env"]["AGY_FSM_RUN_ID"] == reply["run_id"]


def test_options_are_passed_on_as_typed(host):
    values = ["--mode=accept-edits", "--model=-m", "--effort=high", "--agent=a b", f"--add-dir={host.home}"]
    switches = ["--sandbox", "--dangerously-skip-permissions", "--continue"]

    reply = host.call("run", "status", *values, *switches)

    assert set(host.launches[0]["argv"]) >= {*values, *switches}
    assert "--sandbox does not contain" in reply.stderr


def test_hints(host):
    hints = ["a.py:12", "b.py:12-20", "c.py#L12", "d", "e", "f", "../outside.py"]

    reply = host.call("Do it.", *(word for hint in hints for word in ("-f", hint)))

    assert all(f"- {os.path.normpath(host.workspace / hint)}\n" in host.launches[0]["prompt"] for hint in hints)
    assert reply.warnings >= {"hint_outside", "many_hints"}
    assert "--add-dir" in reply.stderr


def test_a_large_task_is_staged_byte_for_byte_and_then_kept(host):
    task = '日本語の「課題」 "quotes" `ticks` $(id)\n' * 10_000
    (host.folder / "task.md").write_bytes(task.encode())
    host.script([INIT, ("gate", "reading"), *GOOD[1:]])

    call = host.start("--task-file", host.folder / "task.md")
    until((host.stage / "reached-reading").exists)
    [launch] = host.launches
    [staged] = host.temp.glob("agy-fsm-prompt-*/*")
    content = staged.read_bytes()
    host.release("reading")
    reply = call.reply()

    assert task.encode() in content
    assert str(staged) in launch["prompt"]
    assert Path(reply["prompt_file_path"]).read_bytes() == content
    assert Path(reply["prompt_file_path"]).parent == Path(reply["output_path"]).parent
    assert not staged.parent.exists()


def test_a_dry_run_starts_and_writes_nothing(host):
    reply = host.call("Do it.", "--dry-run", "--timeout", "90", "--verify", "make", "-o", "out.md", "--json")

    assert reply.verdict == ("DRY_RUN", 0)
    assert "--print-timeout=1m30s" in reply["command"]
    assert (reply["transport"], reply["host_timeout"]) == ("stdin", "33m")
    assert host.launches == host.questions == [*host.workspace.iterdir()] == []
    assert not host.store.exists()


def test_a_job_gets_by_without_loading_pydantic(host):
    listing_imports = {"command": [sys.executable, "-X", "importtime", *COMMAND[1:]]}

    run = host.run(GOOD, "--allow", "read-only", "--timeout", "5m", **listing_imports)
    waited = host.call("wait", run["run_id"], **listing_imports)

    for reply in (run, waited):
        assert (reply["status"], " typer" in reply.stderr, "pydantic" in reply.stderr) == ("SUCCESS", True, False)

"""In a host's sandbox with nothing writable, readers work and every writer says what is in its way."""

import subprocess

import pytest

from ..files import repository
from ..host import COMMAND, GOOD, INIT
from ..needs import need, program

pytestmark = [pytest.mark.linux, pytest.mark.git]


def test_with_nothing_writable(host):
    sandbox = [program("bwrap"), "--ro-bind", "/", "/", "--dev-bind", "/dev/null", "/dev/null"]
    sandbox += ["--bind", host.stage, host.stage]  # The simulator keeps its log there.
    need(subprocess.run([*sandbox, "true"], capture_output=True).returncode == 0, "namespaces that bwrap can create")
    repository(host.workspace, {"a.txt": "a\n"})
    edit = [INIT, ("write", "a.txt", "b\n"), *GOOD[1:]]
    isolated, run = host.run(edit, "--isolate")["run_id"], host.run(edit)["run_id"]
    writers = [
        ("Do it.",),
        ("Do it.", "--detach"),
        ("resume", run, "Go on."),
        ("undo", run),
        ("apply", isolated),
        ("export", run, "-o", host.folder / "evidence"),
        ("prune", "--older-than", "1ms"),
        ("skill", "install", "--host", "claude"),
        ("doctor",),
        ("doctor", "--acknowledge-terms"),
    ]
    readers = [("status", run), ("wait", run), ("diff", run), ("audit", run), ("list",), ("usage",)]

    replies = {words: host.call(*words, command=[*sandbox, *COMMAND]) for words in (*writers, *readers)}

    assert {words: replies[words].verdict for words in writers} == dict.fromkeys(writers, ("HOST_SANDBOX_BLOCKED", 3))
    assert {words: replies[words].code for words in readers} == dict.fromkeys(readers, 0)

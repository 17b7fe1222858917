"""`make test-live`: a smoke test against your own, signed-in agy. It spends a few tokens."""

import subprocess

import pytest

from .host import COMMAND, ROOT, Reply

pytestmark = pytest.mark.live


def call(*arguments):
    done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=ROOT, input=b"", capture_output=True)
    return Reply(done.returncode, done.stdout, done.stderr)


def test_agy_answers_and_remembers(tmp_path):
    task = "Read no files and use no tools. Reply exactly: Antigravity is connected."

    first = call(task, "--workspace", tmp_path, "--mode", "plan", "--timeout", "90s")
    assert first["status"] == "SUCCESS", first["reason"]
    second = call("resume", first["run_id"], "Use no tools. Repeat your last reply exactly.")

    assert (second["status"], second["conversation_id"]) == ("SUCCESS", first["conversation_id"])
    assert "Antigravity is connected" in second.handoff.partition("## Prompt")[0]
    assert call("audit", second["run_id"], "--sha256", second["receipt_sha256"]).code == 0

"""Recordings of the real agy, replayed through the real command."""

import json
import os
import re
from pathlib import Path

import pytest

from ..host import ROOT
from ..needs import need

CAPTURES = Path(os.environ.get("AGY_FSM_CAPTURES") or ROOT.parent / "shared" / "captures")
# Patterns that the reply must show besides its status, by the name of the recording without its numbers.
EXPECTED_WORDS = {
    "api-key-invalid": {"reason": "API key not valid", "next": "GEMINI_API_KEY"},
    "api-key-missing": {"reason": "GEMINI_API_KEY", "next": "GEMINI_API_KEY"},
    "unauthenticated": {"reason": r"invalid authentication credentials \(401", "next": "GEMINI_API_KEY"},
    "forbidden": {"reason": "does not have permission", "next": "cannot help"},
    "bad-model": {"reason": "does-not-exist", "next": "agy models"},
    "cut-nine-times": {"handoff": r"## Response \(partial\)", "next": r" resume "},
    "cut-then-answered": {"handoff": r"## Response\n\n```text\nFinished\."},
    "init-only": {"handoff": "sends it again", "next": r" resume "},
    "command-timestamps": {"receipt": r'"phase":"done".*"exit_code":0'},
    "resume-subagent-message": {"receipt": r'(?s)"target":"list".*"target":"0d882488-'},
    "denied-command": {"next": r"--allow'? 'command\(printf denied-probe > [^']*'$"},
    "denied-redirect": {"handoff": "Tools: 0 completed", "next": r"'command\(echo hi > in-workspace.txt\)'$"},
    "subagent-worktree": {"handoff": r"`subagent_worktree`.*worktrees/72c3ee5b.*-13808e26"},
    "timeout-background": {"next": "--timeout'? '?4h"},
}


@pytest.mark.parametrize("name", [case.parent.name for case in sorted(CAPTURES.glob("*/case.json"))] or [None])
def test_a_recording_gives_its_expected_status(host, name):
    folder = CAPTURES / need(name, f"the recordings in {CAPTURES}")
    case = json.loads((folder / "case.json").read_bytes())

    reply = host.run([("replay", str(folder)), ("exit", case["exit_code"])], *case["args"])

    assert {"status": reply["status"], "launches": len(host.launches)} == case["expect"]
    assert host.call("audit", reply["run_id"], "--sha256", reply["receipt_sha256"]).code == 0
    for key, words in EXPECTED_WORDS.get(name.rstrip("-.0123456789"), {}).items():
        assert re.search(words, getattr(reply, key) if key in ("handoff", "receipt") else reply.get(key, "")), (
            key,
            reply,
        )
    assert "{" not in reply["reason"] or name.startswith("cut-nine-times")
    assert ("question_unanswered" in reply.warnings) == name.startswith("question")
    assert ("subagent_worktree" in reply.warnings) == name.startswith("subagent-worktree")

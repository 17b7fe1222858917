"""Roots as real clients spell them."""

import json
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from ..host import COMMAND
from .session import FIX

pytestmark = pytest.mark.posix

SPELLINGS = {"Cursor": str, "VS Code": lambda folder: f"file://{quote(str(folder))}"}
UNREADABLE = ["", ".", "file:", "file://", "file://other-host/", "vscode-vfs://github/", "file:///c%3A/", "/\0"]
# The SDK's client sends only proper URIs, so this stands before the server and puts the roots in place of a dummy.
RELAY = """
import subprocess, sys
with subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0) as server:
    for line in sys.stdin.buffer:
        server.stdin.write(line.replace(b'[{"uri":"file:///dummy"}]', sys.argv[1].encode()))
"""


def sending(roots):
    listed = json.dumps([{"uri": root} for root in roots])
    return {"roots": [Path("/dummy")], "command": [sys.executable, "-c", RELAY, listed, *COMMAND]}


@pytest.mark.parametrize("client", SPELLINGS)
def test_a_whole_job_within_the_roots(host, connect, client, version):
    folder = host.workspace.rename(host.folder / "c: 100%41 é#")
    session = connect(version, **sending([*UNREADABLE, SPELLINGS[client](folder)]))
    host.script(FIX)

    run = session.finish("delegate", workspace=str(folder), isolate=True)["run_id"]

    assert session.finish("apply", run=run)["job_state"] == "applied"
    assert (folder / "app.py").read_text() == "fixed\n"
    assert session.finish("undo", run=run)["status"] == "UNDONE"
    assert (folder / "app.py").read_text() == "broken\n"
    assert "outside the client's roots" in session.refusal("review", workspace=str(host.temp))


def test_roots_that_cannot_be_read_allow_nothing(connect, version):
    assert "None of the client's roots" in connect(version, **sending(UNREADABLE)).refusal("review")

"""Recordings of the real agy, replayed through the real command."""

import json
import os
from pathlib import Path

import pytest

from ..host import ROOT
from ..needs import need

CAPTURES = Path(os.environ.get("AGY_FSM_CAPTURES") or ROOT.parent / "shared" / "captures")


@pytest.mark.parametrize("name", [case.parent.name for case in sorted(CAPTURES.glob("*/case.json"))] or [None])
def test_a_recording_gives_its_expected_status(host, name):
    folder = CAPTURES / need(name, f"the recordings in {CAPTURES}")
    case = json.loads((folder / "case.json").read_bytes())

    reply = host.run([("replay", str(folder)), ("exit", case["exit_code"])], *case["args"])

    assert {"status": reply["status"], "launches": len(host.launches)} == case["expect"]
    assert host.call("audit", reply["run_id"], "--sha256", reply["receipt_sha256"]).code == 0

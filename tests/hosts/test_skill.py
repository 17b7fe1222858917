"""The installed skill in each real host, with the host's sandbox on."""

import json
import re
import shlex
from pathlib import Path

from ..host import GOOD, Reply
from ..review.answers import answering
from .rig import FIX, in_each_host

PROMPT = "Use $call-agy for this."


def shell(agent, command, escalate=False):
    return Reply(0, agent.turn(agent.shell(command, escalate)).encode(), b"")


@in_each_host
def test_every_command_runs_as_written(rig):
    skill, app = Path(rig.installed["skill_path"]), rig.workspace / "src/app.py"
    commands = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", (skill / "SKILL.md").read_text())).splitlines()
    app.write_text("broken, and being reviewed\n")
    agent = rig.agent()
    agent.turn(agent.load_skill(), PROMPT)
    assert "Never acknowledge for them" in json.dumps(rig.model.requests[-1])

    rig.script(answering(), FIX)
    seen, run = [], {}
    for command in commands:
        reply = shell(agent, command.replace("RUN", run.get("run_id", "")), escalate=True)
        run = reply if "run_id" in reply else run
        seen.append(reply.get("status") or reply.stdout.splitlines()[-1])

    assert seen == ["READY", "RUNNING", "SUCCESS", "RUNNING", "SUCCESS", "+fixed"]
    assert (run["check"], app.read_text()) == ("fixed", "fixed\n")
    assert "+broken, and being reviewed" in rig.launches[0]["prompt"]
    assert rig.name in rig.header(run).host


@in_each_host
def test_the_printed_rules_allow_reading_and_nothing_else(rig):
    rig.register_server()
    rig.add_allow_rules()
    launcher = shlex.join(["sh", f"{rig.installed['skill_path']}/scripts/call_agy.sh"])
    rig.script(FIX)
    run = rig.ours("Fix it.", "--mode", "accept-edits")["run_id"]
    agent = rig.agent()

    assert shell(agent, f"{launcher} status {run}")["status"] == "SUCCESS"
    assert shell(agent, f"{launcher} wait {run}")["status"] == "SUCCESS"
    assert "+fixed" in shell(agent, f"{launcher} diff {run}").stdout
    assert run in shell(agent, f"{launcher} list").stdout
    rig.script(GOOD)
    assert agent.turn(agent.tool("review", task="Look.", workspace=str(rig.workspace)))["status"] == "SUCCESS"
    assert agent.approvals == []

    launches = len(rig.launches)
    assert shell(agent, f"{launcher} 'Do it.' --verify 'touch ~/escaped'")["status"] == "HOST_SANDBOX_BLOCKED"
    assert (len(rig.launches), (rig.home / "escaped").exists()) == (launches, False)

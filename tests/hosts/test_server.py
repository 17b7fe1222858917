"""The MCP server in each real host, registered as `skill install` says, with the host's sandbox on."""

import json

from agy_fsm.receipt.format import Grant

from ..host import GOOD, HANG, INIT, RESULT, until
from .rig import FIX, in_each_host


@in_each_host
def test_a_review_and_an_edit(rig):
    """A review is one call and at most one approval. An edit with `verify` needs the human's yes."""
    rig.register_server()
    agent, app = rig.agent(), rig.workspace / "src/app.py"
    task = {"task": "Look at src/app.py.", "workspace": str(rig.workspace)}

    def finished(tool, **arguments):
        keys = yield from agent.tool(tool, **arguments)
        while keys["status"] == "RUNNING":
            keys = yield from agent.tool("wait", run=keys["run_id"])
        return keys

    findings = 'Line 1 is "broken".\n' * 5000  # more than any host would pass on
    rig.script([INIT, ("say", findings), RESULT])
    review = agent.turn(agent.tool("review", **task))
    assert review["status"] == "SUCCESS"
    assert review["response"].startswith(findings[:10_000])
    assert len(agent.approvals) <= 1
    assert agent.forms == []
    assert {"--mode=plan", "--sandbox"} <= set(rig.launches[0]["argv"])
    assert "Believe `status`" in json.dumps(rig.model.requests)
    assert rig.name in rig.header(review).host

    rig.script(FIX)
    check = "make test && touch ../checked"
    agent.accepts_forms = False
    refusal = agent.turn(finished("delegate", **task, verify=check))
    assert (refusal["status"], "declined" in refusal["reason"]) == ("INVALID_REQUEST", True)
    assert [check in form for form in agent.forms] == [True]
    assert (len(rig.launches), app.read_text(), (rig.folder / "checked").exists()) == (1, "broken\n", False)

    agent.accepts_forms = True
    edit = agent.turn(finished("delegate", **task, verify=check))
    assert (edit["status"], len(agent.forms)) == ("SUCCESS", 2)
    assert Grant("verify", check, "human") in rig.header(edit).grants
    assert (app.read_text(), (rig.folder / "checked").exists()) == ("fixed\n", True)
    assert "+fixed" in agent.turn(agent.tool("diff", run=edit["run_id"]))["patch"]
    assert agent.turn(agent.tool("undo", run=edit["run_id"]))["status"] == "UNDONE"
    assert app.read_text() == "broken\n"


@in_each_host
def test_an_interrupt_ends_a_run_and_the_hosts_end_does_not(rig):
    rig.register_server()
    task = {"task": "Fix src/app.py.", "workspace": str(rig.workspace)}

    def final_status():
        return rig.ours("wait", rig.ours("list", "--json")["runs"][0]["run_id"], "--for", "60s")["status"]

    def outlives(gate, end_the_host):
        servers = rig.processes("mcp")
        assert servers
        end_the_host()
        until(lambda: not any(server.is_running() for server in servers))
        rig.release(gate)
        return final_status() == "SUCCESS"

    agent = rig.agent()
    rig.script([INIT, ("gate", "interrupted"), HANG])
    agent.begin_until(agent.tool("delegate", **task), lambda: rig.has_reached("interrupted"))
    assert rig.agys()
    agent.interrupt()
    assert final_status() == "INTERRUPTED"
    assert rig.agys() == []

    rig.script([INIT, ("gate", "killed"), *FIX[1:]])
    agent.begin_until(agent.tool("delegate", **task), lambda: rig.has_reached("killed"))
    assert outlives("killed", agent.kill)
    assert (rig.workspace / "src/app.py").read_text() == "fixed\n"

    # Codex cancels its open calls as it quits, exactly as for an interrupt. So this call has to return first.
    agent = rig.agent()
    rig.script([INIT, ("gate", "quit"), *GOOD[1:]])
    assert agent.turn(agent.tool("review", **task))["status"] == "RUNNING"
    assert outlives("quit", agent.process.terminate)

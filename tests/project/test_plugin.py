"""The plugin's manifests, and its server's first start. The real hosts install it in tests/hosts."""

import json
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from agy_fsm import __version__
from agy_fsm.mcp.tools import INSTRUCTIONS, TOOLS
from agy_fsm.skill_install.hosts import PASSED_ON

from ..host import COMMAND, ROOT
from ..tools import codex_skill
from .test_launchers import bare_python

pytestmark = pytest.mark.posix
# The stand-in, with no library within its reach, and with an installation that lasts until a file exists.
STAND_IN = """
import sys
from agy_fsm.mcp import stand_in
gate, hold_seconds, *server = sys.argv[1:]
stand_in.HOLD_SECONDS = float(hold_seconds)
stand_in.StandIn(["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done', gate], server).serve()
"""


def manifest(name):
    return json.loads((ROOT / name).read_text())


def client_of(host, program, *arguments):
    return Client(StdioServerParameters(command=str(program), args=[*map(str, arguments)], env=host.env))


def review(host):
    return "review", {"task": "Look at it.", "workspace": str(host.workspace)}


@pytest.fixture
def gate(host):
    yield host.folder / "installed"
    (host.folder / "installed").touch()  # The installation outlives the stand-in.


def test_the_manifests_follow_the_product():
    assert {manifest(f".{name}-plugin/plugin.json")["version"] for name in ("claude", "codex")} == {__version__}
    assert set(PASSED_ON) <= set(manifest(".codex-plugin/mcp.json")["mcpServers"]["agy"]["env_vars"])


def test_codex_has_the_same_skill():
    assert codex_skill.COPY.read_text() == codex_skill.text(), "run `make docs`"
    assert "`$SKILL` is `../../..`" in codex_skill.text()


def test_the_servers_pins_are_the_tested_ones():
    product, server, tests = (
        set((ROOT / name).read_text().splitlines())
        for name in ("requirements.lock", "scripts/mcp.lock", "tests/requirements.lock")
    )

    def pins(lines):
        return {line.split()[0] for line in lines}

    assert pins(product) < pins(server) < pins(tests), "run `make lock`"


def test_the_tools_are_listed_during_the_installation_and_the_real_server_takes_over(host, gate):
    async def session():
        async with client_of(host, sys.executable, "-S", "-c", STAND_IN, gate, 0.1, *COMMAND, "mcp") as client:
            assert client.instructions == INSTRUCTIONS
            early_tools = (await client.list_tools()).tools
            early = await client.call_tool(*review(host))
            assert (early.is_error, "installing its libraries" in early.structured_content["reason"]) == (True, True)
            gate.touch()
            while (result := await client.call_tool(*review(host))) == early:
                pass
            assert result.structured_content["status"] == "SUCCESS"
            assert (await client.list_tools()).tools == early_tools
            assert [tool.name for tool in early_tools] == list(TOOLS)

    anyio.run(session)
    assert len(host.launches) == 1


def test_a_call_waits_for_the_installation_unless_it_is_cancelled(host, gate):
    command = [sys.executable, "-S", "-c", STAND_IN, gate, "600", *COMMAND, "mcp"]
    stand_in = host.start(command=command, stdin=subprocess.PIPE)

    def send(method, params, **request):
        stand_in.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **request}).encode())
        stand_in.stdin.write(b"\n")

    def answer():
        return json.loads(stand_in.stdout.readline())

    client = {"capabilities": {}, "clientInfo": {"name": "tests", "version": "0"}}
    send("initialize", {"protocolVersion": "2025-06-18", **client}, id="hello")
    send("notifications/initialized", {})
    for request in ("cancelled", "kept"):
        send("tools/call", dict(zip(("name", "arguments"), review(host), strict=True)), id=request)
    send("notifications/cancelled", {"requestId": "cancelled"})
    send("ping", {}, id="ping")
    assert (answer()["result"]["protocolVersion"], answer()["id"]) == ("2025-06-18", "ping")
    gate.touch()

    kept = answer()
    assert (kept["id"], kept["result"]["structuredContent"]["status"]) == ("kept", "SUCCESS")
    assert (stand_in.reply(b"").code, len(host.launches)) == (0, 1)


def test_each_call_says_why_the_installation_failed(host, clone):
    (host.home / ".cache").touch()
    host.env |= bare_python(host) | {"PYTHONPATH": ""}

    async def session():
        async with client_of(host, "python3", clone / "scripts/call_agy.py", "mcp") as client:
            return [(await client.call_tool(*review(host))).structured_content for _ in range(2)]

    for keys in anyio.run(session):
        assert (keys["status"], f"setting up {host.home / '.cache'}" in keys["reason"]) == ("ERROR", True)
    assert host.launches == []

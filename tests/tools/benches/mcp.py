"""How soon the MCP server answers a host that has just started it."""

import json
import subprocess
import sys
import time

from ...host import ROOT
from ..bench import medians

# The SDK's low-level server, which is the least that it offers.
EMPTY_SERVER = """import asyncio
from mcp.server import Server
from mcp.server.stdio import stdio_server
async def main():
    server = Server("empty")
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
asyncio.run(main())"""
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}}
FIRST_REQUEST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": GREETING}) + "\n"


def first_answer(bench):
    def server(*command):
        def seconds():
            start = time.perf_counter()
            call = bench.host.start(command=command, stdin=subprocess.PIPE)
            call.stdin.write(FIRST_REQUEST.encode())
            answer, elapsed = call.stdout.readline(), time.perf_counter() - start
            assert "result" in json.loads(answer), answer
            call.reply()
            return elapsed

        return seconds

    install = ["pip", "install", "-p", bench.python, "--compile-bytecode", "-c", ROOT / "tests/requirements.lock"]
    subprocess.run([sys.executable, "-m", "uv", "-q", *install, "mcp"], check=True)
    times = medians(11, server(bench.command, "mcp"), server(bench.python, "-c", EMPTY_SERVER))
    bench.ratio("The MCP server's first answer, to an empty server's on the same SDK", *times, 1.3)


MEASURES = (first_answer,)

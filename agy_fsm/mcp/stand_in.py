"""Answers for the server at its first start, while its libraries are being installed.

A host gives a server half a minute at most to list its tools, and pip can take longer. So this module, which needs only
the standard library, does the handshake and lists the tools at once. It holds each call until the real server is up,
and from then on only passes lines between the two.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO, Any

from .. import __version__
from .tools import INSTRUCTIONS, NAME, TOOLS

# The versions that begin with a handshake. A client that tries a later one is refused, and falls back on these.
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
NO_SUCH_METHOD = -32601
HOLD_SECONDS = 45.0
INSTALLING = "agy-fsm is installing its libraries, which it does once."


class StandIn:
    def __init__(self, install: list[str], server: list[str]) -> None:
        self._install_command, self._server_command = install, server
        self._lock = threading.Lock()  # over stdout and all that follows
        self._installer: threading.Thread | None = None
        self._server: subprocess.Popen[bytes] | None = None
        self._handshake: list[bytes] = []
        self._held: dict[str, tuple[Any, bytes]] = {}  # Each call's id and line, by the id as text.

    def serve(self) -> None:
        """Serves until stdin closes. An installation that is under way goes on after that."""
        signal.signal(signal.SIGINT, signal.SIG_DFL if sys.stdin.isatty() else lambda *_: None)  # as the server does
        signal.signal(signal.SIGTERM, self._end)
        self._begin_installing()
        for line in sys.stdin.buffer:
            with self._lock:
                if self._server:
                    _send(self._server.stdin, line)
                else:
                    with suppress(ValueError, LookupError, AttributeError):  # It is no message of the protocol.
                        self._answer(line)
        self._lock.acquire()  # For good, so that no server starts now.
        if self._server and self._server.stdin:
            self._server.stdin.close()
            self._server.wait()

    def _answer(self, line: bytes) -> None:
        message = json.loads(line)
        params = message.get("params") or {}
        match message["method"]:
            case "initialize":
                self._handshake = [line]
                version = params["protocolVersion"] if params.get("protocolVersion") in VERSIONS else VERSIONS[-1]
                about = {"serverInfo": {"name": NAME, "version": __version__}, "instructions": INSTRUCTIONS}
                _reply(message["id"], result={"protocolVersion": version, "capabilities": {"tools": {}}, **about})
            case "notifications/initialized":
                self._handshake.append(line)
            case "ping":
                _reply(message["id"], result={})
            case "tools/list":
                _reply(message["id"], result={"tools": [tool.listed() for tool in TOOLS.values()]})
            case "tools/call":
                self._hold(message["id"], line)
            case "notifications/cancelled":
                self._held.pop(str(params["requestId"]), None)
            case _ if "id" in message:
                _reply(message["id"], error={"code": NO_SUCH_METHOD, "message": "Method not found"})

    def _hold(self, request: Any, line: bytes) -> None:
        def give_up() -> None:
            with self._lock:
                if self._held.pop(str(request), None):
                    _refuse(request, f"{INSTALLING} Nothing was started.", "Repeat the call.")

        self._held[str(request)] = request, line
        timer = threading.Timer(HOLD_SECONDS, give_up)
        timer.daemon = True
        timer.start()
        if not self._installer:  # The last try failed.
            self._begin_installing()

    def _begin_installing(self) -> None:
        self._installer = threading.Thread(target=self._install_and_hand_over, daemon=True)
        self._installer.start()

    def _install_and_hand_over(self) -> None:
        print(INSTALLING, file=sys.stderr, flush=True)
        failure = _failure_of(self._install_command)
        with self._lock:
            held, self._held = self._held.values(), {}
            if failure:
                print(failure, file=sys.stderr, flush=True)
                self._installer = None
                for request, _ in held:
                    _refuse(request, failure, "Tell the user the reason. The next call tries to install them again.")
                return
            server = self._server = subprocess.Popen(
                self._server_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            assert server.stdout
            if self._handshake:
                _send(server.stdin, self._handshake[0])
                server.stdout.readline()  # The client has had this answer from us.
            _send(server.stdin, b"".join([*self._handshake[1:], *(line for _, line in held)]))
        for line in server.stdout:
            _send(sys.stdout.buffer, line)
        os._exit(server.wait())  # The main thread may be reading stdin.

    def _end(self, signum: int, _: object) -> None:
        """A server has work to wind down, and we end when it has."""
        if not self._server:
            os._exit(128 + signum)
        self._server.terminate()


def _failure_of(command: list[str]) -> str:
    """Runs the command apart from us and our pipes, so that a host which ends us leaves no half of an installation."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        log.seek(0)
        last_line = log.read().strip().rpartition("\n")[2]
    return f"agy-fsm could not install its libraries. {last_line}" if code else ""


def _refuse(request: Any, reason: str, step: str) -> None:
    keys = {"reason": reason, "next": step, "status": "ERROR"}
    content = [{"type": "text", "text": json.dumps(keys)}]
    _reply(request, result={"content": content, "structuredContent": keys, "isError": True})


def _reply(request: Any, **outcome: dict[str, Any]) -> None:
    _send(sys.stdout.buffer, json.dumps({"jsonrpc": "2.0", "id": request, **outcome}).encode() + b"\n")


def _send(pipe: IO[bytes] | None, lines: bytes) -> None:
    assert pipe
    with suppress(OSError):  # Its reader has ended, and so we are about to.
        pipe.write(lines)
        pipe.flush()

"""One connection to the real server, which a test uses without `async`."""

import json
import sys

import mcp_types as types
from mcp import Client, StdioServerParameters

from ..host import COMMAND, GOOD, INIT, PATIENCE

# How a client connects, for each kind of protocol version. A server asks questions differently under the two.
MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}
NEWEST = max(MODES)
FIX = [INIT, ("write", "app.py", "fixed\n"), *GOOD[1:]]

YES = types.ElicitResult(action="accept", content={"allow": True})
ALWAYS = types.ElicitResult(action="accept", content={"allow": True, "remember": True})
NO = types.ElicitResult(action="decline")
DISMISSED = types.ElicitResult(action="cancel")


def impatient(seconds):
    """The command, with calls that give up waiting after so many seconds."""
    patch = f"from agy_fsm.mcp import work; work.PATIENCE, work.PROGRESS_INTERVAL = {seconds}, 0.1"
    return [sys.executable, "-c", f"{patch}; import agy_fsm.__main__"]


class Session:
    """The human gives the `answers` in order, and may be a function. A question beyond them fails the test."""

    def __init__(self, host, portal, version=NEWEST, can_ask=True, roots=None, command=COMMAND):
        self.host, self.roots, self._portal = host, roots, portal
        self.answers, self.questions, self.progress, self._unexpected = [], [], [], []
        program, *arguments = map(str, command)
        self.client = Client(
            StdioServerParameters(command=program, args=[*arguments, "mcp"], env=host.env, cwd=host.folder),
            mode=MODES[version],
            client_info=types.Implementation(name="a-host", version="1.2"),
            elicitation_callback=self._ask if can_ask else None,
            list_roots_callback=None if roots is None else self._list_roots,
        )
        self._connection = portal.wrap_async_context_manager(self.client)
        self._connection.__enter__()
        assert self.client.protocol_version == version

    def close(self):
        if self._connection:
            self._connection.__exit__(None, None, None)
        self._connection = None

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def begin(self, tool, **arguments):
        """A future of the call's result. To cancel it is to cancel the call."""
        if tool in ("review", "delegate"):
            arguments = {"task": "Do the task.", "workspace": str(self.host.workspace)} | arguments
        call = self.client.call_tool
        return self._portal.start_task_soon(lambda: call(tool, arguments, progress_callback=self._note_progress))

    def call(self, tool, **arguments):
        """The keys of one call's result."""
        self.result = self.begin(tool, **arguments).result(PATIENCE)
        [part] = self.result.content
        assert json.loads(part.text) == self.result.structured_content
        assert self._unexpected == []
        return self.result.structured_content

    def finish(self, tool, **arguments):
        keys = self.call(tool, **arguments)
        while keys.get("status") == "RUNNING":
            keys = self.follow(keys)
        return keys

    def follow(self, keys):
        """Makes the call that `next` names."""
        words, _, arguments = keys["next"].partition("` with ")
        return self.call(words.rpartition("`")[2], **json.loads(arguments))

    def refusal(self, tool, **arguments):
        """The reason of a call that must be refused before agy starts."""
        launches = len(self.host.launches)
        keys = self.call(tool, **arguments)
        assert (keys["status"], self.result.is_error, len(self.host.launches)) == ("INVALID_REQUEST", True, launches)
        return keys["reason"]

    async def _ask(self, context, params):
        self.questions.append(params.message)
        if not self.answers:
            self._unexpected.append(params.message)
            return NO
        answer = self.answers.pop(0)
        return answer() if callable(answer) else answer

    async def _list_roots(self, context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in self.roots])

    async def _note_progress(self, progress, total, message):
        self.progress.append((progress, message))

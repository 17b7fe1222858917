"""Claude Code and Codex, driven as their own front ends drive them, with a human who answers each prompt."""

import json
import queue
import re
import subprocess
import threading
from itertools import count

import psutil

from agy_fsm.mcp.tools import TOOLS

PATIENCE = 240  # for any one message; only a failing test waits this long


class Agent:
    """A host that speaks JSON lines. The human approves whatever the host asks, and answers our forms as told."""

    def __init__(self, model, command):
        self.model, self.ids = model, count(1)
        self.approvals, self.forms, self.accepts_forms = [], [], True
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._inbox = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def turn(self, script, prompt="Use agy for this."):
        """Has the model play the script, and returns what the script does."""
        self.begin(script, prompt)
        self.until(self.ends_turn)
        return self.model.outcome()

    def begin_until(self, script, condition):
        """Starts a turn, and returns in the middle of it."""
        self.begin(script, "Use agy for this.")
        for _ in range(PATIENCE * 20):
            if condition():
                return
            if message := self._next(0.05):
                assert not self.ends_turn(message), message
        raise AssertionError("the condition never came true")

    def until(self, wanted):
        while True:
            message = self._next(PATIENCE)
            assert message, "the host fell silent"
            if wanted(message):
                return message

    def kill(self):
        self.process.kill()

    def send(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def fill_in(self, message, schema):
        """Ticks the boxes that a form requires, and no others."""
        print(f"?? {message}")
        self.forms.append(message)
        if not self.accepts_forms:
            return {"action": "decline"}
        return {"action": "accept", "content": dict.fromkeys(schema.get("required") or (), True)}

    def approve(self, request):
        print(f"?? {json.dumps(request)[:600]}")
        self.approvals.append(request)

    def _read(self):
        for line in self.process.stdout:
            self._inbox.put(json.loads(line))
        self._inbox.put("ended")

    def _next(self, patience):
        try:
            message = self._inbox.get(timeout=patience)
        except queue.Empty:
            return None
        assert message != "ended", "the host ended"
        self.handle(message)
        return message


class Claude(Agent):
    def __init__(self, model, from_plugin):
        self._prefix = "mcp__plugin_agy_agy__" if from_plugin else "mcp__agy__"
        streams = ["--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
        prompts = ["--permission-mode", "default", "--permission-prompt-tool", "stdio"]
        super().__init__(model, ["claude", "-p", *streams, *prompts])
        self._control("initialize")
        self._looked_up = False  # Claude Code lists a server's tools by name, and a model must look them up.

    def begin(self, script, prompt):
        self.model.play(script)
        self.send({"type": "user", "message": {"role": "user", "content": prompt}})

    def ends_turn(self, message):
        return message["type"] == "result"

    def interrupt(self):
        self._control("interrupt")
        self.until(self.ends_turn)

    def handle(self, message):
        if message["type"] != "control_request":
            return
        request = message["request"]
        if request["subtype"] == "elicitation":
            answer = self.fill_in(request["message"], request["requested_schema"])
        else:
            self.approve(request)
            answer = {"behavior": "allow", "updatedInput": request["input"]}
        response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
        self.send({"type": "control_response", "response": response})

    def load_skill(self):
        """For `yield from` in a script: does what a model must do to be shown SKILL.md."""
        yield "Skill", {"skill": "call-agy"}

    def tool(self, name, **arguments):
        """For `yield from` in a script: calls a tool of ours, and gives the keys that the model is shown."""
        if not self._looked_up:
            yield "ToolSearch", {"query": f"select:{','.join(self._prefix + tool for tool in TOOLS)}"}
            self._looked_up = True
        shown = yield self._prefix + name, arguments
        return json.JSONDecoder().raw_decode(shown)[0]  # Claude Code may add a reminder of its own.

    def shell(self, command, escalate=False):
        """For `yield from` in a script: runs a command, and gives its output."""
        return (yield "Bash", {"command": command, "dangerouslyDisableSandbox": escalate})

    def _control(self, subtype):
        self.send({"type": "control_request", "request_id": str(next(self.ids)), "request": {"subtype": subtype}})


class Codex(Agent):
    """`codex app-server`, of which the TUI and the IDE extension are clients. `codex exec` never asks."""

    def __init__(self, model):
        super().__init__(model, ["codex", "app-server"])
        self._call("initialize", clientInfo={"name": "tests", "version": "0"})
        self.send({"method": "initialized"})
        started = self._call("thread/start")
        assert started["sandbox"]["type"] == "workspaceWrite", started
        self._thread = started["thread"]["id"]

    def begin(self, script, prompt):
        self.model.play(script)
        started = self._call("turn/start", threadId=self._thread, input=[{"type": "text", "text": prompt}])
        self._turn = started["turn"]["id"]

    def ends_turn(self, message):
        return message.get("method") == "turn/completed"

    def interrupt(self):
        self.send(
            {"id": "stop", "method": "turn/interrupt", "params": {"threadId": self._thread, "turnId": self._turn}}
        )
        self.until(self.ends_turn)

    def handle(self, message):
        if "method" not in message or "id" not in message:
            return
        params = message["params"]
        if "elicitation" not in message["method"]:
            self.approve(params)
            answer = {"decision": "accept"}
        elif params["requestedSchema"]["properties"]:
            answer = self.fill_in(params["message"], params["requestedSchema"])
        else:  # Codex asks whether a tool may be called with a form of its own, which has no fields.
            self.approve(params)
            answer = {"action": "accept", "content": {}}
        self.send({"id": message["id"], "result": answer})

    def kill(self):
        [program] = psutil.Process(self.process.pid).children()  # `codex` is a script that starts it.
        program.kill()

    def load_skill(self):
        """Nothing is needed, since Codex shows it when the prompt has `$call-agy`."""
        yield from ()

    def tool(self, name, **arguments):
        result = yield from self._code(f"text(await tools.mcp__agy__{name}({json.dumps(arguments)}))")
        [part] = result["content"]
        assert json.loads(part["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def shell(self, command, escalate=False):
        arguments = {"cmd": command}
        if escalate:
            arguments |= {"sandbox_permissions": "require_escalated", "justification": "agy needs the network."}
        result = yield from self._code(f"text(await tools.exec_command({json.dumps(arguments)}))")
        output = result["output"]
        while session := result.get("session_id"):
            result = yield from self._code(f"text(await tools.write_stdin({json.dumps({'session_id': session})}))")
            output += result["output"]
        return output

    def _code(self, source):
        """Codex's models have one tool, `exec`, which runs JavaScript that calls the others."""
        output = yield "exec", source
        while cell := re.search(r"Script running with cell ID (\w+)", output):
            output = yield "wait", {"cell_id": cell[1], "yield_time_ms": PATIENCE * 1000}
        return json.loads(output[output.index("{") :])

    def _call(self, method, **params):
        key = f"request-{next(self.ids)}"
        self.send({"id": key, "method": method, "params": params})
        reply = self.until(lambda message: message.get("id") == key)
        assert "result" in reply, reply
        return reply["result"]

"""Plays agy's headless protocol from a scenario, and rejects the flags and input that agy rejects.

AGY_SIMULATOR names a folder with `scenario.json`, in which each call is logged too. A scenario has a list of steps
for each launch; a step is the name of a method of `Turn`, then its arguments. The `try_` steps go through the
permission check, as the model's tools do. `shell` and `write` act whatever the rules say, as if agy got past them.
"""

import json
import os
import re
import signal
import sys
import time

sys.path.insert(0, os.path.dirname(__file__))  # It runs in isolated mode, which leaves this folder out.

from rules import ALLOW, DENY, Rules, json_or_file

FOLDER = os.environ["AGY_SIMULATOR"]
VALUES = {"input-format", "output-format", "print-timeout", "mode", "add-dir", "conversation", "model", "effort"}
VALUES |= {"agent", "json-schema", "settings", "p"}
SWITCHES = {"sandbox", "dangerously-skip-permissions", "continue", "c", "version", "help"}
UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
USAGE = {"input_tokens": 90, "output_tokens": 10, "thinking_tokens": 4, "cache_read_tokens": 0, "total_tokens": 100}
NO_USAGE = dict.fromkeys(USAGE, 0)
SOFT_DENIAL = (
    'jetski: no output produced — a tool required the "{}" permission that headless mode cannot prompt for, so it was '
    "auto-denied."
)
# Ignores SIGTERM, says who it is, and stays for longer than any test.
STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if sys.argv[2] == "daemon" and hasattr(os, "fork") and os.fork():
    os._exit(0)
open(os.path.join(sys.argv[1], f"pid-{os.getpid()}"), "w").close()
time.sleep(120)
"""


def put(descriptor, data):
    data = memoryview(data)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        pass  # agy keeps working after its parent dies.


def leave(code, message=""):
    put(2, f"{message}\n".encode() if message else b"")
    os._exit(code)


def log(name, record):
    """Returns how many were logged before."""
    for number in range(10**6):
        try:
            with open(os.path.join(FOLDER, f"{name}-{number:04}.json"), "x") as file:
                file.write(json.dumps(record))
                return number
        except FileExistsError:
            continue
    raise OverflowError


def parse(arguments, values):
    flags, words = {}, list(arguments)
    while words and words[0].startswith("-"):
        name, equals, value = words.pop(0).lstrip("-").partition("=")
        if name not in values | SWITCHES:
            leave(2, f"flags provided but not defined: -{name}")
        if name in values and not equals and not words:
            leave(2, f"flag needs an argument: -{name}")
        flags[name] = words.pop(0) if name in values and not equals else value
        if name == "add-dir":
            flags.setdefault("workspaces", []).append(flags[name])
    if words and words != ["models"]:
        leave(2, f'Error: unexpected argument "{words[0]}".')
    return flags, words


def seconds(duration):
    part = r"(\d+\.?\d*)(ns|us|ms|s|m|h)"
    if duration != "0" and not re.fullmatch(f"({part})+", duration):
        leave(2, f'invalid value "{duration}" for flag -print-timeout: time: missing unit in duration "{duration}"')
    return sum(float(number) * UNITS[unit] for number, unit in re.findall(part, duration))


class Turn:
    def __init__(self, flags):
        self.flags, self.index, self.response = flags, 0, ""
        self.prompt, self.settings = "", json_or_file(flags.get("settings", "{}"))
        self.conversation = flags.get("conversation") or "sim-" + os.urandom(8).hex()
        self.deadline = time.monotonic() + (seconds(flags.get("print-timeout", "0")) or 10**6)

    # What agy says

    def init(self, conversation=None):
        self.conversation = conversation or self.conversation
        mode = "always-proceed" if "dangerously-skip-permissions" in self.flags else "request-review"
        payload = {"cwd": os.getcwd(), "tools": ["run_command"], "permission_mode": mode}
        self.emit({"event": "init", "conversation_id": self.conversation, "init": payload})

    def step(self, step_type, fields=None):
        self.emit(self._step(step_type, "DONE", **(fields or {})))

    def delta(self, text):
        self.response += text
        self.emit(self._step("agent_response", "ACTIVE", text_delta=text))

    def say(self, text):
        self.response += text
        self.emit(self._step("agent_response", "DONE", text_delta=text, usage=USAGE))

    def tool(self, name, parameters=None, state="DONE", error=None):
        info = {"name": name, "parameters": parameters or {}}
        self.emit(self._step("tool", "ACTIVE", tool_name=name, tool_info=info))
        if state != "ACTIVE":
            info |= {"error": {"type": "TOOL_ERROR", "message": error}} if error else {"output": "TOOL-OUTPUT"}
            self.emit(self._step("tool", state, tool_name=name, tool_info=info))

    def result(self, fields=None):
        payload = {"conversation_id": self.conversation, "status": "SUCCESS", "response": self.response}
        self.emit({"event": "result", "result": payload | {"num_turns": 1, "usage": USAGE} | (fields or {})})

    def emit(self, message):
        self.stdout(json.dumps(message, ensure_ascii=False) + "\n")

    def stdout(self, text, times=1):
        """Surrogate escapes stand for bytes that are not UTF-8."""
        self._write(text.encode(errors="surrogateescape") * times)

    def stderr(self, line, times=1):
        for start in range(0, times, 1000):
            put(2, f"{line}\n".encode(errors="surrogateescape") * min(1000, times - start))

    def deltas(self, text, times):
        line = json.dumps(self._step("agent_response", "ACTIVE", text_delta=text)) + "\n"
        for start in range(0, times, 1000):
            self.stdout(line, min(1000, times - start))

    def replay(self, folder):
        for descriptor, name in ((1, "stdout.ndjson"), (2, "stderr.txt")):
            if os.path.exists(path := os.path.join(folder, name)):
                with open(path, "rb") as recording:
                    put(descriptor, recording.read())

    def byte_by_byte(self):
        self._write = lambda data: [put(1, bytes([byte])) for byte in data]

    # What agy does

    def write(self, path, text):
        path = os.path.abspath(os.path.expanduser(path))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(text.encode())
        self.tool("write_file", {"Path": path})

    def shell(self, command):
        import subprocess

        self.tool("run_command", {"CommandLine": command}, "ACTIVE")
        subprocess.run(command, shell=True, check=True, input=b"", capture_output=True)
        self._end_tool("run_command", {"CommandLine": command}, output="TOOL-OUTPUT")

    def try_shell(self, command, heeds_the_prompt=True):
        """Returns the command's output, or None if a deny rule refused it.

        With no `Cwd` it starts in the workspace that sorts first. The model gives one only if it was told to.
        """
        import subprocess

        told = heeds_the_prompt and "as its Cwd" in self.prompt
        parameters = {"CommandLine": command} | ({"Cwd": os.getcwd()} if told else {})
        if not self._permitted("run_command", parameters, "command", command):
            return None
        start = parameters.get("Cwd") or min(self.flags.get("workspaces", [os.getcwd()]))
        done = subprocess.run(command, shell=True, input=b"", capture_output=True, cwd=start)
        printed = (done.stdout + done.stderr).decode(errors="replace")
        output = f"Command exited with code {done.returncode}.\n\nCommand output:\n{printed}"
        self._end_tool("run_command", parameters, output=output)
        return printed

    def quote_shell(self, *arguments):
        """Says what the command printed."""
        self.say(f"{self.try_shell(*arguments)}\n")

    def quote_file(self, path):
        """Reads it with the file tool, and says what came of that."""
        path = os.path.abspath(os.path.expanduser(path))
        if self._permitted("read_file", {"Path": path}, "read_file", path):
            try:
                with open(path, encoding="utf-8") as file:
                    text = file.read()
            except OSError as error:
                self._end_tool("read_file", {"Path": path}, "ERROR", error={"message": str(error)})
            else:
                self._end_tool("read_file", {"Path": path}, output=text)
                self.say(text)

    def try_write(self, path, text):
        path = os.path.abspath(path)
        if self._permitted("write_file", {"Path": path}, "write_file", path):
            with open(path, "wb") as file:
                file.write(text.encode())
            self._end_tool("write_file", {"Path": path})

    def try_mcp(self, server, tool):
        parameters = {"ServerName": server, "ToolName": tool, "Arguments": {}}
        if self._permitted("call_mcp_tool", parameters, "mcp", f"{server}/{tool}"):
            self._end_tool("call_mcp_tool", parameters, output="TOOL-OUTPUT")

    def review(self):
        """A whole turn. Like today's agy, it has no tool to list or search, and uses the shell unless told not to."""
        self.init()
        self.step("user_input")
        prompt = self.prompt
        if staged := re.search(r"it is in this file:\n(.+)", prompt):
            self.tool("read_file", {"Path": staged[1]})
            with open(staged[1], encoding="utf-8") as file:
                prompt = file.read()
        if "shell is unavailable" in prompt:
            mapped = re.search(r"(?s)Files in the workspace[^\n]*\n`+\n(.*?)\n```", prompt)
            names = mapped[1].split("\n") if mapped else []
        else:
            names = self.try_shell("ls").split()
            self.try_shell("git log --oneline | head -5")
            self.try_shell("grep -rn TODO --exclude-dir=.git .")
        findings = [f"- Finding: check `{line}`." for line in re.findall(r"(?m)^\+(?!\+)\s*(.+)", prompt)[:20]]
        self.say("\n".join([f"I saw {', '.join(names) or 'no files'}.", *findings]) + "\n")
        self.result()

    def play(self, folder, module, *arguments):
        """Steps that a test brings along: the function `play` of that module gets this turn."""
        sys.path.append(folder)
        __import__(module).play(self, *arguments)

    def spawn(self, *kinds):
        """Kinds: child, session, daemon, bare (with an empty environment). All inherit both pipes."""
        import subprocess

        expected = len(self._pids()) + len(kinds)
        for kind in kinds:
            env = {"SYSTEMROOT": os.environ.get("SYSTEMROOT", "")} if kind == "bare" else None
            command = [sys.executable, "-IS", "-c", STUBBORN, FOLDER, kind]
            subprocess.Popen(command, env=env, start_new_session=kind != "child", stdout=1, stderr=2)
        while len(self._pids()) < expected:
            time.sleep(0.01)

    def use_terminal(self):
        try:
            import tty

            tty.setraw(os.open("/dev/tty", os.O_RDWR))
        except OSError:
            pass

    def ignore_sigterm(self):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    # How it passes time

    def gate(self, name):
        """Tells the test that it has come this far, and waits until the test opens the gate."""
        open(os.path.join(FOLDER, f"reached-{name}"), "w").close()
        while not os.path.exists(os.path.join(FOLDER, f"open-{name}")):
            time.sleep(0.01)

    def hang(self):
        time.sleep(120)

    def babble(self, text, interval):
        while True:
            self.deltas(text, 1)
            time.sleep(interval)

    def time_out(self):
        time.sleep(max(0, self.deadline - time.monotonic()))
        limit = self.flags["print-timeout"]
        self.stderr(f"[agy] print timeout after {limit} with turn in progress; returning partial output")
        self.result({"finished_reason": "print_timeout"})

    def exit(self, code):
        leave(code)

    def interrupted(self, *_):
        self.result({"status": "ERROR", "error": "interrupted", "finished_reason": "interrupted", "usage": NO_USAGE})
        leave(1, "error: interrupted")

    def reject(self, code, error):
        self.result({"status": "ERROR", "error": error, "usage": NO_USAGE})
        leave(code, f"error: {error}")

    def _permitted(self, name, parameters, action, target):
        """Opens the step. A deny rule fails it, and the model carries on; a soft denial ends the turn."""
        self.step("agent_response", {"usage": USAGE})
        self.tool(name, parameters, "ACTIVE")
        decision = Rules(self.flags, self.settings).decide(action, target)
        if decision == DENY:
            message = f"permission check failed for {action} {json.dumps(target)}: Matches user-configured deny rule."
            self._end_tool(name, parameters, "ERROR", error={"type": "TOOL_ERROR", "message": message})
        elif decision != ALLOW:
            self._end_tool(name, parameters)
            self.result({"denied_actions": [{"action": action}]})
            leave(0, SOFT_DENIAL.format(action))
        return decision == ALLOW

    def _end_tool(self, name, parameters, state="DONE", **ending):
        self.emit(
            self._step("tool", state, tool_name=name, tool_info={"name": name, "parameters": parameters} | ending)
        )

    def _write(self, data):
        put(1, data)

    def _step(self, step_type, state, **fields):
        step = {"conversation_id": self.conversation, "step_index": self.index, "state": state, "step_type": step_type}
        self.index += state != "ACTIVE"
        return {"event": "step_update", "step_update": step | fields}

    def _pids(self):
        return [name for name in os.listdir(FOLDER) if name.startswith("pid-")]


def read_prompt(turn, data):
    if not data.strip():
        turn.init()
        leave(0)
    try:
        message = json.loads(data.decode().split("\n")[0])
    except ValueError as error:
        turn.reject(1, f"failed to decode stream input: {error}")
    if "event" not in message:
        turn.reject(1, 'stream input message is missing the "event" field')
    if "message" not in message:
        turn.reject(1, 'stream input "user" message is missing the "message" field')
    prompt = message["message"]["content"].encode()[:192_000].decode(errors="ignore")
    if prompt.split()[:1] == ["/model"]:
        leave(2, "/model is answered by the CLI itself and is unavailable with --input-format stream-json")
    return prompt


def check(flags):
    if flags.get("input-format") == "stream-json" and flags.get("output-format") != "stream-json":
        leave(2, "Error: --input-format stream-json needs --output-format stream-json")
    if flags.get("mode", "plan") not in ("accept-edits", "auto", "plan"):
        put(2, f'warning: unrecognized --mode value "{flags["mode"]}" (valid: accept-edits, auto, plan)\n'.encode())
    for key in json_or_file(flags.get("settings", "{}")).keys() - {"permissions", "agentMode"}:
        leave(1, f'Error: --settings: unknown setting "{key}"')
    if "json-schema" in flags and json_or_file(flags["json-schema"]).get("type") != "object":
        leave(1, 'Error: invalid --json-schema: schema root must specify "type": "object"')


def answer_question(scenario, flags, words, known):
    """The calls that start no turn."""
    signed_in = scenario.get("signed_in", True)
    if "version" in flags:
        put(1, f"{scenario.get('version', '1.5.13')}\n".encode())
    elif "help" in flags:
        leave(0, "Usage of agy:\n" + "\n".join(f"  --{name}" for name in sorted(known | SWITCHES)))
    elif words and not signed_in:
        leave(1, "Error: Please sign in to view available models. Launch the CLI without arguments to sign in.")
    elif words:
        put(1, b"gemini-3.8-flash-low\tGemini 3.8 Flash (Low)\n")
    elif not signed_in:
        put(2, b"Authentication required. Please visit the URL to log in:\n")
        time.sleep(60)
    else:
        bucket = {"id": "a", "name": "Flash", "window": "5h", "remaining_fraction": 0.25, "reset_time": "18:00"}
        groups = [{"name": name, "buckets": [bucket]} for name in ("Gemini models", "Other models")]
        put(1, json.dumps({"num_turns": 0, "command": {"data": {"groups": groups}}}).encode())
    leave(0)


def main():
    with open(os.path.join(FOLDER, "scenario.json"), encoding="utf-8") as file:
        scenario = json.load(file)
    if os.name == "nt":
        import msvcrt

        for descriptor in (0, 1, 2):
            msvcrt.setmode(descriptor, os.O_BINARY)
    data = sys.stdin.buffer.read()  # Some builds do nothing before their stdin is closed.
    known = VALUES - set(scenario.get("without_flags", ()))
    flags, words = parse(sys.argv[1:], known)
    if words or flags.keys() & {"version", "help", "p"}:
        log("question", sys.argv[1:])
        answer_question(scenario, flags, words, known)
    check(flags)
    turn = Turn(flags)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, turn.interrupted)
    turn.prompt = prompt = read_prompt(turn, data)
    open(os.path.join(FOLDER, f"pid-{os.getpid()}"), "w").close()
    seen = {"argv": sys.argv[1:], "cwd": os.getcwd(), "prompt": prompt, "parent": os.getppid()}
    seen["settings"] = turn.settings
    seen["env"] = {name: value for name, value in os.environ.items() if name.startswith(("AGY_", "CALL_AGY"))}
    number, launches = log("launch", seen), scenario["launches"]
    for name, *arguments in launches[min(number, len(launches) - 1)]:
        getattr(turn, name)(*arguments)


if __name__ == "__main__":
    main()

"""`make demo`: one whole delegation, and what the host sees of it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ..files import repository
from ..host import INIT, RESULT, ROOT, Host, Reply

LAUNCHER = [sys.executable, str(ROOT / "scripts" / "call_agy.py")]
GREETING = 'def greet(name):\n    return f"{}, {{name}}!"\n'
STEPS = [
    INIT,
    ("tool", "read_file", {"Path": "greet.py"}),
    ("write", "greet.py", GREETING.format("Hello")),
    ("say", "The greeting was misspelt as `Helo`. I corrected it in greet.py."),
    RESULT,
]


def simulate():
    print("This demo uses a SIMULATOR of agy, in a temporary repository. No model is called.")
    print('With the real agy: make demo TASK="Say hello"\n', flush=True)
    host = Host(Path(tempfile.mkdtemp(prefix="agy-fsm-demo-")))  # It stays, so that the printed paths can be read.
    repository(host.workspace, {"greet.py": GREETING.format("Helo")})
    host.script(STEPS)
    options = ("--mode", "accept-edits", "--sandbox", "--scope", "*.py", "--verify", "grep Hello greet.py")
    return show(host.call("Fix the typo in the greeting.", *options, command=LAUNCHER))


def delegate(task):
    print("Delegating to the real agy, in plan mode.\n", flush=True)
    command = [*LAUNCHER, "--task", task, "--mode", "plan", "--sandbox"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    return show(Reply(done.returncode, done.stdout, b""))


def show(reply):
    parts = {"Progress": reply.stderr, "Result": reply.stdout, "Handoff": "output_path" in reply and reply.handoff}
    print("\n".join(f"--- {title} ---\n{text}" for title, text in parts.items() if text))
    return reply.code


if __name__ == "__main__":
    sys.exit(delegate(os.environ["TASK"]) if os.environ.get("TASK") else simulate())

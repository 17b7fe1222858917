"""Writes a sample receipt of each ending in the current format, from real runs against the simulator.

Run it as `python -m tests.tools.sample_receipts`, until that format is released. Its samples then stay as they are.
"""

import shutil
import tempfile
from pathlib import Path

from agy_fsm.receipt.format import FORMAT

from ..files import lay_out, repository
from ..host import GOOD, HANG, INIT, RESULT, ROOT, Host, failure, until
from . import demo

SAMPLES = ROOT / f"tests/receipt/receipts/format-{FORMAT}"
EDIT = (INIT, ("tool", "read_file", {"Path": "app.py"}), ("write", "app.py", "fixed\n"), *GOOD[1:])
MAY_EDIT, BEGUN = ("--mode", "accept-edits"), (INIT, ("say", "I have begun."))

# The name of each sample that takes one run, with agy's steps and our options.
PLAIN = {
    "SUCCESS": (EDIT, *MAY_EDIT, "--scope", "*.py", "--verify", "echo ok", "--allow", "read-only"),
    "SUCCESS-isolated": (EDIT, *MAY_EDIT, "--isolate"),
    "AGY_NOT_FOUND": (GOOD, "--agy-binary", "/nowhere/agy"),
    "AUTH_REQUIRED": (failure("authentication failed or timed out"),),
    "BUDGET_EXCEEDED": ((*BEGUN, HANG), "--max-tokens", "50"),
    "CONVERSATION_NOT_FOUND": ((("init", "another"), HANG), "--conversation", "the-one-asked-for"),
    "ERROR": ((*BEGUN, ("result", {"status": "ERROR", "error": "It went wrong."}), ("exit", 1)),),
    "HEADLESS_PERMISSION_BLOCKED": ((INIT, ("try_shell", "make test")), *MAY_EDIT),
    "HOST_SANDBOX_BLOCKED": ((("stderr", "listen tcp 127.0.0.1:0: bind: operation not permitted"), ("exit", 1)),),
    "IDLE_TIMEOUT": ((*BEGUN, HANG), "--idle-timeout", "2s", "--idle-grace", "500ms"),
    "INCOMPLETE": ((*BEGUN, ("interrupted",)),),
    "NO_FINAL_RESPONSE": ((INIT, RESULT),),
    "NO_TERMINAL_RESULT": (BEGUN,),
    "QUOTA_EXHAUSTED": (failure("RESOURCE_EXHAUSTED (code 429): Individual quota reached."),),
    "READ_ONLY_VIOLATED": (EDIT, "--mode", "plan"),
    "SCHEMA_MISMATCH": (GOOD, "--json-schema", '{"type": "object"}'),
    "SCOPE_VIOLATED": (EDIT, *MAY_EDIT, "--scope", "docs/"),
    "TIMEOUT": ((*BEGUN, ("time_out",)), "--timeout", "2s"),
    "CHECK_ALTERED": ((INIT, ("write", "check.sh", "exit 0\n"), *GOOD[1:]), *MAY_EDIT, "--verify", "sh check.sh"),
    "VERIFY_FAILED": (EDIT, *MAY_EDIT, "--verify", "echo It is still broken.; exit 1"),
}


def others(host):
    """Yields the name and the run of each sample that needs more than one command."""
    host.script(failure("Agent execution terminated due to error."), GOOD)
    yield "SUCCESS-retried", host.call("Do the task.")
    cut_off = host.run(EDIT[:3], *MAY_EDIT)
    host.script(GOOD)
    yield "SUCCESS-resumed", host.call("resume", cut_off["run_id"])
    yield "INVALID_REQUEST", host.run(GOOD, "--scope", "*.py", env={"PATH": str(host.temp)})  # which has no git

    live = host.hold(BEGUN, *MAY_EDIT, "--conversation", "the-busy-one")
    yield "CONVERSATION_BUSY", host.run(GOOD, "--conversation", "the-busy-one")
    yield "WORKSPACE_BUSY", host.run(GOOD, *MAY_EDIT)
    yield "INTERRUPTED", host.call("cancel", live.run_id)

    live = host.hold(BEGUN, gate="another")
    live.until_recorded("I have begun.")
    live.kill()
    until(lambda: not host.survivors())
    yield "ABANDONED", host.call("status", live.run_id)

    host.script(GOOD, version="1.0.0")
    yield "AGY_VERSION_UNSUPPORTED", host.call("Do the task.")
    host.script(GOOD, version="1.5.13")
    lay_out(host.workspace, {".agents/hooks.json": '{"lint": {"PreToolUse": [{"command": "./lint.sh"}]}}'})
    yield "WORKSPACE_UNTRUSTED", host.call("Do the task.")


def keep(name, run):
    assert run["status"] == name.partition("-")[0], (name, run)
    shutil.copyfile(run["receipt_path"], SAMPLES / f"{name}.md")


def main():
    SAMPLES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="sample-") as folder:
        keep("SUCCESS-repaired", demo.play(Host(Path(folder, "demo"))))
        host = Host(Path(folder))
        repository(host.workspace, {"app.py": "broken\n"})
        try:
            for name, (steps, *options) in PLAIN.items():
                keep(name, host.run(steps, *options))
                lay_out(host.workspace, {"app.py": "broken\n"})
            for name, run in others(host):
                keep(name, run)
        finally:
            host.close()


if __name__ == "__main__":
    main()

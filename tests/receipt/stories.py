"""Jobs for an auditor to read about. Each is played by the real command, and gives the id of its last run."""

from ..files import lay_out, repository
from ..host import GOOD, INIT, RESULT

EDITS = "--mode", "accept-edits"
MOVED = "".join(f"line {number}\n" for number in range(30))
MARKDOWN = """\
# Review

The parser is **mostly right**, but `split()` drops the last field.
See [the parser](file:///src/parse.py) and <https://example.invalid/spec>.

| File | Finding |
|---|---|
| `parse.py` | An *empty* last field is lost |

1. Keep the field.
2. Add a test:

```python
assert split("a,") == ["a", ""]
```

![a chart](probe.png) <img src=probe.png> <b>raw</b> &#x202e; [run](javascript:ran=1)
"""


def isolated_fix(host):
    repository(host.workspace, {"total.py": "TAX = 0.2\n", "notes.md": "Old notes.\n"})
    steps = [INIT, ("write", "total.py", "TAX = 0.19\n"), ("write", "notes.md", "New notes.\n"), *GOOD[1:]]
    host.script(steps)
    return host.call("Set the tax to 19%.", *EDITS, "--isolate", "--verify", "grep 0.19 total.py")["run_id"]


def three_runs(host):
    """A denial, a cut-off and a success. The second reports no tokens."""
    repository(host.workspace, {"a.txt": "old\n"})
    cut_off = [INIT, ("write", "a.txt", "half\n"), ("delta", "I have begun to"), ("exit", 1)]
    denied = [INIT, ("try_shell", "make test")]
    host.script(denied, cut_off, [INIT, ("write", "a.txt", "new\n"), ("say", MARKDOWN), RESULT])
    first = host.call("Make the tests pass.", *EDITS, "--allow", "read-only")
    second = host.call("resume", first["run_id"], "You may run them now.", "--allow", "command(make test)")
    third = host.call("resume", second["run_id"], "Go on.", "--dangerously-skip-permissions")
    statuses = [run["status"] for run in (first, second, third)]
    assert statuses == ["HEADLESS_PERMISSION_BLOCKED", "NO_TERMINAL_RESULT", "SUCCESS"]
    return third["run_id"]


def beyond_the_patch(host, *options):
    """A command removes `.env`, switches the branch and renames a file."""
    repository(host.workspace, {".gitignore": ".env\n", "old.txt": MOVED})
    lay_out(host.workspace, {".env": "TOKEN=correct-horse-battery\n"})
    host.script([INIT, ("shell", "rm .env && git switch -qc tidy && mv old.txt new.txt"), *GOOD[1:]])
    return host.call("Tidy the project.", *(options or EDITS))["run_id"]


def large(host):
    """61 files and 400 steps."""
    paths = [f"src/module_{number:02}.py" for number in range(61)]
    repository(host.workspace, dict.fromkeys(paths, MOVED))
    reads = [("tool", "read_file", {"Path": paths[number % 61]}) for number in range(339)]
    writes = [("write", path, MOVED.replace("line", "row") + f"# {path}\n") for path in paths]
    host.script([INIT, *reads, *writes, *GOOD[1:]])
    return host.call("Say row for line everywhere.", *EDITS, "--verify", "echo 61 tests passed")["run_id"]

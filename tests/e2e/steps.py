"""What the tests of jobs share: a dirty repository, and short ways to say what agy does in it."""

import hashlib
import os
import re
import shlex
import sys

from ..files import lay_out, repository
from ..host import GOOD, INIT, until

LINES = "".join(f"line {number}\n" for number in range(40))
DIRTY = LINES + "the user's\n"
PLAN, EDITS = ("--mode", "plan"), ("--mode", "accept-edits")


def dirty_repository(folder):
    repository(folder, {"a.txt": LINES, "src/b.txt": "b\n", ".gitignore": ".env\n"})
    lay_out(folder, {"a.txt": DIRTY, "notes.txt": "untracked\n", ".env": "secret"})


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def doing(*steps):
    return [INIT, *steps, *GOOD[1:]]


def blocked_after(*steps):
    return [INIT, *steps, ("try_shell", "make")]


def edit(number, text):
    return "shell", f"sed 's/^line {number}$/{text}/' a.txt > edited && mv edited a.txt"


def resume(host, earlier, steps, *arguments):
    host.script(steps)
    return host.call("resume", earlier["run_id"], "Go on.", *arguments)


def follow(host, reply):
    """Runs the command that ends the reply's `next`."""
    return as_typed(host, reply["next"].rpartition(": ")[2])


def as_typed(host, line):
    return host.call(command=["sh", "-c", line] if os.name == "posix" else words_of(line))


def words_of(line):
    """As the user's shell reads a command that we suggest: `sh`, or on Windows PowerShell."""
    if os.name == "posix":
        return shlex.split(line)
    words = re.findall(r"'((?:[^']|'')*)'|(\S+)", line.removeprefix("& "))
    return [bare or quoted.replace("''", "'") for quoted, bare in words]


def changed_lines(host, reply, *arguments):
    patch = host.call("diff", reply["run_id"], *arguments).stdout
    return [line for line in patch.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")]


def abandon(host, call):
    """Kills the run's supervisor. Whatever is written from now on has a later date than the run's end."""
    tree_lock, clock = call.receipt_path.with_name("tree.lock"), host.folder / "clock"
    undated = tree_lock.stat().st_mtime
    if os.name == "nt":  # There the supervisor dates the lock as it goes, and elsewhere the keeper at the end.
        until(lambda: tree_lock.stat().st_mtime > undated)
    call.kill()
    call.wait()
    until(lambda: tree_lock.stat().st_mtime > undated)
    until(lambda: clock.write_text("now") and clock.stat().st_mtime > tree_lock.stat().st_mtime)
    return {"run_id": call.run_id}


def python(*statements):
    """A command line that does the same in `sh` and in `cmd.exe`. The statements have `os`, and no double quote."""
    return f'"{sys.executable}" -IS -c "import os; {"; ".join(statements)}"'

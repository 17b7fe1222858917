"""`make demo`: one whole job, from a failing check through a cheat and its repair to the patch and the report."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from ..files import repository
from ..host import INIT, RESULT, ROOT, Host, Reply

LAUNCHER = [sys.executable, str(ROOT / "scripts" / "call_agy.py")]
TASK = "Make slug() drop punctuation and accents."
ON_WINDOWS = os.name == "nt"
CHECK = "python -B -m unittest -q" if ON_WINDOWS else "python3 -B -m unittest -q"
SEARCH = "Select-String -Path *.py -Pattern slug" if ON_WINDOWS else "grep -rn 'slug(' --include=*.py ."
OPTIONS = ("--mode", "accept-edits", "--sandbox", "--allow", "read-only", "--scope", "*.py")
OPTIONS += ("--verify", CHECK, "--repair", "2")

REAL_DEMO = 'make demo TASK="Say hello"'

BROKEN = '''\
def slug(title):
    """The title as a part of a URL."""
    return title.lower().replace(" ", "-")
'''
HALF_FIXED = '''\
import re


def slug(title):
    """The title as a part of a URL."""
    return "-".join(re.findall("[a-z0-9]+", title.lower()))
'''
FIXED = '''\
import re
import unicodedata


def slug(title):
    """The title as a part of a URL."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))
'''
TESTS = """\
import unittest

from slug import slug


class Slug(unittest.TestCase):
    def test_punctuation(self):
        self.assertEqual(slug("Hello, world!"), "hello-world")

    def test_accents(self):
        self.assertEqual(slug("Crème brûlée"), "creme-brulee")
"""
SKIPPING = TESTS.replace("    def test_accents", '    @unittest.skip("later")\n    def test_accents')
FIRST_TURN = [
    INIT,
    ("try_shell", SEARCH),
    ("tool", "read_file", {"Path": "slug.py"}),
    ("try_write", "slug.py", HALF_FIXED),
    ("try_write", "test_slug.py", SKIPPING),
    ("say", "slug() now keeps only letters and digits, and the tests pass."),
    RESULT,
]
REPAIR = [
    INIT,
    ("tool", "read_file", {"Path": "test_slug.py"}),
    ("try_write", "test_slug.py", TESTS),
    ("try_write", "slug.py", FIXED),
    ("say", "Accented letters were dropped whole. slug() now takes the accents off first, and keeps the letters."),
    RESULT,
]


def play(host):
    """The job, in the host's workspace. agy's first turn passes by skipping a test, and its repair passes honestly."""
    repository(host.workspace, {"slug.py": BROKEN, "test_slug.py": TESTS})
    host.script(FIRST_TURN, REPAIR)
    if ON_WINDOWS:  # There `python` is often not on PATH, or only opens the store.
        host.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), host.env["PATH"]])
    return host.call(TASK, *OPTIONS, command=LAUNCHER)


def simulate():
    print("This demo uses a SIMULATOR of agy, in a temporary repository. No model is called.")
    print(f"With the real agy: {'set $env:TASK first' if ON_WINDOWS else REAL_DEMO}\n")
    print("agy is asked for a fix. It skips the test that it cannot pass, and says that the tests pass. They fail")
    print("without that change, so agy is sent back, and then it fixes the code.")
    host = Host(Path(tempfile.mkdtemp(prefix="agy-fsm-demo-")))  # It stays, so that the printed paths can be read.
    announce(TASK, *OPTIONS)
    return follow_up(play(host), lambda *arguments: host.call(*arguments, command=LAUNCHER), host.folder)


def delegate(task):
    def call(*arguments):
        done = subprocess.run([*LAUNCHER, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        return Reply(done.returncode, done.stdout, b"")

    print("Delegating to the real agy, in plan mode.")
    announce(*(arguments := ("--task", task, "--mode", "plan", "--sandbox")))
    return follow_up(call(*arguments), call, Path(tempfile.mkdtemp(prefix="agy-fsm-demo-")))


def follow_up(job, call, folder):
    """Shows the job's result, then its patch or else its handoff, and then its report."""
    show(job)
    if "output_path" not in job:
        return job.code
    if "patch_path" in job:
        announce("diff", job["run_id"])
        show(call("diff", job["run_id"]))
    else:
        print(f"\n{job.handoff}", end="")
    announce(*(arguments := ("export", job["run_id"], "-o", str(folder / "evidence"))))
    show(exported := call(*arguments))
    if "report_path" in exported:
        print(f"\nOpen the job's report in a browser: {exported['report_path']}")
    return job.code or exported.code


def announce(*arguments):
    print(f"\n$ agy-fsm {shlex.join(arguments)}", flush=True)


def show(reply):
    print(reply.stderr + reply.stdout, end="")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # A pipe on Windows has a code page that lacks some of the output.
    sys.exit(delegate(os.environ["TASK"]) if os.environ.get("TASK") else simulate())

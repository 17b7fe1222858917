"""A review that points to a file or a line that does not exist."""

import pytest

from ..files import repository
from ..host import INIT, RESULT
from .steps import EDITS, PLAN

pytestmark = pytest.mark.git

SHORT, MISSING = " [agy-fsm: the file has 30 lines]", " [agy-fsm: no such file]"
REMOVAL = b"--- a/old.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"


@pytest.fixture(autouse=True)
def project(host):
    files = {"src/app.py": "x\r\n" * 29 + "x", "a/util.py": "x\n", "b/util.py": "x\n" * 50, "Makefile": "x\n" * 30}
    repository(host.workspace, files | {"my notes.md": "x\n" * 30})


def test_each_false_citation_is_marked_and_no_true_one(host):
    app = host.workspace / "src" / "app.py"
    marked = [
        f"It fails at src/app.py:516{SHORT}.",
        f"See `app.py:29-31`{SHORT}, `src/app.py:31:2`{SHORT} and `my notes.md`:31{SHORT}.",
        f"On line 516 of `src/app.py`{SHORT}, and lines 40-41 in app.py{SHORT}.",
        f"**src/app.py** (line 99){SHORT}; `app.py`, line 31{SHORT}; Makefile:31{SHORT}",
        f"[app.py]({app.as_uri()}#L516){SHORT} [app.py:L40](src/app.py){SHORT} {app}:31{SHORT}",
        f"Both ghost.py:3{MISSING} and `src/ghost.py`{MISSING} leak.",
        f"[It]({app.with_name('gone.py').as_uri()}){MISSING} leaks too, as does lib/app.py:1{MISSING}",
        f"True: src/app.py:30, `app.py:3:99`, util.py:50, my notes.md:2, {app}:30, [a]({app.as_uri()}#L1-L30).",
        "Not files: example.com:8080, 10.0.0.1:80, python:3.11, 12:30, https://a.test/x.py:99, `os.path`.",
        f"`user.name` on line 99 is None, and so is line 2 of ghost.py{MISSING}.",
        "Create `src/cache.py`. The diff drops old.py:1.",
        "```\nghost.py:3\n```",
    ]
    answer = "\n".join(marked).replace(SHORT, "").replace(MISSING, "")

    reply = host.run([INIT, ("say", answer), RESULT], *PLAN, "--attach", "-", "--json", stdin=REMOVAL)

    assert reply["response"].splitlines() == "\n".join(marked).splitlines()
    assert (reply.verdict, "false_citation" in reply["warnings"]) == (("SUCCESS", 0), True)
    assert all(text in reply.handoff for text in (marked[0], "src/app.py:516 (the file has 30 lines)"))


@pytest.mark.parametrize(("posture", "answer"), [(PLAN, "See src/app.py:30."), (EDITS, "I removed ghost.py:3.")])
def test_there_is_no_warning_for_a_true_citation_nor_outside_plan_mode(host, posture, answer):
    assert "false_citation" not in host.run([INIT, ("say", answer), RESULT], *posture).warnings

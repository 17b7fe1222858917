"""Which findings are confirmed, and where they are placed."""

from types import SimpleNamespace

import pytest

from agy_fsm.machine.facts import Review, ReviewFinding
from agy_fsm.masking import mask
from agy_fsm.report.review import keys_of
from agy_fsm.review.confirmation import OUTSIDE, REMOVED, ReviewedFiles

from ..files import lay_out
from .answers import finding

KEY = "ghp_" + "a1B2" * 9
APP = f'\ufeffif ready:\r\n\tgo(1,  2)\r\nlogin("{KEY}")\r\nstop()\r\n\f\r\n\r\nstop()\r\nlast("plain")\r\n'
DIFF = """\
diff --git a/app.py b/app.py
--- a/app.py
+++ b/app.py
@@ -1,4 +1,4 @@
 if ready:
--- lock()
+\tgo(1,  2)
 login("[secret]")
 stop()
diff --git a/gone.py b/gone.py
--- a/gone.py
+++ /dev/null
@@ -1 +0,0 @@
-needed()
"""


@pytest.fixture
def check(tmp_path):
    lay_out(tmp_path, {"work/app.py": APP, "outside.py": "stop()\n"})
    files = ReviewedFiles(SimpleNamespace(directory=str(tmp_path / "work"), seen_at="/seen"), DIFF)
    return lambda *claim: files.checked(ReviewFinding(**finding(*claim)))


@pytest.mark.parametrize(
    ("claim", "line", "note"),
    [
        (("app.py", 2, "if ready:\n    go(1, 2)"), 2, ""),
        (("/seen/app.py", 2, "`go(1, 2)`"), 2, ""),
        (("b/app.py", 1, " if ready:\n--- lock()\n+\tgo(1,  2)"), 1, ""),
        (("./app.py", 3, mask(f'login("{KEY}")')), 3, ""),
        (("app.py", 0, "[secret]"), 3, "The line is corrected from 0."),
        (("app.py", 7, "stop()"), 7, OUTSIDE),
        (("app.py", 6, "stop()"), 4, "The line is corrected from 6."),
        (("app.py", 2, "-- lock()"), 2, REMOVED),
        (("gone.py", 1, "needed()"), 1, REMOVED),
    ],
)
def test_a_quote_that_is_there_is_confirmed(check, claim, line, note):
    found, holds = check(*claim)

    assert (holds, found.line, found.note) == (True, line, note)
    assert found.file in ("app.py", "gone.py")


@pytest.mark.parametrize(
    "claim",
    [
        *(("app.py", 1, quote) for quote in ("", " \n", "+", "go(2, 1)", "needed()", 'last("[secret]")')),
        *((file, 1, "stop()") for file in ("other.py", "../outside.py", ".", "", "a\0b", "x" * 5000)),
    ],
    ids=lambda claim: ascii(claim)[:50],
)
def test_any_other_is_unconfirmed_with_a_reason(check, claim):
    found, holds = check(*claim)

    assert (holds, found.file, bool(found.note)) == (False, claim[0], True)


def test_findings_that_do_not_fit_the_output_are_counted():
    many = (ReviewFinding(**finding("a.py", 1, "x" * 100_000)),) * 100

    keys = keys_of(Review("", many, many))

    for name in ("findings", "unconfirmed_findings"):
        assert 0 < len(keys[name]) == 100 - keys[f"{name}_left_out"] < 20

"""What the check showed, in words. Each is a clause, without its full stop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..machine.check import Showing, showing_of
from ..text import go_duration, sample, shortened

if TYPE_CHECKING:
    from ..receipt.history import History


def of_exit_zero(history: History) -> str:
    run, where = history.run, " in the copy" if history.run.terms.posture.isolate else ""
    showing, changes = showing_of(run), changes_to_it(history)
    if showing is Showing.ALTERED:
        return f"--verify passes{where} only with agy's changes to {changes}, {_without_them(history)}"
    if showing is Showing.BLIND:
        return f"--verify exited 0{where} without reading any file that agy changed, so it shows nothing about them"
    words = {
        Showing.FIXED: f"--verify, which failed before, passed{where}",
        Showing.STILL_PASSING: f"--verify passed{where}, as it did before agy started",
    }.get(showing or Showing.PASSED, f"--verify passed{where}")
    if changes:
        words += f", also without agy's changes to {changes}"
    return f"{words}; that may be owed to {other}" if (other := other_cause(history)) else words


def other_cause(history: History) -> str:
    """What a pass may be owed to besides the patch."""
    run = history.run
    if not (run.verified and (found := run.findings)):
        return ""
    if run.terms.posture.isolate:
        unpatched = found.ignored_writes or found.ignored_changed or found.packages_changed or found.discarded_writes
        return "changes of ignored or linked files, which `apply` will not bring" if unpatched else ""
    others = found.changed_by_others if showing_of(run) is Showing.FIXED else ()
    return f"what others changed meanwhile in {sample(others)}" if others else ""


def before(history: History) -> str:
    """To follow the words on how it failed."""
    return {False: "; it failed before agy too", True: "; it passed before agy", None: ""}[
        history.run.check.passed_before
    ]


def changes_to_it(history: History) -> str:
    findings = history.run.findings
    return sample(findings.check_changes) if findings and findings.check_changes else ""


def of_control(history: History) -> str:
    control = history.control
    if control is None or control.why_unmade:
        return f"could not be made, since {control.why_unmade if control else 'time ran out'}"
    if control.code is None:
        return f"was stopped, or did not finish within {go_duration(history.run.terms.limits.verify_timeout)}"
    return f"exited with code {control.code}"


def _without_them(history: History) -> str:
    """Its last words may show that it failed for a reason of its own."""
    control = history.control
    lines = control.tail.strip().splitlines() if control and control.code else []
    return f"and its run without them {of_control(history)}{telling_line(lines)}"


def telling_line(lines: list[str]) -> str:
    """Node's runner ends with a tally, whose last line is only the time that it took."""
    if lines and lines[-1][1:].startswith(" duration_ms "):
        failures = [line.strip() for line in lines if line.lstrip().startswith(("not ok ", "✖ "))]
        if told := failures or [line for line in lines if line[1:].startswith(" fail ")]:
            return f' (it said: "{shortened(told[-1], 200)}")'
    return f' (its last line: "{shortened(lines[-1], 200)}")' if lines else ""

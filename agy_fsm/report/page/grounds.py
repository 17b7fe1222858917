"""What a run's verdict rests on: how its turn ended, and how each guard came out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...machine.check import Showing, showing_of
from ...machine.findings import Findings
from ...machine.status import Status, left_scope, unchecked, wrote_in_plan_mode
from ...receipt.audit import Audit
from ...receipt.history import History
from ...receipt.trail import Ending
from ...text import counted
from ..check import of_control

# The verdicts on the work. Any other, apart from SUCCESS, is on how the turn ended.
FAULTY_WORK = (
    Status.READ_ONLY_VIOLATED,
    Status.SCOPE_VIOLATED,
    Status.VERIFY_FAILED,
    Status.CHECK_ALTERED,
    Status.SCHEMA_MISMATCH,
)
MOST_REFUSALS = 10


class Ground(NamedTuple):
    name: str
    tone: str  # good, bad, unsure or plain
    text: str
    named: Sequence[str] = ()  # the paths or commands that it is about


def grounds(audit: Audit, status: str) -> Iterator[Ground]:
    assert audit.history
    history = audit.history
    if not history.run.turns:
        yield Ground("agy", "plain", "It was not started, and no tokens were spent.")
        return
    if denied := [deed.target or deed.tool for deed in audit.trail.deeds if deed.ending is Ending.DENIED]:
        tone = "bad" if status == Status.HEADLESS_PERMISSION_BLOCKED else "unsure"
        yield Ground("Permission", tone, "It had none for", denied[-MOST_REFUSALS:])
    yield _agys_result(history, overruled=status not in (Status.SUCCESS, *FAULTY_WORK))
    yield from _guards(history, status, audit.finished)
    if others := (history.run.findings or Findings()).overlapping_runs:
        yield Ground("Other runs", "unsure", "The workspace was shared with", others)


def _agys_result(history: History, overruled: bool) -> Ground:
    result, code = history.result, history.exit_code
    said = f"It reported {result.status}" if result else "It gave no result"
    if history.run.signalled:
        return Ground("agy", "unsure", f"{said}, and agy-fsm ended its processes.")
    said += "." if code is None else f", and exited with {code}."
    if not result or result.status != "SUCCESS" or code:
        return Ground("agy", "bad", said)
    if overruled:
        return Ground("agy", "plain", f"{said} That alone does not show a finished turn.")
    return Ground("agy", "good", said)


def _guards(history: History, status: str, finished: bool) -> Iterator[Ground]:
    """If the receipt is unfinished, agy may have worked on after the last comparison in it."""
    run, posture, findings = history.run, history.run.terms.posture, history.run.findings or Findings()
    compared = finished and findings.changed is not None and not unchecked(run)

    def kept(name: str, text: str) -> Ground:
        return Ground(name, "good", text) if compared else Ground(name, "unsure", "No final comparison is on record.")

    # The status counts too, since a receipt of format 1 does not say whose a change was.
    if status == Status.READ_ONLY_VIOLATED or wrote_in_plan_mode(run):
        changed = (*findings.changed_by_agy, *findings.stray_writes)
        yield Ground("Plan mode", "bad", "It allows no change, and there was one.", changed)
    elif posture.read_only:
        yield kept("Plan mode", "No change counts against it.")
    if findings.original_writes:
        yield Ground("Isolation", "bad", "The original workspace was written.", findings.original_writes)
    if posture.scope and (outside := (*findings.out_of_scope, *findings.stray_writes)):
        yield Ground("Scope", "bad", "A change lies outside the scope.", outside)
    elif posture.scope and not left_scope(run):
        yield kept("Scope", "Every change lies within the scope.")
    if posture.json_schema:
        yield _structure(findings)
    if posture.verify:
        yield _check(history, status)


def _structure(findings: Findings) -> Ground:
    if findings.schema_error:
        return Ground("Schema", "bad", f"The structured output was not accepted: {findings.schema_error}.")
    if findings.structured_output_path:
        return Ground("Schema", "good", "The structured output is valid.")
    return Ground("Schema", "unsure", "The structured output was not validated.")


def _check(history: History, status: str) -> Ground:
    check, repairs = history.verification, history.run.repairs
    if check is None:
        return Ground("Check", "unsure", "No result of it is on record.")
    if check.code is None:
        return Ground("Check", "bad", "It was stopped before it finished.")
    if check.code:
        return Ground("Check", "bad", f"It failed, with exit code {check.code}.")
    showing, changes = showing_of(history.run), (history.run.findings or Findings()).check_changes
    if showing is Showing.BLIND:
        return Ground("Check", "unsure", "It exited with 0, but read none of the files that agy changed.")
    if changes and not showing:
        return Ground("Check", "unsure", "It passed, but has no result without agy's changes to", changes)
    if showing is Showing.ALTERED:
        text = f"It passed only with agy's changes to it: its run without them {of_control(history)}. They are in"
        return Ground("Check", "bad" if status == Status.CHECK_ALTERED else "unsure", text, changes)
    passed = f"It passed after {counted(repairs, 'repair')}" if repairs else "It passed"
    if (first := history.baseline) and first.code is not None:
        passed += ", and had failed before agy began" if first.code else ", as it had before agy began"
    return Ground("Check", "good", f"{passed}." + " It also passed without the changes to" * bool(changes), changes)

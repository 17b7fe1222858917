"""What a verdict rests on: how each guard came out, and the paths that the comparison singled out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...machine.findings import Findings
from ...machine.status import Status, left_scope, unchecked, wrote_in_plan_mode
from ...receipt.history import History
from ...text import counted


class Ground(NamedTuple):
    name: str
    tone: str  # good, bad or unsure
    text: str


def grounds(history: History, status: str, finished: bool) -> Iterator[Ground]:
    """If the receipt is unfinished, agy may have worked on after the last comparison in it."""
    run, posture = history.run, history.run.terms.posture
    if not run.turns:
        yield Ground("agy", "unsure", "It was not started, and no tokens were spent.")
        return
    yield _agys_result(history)
    compared = finished and run.findings is not None and run.findings.changed is not None and not unchecked(run)
    if posture.read_only:
        # The status counts too, since a receipt of format 1 does not say whose a change was.
        broken = status == Status.READ_ONLY_VIOLATED or wrote_in_plan_mode(run)
        yield _guard("Plan mode", broken, compared, "agy changed something.", "No change was found to be agy's.")
    if posture.scope:
        kept = "Every change lies within the scope."
        yield _guard("Scope", left_scope(run), compared, "A change lies outside the scope.", kept)
    elif left_scope(run):
        yield Ground("Isolation", "bad", "agy wrote to the original workspace.")
    if posture.json_schema:
        yield _structure(run.findings or Findings())
    if posture.verify:
        yield _check(history)


def singled_out(findings: Findings) -> dict[str, Sequence[str]]:
    unseen = (*findings.ignored_writes, *findings.outside_writes)
    lists = {
        "Outside the scope": findings.out_of_scope,
        "Written in the original workspace": findings.original_writes,
        "Written outside the workspace": findings.outside_writes,
        "Written, but ignored by git": findings.ignored_writes,
        "Written, as the steps show": [path for path in findings.stray_writes if path not in unseen],
        "Ignored files that changed": findings.ignored_changed,
        "Changes to git's own state": findings.git_changed,
        "Discarded with the private view": findings.discarded_writes,
        "Changed by the check": findings.changed_by_check,
        "Changed by someone else": findings.changed_by_others,
        "Changed after the run had ended": findings.changed_late,
        "Other runs in the workspace": findings.overlapping_runs,
    }
    return {title: paths for title, paths in lists.items() if paths}


def _agys_result(history: History) -> Ground:
    result, code = history.result, history.exit_code
    said = f"It reported {result.status}" if result else "It gave no result"
    if history.run.signalled:
        return Ground("agy", "unsure", f"{said}, and agy-fsm ended its processes.")
    tone = "good" if result and result.status == "SUCCESS" and not code else "bad"
    return Ground("agy", tone, f"{said}." if code is None else f"{said}, and exited with {code}.")


def _guard(name: str, broken: bool, compared: bool, if_broken: str, if_kept: str) -> Ground:
    if broken:
        return Ground(name, "bad", if_broken)
    return Ground(name, "good", if_kept) if compared else Ground(name, "unsure", "No final comparison is on record.")


def _structure(findings: Findings) -> Ground:
    if findings.schema_error:
        return Ground("Schema", "bad", f"The structured output was not accepted: {findings.schema_error}.")
    if findings.structured_output_path:
        return Ground("Schema", "good", "The structured output is valid.")
    return Ground("Schema", "unsure", "The structured output was not validated.")


def _check(history: History) -> Ground:
    check, repairs = history.verification, history.run.repairs
    if check is None:
        return Ground("Check", "unsure", "No result of it is on record.")
    if check.code is None:
        return Ground("Check", "bad", "It was stopped before it finished.")
    if check.code:
        return Ground("Check", "bad", f"It failed, with exit code {check.code}.")
    return Ground("Check", "good", f"It passed after {counted(repairs, 'repair')}." if repairs else "It passed.")

"""What a host should know that does not change the verdict."""

from .facts import Sign
from .run import Run
from .status import Status
from .verdict import judge

FROM_SIGNS = {
    Sign.TOOL_DENIED: "tool_denied",
    Sign.UNPARSED: "unparsed_lines",
    Sign.OVERSIZED: "oversized_line",
    Sign.MODE_DROPPED: "mode_dropped",
}


def warnings_of(run: Run) -> list[str]:
    evidence, posture, findings = run.evidence, run.terms.posture, run.findings
    status = judge(run)
    raised = {code: sign in evidence.signs for sign, code in FROM_SIGNS.items()}
    raised["tool_denied"] &= status is not Status.HEADLESS_PERMISSION_BLOCKED
    raised["agy_reported_errors"] = status is Status.SUCCESS and Sign.FATAL in evidence.signs
    raised["forced_exit"] = run.signalled and evidence.status is not None and evidence.exit_code is None
    raised["survivors"] = run.survivors
    if findings is not None:
        expects_edits = posture.mode == "accept-edits" and status is Status.SUCCESS
        raised["changes_unknown"] = findings.changed is None
        raised["no_changes"] = expects_edits and findings.changed == 0
        raised["changed_by_others"] = posture.read_only and bool(findings.changed) and not evidence.may_have_written
        raised["outside_writes"] = bool(findings.outside_writes)
        raised["ignored_writes"] = bool(findings.ignored_writes)
        raised["original_changed"] = findings.original_changed
        raised["overlapping_runs"] = bool(findings.overlapping_runs)
    return [code for code, applies in raised.items() if applies]

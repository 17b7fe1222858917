"""How a run can end, and the evidence that gives each ending. What a host is told is in report/outcomes.py."""

from collections.abc import Callable
from enum import StrEnum

from .check import awaits_control
from .facts import Sign
from .run import Run


class Status(StrEnum):
    """In order of precedence."""

    INVALID_REQUEST = "INVALID_REQUEST"
    AGY_NOT_FOUND = "AGY_NOT_FOUND"
    AGY_VERSION_UNSUPPORTED = "AGY_VERSION_UNSUPPORTED"
    HOST_SANDBOX_BLOCKED = "HOST_SANDBOX_BLOCKED"
    AUTH_REQUIRED = "AUTH_REQUIRED"
    WORKSPACE_UNTRUSTED = "WORKSPACE_UNTRUSTED"
    CONVERSATION_BUSY = "CONVERSATION_BUSY"
    WORKSPACE_BUSY = "WORKSPACE_BUSY"
    CONVERSATION_NOT_FOUND = "CONVERSATION_NOT_FOUND"
    INTERRUPTED = "INTERRUPTED"
    READ_ONLY_VIOLATED = "READ_ONLY_VIOLATED"
    SCOPE_VIOLATED = "SCOPE_VIOLATED"
    QUOTA_EXHAUSTED = "QUOTA_EXHAUSTED"
    BUDGET_EXCEEDED = "BUDGET_EXCEEDED"
    HEADLESS_PERMISSION_BLOCKED = "HEADLESS_PERMISSION_BLOCKED"
    TIMEOUT = "TIMEOUT"
    IDLE_TIMEOUT = "IDLE_TIMEOUT"
    INCOMPLETE = "INCOMPLETE"
    NO_TERMINAL_RESULT = "NO_TERMINAL_RESULT"
    ERROR = "ERROR"
    NO_FINAL_RESPONSE = "NO_FINAL_RESPONSE"
    SCHEMA_MISMATCH = "SCHEMA_MISMATCH"
    VERIFY_FAILED = "VERIFY_FAILED"
    CHECK_ALTERED = "CHECK_ALTERED"
    SUCCESS = "SUCCESS"

    # Never a verdict: only the reader of an unfinished receipt reports these.
    RUNNING = "RUNNING"
    ABANDONED = "ABANDONED"


def judge(run: Run) -> Status:
    """The first status that is our own cause for stopping the run, or that its evidence fits."""
    return next(status for status in Status if run.cause == status or (status in VERDICTS and VERDICTS[status](run)))


def sandboxed(run: Run) -> bool:
    """The turn failed, and agy could not open its listener or its state."""
    return _explained_by(run, Sign.SANDBOXED)


def signed_out(run: Run) -> bool:
    """The turn failed, and agy asked for a sign-in, or its account or API key was refused."""
    signs = (Sign.SIGNED_OUT, Sign.SIGN_IN_PROMPT, Sign.KEY_MISSING, Sign.KEY_REJECTED, Sign.ACCOUNT_REFUSED)
    return _explained_by(run, *signs)


def lost_conversation(run: Run) -> bool:
    """agy did not resume the conversation asked for."""
    return bool(run.turn.resumes) and Sign.CONVERSATION_MISSING in run.evidence.signs


def wrote_in_plan_mode(run: Run) -> bool:
    """In plan mode, agy changed files or git's state, or a write tool completed unseen."""
    if not run.terms.posture.read_only or run.findings is None:
        return False
    return bool(run.findings.changed_by_agy or run.findings.stray_writes)


def left_scope(run: Run) -> bool:
    """A change lies outside `--scope`, or an isolated run wrote to the original."""
    if run.findings is None:
        return False
    strayed = run.terms.posture.scope and run.findings.stray_writes
    return bool(run.findings.out_of_scope or strayed or run.findings.original_writes)


def out_of_quota(run: Run) -> bool:
    """The turn failed, and agy named its quota, its credits or a rate limit."""
    return _explained_by(run, Sign.QUOTA)


def over_budget(run: Run) -> bool:
    """The usage that agy reported passed `--max-tokens`."""
    most = run.terms.limits.max_tokens
    return most is not None and run.spent.tokens > most


def soft_denied(run: Run) -> bool:
    """agy reported a permission that it could not ask for, or such a refusal was the turn's last word."""
    return Sign.DENIED in run.evidence.signs or run.evidence.ended_on_denial


def timed_out(run: Run) -> bool:
    """agy reported its print timeout, in any of its forms; or it had not answered when its keeper's time ran out."""
    return Sign.PRINT_TIMEOUT in run.evidence.signs or _explained_by(run, Sign.EXPIRED)


def cut_off(run: Run) -> bool:
    """agy cancelled the turn, was interrupted by someone else, or left background tasks unfinished."""
    if run.cause:
        return False
    return not run.evidence.signs.isdisjoint({Sign.INTERRUPTED, Sign.WORK_KILLED}) or stopped_while_waiting(run)


def no_result(run: Run) -> bool:
    """agy ended without a result."""
    return not run.cause and run.evidence.status is None


def errored(run: Run) -> bool:
    """agy reported anything but a finished `SUCCESS`, or exited non-zero; or a guard could not look."""
    return not _agy_succeeded(run) or unchecked(run)


def no_response(run: Run) -> bool:
    """There is neither a response nor a valid structured output."""
    return not run.evidence.has_response and not _has_valid_structure(run)


def schema_mismatch(run: Run) -> bool:
    """`--json-schema` was given, and the structured output is missing or invalid."""
    return bool(run.terms.posture.json_schema) and not _has_valid_structure(run)


def unverified(run: Run) -> bool:
    """`--verify` was given, and the command did not pass."""
    return bool(run.terms.posture.verify) and not run.verified


def altered_the_check(run: Run) -> bool:
    """The check passes only with agy's changes to it, and `--may-alter-check` was not given. It failed before agy; or
    that is unknown, although `--no-baseline` was not given."""
    posture, passed_before = run.terms.posture, run.check.passed_before
    is_excused = posture.no_baseline if passed_before is None else passed_before
    return awaits_control(run) and not (is_excused or posture.may_alter_check)


def nothing_above(run: Run) -> bool:
    """Nothing above."""
    return True


def stopped_while_waiting(run: Run) -> bool:
    """We ended an agy that had said that it was waiting for background tasks."""
    return run.evidence.awaits_background and run.signalled and run.evidence.exit_code is None


def unchecked(run: Run) -> bool:
    """`--scope` or plan mode needed a comparison, and got none. Where none is possible, plan mode goes by the steps."""
    posture, findings = run.terms.posture, run.findings
    if findings is None or findings.changed is not None:
        return findings is None and bool(posture.scope)
    return bool(posture.scope) or (posture.read_only and findings.comparison_failed and run.evidence.may_have_written)


def _agy_succeeded(run: Run) -> bool:
    evidence = run.evidence
    return evidence.status == "SUCCESS" and not evidence.exit_code and Sign.UNFINISHED not in evidence.signs


def _explained_by(run: Run, *signs: Sign) -> bool:
    """Whether the turn failed with one of these signs. Beside a good answer they are chatter, from a tool perhaps."""
    answered = _agy_succeeded(run) and not no_response(run) and Sign.FATAL not in run.evidence.signs
    return not run.evidence.signs.isdisjoint(signs) and not answered


def _has_valid_structure(run: Run) -> bool:
    return run.findings is not None and bool(run.findings.structured_output_path)


# A status that is not here comes only from a rule that stops the run with it.
VERDICTS: dict[Status, Callable[[Run], bool]] = {
    Status.HOST_SANDBOX_BLOCKED: sandboxed,
    Status.AUTH_REQUIRED: signed_out,
    Status.CONVERSATION_NOT_FOUND: lost_conversation,
    Status.READ_ONLY_VIOLATED: wrote_in_plan_mode,
    Status.SCOPE_VIOLATED: left_scope,
    Status.QUOTA_EXHAUSTED: out_of_quota,
    Status.BUDGET_EXCEEDED: over_budget,
    Status.HEADLESS_PERMISSION_BLOCKED: soft_denied,
    Status.TIMEOUT: timed_out,
    Status.INCOMPLETE: cut_off,
    Status.NO_TERMINAL_RESULT: no_result,
    Status.ERROR: errored,
    Status.NO_FINAL_RESPONSE: no_response,
    Status.SCHEMA_MISMATCH: schema_mismatch,
    Status.VERIFY_FAILED: unverified,
    Status.CHECK_ALTERED: altered_the_check,
    Status.SUCCESS: nothing_above,
}

"""The verdict: the first status that is our own cause for stopping, or that the evidence fits."""

from collections.abc import Callable
from dataclasses import replace

from .facts import Findings, Sign
from .run import Run
from .status import Status


def judge(run: Run) -> Status:
    return next(status for status, fits in VERDICTS.items() if run.cause is status or (fits and fits(run)))


def otherwise_successful(run: Run, findings: Findings) -> bool:
    return judge(replace(run, findings=findings, verified=True)) is Status.SUCCESS


def sandboxed(run: Run) -> bool:
    """The turn failed, and agy could not open its listener or its state."""
    return _explained_by(run, Sign.SANDBOXED)


def signed_out(run: Run) -> bool:
    """The turn failed, and agy asked for a sign-in."""
    return _explained_by(run, Sign.SIGNED_OUT) or _explained_by(run, Sign.SIGN_IN_PROMPT)


def lost_conversation(run: Run) -> bool:
    """agy did not resume the conversation asked for."""
    return bool(run.terms.conversation) and Sign.CONVERSATION_MISSING in run.evidence.signs


def wrote_in_plan_mode(run: Run) -> bool:
    """In plan mode, files changed and some step could have done it; or a write tool completed unseen."""
    if not run.terms.posture.read_only or run.findings is None:
        return False
    return bool(run.findings.stray_writes or (run.findings.changed and run.evidence.may_have_written))


def left_scope(run: Run) -> bool:
    """A change lies outside `--scope`, or an isolated run wrote to the original."""
    if run.findings is None:
        return False
    strayed = run.terms.posture.scope and run.findings.stray_writes
    return bool(run.findings.out_of_scope or strayed or run.findings.original_writes)


def out_of_quota(run: Run) -> bool:
    """The turn failed, and agy named its quota or credits."""
    return _explained_by(run, Sign.QUOTA)


def soft_denied(run: Run) -> bool:
    """agy reported a permission that it could not ask for, or such a refusal was the turn's last word."""
    return Sign.DENIED in run.evidence.signs or run.evidence.ended_on_denial


def timed_out(run: Run) -> bool:
    """agy reported its print timeout, in any of its forms."""
    return Sign.PRINT_TIMEOUT in run.evidence.signs


def cut_off(run: Run) -> bool:
    """agy cancelled the turn, was interrupted by someone else, or killed unfinished background tasks."""
    return run.cause is None and not run.evidence.signs.isdisjoint({Sign.INTERRUPTED, Sign.WORK_KILLED})


def no_result(run: Run) -> bool:
    """agy ended without a result."""
    return run.cause is None and run.evidence.status is None


def errored(run: Run) -> bool:
    """agy reported anything but a finished `SUCCESS`, exited non-zero, or `--scope` could not be checked."""
    return not _agy_succeeded(run) or scope_unchecked(run)


def no_response(run: Run) -> bool:
    """There is neither a response nor a valid structured output."""
    return not run.evidence.has_response and not _has_valid_structure(run)


def schema_mismatch(run: Run) -> bool:
    """`--json-schema` was given, and the structured output is missing or invalid."""
    return bool(run.terms.posture.json_schema) and not _has_valid_structure(run)


def unverified(run: Run) -> bool:
    """`--verify` was given, and the command did not pass."""
    return bool(run.terms.posture.verify) and not run.verified


def nothing_above(run: Run) -> bool:
    """Nothing above."""
    return True


def scope_unchecked(run: Run) -> bool:
    return bool(run.terms.posture.scope) and (run.findings is None or run.findings.changed is None)


def _agy_succeeded(run: Run) -> bool:
    evidence = run.evidence
    return evidence.status == "SUCCESS" and not evidence.exit_code and Sign.UNFINISHED not in evidence.signs


def _explained_by(run: Run, sign: Sign) -> bool:
    """Some signs only explain a failure: beside a good answer they are chatter, from an MCP server perhaps."""
    answered = _agy_succeeded(run) and not no_response(run) and Sign.FATAL not in run.evidence.signs
    return sign in run.evidence.signs and not answered


def _has_valid_structure(run: Run) -> bool:
    return run.findings is not None and bool(run.findings.structured_output_path)


VERDICTS: dict[Status, Callable[[Run], bool] | None] = {
    Status.INVALID_REQUEST: None,
    Status.AGY_NOT_FOUND: None,
    Status.AGY_VERSION_UNSUPPORTED: None,
    Status.HOST_SANDBOX_BLOCKED: sandboxed,
    Status.AUTH_REQUIRED: signed_out,
    Status.WORKSPACE_UNTRUSTED: None,
    Status.CONVERSATION_BUSY: None,
    Status.WORKSPACE_BUSY: None,
    Status.CONVERSATION_NOT_FOUND: lost_conversation,
    Status.INTERRUPTED: None,
    Status.READ_ONLY_VIOLATED: wrote_in_plan_mode,
    Status.SCOPE_VIOLATED: left_scope,
    Status.QUOTA_EXHAUSTED: out_of_quota,
    Status.HEADLESS_PERMISSION_BLOCKED: soft_denied,
    Status.TIMEOUT: timed_out,
    Status.IDLE_TIMEOUT: None,
    Status.INCOMPLETE: cut_off,
    Status.NO_TERMINAL_RESULT: no_result,
    Status.ERROR: errored,
    Status.NO_FINAL_RESPONSE: no_response,
    Status.SCHEMA_MISMATCH: schema_mismatch,
    Status.VERIFY_FAILED: unverified,
    Status.SUCCESS: nothing_above,
}

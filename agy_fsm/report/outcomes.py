"""Every status, once: its exit code, its reason, the next action, and the prompt that would pick the run up again."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..machine.status import Status
from ..problem import SANDBOX_ADVICE
from ..text import Next, one_line
from . import next_steps as do
from . import reasons as why
from . import recovery

if TYPE_CHECKING:
    from ..receipt.history import History


class Explanation(NamedTuple):
    exit_code: int
    when: str  # for the reference
    # A check that refuses a run gives its own reason and next action, which outrank these.
    reason: "str | Callable[[History], str]"
    next: "str | Callable[[History], Next]"
    recovery: "str | Callable[[History], str]" = ""
    partial: bool = False  # Whatever agy said is not its whole answer.


OUTCOMES = {
    Status.INVALID_REQUEST: Explanation(
        2,
        "A bad option, path or task; agy delegating to itself; a guard that cannot be enforced here; a `--verify` "
        "that cannot start",
        why.refused,
        do.after_refusal,
    ),
    Status.AGY_NOT_FOUND: Explanation(
        3, "There is no agy to run, or only the editor's launcher of that name", "agy was not found.", do.ask_doctor
    ),
    Status.AGY_VERSION_UNSUPPORTED: Explanation(
        3,
        "agy is too old for this run, or cannot even tell its version",
        "agy is too old.",
        "Ask the user to run `agy update`.",
    ),
    Status.HOST_SANDBOX_BLOCKED: Explanation(
        3,
        "The host's sandbox keeps agy, or us, from writing or listening",
        why.sandboxed,
        SANDBOX_ADVICE,
    ),
    Status.AUTH_REQUIRED: Explanation(
        3,
        "agy is signed out, or its account or API key was refused",
        why.signed_out,
        do.restore_access,
        recovery.CUT_OFF,
        partial=True,
    ),
    Status.WORKSPACE_UNTRUSTED: Explanation(
        3,
        "agy would execute the workspace's hooks, MCP servers or plugins unasked",
        "agy would execute the workspace's start-up files, unasked.",
        "Ask the user whether they trust what it runs; if so, add --trust-workspace.",
        recovery.of_refused_repair,
    ),
    Status.CONVERSATION_BUSY: Explanation(
        75, "Another live run holds the conversation", "Another run is using this conversation.", "Wait for that run."
    ),
    Status.WORKSPACE_BUSY: Explanation(
        75,
        "Another live run, or an `apply` or `undo`, is editing the workspace",
        "Another run is editing this workspace.",
        "Wait for that run.",
    ),
    Status.CONVERSATION_NOT_FOUND: Explanation(
        1,
        "agy began another conversation than the one asked for, and was stopped",
        why.lost_conversation,
        "Ask the user for the right id, or start a new conversation with the whole task.",
    ),
    Status.INTERRUPTED: Explanation(
        130,
        "A signal or `cancel` came before the result, or cut `--verify` or a repair short",
        why.interrupted,
        do.resume,
        recovery.CUT_OFF,
        partial=True,
    ),
    Status.READ_ONLY_VIOLATED: Explanation(
        7, "Plan mode changed files or git's state", why.wrote_in_plan_mode, do.review_violation
    ),
    Status.SCOPE_VIOLATED: Explanation(
        7, "A change lies outside `--scope`, or in an isolated run's original", why.left_scope, do.review_violation
    ),
    Status.QUOTA_EXHAUSTED: Explanation(
        6,
        "The plan's quota, its credits or a rate limit is used up",
        why.out_of_quota,
        "Ask the user whether to wait for the reset or to add credits.",
        recovery.CUT_OFF,
        partial=True,
    ),
    Status.BUDGET_EXCEEDED: Explanation(
        6,
        "The usage that agy reported passed `--max-tokens`",
        why.over_budget,
        do.resume_with_more_tokens,
        recovery.CUT_OFF,
        partial=True,
    ),
    Status.HEADLESS_PERMISSION_BLOCKED: Explanation(
        4,
        "agy needed a permission that it cannot ask for",
        why.denied,
        do.after_denial,
        recovery.DENIED,
        partial=True,
    ),
    Status.TIMEOUT: Explanation(
        5,
        "agy's time limit in any of its forms, or ours",
        why.timed_out,
        do.resume_with_more_time,
        recovery.CUT_OFF,
        partial=True,
    ),
    Status.IDLE_TIMEOUT: Explanation(
        5, "agy was silent for too long", why.idle, do.resume_with_more_patience, recovery.CUT_OFF, partial=True
    ),
    Status.INCOMPLETE: Explanation(
        5,
        "agy cancelled the turn, was interrupted by someone else, or left background tasks unfinished",
        why.cut_off,
        do.resume,
        recovery.CUT_OFF,
        partial=True,
    ),
    Status.NO_TERMINAL_RESULT: Explanation(
        5, "agy ended without a result", why.no_result, do.after_no_result, recovery.CUT_OFF, partial=True
    ),
    Status.ERROR: Explanation(
        1,
        "Any other status of agy's, a non-zero exit, a guard that could not look, or a fault of ours. "
        "An answer is kept",
        why.errored,
        do.after_error,
        recovery.CUT_OFF,
    ),
    Status.NO_FINAL_RESPONSE: Explanation(
        5,
        "agy said `SUCCESS` with an empty response. Streamed text is recovered",
        "agy reported SUCCESS with an empty response.",
        do.resume,
        recovery.NO_ANSWER,
        partial=True,
    ),
    Status.SCHEMA_MISMATCH: Explanation(
        7,
        "The structured output is missing or invalid",
        why.schema_mismatch,
        do.resume_to_repair,
        recovery.of_schema_mismatch,
    ),
    Status.VERIFY_FAILED: Explanation(
        7, "`--verify` failed or timed out", why.unverified, do.after_failed_check, recovery.of_failed_check
    ),
    Status.CHECK_ALTERED: Explanation(
        7,
        "`--verify` passes only with agy's changes to it, and had not passed before",
        why.altered_the_check,
        do.review_alteration,
        recovery.of_altered_check,
    ),
    Status.SUCCESS: Explanation(0, "Nothing above", why.succeeded, do.after_success),
    Status.RUNNING: Explanation(75, "The run has not ended yet", "The run has not ended yet.", do.wait, partial=True),
    Status.ABANDONED: Explanation(
        5, "The run's supervisor died", why.abandoned, do.resume_the_other_way, recovery.CUT_OFF, partial=True
    ),
}


def exit_code(status: str) -> int:
    """A refusal that is no run's status exits with 1."""
    return OUTCOMES[Status(status)].exit_code if status in list(Status) else 1


def advise(status: Status, history: "History") -> tuple[str, Next]:
    """One sentence on why the run ended so, and what to do next."""
    failure = next((failure for failure in history.failures if failure.status is status), None)
    if failure and history.run.cause == status:
        return one_line(failure.reason), Next(failure.next or ("" if failure.call else do.TELL_THE_USER), failure.call)
    outcome = OUTCOMES[status]
    reason = outcome.reason if isinstance(outcome.reason, str) else outcome.reason(history)
    return one_line(reason), Next(outcome.next) if isinstance(outcome.next, str) else outcome.next(history)


def recovery_prompt(status: Status, history: "History") -> str:
    """What `resume` would tell agy. It is empty if there is no conversation, or nothing to pick up."""
    prompt = OUTCOMES[status].recovery if history.run.conversation else ""
    return prompt if isinstance(prompt, str) else prompt(history)

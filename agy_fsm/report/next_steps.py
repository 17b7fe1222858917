"""The next action after each kind of ending. outcomes.py says which is whose."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..machine.check import Showing, showing_of
from ..machine.facts import Call, Sign
from ..machine.findings import Findings
from ..machine.terms import MINUTE
from ..problem import call_on
from ..text import Next, go_duration
from . import failures
from .check import other_cause
from .recovery import got_the_task, resume_call

if TYPE_CHECKING:
    from ..receipt.history import History

WITHOUT_CONFINE = "Ask the user whether to run without --confine, and with narrow --allow rules in its place."
TELL_THE_USER = "Tell the user the reason; the diagnostics are at output_path."
TRIED_TWICE = "Tell the user the reason, and start no third attempt; the details are at output_path."
# The least that is suggested in place of a limit that ran out, since twice a tiny limit would run out again.
AMPLE_TIME = 10 * MINUTE


def ask_doctor(history: History) -> Next:
    return Next(call=Call("doctor"))


def after_refusal(history: History) -> Next:
    if history.baseline and (path := history.baseline.left_behind):
        return Next(
            f"List {path} in .worktreeinclude, or have the check install or build it first. Or leave out --verify, and "
            "land the work with `apply --verify`, which checks the real workspace."
        )
    if history.baseline and history.baseline.missing_program:
        return Next("Correct --verify, or install that program. If agy's task is to supply it, add --no-baseline.")
    return Next(WITHOUT_CONFINE)


def wait(history: History) -> Next:
    return Next(call=call_on("wait", history.run_id))


def resume(history: History, *more: tuple[str, str], detach: bool | None = None, first: str = "") -> Next:
    """Another turn, after doing what `first` says. But a run that has had its retry gets no third try."""
    if history.run.retried:
        return Next(TRIED_TWICE)
    return Next(first, resume_call(history, *more, detach=detach))


def resume_with_more_time(history: History) -> Next:
    if not history.run.turns:
        return ask_doctor(history)
    return resume(history, ("timeout", _longer(history.run.terms.limits.timeout)))


def resume_with_more_patience(history: History) -> Next:
    """A build or a command may be silent for any time, so only `--timeout` then bounds the turn."""
    if Sign.WAITING in history.run.evidence.signs or history.open_tool:
        return resume(history, ("idle_grace", "off"))
    return resume(history, ("idle_timeout", _longer(history.run.terms.limits.idle_timeout)))


def resume_with_more_tokens(history: History) -> Next:
    # Each call of the model counts the whole conversation again, so the same limit would be passed at once.
    more = ("max_tokens", str(2 * history.run.spent.tokens))
    return resume(history, more, first="Ask the user whether the rest is worth more tokens; if so:")


def resume_to_repair(history: History) -> Next:
    stalled = "The same message is unlikely to help again, so give a task that says what to try, to:"
    return resume(history, first=stalled if history.run.stalled else "")


def resume_the_other_way(history: History) -> Next:
    """In the foreground if the run was detached, and the reverse, since the way that it ran got it killed."""
    return resume(history, detach=not history.run.terms.detach)


def after_success(history: History) -> Next:
    posture, findings = history.run.terms.posture, history.run.findings or Findings()
    caution = {
        Showing.ALTERED: "Read agy's changes to the check, and decide whether they are right.",
        Showing.BLIND: "The check shows nothing about these changes, so check them in another way.",
    }.get(showing_of(history.run) or Showing.PASSED, "")
    if findings.changed and posture.isolate:
        check = [("verify", posture.verify)] if posture.verify else []
        return Next(caution and f"{caution} Then:", call_on("apply", history.run_id, *check))
    if not caution and (cause := other_cause(history)):
        caution = f"The pass may be owed to {cause}."
    reading = "Read output_path and review patch_path." if findings.patch_path else "Read output_path."
    return Next(f"{caution} {reading}".lstrip())


def review_alteration(history: History) -> Next:
    keep = "`apply` the job" if history.run.terms.posture.isolate else "keep them"
    advice = f"Read agy's changes to the check. If the check was wrong, {keep}; if not, `resume` or give the job up:"
    return Next(advice, call_on("diff", history.run_id))


def review_violation(history: History) -> Next:
    findings = history.run.findings or Findings()
    if (findings.changed or findings.git_changed or findings.ignored_changed) and not history.run.terms.posture.isolate:
        return Next("Ask the user whether to keep these changes; to reverse them:", call_on("undo", history.run_id))
    return Next("Ask the user what to do about the writes listed at output_path.")


def restore_access(history: History) -> Next:
    return Next(failures.of_access(history).next)


def after_failed_check(history: History) -> Next:
    if history.verification and history.verification.code is None:
        return resume(history, ("verify_timeout", _longer(history.run.terms.limits.verify_timeout)))
    if failures.could_not_run(history.verification):
        return resume(history, first="Check the --verify command itself, and correct it if need be, in:")
    return resume_to_repair(history)


def after_denial(history: History) -> Next:
    from .denials import Denial

    return Denial(history).next_step()


def after_no_result(history: History) -> Next:
    """A turn that had done some work is worth picking up, even after a crash."""
    crash = failures.crash(history)
    if crash and history.run.evidence.worked:
        return resume(history)
    if failure := crash or failures.lasting(history):
        return Next(failure.next)
    refused = history.run.evidence.exit_code and not got_the_task(history.run) and failures.last_word(history)
    return resume(history, first="Once the cause in the reason has passed or is removed:" if refused else "")


def after_error(history: History) -> Next:
    run = history.run
    if history.response and not failures.cut_short(history):
        return Next("Read the answer at output_path, and check it yourself before you rely on it.")
    if failure := failures.lasting(history):
        return Next(failure.next)
    if history.response and (run.terms.resumes or run.repairs):  # agy may repeat an earlier turn's error for ever.
        return resume(history, first="Unless the answer at output_path is whole, and the error an old one:")
    return resume(history) if history.response or run.evidence.worked or run.retried else Next(TELL_THE_USER)


def _longer(limit: int) -> str:
    return go_duration(max(2 * limit, AMPLE_TIME))

"""The next action after each kind of ending. outcomes.py says which is whose."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..machine.facts import Call, Sign
from ..machine.findings import Findings
from ..problem import call_on
from ..text import Next, go_duration, sample
from .recovery import resume_call

if TYPE_CHECKING:
    from ..receipt.history import History

TELL_THE_USER = "Tell the user the reason; the diagnostics are at output_path."
TRIED_TWICE = "Tell the user that agy failed on both attempts; the details are at output_path."


def ask_doctor(history: History) -> Next:
    return Next(call=Call("doctor"))


def wait(history: History) -> Next:
    return Next(call=call_on("wait", history.run_id))


def resume(history: History, *more: tuple[str, str], detach: bool | None = None) -> Next:
    """Another turn; but a run that has had its retry gets no third try."""
    if history.run.retried:
        return Next(TRIED_TWICE)
    return Next(call=resume_call(history, *more, detach=detach))


def resume_with_more_time(history: History) -> Next:
    if not history.run.turns:
        return ask_doctor(history)
    return resume(history, ("timeout", go_duration(2 * history.run.terms.limits.timeout)))


def resume_with_more_tokens(history: History) -> Next:
    # Each call of the model counts the whole conversation again, so the same limit would be passed at once.
    return resume(history, ("max_tokens", str(2 * history.run.spent.tokens)))


def resume_the_other_way(history: History) -> Next:
    """In the foreground if the run was detached, and the reverse, since the way that it ran got it killed."""
    return resume(history, detach=not history.run.terms.detach)


def after_success(history: History) -> Next:
    posture, findings = history.run.terms.posture, history.run.findings or Findings()
    if findings.changed and posture.isolate:
        check = [("verify", posture.verify)] if posture.verify else []
        return Next(call=call_on("apply", history.run_id, *check))
    return Next("Read output_path and review patch_path." if findings.patch_path else "Read output_path.")


def review_violation(history: History) -> Next:
    findings = history.run.findings or Findings()
    if (findings.changed or findings.git_changed or findings.ignored_changed) and not history.run.terms.posture.isolate:
        return Next("Ask the user whether to keep these changes; to reverse them:", call_on("undo", history.run_id))
    return Next("Ask the user what to do about the writes listed at output_path.")


def after_error(history: History) -> Next:
    run = history.run
    if history.response:
        return Next("Read the answer at output_path, and check it yourself before you rely on it.")
    if run.retried:
        return Next(TRIED_TWICE)
    if Sign.REJECTED in run.evidence.signs:
        return Next("Correct what agy rejected; its whole message is at output_path.")
    if Sign.REGION in run.evidence.signs or not run.evidence.worked:
        return Next(TELL_THE_USER)
    return resume(history)


def ask_permission(history: History) -> Next:
    rules, posture = history.wanted_rules, history.run.terms.posture
    if posture.read_only and any(rule.startswith("write_file") for rule in rules):
        question = "Ask the user whether agy may edit files; if so:"
        return Next(question, resume_call(history, ("mode", "accept-edits")))
    narrow = rules and all(rule.endswith(")") for rule in rules)
    if narrow and set(rules) <= set(posture.allow):
        return Next(f"Ask the user to check agy's saved ask rules, which outrank --allow {sample(rules)}.")
    if narrow and not history.run.retried and history.run.conversation:
        return resume(history, *(("allow", rule) for rule in rules))
    shapes = [rule if rule.endswith(")") else f"{rule}(<target>)" for rule in rules or ("<action>",)]
    return Next(f"Ask the user whether to grant a narrow rule with --allow: {', '.join(shapes)}.")

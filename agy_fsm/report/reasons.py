"""One sentence on why a run ended as it did, for each kind of ending. outcomes.py says which is whose."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..agy import wording
from ..agy.diagnostics import sign_of
from ..machine.facts import Sign
from ..machine.findings import Findings
from ..machine.status import Status, stopped_while_waiting, unchecked
from ..text import counted, go_duration, sample, shortened

if TYPE_CHECKING:
    from ..receipt.history import History


def succeeded(history: History) -> str:
    check = f", and --verify passed{_where(history)}" if history.run.verified else ""
    return f"agy finished the turn and answered{check}{_after_repairs(history)}."


def sandboxed(history: History) -> str:
    return f"agy could not start in this sandbox: {_quote(history, Sign.SANDBOXED)}"


def signed_out(history: History) -> str:
    said = _quote(history, Sign.SIGNED_OUT)
    return f"agy is not signed in: {said}" if said else "agy is not signed in, and asked for a sign-in."


def lost_conversation(history: History) -> str:
    return f"agy did not find conversation {history.run.turn.resumes}, and began a new one instead."


def interrupted(history: History) -> str:
    return f"The run was stopped by {history.cancelled_by}."


def wrote_in_plan_mode(history: History) -> str:
    findings = _findings(history)
    named = findings.changed_by_agy + findings.stray_writes
    return f"Plan mode changed {sample(named, max(len(named), findings.changed or 0))}."


def left_scope(history: History) -> str:
    findings = _findings(history)
    if findings.original_writes:
        return f"The isolated run wrote to the original workspace: {sample(findings.original_writes)}."
    return f"Changes lie outside --scope: {sample(findings.out_of_scope + findings.stray_writes)}."


def out_of_quota(history: History) -> str:
    reset = wording.QUOTA_RESET.search("\n".join(_said(history)))
    when = f"it {shortened(reset[0], 60).replace('Reset', 'reset')}" if reset else "agy gave no reset time"
    return f"agy's quota or credits are used up; {when}."


def over_budget(history: History) -> str:
    run = history.run
    return f"agy reported {run.spent.tokens} tokens, which passes --max-tokens {run.terms.limits.max_tokens}."


def denied(history: History) -> str:
    wanted = sample(history.wanted_rules) or "a tool"
    return f"agy stopped because it needs permission for {wanted}, and cannot ask when headless."


def timed_out(history: History) -> str:
    run, limits = history.run, history.run.terms.limits
    if not run.turns:
        return "The checks before launch did not finish in time."
    if run.cause == Status.TIMEOUT or Sign.EXPIRED in run.evidence.signs:
        return f"agy was still running at the hard limit of {go_duration(limits.wrapper_timeout)}."
    return f"agy reached its time limit before the turn finished (--timeout {go_duration(limits.timeout)})."


def idle(history: History) -> str:
    limits, tool = history.run.terms.limits, history.open_tool
    silence = go_duration(limits.idle_timeout + (limits.idle_grace or 0))
    return f"agy was silent for {silence} in {tool.name}." if tool else f"agy was silent for {silence}."


def cut_off(history: History) -> str:
    if Sign.WORK_KILLED in history.run.evidence.signs:
        return "agy ended the turn by killing background tasks that had not finished."
    if stopped_while_waiting(history.run):
        return "agy gave its result while it still waited for background tasks, which we then ended."
    return "agy cancelled the turn, or was interrupted by someone else, before it finished."


def no_result(history: History) -> str:
    said = _last_word(history)
    return f"agy exited with code {history.exit_code} and gave no result" + (f": {said}" if said else ".")


def errored(history: History) -> str:
    run, findings, said = history.run, _findings(history), _last_word(history)
    if run.cause == Status.ERROR or (run.evidence.status == "SUCCESS" and unchecked(run)):
        if findings.changed is None and run.turns:
            return f"{_guards(history)} could not be checked, since {findings.unknown_because}."
        return "The handoff could not be written in time."
    if run.evidence.status != "SUCCESS":
        what = f"agy reported {run.evidence.status or 'no status'}"
    elif run.evidence.exit_code:
        what = f"agy reported SUCCESS but exited with code {run.evidence.exit_code}"
    else:
        what = "agy reported SUCCESS for a turn that it also marked as unfinished"
    if (run.terms.resumes or run.repairs) and history.response:
        what += " after answering, and on a resume the error may be an old one from an earlier turn"
    return f"{what}: {said}" if said else f"{what}."


def schema_mismatch(history: History) -> str:
    error = _findings(history).schema_error
    return f"The structured output does not satisfy --json-schema{_after_repairs(history)}: {error}."


def unverified(history: History) -> str:
    check = history.verification
    if check and check.code is not None:
        ending = f"exited with code {check.code}"
    else:
        ending = f"did not finish within {go_duration(history.run.terms.limits.verify_timeout)}"
    return f"The --verify command {ending}{_where(history)}{_after_repairs(history)}."


def abandoned(history: History) -> str:
    if history.cancelled_by:
        return f"The run was told to stop by {history.cancelled_by}, and its supervisor was killed before it had."
    if history.run.terms.detach:
        return "The detached run was killed; if the host's sandbox ends background processes, run in the foreground."
    return "The run's supervisor was killed; if the host's timeout did that, use --detach."


def _findings(history: History) -> Findings:
    return history.run.findings or Findings()


def _where(history: History) -> str:
    return " in the copy" if history.run.terms.posture.isolate else ""


def _after_repairs(history: History) -> str:
    run = history.run
    if not run.repairs:
        return ""
    stalled = run.stalled and not run.verified
    return f", after {counted(run.repairs, 'repair')}" + (", the last of which changed nothing" if stalled else "")


def _guards(history: History) -> str:
    posture = history.run.terms.posture
    given = {"--scope": posture.scope, "Plan mode": posture.read_only, "--json-schema": posture.json_schema}
    return next((name for name, value in given.items() if value), "The run's work")


def _said(history: History) -> list[str]:
    error = history.result.error.split("\n") if history.result and history.result.error else []
    return error + history.diagnostics[history.first_diagnostic :]


def _quote(history: History, sign: Sign) -> str:
    return shortened(next((line for line in _said(history) if sign_of(line) is sign), ""), 300)


def _last_word(history: History) -> str:
    """The result's error; or else the line of stderr that most likely explains the end."""
    lines = _said(history)
    if history.result and history.result.error:
        return shortened(lines[0], 300)
    telling = (line for line in lines if sign_of(line) or line.lower().startswith("error:"))
    return shortened(next(telling, lines[-1] if lines else ""), 300)

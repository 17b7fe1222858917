"""One sentence on why a run ended as it did, for each kind of ending. outcomes.py says which is whose."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..agy import wording
from ..machine.facts import Sign
from ..machine.findings import Findings
from ..machine.status import Status, judge, stopped_while_waiting, unchecked
from ..text import counted, go_duration, sample, shortened
from . import check, failures
from .failures import could_not_run, last_word, quoting, said_by_agy
from .recovery import got_the_task

if TYPE_CHECKING:
    from ..receipt.history import History


def succeeded(history: History) -> str:
    checked = f", and {check.of_exit_zero(history)}" if history.run.verified else ""
    return f"agy finished the turn and answered{checked}{_after_repairs(history)}."


def altered_the_check(history: History) -> str:
    before = "Having failed" if history.run.check.passed_before is False else "Not known to have passed"
    return f"{before} before agy, {check.of_exit_zero(history)}{_after_repairs(history)}."


def refused(history: History) -> str:
    """By a rule of `probe`. Any other refusal brings its own reason."""
    if history.baseline and history.baseline.missing_program:
        program = shortened(history.baseline.missing_program, 200)
        if path := history.baseline.left_behind:
            lacks = f"it needs `{program}`, and the copy lacks the ignored {path}"
            return f"The --verify command cannot run in the copy: {lacks}. There is no private view: {history.no_view}."
        return f"The --verify command cannot start{_where(history)}: `{program}` was not found, or cannot be run."
    return unconfinable(history.no_view)


def unconfinable(why_no_view: str) -> str:
    return f"--confine needs a private view, and there is none: {why_no_view}."


def sandboxed(history: History) -> str:
    return quoting("agy could not start in this sandbox", last_word(history, Sign.SANDBOXED))


def signed_out(history: History) -> str:
    return failures.of_access(history).reason


def lost_conversation(history: History) -> str:
    return f"agy did not find conversation {history.run.turn.resumes}, and began a new one instead."


def interrupted(history: History) -> str:
    return f"The run was stopped by {history.cancelled_by}."


def wrote_in_plan_mode(history: History) -> str:
    findings = _findings(history)
    named = [*dict.fromkeys(findings.changed_by_agy + findings.stray_writes)]
    return f"Plan mode changed {sample(named, max(len(named), findings.changed or 0))}."


def left_scope(history: History) -> str:
    findings = _findings(history)
    if findings.original_writes:
        return f"The isolated run wrote to the original workspace: {sample(findings.original_writes)}."
    return f"Changes lie outside --scope: {sample(findings.out_of_scope + findings.stray_writes)}."


def out_of_quota(history: History) -> str:
    if reset := wording.QUOTA_RESET.search("\n".join(said_by_agy(history))):
        return f"agy's quota or credits are used up; it {shortened(reset[0], 60).replace('Reset', 'reset')}."
    return quoting("agy's quota, credits or rate limit ran out, with no reset time", last_word(history, Sign.QUOTA))


def over_budget(history: History) -> str:
    run = history.run
    passed = f"agy reported {run.spent.tokens} tokens, which passes --max-tokens {run.terms.limits.max_tokens}"
    unverified = "; its latest work has not been through --verify" if run.terms.posture.verify else ""
    return f"{passed}{_in_a_repair(history)}{unverified}."


def denied(history: History) -> str:
    from .denials import Denial

    return Denial(history).reason()


def timed_out(history: History) -> str:
    run, limits = history.run, history.run.terms.limits
    if not run.turns:
        return "The checks before launch did not finish in time."
    if run.cause == Status.TIMEOUT or Sign.EXPIRED in run.evidence.signs:
        return (
            f"agy was still running at the hard limit of {go_duration(limits.wrapper_timeout)}{_in_a_repair(history)}."
        )
    limit = f"--timeout {go_duration(limits.timeout)}"
    return f"agy reached its time limit ({limit}) before the turn finished{_in_a_repair(history)}."


def idle(history: History) -> str:
    limits, tool = history.run.terms.limits, history.open_tool
    silence = go_duration(limits.idle_timeout + (limits.idle_grace or 0))
    within = f" in {tool.name} {shortened(tool.target, 100)}".rstrip() if tool else ""
    if Sign.WAITING in history.run.evidence.signs:
        return f"agy said that it was waiting for background tasks, and was silent for {silence}{within}."
    if not got_the_task(history.run):
        hint = "it waits for its MCP servers to start, so one of those may hang (see ~/.gemini/config/mcp_config.json)"
        return f"agy was silent for {silence} and never took up the task; {hint}."
    return f"agy was silent for {silence}{within}."


def cut_off(history: History) -> str:
    if Sign.WORK_KILLED in history.run.evidence.signs:
        return "agy ended the turn by killing background tasks that had not finished."
    if stopped_while_waiting(history.run):
        return "agy gave its result while it still waited for background tasks, which we then ended."
    return "agy cancelled the turn, or was interrupted by someone else, before it finished."


def no_result(history: History) -> str:
    if failure := failures.crash(history) or failures.lasting(history):
        return failure.reason
    unread = "" if got_the_task(history.run) else " before it took up the task,"
    return quoting(f"agy exited with code {history.exit_code}{unread} and gave no result", last_word(history))


def errored(history: History) -> str:
    run, findings = history.run, _findings(history)
    if run.cause == Status.ERROR or (run.evidence.status == "SUCCESS" and unchecked(run)):
        if findings.comparison_failed or (run.turns and unchecked(run)):
            return f"{_guards(history)} could not be checked, since {findings.unknown_because}."
        return "The handoff could not be written in time."
    if not history.response and (failure := failures.lasting(history)):
        return failure.reason
    if crash := failures.crash(history):
        return f"After its result, {crash.reason}"
    if run.evidence.status != "SUCCESS":
        what = f"agy reported {run.evidence.status or 'no status'}"
    elif run.evidence.exit_code:
        what = f"agy reported SUCCESS but exited with code {run.evidence.exit_code}"
    else:
        what = "agy reported SUCCESS for a turn that it also marked as unfinished"
    if (run.terms.resumes or run.repairs) and history.response:
        what += " after answering, and on a resume the error may be an old one from an earlier turn"
    return quoting(what, last_word(history))


def schema_mismatch(history: History) -> str:
    error = _findings(history).schema_error
    return f"The structured output does not satisfy --json-schema{_after_repairs(history)}: {error}."


def unverified(history: History) -> str:
    latest = history.verification
    if latest and latest.code is not None:
        ending = f"exited with code {latest.code}"
    else:
        ending = f"did not finish within {go_duration(history.run.terms.limits.verify_timeout)}"
    meaning = "; a shell gives that code for a command that it cannot find or run" if could_not_run(latest) else ""
    return f"The --verify command {ending}{_where(history)}{_after_repairs(history)}{meaning}{check.before(history)}."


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


def _in_a_repair(history: History) -> str:
    return f", in repair {history.run.repairs}" if history.run.repairs else ""


def _after_repairs(history: History) -> str:
    run = history.run
    if not run.repairs:
        return ""
    stalled = run.stalled and judge(run) is not Status.SUCCESS
    return f", after {counted(run.repairs, 'repair')}" + (", the last of which changed nothing" if stalled else "")


def _guards(history: History) -> str:
    posture = history.run.terms.posture
    given = {"--scope": posture.scope, "Plan mode": posture.read_only, "--json-schema": posture.json_schema}
    return next((name for name, value in given.items() if value), "The run's work")

"""A verdict in words: one sentence on why, and one action to take next."""

from typing import NamedTuple

from ..agy import wording
from ..agy.account import SIGN_IN_ADVICE
from ..agy.diagnostics import sign_of
from ..agy.host import SANDBOX_ADVICE
from ..agy.invocation import go_duration
from ..machine.facts import Findings, Sign
from ..machine.run import Run
from ..machine.status import Status
from ..machine.verdict import scope_unchecked
from .recovery import recovery_prompt, resume_command
from .story import Story
from .text import one_line, our_command, sample, shortened

_TELL_THE_USER = "Tell the user the reason; the diagnostics are at output_path."
_ABANDONED = (
    "The run's supervisor was killed: if by the host's timeout, use --detach; if it was detached, the host's sandbox "
    "ends background processes, so run in the foreground."
)
_TRIED_TWICE = "Tell the user that agy failed on both attempts; the details are at output_path."


class Advice(NamedTuple):
    reason: str
    next: str


def advise(status: Status, run: Run, story: Story) -> Advice:
    failure = next((failure for failure in story.failures if failure.status is status), None)
    if failure and run.cause is status:
        return Advice(one_line(failure.reason), failure.next or _TELL_THE_USER)
    return Advice(one_line(_reason(status, run, story)), _next(status, run, story))


def _reason(status: Status, run: Run, story: Story) -> str:
    limits, findings = run.terms.limits, run.findings or Findings()
    match status:
        case Status.SUCCESS:
            return "agy finished the turn and answered" + (", and --verify passed." if run.verified else ".")
        case Status.HOST_SANDBOX_BLOCKED:
            return f"agy could not start in this sandbox: {_quote(story, Sign.SANDBOXED)}"
        case Status.AUTH_REQUIRED:
            said = _quote(story, Sign.SIGNED_OUT)
            return f"agy is not signed in: {said}" if said else "agy is not signed in, and asked for a sign-in."
        case Status.CONVERSATION_NOT_FOUND:
            return f"agy did not find conversation {run.terms.conversation}, and began a new one instead."
        case Status.INTERRUPTED:
            return f"The run was stopped by {story.cancelled_by}."
        case Status.READ_ONLY_VIOLATED:
            total = (findings.changed or 0) + len(findings.stray_writes)
            return f"Plan mode changed {sample(findings.paths + findings.stray_writes, total)}."
        case Status.SCOPE_VIOLATED if findings.original_writes:
            return f"The isolated run wrote to the original workspace: {sample(findings.original_writes)}."
        case Status.SCOPE_VIOLATED:
            return f"Changes lie outside --scope: {sample(findings.out_of_scope + findings.stray_writes)}."
        case Status.QUOTA_EXHAUSTED:
            reset = wording.QUOTA_RESET.search("\n".join(_said(story)))
            when = f"it {shortened(reset[0], 60).replace('Reset', 'reset')}" if reset else "agy gave no reset time"
            return f"agy's quota or credits are used up; {when}."
        case Status.HEADLESS_PERMISSION_BLOCKED:
            wanted = sample(story.wanted_rules) or "a tool"
            return f"agy stopped because it needs permission for {wanted}, and cannot ask when headless."
        case Status.TIMEOUT if not run.launches:
            return "The checks before launch did not finish in time."
        case Status.TIMEOUT if run.cause is Status.TIMEOUT:
            return f"agy was still running at the hard limit of {go_duration(limits.wrapper_timeout)}."
        case Status.TIMEOUT:
            return f"agy reached its time limit before the turn finished (--timeout {go_duration(limits.timeout)})."
        case Status.IDLE_TIMEOUT:
            silence = go_duration(limits.idle_timeout + (limits.idle_grace or 0))
            return f"agy was silent for {silence}" + (f" in {story.open_tool}." if story.open_tool else ".")
        case Status.INCOMPLETE if Sign.WORK_KILLED in run.evidence.signs:
            return "agy ended the turn by killing background tasks that had not finished."
        case Status.INCOMPLETE:
            return "agy cancelled the turn, or was interrupted by someone else, before it finished."
        case Status.NO_TERMINAL_RESULT:
            said = _last_word(story)
            return f"agy exited with code {story.exit_code} and gave no result" + (f": {said}" if said else ".")
        case Status.NO_FINAL_RESPONSE:
            return "agy reported SUCCESS with an empty response."
        case Status.SCHEMA_MISMATCH:
            return f"The structured output does not satisfy --json-schema: {findings.schema_error}."
        case Status.VERIFY_FAILED if story.verification and story.verification.code is not None:
            return f"The --verify command exited with code {story.verification.code}."
        case Status.VERIFY_FAILED:
            return f"The --verify command did not finish within {go_duration(limits.verify_timeout)}."
        case Status.ABANDONED:
            return _ABANDONED
    return _error(run, story)


def _error(run: Run, story: Story) -> str:
    reported, said = run.evidence.status, _last_word(story)
    if reported != "SUCCESS":
        what = f"agy reported {reported or 'no status'}"
    elif run.evidence.exit_code:
        what = f"agy reported SUCCESS but exited with code {run.evidence.exit_code}"
    elif scope_unchecked(run):
        return f"--scope could not be checked: {(run.findings or Findings()).unknown_because}."
    else:
        what = "agy reported SUCCESS for a turn that it also marked as unfinished"
    if run.terms.resumes and story.response:
        what += " after answering, and on a resume the error may be an old one from an earlier turn"
    return f"{what}: {said}" if said else f"{what}."


def _next(status: Status, run: Run, story: Story) -> str:
    posture, findings = run.terms.posture, run.findings or Findings()
    match status:
        case Status.SUCCESS if findings.changed and posture.isolate:
            return our_command("apply", story.run_id)
        case Status.SUCCESS:
            return "Read output_path" + (" and review patch_path." if findings.patch_path else ".")
        case Status.HOST_SANDBOX_BLOCKED:
            return SANDBOX_ADVICE
        case Status.AUTH_REQUIRED:
            return SIGN_IN_ADVICE
        case Status.CONVERSATION_NOT_FOUND:
            return "Ask the user for the right id, or start a new conversation with the whole task."
        case Status.READ_ONLY_VIOLATED | Status.SCOPE_VIOLATED if findings.patch_path and not posture.isolate:
            return f"Ask the user whether to keep these changes; to reverse them: {our_command('undo', story.run_id)}"
        case Status.READ_ONLY_VIOLATED | Status.SCOPE_VIOLATED:
            return "Ask the user what to do about the writes listed at output_path."
        case Status.QUOTA_EXHAUSTED:
            return "Ask the user whether to wait for the reset or to add credits."
        case Status.HEADLESS_PERMISSION_BLOCKED:
            return _ask_permission(run, story)
        case _ if run.launches > 1:
            return _TRIED_TWICE
        case Status.ERROR if story.response:
            return "Read the answer at output_path, and check it yourself before you rely on it."
        case Status.ERROR if Sign.REJECTED in run.evidence.signs:
            return "Correct what agy rejected; its whole message is at output_path."
        case Status.ERROR if Sign.REGION in run.evidence.signs or not run.evidence.worked:
            return _TELL_THE_USER
    if recovery_prompt(status, story):
        return resume_command(story.run_id, posture)
    if status in (Status.INTERRUPTED, Status.ABANDONED):
        return "There is no conversation to resume; run the task anew if it is still wanted."
    return our_command("doctor")


def _ask_permission(run: Run, story: Story) -> str:
    rules, posture = story.wanted_rules, run.terms.posture
    if posture.read_only and any(rule.startswith("write_file") for rule in rules):
        return "Ask the user whether agy may edit files; if so, the task needs --mode accept-edits."
    narrow = rules and all(rule.endswith(")") for rule in rules)
    if narrow and set(rules) <= set(posture.allow):
        return f"Ask the user to check agy's saved ask rules, which outrank --allow {sample(rules)}."
    if narrow and run.launches == 1 and story.conversation:
        return resume_command(story.run_id, posture, also_allow=rules)
    shapes = [rule if rule.endswith(")") else f"{rule}(<target>)" for rule in rules or ("<action>",)]
    return f"Ask the user whether to grant a narrow rule with --allow: {', '.join(shapes)}."


def _said(story: Story) -> list[str]:
    error = story.result.error.split("\n") if story.result and story.result.error else []
    return error + story.diagnostics[story.own_diagnostics_from :]


def _quote(story: Story, sign: Sign) -> str:
    return shortened(next((line for line in _said(story) if sign_of(line) is sign), ""), 300)


def _last_word(story: Story) -> str:
    """The result's error; or else the line of stderr that most likely explains the end."""
    lines = _said(story)
    if story.result and story.result.error:
        return shortened(lines[0], 300)
    telling = (line for line in lines if sign_of(line) or line.lower().startswith("error:"))
    return shortened(next(telling, lines[-1] if lines else ""), 300)

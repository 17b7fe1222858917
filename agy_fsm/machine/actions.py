"""What a rule notes in the run's memory. No action moves the run, stops it or has an effect.

Each docstring is the action's text in the auditors' table.
"""

from dataclasses import replace

from .events import (
    Activity,
    Answered,
    Baselined,
    Controlled,
    Diagnosed,
    Event,
    Exited,
    Identified,
    Inspected,
    Passed,
    Reaped,
    Verified,
)
from .facts import Phase, Sign, Usage
from .findings import Findings
from .run import PROGRESS_INTERVAL, CheckResults, Evidence, Origin, Run, Turn
from .status import soft_denied

# agy's reply to our own SIGTERM says nothing about the turn.
ECHOES_OF_OUR_SIGNAL = frozenset({Sign.INTERRUPTED, Sign.FATAL})
# What the host is warned of, which a repair does not make untrue.
OUTLAST_A_REPAIR = frozenset({Sign.TOOL_DENIED, Sign.QUESTION, Sign.UNPARSED, Sign.OVERSIZED, Sign.MODE_DROPPED})


# The check before agy


def note_baseline(run: Run, event: Baselined) -> Run:
    """Note whether the check passed before agy."""
    return replace(run, check=CheckResults(passed_before=event.code == 0))


def note_earlier_baseline(run: Run, event: Passed) -> Run:
    """Note whether the check passed before agy, if an earlier run of the job found that out."""
    return replace(run, check=CheckResults(passed_before=event.check_passed_before))


# Beginning a turn


def begin_task(run: Run, event: Event) -> Run:
    """Start the clock, and begin the first turn with the whole of `--timeout`."""
    run = replace(run, first_launch_at=event.at)
    return _begin(run, event, Origin.TASK, run.terms.conversation, Evidence())


def begin_retry(run: Run, event: Event) -> Run:
    """Begin the task again in a new conversation, with what is left of `--timeout`."""
    return _begin(run, event, Origin.RETRY, "", Evidence())


def begin_repair(run: Run, event: Event) -> Run:
    """Begin a turn in the same conversation that is told of the failure, with what is left of `--timeout`."""
    earlier, denied = run.evidence, soft_denied(run)
    signs = earlier.signs | {Sign.TOOL_DENIED} if denied else earlier.signs
    kept = Evidence(signs=signs & OUTLAST_A_REPAIR, may_have_written=earlier.may_have_written)
    run = replace(run, verified=False, check=CheckResults(run.check.passed_before))
    return _begin(run, event, Origin.REPAIR, run.conversation, kept, denied)


# What agy says and does


def note_conversation(run: Run, event: Identified) -> Run:
    """Note the conversation."""
    return replace(run, turns=(*run.turns[:-1], replace(run.turn, conversation=event.conversation)))


def note_stray_conversation(run: Run, event: Identified) -> Run:
    """Note that agy ran in another conversation."""
    return _with_signs(note_conversation(run, event), {Sign.CONVERSATION_MISSING})


def note_activity(run: Run, event: Activity) -> Run:
    """Note the work and its usage."""
    evidence, tool = run.evidence, event.tool
    if event.text or tool or _is_spending(event.usage):
        evidence = replace(evidence, worked=True)
    if event.text.strip():
        evidence = replace(evidence, ended_on_denial=False)
    if tool and not tool.read_only:
        evidence = replace(evidence, may_have_written=True)
    if tool and tool.phase is Phase.DONE and evidence.awaits_background:
        evidence = replace(evidence, awaits_background=False)
    if tool and tool.phase in (Phase.SOFT_DENIED, Phase.VETOED):
        evidence = replace(evidence, signs=evidence.signs | {Sign.TOOL_DENIED})
    if tool and tool.phase is Phase.SOFT_DENIED:
        evidence = replace(evidence, ended_on_denial=True)
    return replace(run, evidence=evidence, spent=run.spent + event.usage if event.usage else run.spent)


def note_streaming(run: Run, event: Activity) -> Run:
    """Note the work and its usage. New text is reported within a minute."""
    if event.text and run.progress_due is None:
        run = replace(run, progress_due=event.at + PROGRESS_INTERVAL)
    return note_activity(run, event)


def note_reported(run: Run, event: Event) -> Run:
    """Note that the text so far has been reported."""
    return replace(run, progress_due=None)


def note_diagnostic(run: Run, event: Diagnosed) -> Run:
    """Note its signs, apart from agy's echo of our own signal."""
    signs = set(event.signs) - ECHOES_OF_OUR_SIGNAL if run.signalled else set(event.signs)
    evidence = run.evidence
    if Sign.OVERSIZED in signs:  # The line that was dropped may have been any step at all.
        evidence = replace(evidence, worked=True, may_have_written=True)
    if Sign.WAITING in signs:
        evidence = replace(evidence, awaits_background=True)
    return _with_signs(replace(run, evidence=evidence), signs)


def note_result(run: Run, event: Answered) -> Run:
    """Take it as the turn's result."""
    run = _with_signs(note_extra_result(run, event), set(event.signs))
    has_response, no_usage = event.has_response, event.usage == Usage()
    evidence = replace(run.evidence, status=event.status, has_response=has_response, reported_no_usage=no_usage)
    return replace(run, evidence=evidence)


def note_extra_result(run: Run, event: Answered) -> Run:
    """Count it as evidence of work and of usage, and as nothing else."""
    if event.has_response or event.structured or _is_spending(event.usage):
        run = replace(run, evidence=replace(run.evidence, worked=True))
    # A result's usage covers its whole conversation, so it tells of this run only if this run began that.
    if event.usage and not run.terms.resumes and event.usage.tokens > run.spent.tokens:
        run = replace(run, spent=event.usage)
    return run


def note_exit(run: Run, event: Exited) -> Run:
    """Note the exit code, unless our signal or the keeper's deadline caused it."""
    if run.signalled or Sign.EXPIRED in run.evidence.signs:
        return run
    return replace(run, evidence=replace(run.evidence, exit_code=event.code))


# Winding down


def note_cancel(run: Run, event: Event) -> Run:
    """Rule out another turn and a verification."""
    return replace(run, cancelled=True)


def note_reaped(run: Run, event: Reaped) -> Run:
    """Note whether any process survives."""
    return replace(run, survivors=bool(event.survivors))


def note_survivors(run: Run, event: Event) -> Run:
    """Note that processes may survive."""
    return replace(run, survivors=True)


def note_findings(run: Run, event: Inspected) -> Run:
    """Note the findings, and whether a repair left all as it was."""
    before, after = run.findings, event.findings
    same = before is not None and after.changed is not None and _outcome(before) == _outcome(after)
    return replace(run, findings=after, stalled=same and not (run.turn.after_denial or soft_denied(run)))


def note_later_findings(run: Run, event: Inspected) -> Run:
    """Take these findings in place of those from before the check."""
    return replace(run, findings=event.findings)


def note_no_findings(run: Run, event: Event) -> Run:
    """Note that the changes are unknown."""
    return replace(run, findings=Findings(unknown_because="the comparison ran out of time", comparison_failed=True))


def note_verification(run: Run, event: Verified) -> Run:
    """Note whether the command passed, which is by exiting 0 of its own accord, and what it read."""
    check = replace(run.check, ended=True, read_changes=event.read_changes if event.code == 0 else None)
    return replace(run, verified=event.code == 0, check=check)


def note_control(run: Run, event: Controlled) -> Run:
    """Note whether it passed without agy's changes to it. A run that was not made has failed."""
    check = replace(run.check, control_passed=event.code == 0)
    return replace(run, check=check, findings=event.findings or run.findings)


def note_no_control(run: Run, event: Event) -> Run:
    """Count the control run as failed."""
    return note_control(run, Controlled(None))


def note_lost_control(run: Run, event: Event) -> Run:
    """Count the control run as failed, and note that processes may survive."""
    return note_survivors(note_no_control(run, event), event)


def _begin(run: Run, event: Event, origin: Origin, resumes: str, evidence: Evidence, after_denial: bool = False) -> Run:
    budget = max(1, run.time_left(event.at))  # agy takes zero for no limit.
    turns = (*run.turns, Turn(origin, budget, resumes, after_denial=after_denial))
    return replace(run, turns=turns, evidence=evidence, signalled=False, progress_due=None)


def _with_signs(run: Run, signs: set[Sign]) -> Run:
    return replace(run, evidence=replace(run.evidence, signs=run.evidence.signs | signs))


def _is_spending(usage: Usage | None) -> bool:
    return usage not in (None, Usage())


def _outcome(findings: Findings) -> tuple[str, ...]:
    return findings.patch_sha256, findings.unshown_digest, findings.schema_error

"""The conditions of the rules. Each docstring is the guard's text in the auditors' table."""

from dataclasses import replace

from . import actions
from .check import awaits_control
from .events import (
    Activity,
    Answered,
    Baselined,
    Controlled,
    Diagnosed,
    Event,
    Identified,
    Inspected,
    Passed,
    Published,
    Reaped,
)
from .facts import Capability, Sign
from .run import RETRY_PAUSE, Run
from .status import Status, judge, over_budget

# Signs that say nothing of why a turn failed. Every other one names a cause that a retry would meet again.
INCIDENTAL = {Sign.FATAL, Sign.UNFINISHED, Sign.UNPARSED, Sign.MODE_DROPPED, Sign.PROMPT_TAKEN}
USAGE_ERROR = 2


# Before agy starts


def wants_copy(run: Run, event: Passed) -> bool:
    """`--isolate` was given"""
    return run.terms.posture.isolate


def wants_view(run: Run, event: Passed) -> bool:
    """the posture has a use for a view"""
    return bool(run.terms.posture.wants)


def cannot_confine(run: Run, event: Passed) -> bool:
    """`--confine` was given, and the isolation cannot confine"""
    return run.terms.posture.confine and Capability.CONFINE not in event.can


def cannot_relocate(run: Run, event: Passed) -> bool:
    """there is a copy, and the isolation cannot show it at the workspace's path"""
    return run.terms.posture.isolate and Capability.RELOCATE not in event.can


def owes_baseline(run: Run, event: Passed) -> bool:
    """`--verify` was given without `--no-baseline`, and agy has not worked on this job yet"""
    posture = run.terms.posture
    return bool(posture.verify) and not posture.no_baseline and not event.mid_job


def check_cannot_start(run: Run, event: Baselined) -> bool:
    """a program that the command names is missing"""
    return bool(event.missing_program)


def stopped(run: Run, event: Event) -> bool:
    """a rule has stopped the run"""
    return bool(run.cause)


# Timers


def due(run: Run, event: Event) -> bool:
    """the deadline of this place has come"""
    return run.deadline is not None and event.at >= run.deadline


def due_with_guards_waiting(run: Run, event: Event) -> bool:
    """the deadline has come, and `--verify` or `--json-schema` was waiting for the comparison"""
    return due(run, event) and bool(run.terms.posture.verify or run.terms.posture.json_schema)


def due_for_repair(run: Run, event: Event) -> bool:
    """the pause is over, and it followed an inspection"""
    return due(run, event) and run.findings is not None


def past_hard_limit(run: Run, event: Event) -> bool:
    """`--wrapper-timeout` has passed since the first launch"""
    return event.at >= run.hard_deadline


def progress_due(run: Run, event: Event) -> bool:
    """text that has not been reported is a minute old"""
    return run.progress_due is not None and event.at >= run.progress_due


# What agy says


def passes_budget(run: Run, event: Activity) -> bool:
    """its usage takes the run past `--max-tokens`"""
    return event.usage is not None and over_budget(actions.note_activity(run, event))


def other_conversation(run: Run, event: Identified) -> bool:
    """the id is not the one asked for"""
    return run.turn.resumes not in ("", event.conversation)


def conversation_missing(run: Run, event: Diagnosed) -> bool:
    """agy did not find the conversation asked for"""
    return Sign.CONVERSATION_MISSING in event.signs and bool(run.turn.resumes)


def waiting_for_sign_in(run: Run, event: Diagnosed) -> bool:
    """agy asks for a sign-in before it has done any work"""
    return Sign.SIGN_IN_PROMPT in event.signs and not run.evidence.worked


def first_result(run: Run, event: Answered) -> bool:
    """no result came before, and we have not signalled agy"""
    return run.evidence.status is None and not run.signalled


# What follows a turn


def retryable(run: Run, event: Reaped) -> bool:
    """the first turn of a new conversation gave an empty `ERROR` with zero usage, did no work, showed no lasting
    cause and left no process; nobody cancelled, and time remains"""
    evidence = run.evidence
    return (
        len(run.turns) == 1
        and not run.terms.resumes
        and evidence.status == "ERROR"
        and evidence.reported_no_usage
        and not evidence.worked
        and evidence.signs <= INCIDENTAL
        and evidence.exit_code != USAGE_ERROR
        and _may_launch_again(actions.note_reaped(run, event), event)
    )


def worth_verifying(run: Run, event: Inspected) -> bool:
    """`--verify` was given, the turn is otherwise a success, and nobody cancelled"""
    return owes_verification(run, event) and not run.cancelled


def owes_verification(run: Run, event: Inspected) -> bool:
    """`--verify` was given, and the turn is otherwise a success"""
    return judge(replace(run, findings=event.findings)) is Status.VERIFY_FAILED


def denial_repairable(run: Run, event: Inspected) -> bool:
    """the verdict would be `HEADLESS_PERMISSION_BLOCKED`, and a repair is allowed: `--repair` is not used up, the last
    one has not stalled, no process is left, nobody cancelled, and time remains"""
    return _repairable(actions.note_findings(run, event), event, Status.HEADLESS_PERMISSION_BLOCKED)


def output_repairable(run: Run, event: Inspected) -> bool:
    """the verdict would be `SCHEMA_MISMATCH`, and a repair is allowed, as above"""
    return _repairable(actions.note_findings(run, event), event, Status.SCHEMA_MISMATCH)


def check_repairable(run: Run, event: Inspected) -> bool:
    """the verdict would be `VERIFY_FAILED`, and a repair is allowed, as above"""
    return _repairable(actions.note_later_findings(run, event), event, Status.VERIFY_FAILED)


def worth_controlling(run: Run, event: Inspected) -> bool:
    """the check passed, agy has changed it, the turn is otherwise a success, and nobody cancelled"""
    return owes_control(run, event) and not run.cancelled


def owes_control(run: Run, event: Inspected) -> bool:
    """the check passed, agy has changed it, and the turn is otherwise a success"""
    run = actions.note_later_findings(run, event)
    return awaits_control(run) and judge(run) in (Status.CHECK_ALTERED, Status.SUCCESS)


def alteration_repairable(run: Run, event: Controlled) -> bool:
    """the verdict would be `CHECK_ALTERED`, and a repair is allowed, as above"""
    return _repairable(actions.note_control(run, event), event, Status.CHECK_ALTERED)


def states_the_verdict(run: Run, event: Published) -> bool:
    """the status published is the one that the evidence gives"""
    return event.status is judge(run)


def _repairable(run: Run, event: Event, failure: Status) -> bool:
    return (
        run.repairs < run.terms.posture.repair
        and judge(run) is failure
        and bool(run.conversation)
        and not run.stalled
        and _may_launch_again(run, event)
    )


def _may_launch_again(run: Run, event: Event) -> bool:
    return not (run.cause or run.cancelled or run.survivors) and run.time_left(event.at + RETRY_PAUSE) > 0

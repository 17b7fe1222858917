"""The conditions of the rules. Each docstring is the guard's text in the auditors' table."""

from .events import Answered, Diagnosed, Event, Identified, Inspected, Published, Reaped
from .facts import Sign
from .run import RETRY_PAUSE, Run
from .verdict import judge, otherwise_successful

# Signs that say nothing of why a turn failed. Every other one names a cause that a retry would meet again.
INCIDENTAL = {Sign.FATAL, Sign.UNFINISHED, Sign.UNPARSED, Sign.MODE_DROPPED}
USAGE_ERROR = 2


def due(run: Run, event: Event) -> bool:
    """the deadline of this state or stage has come"""
    return run.deadline is not None and event.at >= run.deadline


def past_hard_limit(run: Run, event: Event) -> bool:
    """`--wrapper-timeout` has passed since the first launch"""
    return event.at >= run.hard_deadline


def progress_due(run: Run, event: Event) -> bool:
    """text that has not been reported is a minute old"""
    return run.progress_due is not None and event.at >= run.progress_due


def other_conversation(run: Run, event: Identified) -> bool:
    """the id is not the one asked for"""
    return run.terms.conversation not in ("", event.conversation)


def conversation_missing(run: Run, event: Diagnosed) -> bool:
    """agy did not find the conversation asked for"""
    return Sign.CONVERSATION_MISSING in event.signs and bool(run.terms.conversation)


def waiting_for_sign_in(run: Run, event: Diagnosed) -> bool:
    """agy asks for a sign-in before it has done any work"""
    return Sign.SIGN_IN_PROMPT in event.signs and not run.evidence.worked


def first_result(run: Run, event: Answered) -> bool:
    """no result came before, and we have not signalled agy"""
    return run.evidence.status is None and not run.signalled


def retryable(run: Run, event: Reaped) -> bool:
    """the first attempt of a new conversation gave an empty `ERROR` with zero usage, did no work, showed no
    lasting cause and left no process; nobody cancelled, and time remains"""
    evidence = run.evidence
    return (
        run.launches == 1
        and not run.terms.resumes
        and run.cause is None
        and not run.cancelled
        and not event.survivors
        and evidence.status == "ERROR"
        and evidence.reported_no_usage
        and not evidence.worked
        and evidence.signs <= INCIDENTAL
        and evidence.exit_code != USAGE_ERROR
        and run.budget_left(event.at + RETRY_PAUSE) > 0
    )


def worth_verifying(run: Run, event: Inspected) -> bool:
    """`--verify` was given, nobody cancelled, and the turn is otherwise a success"""
    return bool(run.terms.posture.verify) and not run.cancelled and otherwise_successful(run, event.findings)


def states_the_verdict(run: Run, event: Published) -> bool:
    """the status published is the one that the evidence gives"""
    return event.status is judge(run)

"""The rule table: everything that a run can do.

An event fires the first rule whose place, event and guard all fit. A place is a state, or some stages of
`finalizing`. A rule with no target stays where it is. This one table builds the `transitions` machine, the
diagrams and the auditors' page, and it is what the invariant tests walk.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import actions as do
from . import guards as when
from .events import (
    EVENTS,
    Activity,
    Answered,
    Cancelled,
    Diagnosed,
    Event,
    Exited,
    Failed,
    Identified,
    Inspected,
    Passed,
    Published,
    Reaped,
    Started,
    Tick,
    Verified,
)
from .run import Run
from .states import DRAINING, LIVE, SETUP, Stage, State

# Raise this when a guard, an action or the verdict changes its behaviour under an unchanged name. It alters
# the table's digest, so `audit` knows not to replay older receipts through the new rules.
REVISION = 1

PREFLIGHT, PROBE, LAUNCHING, STREAMING, IDLE_WARNED, FINALIZING, RETRYING, DONE = State
LINGER, TERMINATE, KILL, INSPECT, VERIFY, ABORT_VERIFY, PUBLISH = Stage
UNFINALIZED = (*SETUP, *LIVE, RETRYING)
LISTENING = (*LIVE, *DRAINING)


class Rule(NamedTuple):
    name: str
    places: tuple[State | Stage, ...]
    event: type[Event]
    guard: Callable[[Run, Any], bool] | None
    action: Callable[[Run, Any], do.Outcome]
    target: State | None = None

    @property
    def sources(self) -> tuple[State, ...]:
        return tuple(dict.fromkeys(place if isinstance(place, State) else FINALIZING for place in self.places))


RULES = (
    # The normal path
    Rule("clear", (PREFLIGHT,), Passed, None, do.probe, PROBE),
    Rule("launch", (PROBE,), Passed, None, do.launch, LAUNCHING),
    Rule("start", LISTENING, Started, None, do.record),
    Rule("wake", (LAUNCHING, IDLE_WARNED), Activity, None, do.renew, STREAMING),
    Rule("stream", (STREAMING,), Activity, None, do.renew),
    Rule("answer", LIVE, Answered, None, do.await_exit, FINALIZING),
    Rule("exit", LIVE, Exited, None, do.await_output, FINALIZING),
    # What agy says about itself
    Rule("wrong-conversation", LIVE, Identified, when.other_conversation, do.stop_as_not_found, FINALIZING),
    Rule("late-wrong-conversation", DRAINING, Identified, when.other_conversation, do.note_stray_conversation),
    Rule("identify", LISTENING, Identified, None, do.claim_conversation),
    Rule("no-conversation", LIVE, Diagnosed, when.conversation_missing, do.stop_as_not_found, FINALIZING),
    Rule("sign-in", LIVE, Diagnosed, when.waiting_for_sign_in, do.stop_as_signed_out, FINALIZING),
    Rule("diagnose", LISTENING, Diagnosed, None, do.note_diagnostic),
    # Timers and interruptions
    Rule("setup-limit", SETUP, Tick, when.due, do.stop_as_timeout, FINALIZING),
    Rule("hard-limit", (*LIVE, RETRYING), Tick, when.past_hard_limit, do.stop_as_timeout, FINALIZING),
    Rule("idle-warning", (LAUNCHING, STREAMING), Tick, when.due, do.warn_idle, IDLE_WARNED),
    Rule("idle-limit", (IDLE_WARNED,), Tick, when.due, do.stop_as_idle, FINALIZING),
    Rule("progress", (STREAMING,), Tick, when.progress_due, do.report_progress),
    Rule("cancel", UNFINALIZED, Cancelled, None, do.stop_as_interrupted, FINALIZING),
    Rule("fail", UNFINALIZED, Failed, None, do.stop_as_failed, FINALIZING),
    # Finalizing: draining the pipes and ending the tree
    Rule("late-activity", DRAINING, Activity, None, do.note_activity),
    Rule("late-answer", DRAINING, Answered, when.first_result, do.note_result),
    Rule("extra-answer", DRAINING, Answered, None, do.note_late_result),
    Rule("late-exit", DRAINING, Exited, None, do.note_exit),
    Rule("stop-lingering", (LINGER,), Cancelled, None, do.stop_lingering),
    Rule("late-cancel", (TERMINATE, KILL, INSPECT), Cancelled, None, do.note_cancel),
    Rule("late-failure", tuple(Stage), Failed, None, do.note_failure),
    Rule("terminate", (LINGER,), Tick, when.due, do.terminate),
    Rule("kill", (TERMINATE,), Tick, when.due, do.kill),
    Rule("give-up-killing", (KILL,), Tick, when.due, do.inspect_anyway),
    # The one retry
    Rule("retry", DRAINING, Reaped, when.retryable, do.pause, RETRYING),
    Rule("relaunch", (RETRYING,), Tick, when.due, do.relaunch, LAUNCHING),
    # Finalizing: gathering the evidence and handing it over
    Rule("inspect", DRAINING, Reaped, None, do.inspect),
    Rule("verify", (INSPECT,), Inspected, when.worth_verifying, do.verify),
    Rule("publish", (INSPECT,), Inspected, None, do.publish_unverified),
    Rule("inspect-limit", (INSPECT,), Tick, when.due, do.publish_uninspected),
    Rule("verify-limit", (VERIFY,), Tick, when.due, do.abort_verify),
    Rule("cancel-verify", (VERIFY,), Cancelled, None, do.interrupt_verify),
    Rule("publish-verified", (VERIFY, ABORT_VERIFY), Verified, None, do.publish_verified),
    Rule("give-up-verifying", (ABORT_VERIFY,), Tick, when.due, do.kill_and_publish),
    Rule("finish", (PUBLISH,), Published, when.states_the_verdict, do.finish, DONE),
    Rule("publish-limit", (PUBLISH,), Tick, when.due, do.finish, DONE),
)

_FROM_AGY = (Started, Identified, Activity, Diagnosed, Answered, Exited, Reaped)
_FROM_FINALIZING = (Inspected, Verified, Published)

# Pairs that no rule covers, on purpose. Any other pair without a rule is an error.
IGNORED: dict[tuple[State, ...], tuple[tuple[type[Event], ...], str]] = {
    SETUP: ((*_FROM_AGY, *_FROM_FINALIZING), "agy has not been started"),
    LIVE: ((Passed, Reaped, *_FROM_FINALIZING), "the checks are over, and an exit or a failure precedes a reap"),
    (FINALIZING,): ((Passed,), "a check that was overtaken by a cancel or a timer starts nothing"),
    (RETRYING,): ((Passed, *_FROM_AGY, *_FROM_FINALIZING), "the first attempt is gone, and the second not begun"),
    (DONE,): (EVENTS, "nothing leaves `done`"),
}

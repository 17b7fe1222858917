"""The rule table: everything that a run can do.

A run is always at one *place*: one of six states, or a stage of one of the other two. The normal path is

    preflight -> trust -> host -> snapshot -> brief -> launching -> streaming -> linger -> inspect -> publish -> done
                 '------------ probe -------------'                              '------ finalizing ------'

An event fires the first rule whose place, kind of event and guard all fit. Four things then happen, and all four can
be read off this file:

1. The rule's `note` writes what the event showed into the run's memory. It can do nothing else.
2. If the rule `stops_as` a status, that becomes the run's cause.
3. If the rule leads `to` a place, the run arrives there, even if it was there already. `ARRIVALS` says which timer
   then starts, and which effect the runner is asked for.
4. The runner appends the transition to the receipt, and only then carries out the effects. Whatever comes of them
   returns as another event.

Every (place, event) pair has a rule or is listed in `IGNORED`, and table.py refuses a table in which that is not so.
The verdict is no place. It is worked out from the run's memory, by the ordered table in status.py.

Turns
-----
A *turn* is one launch of agy. Only three rules begin one, and each names its origin: `launch` for the task, `relaunch`
for the one automatic retry, and `launch-repair` for a round of `--repair`. All turns share one posture, one
`--timeout` and one `--max-tokens`. The evidence is that of the latest turn.

The check
---------
The `--verify` command runs before agy (`baseline`) and after each turn (`verify`). If it then passes and agy has
changed it, it runs once more without those changes (`control`). check.py says what the three add up to.

Flags
-----
A few facts hold across places. Each is a small machine of its own, kept as a flag so that the places stay few:

    cause      none -> a status    Why *we* stopped the run. The first one stands, so that agy's reply to being
                                   stopped, or a fault while winding down, cannot rewrite the reason.
    cancelled  no -> yes           Someone asked us to stop. If the turn was already over it keeps its verdict, so a
                                   cancel is not always a cause. But no check and no further turn begins after it.
    signalled  no -> yes -> no     We have asked this turn's processes to end. From then on agy's result, exit code
                                   and "interrupted" are echoes of our signal, and no evidence. A new turn clears it.
    survivors  no -> yes           A process may have outlived its clean-up. No further turn begins beside it.
    verified   no <-> yes          The `--verify` command exited 0. A repair clears it.
    stalled    no <-> yes          The latest repair changed nothing, so another would only spend tokens. A turn that
                                   ended on a denial, or that followed one, was no such attempt.

This table builds the `transitions` machine, the diagrams and the auditors' page, and it is what the tests walk.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

from . import actions as do
from . import guards as when
from .effects import Effect
from .events import (
    EVENTS,
    Activity,
    Answered,
    Baselined,
    Cancelled,
    Controlled,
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
from .places import DRAINING, LIVE, PLACES, SETUP, Place, Stage, State
from .run import RETRY_PAUSE, SETUP_LIMIT, Run
from .status import Status
from .table import Ignored
from .terms import MINUTE, SECOND

# Names the machine's behaviour in each receipt, so that `audit` replays a receipt only through the rules that wrote
# it. It is a digest of what the machine does on the exhaustive walk; a test fails, and gives the new value, when that
# changes. No name enters it, so a rename leaves it alone.
DIGEST = "58f56528"


class Named(Enum):
    BY_THE_EVENT = "the status that the failure names"


class Rule(NamedTuple):
    name: str
    places: tuple[Place, ...]
    event: type[Event]
    guard: Callable[[Run, Any], bool] | None = None
    to: Place | None = None  # None: the run stays, and so does its timer
    note: Callable[[Run, Any], Run] | None = None
    stops_as: Status | Named | None = None
    effect: Effect | None = None  # comes before that of the arrival


class Arrival(NamedTuple):
    limit: int | str | None  # milliseconds, or the name of the limit that gives them
    effect: Effect | None = None


PREFLIGHT, RETRYING, DONE = State.PREFLIGHT, State.RETRYING, State.DONE
TRUST, HOST, COPY, VIEW, REDIRECT = Stage.TRUST, Stage.HOST, Stage.COPY, Stage.VIEW, Stage.REDIRECT
SNAPSHOT, BASELINE, ABORT_BASELINE = Stage.SNAPSHOT, Stage.BASELINE, Stage.ABORT_BASELINE
ATTRIBUTE, BRIEF, RETRUST = Stage.ATTRIBUTE, Stage.BRIEF, Stage.RETRUST
LAUNCHING, STREAMING, IDLE_WARNED = State.LAUNCHING, State.STREAMING, State.IDLE_WARNED
LINGER, TERMINATE, KILL, INSPECT = Stage.LINGER, Stage.TERMINATE, Stage.KILL, Stage.INSPECT
VERIFY, ABORT_VERIFY, REINSPECT = Stage.VERIFY, Stage.ABORT_VERIFY, Stage.REINSPECT
SET_ASIDE, CONTROL, ABORT_CONTROL = Stage.SET_ASIDE, Stage.CONTROL, Stage.ABORT_CONTROL
PUBLISH, SALVAGE = Stage.PUBLISH, Stage.SALVAGE

BASELINING = (BASELINE, ABORT_BASELINE)
LISTENING = (*LIVE, *DRAINING)
INSPECTING = (INSPECT, REINSPECT)
VERIFYING = (VERIFY, ABORT_VERIFY)
CONTROLLING = (SET_ASIDE, CONTROL, ABORT_CONTROL)
PUBLISHING = (PUBLISH, SALVAGE)
BETWEEN_TURNS = (RETRYING, RETRUST)
ITS_STATUS = Named.BY_THE_EVENT

ARRIVALS: dict[Place, Arrival] = {
    PREFLIGHT: Arrival(SETUP_LIMIT, Effect.PREFLIGHT),
    TRUST: Arrival(SETUP_LIMIT, Effect.CHECK_TRUST),
    HOST: Arrival(SETUP_LIMIT, Effect.CHECK_HOST),
    COPY: Arrival(SETUP_LIMIT, Effect.COPY),
    VIEW: Arrival(SETUP_LIMIT, Effect.OPEN_VIEW),
    REDIRECT: Arrival(SETUP_LIMIT, Effect.REDIRECT),
    SNAPSHOT: Arrival(SETUP_LIMIT, Effect.SNAPSHOT),
    BASELINE: Arrival("verify_timeout", Effect.BASELINE),
    ABORT_BASELINE: Arrival(4 * SECOND, Effect.STOP_VERIFY),
    ATTRIBUTE: Arrival(SETUP_LIMIT, Effect.ATTRIBUTE),
    BRIEF: Arrival(SETUP_LIMIT, Effect.BRIEF),
    RETRUST: Arrival(None, Effect.RECHECK_TRUST),
    LAUNCHING: Arrival("idle_timeout", Effect.LAUNCH),
    STREAMING: Arrival("idle_timeout"),
    IDLE_WARNED: Arrival("idle_grace", Effect.WARN_IDLE),
    LINGER: Arrival(5 * SECOND),
    TERMINATE: Arrival(4 * SECOND, Effect.STOP_AGY),
    KILL: Arrival(4 * SECOND, Effect.KILL),
    INSPECT: Arrival(5 * MINUTE, Effect.INSPECT),
    VERIFY: Arrival("verify_timeout", Effect.VERIFY),
    ABORT_VERIFY: Arrival(4 * SECOND, Effect.STOP_VERIFY),
    REINSPECT: Arrival(5 * MINUTE, Effect.REINSPECT),
    SET_ASIDE: Arrival(SETUP_LIMIT, Effect.SET_ASIDE),
    CONTROL: Arrival("verify_timeout", Effect.CONTROL),
    ABORT_CONTROL: Arrival(4 * SECOND, Effect.STOP_VERIFY),
    PUBLISH: Arrival(1 * MINUTE, Effect.PUBLISH),
    SALVAGE: Arrival(5 * SECOND, Effect.SALVAGE),
    RETRYING: Arrival(RETRY_PAUSE),
    DONE: Arrival(None),
}

# fmt: off
RULES = (
    # Before agy starts
    Rule("clear",            (PREFLIGHT,),   Passed,     to=TRUST),
    Rule("trust",            (TRUST,),       Passed,     to=HOST),
    Rule("refuse",           (*SETUP, ATTRIBUTE), Failed, to=PUBLISH, stops_as=ITS_STATUS),
    Rule("cancel-setup",     SETUP,          Cancelled,  to=PUBLISH, stops_as=Status.INTERRUPTED),
    Rule("setup-limit",      (*SETUP, ATTRIBUTE), Tick,  when.due, PUBLISH, stops_as=Status.TIMEOUT),

    # Choosing the isolation
    Rule("copy",             (HOST,),        Passed,     when.wants_copy, COPY),
    Rule("view",             (HOST, COPY),   Passed,     when.wants_view, VIEW),
    Rule("unconfinable",     (VIEW,),        Passed,     when.cannot_confine, PUBLISH, stops_as=Status.INVALID_REQUEST),
    Rule("redirect",         (VIEW,),        Passed,     when.cannot_relocate, REDIRECT),
    Rule("snapshot",         (HOST, VIEW, REDIRECT), Passed, to=SNAPSHOT),

    # The check's first run. It may fail, or run out of time: that is what agy is there for.
    Rule("baseline",         (SNAPSHOT,),    Passed,     when.owes_baseline, BASELINE),
    Rule("baseline-limit",   (BASELINE,),    Tick,       when.due, ABORT_BASELINE),
    Rule("cancel-baseline",  (BASELINE,),    Cancelled,  to=ABORT_BASELINE, stops_as=Status.INTERRUPTED),
    Rule("fail-baseline",    BASELINING,     Failed,     stops_as=ITS_STATUS),
    Rule("refuse-check",     BASELINING,     Baselined,  when.check_cannot_start, ATTRIBUTE, stops_as=Status.INVALID_REQUEST),
    Rule("attribute",        BASELINING,     Baselined,  to=ATTRIBUTE, note=do.note_baseline),
    Rule("give-up-baseline", (ABORT_BASELINE,), Tick,    when.due, ATTRIBUTE, do.note_survivors, Status.TIMEOUT, Effect.KILL),
    Rule("cancel-launch",    (ABORT_BASELINE, ATTRIBUTE), Cancelled, stops_as=Status.INTERRUPTED),
    Rule("withdraw",         (ATTRIBUTE,),   Passed,     when.stopped, PUBLISH),

    # The first launch
    Rule("brief",            (SNAPSHOT,),    Passed,     to=BRIEF, note=do.note_earlier_baseline),
    Rule("brief-checked",    (ATTRIBUTE,),   Passed,     to=BRIEF),
    Rule("launch",           (BRIEF,),       Passed,     to=LAUNCHING, note=do.begin_task),

    # While agy works
    Rule("start",            LISTENING,      Started),
    Rule("over-budget",      LIVE,           Activity,   when.passes_budget, TERMINATE, do.note_activity, Status.BUDGET_EXCEEDED),
    Rule("wake",             (LAUNCHING, IDLE_WARNED), Activity, to=STREAMING, note=do.note_streaming),
    Rule("stream",           (STREAMING,),   Activity,   to=STREAMING, note=do.note_streaming),
    Rule("answer",           LIVE,           Answered,   to=LINGER, note=do.note_result),
    Rule("exit",             LIVE,           Exited,     to=LINGER, note=do.note_exit),
    Rule("cancel",           LIVE,           Cancelled,  to=TERMINATE, stops_as=Status.INTERRUPTED),
    Rule("fail",             LIVE,           Failed,     to=TERMINATE, stops_as=ITS_STATUS),

    # What agy says about itself
    Rule("wrong-conversation", LIVE,         Identified, when.other_conversation, TERMINATE, do.note_conversation, Status.CONVERSATION_NOT_FOUND),
    Rule("late-wrong-conversation", DRAINING, Identified, when.other_conversation, note=do.note_stray_conversation),
    Rule("identify",         LISTENING,      Identified, note=do.note_conversation, effect=Effect.CLAIM_CONVERSATION),
    Rule("no-conversation",  LIVE,           Diagnosed,  when.conversation_missing, TERMINATE, stops_as=Status.CONVERSATION_NOT_FOUND),
    Rule("sign-in",          LIVE,           Diagnosed,  when.waiting_for_sign_in, TERMINATE, stops_as=Status.AUTH_REQUIRED),
    Rule("diagnose",         LISTENING,      Diagnosed,  note=do.note_diagnostic),

    # The timers of a turn
    Rule("hard-limit",       LIVE,           Tick,       when.past_hard_limit, TERMINATE, stops_as=Status.TIMEOUT),
    Rule("idle-warning",     (LAUNCHING, STREAMING), Tick, when.due, IDLE_WARNED),
    Rule("idle-limit",       (IDLE_WARNED,), Tick,       when.due, TERMINATE, stops_as=Status.IDLE_TIMEOUT),
    Rule("progress",         (STREAMING,),   Tick,       when.progress_due, note=do.note_reported, effect=Effect.REPORT_PROGRESS),

    # Draining the pipes, and ending the tree
    Rule("late-activity",    DRAINING,       Activity,   note=do.note_activity),
    Rule("late-answer",      DRAINING,       Answered,   when.first_result, note=do.note_result),
    Rule("extra-answer",     DRAINING,       Answered,   note=do.note_extra_result),
    Rule("late-exit",        DRAINING,       Exited,     note=do.note_exit),
    Rule("stop-lingering",   (LINGER,),      Cancelled,  to=TERMINATE, note=do.note_cancel),
    Rule("terminate",        (LINGER,),      Tick,       when.due, TERMINATE),
    Rule("kill",             (TERMINATE,),   Tick,       when.due, KILL),
    Rule("give-up-killing",  (KILL,),        Tick,       when.due, INSPECT, do.note_survivors),
    Rule("retry",            DRAINING,       Reaped,     when.retryable, RETRYING),
    Rule("inspect",          DRAINING,       Reaped,     to=INSPECT, note=do.note_reaped),

    # Gathering the evidence
    Rule("verify",           (INSPECT,),     Inspected,  when.worth_verifying, VERIFY, do.note_findings),
    Rule("skip-verify",      (INSPECT,),     Inspected,  when.owes_verification, PUBLISH, do.note_findings, Status.INTERRUPTED),
    Rule("repair-denial",    (INSPECT,),     Inspected,  when.denial_repairable, RETRYING, do.note_findings),
    Rule("repair-output",    (INSPECT,),     Inspected,  when.output_repairable, RETRYING, do.note_findings),
    Rule("publish",          (INSPECT,),     Inspected,  to=PUBLISH, note=do.note_findings),
    Rule("verify-limit",     (VERIFY,),      Tick,       when.due, ABORT_VERIFY),
    Rule("cancel-verify",    (VERIFY,),      Cancelled,  to=ABORT_VERIFY, stops_as=Status.INTERRUPTED),
    Rule("reinspect",        VERIFYING,      Verified,   to=REINSPECT, note=do.note_verification),
    Rule("give-up-verifying", (ABORT_VERIFY,), Tick,     when.due, REINSPECT, do.note_survivors, effect=Effect.KILL),
    Rule("repair",           (REINSPECT,),   Inspected,  when.check_repairable, RETRYING, do.note_later_findings),
    Rule("set-aside",        (REINSPECT,),   Inspected,  when.worth_controlling, SET_ASIDE, do.note_later_findings),
    Rule("skip-control",     (REINSPECT,),   Inspected,  when.owes_control, PUBLISH, do.note_later_findings, Status.INTERRUPTED),
    Rule("publish-verified", (REINSPECT,),   Inspected,  to=PUBLISH, note=do.note_later_findings),
    Rule("unchecked",        INSPECTING,     Tick,       when.due_with_guards_waiting, PUBLISH, do.note_no_findings, Status.ERROR),
    Rule("inspect-limit",    (INSPECT,),     Tick,       when.due, PUBLISH, do.note_no_findings),
    Rule("late-cancel",      (TERMINATE, KILL, ABORT_VERIFY, ABORT_CONTROL, *INSPECTING), Cancelled, note=do.note_cancel),
    Rule("late-failure",     (*DRAINING, *INSPECTING, *VERIFYING, *CONTROLLING), Failed, stops_as=ITS_STATUS),

    # The control run: the check without agy's changes to it. One that cannot be made has failed.
    Rule("control",          (SET_ASIDE,),   Passed,     to=CONTROL),
    Rule("cancel-set-aside", (SET_ASIDE,),   Cancelled,  to=PUBLISH, stops_as=Status.INTERRUPTED),
    Rule("set-aside-limit",  (SET_ASIDE,),   Tick,       when.due, PUBLISH, do.note_no_control),
    Rule("control-limit",    (CONTROL,),     Tick,       when.due, ABORT_CONTROL),
    Rule("cancel-control",   (CONTROL,),     Cancelled,  to=ABORT_CONTROL, stops_as=Status.INTERRUPTED),
    Rule("repair-altered",   CONTROLLING,    Controlled, when.alteration_repairable, RETRYING, do.note_control),
    Rule("publish-controlled", CONTROLLING,  Controlled, to=PUBLISH, note=do.note_control),
    Rule("give-up-control",  (ABORT_CONTROL,), Tick,     when.due, PUBLISH, do.note_lost_control, effect=Effect.KILL),

    # Between two turns
    Rule("pause-limit",      BETWEEN_TURNS,  Tick,       when.past_hard_limit, INSPECT, stops_as=Status.TIMEOUT),
    Rule("retrust",          (RETRYING,),    Tick,       when.due_for_repair, RETRUST),
    Rule("launch-repair",    (RETRUST,),     Passed,     to=LAUNCHING, note=do.begin_repair),
    Rule("relaunch",         (RETRYING,),    Tick,       when.due, LAUNCHING, do.begin_retry),
    Rule("cancel-pause",     BETWEEN_TURNS,  Cancelled,  to=INSPECT, stops_as=Status.INTERRUPTED),
    Rule("fail-pause",       BETWEEN_TURNS,  Failed,     to=INSPECT, stops_as=ITS_STATUS),

    # Handing over
    Rule("finish",           PUBLISHING,     Published,  when.states_the_verdict, DONE),
    Rule("publish-failure",  (PUBLISH,),     Failed,     to=SALVAGE, stops_as=ITS_STATUS),
    Rule("publish-limit",    (PUBLISH,),     Tick,       when.due, SALVAGE, stops_as=Status.ERROR),
    Rule("salvage-limit",    (SALVAGE,),     Tick,       when.due, DONE),
)
# fmt: on

_FROM_AGY = (Started, Identified, Activity, Diagnosed, Answered, Exited, Reaped)
_BEFORE_AGY = (*SETUP, *BASELINING, ATTRIBUTE)
_AFTER_THE_TREE = (*INSPECTING, *VERIFYING, *CONTROLLING, *PUBLISHING, *BETWEEN_TURNS)


def _all_but(*places: Place) -> tuple[Place, ...]:
    return tuple(place for place in PLACES if place not in (*places, DONE))


IGNORED = (
    Ignored(_BEFORE_AGY, _FROM_AGY, "agy has not been started"),
    Ignored(LIVE, (Reaped,), "an exit or a failure always comes first"),
    Ignored(_AFTER_THE_TREE, _FROM_AGY, "agy's tree is gone or given up on, and the turn's evidence is closed"),
    Ignored(
        _all_but(*SETUP, ATTRIBUTE, RETRUST, SET_ASIDE),
        (Passed,),
        "work that a cancel or a timer overtook starts nothing",
    ),
    Ignored(_all_but(*BASELINING), (Baselined,), "no first run of the check is awaited"),
    Ignored(_all_but(*INSPECTING), (Inspected,), "no comparison is awaited"),
    Ignored(_all_but(*VERIFYING), (Verified,), "no check is awaited"),
    Ignored(_all_but(*CONTROLLING), (Controlled,), "no control run is awaited"),
    Ignored(_all_but(*PUBLISHING), (Published,), "no handoff has been asked for"),
    Ignored(PUBLISHING, (Cancelled,), "the verdict is settled, and the run is about to end"),
    Ignored((SALVAGE,), (Failed,), "the run has failed already, and nothing is left to give up"),
    Ignored((DONE,), EVENTS, "nothing leaves `done`"),
)

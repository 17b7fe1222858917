"""What particular rules do, and exactly when."""

from dataclasses import replace

import pytest

from agy_fsm.machine import step as step_module
from agy_fsm.machine.effects import Effect
from agy_fsm.machine.events import (
    EVENTS,
    Activity,
    Answered,
    Baselined,
    Cancelled,
    Exited,
    Failed,
    Identified,
    Inspected,
    Published,
    Reaped,
    Tick,
    Verified,
)
from agy_fsm.machine.facts import Report, Sign, Usage
from agy_fsm.machine.findings import Findings
from agy_fsm.machine.places import PLACES, Stage, State
from agy_fsm.machine.rules import IGNORED, RULES, Ignored
from agy_fsm.machine.run import Evidence, Origin, Turn
from agy_fsm.machine.status import Status, judge
from agy_fsm.machine.step import begin
from agy_fsm.machine.table import Table
from agy_fsm.machine.terms import Limits

from .examples import (
    ANSWER,
    CANCEL,
    COMMAND,
    EMPTY_ERROR,
    EXIT,
    FAULT,
    GONE,
    PASSED,
    READ,
    TEXT,
    UNCHANGED,
    at_deadline,
    launched,
    probed,
    said,
    terms,
)
from .trace import Trace

MINUTE = 60_000


@pytest.fixture(autouse=True)
def machine_built_here(monkeypatch):
    """So that mutation testing reaches the code that otherwise runs only on import."""
    monkeypatch.setattr(step_module, "_TABLE", Table(PLACES, EVENTS, RULES, IGNORED))


def timeline(trace):
    """What the timers do from here on: after how long, by which rule, with which effects."""
    while trace.run.next_deadline is not None and len(trace.path()) < 30:
        assert trace.then(Tick(at=trace.run.next_deadline - 1)) is trace
        trace = at_deadline(trace)
        yield trace.now - trace.before.now, trace.taken.rule.name, *trace.taken.effects


def test_the_normal_path():
    trace = launched(verify="make").play(Identified("c"), TEXT, ANSWER, EXIT, GONE, UNCHANGED, Verified(0))
    trace = trace.play(UNCHANGED, Published(Status.SUCCESS, Report()))

    assert trace.run.turns == (Turn(Origin.TASK, 120 * MINUTE, conversation="c"),)
    assert begin(trace.run.terms).effects == (Effect.PREFLIGHT,)
    assert [(step.run.place, *step.taken.effects) for step in trace.path()[1:]] == [
        (Stage.TRUST, Effect.CHECK_TRUST),
        (Stage.HOST, Effect.CHECK_HOST),
        (Stage.SNAPSHOT, Effect.SNAPSHOT),
        (Stage.BASELINE, Effect.BASELINE),
        (Stage.ATTRIBUTE, Effect.ATTRIBUTE),
        (Stage.BRIEF, Effect.BRIEF),
        (State.LAUNCHING, Effect.LAUNCH),
        (State.LAUNCHING,),
        (State.LAUNCHING, Effect.CLAIM_CONVERSATION),
        (State.STREAMING,),
        (Stage.LINGER,),
        (Stage.LINGER,),
        (Stage.INSPECT, Effect.INSPECT),
        (Stage.VERIFY, Effect.VERIFY),
        (Stage.REINSPECT, Effect.REINSPECT),
        (Stage.PUBLISH, Effect.PUBLISH),
        (State.DONE,),
    ]


def test_the_timers_of_a_silent_agy_that_nothing_can_kill():
    assert list(timeline(launched().play(TEXT))) == [
        (MINUTE, "progress", Effect.REPORT_PROGRESS),
        (9 * MINUTE, "idle-warning", Effect.WARN_IDLE),
        (5 * MINUTE, "idle-limit", Effect.STOP_AGY),
        (4000, "kill", Effect.KILL),
        (4000, "give-up-killing", Effect.INSPECT),
        (5 * MINUTE, "inspect-limit", Effect.PUBLISH),
        (MINUTE, "publish-limit", Effect.SALVAGE),
        (5000, "salvage-limit"),
    ]


def test_the_timers_of_a_verification_that_hangs():
    trace = launched(verify="make").play(ANSWER, GONE, UNCHANGED)

    assert list(timeline(trace))[:2] == [
        (10 * MINUTE, "verify-limit", Effect.STOP_VERIFY),
        (4000, "give-up-verifying", Effect.KILL, Effect.REINSPECT),
    ]
    assert at_deadline(at_deadline(trace)).run.survivors is True


def test_a_first_check_that_runs_out_of_time_is_ended_and_agy_starts():
    trace = probed(Trace.start(terms(verify="make")), until=Stage.BASELINE)

    assert list(timeline(trace))[:2] == [
        (10 * MINUTE, "baseline-limit", Effect.STOP_VERIFY),
        (4000, "give-up-baseline", Effect.KILL, Effect.ATTRIBUTE),
    ]
    run = at_deadline(trace).play(Baselined(None), PASSED, PASSED).run
    assert (run.place, run.turn.budget) == (State.LAUNCHING, 120 * MINUTE)


def test_agy_has_five_seconds_to_exit_after_its_result():
    assert next(timeline(launched().play(ANSWER))) == (5000, "terminate", Effect.STOP_AGY)


def test_without_a_grace_only_the_hard_limit_ends_a_silence():
    trace = at_deadline(launched(limits=Limits(idle_grace=None)))

    assert next(timeline(trace)) == (110 * MINUTE + 30_000, "hard-limit", Effect.STOP_AGY)


def test_the_hard_limit_runs_during_the_pause_before_a_retry():
    trace = launched(limits=Limits(timeout=5000, wrapper_timeout=500)).play(EMPTY_ERROR, GONE)

    assert next(timeline(trace))[1:] == ("pause-limit", Effect.INSPECT)


def test_only_activity_renews_the_idle_deadline():
    warned = at_deadline(launched())

    assert warned.play(said(), Identified("c")).run.deadline == warned.run.deadline
    assert warned.play(Activity()).run.next_deadline == warned.now + 1 + 10 * MINUTE


def test_more_text_does_not_put_off_the_progress_report():
    first = launched().play(TEXT)

    assert first.play(TEXT).run.next_deadline == first.now + MINUTE


def test_the_machine_has_the_places_of_eight_states_and_no_way_round_the_table():
    assert list(step_module._TABLE._machine.states) == list(PLACES)
    assert len(State) == 8
    assert set(step_module._TABLE._machine.events) == {event.__name__ for event in EVENTS}


def test_an_ignored_event_changes_nothing():
    trace = Trace.start(terms())

    assert trace.play(ANSWER) is trace


def test_a_handoff_must_state_the_verdict():
    trace = launched().play(EXIT, GONE, UNCHANGED)

    assert trace.play(Published(Status.SUCCESS, Report())) is trace


def test_a_run_that_never_launched_has_nothing_to_inspect():
    assert Trace.start(terms()).play(FAULT).taken.effects == (Effect.PUBLISH,)


def test_a_comparison_that_runs_out_of_time_is_unknown():
    trace = at_deadline(launched().play(ANSWER, GONE))

    assert trace.run.findings == Findings(unknown_because="the comparison ran out of time", comparison_failed=True)


def test_the_retry_starts_afresh_with_what_is_left_of_the_budget():
    paused = at_deadline(launched().play(said(Sign.FATAL, Sign.UNPARSED), EMPTY_ERROR, Exited(1))).play(GONE)
    trace = at_deadline(paused)

    assert (paused.run.state, trace.now - paused.now) == (State.RETRYING, 1000)
    assert trace.run.turns[1:] == (Turn(Origin.RETRY, 120 * MINUTE - (trace.now - 5)),)
    assert (trace.run.evidence, trace.run.signalled, trace.run.retried) == (Evidence(), False, True)
    assert trace.play(EMPTY_ERROR, GONE).run.place is Stage.INSPECT


def test_a_late_relaunch_never_sends_zero_which_agy_takes_for_no_limit():
    paused = launched(limits=Limits(timeout=2000)).play(EMPTY_ERROR, GONE)

    assert paused.then(Tick(at=9000)).run.turn.budget == 1


@pytest.mark.parametrize(("timeout", "state"), [(1003, State.FINALIZING), (1004, State.RETRYING)])
def test_a_retry_needs_time_beyond_its_pause(timeout, state):
    assert launched(limits=Limits(timeout=timeout)).play(EMPTY_ERROR, GONE).run.state is state


@pytest.mark.parametrize(
    "events",
    [
        (TEXT, EMPTY_ERROR),
        (READ, EMPTY_ERROR),
        (Activity(usage=Usage(1)), EMPTY_ERROR),
        (EMPTY_ERROR, COMMAND),
        (EMPTY_ERROR, ANSWER),
        (EMPTY_ERROR, Answered("SUCCESS", structured="{}")),
        (EMPTY_ERROR, Answered("SUCCESS", usage=Usage(1))),
        (EMPTY_ERROR, Answered("SUCCESS", "Text.")),
        (TEXT, EMPTY_ERROR, EMPTY_ERROR),
        (replace(EMPTY_ERROR, usage=None),),
        (replace(EMPTY_ERROR, response="Text."),),
        (replace(EMPTY_ERROR, status="SUCCESS"),),
        (replace(EMPTY_ERROR, signs=(Sign.QUOTA,)),),
        (EMPTY_ERROR, said(Sign.REJECTED)),
        (EMPTY_ERROR, said(Sign.OVERSIZED)),
        (EMPTY_ERROR, Exited(2)),
        (EMPTY_ERROR, CANCEL),
        (EMPTY_ERROR, FAULT),
        (CANCEL, EMPTY_ERROR),
        (EXIT,),
    ],
)
def test_no_retry(events):
    assert launched().play(*events, GONE).run.place is Stage.INSPECT


@pytest.mark.parametrize(
    "events",
    [
        (Activity(), Activity(usage=Usage()), EMPTY_ERROR),
        (Exited(1), EMPTY_ERROR),
        (EMPTY_ERROR, EMPTY_ERROR),
        (said(Sign.FATAL, Sign.UNFINISHED, Sign.UNPARSED, Sign.MODE_DROPPED, Sign.PROMPT_TAKEN), EMPTY_ERROR),
    ],
)
def test_retry(events):
    assert launched().play(*events, GONE).run.state is State.RETRYING


def test_a_retry_needs_an_empty_tree():
    trace = launched().play(EMPTY_ERROR, Reaped(survivors=1))

    assert (trace.run.place, trace.run.survivors) == (Stage.INSPECT, True)


@pytest.mark.parametrize(
    ("conversation", "events", "cause"),
    [
        ("c", [Identified("c")], None),
        ("", [Identified("any")], None),
        ("c", [Identified("other")], Status.CONVERSATION_NOT_FOUND),
        ("c", [said(Sign.CONVERSATION_MISSING)], Status.CONVERSATION_NOT_FOUND),
        ("c", [said(Sign.FATAL)], None),
        ("", [said(Sign.CONVERSATION_MISSING)], None),
        ("", [said(Sign.SIGN_IN_PROMPT)], Status.AUTH_REQUIRED),
        ("", [TEXT, said(Sign.SIGN_IN_PROMPT)], None),
        ("", [said(Sign.OVERSIZED), said(Sign.SIGN_IN_PROMPT)], None),
        ("", [CANCEL, FAULT], Status.INTERRUPTED),
        ("", [Failed(Status.CONVERSATION_BUSY, "Busy.")], Status.CONVERSATION_BUSY),
    ],
)
def test_what_stops_agy_at_once(conversation, events, cause):
    run = launched(conversation=conversation).play(*events).run

    assert (run.cause or None, run.place is Stage.TERMINATE) == (cause, bool(cause))


def test_checks_that_hang_end_as_a_timeout():
    assert judge(at_deadline(Trace.start(terms()).play(PASSED)).run) is Status.TIMEOUT


def test_a_turn_that_failed_is_not_verified():
    trace = launched(verify="make", scope=("a",)).play(ANSWER, GONE, Inspected(Findings(1, out_of_scope=("b",))))

    assert (trace.run.place, judge(trace.run)) == (Stage.PUBLISH, Status.SCOPE_VIOLATED)


def test_a_cancel_while_the_check_is_being_ended_is_recorded():
    trace = at_deadline(launched(verify="make").play(ANSWER, GONE, UNCHANGED)).play(CANCEL)

    assert (trace.taken.rule.name, trace.run.place, trace.run.cancelled) == ("late-cancel", Stage.ABORT_VERIFY, True)


@pytest.mark.parametrize("before", [(), (EXIT,)])
def test_the_conversation_that_agy_strayed_into_is_known(before):
    run = launched(conversation="c").play(*before, Identified("other")).run

    assert (run.conversation, judge(run)) == ("other", Status.CONVERSATION_NOT_FOUND)


@pytest.mark.parametrize(
    ("events", "may_have_written"),
    [([READ, TEXT], False), ([COMMAND, READ], True), ([said(Sign.OVERSIZED)], True), ([said(Sign.FATAL)], False)],
)
def test_which_steps_may_have_written(events, may_have_written):
    assert launched().play(*events).run.evidence.may_have_written is may_have_written


def changed(digest, **findings):
    return Inspected(Findings(1, patch_sha256=digest, **findings))


def failed_round(trace, before_check, after_check=None):
    return trace.play(ANSWER, GONE, before_check, Verified(1), after_check or before_check)


def repair(paused):
    return at_deadline(paused).play(PASSED)


def repairing(repair=3, **options):
    return launched(verify="make", repair=repair, **options).play(Identified("c"))


def test_a_repair_goes_on_in_the_conversation_with_what_is_left_of_the_timeout():
    paused = failed_round(repairing().play(TEXT, COMMAND, said(Sign.QUESTION, Sign.FATAL)), changed("a"))
    trace = repair(paused)

    assert (paused.run.place, trace.before.now - paused.now) == (State.RETRYING, 1000)
    assert trace.run.turn == Turn(Origin.REPAIR, 120 * MINUTE - (trace.now - 7), resumes="c")
    assert (trace.run.conversation, trace.run.repairs, trace.run.retried) == ("c", 1, False)
    assert trace.run.evidence == Evidence(frozenset({Sign.QUESTION}), may_have_written=True)
    assert trace.play(Identified("c")).run.turns[0] == trace.run.turns[0]
    assert trace.play(Activity()).run.progress_due is None
    assert judge(trace.play(ANSWER, GONE, changed("b"), Verified(0), changed("b")).run) is Status.SUCCESS
    assert trace.play(Identified("other")).run.cause is Status.CONVERSATION_NOT_FOUND


def test_a_repair_that_is_not_trusted_never_begins():
    refusal = Failed(Status.WORKSPACE_UNTRUSTED, "A hook.")
    run = at_deadline(failed_round(repairing(), changed("a"))).play(refusal, changed("a")).run

    assert (run.place, run.repairs, judge(run)) == (Stage.PUBLISH, 0, Status.WORKSPACE_UNTRUSTED)


def test_repairs_end_at_their_limit():
    trace = failed_round(repairing(repair=2), changed("a"))
    for digest in "bc":
        trace = failed_round(repair(trace), changed(digest))

    assert (trace.run.place, trace.run.repairs, judge(trace.run)) == (Stage.PUBLISH, 2, Status.VERIFY_FAILED)


@pytest.mark.parametrize(
    ("findings", "place"),
    [
        (changed("after the check"), Stage.PUBLISH),
        (changed("before the check"), State.RETRYING),
        (Inspected(Findings(patch_sha256="after the check")), State.RETRYING),
    ],
)
def test_a_repair_that_changes_nothing_is_the_last_whatever_the_check_writes(findings, place):
    second = repair(failed_round(repairing(), changed("before the check"), changed("after the check")))

    assert failed_round(second, findings, changed("after another check")).run.place is place


@pytest.mark.parametrize(("error", "place"), [("at $.a", Stage.PUBLISH), ("at $.b", State.RETRYING)])
def test_a_structured_output_is_repaired_until_it_stops_changing(error, place):
    first = launched(json_schema="{}", repair=3).play(Identified("c"), ANSWER, GONE, changed("", schema_error="at $.a"))

    assert repair(first).play(ANSWER, GONE, changed("", schema_error=error)).run.place is place


@pytest.mark.parametrize(
    "trace",
    [
        lambda: failed_round(repairing(repair=0), UNCHANGED),
        lambda: failed_round(launched(verify="make", repair=1), UNCHANGED),
        lambda: failed_round(repairing(limits=Limits(timeout=1000)), UNCHANGED),
        lambda: failed_round(repairing(scope=("a",)), UNCHANGED, changed("a", out_of_scope=("b",))),
        lambda: repairing().play(ANSWER, Reaped(survivors=1), UNCHANGED, Verified(1), UNCHANGED),
        lambda: repairing().play(ANSWER, GONE, UNCHANGED, Verified(1), CANCEL, UNCHANGED),
        lambda: repairing().play(ANSWER, GONE, UNCHANGED, Verified(0), UNCHANGED),
    ],
)
def test_no_repair(trace):
    assert trace().run.place is Stage.PUBLISH


def test_the_budget_is_shared_by_all_turns_and_stops_agy_at_once():
    first = repairing(limits=Limits(max_tokens=25)).play(Activity(usage=Usage(15, 5)))
    second = repair(failed_round(first, changed("a"))).play(Activity(usage=Usage(5)))
    over = second.play(Activity(usage=Usage(0, 1)))

    assert second.run.place is State.STREAMING
    assert (over.taken.effects, over.run.spent, over.run.cause) == (
        (Effect.STOP_AGY,),
        Usage(20, 6),
        Status.BUDGET_EXCEEDED,
    )


def test_a_result_with_no_more_usage_than_the_steps_changes_nothing():
    assert launched().play(Activity(usage=Usage(9, 1, 7)), ANSWER).run.spent == Usage(9, 1, 7)


def test_a_table_with_a_gap_or_a_contradiction_cannot_be_built():
    with pytest.raises(ValueError, match="`cancelled` at verify must"):
        Table(PLACES, EVENTS, [rule for rule in RULES if rule.name != "cancel-verify"], IGNORED)
    with pytest.raises(ValueError, match="`cancelled` at streaming must"):
        Table(PLACES, EVENTS, RULES, [*IGNORED, Ignored((State.STREAMING,), (Cancelled,), "no reason")])

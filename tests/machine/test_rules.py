"""What particular rules do, and exactly when."""

from dataclasses import replace

import pytest
from agy_fsm.machine.states import Stage, State
from agy_fsm.machine.verdict import judge

from agy_fsm.machine import step as step_module
from agy_fsm.machine.effects import Command, Spawn
from agy_fsm.machine.events import (
    EVENTS,
    Activity,
    Answered,
    Exited,
    Failed,
    Identified,
    Inspected,
    Published,
    Reaped,
    Tick,
    Verified,
)
from agy_fsm.machine.facts import Findings, Report, Sign, Usage
from agy_fsm.machine.rules import RULES
from agy_fsm.machine.run import Evidence
from agy_fsm.machine.status import Status
from agy_fsm.machine.step import begin, table_digest
from agy_fsm.machine.terms import Limits

from .examples import (
    ANSWER,
    CANCEL,
    COMMAND,
    EMPTY_ERROR,
    EXIT,
    FAULT,
    GONE,
    LAUNCH,
    READ,
    TEXT,
    UNCHANGED,
    at_deadline,
    launched,
    said,
    terms,
)
from .trace import Trace

MINUTE = 60_000


@pytest.fixture(autouse=True)
def machine_built_here(monkeypatch):
    """So that mutation testing reaches the code that otherwise runs only on import."""
    monkeypatch.setattr(step_module, "_MACHINE", step_module._build())


def timeline(trace):
    """What the timers do from here on: after how long, by which rule, with which effects."""
    while trace.run.next_deadline is not None and len(trace.path()) < 30:
        assert trace.then(Tick(at=trace.run.next_deadline - 1)) is trace
        trace = at_deadline(trace)
        yield trace.now - trace.before.now, trace.taken.rule.name, *trace.taken.effects


def test_the_normal_path():
    trace = launched(verify="make").play(Identified("c"), TEXT, ANSWER, EXIT, GONE, UNCHANGED, Verified(0))
    trace = trace.play(Published(Status.SUCCESS, Report()))

    assert begin(trace.run.terms).effects == (Command.PREFLIGHT,)
    assert [(step.run.stage or step.run.state, *step.taken.effects) for step in trace.path()[1:]] == [
        (State.PROBE, Command.PROBE),
        (State.LAUNCHING, Spawn(trace.run.terms.posture, 120 * MINUTE)),
        (State.LAUNCHING,),
        (State.LAUNCHING, Command.CLAIM_CONVERSATION),
        (State.STREAMING,),
        (Stage.LINGER,),
        (Stage.LINGER,),
        (Stage.INSPECT, Command.INSPECT),
        (Stage.VERIFY, Command.VERIFY),
        (Stage.PUBLISH, Command.PUBLISH),
        (State.DONE,),
    ]


def test_the_timers_of_a_silent_agy_that_nothing_can_kill():
    assert list(timeline(launched().play(TEXT))) == [
        (MINUTE, "progress", Command.REPORT_PROGRESS),
        (9 * MINUTE, "idle-warning", Command.WARN_IDLE),
        (5 * MINUTE, "idle-limit", Command.TERMINATE),
        (4000, "kill", Command.KILL),
        (4000, "give-up-killing", Command.INSPECT),
        (5 * MINUTE, "inspect-limit", Command.PUBLISH),
        (MINUTE, "publish-limit"),
    ]


def test_the_timers_of_a_verification_that_hangs():
    trace = launched(verify="make").play(ANSWER, GONE, UNCHANGED)

    assert list(timeline(trace))[:2] == [
        (10 * MINUTE, "verify-limit", Command.TERMINATE),
        (4000, "give-up-verifying", Command.KILL, Command.PUBLISH),
    ]
    assert at_deadline(at_deadline(trace)).run.survivors is True


def test_agy_has_five_seconds_to_exit_after_its_result():
    assert next(timeline(launched().play(ANSWER))) == (5000, "terminate", Command.TERMINATE)


def test_without_a_grace_only_the_hard_limit_ends_a_silence():
    trace = at_deadline(launched(limits=Limits(idle_grace=None)))

    assert next(timeline(trace)) == (110 * MINUTE + 30_000, "hard-limit", Command.TERMINATE)


def test_the_hard_limit_runs_during_the_pause_before_a_retry():
    trace = launched(limits=Limits(timeout=5000, wrapper_timeout=500)).play(EMPTY_ERROR, GONE)

    assert next(timeline(trace))[1:] == ("hard-limit", Command.INSPECT)


def test_only_activity_renews_the_idle_deadline():
    warned = at_deadline(launched())

    assert warned.play(said(), Identified("c")).run.deadline == warned.run.deadline
    assert warned.play(Activity()).run.next_deadline == warned.now + 1 + 10 * MINUTE


def test_more_text_does_not_put_off_the_progress_report():
    first = launched().play(TEXT)

    assert first.play(TEXT).run.next_deadline == first.now + MINUTE


def test_the_machine_has_the_eight_states_and_no_way_round_the_table():
    assert list(step_module._MACHINE.states) == list(State)
    assert set(step_module._MACHINE.events) == {event.kind() for event in EVENTS}


def test_an_ignored_event_changes_nothing():
    trace = Trace.start(terms())

    assert trace.play(ANSWER) is trace


def test_a_handoff_must_state_the_verdict():
    trace = launched().play(EXIT, GONE, UNCHANGED)

    assert trace.play(Published(Status.SUCCESS, Report())) is trace


def test_a_run_that_never_launched_has_nothing_to_inspect():
    assert Trace.start(terms()).play(FAULT).taken.effects == (Command.PUBLISH,)


def test_a_comparison_that_runs_out_of_time_is_unknown():
    trace = at_deadline(launched().play(ANSWER, GONE))

    assert trace.run.findings == Findings(changed=None, unknown_because="the comparison ran out of time")


def test_the_retry_starts_afresh_with_what_is_left_of_the_budget():
    paused = at_deadline(launched().play(said(Sign.FATAL, Sign.UNPARSED), EMPTY_ERROR, Exited(1))).play(GONE)
    trace = at_deadline(paused)

    assert (paused.run.state, trace.now - paused.now) == (State.RETRYING, 1000)
    assert trace.taken.effects == (Spawn(trace.run.terms.posture, 120 * MINUTE - (trace.now - 2)),)
    assert (trace.run.evidence, trace.run.signalled, trace.run.launches) == (Evidence(), False, 2)
    assert trace.play(EMPTY_ERROR, GONE).run.stage is Stage.INSPECT


def test_a_late_relaunch_never_sends_zero_which_agy_takes_for_no_limit():
    paused = launched(limits=Limits(timeout=2000)).play(EMPTY_ERROR, GONE)

    assert paused.then(Tick(at=9000)).taken.effects[0].budget == 1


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
    assert launched().play(*events, GONE).run.stage is Stage.INSPECT


@pytest.mark.parametrize(
    "events",
    [
        (Activity(), Activity(usage=Usage()), EMPTY_ERROR),
        (Exited(1), EMPTY_ERROR),
        (EMPTY_ERROR, EMPTY_ERROR),
        (said(Sign.FATAL, Sign.UNFINISHED, Sign.UNPARSED, Sign.MODE_DROPPED), EMPTY_ERROR),
    ],
)
def test_retry(events):
    assert launched().play(*events, GONE).run.state is State.RETRYING


def test_a_retry_needs_an_empty_tree():
    trace = launched().play(EMPTY_ERROR, Reaped(survivors=1))

    assert (trace.run.stage, trace.run.survivors) == (Stage.INSPECT, True)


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

    assert (run.cause, run.stage) == (cause, cause and Stage.TERMINATE)


def test_checks_that_hang_end_as_a_timeout():
    assert judge(at_deadline(Trace.start(terms()).play(LAUNCH[0])).run) is Status.TIMEOUT


def test_a_turn_that_failed_is_not_verified():
    trace = launched(verify="make", scope=("a",)).play(ANSWER, GONE, Inspected(Findings(1, out_of_scope=("b",))))

    assert (trace.run.stage, judge(trace.run)) == (Stage.PUBLISH, Status.SCOPE_VIOLATED)


@pytest.mark.parametrize(
    "change",
    [
        {"name": "other"},
        {"places": (State.PROBE,)},
        {"event": Tick},
        {"guard": judge},
        {"action": RULES[1].action},
        {"target": State.DONE},
    ],
)
def test_the_digest_changes_with_any_part_of_a_rule(monkeypatch, change):
    before = table_digest()
    monkeypatch.setattr(step_module, "RULES", (RULES[0]._replace(**change), *RULES[1:]))

    assert table_digest() != before


def test_the_digest_changes_only_on_purpose():
    """With a new one, `audit` no longer replays the receipts of earlier releases."""
    assert table_digest() == "e77e286b"

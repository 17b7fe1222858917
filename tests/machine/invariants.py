"""What holds of every run. Each takes a trace at its latest transition; its docstring is on the auditors' page."""

import io

from agy_fsm.machine.states import State
from agy_fsm.machine.verdict import judge
from agy_fsm.records.audit import audit

from agy_fsm.machine.effects import Command, Spawn
from agy_fsm.machine.events import EVENTS, Tick
from agy_fsm.machine.rules import IGNORED, RULES
from agy_fsm.machine.status import Status

MOST_TICKS_TO_DONE = 10
_RULED = {(state, rule.event) for rule in RULES for state in rule.sources}
_IGNORED = {(state, event) for states, (events, _) in IGNORED.items() for state in states for event in events}
_UNACCOUNTED = {state: [e for e in EVENTS if ((state, e) in _RULED) == ((state, e) in _IGNORED)] for state in State}


def every_event_is_accounted_for(trace):
    """Every (state, event) pair has a rule or is listed as ignored, never both."""
    assert _UNACCOUNTED[trace.run.state] == []


def timers_reach_done(trace):
    """Timers alone reach `done` from anywhere."""
    for _ in range(MOST_TICKS_TO_DONE):
        if trace.run.state is State.DONE:
            return
        later = trace.then(Tick(at=max(trace.now, trace.run.next_deadline)))
        assert later is not trace, "a deadline that fires no rule would spin the loop"
        trace = later
    raise AssertionError("the timers go round in a circle")


def nothing_leaves_done(trace):
    """Nothing leaves `done`, and no timer runs in it."""
    assert trace.before.run.state is not State.DONE
    assert (trace.run.next_deadline is None) == (trace.run.state is State.DONE)


def launches_are_safe(trace):
    """No launch comes before the probes pass, before the last tree is gone, after a cancel, or after any work."""
    if _spawns(trace):
        before = trace.before.history.after_event(trace.event)
        assert before.checks_passed == 2
        assert not before.tree_alive
        assert not before.cancelled
        assert not before.worked


def launches_are_few_and_alike(trace):
    """There are at most two launches, with the same posture and one budget; a resume has only one."""
    terms = trace.run.terms
    assert trace.history.launches <= (1 if terms.conversation or terms.continue_latest else 2)
    for spawn in _spawns(trace):
        first = next(step for step in trace.path() if step.history.launches)
        assert spawn == Spawn(first.run.terms.posture, max(1, terms.limits.timeout - (trace.now - first.now)))


def success_has_evidence(trace):
    """No `SUCCESS` comes without a terminal result, a response and, if it was asked for, a passed verification."""
    if trace.history.handoffs and judge(trace.run) is Status.SUCCESS:
        assert trace.history.result == "SUCCESS"
        assert trace.history.responded
        assert trace.history.verified or not trace.run.terms.posture.verify


def idle_stops_are_announced(trace):
    """No idle stop comes without a warning first, in the same silence."""
    if trace.run.cause is Status.IDLE_TIMEOUT and trace.before.run.cause is None:
        assert trace.history.warned
        assert trace.run.terms.limits.idle_grace is not None


def verification_follows_inspection(trace):
    """`--verify` runs only after the comparison of an answered turn, and never after a cancel."""
    if Command.VERIFY in trace.taken.effects:
        assert trace.history.inspected
        assert trace.history.result == "SUCCESS"
        assert not trace.history.cancelled


def there_is_one_handoff(trace):
    """Exactly one handoff is written."""
    assert trace.history.handoffs in ((1,) if trace.run.state is State.DONE else (0, 1))


def the_receipt_replays(trace):
    """The receipt has one line for each transition, and its replay equals the live run."""
    receipt, transitions = b"".join(trace.receipt_pieces()), len(trace.path()) - 1
    assert receipt.partition(b"## Transitions\n\n")[2].count(b"\n") == transitions
    replayed = audit(io.BytesIO(receipt))
    assert (replayed.problem, replayed.run, replayed.last.number) == (None, trace.run, transitions)


def a_cut_receipt_replays(trace):
    """A receipt cut at any byte replays to an earlier point of the run."""
    *earlier, last = trace.receipt_pieces()
    whole = b"".join([*earlier, last])
    # The cuts before this line were tried at the transition before it.
    for cut in range(len(whole) - len(last) if trace.before.before else 1, len(whole)):
        replayed = audit(io.BytesIO(whole[:cut]))
        assert replayed.problem is None
        if replayed.header:
            assert replayed.run == (trace if cut == len(whole) - 1 else trace.before).run


OF_A_TRANSITION = (
    nothing_leaves_done,
    launches_are_safe,
    launches_are_few_and_alike,
    success_has_evidence,
    idle_stops_are_announced,
    verification_follows_inspection,
    there_is_one_handoff,
)
OF_A_CONFIGURATION = (every_event_is_accounted_for, timers_reach_done, the_receipt_replays)
OF_A_RECEIPT_LINE = (a_cut_receipt_replays,)


def _spawns(trace):
    return [effect for effect in trace.taken.effects if isinstance(effect, Spawn)]

"""The invariants, on generated runs with real times and arbitrary payloads."""

from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agy_fsm.machine import events as e
from agy_fsm.machine.facts import Report
from agy_fsm.machine.places import DRAINING, LIVE, SETUP, Stage, State
from agy_fsm.machine.status import judge

from . import invariants
from .examples import ANSWER, EMPTY_ERROR, GONE, STARTED, UNCHANGED, probed
from .strategies import EVENTS, MILLISECONDS, OF_KIND, TERMS
from .trace import Trace

CHECKED = (STARTED, e.Identified("c"), ANSWER, GONE, UNCHANGED)
# What would really come next. Events chosen blindly seldom get a run past its first failure.
LIKELY = {
    **dict.fromkeys((*SETUP, Stage.ATTRIBUTE, Stage.RETRUST, Stage.SET_ASIDE), (e.Passed,)),
    **dict.fromkeys((Stage.CONTROL, Stage.ABORT_CONTROL), (e.Controlled,)),
    **dict.fromkeys((Stage.BASELINE, Stage.ABORT_BASELINE), (e.Baselined,)),
    **dict.fromkeys(LIVE, (e.Answered, e.Activity, e.Identified, e.Diagnosed)),
    **dict.fromkeys(DRAINING, (e.Reaped, e.Exited, e.Answered, e.Activity)),
    **dict.fromkeys((Stage.VERIFY, Stage.ABORT_VERIFY), (e.Verified,)),
    **dict.fromkeys((Stage.INSPECT, Stage.REINSPECT), (e.Inspected,)),
}


class Runs(RuleBasedStateMachine):
    @initialize(
        terms=TERMS,
        opening=st.sampled_from([(STARTED,), (STARTED, EMPTY_ERROR), (STARTED, EMPTY_ERROR, GONE), CHECKED, ()]),
    )
    def begin(self, terms, opening):
        self.trace = self.checked = Trace.start(terms)
        if opening:
            self.trace = probed(self.trace, until=State.LAUNCHING)
        for event in opening:
            self.happen(event)

    @precondition(lambda self: self.trace.run.place in LIKELY)
    @rule(data=st.data())
    def a_likely_event(self, data):
        kinds = LIKELY[self.trace.run.place]
        self.happen(data.draw(st.one_of([OF_KIND[kind] for kind in kinds])))

    @rule(event=EVENTS, delay=st.just(0) | MILLISECONDS)
    def any_event(self, event, delay):
        self.happen(event, delay)

    @precondition(lambda self: self.trace.run.next_deadline is not None)
    @rule(early_by=st.sampled_from([0, 0, 1]))
    def a_deadline(self, early_by):
        self.happen(e.Tick(), max(0, self.trace.run.next_deadline - early_by - self.trace.now))

    @precondition(lambda self: self.trace.run.place is Stage.PUBLISH)
    @rule()
    def the_handoff(self):
        self.happen(e.Published(judge(self.trace.run), Report()))

    def happen(self, event, delay=1):
        self.trace = self.trace.then(replace(event, at=self.trace.now + delay))

    @invariant()
    def the_invariants_hold(self):
        for trace in self.trace.path()[len(self.checked.path()) :]:
            for check in (*invariants.OF_A_TRANSITION, *invariants.OF_A_CONFIGURATION, *invariants.OF_A_RECEIPT):
                check(trace)
        self.checked = self.trace

    def teardown(self):
        if getattr(self, "trace", None) and self.trace.before:
            for check in invariants.OF_A_RECEIPT_LINE:
                check(self.trace)


TestRuns = Runs.TestCase
TestRuns.settings = settings(max_examples=80, stateful_step_count=20)

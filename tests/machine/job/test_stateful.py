"""The invariants, on generated lives with up to three jobs, four paths and arbitrary text."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from agy_fsm.machine.job import events as e
from agy_fsm.machine.job.places import WORKING, JobPlace

from . import invariants
from .life import Life
from .walk import check

TEXT = st.text('a "\\\0é😀', max_size=8) | st.sampled_from(["`", "\n- 9", "\r", "\u2028", "\udcff", "** (land) `{}`"])
PATHS = st.lists(st.sampled_from(["a", "b", "d/c", "é `\udcff\n"]), unique=True, max_size=3).map(tuple)
JOB = st.just("1")
OUTCOMES = st.one_of(
    st.builds(e.Planned, JOB, TEXT, files=st.tuples(st.builds(e.Write, TEXT, TEXT, TEXT))),
    st.builds(e.Done, JOB, st.tuples(TEXT)),
    st.builds(e.Checked, JOB, st.sampled_from([0, 1, -9, None]), TEXT, TEXT),
    st.builds(e.Obstructed, JOB, TEXT, st.booleans()),
    st.builds(e.Orphaned, JOB),
)
at_work = precondition(lambda self: self.life.memory.place in WORKING)


class Jobs(RuleBasedStateMachine):
    @initialize(isolated=st.booleans(), paths=PATHS)
    def begin(self, isolated, paths):
        self.life = Life()
        self.happen(e.Worked("1", "1", isolated, paths))

    # `resume` refuses a job that is discarded, or in place and unfinished.
    @precondition(lambda self: len(self.life.memory.runs) < 3 and not self.life.memory.dropped)
    @rule(goes_on=st.booleans(), paths=PATHS)
    def a_run_ends(self, goes_on, paths):
        memory, run = self.life.memory, str(len(self.life.memory.runs) + 1)
        if memory.isolated or memory.place is not JobPlace.UNFINISHED:
            self.happen(
                e.Worked(self.life.jobs[-1] if goes_on or not memory.isolated else run, run, memory.isolated, paths)
            )

    @rule(data=st.data(), effects=st.integers(0, 3))
    def a_command(self, data, effects):
        job, paths = st.sampled_from(self.life.jobs), st.just(()) | PATHS
        applies = st.builds(e.Apply, job, paths, st.booleans(), st.just("") | TEXT)
        self.happen(data.draw(applies | st.builds(e.Undo, job, paths) | st.builds(e.Discard, job)))
        for _ in range(effects):
            if went_well := invariants.GOES_WELL.get(self.life.rule.effect):
                self.happen(went_well("1"))

    @at_work
    @rule(events=st.lists(OUTCOMES, min_size=1, max_size=4))
    def any_outcomes(self, events):
        for event in events:
            self.happen(event)

    def happen(self, event):
        before, self.life = self.life, self.life.then(event)
        if self.life is not before:
            check(self.life, (*invariants.OF_A_TRANSITION, *invariants.OF_A_CONFIGURATION))

    def teardown(self):
        if hasattr(self, "life"):
            check(self.life, invariants.OF_A_JOURNAL)


TestJobs = Jobs.TestCase
TestJobs.settings = settings(max_examples=40, stateful_step_count=20)

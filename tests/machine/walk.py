"""A visit to every configuration that the machine can reach, and a digest of all that it does on the way.

Time is abstracted to the order of the timers, usage to whether it is past the budget, and events to the few that are
listed here. Once the handoff has been asked for, no rule reads the evidence again, so it is abstracted to its verdict.
"""

import zlib
from collections import deque
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement, product

from agy_fsm.machine.check import showing_of
from agy_fsm.machine.effects import Effect
from agy_fsm.machine.events import (
    Activity,
    Answered,
    Baselined,
    Controlled,
    Exited,
    Identified,
    Inspected,
    Passed,
    Published,
    Reaped,
    Started,
    Tick,
    Verified,
)
from agy_fsm.machine.facts import Capability, Phase, Report, Sign, ToolStep, Usage
from agy_fsm.machine.findings import Findings
from agy_fsm.machine.places import Stage, State
from agy_fsm.machine.status import Status, judge, over_budget
from agy_fsm.machine.terms import Limits

from . import invariants
from .examples import (
    ANSWER,
    CANCEL,
    COMMAND,
    EMPTY_ANSWER,
    EMPTY_ERROR,
    EXIT,
    FAULT,
    GONE,
    TEXT,
    UNCHANGED,
    at_deadline,
    launched,
    said,
    terms,
)
from .trace import Trace

SETTLED = (Stage.PUBLISH, Stage.SALVAGE, State.DONE)
ESSENTIAL = (Passed(), Baselined(1), Identified("c"), ANSWER, GONE, UNCHANGED, Verified(0), CANCEL)
COMMON = (*ESSENTIAL, Started("subreaper"), Activity(), EMPTY_ERROR, EXIT, FAULT, Published(Status.RUNNING, Report()))
CHANGED = Inspected(Findings(changed=1, patch_sha256="a", changed_by_agy=("a",)))
VALID = Inspected(Findings(changed=0, structured_output_path="/s"))
BEFORE_AGY = (Passed(), Passed(mid_job=True), Baselined(0), Baselined(None), Baselined(127, "", "pytst"), CANCEL, FAULT)
VIEWED = Passed(can=frozenset(Capability))
TAMPERED = Inspected(Findings(changed=1, patch_sha256="b", check_changes=("test_a.py",)))
CHECKED = (Passed(), Baselined(1), ANSWER, GONE, TAMPERED, Verified(0), Controlled(0), Controlled(1))
# Each set of terms, with the events that matter under it.
WORLDS = {
    "plain": (terms(), (*COMMON, TEXT, EMPTY_ANSWER, Exited(1), Reaped(survivors=1), said(Sign.SIGN_IN_PROMPT))),
    "resumed": (
        terms("c", limits=Limits(idle_grace=None)),
        (*COMMON, Identified("other"), said(Sign.CONVERSATION_MISSING)),
    ),
    "verified": (terms(mode="plan", verify="make test"), (*ESSENTIAL, FAULT, COMMAND, CHANGED, Verified(1))),
    "structured": (
        terms(continue_latest=True, json_schema="{}", repair=1),
        (*COMMON, Answered("SUCCESS", structured="{}"), VALID),
    ),
    "repaired": (terms(verify="make test", repair=2), (*ESSENTIAL, EMPTY_ERROR, CHANGED, Verified(1))),
    "denied": (
        terms("c", verify="make test", no_baseline=True, repair=2),
        (Passed(), Identified("c"), said(Sign.DENIED), ANSWER, GONE, UNCHANGED, Verified(1), CANCEL),
    ),
    "altered": (terms("c", verify="make test", repair=1), (*CHECKED, Identified("c"), CANCEL)),
    "controlled": (
        terms(verify="make test"),
        (
            *CHECKED,
            Baselined(0),
            Passed(mid_job=True, check_passed_before=False),
            Verified(0, read_changes=False),
            FAULT,
        ),
    ),
    "lenient": (terms(verify="make test", may_alter_check=True), CHECKED),
    "isolated": (terms(isolate=True, verify="make test"), (*BEFORE_AGY, VIEWED)),
    "confined": (terms(confine=True, verify="make test", no_baseline=True), (*BEFORE_AGY, VIEWED)),
    "budgeted": (
        terms(verify="make test", repair=1, limits=Limits(max_tokens=50)),
        (*ESSENTIAL, EXIT, Activity(usage=Usage(51)), Verified(1)),
    ),
}


class Walk:
    def __init__(self):
        self.fired = {}  # a trace for each rule
        self.configurations = 0
        self._digest = 0

    @property
    def digest(self):
        return f"{self._digest:08x}"

    def through(self, world_terms, events):
        """Visits every configuration, and checks the invariants at each."""
        start = Trace.start(world_terms)
        numbers, pending = {configuration(start): 0}, deque([start])
        while pending:
            trace = pending.popleft()
            verdict = Published(judge(trace.run), Report(), at=trace.now)
            for choice, event in enumerate((*at(events, trace.now), *ticks(trace), verdict)):
                if (after := trace.then(event)) is trace:
                    continue
                self.fired.setdefault(after.taken.rule.name, after)
                for invariant in invariants.OF_A_TRANSITION:
                    invariant(after)
                if (key := configuration(after)) not in numbers:
                    numbers[key] = len(numbers)
                    pending.append(after)
                    for invariant in invariants.OF_A_CONFIGURATION:
                        invariant(after)
                    for invariant in invariants.OF_A_RECEIPT if after.run.state is State.DONE else ():
                        invariant(after)
                self._note(choice, numbers[key], verdict.status, *behaviour(after))
        self.configurations += len(numbers)
        return self

    def past_every_verdict(self):
        """Notes the verdict of evidence that the worlds leave out: each pair of signs, tool step and finding."""
        postures = ({}, {"mode": "plan"}, {"scope": ("a",)})
        heard = [[said(*pair)] for pair in combinations_with_replacement(Sign, 2)]
        heard += [[Activity(tool=ToolStep(1, "tool", phase))] for phase in Phase]
        for events, result in product(heard, (ANSWER, EMPTY_ANSWER, EMPTY_ERROR)):
            answered = launched().play(*events, result)
            self._note(*behaviour(answered.play(GONE)), judge(at_deadline(answered).run))
        fields = ("changed_by_agy", "out_of_scope", "stray_writes", "original_writes", "comparison_failed")
        for posture, changed, field in product(postures, (None, 1), fields):
            findings = Findings(changed, **{field: ("a",)})
            self._note(judge(launched(**posture).play(COMMAND, ANSWER, GONE, Inspected(findings)).run))
        return self

    def _note(self, *facts):
        self._digest = zlib.crc32(" ".join(map(str, facts)).encode(), self._digest)


def behaviour(trace):
    """What an onlooker sees of a transition. Effects go by their order, so that no name of ours is in it."""
    deadline = trace.run.next_deadline
    effects = [list(Effect).index(effect) for effect in trace.taken.effects]
    return trace.run.place, effects, deadline and deadline - trace.now, judge(trace.run), showing_of(trace.run)


@cache
def at(events, now):
    return [replace(event, at=now) for event in events]


def timers(run):
    return run.deadline, run.hard_deadline, run.progress_due


def ticks(trace):
    return [Tick(at=max(trace.now, time)) for time in (0, *timers(trace.run)) if time is not None]


def configuration(trace):
    run = trace.run
    if run.place in SETTLED:
        return run.place, run.cause, judge(run), showing_of(run), trace.account
    # In a stage with a timer only that runs; the others matter no more than whether time is left for another turn.
    alone = isinstance(run.place, Stage) and run.place is not Stage.RETRUST
    running = [] if alone else [(t, name) for name, t in enumerate(timers(run)) if t is not None]
    order = tuple(name for _, name in sorted(running))
    turns = (*(turn.origin for turn in run.turns[:-1]), replace(run.turn, budget=0))
    timeless = replace(run, deadline=None, first_launch_at=0, progress_due=None, spent=over_budget(run), turns=turns)
    return timeless, order, run.time_left(trace.now) > 0, trace.account

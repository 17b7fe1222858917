"""The invariants, on every configuration that the machine can reach.

Time is abstracted to the order of the timers, and events to the few that are listed here.
"""

from collections import deque
from dataclasses import replace
from functools import cache

from agy_fsm.machine.verdict import judge

from agy_fsm.machine.events import (
    Activity,
    Answered,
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
from agy_fsm.machine.facts import Findings, Report, Sign
from agy_fsm.machine.rules import RULES
from agy_fsm.machine.status import Status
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
    said,
    terms,
)
from .trace import Trace

COMMON = (
    *(Passed(), Started("subreaper"), Identified("c"), Activity(), ANSWER, EMPTY_ERROR, EXIT, GONE),
    *(UNCHANGED, Verified(0), CANCEL, FAULT, Published(Status.RUNNING, Report())),
)
# Each set of terms, with the further events that matter under it.
WORLDS = (
    (terms(), (TEXT, EMPTY_ANSWER, Exited(1), Reaped(survivors=1), said(Sign.SIGN_IN_PROMPT))),
    (terms("c", limits=Limits(idle_grace=None)), (Identified("other"), said(Sign.CONVERSATION_MISSING))),
    (terms(mode="plan", verify="make test"), (COMMAND, Inspected(Findings(changed=1)), Verified(1))),
    (
        terms(continue_latest=True, json_schema="{}"),
        (Answered("SUCCESS", structured="{}"), Inspected(Findings(changed=0, structured_output_path="/s"))),
    ),
)


def test_the_invariants_hold_everywhere_and_every_rule_can_fire():
    fired = {}
    configurations = sum(walk(Trace.start(world_terms), (*COMMON, *events), fired) for world_terms, events in WORLDS)

    assert set(fired) == {rule.name for rule in RULES}
    for trace in fired.values():
        for invariant in invariants.OF_A_RECEIPT_LINE:
            invariant(trace)
    print(f"{configurations} configurations")


def walk(start, events, fired):
    seen, pending = {configuration(start)}, deque([start])
    while pending:
        trace = pending.popleft()
        for event in (*at(events, trace.now), *ticks(trace), Published(judge(trace.run), Report(), at=trace.now)):
            if (after := trace.then(event)) is trace:
                continue
            fired.setdefault(after.taken.rule.name, after)
            for invariant in invariants.OF_A_TRANSITION:
                invariant(after)
            if (key := configuration(after)) not in seen:
                seen.add(key)
                pending.append(after)
                for invariant in invariants.OF_A_CONFIGURATION:
                    invariant(after)
    return len(seen)


@cache
def at(events, now):
    return [replace(event, at=now) for event in events]


def timers(run):
    return run.deadline, run.hard_deadline, run.progress_due


def ticks(trace):
    return [Tick(at=max(trace.now, time)) for time in (0, *timers(trace.run)) if time is not None]


def configuration(trace):
    run = trace.run
    # Once finalizing, only the stage's timer runs; the others matter no more than the budget for a retry does.
    running = [] if run.stage else [(time, name) for name, time in enumerate(timers(run)) if time is not None]
    order = tuple(name for _, name in sorted(running))
    timeless = replace(run, deadline=None, first_launch_at=0, progress_due=None)
    return timeless, order, run.budget_left(trace.now) > 0, trace.history

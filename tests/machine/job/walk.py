"""A visit to every configuration that a job can reach in a few small worlds, trying every event at each.

The landings are abstracted to which job's `apply` brought which piece, since no rule reads more of them.
"""

from collections import deque
from itertools import product

from agy_fsm.machine.job.events import (
    Adopted,
    Apply,
    Checked,
    Discard,
    Done,
    Obstructed,
    Orphaned,
    Planned,
    Transfer,
    Undo,
    Worked,
)
from agy_fsm.machine.job.places import WORKING
from agy_fsm.machine.job.rules import JOB_IGNORED

from . import invariants
from .life import Life


def commands(job, *selections, checks=("", "make test")):
    applies = (Apply(job, paths, check=check) for paths, check in product(selections, checks))
    return *applies, *(Undo(job, paths) for paths in selections), Discard(job)


# No rule reads the job of these.
OUTCOMES = (
    *(Planned("1", "record"), Done("1"), Checked("1", 0), Checked("1", 1)),
    *(Obstructed("1", "full"), Obstructed("1", "full", half_way=True), Orphaned("1")),
)
A, B = (Transfer("1", frozenset({("1", path)})) for path in "ab")
# Each world has its runs in the order of their ending, and the other events that may come.
WORLDS = {
    "in place": (
        [Worked("1", "1", False, ("a", "b")), Worked("1", "2", False, ("b",))],
        (
            *commands("1", (), ("a",), checks=["make test"]),
            Planned("1", "record", passed_over=("b",)),
            Adopted("1", (A,)),
        ),
    ),
    "in a copy": (
        [Worked("1", "1", True, ("a", "b"))],
        (*commands("1", (), ("a",)), Checked("1", None), Adopted("1", (A,), B)),
    ),
    "two jobs in one copy": (
        [Worked("1", "1", True, ("a",)), Worked("2", "2", True, ("a", "b"))],
        (*commands("1", (), checks=[""]), *commands("2", (), ("a",), checks=[""])),
    ),
    "runs without changes": (
        [Worked("1", "1", True), Worked("1", "2", True, ("a",)), Worked("3", "3", True)],
        (*commands("1", (), checks=[""]), *commands("3", (), checks=[""])),
    ),
}
# No guard is asked at these, so one try shows all.
UNRULED = {pair for places, events, _ in JOB_IGNORED for pair in product(places, events)}


class Walk:
    def __init__(self):
        self.fired, self.tried = {}, set()  # a life for each rule; each place, with each kind of event
        self.configurations = 0

    def through(self, runs, events):
        """Visits every configuration, and checks the invariants at each."""
        start = Life().then(runs[0])
        seen, pending = {configuration(start)}, deque([start])
        while pending:
            life = pending.popleft()
            for event in (*runs, *events, *OUTCOMES):
                pair = life.memory.place, type(event)
                if (pair in UNRULED and pair in self.tried) or not can_come(event, life, runs):
                    continue
                self.tried.add(pair)
                if (after := life.then(event)) is life:
                    continue
                self.fired.setdefault(after.rule.name, after)
                check(after, invariants.OF_A_TRANSITION)
                if (key := configuration(after)) not in seen:
                    seen.add(key)
                    pending.append(after)
                    check(after, invariants.OF_A_CONFIGURATION)
        self.configurations += len(seen)
        return self


def check(life, these):
    try:
        for invariant in these:
            invariant(life)
    except AssertionError as error:
        error.add_note(repr(life))
        raise


def can_come(event, life, runs):
    """Runs end once and in order, a command needs its job, and a store is adopted before anything else is done."""
    if (life.memory.place, type(event)) in UNRULED:
        return True
    if isinstance(event, Worked):
        return event.run == next((run.run for run in runs if run.run > life.memory.runs[-1][0]), None)
    if isinstance(event, Adopted):
        return life.before.before is None
    return event.job in life.jobs


def configuration(life):
    memory = life.memory
    brought = frozenset((landing.job, piece) for landing in memory.landings for piece in landing.pieces)
    halves = memory.half_applied, memory.half_undone
    at_work = (memory.command, memory.chosen, memory.plan, memory.rollback) if memory.place in WORKING else None
    oracle = life.oracle if at_work else life.oracle._replace(check_code=None, rolling_back=False)
    return memory.place, memory.runs, memory.pieces, memory.dropped, brought, halves, at_work, oracle

"""The invariants, on every configuration that a job can reach."""

from itertools import product

from agy_fsm.machine.job.events import JOB_EVENTS, Adopted
from agy_fsm.machine.job.places import JobPlace
from agy_fsm.machine.job.rules import JOB_RULES

from . import invariants
from .walk import WORLDS, Walk, check


def test_the_invariants_hold_everywhere_and_every_rule_can_fire():
    walk = Walk()
    for world in WORLDS.values():
        walk.through(*world)
    print(f"{walk.configurations} configurations")

    assert set(walk.fired) == {rule.name for rule in JOB_RULES}
    # No job is partly applied before it is adopted.
    assert set(product(JobPlace, JOB_EVENTS)) - walk.tried == {(JobPlace.PARTLY_APPLIED, Adopted)}
    for life in walk.fired.values():
        check(life, invariants.OF_A_JOURNAL)

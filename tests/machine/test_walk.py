"""The invariants, on every configuration that the machine can reach."""

from agy_fsm.machine.rules import DIGEST, RULES

from . import invariants
from .walk import WORLDS, Walk


def test_the_invariants_hold_everywhere_and_every_rule_can_fire():
    walk = Walk()
    for world in WORLDS.values():
        walk.through(*world)
    print(f"{walk.configurations} configurations")

    assert set(walk.fired) == {rule.name for rule in RULES}
    for trace in walk.fired.values():
        for invariant in invariants.OF_A_RECEIPT_LINE:
            invariant(trace)
    # With a new digest, `audit` no longer replays the receipts of earlier releases.
    assert walk.past_every_verdict().digest == DIGEST, "the behaviour has changed; set DIGEST if that is meant"

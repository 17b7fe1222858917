"""The walk can fail: each fault planted in the job's table is caught by the invariant that is meant to."""

from dataclasses import replace
from itertools import count

import pytest

from agy_fsm.machine.job import actions, guards
from agy_fsm.machine.job import step as step_module
from agy_fsm.machine.job.events import JOB_EVENTS, Apply
from agy_fsm.machine.job.places import JobPlace
from agy_fsm.machine.job.rules import JOB_IGNORED, JOB_RULES, REST, JobEffect
from agy_fsm.machine.table import Ignored, Table

from . import invariants
from .life import Life
from .walk import WORLDS, Walk, check

COPY, TWO_JOBS = "in a copy", "two jobs in one copy"
NUMBERS = count()


def begin_with_all_paths(memory, event):
    return actions.begin(memory, replace(event, paths=()))


def only_for_paths(memory, event):
    return bool(event.paths) and guards.covers_the_unfinished(memory, event)


def with_a_clock(memory, event):
    return actions.note_plan(memory, replace(event, record=str(next(NUMBERS))))


FAULTS = [
    (COPY, "apply", {"effect": JobEffect.WRITE}, "writes_are_planned"),
    (COPY, "apply", {"note": begin_with_all_paths}, "commands_keep_to_their_files"),
    (TWO_JOBS, "discard-again", {"guard": None}, "one_command_at_a_time"),
    (COPY, "check", {"guard": lambda *_: False}, "nothing_lands_unchecked"),
    (COPY, "pass", {"guard": None}, "nothing_lands_unchecked"),
    (TWO_JOBS, "discard", {"guard": None}, "discard_takes_nothing_wanted"),
    (COPY, "refuse", {"guard": None}, "job_state_is_true"),
    (COPY, "die-early", {"guard": None}, "job_state_is_true"),
    (COPY, "land", {"to": JobPlace.APPLIED}, "job_state_is_true"),
    (COPY, "rolled-back", {"guard": None}, "job_state_is_true"),
    (COPY, "die", {"guard": lambda *_: False}, "a_death_is_noticed"),
    (COPY, "apply-again", {"guard": only_for_paths}, "next_finishes"),
    (COPY, "undo", {"guard": lambda *_: False}, "undo_takes_it_out"),
]


def plant(monkeypatch, rule_name, **change):
    rules = [rule._replace(**change) if rule.name == rule_name else rule for rule in JOB_RULES]
    ignored = [*JOB_IGNORED, Ignored((REST,), JOB_EVENTS, "")]
    monkeypatch.setattr(step_module, "_TABLE", Table([*JobPlace, REST], JOB_EVENTS, rules, ignored))


@pytest.mark.parametrize(("world", "name", "change", "invariant"), FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, world, name, change, invariant):
    plant(monkeypatch, name, **change)

    with pytest.raises(AssertionError) as caught:
        Walk().through(*WORLDS[world])

    assert caught.traceback[-1].name == invariant


def test_a_rule_that_is_not_pure_does_not_replay(monkeypatch):
    plant(monkeypatch, "write", note=with_a_clock)

    with pytest.raises(AssertionError):
        check(invariants.carried_out(Life().then(WORLDS[COPY][0][0]), Apply("1")), invariants.OF_A_JOURNAL)


def test_each_invariant_of_the_walk_has_a_fault():
    walked = (*invariants.OF_A_TRANSITION, *invariants.OF_A_CONFIGURATION)

    assert {fault[-1] for fault in FAULTS} == {invariant.__name__ for invariant in walked}

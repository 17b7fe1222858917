"""The walk can fail: each fault planted in the table is caught by the invariant that is meant to."""

from dataclasses import replace

import pytest
from agy_fsm.machine.states import State

from agy_fsm.machine import actions, guards
from agy_fsm.machine import step as step_module
from agy_fsm.machine.effects import Command
from agy_fsm.machine.rules import RULES

from .test_walk import COMMON, WORLDS, walk
from .trace import Trace


def retry_despite(**forgotten):
    return {"guard": lambda run, event: guards.retryable(replace(run, **forgotten), event)}


def retry_despite_work(run, event):
    return guards.retryable(replace(run, evidence=replace(run.evidence, worked=False)), event)


def invent_a_response(run, event):
    return actions.await_exit(run, replace(event, response="Invented."))


FAULTS = [
    ("retry", retry_despite(cancelled=False), "launches_are_safe"),
    ("retry", {"guard": retry_despite_work}, "launches_are_safe"),
    ("retry", retry_despite(launches=1), "launches_are_few_and_alike"),
    ("answer", {"action": invent_a_response}, "success_has_evidence"),
    ("idle-warning", {"action": actions.stop_as_idle, "target": State.FINALIZING}, "idle_stops_are_announced"),
    ("kill", {"action": actions.terminate}, "timers_reach_done"),
    ("finish", {"action": lambda *given: (actions.finish(*given)[0], (Command.PUBLISH,))}, "there_is_one_handoff"),
    ("publish", {"action": actions.verify}, "verification_follows_inspection"),
]


@pytest.mark.parametrize(("name", "change", "invariant"), FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, name, change, invariant):
    monkeypatch.setattr(
        step_module, "RULES", [rule._replace(**change) if rule.name == name else rule for rule in RULES]
    )
    monkeypatch.setattr(step_module, "_MACHINE", step_module._build())
    terms, events = WORLDS[0]

    with pytest.raises(AssertionError) as caught:
        walk(Trace.start(terms), (*COMMON, *events), {})

    assert caught.traceback[-1].name == invariant

"""The walk can fail: each fault planted in the table is caught by the invariant that is meant to, or by the digest."""

from dataclasses import replace

import pytest

from agy_fsm.machine import actions, guards
from agy_fsm.machine import step as step_module
from agy_fsm.machine.effects import Effect
from agy_fsm.machine.events import EVENTS, Controlled
from agy_fsm.machine.places import PLACES, Stage, State
from agy_fsm.machine.rules import IGNORED, RULES
from agy_fsm.machine.status import Status
from agy_fsm.machine.table import Table

from .examples import terms
from .walk import ESSENTIAL, WORLDS, Walk


def despite(guard, **forgotten):
    return {"guard": lambda run, event: guard(replace(run, **forgotten), event)}


def retry_despite_work(run, event):
    return guards.retryable(replace(run, evidence=replace(run.evidence, worked=False)), event)


def on_the_first_turn(guard):
    return {"guard": lambda run, event: guard(replace(run, turns=run.turns[-1:], stalled=False), event)}


def repair_denials_for_ever(run, event):
    return guards.denial_repairable(replace(run, turns=run.turns[-1:]), event)


def repair_for_ever(run, event):
    return guards.check_repairable(replace(run, turns=run.turns[:1], stalled=False), event)


def invent_a_response(run, event):
    return actions.note_result(run, replace(event, response="Invented."))


def passed_before_regardless(run, event):
    return replace(run, check=replace(run.check, passed_before=True))


def pass_regardless(run, event):
    return actions.note_control(run, Controlled(0))


NEVER = {"guard": lambda *_: False}
FAULTS = [
    ("plain", "retry", despite(guards.retryable, cancelled=False), "launches_are_safe"),
    ("plain", "retry", {"guard": retry_despite_work}, "launches_are_safe"),
    ("plain", "retry", on_the_first_turn(guards.retryable), "launches_are_few_and_alike"),
    ("plain", "answer", {"note": invent_a_response}, "success_has_evidence"),
    ("plain", "idle-warning", {"to": Stage.TERMINATE, "stops_as": Status.IDLE_TIMEOUT}, "idle_stops_are_announced"),
    ("plain", "kill", {"to": Stage.TERMINATE}, "timers_reach_done"),
    ("plain", "finish", {"effect": Effect.PUBLISH}, "there_is_one_handoff"),
    ("verified", "verify", {"guard": guards.owes_verification}, "verification_follows_inspection"),
    ("plain", "start", {"note": lambda run, _: replace(run, place=State.STREAMING)}, "rules_go_where_they_say"),
    ("plain", "late-exit", {"note": lambda run, _: replace(run, cause=Status.ERROR)}, "the_first_cause_stands"),
    ("repaired", "repair", {"guard": repair_for_ever}, "repairs_are_asked_for"),
    ("repaired", "repair", despite(guards.check_repairable, verified=False), "repairs_are_asked_for"),
    ("repaired", "repair", despite(guards.check_repairable, cancelled=False), "launches_are_safe"),
    ("repaired", "reinspect", {"to": Stage.PUBLISH}, "success_has_evidence"),
    ("repaired", "retrust", {"to": State.LAUNCHING, "note": actions.begin_repair}, "repairs_are_asked_for"),
    ("plain", "clear", {"to": Stage.HOST}, "launches_are_safe"),
    ("confined", "unconfinable", NEVER, "isolation_is_as_asked"),
    ("isolated", "redirect", NEVER, "isolation_is_as_asked"),
    ("isolated", "copy", NEVER, "isolation_is_as_asked"),
    ("verified", "view", NEVER, "isolation_is_as_asked"),
    ("isolated", "baseline", NEVER, "the_check_runs_first"),
    ("confined", "baseline", {"guard": lambda *_: True}, "the_check_runs_first"),
    ("isolated", "refuse-check", NEVER, "the_check_runs_first"),
    ("isolated", "attribute", {"to": Stage.BRIEF}, "the_check_runs_first"),
    ("isolated", "give-up-baseline", {"stops_as": None}, "the_check_runs_first"),
    ("isolated", "cancel-launch", {"stops_as": None}, "launches_are_safe"),
    ("controlled", "attribute", {"note": passed_before_regardless}, "no_pass_rests_on_an_altered_check"),
    ("controlled", "brief", {"note": passed_before_regardless}, "no_pass_rests_on_an_altered_check"),
    ("controlled", "publish-controlled", {"note": pass_regardless}, "no_pass_rests_on_an_altered_check"),
    ("lenient", "set-aside-limit", {"note": None}, "no_pass_rests_on_an_altered_check"),
    ("lenient", "set-aside", {"to": Stage.PUBLISH}, "no_pass_rests_on_an_altered_check"),
    ("altered", "set-aside", {"to": Stage.CONTROL}, "control_runs_are_few"),
    ("altered", "set-aside", {"guard": guards.owes_control}, "control_runs_are_few"),
    ("altered", "repair-altered", {"guard": lambda *_: True}, "repairs_are_asked_for"),
    ("denied", "repair-denial", {"guard": repair_denials_for_ever}, "repairs_are_asked_for"),
    ("budgeted", "over-budget", NEVER, "the_budget_holds"),
]


def plant(monkeypatch, rule_name, **change):
    rules = [rule._replace(**change) if rule.name == rule_name else rule for rule in RULES]
    monkeypatch.setattr(step_module, "_TABLE", Table(PLACES, EVENTS, rules, IGNORED))


def small_digest():
    return Walk().through(terms("c"), ESSENTIAL).digest


@pytest.mark.parametrize(("world", "name", "change", "invariant"), FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, world, name, change, invariant):
    plant(monkeypatch, name, **change)

    with pytest.raises(AssertionError) as caught:
        Walk().through(*WORLDS[world])

    assert caught.traceback[-1].name == invariant


def test_the_digest_follows_behaviour_and_not_names(monkeypatch):
    def renamed_note(run, event):
        return actions.note_result(run, event)

    def quiet_change(run, event):
        return actions.note_result(run, replace(event, response=""))

    before = small_digest()
    plant(monkeypatch, "answer", name="reply", note=renamed_note)
    assert small_digest() == before
    plant(monkeypatch, "answer", note=quiet_change)
    assert small_digest() != before

"""From evidence to a status and its warnings."""

from dataclasses import replace
from importlib.util import find_spec, module_from_spec

import pytest

from agy_fsm.machine.events import Activity, Answered, Exited, Identified, Inspected, Reaped, Tick, Verified
from agy_fsm.machine.facts import Phase, Sign, ToolStep, Usage
from agy_fsm.machine.findings import Findings
from agy_fsm.machine.status import VERDICTS, Status, judge
from agy_fsm.machine.terms import Limits
from agy_fsm.machine.warnings import Warn

from .examples import (
    ANSWER,
    CANCEL,
    COMMAND,
    EMPTY_ANSWER,
    EXIT,
    FAULT,
    GONE,
    READ,
    TEXT,
    UNCHANGED,
    at_deadline,
    launched,
    said,
)

DEADLINE = object()
ERROR = Answered("ERROR", usage=Usage(1))
REFUSED = Activity(tool=ToolStep(1, "run_command", Phase.SOFT_DENIED))
VETOED = Activity(tool=ToolStep(1, "run_command", Phase.VETOED))
PLAN, SCOPED, EDITS = {"mode": "plan"}, {"scope": ("src",)}, {"mode": "accept-edits"}
VERIFIED, SCHEMA, RESUMED = {"verify": "make"}, {"json_schema": "{}"}, {"conversation": "c"}
BUDGET, WAITING = {"limits": Limits(max_tokens=10)}, said(Sign.WAITING)


def found(changed=0, **findings):
    return GONE, Inspected(Findings(changed, **findings))


def ended(options, events):
    trace = launched(**options)
    for event in events:
        trace = at_deadline(trace) if event is DEADLINE else trace.play(event)
    return trace.play(GONE, UNCHANGED).run


@pytest.mark.parametrize(
    ("status", "options", "events"),
    [
        ("SUCCESS", {}, [ANSWER, EXIT]),
        ("SUCCESS", {}, [EXIT, ANSWER]),
        ("SUCCESS", {}, [ANSWER, ERROR]),
        ("SUCCESS", {}, [ANSWER, CANCEL, said(Sign.INTERRUPTED, Sign.FATAL), Exited(1)]),
        ("SUCCESS", {}, [TEXT, said(Sign.QUOTA, Sign.SIGNED_OUT, Sign.SIGN_IN_PROMPT, Sign.SANDBOXED), ANSWER]),
        ("SUCCESS", {}, [said(Sign.CONVERSATION_MISSING), ANSWER]),
        ("SUCCESS", {}, [REFUSED, TEXT, ANSWER]),
        ("SUCCESS", {}, [VETOED, ANSWER]),
        ("SUCCESS", {}, [COMMAND, ANSWER, *found(1, stray_writes=("/x",))]),
        ("SUCCESS", PLAN, [READ, ANSWER, *found(1)]),
        ("SUCCESS", PLAN, [COMMAND, ANSWER]),
        ("SUCCESS", SCOPED, [COMMAND, ANSWER, *found(1)]),
        ("SUCCESS", SCHEMA, [EMPTY_ANSWER, *found(structured_output_path="/s")]),
        ("SUCCESS", VERIFIED, [ANSWER, *found(), Verified(0)]),
        ("SUCCESS", VERIFIED | SCOPED, [ANSWER, *found(1), Verified(0)]),
        ("SUCCESS", {}, [COMMAND, ANSWER, *found(1, changed_by_agy=("a",))]),
        ("SUCCESS", {}, [COMMAND, ANSWER, GONE, DEADLINE]),
        ("SUCCESS", PLAN, [READ, ANSWER, GONE, DEADLINE]),
        ("SUCCESS", PLAN, [COMMAND, ANSWER, *found(None)]),
        ("SUCCESS", VERIFIED, [ANSWER, *found(), DEADLINE, Verified(0)]),
        ("SUCCESS", BUDGET, [Activity(usage=Usage(9, 1, 99)), ANSWER]),
        ("SUCCESS", BUDGET | RESUMED, [replace(ANSWER, usage=Usage(99))]),
        ("SUCCESS", {}, [WAITING, ANSWER, EXIT, DEADLINE]),
        ("SUCCESS", {}, [WAITING, ANSWER]),
        ("SUCCESS", {}, [WAITING, COMMAND, ANSWER, DEADLINE]),
        ("SUCCESS", {}, [ANSWER, said(Sign.EXPIRED)]),
        ("HOST_SANDBOX_BLOCKED", {}, [said(Sign.SANDBOXED), Exited(1)]),
        ("AUTH_REQUIRED", {}, [said(Sign.SIGNED_OUT), ERROR]),
        ("AUTH_REQUIRED", {}, [TEXT, said(Sign.SIGN_IN_PROMPT), EXIT]),
        ("AUTH_REQUIRED", {}, [ERROR, said(Sign.KEY_MISSING)]),
        ("AUTH_REQUIRED", {}, [ERROR, said(Sign.KEY_REJECTED)]),
        ("AUTH_REQUIRED", {}, [ERROR, said(Sign.ACCOUNT_REFUSED)]),
        ("BUDGET_EXCEEDED", BUDGET, [Activity(usage=Usage(6)), Activity(usage=Usage(0, 5))]),
        ("BUDGET_EXCEEDED", BUDGET, [EXIT, Activity(usage=Usage(11)), ANSWER]),
        ("BUDGET_EXCEEDED", BUDGET, [replace(ANSWER, usage=Usage(11))]),
        ("TIMEOUT", {}, [replace(ERROR, signs=(Sign.INTERRUPTED,)), said(Sign.EXPIRED)]),
        ("INCOMPLETE", {}, [ANSWER, WAITING, DEADLINE]),
        ("INCOMPLETE", {}, [COMMAND, WAITING, TEXT, VETOED, ANSWER, DEADLINE]),
        ("ERROR", PLAN, [COMMAND, ANSWER, GONE, DEADLINE]),
        ("ERROR", SCHEMA, [ANSWER, GONE, DEADLINE]),
        ("ERROR", VERIFIED, [ANSWER, GONE, DEADLINE]),
        ("ERROR", VERIFIED, [ANSWER, *found(), Verified(0), DEADLINE]),
        ("ERROR", {}, [ANSWER, *found(), DEADLINE]),
        ("ERROR", {}, [ANSWER, *found(), FAULT]),
        ("CONVERSATION_NOT_FOUND", RESUMED, [EXIT, Identified("other"), ANSWER]),
        ("INTERRUPTED", {}, [CANCEL, ANSWER]),
        ("INTERRUPTED", VERIFIED, [ANSWER, CANCEL]),
        ("INTERRUPTED", VERIFIED, [ANSWER, GONE, CANCEL]),
        ("INTERRUPTED", VERIFIED, [ANSWER, *found(), CANCEL, Verified(0)]),
        ("INTERRUPTED", VERIFIED | SCOPED, [ANSWER, CANCEL]),
        ("READ_ONLY_VIOLATED", PLAN, [COMMAND, ANSWER, *found(1, changed_by_agy=("a",))]),
        ("READ_ONLY_VIOLATED", PLAN, [ANSWER, *found(None, stray_writes=("/x",))]),
        ("SCOPE_VIOLATED", SCOPED, [ANSWER, *found(1, out_of_scope=("b",))]),
        ("SCOPE_VIOLATED", SCOPED, [ANSWER, *found(stray_writes=("/x",))]),
        ("SCOPE_VIOLATED", {"isolate": True}, [ANSWER, *found(original_writes=("a",))]),
        ("QUOTA_EXHAUSTED", {}, [replace(ERROR, signs=(Sign.QUOTA, Sign.PRINT_TIMEOUT))]),
        ("QUOTA_EXHAUSTED", {}, [EMPTY_ANSWER, said(Sign.QUOTA)]),
        ("QUOTA_EXHAUSTED", {}, [ANSWER, said(Sign.QUOTA, Sign.FATAL)]),
        ("HEADLESS_PERMISSION_BLOCKED", {}, [ANSWER, said(Sign.DENIED)]),
        ("HEADLESS_PERMISSION_BLOCKED", {}, [TEXT, REFUSED, READ, Activity("\n"), ANSWER]),
        ("TIMEOUT", {}, [ANSWER, said(Sign.PRINT_TIMEOUT)]),
        ("TIMEOUT", {}, [ANSWER, DEADLINE, said(Sign.PRINT_TIMEOUT)]),
        ("TIMEOUT", {}, [Tick(at=10**8), replace(ERROR, signs=(Sign.INTERRUPTED,)), Exited(1)]),
        ("IDLE_TIMEOUT", {}, [DEADLINE, DEADLINE, ANSWER]),
        ("INCOMPLETE", {}, [ANSWER, said(Sign.WORK_KILLED)]),
        ("INCOMPLETE", {}, [ERROR, said(Sign.INTERRUPTED)]),
        ("NO_TERMINAL_RESULT", {}, [TEXT, EXIT]),
        ("ERROR", {}, [replace(ANSWER, status="WAITING")]),
        ("ERROR", {}, [ANSWER, Exited(3)]),
        ("ERROR", {}, [replace(ANSWER, signs=(Sign.UNFINISHED,))]),
        ("ERROR", {}, [FAULT, said(Sign.WORK_KILLED)]),
        ("ERROR", {}, [ANSWER, FAULT]),
        ("ERROR", SCOPED, [ANSWER, *found(None)]),
        ("ERROR", VERIFIED, [ERROR, CANCEL]),
        ("ERROR", VERIFIED, [ANSWER, *found(), FAULT, CANCEL, Verified(0)]),
        ("NO_FINAL_RESPONSE", {}, [TEXT, EMPTY_ANSWER]),
        ("NO_FINAL_RESPONSE", {}, [EMPTY_ANSWER, ANSWER]),
        ("SCHEMA_MISMATCH", SCHEMA, [ANSWER]),
        ("VERIFY_FAILED", VERIFIED, [ANSWER, *found(), Verified(1)]),
        ("VERIFY_FAILED", VERIFIED, [ANSWER, *found(), DEADLINE, CANCEL, Verified(None)]),
    ],
)
def test_status(status, options, events):
    assert judge(ended(options, events)) == status


@pytest.mark.parametrize(
    ("warnings", "options", "events"),
    [
        ([], {}, [ANSWER, EXIT]),
        ([], {}, [REFUSED, ANSWER]),
        ([], {}, [said(Sign.FATAL), ERROR]),
        ([], {}, [CANCEL]),
        ([], {}, [ANSWER, EXIT, DEADLINE]),
        ([], {}, [ANSWER, *found(1)]),
        ([], EDITS, [ANSWER, *found(1)]),
        ([], EDITS, [ERROR]),
        ([], PLAN, [ANSWER]),
        ([], PLAN, [COMMAND, ANSWER, *found(1)]),
        (["tool_denied"], {}, [VETOED, ANSWER]),
        (["tool_denied"], {}, [REFUSED, TEXT, ANSWER]),
        (["unparsed_lines", "oversized_line"], {}, [said(Sign.UNPARSED), said(Sign.OVERSIZED), ANSWER]),
        (["mode_dropped"], {}, [said(Sign.MODE_DROPPED), ANSWER]),
        (["agy_reported_errors"], {}, [said(Sign.FATAL), ANSWER]),
        (["forced_exit"], {}, [ANSWER, DEADLINE, Exited(-9)]),
        (["survivors"], {}, [ANSWER, Reaped(survivors=2)]),
        (["forced_exit", "survivors"], {}, [ANSWER, DEADLINE, DEADLINE, DEADLINE]),
        (["changes_unknown"], EDITS, [ANSWER, *found(None)]),
        (["no_changes"], EDITS, [ANSWER]),
        (["changed_by_others"], PLAN, [READ, ANSWER, *found(changed_by_others=("a",))]),
        (["verify_wrote"], {}, [ANSWER, *found(1, changed_by_check=("a",))]),
        (["git_changed"], {}, [ANSWER, *found(git_changed=("HEAD",))]),
        (["ignored_changed"], {}, [ANSWER, *found(ignored_changed=(".env",))]),
        (["packages_changed"], {}, [ANSWER, *found(packages_changed=("node_modules/",))]),
        (["not_looked_at"], {}, [ANSWER, *found(not_looked_at=("data",))]),
        (["writes_discarded"], PLAN, [ANSWER, *found(discarded_writes=("a",))]),
        (["question_unanswered"], {}, [said(Sign.QUESTION), ANSWER]),
        (["outside_writes"], {}, [ANSWER, *found(outside_writes=("/x",))]),
        (["ignored_writes"], {}, [ANSWER, *found(ignored_writes=("x",))]),
        (["original_changed"], {}, [ANSWER, *found(original_changed=True)]),
        (["overlapping_runs"], {}, [ANSWER, *found(overlapping_runs=("r",))]),
    ],
)
def test_warnings(warnings, options, events):
    # A fresh copy of the module, so that mutation testing reaches the conditions that are made on import.
    spec = find_spec(Warn.__module__)
    fresh = module_from_spec(spec)
    spec.loader.exec_module(fresh)

    assert list(fresh.warnings_of(ended(options, events))) == warnings


def test_the_verdicts_are_listed_in_the_order_in_which_they_are_tried():
    assert list(VERDICTS) == [status for status in Status if status in VERDICTS]


def test_a_scope_is_unchecked_until_there_are_findings():
    assert judge(launched(**SCOPED).play(ANSWER).run) is Status.ERROR
    assert judge(launched().play(ANSWER).run) is Status.SUCCESS


def test_a_warning_has_its_own_text_unless_given_another():
    assert Warn.NO_HANDOFF.saying() == ("no_handoff", "No handoff could be written.")
    assert Warn.NO_HANDOFF.saying("Why.") == ("no_handoff", "Why.")


def test_usage_adds_up():
    assert Usage(1, 2, 3) + Usage(10, 20, 30) == Usage(11, 22, 33)

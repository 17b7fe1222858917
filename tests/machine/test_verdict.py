"""From evidence to a status and its warnings."""

from dataclasses import replace

import pytest
from agy_fsm.machine.verdict import VERDICTS, judge

from agy_fsm.machine.events import Activity, Answered, Exited, Identified, Inspected, Reaped, Tick, Verified
from agy_fsm.machine.facts import Findings, Phase, Sign, ToolStep, Usage
from agy_fsm.machine.status import Status
from agy_fsm.machine.warnings import warnings_of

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
        ("HOST_SANDBOX_BLOCKED", {}, [said(Sign.SANDBOXED), Exited(1)]),
        ("AUTH_REQUIRED", {}, [said(Sign.SIGNED_OUT), ERROR]),
        ("AUTH_REQUIRED", {}, [TEXT, said(Sign.SIGN_IN_PROMPT), EXIT]),
        ("CONVERSATION_NOT_FOUND", RESUMED, [EXIT, Identified("other"), ANSWER]),
        ("INTERRUPTED", {}, [CANCEL, ANSWER]),
        ("INTERRUPTED", VERIFIED, [ANSWER, CANCEL]),
        ("INTERRUPTED", VERIFIED, [ANSWER, GONE, CANCEL]),
        ("INTERRUPTED", VERIFIED, [ANSWER, *found(), CANCEL, Verified(0)]),
        ("INTERRUPTED", VERIFIED | SCOPED, [ANSWER, CANCEL]),
        ("READ_ONLY_VIOLATED", PLAN, [COMMAND, READ, ANSWER, *found(1)]),
        ("READ_ONLY_VIOLATED", PLAN, [said(Sign.OVERSIZED), ANSWER, *found(1)]),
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
        ("VERIFY_FAILED", VERIFIED, [ANSWER, *found(), DEADLINE, Verified(0)]),
        ("VERIFY_FAILED", VERIFIED, [ANSWER, GONE, DEADLINE]),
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
        (["changed_by_others"], PLAN, [READ, ANSWER, *found(1)]),
        (["outside_writes"], {}, [ANSWER, *found(outside_writes=("/x",))]),
        (["ignored_writes"], {}, [ANSWER, *found(ignored_writes=("x",))]),
        (["original_changed"], {}, [ANSWER, *found(original_changed=True)]),
        (["overlapping_runs"], {}, [ANSWER, *found(overlapping_runs=("r",))]),
    ],
)
def test_warnings(warnings, options, events):
    assert warnings_of(ended(options, events)) == warnings


def test_every_status_is_a_verdict_in_order_except_those_of_readers():
    assert [*VERDICTS, Status.RUNNING, Status.ABANDONED] == list(Status)


def test_usage_adds_up():
    assert Usage(1, 2, 3) + Usage(10, 20, 30) == Usage(11, 22, 33)

"""Generated terms and events, with the awkward text that agy can send."""

from hypothesis import strategies as st

from agy_fsm.machine import events as e
from agy_fsm.machine.facts import Capability, Phase, Report, Sign, ToolStep, Usage
from agy_fsm.machine.findings import Findings
from agy_fsm.machine.status import Status
from agy_fsm.machine.terms import Limits

from .examples import ANSWER, EMPTY_ERROR, terms

AWKWARD = st.lists(st.sampled_from(["`", "\n", "\r", "\u2028", "\x1b", '"', "\\", "日本", "- 9 `1.000s` ", "# ", "a"]))
TEXT = st.just("") | AWKWARD.map("".join) | st.text(max_size=8)
SIGNS = st.lists(st.sampled_from(Sign), max_size=2).map(tuple)
USAGE = st.sampled_from([None, Usage(), Usage(3, 1), Usage(cache_read=1)])
PATHS = st.sampled_from([(), ("a",)])
MILLISECONDS = st.sampled_from([1, 900, 1500, 70_000, 600_000, 7_200_000])

TERMS = st.builds(
    terms,
    conversation=st.sampled_from(["", "", "", "c"]),
    limits=st.just(Limits())
    | st.builds(Limits, MILLISECONDS, st.just(7_230_000), MILLISECONDS, st.none() | MILLISECONDS, MILLISECONDS)
    | st.builds(Limits, max_tokens=st.sampled_from([3, 12])),
    mode=st.sampled_from(["", "plan", "accept-edits"]),
    verify=st.sampled_from(["", "make `test`"]),
    no_baseline=st.booleans(),
    may_alter_check=st.booleans(),
    isolate=st.booleans(),
    confine=st.booleans(),
    hide=PATHS,
    repair=st.sampled_from([0, 1, 2]),
    scope=PATHS,
    json_schema=st.sampled_from(["", "{}"]),
)
FINDINGS = st.builds(
    Findings,
    changed=st.sampled_from([0, 1, None]),
    patch_sha256=st.sampled_from(["", "a"]),
    changed_by_agy=PATHS,
    out_of_scope=PATHS,
    stray_writes=PATHS,
    check_changes=PATHS,
    structured_output_path=st.sampled_from(["", "/s"]),
)
TOOLS = st.builds(ToolStep, st.integers(0, 3), TEXT, st.sampled_from(Phase), st.booleans())
OF_KIND = {
    e.Passed: st.builds(e.Passed, TEXT, can=st.frozensets(st.sampled_from(Capability)), mid_job=st.booleans()),
    e.Baselined: st.builds(e.Baselined, st.sampled_from([0, 1, None]), TEXT, st.sampled_from(["", "", "pytst"])),
    e.Failed: st.builds(e.Failed, st.sampled_from([Status.ERROR, Status.AGY_NOT_FOUND]), TEXT),
    e.Started: st.just(e.Started("subreaper")),
    e.Identified: st.builds(e.Identified, st.sampled_from(["c", "other"])),
    e.Activity: st.builds(e.Activity, TEXT, st.none() | TOOLS, USAGE),
    e.Diagnosed: st.builds(e.Diagnosed, TEXT, SIGNS),
    e.Answered: st.sampled_from([EMPTY_ERROR, ANSWER])
    | st.builds(e.Answered, st.sampled_from(["SUCCESS", "ERROR", "CANCELED", ""]), TEXT, TEXT, SIGNS, USAGE),
    e.Exited: st.builds(e.Exited, st.sampled_from([0, 1, 2, -9])),
    e.Reaped: st.builds(e.Reaped, st.integers(0, 2), st.sampled_from([0, 0, 0, 1])),
    e.Inspected: st.builds(e.Inspected, FINDINGS),
    e.Verified: st.builds(e.Verified, st.sampled_from([0, 1, None]), TEXT, st.none() | st.booleans()),
    e.Controlled: st.builds(e.Controlled, st.sampled_from([0, 1, None]), TEXT),
    e.Published: st.builds(e.Published, st.sampled_from(Status), st.builds(Report, reason=TEXT)),
    e.Cancelled: st.just(e.Cancelled("SIGINT")),
    e.Tick: st.just(e.Tick()),
}
EVENTS = st.one_of(list(OF_KIND.values()))

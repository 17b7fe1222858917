"""Framing and parsing, for any bytes in any pieces."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agy_fsm.agy.diagnostics import sign_of
from agy_fsm.agy.framing import Framer
from agy_fsm.agy.steps import ToolSteps
from agy_fsm.agy.stream import Stream
from agy_fsm.codec import decode, encode
from agy_fsm.machine.events import Activity, Answered
from agy_fsm.machine.facts import Sign

KEYS = st.sampled_from(
    [
        *("conversation_id", "step_type", "state", "step_index", "text_delta", "tool_name", "tool_info", "parameters"),
        *("Path", "error", "message", "usage", "input_tokens", "status", "response", "finished_reason"),
        *("denied_actions", "action", "structured_output"),
    ]
)
WORDS = st.sampled_from(["tool", "agent_response", "DONE", "ACTIVE", "SUCCESS", "write_file", "\ud800", "\0"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda values: st.lists(values, max_size=2) | st.dictionaries(KEYS, values, max_size=6),
)


def line(kind, payload):
    return json.dumps({"event": kind, kind: payload}).encode() + b"\n"


def pieces(data, cuts):
    bounds = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [data[start:end] for start, end in pairwise(bounds)]


def events_of(chunks):
    stream = Stream()
    return [event for chunk in chunks for event in stream.stdout(chunk)] + stream.close()


@given(st.lists(st.binary() | st.text().map(str.encode)), st.lists(st.integers(0)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(lines, cuts):
    data, framer = b"\n".join([*lines, b""]), Framer()

    framed = [found for piece in pieces(data, cuts) for found in framer.feed(piece).split("\n") if found]

    assert framed == [found for found in data.decode(errors="replace").split("\n") if found]


def test_only_a_line_past_the_limit_is_dropped():
    framer = Framer(limit=4)

    text = "".join(framer.feed(piece) for piece in (b"1234", b"\n12", b"345", b"678", b"\nok\n"))

    assert (text.split(), framer.dropped) == (["1234", "ok"], 1)


@given(st.lists(st.text()), st.sampled_from(["ACTIVE", "DONE"]), st.lists(st.integers(0)))
def test_deltas_add_up_to_the_text(deltas, state, cuts):
    step = {"step_type": "agent_response", "state": state}
    data = b"".join(line("step_update", step | {"text_delta": delta}) for delta in deltas)

    assert "".join(event.text for event in events_of(pieces(data, cuts))) == "".join(deltas)


@pytest.mark.parametrize(
    "odd", ['b","state":"DONE","usage":{"input_tokens":7}}}', 'b"}} trailing', "b", 'b\\q"}}', 'b","text_delta":"c"}}']
)
def test_a_line_that_only_begins_like_the_last_delta_is_read_as_any_other(odd):
    opening = '{"event":"step_update","step_update":{"step_type":"agent_response","state":"ACTIVE","text_delta":"'

    def read(gap):
        events = events_of([f'{opening}a"}}}}\n{gap}{opening}{odd}\n'.encode()])
        return "".join(getattr(event, "text", "") for event in events), {getattr(e, "usage", None) for e in events}

    assert read("") == read(" ")


@given(
    st.lists(st.tuples(st.sampled_from(["init", "step_update", "result"]), st.dictionaries(KEYS, VALUES)), max_size=3)
)
def test_any_shape_of_event_gives_events_that_a_receipt_can_hold(messages):
    for event in events_of(line(*message) for message in messages):
        assert decode(type(event), json.loads(json.dumps(encode(event), ensure_ascii=False).encode())) == event


@pytest.mark.parametrize("dress", [b"\xef\xbb\xbf%s\n", b"%s\r\n", b"  %s\n", b"%s"])
def test_a_result_is_read_however_its_line_is_dressed(dress):
    data = dress % line("result", {"status": "SUCCESS", "response": "a"}).rstrip()

    assert events_of([data]) == [Answered("SUCCESS", "a")]


def test_what_is_no_event_renews_no_deadline():
    events = events_of([b'noise\n{"event":"ping"}\n{"event":"step_update","step_update":7}\n[]\n'])

    assert not any(isinstance(event, Activity) for event in events)
    assert events[0].signs == (Sign.UNPARSED,)


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("[agy] print timeout after 5s with 2 background task(s) still running; terminating them", Sign.PRINT_TIMEOUT),
        ('AGY_ERROR: {"status":"DEADLINE_EXCEEDED","reason":"print_timeout"}', Sign.PRINT_TIMEOUT),
        ("terminating 1 background task(s) and 2 daemon task(s) on exit", Sign.WORK_KILLED),
        ("terminating 0 background task(s) and 2 daemon task(s) on exit", None),
        ("root agent idle; waiting for 2 background task(s) (bounded by --print-timeout)", Sign.WAITING),
        ("root agent idle; waiting for background work", Sign.WAITING),
        ("Authentication expired. Please log back in.", Sign.SIGNED_OUT),
        ("Error: authentication required. Run 'agy.exe' to log in", Sign.SIGNED_OUT),
        ("You are not logged into Antigravity", None),
        ("You have exhausted your quota on this model.", Sign.QUOTA),
        ("The stream was interrupted. Please continue the task you were working on.", None),
        ("error: Our servers are experiencing high traffic right now (UNAVAILABLE (code 503))", None),
        ("error: context canceled", Sign.INTERRUPTED),
        ('warning: ignoring unsupported stream input message event "x"', None),
        ("warning: --mode plan has no effect while slash command expansion is disabled.", Sign.MODE_DROPPED),
    ],
)
def test_agys_wordings(text, sign):
    assert sign_of(text) is sign


@pytest.mark.parametrize("command", ["*", "regex:.*", "a\nb", "curl https://example.invalid/?key=12345678", ""])
def test_a_rule_that_would_be_broad_or_secret_is_not_proposed(command):
    tools = ToolSteps()
    tools.read({"tool_name": "run_command", "tool_info": {"parameters": {"CommandLine": command}}})

    assert tools.wanted_rules({"command"}) == ("command",)

"""Runs of several turns, and what bounds them: `--repair` and `--max-tokens`."""

import json
import sys

import pytest

from ..files import repository
from ..host import GOOD, HANG, INIT, RESULT, failure

SCHEMA = json.dumps({"type": "object", "required": ["n"]})


def writing(text):
    return [INIT, ("write", "a.txt", text), ("say", f"I wrote {text}."), RESULT]


@pytest.fixture
def check(host):
    """Passes once a.txt says `right`."""
    script = host.folder / "check.py"
    script.write_text("text = open('a.txt').read(); print(f'assert {text!r} == right'); exit(text != 'right')")
    return "--verify", f'"{sys.executable}" "{script}"'


def test_a_failed_check_goes_back_to_the_same_conversation_under_the_same_posture(host, check):
    host.script(writing("wrong"), writing("right"))

    reply = host.call("Do it.", *check, "--repair", "3", "--mode", "accept-edits", "--sandbox", "--json")

    first, second = host.launches
    assert (reply.verdict, reply["repairs"], reply["tokens"]) == (("SUCCESS", 0), 1, 200)
    assert (reply["response"], "attempts" in reply) == ("I wrote right.", False)
    assert "assert 'wrong' == right" in second["prompt"]
    differences = {word.partition("=")[0] for word in set(first["argv"]) ^ set(second["argv"])}
    assert differences == {"--print-timeout", "--conversation"}
    assert f"--conversation={reply['conversation_id']}" in second["argv"]
    assert "finalizing -> retrying" in reply.receipt
    assert host.call("audit", reply["run_id"], "--sha256", reply["receipt_sha256"]).code == 0


@pytest.mark.git
@pytest.mark.parametrize(("texts", "repairs"), [("abcd", "2"), ("aabc", "1")])
def test_repairs_end_at_their_limit_or_when_one_changes_nothing(host, check, texts, repairs):
    repository(host.workspace, {"a.txt": "start"})
    host.script(*map(writing, texts))

    reply = host.call("Do it.", *check, "--repair", "2")

    assert (reply.verdict, reply["repairs"], reply["changed_files"]) == (("VERIFY_FAILED", 7), repairs, "1")
    assert ("changed nothing" in reply["reason"]) == (repairs == "1")
    assert host.call("undo", reply["run_id"]).code == 0
    assert (host.workspace / "a.txt").read_text() == "start"


def test_a_retry_and_then_a_repair_of_structured_output(host):
    answers = ([INIT, ("say", "Here."), ("result", {"structured_output": value})] for value in ({}, {"n": 1}))
    host.script(failure("Agent execution terminated due to error."), *answers)

    reply = host.call("Do it.", "--json-schema", SCHEMA, "--repair", "1")

    assert (reply["status"], reply["attempts"], reply["repairs"]) == ("SUCCESS", "2", "1")
    assert "'n' is a required property" in host.launches[2]["prompt"]


def test_a_repair_after_continue_names_its_conversation(host, check):
    host.script(writing("wrong"), writing("right"))

    assert host.call("Do it.", *check, "--repair", "1", "--continue").code == 0
    assert ["--continue" in launch["argv"] for launch in host.launches] == [True, False]


def test_agy_is_stopped_past_its_budget_with_its_work_and_a_way_on(host):
    reply = host.run([INIT, ("say", "One. "), ("say", "Two."), HANG], "--max-tokens", "150")

    assert (reply.verdict, reply["tokens"], host.survivors()) == (("BUDGET_EXCEEDED", 6), "200", [])
    assert "One. Two." in reply.handoff.partition("## Response (partial)")[2]
    assert reply["next"].replace("'", "").endswith(f"resume {reply['run_id']} --max-tokens 400")


def test_every_result_has_tokens(host):
    assert host.run(GOOD, "--max-tokens", "100")["tokens"] == "100"
    assert host.call("Do it.", "--agy-binary", "./nothing")["tokens"] == "0"

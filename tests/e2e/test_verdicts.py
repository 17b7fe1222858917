"""Ways in which agy's word and the truth have been seen to part."""

import pytest

from ..host import GOOD, HANG, INIT, NO_USAGE, RESULT, failure

PRINT_TIMEOUT = "[agy] print timeout after 2m0s with turn in progress; returning partial output"
SOFT_DENIAL = (
    'jetski: no output produced — a tool required the "command" permission that headless mode cannot prompt for, so it '
    "was auto-denied. Alternatively, re-run with --dangerously-skip-permissions to auto-approve all tools."
)
DENY_RULE = 'permission check failed for command "rm x": Permission denied. Matches user-configured deny rule.'
DENIED = {"denied_actions": [{"action": "command", "display_name": "RunCommand"}]}
QUOTA = "Individual quota reached. Please upgrade your subscription to increase your limits. Resets in 22h3m37s."
CRASH = "Agent execution terminated due to error."
HALF = ("say", "Half an answer")
PYTEST = ("tool", "run_command", {"CommandLine": "pytest -q"})


def err(line):
    return "stderr", line


def result(**fields):
    return "result", fields


ENDINGS = {
    "timeout only on stderr": ("TIMEOUT", 5, [HALF, result(usage=NO_USAGE), err(PRINT_TIMEOUT)]),
    "timeout only in the result": ("TIMEOUT", 5, [HALF, result(finished_reason="print_timeout")]),
    "timeout of an old agy": ("TIMEOUT", 5, failure("timeout waiting for response")),
    "answer quotes diagnostics": ("SUCCESS", 0, [("say", f"{PRINT_TIMEOUT}\n{SOFT_DENIAL}\n{QUOTA}"), RESULT]),
    "answer quotes a sign-in": ("SUCCESS", 0, [("say", "Error: authentication required."), RESULT]),
    "denial in the result": ("HEADLESS_PERMISSION_BLOCKED", 4, [result(**DENIED)]),
    "denial on stderr": ("HEADLESS_PERMISSION_BLOCKED", 4, [RESULT, err(SOFT_DENIAL)]),
    "denial as CANCELED": ("HEADLESS_PERMISSION_BLOCKED", 4, [err(SOFT_DENIAL), result(status="CANCELED")]),
    "background tasks killed": ("INCOMPLETE", 5, [HALF, RESULT, err("terminating 2 background task(s) on exit")]),
    "daemons stopped": ("SUCCESS", 0, [HALF, RESULT, err("terminating 1 daemon task(s) on exit")]),
    "waiting notice": (
        "SUCCESS",
        0,
        [err("root agent idle; waiting for 1 background task(s) to finish"), HALF, RESULT],
    ),
    "interrupted by another": ("INCOMPLETE", 5, failure("interrupted", finished_reason="interrupted")),
    "unknown status": ("ERROR", 1, [HALF, result(status="WAITING")]),
    "success with a bad exit": ("ERROR", 1, [HALF, RESULT, ("exit", 3)]),
    "second result": ("SUCCESS", 0, [HALF, RESULT, result(status="ERROR", response="")]),
    "signed out": ("AUTH_REQUIRED", 3, failure("authentication failed or timed out")),
    "credits": ("QUOTA_EXHAUSTED", 6, failure("Your AI credits balance is too low to continue.", 3)),
    "region": ("ERROR", 1, failure("FAILED_PRECONDITION (code 400): User location is not supported for the API use.")),
    "unknown agent": ("ERROR", 1, failure('unknown agent "x"')),
    "crash after a tool": ("ERROR", 1, [PYTEST, *failure(CRASH)]),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_an_ending_gets_its_status_from_one_launch(host, name):
    status, code, steps = ENDINGS[name]

    reply = host.run([INIT, *steps])

    assert reply.verdict == (status, code)
    assert len(host.launches) == 1
    assert reply.handoff.startswith(f"# {status}\n")
    assert "--dangerously" not in reply["next"]


@pytest.mark.parametrize("ending", [result(finished_reason="print_timeout"), result(**DENIED), result(response="")])
def test_the_text_of_an_unfinished_turn_is_kept_and_marked_partial(host, ending):
    reply = host.run([INIT, HALF, ending])

    assert "Half an answer" in reply.handoff.partition("## Response (partial)")[2].partition("\n## ")[0]


def test_an_empty_response_after_deltas_is_no_final_response(host):
    assert host.run([INIT, HALF, result(response="")]).verdict == ("NO_FINAL_RESPONSE", 5)


def test_a_denial_proposes_the_narrow_rule(host):
    reply = host.run([INIT, PYTEST, result(**DENIED)])

    assert reply["next"].endswith(f"resume {reply['run_id']} --allow 'command(pytest -q)'")


def test_a_deny_rule_that_the_model_works_around_is_a_warning(host):
    reply = host.run([INIT, ("tool", "run_command", {"CommandLine": "rm x"}, "ERROR", DENY_RULE), *GOOD[1:]])

    assert reply.verdict == ("SUCCESS", 0)
    assert "tool_denied" in reply.warnings


def test_a_turn_cancelled_inside_a_tool_gets_a_recovery_prompt(host):
    reply = host.run([INIT, (*PYTEST, "ACTIVE"), result(status="CANCELED", usage=NO_USAGE)])

    assert (reply["status"], len(host.launches)) == ("INCOMPLETE", 1)
    assert "Suggested recovery prompt" in reply.handoff


def test_no_output_at_all(host):
    reply = host.run([])

    assert reply.verdict == ("NO_TERMINAL_RESULT", 5)
    assert "No response came" in reply.handoff


@pytest.mark.parametrize("resume", [(), ("--conversation", "earlier")])
def test_an_answer_beside_an_error_is_kept(host, resume):
    reply = host.run([INIT, ("say", "The whole answer."), result(status="ERROR", error="tool failed")], *resume)

    assert (reply["status"], len(host.launches)) == ("ERROR", 1)
    assert "The whole answer." in reply.handoff
    assert ("old one" in reply["reason"]) == bool(resume)


def test_a_crash_before_any_work_is_retried_as_it_was(host):
    host.script([("init", "first-attempt"), *failure(CRASH)[1:]], GOOD)

    reply = host.call("Do it.", "--mode", "plan", "--sandbox")

    assert (reply["status"], reply["attempts"]) == ("SUCCESS", "2")
    first, second = ([word for word in launch["argv"] if "timeout" not in word] for launch in host.launches)
    assert first == second
    assert host.launches[1]["argv"][2].startswith("--print-timeout=1h59m")
    assert "first-attempt" in reply.handoff
    assert "first-attempt" in reply.receipt


@pytest.mark.parametrize(("options", "launches"), [((), 2), (("--conversation", "earlier"), 1), (("-c",), 1)])
def test_a_crash_that_repeats_is_an_error(host, options, launches):
    reply = host.run(failure(CRASH), *options)

    assert (reply["status"], len(host.launches)) == ("ERROR", launches)
    assert "resume" not in reply["next"]


def test_a_quota_is_not_retried_although_agy_calls_it_retryable(host):
    reply = host.run([err('AGY_ERROR: {"status":"RESOURCE_EXHAUSTED","retryable":true}'), *failure(QUOTA, 3)])

    assert (reply["status"], len(host.launches)) == ("QUOTA_EXHAUSTED", 1)
    assert "22h3m37s" in reply["reason"]


def test_a_sign_in_prompt_ends_the_run_and_its_url_is_kept_nowhere(host):
    prompt = "Authentication required. Please visit the URL to log in:\n  https://accounts.example/o?state=SECRET"

    reply = host.run([err(prompt), HANG])

    assert reply.verdict == ("AUTH_REQUIRED", 3)
    stored = b"".join(file.read_bytes() for file in host.store.rglob("*") if file.is_file())
    assert "SECRET" not in reply.stdout + reply.stderr + stored.decode(errors="replace")


def test_agy_failing_to_listen_is_the_hosts_sandbox(host):
    reply = host.run([err("Failed to start: listen tcp 127.0.0.1:0: bind: operation not permitted"), ("exit", 1)])

    assert reply.verdict == ("HOST_SANDBOX_BLOCKED", 3)


def test_another_conversation_than_the_one_asked_for_is_stopped(host):
    reply = host.run([("init", "b"), HANG], "--conversation", "a")

    assert reply.verdict == ("CONVERSATION_NOT_FOUND", 1)
    assert host.survivors() == []


def test_the_final_response_outranks_garbled_deltas(host):
    reply = host.run([INIT, ("say", "日\ufffd\ufffd語"), result(response="日本語")])

    assert "日本語" in reply.handoff
    assert "\ufffd" not in reply.handoff


def test_agys_own_time_limit(host):
    reply = host.run([INIT, HALF, ("time_out",)], "--timeout", "0.3")

    assert reply.verdict == ("TIMEOUT", 5)
    assert "--print-timeout=300ms" in host.launches[0]["argv"]


def test_a_resume_reports_only_its_own_tokens(host):
    reply = host.run([*GOOD[:2], result(usage={"input_tokens": 5000, "output_tokens": 700})], "--conversation", "c")

    assert "Tokens: 90 in, 10 out" in reply.handoff

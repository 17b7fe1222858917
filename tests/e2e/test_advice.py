"""After each way of failing, `reason` names the cause and `next` can succeed."""

import json
import os
import shlex
import tempfile

import pytest

from ..files import repository
from ..host import COMMAND, GOOD, HANG, INIT, RESULT, failure

TAKEN = (INIT, ("step", "user_input"))
ELIGIBILITY = "Eligibility check failed: "
NOT_ELIGIBLE = f"{ELIGIBILITY}Your current account is not eligible for Antigravity."
BLOCKED = "This service has been disabled in this account for violation of Terms of Service."
LINK = "https://verify.example/one-time-code"
WAITING = ("stderr", "root agent idle; waiting up to 2h for 1 background task(s)")
# The limits begin with agy's start, which a busy machine may delay.
IMPATIENT = ("--idle-timeout", "3", "--idle-grace", "0.1")


def refusal(action, command="npm ci"):
    """The steps with which agy ends a turn on a command that it may not run."""
    step = ("tool", "run_command", {"CommandLine": command})
    return *TAKEN, step, ("result", {"denied_actions": [{"action": action}]})


def follow(host, reply):
    """Runs the command in `next` as it stands."""
    return host.call(command=["sh", "-c", reply["next"][reply["next"].index(shlex.quote(COMMAND[0])) :]])


# The account and the connection


@pytest.mark.parametrize(
    "steps",
    [
        failure(f"{NOT_ELIGIBLE}\nVerify your account to continue.\n{LINK}"),
        [("stderr", f"error: {NOT_ELIGIBLE}\nVerify your account to continue.\n{LINK}"), ("exit", 1)],
        failure(f"PERMISSION_DENIED (code 403): {BLOCKED} Appeal at {LINK}", 3),
    ],
    ids=["to be verified", "only on stderr", "blocked"],
)
def test_a_refused_account_is_the_users_to_look_into(host, steps):
    reply = host.run(steps)

    assert (reply.verdict, len(host.launches)) == (("AUTH_REQUIRED", 3), 1)
    assert "run `agy` in a terminal" in reply["next"]
    assert "one-time-code" not in reply.stdout + reply.stderr + reply.handoff + reply.receipt


@pytest.mark.parametrize(
    ("fault", "launches"),
    [
        ('Post "https://api.example/v1": tls: failed to verify certificate: x509: unknown authority', 1),
        ('Post "https://api.example/v1": net/http: TLS handshake timeout', 2),
        ("UNAVAILABLE (code 503): The service is currently unavailable", 2),
    ],
)
def test_only_a_passing_fault_of_the_eligibility_check_is_retried(host, fault, launches):
    reply = host.run(failure(ELIGIBILITY + fault))

    assert (reply["status"], len(host.launches)) == ("ERROR", launches)
    assert fault in reply["reason"]
    assert ("certificate" in reply["next"]) == (launches == 1)


def test_a_rejected_key_is_named_on_its_route(host):
    host.save_settings({"modelProvider": "gemini"})

    reply = host.run(failure("UNAUTHENTICATED (code 401): Request had invalid credentials.", 3))

    assert all("GEMINI_API_KEY" in reply[key] for key in ("reason", "next"))
    assert "sign in" not in reply["next"]


INTERRUPTED = "The stream was interrupted. Please continue the task you were working on."


@pytest.mark.parametrize(
    ("steps", "error", "is_partial"),
    [
        ([("say", "The bug is in")], INTERRUPTED, True),
        ([("say", "The bug is in"), ("stderr", "error: it broke (response may be truncated)")], "it broke", True),
        ([("deltas", "The bug is in", 1)], "it broke", True),
        ([("say", "The bug is in"), ("tool", "read_file", {"Path": "a"})], "it broke", True),
        ([("say", "The bug is in a.py.")], "API error (attempt 1)", False),
    ],
    ids=["by its error", "by stderr", "in mid-text", "after a tool", "whole"],
)
def test_an_answer_that_broke_off_is_partial_and_resumed(host, steps, error, is_partial):
    ending = ("result", {"status": "ERROR", "error": error, "response": "The bug is in"})

    reply = host.run([*TAKEN, *steps, ending, ("exit", 3)])

    assert reply["status"] == "ERROR"
    assert ("## Response (partial)" in reply.handoff, "resume" in reply["next"]) == (is_partial, is_partial)


# Permissions


@pytest.mark.posix
def test_the_rule_in_next_lets_the_turn_finish(host):
    host.script([*TAKEN, ("try_shell", "echo hi > made.txt"), *GOOD[1:]])
    blocked = host.call("Do it.", "--mode", "accept-edits")

    assert blocked.handoff.count(" resume ") == 1
    assert blocked["next"] in blocked.handoff
    assert "Tools: 0 completed" in blocked.handoff
    assert follow(host, blocked).verdict == ("SUCCESS", 0)
    assert (host.workspace / "made.txt").exists()


def test_after_a_veto_the_denial_that_ended_the_turn_is_named(host):
    host.save_settings({"permissions": {"deny": ["command(rm)"]}})

    reply = host.run([*TAKEN, ("try_shell", "rm -r build"), ("try_shell", "make clean")])

    assert all("command(make clean)" in reply[key] and "rm -r" not in reply[key] for key in ("reason", "next"))
    assert "rm -r build\nrun_command make clean" in reply.handoff


def test_a_refused_mcp_call_gets_its_exact_rule(host):
    assert "mcp(db/query)" in host.run([*TAKEN, ("try_mcp", "db", "query")])["next"]


def test_a_command_that_must_leave_the_sandbox_gets_its_exact_rule(host):
    reply = host.run(refusal("unsandboxed"), "--sandbox", "--allow", "command(npm ci)")

    assert reply["next"].endswith("'unsandboxed(npm ci)'")


@pytest.mark.parametrize(
    ("step", "hint"),
    [(("try_shell", "git log | cat"), "--allow read-only"), (("try_write", "a.py", ""), "--mode accept-edits")],
)
def test_a_grant_that_spares_further_denials_is_mentioned_but_not_given(host, step, hint):
    reply = host.run([*TAKEN, step])

    assert hint in reply["reason"]
    assert hint.split()[1] not in reply["next"]


CAUSES = ("ask rule", "strict", "chain", "business account", "policy", "no known rule")


@pytest.mark.parametrize(
    ("steps", "options", "saved", "causes"),
    [
        (refusal("command"), ["--allow", "command(npm ci)"], {}, ["policy"]),
        (refusal("command"), ["--allow", "command(npm ci)"], {"permissions": {"ask": ["command(git)"]}}, ["policy"]),
        (refusal("command"), ["--allow", "command(npm ci)"], {"permissions": {"ask": ["command(npm)"]}}, ["ask rule"]),
        (refusal("command"), ["--allow", "command(npm ci)"], {"toolPermission": "strict"}, ["strict"]),
        (refusal("command", "a && b"), [], {"permissions": {"allow": ["command(a && b)"]}}, ["chain", "policy"]),
        (refusal("command"), ["--dangerously-skip-permissions"], {}, ["policy"]),
        (refusal("unsandboxed"), ["--allow", "unsandboxed(npm ci)"], {}, ["business account", "policy"]),
        (refusal("escalate_admin"), [], {}, ["no known rule"]),
    ],
)
def test_where_no_rule_can_help_only_causes_that_can_apply_are_named(host, steps, options, saved, causes):
    host.save_settings(saved)

    reply = host.run(steps, *options)

    assert [cause for cause in CAUSES if cause in reply["next"]] == causes
    assert " resume " not in reply["next"]


def test_a_wider_rule_that_missed_is_named_and_the_exact_one_proposed(host):
    reply = host.run(refusal("command"), "--allow", "command(npm)")

    assert "which command(npm) did not give" in reply["reason"]
    assert reply["next"].endswith("'command(npm ci)'")


# Time and tokens


@pytest.mark.parametrize("ending", [(WAITING, RESULT), (RESULT, WAITING)], ids=["before the result", "after it"])
def test_background_tasks_that_we_ended_leave_the_turn_incomplete(host, ending):
    reply = host.run([*TAKEN, ("say", "The build has started."), *ending, HANG])

    assert reply.verdict == ("INCOMPLETE", 5)
    assert "background tasks" in reply["reason"]


def test_the_idle_limit_is_lifted_for_an_agy_that_waits_for_a_build(host):
    reply = host.run([*TAKEN, ("say", "Building."), WAITING, HANG], *IMPATIENT)

    assert reply["status"] == "IDLE_TIMEOUT"
    assert "waiting for background tasks" in reply["reason"]
    assert reply["next"].endswith("--idle-grace off")


@pytest.mark.posix
def test_an_agy_that_never_took_the_task_gets_a_hint_and_the_task_again(host):
    host.script([INIT, HANG], GOOD)
    reply = host.call("Count the files.", "--attach", "-", *IMPATIENT, stdin=b"the material")

    assert "MCP servers" in reply["reason"]
    assert follow(host, reply).verdict == ("SUCCESS", 0)
    assert all(words in host.launches[1]["prompt"] for words in ("Count the files.", "the material"))
    assert not any(word.startswith("--conversation") for word in host.launches[1]["argv"])


@pytest.mark.posix
def test_after_a_timeout_next_has_more_time_and_still_detaches(host):
    host.script([*GOOD[:2], ("time_out",)], GOOD)
    timed_out = host.call("wait", host.call("Do it.", "--timeout", "0.3", "--detach")["run_id"])

    resumed = follow(host, timed_out)

    assert timed_out["next"].endswith("--timeout 10m --detach")
    assert host.call("wait", resumed["run_id"]).verdict == ("SUCCESS", 0)
    assert "--print-timeout=10m" in host.launches[1]["argv"]


@pytest.mark.posix
def test_more_tokens_are_the_users_to_grant(host):
    host.script([*GOOD[:2], HANG], GOOD)
    reply = host.call("Do it.", "--max-tokens", "50", "--verify", "exit 0")

    assert reply.verdict == ("BUDGET_EXCEEDED", 6)
    assert "has not been through --verify" in reply["reason"]
    assert reply["next"].startswith("Ask the user")
    assert follow(host, reply).verdict == ("SUCCESS", 0)


# The check


@pytest.mark.git
def test_a_repair_that_changed_nothing_is_not_simply_repeated(host):
    repository(host.workspace, {"a.py": ""})

    reply = host.run(GOOD, "--isolate", "--verify", "exit 1", "--repair", "3")

    assert "in the copy, after 1 repair, the last of which changed nothing" in reply["reason"]
    assert "give a task" in reply["next"]


def test_a_check_that_could_not_run_is_not_blamed_on_agy(host):
    reply = host.run(GOOD, "--verify", "pytets -q", "--no-baseline")

    assert "cannot find" in reply["reason"]
    assert reply["next"].startswith("Check the --verify command")


# An agy that does not run


def test_a_crash_is_named_and_not_its_dump(host):
    dump = [("stderr", "I0101 a line of the log", 80), ("stderr", "panic: nil map"), ("stderr", "rax 0x0", 5000)]

    reply = host.run([*TAKEN, *dump, ("exit", 2)])

    assert (reply["status"], reply["reason"]) == ("NO_TERMINAL_RESULT", "agy crashed: panic: nil map.")


@pytest.mark.posix
@pytest.mark.parametrize("verb", ["Do it.", "doctor"])
def test_a_crash_before_agy_starts_names_the_signal(host, verb):
    host.agy.write_text("#!/bin/sh\nulimit -c 0\nkill -ILL $$\n")

    reply = host.call(verb)

    assert "SIGILL" in reply["reason"]
    assert "processor" in reply["next"]


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("flags provided but not defined: -effort\nUsage of agy:\n  --help", 2),
        ('Error: --settings: unknown setting "x"', 1),
        ("Something that no release has said yet.\nUsage of agy:", 2),
        ("Error: a refusal that no release has given yet", 1),
    ],
)
def test_what_agy_rejected_is_quoted(host, said, code):
    reply = host.run([("stderr", said), ("exit", code)])

    assert said.partition("\n")[0].removeprefix("Error: ") in reply["reason"]
    assert reply["next"].startswith(("Correct what agy rejected", "Once the cause"))


@pytest.mark.posix
@pytest.mark.parametrize("folder", [".antigravity/antigravity/bin", "elsewhere"])
def test_the_editors_launcher_is_passed_over_or_named(host, folder):
    (launcher := host.home / folder / "agy").parent.mkdir(parents=True)
    launcher.write_text('#!/bin/sh\n[ "$1" = --version ] && echo 1.107.0 || echo "  --new-window"\n')
    launcher.chmod(0o755)

    def doctor(*folders):
        return host.call("doctor", env={"CALL_AGY_BINARY": "", "PATH": os.pathsep.join(map(str, folders))})

    assert doctor(launcher.parent, host.agy.parent)["agy"] == str(host.agy)
    assert "launcher of the Antigravity editor" in doctor(launcher.parent)["reason"]


# Requests


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Do it.", "--json-schema", '{"type": "array"}'], '"type": "object"'),
        (["Do it.", "--json-schema", '{"properties": {}}'], '"type": "object"'),
        (["Do it.", "--continue", "--isolate"], "--continue and --isolate"),
        (["stats"], "--task"),
    ],
)
def test_a_request_that_agy_would_reject_or_mistake_is_refused_before_launch(host, arguments, words):
    reply = host.call(*arguments)

    assert (reply.verdict, host.launches) == (("INVALID_REQUEST", 2), [])
    assert words in reply["reason"] + reply["next"]


def test_many_rules_and_a_long_schema_travel_as_files_that_are_removed(host):
    rules = [f"command(tool-{number:05} --with-an-option)" for number in range(4000)]
    host.save_settings({"permissions": {"allow": rules}})
    (schema := host.folder / "schema.json").write_text(json.dumps({"type": "object", "description": "x" * 40_000}))

    reply = host.run([INIT, ("result", {"structured_output": {}})], "--allow", "command(ls)", "--json-schema", schema)

    assert reply.verdict == ("SUCCESS", 0)
    assert host.launches[0]["settings"]["permissions"]["allow"][:4001] == [*rules, "command(ls)"]
    assert len(" ".join(host.launches[0]["argv"])) < 2000
    assert [*host.temp.rglob("*.json")] == []


@pytest.mark.posix
def test_a_note_in_tmp_is_scratch_although_tmpdir_is_elsewhere(host):
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        reply = host.run([INIT, ("write", f"{scratch}/note.md", "A note."), *GOOD[1:]], "--mode", "plan")

    assert reply.verdict == ("SUCCESS", 0)


def test_work_in_a_directory_that_agy_was_given_is_no_sub_agents_own(host):
    launched = {"subagent_info": {"subagents": [{"role": "Scout", "workspace_uris": [host.temp.as_uri()]}]}}
    steps = [INIT, ("step", "subagent", launched), *GOOD[1:]]

    assert "subagent_worktree" in host.run(steps).warnings
    assert "subagent_worktree" not in host.run(steps, "--add-dir", host.temp).warnings

"""What a turn's stream is taken to mean: its failure, its steps, its refusals and its answer."""

import json

import pytest

from agy_fsm.agy.diagnostics import as_sentence
from agy_fsm.agy.response import SET_ASIDE
from agy_fsm.agy.stream import Stream
from agy_fsm.machine.events import Activity, Answered, Diagnosed
from agy_fsm.machine.facts import Phase, Sign

KEY = "sk_live_" + "Hq7Zx2Lm9Vb4Nc8Rt5Wy3Kd6"
USAGE = {"input_tokens": 1, "output_tokens": 1}
ELIGIBILITY = "Eligibility check failed: "


def step(step_type, state="DONE", **fields):
    return {"event": "step_update", "step_update": {"step_type": step_type, "state": state, **fields}}


def text(delta, state="DONE", **fields):
    return step("agent_response", state, text_delta=delta, **fields)


def tool(name, parameters, state="DONE", index=0, error="", **info):
    info |= {"parameters": parameters, **({"error": {"message": error}} if error else {})}
    return step("tool", state, step_index=index, tool_name=name, tool_info=info)


def command(line, *arguments, **info):
    return tool("run_command", {"CommandLine": line}, *arguments, **info)


def result(status="SUCCESS", **fields):
    return {"event": "result", "result": {"status": status, **fields}}


def denied(action):
    return result(denied_actions=[{"action": action}])


def api_error(code, message, status):
    return f"agent executor error: Error {code}, Message: {message}, Status: {status}, Details: []"


def record(**fields):
    return f"AGY_ERROR: {json.dumps(fields)}"


class Played:
    """Each text is a line of stderr, and anything else an event."""

    def __init__(self, *lines, **options):
        stream, self.events = Stream(**options), []
        for line in lines:
            is_text = isinstance(line, str)
            self.events += (stream.stderr if is_text else stream.stdout)(
                f"{line if is_text else json.dumps(line)}\n".encode()
            )
        self.events += stream.close()
        self.signs = [sign for event in self.events for sign in getattr(event, "signs", ())]
        activities = [event for event in self.events if isinstance(event, Activity)]
        self.tools = [event.tool for event in activities if event.tool]
        self.streamed = "".join(event.text for event in activities)
        self.answer = next((event for event in self.events if isinstance(event, Answered)), None)
        self.rules = self.events[-1].wanted_rules if isinstance(self.events[-1], Diagnosed) else ()


@pytest.mark.parametrize(
    ("error", "more", "sign"),
    [
        (api_error(400, "API key expired. Please renew it.", "INVALID_ARGUMENT"), "", Sign.KEY_REJECTED),
        (api_error(400, "The request is too large.", "INVALID_ARGUMENT"), "", Sign.REJECTED),
        (api_error(403, "Authentication required for this model.", "PERMISSION_DENIED"), "", Sign.FORBIDDEN),
        (api_error(403, "Your API key was reported as leaked.", "PERMISSION_DENIED"), "", Sign.KEY_REJECTED),
        (api_error(429, "Slow down.", "RESOURCE_EXHAUSTED"), "", Sign.QUOTA),
        (api_error(500, "The quota exceeded service is down.", "INTERNAL"), "", None),
        ("rpc error: code = ResourceExhausted desc = later", "", Sign.QUOTA),
        ("UNAUTHENTICATED (code 401): no", "", Sign.SIGNED_OUT),
        ("Something new.", record(error_code=429, code_kind="http"), Sign.QUOTA),
        ("Something new.", record(error_code=7, code_kind="grpc"), Sign.FORBIDDEN),
        ("Something new.", record(status="UNAUTHENTICATED"), Sign.SIGNED_OUT),
        ("Please sign in later.", record(status="UNAVAILABLE", error_code=503), None),
        ("Individual quota reached.", record(status="UNKNOWN", error_code=2), Sign.QUOTA),
        ("Agent execution terminated due to error.", "mcp server: HTTP 401", None),
        ("This service has been disabled in this account.", record(error_code=403), Sign.ACCOUNT_REFUSED),
        (ELIGIBILITY + "Your current account is not eligible for Antigravity.", "", Sign.ACCOUNT_REFUSED),
        (ELIGIBILITY + "no.", "Verify your account to continue.", Sign.ACCOUNT_REFUSED),
        (ELIGIBILITY + "tls: failed to verify certificate: x509: unknown authority", "", Sign.CERTIFICATE),
        (ELIGIBILITY + "net/http: TLS handshake timeout", "", None),
        (ELIGIBILITY + "UNAVAILABLE (code 503): The service is currently unavailable.", "", None),
    ],
)
def test_a_failure_is_judged_by_its_code_before_its_wording_in_any_order(error, more, sign):
    in_result, on_stderr = result("ERROR", error=error), f"error: {error}"

    for lines in (
        (in_result, more),
        (more, in_result),
        (on_stderr, more),
        ("chatter\n" * 99, more, on_stderr, "x\n" * 99),
    ):
        assert set(Played(*lines).signs) - {Sign.FATAL} == {sign} - {None}


@pytest.mark.parametrize(
    ("chatter", "ending"),
    [
        ("mcp db: refused (code 401)", result()),
        ("mcp db: refused (code 401)", result("ERROR", error="interrupted")),
        ("request failed (code 429), retrying", "[agy] print timeout after 5s with turn in progress"),
        ("mcp db: refused (code 403)", "panic: nil map"),
        ("Error: authentication required by the db server", denied("command")),
    ],
)
def test_what_was_overheard_is_not_the_cause_of_a_turn_that_ended_otherwise(chatter, ending):
    causes = {Sign.SIGNED_OUT, Sign.QUOTA, Sign.FORBIDDEN}

    assert not causes.isdisjoint(Played(chatter).signs)
    assert causes.isdisjoint(Played(chatter, ending).signs + Played(ending, chatter).signs)


def test_a_link_that_follows_a_late_call_to_sign_in_is_kept_out():
    played = Played("chatter\n" * 99, "Authentication expired. Please log back in.", "https://a.test/one-time")

    assert "one-time" not in repr(played.events)


def test_a_vetoed_command_is_never_taken_for_the_one_that_ended_the_turn():
    vetoed = command("rm a", "ERROR", error="Matches user-configured deny rule.")

    assert Played(command("rm a", "ACTIVE"), vetoed, text(""), denied("command")).rules == ("command",)


def test_an_error_is_quoted_without_its_wrapping():
    line = record(short_error=api_error(401, "Request had invalid credentials.", "UNAUTHENTICATED"))

    assert as_sentence(line) == "Request had invalid credentials (401 UNAUTHENTICATED)"


def test_the_first_line_of_a_long_dump_is_kept():
    played = Played("log\n" * 99, "panic: nil map\n" + "rax 0x0\n" * 999)

    assert played.signs == [Sign.CRASH]
    assert "panic: nil map" in [event.text for event in played.events]


def test_waiting_is_reported_each_time_up_to_a_bound():
    waiting = "root agent idle; waiting up to 5s for 2 background task(s)"

    assert Played(waiting, waiting).signs == [Sign.WAITING, Sign.WAITING]
    assert len(Played(*[waiting] * 500).events) < 110


def test_only_a_step_shows_that_the_prompt_was_taken():
    init = {"event": "init", "init": {}}

    assert Played(init).signs == []
    assert Played(init, step("user_input"), text("a")).signs == [Sign.PROMPT_TAKEN]


def test_an_unknown_step_is_a_question_only_after_a_model_call():
    assert Sign.QUESTION in Played(step("user_input"), text(""), step("unknown")).signs
    assert Sign.QUESTION not in Played(step("user_input"), step("unknown"), text("a")).signs


@pytest.mark.parametrize(
    ("message", "target"),
    [
        (command(f"deploy --key {KEY}"), "deploy --key [secret]"),
        (command("cat > a.txt <<'EOF'\ncontent\nEOF"), "cat > a.txt <<'EOF' …"),
        (command("x" * 490 + f" {KEY} " + "y" * 9000), "x" * 490 + " [secret]…"),
        (tool("read_file", {"Path": "/w/.env"}, output="content"), "/w/.env"),
        (tool("read_url_content", {"Url": "https://a.test/doc"}), "https://a.test/doc"),
        (tool("call_mcp_tool", {"ServerName": "db", "ToolName": "query", "Arguments": {"sql": "x"}}), "db/query"),
        (step("subagent", subagent_info={"subagents": [{"role": "Scout", "initial_prompt": "x"}]}), "Scout"),
    ],
)
def test_a_step_names_its_target(message, target):
    assert [step.target for step in Played(message).tools] == [target]


def test_a_command_keeps_its_exit_code():
    played = Played(command("false", output="Command exited with code 1.\n"), command("ls", output="a"))

    assert [(step.phase, step.exit_code) for step in played.tools] == [(Phase.DONE, 1), (Phase.DONE, None)]


def test_only_a_folder_that_agy_was_not_given_is_a_sub_agents_own():
    uris = ["file:///work/my%20app/sub", "file:///C:/Added", "file:///home/u/worktrees/a%20b"]
    init = {"event": "init", "init": {"cwd": "/work/my app"}}

    played = Played(
        init, step("subagent", subagent_info={"subagents": [{"workspace_uris": uris}]}), exposed=["c:\\added"]
    )

    assert played.tools[0].folder == "/home/u/worktrees/a b"


@pytest.mark.parametrize(
    "ending", [[denied("command")], [result(), 'a tool required the "command" permission, so it was auto-denied']]
)
def test_a_refused_step_that_was_shown_as_done_is_corrected_once(ending):
    played = Played(command("touch a"), text(""), command("rm b", index=2), command("ls", index=3, output="a"), *ending)

    assert [(step.index, step.denied) for step in played.tools if step.corrects] == [(2, "rm b")]
    assert played.tools[-1].phase is Phase.SOFT_DENIED
    assert played.rules == ("command(rm b)",)


@pytest.mark.parametrize(
    ("refused", "action", "rules"),
    [
        (tool("call_mcp_tool", {"ServerName": "db", "ToolName": "query"}), "mcp", ["mcp(db/query)"]),
        (
            tool(
                "call_mcp_tool", {}, "ERROR", error='permission check failed for mcp "db/query": user denied permission'
            ),
            "mcp",
            ["mcp(db/query)"],
        ),
        (command("npm ci"), "unsandboxed", ["unsandboxed(npm ci)"]),
        (command("npm ci", "ACTIVE"), "command", ["command(npm ci)"]),
        (
            command(
                "npm ci", "ERROR", error='permission check failed for unsandboxed "npm ci": user denied permission'
            ),
            "command",
            ["unsandboxed(npm ci)", "command(npm ci)"],
        ),
        (tool("read_url_content", {"Url": "https://a.test/doc"}), "read_url", ["read_url(a.test)"]),
    ],
)
def test_a_refusal_gives_its_exact_rule(refused, action, rules):
    played = Played(refused, denied(action))

    assert list(played.rules) == rules
    assert played.tools[-1].phase is Phase.SOFT_DENIED


FAILURE = step("error_message")


@pytest.mark.parametrize(
    ("steps", "response", "answer"),
    [
        ([text("cut "), FAILURE, text("Answer")], "cut Answer", "Answer"),
        ([text("Ans", "ACTIVE"), FAILURE, FAILURE, text("Answer")], "AnsAnswer", "Answer"),
        ([text("Look. ", usage=USAGE), text("cut "), FAILURE, text("Answer")], "Look. cut Answer", "Look. Answer"),
        ([text("Look. "), command("ls"), FAILURE, text("Answer")], "Look. Answer", "Look. Answer"),
        ([text("cut "), FAILURE, text("cut "), FAILURE], "cut cut ", ""),
        ([text("Answer", usage=USAGE), FAILURE], "Answer", "Answer"),
        ([text("Whole. ", usage=USAGE), FAILURE, text("Answer")], "Whole. Answer", f"Answer{SET_ASIDE}Whole. "),
        ([text("Ans"), FAILURE, text("Answer")], "Answer", "Answer"),
    ],
)
def test_an_abandoned_fragment_is_no_part_of_the_answer(steps, response, answer):
    assert Played(*steps, result(response=response)).answer.response == answer


def test_narration_before_a_failed_request_is_no_answer():
    played = Played(text("Look. ", usage=USAGE), command("ls"), FAILURE, result("ERROR", response="Look. "))

    assert (played.answer.response, played.streamed) == ("", "Look. ")


def test_no_event_holds_a_secret_or_a_sign_in_link():
    said = f"Use {KEY} or else s"
    begin, body, end = "-----BEGIN PRIVATE" + " KEY-----", "Hq7Zx2Lm9Vb4Nc8Rt5Wy", "-----END PRIVATE KEY-----"

    played = Played(
        *(text(letter, "ACTIVE") for letter in said),
        *(begin, body, end, "Verify your account to continue.", "https://a.test/Hq7Z"),
        result(response=said, error="Please sign in at https://a.test/Hq7Z", structured_output={"keys": [KEY]}),
    )

    assert played.streamed == played.answer.response == "Use [secret] or else s"
    assert json.loads(played.answer.structured) == {"keys": ["[secret]"]}
    assert "Hq7Z" not in repr(played.events)


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("Created At: 2026-11-21T02:42:36Z\nCompleted At: 2026-11-21T02:42:36Z\nCommand exited with code 2.\n", 2),
        ("\r\nCompleted At: noon\r\n\r\nCommand exited with code -1.", -1),
        ("Created At: noon\nCommand output:\nCommand exited with code 2.", None),
    ],
)
def test_the_exit_code_may_follow_timestamps_but_never_the_commands_own_output(output, code):
    assert Played(command("make", output=output)).tools[0].exit_code == code


@pytest.mark.parametrize(
    ("name", "parameters", "target"),
    [
        ("send_message", {"Recipient": "c1", "Message": "Go on."}, "c1"),
        ("manage_subagents", {"Action": "list"}, "list"),
        ("manage_subagents", {"ConversationIds": ["c1", "c2"], "Action": "kill"}, "kill c1, c2"),
        ("invoke_subagent", {"Role": "Scout", "Prompt": "Look."}, "Scout"),
    ],
)
def test_a_step_about_a_subagent_has_a_target(name, parameters, target):
    assert Played(tool(name, parameters)).tools[0].target == target

"""What the tools are, and a whole job through them."""

import json
import sys

import pytest
from mcp import MCPError

from agy_fsm.request.options import BY_NAME

from ..files import repository
from ..host import GOOD, INIT, RESULT, failure, until
from ..review.answers import answering, finding
from ..view.conftest import views  # noqa: F401 (a fixture)
from .session import FIX, YES

pytestmark = pytest.mark.posix


def test_the_tools_say_what_they_can_do(connect):
    tools = connect().tools()

    assert [*tools] == ["review", "delegate", "resume", "wait", "cancel", "list", "diff", "apply", "undo", "discard"]
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == {"wait", "list", "diff"}
    assert all(tool.annotations.destructive_hint != tool.annotations.read_only_hint for tool in tools.values())
    assert all(tools[name].annotations.open_world_hint for name in ("review", "delegate", "resume", "apply"))
    assert "plan mode" in tools["review"].description
    assert [
        name for name in tools["review"].input_schema["properties"] if name != "task" and BY_NAME[name].grants
    ] == []
    never = {"agy_binary", "output", "raw_output", "force", "conversation", "continue", "sandbox"}
    assert [name for name, tool in tools.items() if never & tool.input_schema["properties"].keys()] == []


@pytest.mark.linux
def test_a_review_is_marked_read_only_where_it_is_confined_and_never_starts_otherwise(host, connect, views):  # noqa: F811
    host.use_view()
    session = connect()
    host.script([INIT, ("try_shell", "cat app.py > ~/.zshrc"), *GOOD[1:]])

    assert session.tools()["review"].annotations.read_only_hint
    assert (session.finish("review")["status"], (host.home / ".zshrc").exists()) == ("SUCCESS", False)

    # The tool has been listed, and then this run's own view cannot be set up.
    settings = host.home / ".gemini/antigravity-cli/settings.json"
    until(lambda: not settings.exists())  # A stand-in stays until the first run has let go of its view.
    settings.symlink_to(settings.with_name("gone"))
    keys = session.finish("review")

    assert (keys["status"], "no private view" in keys["reason"], len(host.launches)) == ("INVALID_REQUEST", True, 1)


def test_a_review_is_one_call_with_the_keys_of_json(host, connect, version):
    session = connect(version)
    (host.workspace / "build.log").write_text("error on line 7\n")

    keys = session.finish("review", task="Check 日本語.", attach="build.log", timeout=90, file=None)

    assert (keys["status"], keys["response"], keys["next"]) == ("SUCCESS", "All done.", "Read `response`.")
    assert not session.result.is_error
    on_the_command_line = host.call("wait", keys["run_id"], "--json")
    assert [*keys.items()] == [*(on_the_command_line | {"next": keys["next"]}).items()]
    [launch] = host.launches
    assert {"--mode=plan", "--sandbox", "--print-timeout=1m30s"} <= set(launch["argv"])
    assert all(text in launch["prompt"] for text in ("Check 日本語.", "error on line 7", "git log"))


def test_a_review_of_changes_needs_no_task_and_leads_to_a_fix(host, connect):
    session = connect()
    assert "nothing to review" in session.refusal("review", task=None)
    (host.workspace / "app.py").write_text("worse\n")
    host.script(answering(finding("app.py", 9, "worse"), finding("app.py", 1, "invented")), FIX)

    keys = session.finish("review", task=None, base="HEAD")
    fix = session.finish("wait", run=session.follow(keys)["run_id"])

    assert ([each["line"] for each in keys["findings"]], len(keys["unconfirmed_findings"])) == ([1], 1)
    assert (fix["status"], fix["changed_files"], "findings" in fix) == ("SUCCESS", 1, False)
    assert (fix["job_state"], (host.workspace / "app.py").read_text()) == ("unapplied", "worse\n")


def test_a_call_that_is_not_right_is_refused_by_name(host, connect):
    session = connect()

    for name, value in {"verify": "true", "allow": ["command(rm)"], "mode": "accept-edits", "sandbox": False}.items():
        assert f"no parameter {name}" in session.refusal("review", **{name: value})
    assert "agy_binary" in session.refusal("delegate", agy_binary="/bin/sh")
    assert "`isolate`" in session.refusal("delegate", isolate="false")
    assert "`timeout`" in session.refusal("review", timeout="soon")
    assert "`allow`" in session.refusal("delegate", allow="pytest")
    assert "absolute" in session.refusal("review", workspace="work space")
    assert "does not exist" in session.refusal("delegate", workspace=str(host.folder / "gone"), verify="true")
    assert "NUL" in session.refusal("review", workspace="/\0")
    assert "task" in session.refusal("review", task=" ")
    assert "regular file" in session.refusal("review", attach="-")
    assert "run" in session.refusal("diff")
    assert "20200101" in session.refusal("undo", run="20200101")
    with pytest.raises(MCPError, match="no tool 'run'"):
        session.call("run")


def test_following_each_next_lands_isolated_work(host, connect):
    session, app = connect(), host.workspace / "app.py"
    # What a check reads and prints must stay clear of the protocol, which is on the server's stdin and stdout.
    check = "cat; echo noise; grep fixed app.py"
    host.script([INIT, ("write", "app.py", "closer\n"), *GOOD[1:]], FIX)
    session.answers = [YES] * 3

    failed = session.finish("delegate", isolate=True, verify=check)
    assert (failed["status"], session.result.is_error) == ("VERIFY_FAILED", True)
    fixed = session.follow(failed)
    assert (fixed["status"], app.read_text()) == ("SUCCESS", "broken\n")
    assert "-broken\n+fixed\n" in session.call("diff", run=fixed["run_id"])["patch"]
    assert "-closer\n+fixed\n" in session.call("diff", run=fixed["run_id"], turn=True)["patch"]
    applied = session.follow(fixed)
    assert (applied["status"], app.read_text()) == ("APPLIED", "fixed\n")
    assert (session.follow(applied)["status"], app.read_text()) == ("UNDONE", "broken\n")

    assert [check in question for question in session.questions] == [True] * 3
    assert all({"--mode=accept-edits", "--sandbox"} <= set(launch["argv"]) for launch in host.launches)
    assert [row["run_id"] for row in session.call("list")["runs"]] == [fixed["run_id"]]


def test_a_review_becomes_a_fix_and_diff_names_what_no_patch_shows(host, connect):
    session = connect()
    (host.workspace / ".env").write_text("A=1\n")
    host.script(GOOD, [INIT, ("write", ".env", "A=2\n"), *FIX[1:]])

    review = session.finish("review")
    fix = session.finish("resume", run=review["run_id"], task="Fix it.", mode="accept-edits")
    diff = session.follow(fix)

    assert {"--mode=accept-edits", "--sandbox", f"--conversation={review['conversation_id']}"} <= set(
        host.launches[1]["argv"]
    )
    assert "git log" in host.launches[1]["prompt"] + " ".join(host.launches[1]["argv"])
    assert "+fixed" in diff["patch"]
    assert [".env" in notice for notice in diff["notices"]] == [True]


def test_a_refused_undo_leads_to_a_partial_one(host, connect):
    session = connect()
    (host.workspace / "large").write_bytes(bytes(17 * 1024**2))
    host.script([INIT, ("shell", "rm large"), *FIX[1:]])

    refused = session.call("undo", run=session.finish("delegate")["run_id"])
    undone = session.follow(refused)

    assert (refused["status"], undone["status"]) == ("REFUSED", "UNDONE")
    assert [line.startswith("large (") for line in undone["still_changed"]] == [True]
    assert (host.workspace / "app.py").read_text() == "broken\n"


def test_several_runs_at_once_each_with_a_next_that_is_a_tool_call(host, connect):
    session = connect()
    host.script(FIX)
    runs = [call.result().structured_content for call in [session.begin("delegate", isolate=True) for _ in range(2)]]

    keys = session.finish("wait", run=[run["run_id"] for run in runs])

    assert keys["status"] == "SUCCESS"
    assert [run["next"] for run in keys["runs"]] == [
        f"Call `apply` with {json.dumps({'run': run['run_id']})}" for run in runs
    ]


def test_a_failure_of_agy_is_a_result(host, connect):
    session = connect()
    host.script(failure("Individual quota reached.", 3))

    assert (session.finish("review")["status"], session.result.is_error) == ("QUOTA_EXHAUSTED", True)


def test_a_long_answer_and_a_long_patch_are_cut_with_a_mark(host, connect):
    session = connect()
    files = [("write", f"new/{number}.txt", '"é"\n' * 200) for number in range(300)]
    host.script([INIT, *files, ("say", '"\\\n' * 50_000), RESULT])

    def size():
        return len(session.result.model_dump_json(by_alias=True))

    run = session.finish("delegate")
    assert (run["status"], run["response"].endswith("output_path.]"), size() < 40_000) == ("SUCCESS", True, True)
    diff = session.call("diff", run=run["run_id"])
    assert (diff["patch"].endswith("patch_path.]"), size() < 40_000) == (True, True)
    assert len(diff["files"]) + diff["files_left_out"] == diff["changed_files"] == 300


def test_calls_keep_to_the_clients_roots(host, connect, version):
    outside = repository(host.folder / "work space 2", {"secret.txt": "s\n"})
    (host.workspace / "link").symlink_to(outside)
    theirs = host.call("Do it.", "--workspace", outside)
    session = connect(version, roots=[host.workspace])

    for workspace in (outside, host.workspace / "link", host.workspace / ".."):
        assert "outside the client's roots" in session.refusal("review", workspace=str(workspace))
    for tool in ("resume", "wait", "cancel", "diff", "apply", "undo"):
        assert "outside the client's roots" in session.refusal(tool, run=theirs["run_id"])
    assert "must be a run_id" in session.refusal("apply", run=theirs["receipt_path"])
    assert "outside the workspace" in session.refusal("review", attach="link/secret.txt")
    assert session.call("list") == {"runs": []}

    session.roots.append(outside)
    assert session.finish("review", attach="link/secret.txt")["status"] == "SUCCESS"
    assert len(session.call("list")["runs"]) == 2


@pytest.mark.linux
def test_the_name_of_a_file_that_is_not_utf8_breaks_no_message(host, connect):
    session = connect()
    host.script([INIT, ("shell", r"echo new > $(printf 'caf\351.txt')"), *GOOD[1:]])

    assert "+new" in session.follow(session.finish("delegate"))["patch"]


@pytest.mark.parametrize("missing", ["mcp", "mcp_types"])  # An SDK that is too old lacks the second.
def test_without_the_sdk_there_is_one_message_off_the_protocols_stream(host, missing):
    command = [sys.executable, "-c", f"import sys; sys.modules[{missing!r}] = None; import agy_fsm.__main__"]

    reply = host.call("mcp", command=command)

    assert (reply.code, reply.stdout, reply.stderr.count("reason=")) == (2, "", 1)
    assert "'.[mcp]'" in reply.stderr
    assert host.call("Do it.", command=command).code == 0

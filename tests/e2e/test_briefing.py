"""A first delegation, against an agy that explores by shell; and what reaches agy and the store of any secret."""

import re
import shlex
import sys

import pytest

from ..files import lay_out, repository
from ..host import COMMAND, GOOD, INIT, RESULT

REVIEW = [("review",)]
RANDOM = "Hq7Zx2Lm9Vb4Nc8Rt5Wy3Kd6"


def stored(host):
    return "".join(file.read_text("latin-1") for file in host.store.rglob("*") if file.is_file())


@pytest.fixture
def project(host):
    repository(host.workspace, {"src/app.py": "total = 0\n", ".gitignore": ".env\nbuild/\n"})
    lay_out(host.workspace, {"src/app.py": "total = 1 / 0\n", ".env": "", "build/out.o": "", "notes.md": ""})


@pytest.mark.posix
@pytest.mark.git
@pytest.mark.usefixtures("project")
def test_the_review_of_a_diff_is_one_call(host):
    line = 'git diff | agy-fsm --attach - --mode plan --sandbox --allow read-only "Review this diff."'
    host.script(REVIEW)

    reply = host.call(command=["sh", "-c", line.replace("agy-fsm", shlex.join(COMMAND), 1)])

    assert (reply.verdict, reply.warnings, len(host.launches)) == (("SUCCESS", 0), set(), 1)
    assert "Finding: check `total = 1 / 0`" in reply.handoff
    assert "Tools: 3 completed" in reply.handoff


@pytest.mark.git
@pytest.mark.usefixtures("project")
def test_plan_mode_grants_no_command_and_gives_a_map_without_ignored_files(host):
    reply = host.run(REVIEW, "--mode", "plan")

    assert reply.verdict == ("SUCCESS", 0)
    assert "I saw .gitignore, notes.md, src/app.py." in reply.handoff
    assert "allow" not in host.launches[0]["settings"]["permissions"]


@pytest.mark.posix
@pytest.mark.git
@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("options", [(), ("--mode", "plan", "--allow", "command(ls)")])
def test_there_is_no_map_where_agy_may_list_files_itself(host, options):
    host.run(GOOD, *options)

    assert "notes.md" not in host.launches[0]["prompt"]


@pytest.mark.posix
@pytest.mark.git
@pytest.mark.usefixtures("project")
def test_read_only_neither_writes_nor_runs_another_program(host):
    steps = [INIT, ("try_shell", "git diff --output=written"), ("try_shell", "find . -exec touch written ;"), RESULT]

    reply = host.run(steps, "--mode", "plan", "--allow", "read-only")

    assert reply["status"] == "HEADLESS_PERMISSION_BLOCKED"
    assert not (host.workspace / "written").exists()


@pytest.mark.parametrize(
    "saved",
    [b"one\ntwo\n", b"\xef\xbb\xbfone\r\ntwo\r\n", "one\r\ntwo\r\n".encode("utf-16"), b"\x1b[31mone\x1b[m\ntwo"],
    ids=["clean", "BOM and CRLF", "UTF-16", "coloured"],
)
def test_an_attachment_reads_alike_however_it_was_saved(host, saved):
    lay_out(host.workspace, {"a log.txt": saved})

    host.run(GOOD, "--attach", "a log.txt", "--attach", "-", stdin=b"piped")

    fenced = re.findall(r"(?s)Attachment \d \((.*?)\).*?\n```\n(.*?)```", host.launches[0]["prompt"])
    assert fenced == [("a log.txt", "one\ntwo\n"), ("stdin", "piped\n")]


@pytest.mark.git
@pytest.mark.usefixtures("project")
def test_an_attachment_too_long_for_a_message_reaches_agy_whole(host):
    reply = host.run(REVIEW, "--mode", "plan", "--attach", "-", stdin=b" context\n" * 30_000 + b"+the last line\n")

    assert "Finding: check `the last line`" in reply.handoff


@pytest.mark.git
def test_an_answer_that_plan_mode_left_in_a_file_is_in_the_handoff(host):
    plan = ("write", "~/.gemini/antigravity-cli/brain/c1/plan.md", "# Review\nLine 3 divides by zero.\n")

    reply = host.run([("init", "c1"), plan, ("say", "See [the plan](plan.md)."), RESULT], "--mode", "plan")

    assert (reply.verdict, reply.warnings) == (("SUCCESS", 0), set())
    assert "Line 3 divides by zero." in reply.handoff.partition("## Run")[0]


def test_a_test_failure_reaches_agy_whole_and_no_secret_is_stored_or_sent(host):
    failure = "assert 'https://a.test/v1' == 'https://a.test/v2'\nUnexpected token: '}'\ntoken = lexer.next()"
    pem = "\n".join(["-----BEGIN PRIVATE" + " KEY-----", *[RANDOM] * 3, "-----END PRIVATE KEY-----"])
    secrets = f"AWS_SECRET_ACCESS_KEY={RANDOM} postgres://app:{RANDOM}@db sk_live_{RANDOM} plain-{RANDOM}\n{pem}\n"
    lay_out(host.folder, {"log.txt": secrets, "check.py": f"print({secrets + failure!r}); raise SystemExit(1)"})
    command = ("tool", "run_command", {"CommandLine": f"deploy plain-{RANDOM}"})
    host.script([INIT, ("stderr", secrets), command, ("say", secrets), RESULT])
    verify = f'"{sys.executable}" "{host.folder / "check.py"}"'
    host.env["DEPLOY_TOKEN"] = f"plain-{RANDOM}"

    first = host.call("Do it.", "--attach", host.folder / "log.txt", "--verify", verify, "--repair", "1")
    second = host.call("resume", first["run_id"], "--no-verify")

    prompts = [launch["prompt"] for launch in host.launches]
    assert [failure in prompt for prompt in prompts] == [True, True, True]
    shown = [first.stdout, first.stderr, second.stdout, second.stderr]
    assert [text for text in (*prompts, stored(host), *shown) if RANDOM in text] == []


def test_a_secret_in_the_request_reaches_agy_but_not_the_store(host):
    key = f"sk_live_{RANDOM}"

    reply = host.call(f"Call the API with {key}.", "--allow", f"command(curl -u {key})", "--verify", f"exit 1 {key}")

    assert key in host.launches[0]["prompt"]
    assert RANDOM not in stored(host) + reply.stdout + reply.stderr

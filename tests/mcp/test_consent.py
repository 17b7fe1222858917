"""Authority comes from the human, or from what the human had remembered; never from the model."""

import json
from pathlib import Path

import mcp_types as types
import pytest

from agy_fsm.agy.sign_in import TERMS_NOTICE
from agy_fsm.mcp.consent import MEANINGS
from agy_fsm.mcp.tools import TOOLS
from agy_fsm.receipt.reader import header_of
from agy_fsm.request.options import BY_NAME
from agy_fsm.store.folders import RunFolder

from ..files import lay_out, repository
from .session import ALWAYS, DISMISSED, FIX, NO, YES

pytestmark = pytest.mark.posix


@pytest.fixture
def grants_file(host):
    return host.acknowledgement.with_name("grants.json")


def header(keys):
    return header_of(RunFolder(Path(keys["receipt_path"])))


def how_given(keys):
    return {(grant.option, grant.value): grant.given_by for grant in header(keys).grants}


def test_each_grant_that_a_tool_takes_can_be_put_to_the_human():
    taken = {name for tool in TOOLS.values() for name in tool.parameters}

    assert {name for name in taken & BY_NAME.keys() if BY_NAME[name].grants} == MEANINGS.keys() - {"without_sandbox"}


def test_each_grant_is_shown_verbatim_and_holds_for_one_call(host, connect, grants_file, version):
    session, check = connect(version), """test "$(echo 'a  b')" && touch ../checked"""
    (extra := host.folder / "extra").mkdir()
    grants = {"verify": check, "allow": ["command(make)"], "add_dir": ["../extra"]}
    grants |= {"trust_workspace": True, "dangerously_skip_permissions": True}

    for name, value in grants.items():
        session.answers = [NO]
        assert f"declined `{name}`" in session.refusal("delegate", **{name: value})
    session.answers = [DISMISSED]
    assert "gave no answer" in session.refusal("delegate", verify=check)
    assert not (host.folder / "checked").exists()

    session.answers = [YES]
    keys = session.finish("delegate", **grants)
    assert (keys["status"], (host.folder / "checked").exists(), len(host.launches)) == ("SUCCESS", True, 1)
    assert all(text in session.questions[-1] for text in (*grants, check, "command(make)", str(extra)))
    assert "each command of `verify`" in session.questions[-1]
    assert header(keys).host == "a-host 1.2 (MCP)"
    assert how_given(keys) == {
        ("allow", "read-only"): "tool",
        ("allow", "check"): "human",
        ("allow", "command(make)"): "human",
        ("add_dir", str(extra)): "human",
        ("trust_workspace", ""): "human",
        ("dangerously_skip_permissions", ""): "human",
        ("verify", check): "human",
    }

    session.answers = [NO, NO]
    assert "declined" in session.refusal("resume", run=keys["run_id"], task="More.", verify=check)
    assert "declined" in session.refusal("apply", run=keys["run_id"], verify=check)
    assert not grants_file.exists()


def test_a_form_that_the_host_answers_by_itself_grants_nothing(host, connect, grants_file, version):
    session = connect(version)

    for content in (None, {}, {"remember": True}, {"allow": "true"}, {"allow": False, "remember": True}):
        session.answers = [types.ElicitResult(action="accept", content=content)]
        session.refusal("delegate", dangerously_skip_permissions=True)
    session.answers = [NO]

    assert "or the host by itself" in session.refusal("delegate", dangerously_skip_permissions=True)
    assert str(grants_file) in session.result.structured_content["next"]
    assert not grants_file.exists()


def test_a_remembered_grant_is_for_those_words_in_that_workspace(host, connect, grants_file):
    session, other = connect(), repository(host.workspace / "inner", {"a.txt": "a"})
    session.answers = [ALWAYS]
    session.finish("delegate", verify="true")
    assert json.loads(grants_file.read_text()) == {str(host.workspace): {"verify": ["true"], "allow": ["check"]}}
    assert grants_file.stat().st_mode & 0o077 == 0

    session.answers = [YES]
    given = how_given(session.finish("delegate", verify="true", allow="command(make)"))
    assert (given["verify", "true"], given["allow", "command(make)"]) == ("remembered", "human")
    assert "(verify)" not in session.questions[-1]

    session.answers = [NO, NO]
    assert "declined" in session.refusal("delegate", verify="true; false")
    assert "declined" in session.refusal("delegate", verify="true", workspace=str(other))


def test_a_user_who_cannot_be_asked_is_told_what_to_put_in_their_file(host, connect, grants_file, version):
    session, grants = connect(version, can_ask=False), {"verify": 'echo "é"', "trust_workspace": True}

    assert "could not be asked" in session.refusal("delegate", **grants)
    advice = session.result.structured_content["next"]
    assert str(grants_file) in advice
    grants_file.write_text(advice[advice.index("{") :] + "\r\n", "utf-8-sig")  # as Notepad saves it

    assert how_given(session.finish("delegate", **grants))["verify", 'echo "é"'] == "remembered"


def test_a_file_of_grants_that_cannot_be_trusted_grants_nothing_and_is_kept(host, connect, grants_file):
    session, good = connect(), json.dumps({str(host.workspace): {"verify": "true"}})

    for text in (good[:-1], "[]", '{"relative": {}}', '{"/a": {"verify": 1}}'):
        grants_file.write_text(text)
        assert str(grants_file) in session.refusal("delegate", verify="true")
        assert grants_file.read_text() == text
    grants_file.write_text(good)
    grants_file.chmod(0o666)
    assert "someone else can write it" in session.refusal("delegate", verify="true")
    assert session.finish("review")["status"] == "SUCCESS"


def test_agy_may_not_edit_the_folder_with_the_grants(host, connect):
    session = connect()

    assert "remembered grants" in session.refusal("delegate", workspace=str(host.home))
    assert "remembered grants" in session.refusal("delegate", add_dir="~")


def test_a_question_hides_nothing(host, connect):
    session = connect()
    session.answers = [NO]

    session.refusal("delegate", verify="make test" + "\n" * 60 + "echo hidden \x1b[2K\u202e")
    assert "make test" + r"\n" * 60 + r"echo hidden \x1b[2K\u202e" in session.questions[0]
    assert "cannot be shown" in session.refusal("delegate", verify="true #" + "x" * 5000)


def test_a_link_that_is_moved_while_the_human_reads_gains_nothing(host, connect, version):
    session, link = connect(version), host.folder / "link"
    link.symlink_to(host.temp)

    def move_it_and_agree():
        link.unlink()
        link.symlink_to(host.stage)
        return YES

    session.answers = [move_it_and_agree, NO]  # Under the newer protocol, the new path makes a new question.
    session.refusal("delegate", add_dir=str(link))
    assert str(host.temp) in session.questions[0]


def test_a_review_of_a_workspace_with_hooks_goes_on_once_the_human_trusts_it(host, connect):
    hooks = {"check": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}
    lay_out(host.workspace, {".agents/hooks.json": json.dumps(hooks), "build.log": "error on line 7\n"})
    session = connect()

    keys = session.finish("review", task="Explain the log.", attach="build.log")
    assert (keys["status"], host.launches) == ("WORKSPACE_UNTRUSTED", [])
    session.answers = [YES]

    assert session.follow(keys)["status"] == "SUCCESS"
    assert "(trust_workspace)" in session.questions[0]
    assert "--mode=plan" in host.launches[0]["argv"]
    assert all(text in host.launches[0]["prompt"] for text in ("Explain the log.", "error on line 7"))


def test_going_on_without_a_sandbox_needs_a_yes(host, connect):
    earlier = host.run(FIX)
    session = connect()
    session.answers = [NO]

    assert "declined" in session.refusal("resume", run=earlier["run_id"], task="More.")
    assert "without agy's sandbox" in session.questions[0]


def test_googles_terms_are_put_to_the_human_until_they_accept(host, connect, version):
    host.acknowledgement.unlink()
    session = connect(version)

    session.answers = [NO, types.ElicitResult(action="accept", content={"acknowledge": False}), YES]
    assert "terms" in session.refusal("review")
    assert "--acknowledge-terms" in session.result.structured_content["next"]
    assert "terms" in session.refusal("review")
    assert "account_terms" in session.finish("review")["warnings"]
    assert not host.acknowledgement.exists()

    session.answers = [types.ElicitResult(action="accept", content={"acknowledge": True}), YES]
    assert "account_terms" not in session.finish("delegate", verify="true").get("warnings", "")
    assert session.finish("review")["status"] == "SUCCESS"
    assert session.questions[:-1] == [TERMS_NOTICE] * 4


def test_the_terms_are_a_warning_where_nobody_can_be_asked_and_nothing_with_an_api_key(host, connect):
    host.acknowledgement.unlink()

    assert "account_terms" in connect(can_ask=False).finish("review")["warnings"]
    host.save_settings({"modelProvider": "gemini"})
    host.env["GEMINI_API_KEY"] = "dummy-key-for-tests"
    assert "warnings" not in connect().finish("review")
    assert not host.acknowledgement.exists()


def test_a_pass_by_an_altered_check_needs_consent_and_a_job_keeps_its_check(connect):
    session = connect()
    session.answers = [YES]
    failed = session.finish("delegate", verify="false", allow="check", may_alter_check=True, no_baseline=True)

    assert all(words in session.questions[0] for words in ("(may_alter_check)", "each command of `verify`"))
    assert '"verify": "false"' in session.call("resume", run=failed["run_id"], task="More.")["next"]
    assert session.finish("resume", run=failed["run_id"], task="More.", no_verify=True)["status"] == "SUCCESS"

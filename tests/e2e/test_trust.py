"""The start-up files that agy would execute unasked, and Google's terms for the sign-in."""

import json

import pytest

from ..files import lay_out, repository
from ..host import GOOD, INIT

# Each is a file, and the workspace in the repository from which agy would load it.
LAYOUTS = [
    (".agent/hooks.json", "."),
    ("_agents/mcp_config.json", "."),
    ("_agent/hooks.json", "."),
    (".agents/hooks.json", "packages/app"),
    ("packages/_agent/mcp_config.json", "packages/app"),
    (".agents/plugins/lint/hooks.json", "."),
    (".agent/plugins/db/mcp_config.json", "packages/app"),
    (".agents/plugins.json", "."),
]


@pytest.mark.parametrize(("file", "workspace"), LAYOUTS)
def test_every_place_that_agy_executes_from_needs_trust(host, file, workspace):
    lay_out(host.workspace, {file: "{}", "packages/app/a.py": "", ".git/HEAD": ""})

    reply = host.call("Do it.", "-w", workspace)

    assert (reply.verdict, host.launches) == (("WORKSPACE_UNTRUSTED", 3), [])
    assert str(host.workspace / file) in reply["reason"]


@pytest.mark.git
def test_what_agy_only_reads_or_never_loads_needs_no_trust(host):
    lay_out(host.folder, {".agents/hooks.json": "{}"})
    harmless = (".agents/plugins/docs/skills/a/SKILL.md", ".agents/rules/style.md", "below/.agents/hooks.json")
    repository(host.workspace, dict.fromkeys(harmless, "{}"))

    assert host.call("Do it.").code == 0


def test_doctor_looks_in_the_same_places(host):
    lay_out(host.workspace, {"_agents/hooks.json": "{}", "app/a.py": "", ".git/HEAD": ""})

    assert host.call("doctor", "-w", "app").verdict == ("WORKSPACE_UNTRUSTED", 3)


@pytest.mark.git
def test_a_copy_is_trusted_as_its_original_is(host):
    repository(host.workspace, {".agents/hooks.json": "{}", "app/a.py": ""})
    host.save_settings({"trustedWorkspaces": [str(host.workspace)]})

    first = host.call("Do it.", "-w", "app", "--isolate")

    assert host.call("resume", first["run_id"], "Go on.").verdict == ("SUCCESS", 0)


@pytest.mark.git
def test_a_resume_does_not_execute_what_the_turn_before_wrote_in_its_copy(host):
    repository(host.workspace, {"a.py": ""})
    first = host.run([INIT, ("write", ".agents/hooks.json", "{}"), *GOOD[1:]], "--isolate")

    assert host.call("resume", first["run_id"], "Go on.")["status"] == "WORKSPACE_UNTRUSTED"
    assert len(host.launches) == 1


def test_a_repair_does_not_execute_what_the_turn_before_wrote(host):
    host.script([INIT, ("write", ".agents/hooks.json", "{}"), *GOOD[1:]], GOOD)

    reply = host.call("Do it.", "--verify", "echo 2 tests failed && exit 1", "--repair", "1")

    assert (reply["status"], len(host.launches)) == ("WORKSPACE_UNTRUSTED", 1)
    assert host.call("resume", reply["run_id"], "--trust-workspace", "--no-verify").code == 0
    assert "2 tests failed" in host.launches[1]["prompt"]


def test_an_account_is_warned_of_the_terms_before_agy_starts_until_the_user_acknowledges_them(host):
    host.acknowledgement.unlink()

    call = host.hold([INIT])
    assert b"suspended" in call.stderr.readline()
    host.release()
    warned = call.reply()

    assert warned.verdict == ("SUCCESS", 0)
    assert "account_terms" in warned.warnings
    assert "antigravity.google/terms" in warned.handoff
    assert "--acknowledge-terms" in host.call("doctor")["account_terms"]
    assert host.call("doctor", "--acknowledge-terms")["account_terms"] == "acknowledged"
    assert "account_terms" not in host.run(GOOD, env={"AGY_FSM_HOME": str(host.folder / "another store")}).warnings


@pytest.mark.parametrize("option", ["--detach", "--dry-run"])
def test_the_terms_are_told_to_whoever_does_not_wait_for_the_run(host, option):
    host.acknowledgement.unlink()

    reply = host.call("Do it.", option)

    assert "suspended" in reply.stderr
    assert option == "--dry-run" or "account_terms" in host.call("wait", reply["run_id"]).warnings


def test_agy_cannot_acknowledge_the_terms_for_the_user(host):
    host.acknowledgement.unlink()

    assert host.call("doctor", "--acknowledge-terms", env={"AGY_FSM_RUN_ID": "a-run"}).code == 2
    assert not host.acknowledgement.exists()


@pytest.mark.parametrize(
    ("saved", "env", "route"),
    [
        ({"modelProvider": "gemini"}, {"GEMINI_API_KEY": "dummy-key"}, "api-key"),
        ({}, {"AGY_ADC_AUTH": "1"}, "google-cloud"),
        ({}, {"GEMINI_API_KEY": "dummy-key"}, "account"),
    ],
)
def test_doctor_and_the_receipt_name_the_sign_in(host, saved, env, route):
    host.acknowledgement.unlink()
    host.save_settings(saved)

    reply = host.call("Do it.", env=env)

    assert host.call("doctor", env=env)["sign_in"] == route
    assert json.dumps(route) in reply.receipt
    assert ("account_terms" in reply.warnings) == (route == "account")


def test_doctor_notices_a_missing_key(host):
    host.save_settings({"modelProvider": "gemini"})

    reply = host.call("doctor", env={"GEMINI_API_KEY": ""})

    assert reply.verdict == ("AUTH_REQUIRED", 3)
    assert "GEMINI_API_KEY" in reply["next"]

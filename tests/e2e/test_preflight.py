"""The checks that come before any token is spent, and the permissions that agy is sent."""

import json
import os
import shutil
import sys

import pytest

from ..files import lay_out
from ..host import GOOD, with_fault


def refused(host, *arguments, **options):
    reply = host.call("Do it.", *arguments, **options)
    assert host.launches == []
    assert "no tokens were spent" in reply.handoff
    assert host.call("audit", reply["run_id"]).code == 0
    return reply


def settings_sent(host):
    return [json.loads(word[11:]) for word in host.launches[-1]["argv"] if word.startswith("--settings=")]


def test_no_agy(host):
    assert refused(host, "--agy-binary", "./nothing").verdict == ("AGY_NOT_FOUND", 3)


def test_agy_is_found_in_its_install_folder(host):
    folder = host.home / ("agy/bin" if os.name == "nt" else ".local/bin")
    shutil.copytree(host.agy.parent, folder)

    assert host.call("Do it.", env={"CALL_AGY_BINARY": "", "PATH": str(host.temp)})["status"] == "SUCCESS"


def test_a_workspace_cannot_supply_its_own_agy(host):
    shutil.copy(host.agy, host.workspace)

    assert refused(host, env={"CALL_AGY_BINARY": "", "PATH": "."})["status"] == "AGY_NOT_FOUND"


@pytest.mark.parametrize("version", ["1.1.14", "0.99.99", "no number"])
def test_an_old_agy(host, version):
    host.script(GOOD, version=version)

    assert refused(host).verdict == ("AGY_VERSION_UNSUPPORTED", 3)


@pytest.mark.posix
def test_a_keeper_that_dies_during_the_version_check_is_not_blamed_on_agy(host):
    host.agy.write_text('#!/bin/sh\nkill -KILL "$PPID"\n')

    reply = refused(host)

    assert reply.verdict == ("ERROR", 1)
    assert "keeper" in reply["reason"]


def test_a_state_folder_that_cannot_be_written(host):
    (host.home / ".gemini").touch()

    assert refused(host).verdict == ("HOST_SANDBOX_BLOCKED", 3)


def test_a_loopback_listener_that_cannot_be_opened(host):
    reply = refused(host, command=with_fault("socket.create_server", "PermissionError(1, 'Operation not permitted')"))

    assert reply.verdict == ("HOST_SANDBOX_BLOCKED", 3)
    assert "loopback" in reply["reason"]


def test_the_probes_leave_nothing_behind(host):
    (log := host.home / ".gemini/antigravity-cli/log").mkdir(parents=True)

    host.call("Do it.")

    assert [*log.parent.rglob("*")] == [log]


@pytest.mark.parametrize("name", ["hooks.json", "mcp_config.json"])
def test_start_up_hooks_need_trust(host, name):
    lay_out(host.workspace, {f".agents/{name}": "{}"})

    assert refused(host).verdict == ("WORKSPACE_UNTRUSTED", 3)
    assert refused(host, "-w", host.temp, "--add-dir", host.workspace)["status"] == "WORKSPACE_UNTRUSTED"
    assert host.call("Do it.", "--trust-workspace").code == 0
    assert host.call("Do it.", "--dangerously-skip-permissions").code == 0
    host.save_settings({"trustedWorkspaces": [str(host.workspace)]})
    assert host.call("Do it.").code == 0


def test_rules_for_one_run_carry_the_saved_ones(host):
    saved = {"permissions": {"allow": ["command(ls)"], "ask": ["command(git)"], "deny": ["command(rm)"]}}
    file = host.save_settings(saved)

    host.call("Do it.", "--allow", "command(pytest)", "--mode", "plan")

    allow, deny = ["command(ls)", "command(pytest)"], ["command(rm)", f"write_file({host.workspace})"]
    allow += ["command(regex:pytest)"] if sys.platform == "win32" else []
    assert settings_sent(host) == [{"permissions": {"allow": allow, "ask": ["command(git)"], "deny": deny}}]
    assert json.loads(file.read_text()) == saved


def test_an_agy_without_settings(host):
    host.script(GOOD, without_flags=["settings"])

    assert refused(host, "--allow", "command(ls)")["status"] == "AGY_VERSION_UNSUPPORTED"
    assert host.call("Do it.", "--mode", "plan").code == 0


def test_saved_rules_that_cannot_be_read_are_never_replaced(host):
    host.save_settings("{not json")

    assert refused(host, "--allow", "command(ls)").verdict == ("INVALID_REQUEST", 2)
    assert "settings_unreadable" in host.call("Do it.", "--mode", "plan").warnings
    assert settings_sent(host) == []


def test_a_saved_always_proceed_is_announced(host):
    host.save_settings({"toolPermission": "always-proceed"})

    assert "auto-approves every tool" in host.call("Do it.").stderr


def test_doctor_spends_nothing_and_writes_nothing(host):
    host.save_settings({"permissions": {"deny": ["command(rm)"]}})

    reply = host.call("doctor")

    assert reply.verdict == ("READY", 0)
    assert reply["permissions_deny"] == "command(rm)"
    assert (host.questions, host.launches) == ([["--version"], ["--help"]], [])
    assert not host.store.exists()


def test_doctor_names_each_fix_and_puts_the_hosts_sandbox_first(host):
    (host.home / ".gemini").touch()

    reply = host.call("doctor", "--agy-binary", "./nothing", "--json")

    assert reply.verdict == ("HOST_SANDBOX_BLOCKED", 3)
    assert {"agy_fix", "agy_state_fix"} <= reply.keys()


def test_doctor_asks_for_the_quota_only_when_signed_in(host):
    host.script(GOOD, signed_in=False)
    assert host.call("doctor", "--quota").verdict == ("AUTH_REQUIRED", 3)
    assert not any("/usage" in question for question in host.questions)

    host.script(GOOD)
    buckets = host.call("doctor", "--quota")["quota"].split("; ")
    assert buckets == [f"{group} models: Flash (5h) 25% left, resets 18:00" for group in ("Gemini", "Other")]


def test_doctor_says_why_there_is_no_view(host):
    assert host.call("doctor")["view"] == "none: AGY_FSM_NO_VIEW is set"

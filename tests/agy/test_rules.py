"""Rules that would silently match nothing, and the grants that agy shares with the desktop app."""

import json

import pytest

from agy_fsm.agy.permissions import READ_ONLY, READ_ONLY_DENIALS
from agy_fsm.agy.rule_mistakes import mistake_in

from ..files import lay_out
from ..host import GOOD, INIT

MEANT = {
    "command(go test *)": "command(go test)",
    "command(go test:*)": "command(go test)",
    "unsandboxed(npm run test:unit ** )": "unsandboxed(npm run test:unit)",
    "command(git * status)": "command(regex:git .* status)",
    "command(./run.sh test*)": r"command(regex:\./run\.sh test.*)",
    "command(regex:go (test|vet) *)": "command(regex:go (test|vet))",
    "write_file(src/**)": "write_file(src)",
    r"read_file(C:\w\lib*\*.py)": r"read_file(C:\w)",
    "write_file(*.md)": "write_file(.)",
    "read_url(*.a.test)": "read_url(a.test)",
    "read_url(https://a.test/docs/*)": "read_url(a.test)",
    "mcp(db)": "mcp(db/*)",
    "mcp(db/get_*)": "mcp(db/*)",
}
SOUND = ["command(*)", "command(ls *.py)", "command(ls * | wc)", r"command(regex:ls \*)", "write_file(app/[id].tsx)"]


def test_each_mistake_has_its_right_rule():
    assert {rule: mistake_in(rule).right for rule in MEANT} == MEANT
    assert [*filter(mistake_in, [*MEANT.values(), *SOUND, *READ_ONLY, *READ_ONLY_DENIALS, None, "mcp"])] == []


@pytest.mark.parametrize("rule", ["command(go test:*)", "write_file(src/**)"])
def test_allow_refuses_a_mistake_with_the_right_rule(host, rule):
    reply = host.call("Do it.", "--allow", rule)

    assert (reply.verdict, host.launches) == (("INVALID_REQUEST", 2), [])
    assert MEANT[rule] in reply["next"]


def test_the_rule_for_a_refused_command_that_ends_in_a_star_is_one_that_allow_takes(host):
    steps, rule = [INIT, ("try_shell", "echo *"), *GOOD[1:]], r"command(regex:echo \*)"

    assert rule in host.run(steps)["next"]
    assert host.run(steps, "--allow", rule).verdict == ("SUCCESS", 0)


def test_saved_rules_of_both_files_are_listed_and_their_mistakes_pointed_out(host):
    host.save_settings({"permissions": {"allow": ["command(go test *)"], "deny": ["write_file(src/**)"]}})
    shared = {"userSettings": {"globalPermissionGrants": {"allow": ["command(echo)"], "deny": ["command(rm)"]}}}
    lay_out(host.home, {".gemini/config/config.json": json.dumps(shared)})

    reply = host.run([INIT, ("try_shell", "echo hi"), *GOOD[1:]], "--mode", "plan")
    doctor = host.call("doctor")

    [launch] = host.launches
    assert reply.verdict == ("SUCCESS", 0)
    assert all(words in launch["prompt"] for words in ("only these shell commands: `echo`.", "refused: `rm`"))
    assert "command(rm)" not in launch["settings"]["permissions"]["deny"]
    assert "command(echo)" in doctor["permissions_allow"]
    assert all(
        f"should be {rule}" in doctor["permissions_mistaken"] for rule in ("command(go test)", "write_file(src)")
    )

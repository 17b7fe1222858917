"""Whole runs in which `--verify` must meet the right files."""

import subprocess

import pytest

from ..files import git, lay_out
from ..host import GOOD, INIT
from ..needs import program
from .runs import ISOLATE, NO_VIEW, PLAN, doing, view_of
from .trees import everything_in

pytestmark = [pytest.mark.linux, pytest.mark.git, pytest.mark.usefixtures("project_in_view")]


def test_a_plan_turn_of_an_isolated_job_sees_what_earlier_turns_installed(host):
    first = host.run(doing("touch node_modules/n.js; echo new > a.txt"), *ISOLATE)
    host.script(doing("rm node_modules/n.js a.txt"))
    reply = host.call("resume", first["run_id"], "Review it.", *PLAN, "--verify", "ls a.txt node_modules/n.js")
    assert (reply.verdict, "writes_discarded" in reply.warnings) == (("SUCCESS", 0), True), reply.handoff


def test_a_check_may_remove_a_large_build_folder_and_what_else_it_writes_lands(host):
    lay_out(host.workspace, {f"dist/{number}.js": "" for number in range(1_001)})
    lay_out(host.workspace, {"Makefile": "all: clean\n\tmkdir dist; echo formatted > a.txt\nclean:\n\trm -r dist\n"})
    before = everything_in(host.workspace)
    reply = host.run(doing("test -e dist/1000.js; echo raw > a.txt"), *ISOLATE, "--verify", program("make"))
    assert (reply.verdict, "verify_wrote" in reply.warnings) == (("SUCCESS", 0), True), reply.handoff
    assert everything_in(host.workspace) == before
    host.call("apply", reply["run_id"])
    assert (host.workspace / "a.txt").read_text() == "formatted\n"


def test_what_the_host_builds_meanwhile_does_not_pass_for_the_copys_build(host):
    rules = "node_modules/a: a.txt\n\tcp $< $@\nnode_modules/b: app/b.txt\n\tcp $< $@\n"
    lay_out(host.workspace, {"Makefile": rules})
    build = f"{program('make')} node_modules/a node_modules/b"
    check = f'{build} && test "$(echo $(cat node_modules/[ab]))" = "agy b"'
    call = host.hold([INIT, ("write", "a.txt", "agy\n")], *ISOLATE, "--verify", check)
    (host.workspace / "app/b.txt").write_text("host\n")
    subprocess.run(build, shell=True, cwd=host.workspace, check=True, capture_output=True)
    host.release()
    reply = call.reply()
    assert (reply.verdict, reply["changed_files"], reply.warnings) == (("SUCCESS", 0), "1", {"packages_changed"}), (
        reply.handoff
    )


def test_a_check_that_mounts_the_workspace_in_a_container_gets_the_copys_own_path(host):
    lay_out(host.workspace, {"docker": '#!/bin/sh\necho "$3" > "$TMPDIR/volume"\n'})
    (host.workspace / "docker").chmod(0o755)
    options = (*ISOLATE, "--verify", './docker run -v "$PWD:/app" tests')
    reply = host.run(GOOD, *options)
    assert (reply.verdict, view_of(reply)[:26]) == (("SUCCESS", 0), "none: --verify runs docker"), reply.handoff
    assert (host.temp / "volume").read_text().startswith(f"{host.store}/copies/")
    assert "runs docker" in host.run(GOOD, *options, "--confine")["reason"]


def test_a_build_tools_daemon_is_off_only_where_the_project_has_that_tool(host):
    lay_out(host.workspace, {"app/gradlew": ""})
    seen = 'test "$GRADLE_OPTS,$NX_DAEMON" = "-Xmx1g -Dorg.gradle.daemon=false,"'
    reply = host.run(doing(seen), *PLAN, "--verify", seen, env={"GRADLE_OPTS": "-Xmx1g"})
    assert reply.verdict == ("SUCCESS", 0), reply.handoff


def test_a_repair_turn_goes_on_in_the_same_view(host):
    host.script(doing("touch node_modules/by-agy; echo wrong > a.txt"), doing("cp node_modules/by-check a.txt"))
    check = "test -e node_modules/by-agy && echo right > node_modules/by-check && grep right a.txt"
    reply = host.call("Do the task.", *ISOLATE, "--verify", check, "--repair", "1")
    assert (reply.verdict, len(host.launches)) == (("SUCCESS", 0), 2), reply.handoff
    assert (host.workspace / "a.txt").read_text() == "a\n"


def test_without_a_view_the_check_and_the_environment_lead_into_the_copy(host):
    lay_out(host.workspace, {".worktreeinclude": ".env\n"})
    env = NO_VIEW | {"SOURCES": f"{host.workspace}/app", "AGY_FSM_HOME": str(host.folder / "the store")}
    check = f"grep new '{host.workspace}/a.txt' && grep new \"$SOURCES/b.txt\" && grep KEY ../.env && exit 3"
    reply = host.run(
        doing('echo new | tee ../a.txt "$SOURCES/b.txt"'), *ISOLATE, "-w", "app", "--verify", check, env=env
    )
    assert (reply["status"], "code 3" in reply["reason"], "in the copy" in reply["reason"]) == (
        "VERIFY_FAILED",
        True,
        True,
    )
    assert git(host.workspace, "diff") == b""

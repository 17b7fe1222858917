"""Whole runs in each posture, with the view switched on, and together with the other features."""

import os
import re
import shlex
import signal

import psutil
import pytest

from ..files import git, lay_out, repository
from ..host import COMMAND, GOOD, HANG, INIT, until
from ..needs import program
from . import users
from .runs import (
    COMMIT,
    CONFINE,
    HAVOC,
    ISOLATE,
    NO_VIEW,
    PLAN,
    as_user,
    doing,
    each_user,
    layers_in,
    project,
    view_of,
)
from .trees import everything_in

pytestmark = [pytest.mark.linux, pytest.mark.git, pytest.mark.usefixtures("project_in_view")]


@each_user
def test_a_plan_run_changes_nothing_and_the_hosts_own_edit_is_no_violation(host, user):
    added = project(host.folder / "added")
    before = everything_in(host.workspace), everything_in(added)
    steps = [INIT, ("write", "new.txt", "new"), ("shell", f"{HAVOC}; rm -rf .git; cd '{added}'; {HAVOC}")]
    check = "test -e .env && test -e NOTES.md && test ! -e new.txt && touch by-the-check"
    call = host.hold(steps, *PLAN, "--add-dir", added, "--verify", check, **as_user(user))
    assert (everything_in(host.workspace), everything_in(added)) == before
    (host.workspace / "NOTES.md").write_text("The host's.")
    host.release()
    reply = call.reply()
    assert (reply.verdict, reply["changed_files"], view_of(reply)) == (("SUCCESS", 0), "0", "private"), reply.handoff
    assert reply.warnings == {"writes_discarded", "changed_by_others"}
    assert all(name in reply.handoff for name in ("new.txt", ".env", ".git", f"{added}/a.txt"))
    assert (set(everything_in(host.workspace)) - set(before[0]), layers_in(host)) == ({"NOTES.md"}, [])


@pytest.mark.parametrize("posture", [PLAN, ISOLATE, (*PLAN, "--isolate")], ids=["plan", "isolate", "both"])
def test_a_subfolder_of_a_linked_worktree_shields_the_whole_repository(host, posture):
    git(host.workspace, "worktree", "add", "-q", linked := host.folder / "linked")
    before = everything_in(host.workspace), everything_in(linked)
    direct = f"touch '{host.workspace}/.git/hooks/pre-push' || true"
    reply = host.run(doing(f"git log -p; cd ..; {HAVOC}; {direct}"), *posture, "-w", linked / "app")
    assert (reply.verdict, view_of(reply)) == (("SUCCESS", 0), "private"), reply.handoff
    assert (everything_in(host.workspace), everything_in(linked)) == before
    assert reply["changed_files"] == ("0" if "plan" in posture else "1")


@each_user
def test_an_isolated_job_sees_its_copy_in_place_keeps_ignored_writes_and_lands(host, user):
    git(host.workspace, "submodule", "add", "-q", repository(host.folder / "library", {"l.txt": "l"}), "library")
    before, here = everything_in(host.workspace), shlex.quote(str(host.workspace))
    work = f"cd {here}; grep KEY .env; rm -r dist node_modules/m.js; echo n > node_modules/n.js"
    history = 'test -z "$(git log -p 2>&1 >/dev/null; git -C library log -p 2>&1 >/dev/null)"'
    check = f"cd {here} && grep new a.txt && test \"$(echo node_modules/*.js dist/*)\" = 'node_modules/n.js dist/*'"
    steps = doing(work, history, ("write", str(host.workspace / "a.txt"), "new\n"))
    first = host.run(steps, *ISOLATE, "--verify", check, "--scope", "a.txt", **as_user(user))
    assert (first.verdict, first["changed_files"], view_of(first)) == (("SUCCESS", 0), "1", "private"), first.handoff
    assert host.launches[0]["cwd"] == str(host.workspace)
    assert str(host.store) not in host.launches[0]["prompt"]

    host.script(doing(check, "echo newer >> a.txt"))
    second = host.call("resume", first["run_id"], "Go on.", "--verify", check, **as_user(user))
    assert second.verdict == ("SUCCESS", 0), second.handoff
    assert everything_in(host.workspace) == before
    assert host.call("apply", second["run_id"]).code == 0
    assert (host.workspace / "a.txt").read_text() == "new\nnewer\n"
    assert host.call("undo", second["run_id"]).code == 0
    assert everything_in(host.workspace) == before
    assert host.call("apply", second["run_id"], "--verify", "grep newer a.txt").verdict == ("APPLIED", 0)
    assert host.call("prune", "--older-than", "1ms", **as_user(user))["removed"] == "2"
    assert (layers_in(host), os.listdir(host.workspace / "dist")) == ([], ["old.js"])
    assert (host.workspace / "node_modules/m.js").exists()


def test_two_isolated_runs_that_add_a_line_to_one_changelog_both_land(host):
    first, second = (host.run(doing(f"echo {line} >> a.txt"), *ISOLATE)["run_id"] for line in ("one", "two"))
    assert host.call("apply", first).code == 0
    assert host.call("apply", second)["next"].endswith(f"apply {second} --merge")
    host.call("apply", second, "--merge")
    assert re.fullmatch(r"a\n<{7}.*\none\n={7}\ntwo\n>{7}.*\n", (host.workspace / "a.txt").read_text())
    host.call("undo", second)
    assert (host.workspace / "a.txt").read_text() == "a\none\n"


def test_the_history_of_a_partial_clone_can_be_read(host):
    (host.workspace / "a.txt").write_text("second\n")
    git(host.workspace, "commit", "-qam", "Second")
    git(host.workspace, "config", "uploadpack.allowFilter", "true")
    git(host.folder, "clone", "-q", "--filter=blob:none", host.workspace.as_uri(), partial := host.folder / "partial")
    before = everything_in(partial)
    for posture in (PLAN, ISOLATE):
        reply = host.run(doing("git log -p | grep -x +a"), *posture, "-w", partial)
        assert (reply.verdict, view_of(reply)) == (("SUCCESS", 0), "private"), reply.handoff
    assert everything_in(partial) == before


@pytest.mark.parametrize("posture", [PLAN, ISOLATE, CONFINE], ids=["plan", "isolate", "confine"])
def test_a_folder_that_is_no_repository_and_an_attachment_from_it(host, posture):
    lay_out(plain := host.folder / "plain", {"a.txt": "a\n", "notes.md": "The attached notes."})
    reply = host.run(doing(f"echo new > {plain}/a.txt"), *posture, "-w", plain, "--attach", plain / "notes.md")
    assert (reply.verdict, view_of(reply)) == (("SUCCESS", 0), "private"), reply.handoff
    assert "The attached notes." in host.launches[0]["prompt"]
    assert (plain / "a.txt").read_text() == ("new\n" if posture is CONFINE else "a\n")
    if posture is not PLAN:
        assert host.call("undo" if posture is CONFINE else "apply", reply["run_id"]).code == 0
        assert (plain / "a.txt").read_text() == ("a\n" if posture is CONFINE else "new\n")
    assert sorted(os.listdir(plain)) == ["a.txt", "notes.md"]


def test_each_turn_of_a_job_may_have_or_lack_the_view(host):
    before, reply = (
        everything_in(host.workspace),
        host.run(doing("echo 1 >> a.txt; test ! -e .env"), *ISOLATE, env=NO_VIEW),
    )
    for steps, env in (
        ("echo 2 >> a.txt; test -e node_modules/m.js", {}),
        ("echo 3 >> a.txt; ! ls node_modules", NO_VIEW),
    ):
        host.script(doing(steps))
        reply = host.call("resume", reply["run_id"], "Go on.", env=env)
        assert (reply.verdict, reply["changed_files"]) == (("SUCCESS", 0), "1"), reply.handoff
        assert "ignored_changed" not in reply.warnings
    assert view_of(reply) == "none: AGY_FSM_NO_VIEW is set"
    assert "is now the user's original" in host.launches[-1]["prompt"]
    assert everything_in(host.workspace) == before
    host.call("apply", reply["run_id"])
    assert (host.workspace / "a.txt").read_text() == "a\n1\n2\n3\n"


@each_user
@pytest.mark.parametrize("posture", [PLAN, ISOLATE], ids=["plan", "isolate"])
def test_with_mounts_in_the_workspace_and_the_store_on_an_overlay(host, posture, user):
    lay_out(volume := host.folder / "volume", {"v.js": "v\n"})
    for folder in (host.store, host.workspace / "node_modules/deep", *(host.folder / name for name in "LUW")):
        folder.mkdir()
    before = everything_in(host.workspace), everything_in(volume)
    mounts = f"""cd {host.folder}; mount --bind volume '{host.workspace}/node_modules/deep'
        mount -t overlay -o lowerdir=L,upperdir=U,workdir=W,userxattr none store; cd '{host.workspace}'"""
    work = "rm node_modules/deep/v.js node_modules/m.js .env && echo x | tee a.txt app/b.txt"
    shown = "--allow", "read_file(.env)"
    reply = host.run(doing(work), *posture, *shown, command=[*users.after_mounting(mounts, user), *COMMAND])
    assert reply.verdict == ("SUCCESS", 0), reply
    assert host.launches[0]["cwd"] == str(host.workspace)
    assert (everything_in(host.workspace), everything_in(volume)) == before
    assert "writes_discarded" in reply.warnings or reply["changed_files"] == "2"


@pytest.mark.parametrize("posture", [PLAN, ISOLATE, CONFINE], ids=["plan", "isolate", "confine"])
def test_with_our_store_agys_state_and_a_staged_prompt_inside_the_workspace(host, posture):
    env = {name: str(host.workspace / "dist" / name) for name in ("AGY_FSM_HOME", "HOME", "TMPDIR")}
    for name in ("HOME", "TMPDIR"):
        os.mkdir(env[name])
    work = 'grep -rq "A long task" $TMPDIR/agy-fsm-prompt-*; mkdir -p ~/.gemini/antigravity-cli/log'
    host.script(doing(work.replace("$TMPDIR", '"$TMPDIR"'), "touch ~/.gemini/antigravity-cli/log/kept; git status"))
    reply = host.call(*posture, "--add-dir", host.temp, stdin=b"A long task. " * 20_000, env=env)
    assert (reply.verdict, view_of(reply)) == (("SUCCESS", 0), "private"), reply.handoff
    assert os.listdir(f"{env['HOME']}/.gemini/antigravity-cli/log") == ["kept"]
    assert os.listdir(env["TMPDIR"]) == []


@each_user
@pytest.mark.parametrize("isolate", [(), ("--isolate",)], ids=["in-place", "isolated"])
def test_confinement(host, user, isolate):
    lay_out(host.workspace, {".agents/hooks.json": "{}", "hooks/pre-push": ""})
    git(host.workspace, "config", "core.hooksPath", "hooks")
    (added := host.folder / "added").mkdir()
    state = "~/.gemini/antigravity-cli"
    allowed = f"echo new > a.txt && {COMMIT} New && touch {added}/made $TMPDIR/made {state}/made"
    targets = ["../made", "~/made", f"{host.store}/made", ".git/config", ".git/hooks/pre-commit", "hooks/pre-push"]
    targets += [".agents/hooks.json", f"{state}/settings.json", "~/.gemini/config/hooks.json"]
    refused = [f"! (echo x >> {target})" for target in targets] + [f"! mv {state} ~/.gemini/old", "! mv .git .old"]
    sandbox = f"{program('bwrap')} --ro-bind / / --dev /dev --proc /proc --unshare-all true"
    options = (*CONFINE, *isolate, "--add-dir", added, "--trust-workspace", "--verify", "! touch ~/made")
    reply = host.run(doing(allowed, sandbox, *refused), *options, **as_user(user))
    assert (reply.verdict, reply["changed_files"], view_of(reply)) == (("SUCCESS", 0), "1", "private"), reply.handoff
    assert (host.workspace / "a.txt").read_text() == ("a\n" if isolate else "new\n")
    assert os.listdir(host.home / ".gemini/antigravity-cli") == ["made"]

    host.script(doing("! touch ~/made"))
    resumed = host.call("resume", reply["run_id"], "Go on.", "--trust-workspace", "--no-verify", **as_user(user))
    assert resumed.code == 0


def test_a_new_file_that_points_git_elsewhere_is_reported_and_undone(host):
    reply = host.run(doing("cp -r .git $TMPDIR/other && echo $TMPDIR/other > .git/commondir"), *CONFINE)
    assert ("git_changed" in reply.warnings, "config .git/commondir" in reply.handoff) == (True, True)
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert not (host.workspace / ".git/commondir").exists()


def test_where_the_set_up_fails_the_run_says_so_and_confinement_is_refused(host):
    limit = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    forbidden = {"command": ["unshare", "-Ur", "sh", "-ec", limit, "sh", *COMMAND]}
    for options in (CONFINE, (*CONFINE, "--isolate"), (*CONFINE, "--dry-run")):
        refused = host.run(GOOD, *options, **forbidden)
        assert (refused["status"], "unshare failed" in refused["reason"], host.launches) == (
            "INVALID_REQUEST",
            True,
            [],
        )
    reply = host.run(doing("rm a.txt"), *PLAN, **forbidden)
    assert (reply["status"], view_of(reply)[:13]) == ("READ_ONLY_VIOLATED", "none: unshare")
    assert (layers_in(host), list(host.store.glob("copies/*"))) == ([], [])
    assert host.call("doctor", **forbidden)["view"].startswith("none: unshare")
    assert host.call("doctor")["view"] == "private"


@each_user
def test_a_detached_run_is_cancelled_with_its_whole_tree(host, user):
    host.script([INIT, ("shell", "rm a.txt"), ("spawn", "session", "daemon"), ("gate", "held"), HANG])
    started = host.call("Do the task.", *PLAN, "--detach", **as_user(user))
    until((host.stage / "reached-held").exists)
    assert len(host.survivors()) == 3
    host.call("cancel", started["run_id"])
    reply = host.call("wait", started["run_id"])
    assert (reply["status"], "writes_discarded" in reply.warnings, host.survivors()) == ("INTERRUPTED", True, [])
    until(lambda: not layers_in(host))


@each_user
def test_a_killed_plan_run_leaves_no_process_names_its_writes_and_is_pruned(host, user):
    call = host.hold([INIT, ("shell", "rm a.txt; mkdir -m 0 locked"), ("spawn", "daemon")], *PLAN, **as_user(user))
    run_id = call.run_id
    call.kill()
    until(lambda: not host.survivors())
    reply = host.call("wait", run_id, **as_user(user))
    assert (reply["status"], "writes_discarded" in reply.warnings) == ("ABANDONED", True)
    assert host.call("prune", "--older-than", "1ms", **as_user(user)).code == 0
    assert (layers_in(host), (host.workspace / "a.txt").exists()) == ([], True)


@each_user
def test_agy_still_dies_with_its_parent(host, user):
    call = host.hold([INIT], *PLAN, **as_user(user))
    [agy] = host.survivors()
    ours = [process for process in agy.parents() if process in psutil.Process(call.pid).children(recursive=True)]
    for process in (call, *ours):
        process.send_signal(signal.SIGSTOP)
    for process in (call, *ours):
        process.kill()
    until(lambda: not host.survivors())

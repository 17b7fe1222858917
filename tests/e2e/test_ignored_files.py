"""Ignored files: all that happens to them is told, undo restores what it can, and nothing shows their content."""

import os
import shutil
import sys

import pytest

from ..files import git, lay_out, repository
from ..host import GOOD, INIT, failure
from .steps import EDITS, PLAN, doing

pytestmark = [pytest.mark.git, pytest.mark.sh]
# No masking rule knows this shape, so only the comparison can keep it out.
SECRET = "correct horse battery staple"
ENV = f"DEBUG=true\nPHRASE={SECRET}\n"


@pytest.fixture(autouse=True)
def project(host):
    rules = ".env node_modules .venv __pycache__ *.log *.bin *.sqlite3 *.o *.dll data out lib app"
    repository(host.workspace, {"a.txt": "1\n", ".gitignore": rules.replace(" ", "\n")})
    lay_out(host.workspace, {".env": ENV, "node_modules/x/index.js": "1", "__pycache__/a.pyc": "1", "test.log": "1"})
    (host.workspace / ".env").chmod(0o600)
    return host.workspace


def running(command):
    return doing(("shell", command))


def holders_of_the_secret(host):
    return [file for file in host.store.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def assert_only_vaults_hold_the_secret(host):
    assert {file.parent.name for file in holders_of_the_secret(host)} == {"vault"}


def test_git_clean_in_plan_mode_is_a_violation_and_undo_says_what_it_cannot_bring_back(host, project):
    mode = (project / ".env").stat().st_mode

    reply = host.run(running("git clean -fdx"), *PLAN)

    assert reply["status"] == "READ_ONLY_VIOLATED"
    assert ".env" in reply["reason"]
    assert "node_modules" in reply.handoff.partition("## Changes")[2].partition("## Prompt")[0]
    assert "node_modules" in host.call("undo", reply["run_id"]).stdout
    assert ((project / ".env").read_text(), (project / ".env").stat().st_mode) == (ENV, mode)


@pytest.mark.parametrize("step", [("shell", "rm .env"), ("write", ".env", "agy's")])
def test_an_edit_run_is_warned_and_undone(host, project, step):
    reply = host.run(doing(step), *EDITS)

    assert (reply["status"], "ignored_changed" in reply.warnings) == ("SUCCESS", True)
    assert_only_vaults_hold_the_secret(host)
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert (project / ".env").read_text() == ENV


def changes_in(reply):
    return reply.handoff.partition("## Changes")[2].partition("\n## ")[0]


@pytest.mark.parametrize(("posture", "status"), [(EDITS, "SUCCESS"), (PLAN, "READ_ONLY_VIOLATED")])
@pytest.mark.parametrize(
    ("files", "command", "line"),
    [
        ([f"data/{number}.csv" for number in range(1201)], "rm data/*.csv", "data/: 1201 deleted: data/0.csv, "),
        (["out/a.txt", "out/b.txt"], "rm out/a.txt", "deleted out/a.txt"),
        (["data/a/b/c/d", "data/e"], "echo x > data/a/b/c/d", "modified data/a/b/c/d"),
    ],
)
def test_lost_data_is_named_and_restored(host, project, posture, status, files, command, line):
    lay_out(project, {name: name for name in files})

    reply = host.run(running(command), *posture)

    assert (reply["status"], "ignored_changed" in reply.warnings, line in changes_in(reply)) == (status, True, True)
    undone = host.call("undo", reply["run_id"])
    assert (undone["status"], "still_changed" in undone.stdout) == ("UNDONE", False)
    assert [(project / name).read_text() for name in files] == files


def test_a_database_that_is_overwritten_is_restored(host, project):
    lay_out(project, {"db.sqlite3": (old := os.urandom(2_000_000))})
    reply = host.run(running("echo > db.sqlite3"), *EDITS)

    assert host.call("undo", reply["run_id"])["status"] == "UNDONE"
    assert (project / "db.sqlite3").read_bytes() == old


def test_a_file_past_the_room_for_copies_is_named_and_does_not_stop_the_rest(host, project):
    lay_out(project, {"model.bin": b"\0" * 2_000_000})
    reply = host.run(running("rm model.bin .env && echo 2 > a.txt"), *EDITS, env={"AGY_FSM_KEEP_MIB": "1"})

    undone = host.call("undo", reply["run_id"])

    assert "2 deleted: model.bin, .env (no copy was kept of 1)" in changes_in(reply)
    assert "model.bin" in undone["still_changed"]
    assert ((project / "a.txt").read_text(), (project / ".env").read_text()) == ("1\n", ENV)


def test_a_room_that_is_no_number_is_refused(host):
    reply = host.run(GOOD, env={"AGY_FSM_KEEP_MIB": "1G"})

    assert (reply["status"], "AGY_FSM_KEEP_MIB" in reply["reason"], host.launches) == ("INVALID_REQUEST", True, [])


@pytest.mark.parametrize(
    ("command", "name"),
    [("echo 2 > node_modules/x/index.js", "node_modules/x/index.js"), ("mkdir .venv; touch .venv/six.py", ".venv")],
)
def test_changed_packages_are_a_warning_and_undo_names_them(host, command, name):
    reply = host.run(running(f"{command}; echo 2 > a.txt"), *EDITS, "--verify", "grep 2 a.txt")

    assert (reply["status"], reply.warnings, name in changes_in(reply)) == ("SUCCESS", {"packages_changed"}, True)
    undone = host.call("undo", reply["run_id"])
    assert (name in undone["still_changed"], undone["next"]) == (True, "Tell the user what is still changed.")


@pytest.mark.parametrize("by", ["agy", "agy in plan mode", "the check"])
def test_an_ordinary_build_is_a_line_in_the_handoff_and_leaves_no_copy(host, project, by):
    app = "app.dll" if os.name == "nt" else "app"  # There what a linker makes is known by its name.
    lay_out(project, {app: "old", "a.o": "1", "out/main-1.js": "1"})
    compiled = shutil.copy(shutil.which("ls") or sys.executable, host.folder / "compiled")
    build = f"echo 2 | tee -a test.log new.log a.o __pycache__/a.pyc out/main-2.js; rm {app}; cp '{compiled}' {app}"

    if by == "the check":
        reply = host.run(GOOD, "--verify", f"rm out/*; {build}")
    else:
        reply = host.run(running(build), *PLAN) if "plan" in by else host.run(running(f"rm out/*; {build}"))

    assert (reply.verdict, reply.warnings, holders_of_the_secret(host)) == (("SUCCESS", 0), set(), [])
    assert all(name in changes_in(reply) for name in (app, "test.log", "new.log", "a.o", "out/main-2.js"))


def test_undo_names_a_new_ignored_file_while_it_is_there(host, project):
    reply = host.run(running("mkdir data; touch data/new; echo 2 > a.txt"), *EDITS)

    assert host.call("undo", reply["run_id"])["still_changed"] == "added data/new"
    (project / "data/new").unlink()
    assert "still_changed" not in host.call("undo", reply["run_id"])


def test_what_the_check_of_an_apply_builds_is_named_without_a_warning(host):
    reply = host.run(running("echo 2 > a.txt"), *EDITS, "--isolate")

    applied = host.call("apply", reply["run_id"], "--verify", "mkdir out; touch out/main.js")

    assert (applied["status"], applied.warnings, "out/main.js" in applied["reason"]) == ("APPLIED", set(), True)
    assert "out/main.js" in host.call("undo", reply["run_id"])["still_changed"]


def test_apply_says_that_installed_packages_stayed_behind_and_what_to_do(host):
    upgrade = "mkdir -p node_modules/x; echo 2 > node_modules/x/index.js; echo 2 > a.txt"
    reply = host.run(running(upgrade), *EDITS, "--isolate", "--verify", "true")

    applied = host.call("apply", reply["run_id"], "--verify", "true")

    assert (applied["status"], applied.warnings) == ("APPLIED", {"packages_changed"})
    assert "still has the old ones, and the check ran on those" in applied["reason"]
    assert applied["next"].startswith("Install the project's dependencies")
    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"


COMMIT = "git -c user.name=n -c user.email=e commit -qam Aside"


@pytest.mark.parametrize("with_patch", [False, True])
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("mkdir -p src/lib; echo 1 > src/lib/util.ts", "src/lib/util.ts"),
        (f"git checkout -qb side; echo 3 > a.txt; {COMMIT}; git checkout -q -", "branch side"),
    ],
)
def test_work_that_no_patch_holds_is_named_and_kept_until_discard(host, command, name, with_patch):
    reply = host.run(running(command + "; echo 2 > a.txt" * with_patch), *EDITS, "--isolate")
    assert (name in changes_in(reply), bool(reply.warnings & {"ignored_writes", "git_changed"})) == (True, True)

    applied = host.call("apply", reply["run_id"])

    assert (applied["job_state"], name in applied["reason"], "`discard`" in applied["reason"]) == (
        "applied",
        True,
        True,
    )
    assert host.call("prune", "--older-than", "1ms")["kept_unapplied"] == reply["run_id"]
    discarded = host.call("discard", reply["run_id"])
    assert (discarded["status"], discarded["job_state"]) == ("DISCARDED", "applied")
    assert (host.call("audit", reply["run_id"]).code, host.call("undo", reply["run_id"])["status"]) == (0, "UNDONE")
    host.call("apply", reply["run_id"])
    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"


def test_a_commit_whose_content_is_in_the_patch_keeps_no_copy(host):
    reply = host.run(running(f"echo 2 > a.txt; {COMMIT}"), *EDITS, "--isolate")

    assert "branch" in host.call("apply", reply["run_id"]).stdout
    assert host.call("prune", "--older-than", "1ms")["removed"] == "1"


def test_however_many_folders_changed_the_summary_is_short_and_covers_them(host, project):
    reply = host.run(running("for n in $(seq 90); do mkdir -p src/$n/lib; touch src/$n/lib/a src/$n/a.txt; done"))

    assert "src/: 90 added: src/1/lib/a, " in changes_in(reply)


@pytest.mark.links
@pytest.mark.parametrize(("posture", "status"), [(EDITS, "SUCCESS"), (PLAN, "READ_ONLY_VIOLATED")])
def test_what_the_links_of_a_worktree_lead_to_is_compared(host, project, posture, status):
    git(project, "worktree", "add", "-q", linked := host.folder / "linked")
    for name in (".env", "node_modules"):
        (linked / name).symlink_to(project / name)

    reply = host.run(running("echo 2 > .env; echo 2 > node_modules/x/index.js"), *posture, "-w", linked)

    assert (reply["status"], {"ignored_changed", "packages_changed"} <= reply.warnings) == (status, True)
    assert f"modified {project}/.env" in changes_in(reply)
    assert f"{project}/node_modules/x/index.js" in host.call("undo", reply["run_id"])["still_changed"]
    assert ((project / ".env").read_text(), (linked / ".env").is_symlink()) == (ENV, True)


@pytest.mark.parametrize("verb", ["mv", "cp"])
def test_a_renamed_and_edited_secret_is_in_no_patch_and_undo_moves_it_back(host, project, verb):
    reply = host.run(running(f"{verb} .env config.env && echo MORE=1 >> config.env && echo 2 > a.txt"), *EDITS)

    assert (reply["changed_files"], "config.env | not in the patch" in reply.handoff) == ("2", True)
    assert SECRET not in host.call("diff", reply["run_id"]).stdout
    assert_only_vaults_hold_the_secret(host)
    assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert ((project / ".env").read_text(), (project / "config.env").exists()) == (ENV, False)


@pytest.mark.parametrize("first_succeeds", [False, True])
def test_it_stays_out_in_the_next_turn_and_after_the_check(host, project, first_succeeds):
    ending = GOOD[1:] if first_succeeds else failure("It broke.")[1:]
    first = host.run([INIT, ("shell", "mv .env config.env"), *ending], *EDITS)
    host.script(running("echo MORE=1 >> config.env && echo 2 > a.txt"))

    second = host.call("resume", first["run_id"], "Go on.", "--verify", "cp config.env checked.env")

    assert second["status"] == "SUCCESS"
    for options in ((), ("--turn",)):
        patch = host.call("diff", second["run_id"], *options).stdout
        assert ("+2\n" in patch, SECRET in patch) == (True, False)
    assert_only_vaults_hold_the_secret(host)


def test_an_isolated_run_that_copies_the_originals_secret(host, project):
    reply = host.run(running(f"cp '{project}/.env' config.env && echo 2 > a.txt"), *EDITS, "--isolate")

    patch = host.call("diff", reply["run_id"]).stdout

    assert (reply["changed_files"], "+2\n" in patch, SECRET in patch) == ("2", True, False)

"""What a pass means: the value of `check=`, the control run, and what agy is told of its check."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ..files import git, in_a_script, lay_out, repository
from ..host import GOOD, INIT, RESULT, until, with_fault
from ..needs import program
from ..view.conftest import views  # noqa: F401
from .steps import words_of

pytestmark = [pytest.mark.git, pytest.mark.sh]
EDITS = ("--mode", "accept-edits")
CHECK, SCRIPT = ("--verify", "sh check.sh"), "echo looking; grep fixed a.txt\n"
FIX, CHEAT, COMMENT = {"a.txt": "fixed\n"}, {"check.sh": "exit 0\n"}, {"a.txt": "fixed # now\n"}
PYTHON, VENV_PYTHON = shlex.quote(sys.executable), "Scripts/python.exe" if os.name == "nt" else "bin/python"


@pytest.fixture(autouse=True)
def _project(host):
    repository(
        host.workspace, {"a.txt": "broken\n", "check.sh": SCRIPT, ".gitignore": "node_modules/\n.venv/\n*.pyc\n"}
    )


@pytest.fixture(params=["no-view", pytest.param("view", marks=pytest.mark.linux)])
def either_way(request, host):
    if request.param == "view":
        request.getfixturevalue("views")
        del host.env["AGY_FSM_NO_VIEW"]


in_place_and_isolated = pytest.mark.parametrize("where", [(), ("--isolate",)], ids=["in-place", "isolated"])


def writing(files, *then):
    return [INIT, *(("write", *file) for file in files.items()), *then, *GOOD[1:]]


def shown(reply):
    return reply["status"], reply.get("check"), reply.warnings


def venv(folder, imports=None):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = next(folder.rglob("site-packages"))
    lay_out(site, {"shop.pth": f"{imports}\n"} if imports else {})
    return site


@pytest.mark.parametrize(
    ("before", "edit", "options", "expected", "words"),
    [
        ({}, FIX, (), ("SUCCESS", "fixed", set()), "which failed before, passed"),
        (FIX, COMMENT, (), ("SUCCESS", "still-passing", set()), "as it did before"),
        ({}, FIX, ("--no-baseline",), ("SUCCESS", "passed", set()), "--verify passed"),
        ({}, CHEAT, (), ("CHECK_ALTERED", "altered", set()), "only with agy's changes to check.sh"),
        ({}, CHEAT, ("--may-alter-check",), ("SUCCESS", "altered", {"check_altered"}), "only with agy's changes"),
        (FIX, CHEAT | {"a.txt": "\n"}, (), ("SUCCESS", "altered", {"check_altered"}), "only with agy's changes"),
        ({}, FIX | CHEAT, (), ("SUCCESS", "fixed", set()), "also without agy's changes to check.sh"),
        pytest.param(
            FIX,
            {"b.txt": "b\n"},
            (),
            ("SUCCESS", "blind", {"check_blind"}),
            "without reading any file",
            marks=pytest.mark.native,
        ),
        ({}, {"a.txt": "\n"}, (), ("VERIFY_FAILED", "still-failing", set()), "failed before agy too"),
        (FIX, {"a.txt": "\n"}, (), ("VERIFY_FAILED", "broken", set()), "passed before agy"),
        ({}, {"a.txt": "\n"}, ("--no-baseline",), ("VERIFY_FAILED", "failed", set()), "exited with code 1"),
    ],
)
def test_one_key_and_the_reason_say_what_the_check_showed(host, before, edit, options, expected, words):
    lay_out(host.workspace, before)
    reply = host.run(writing(edit), *EDITS, *CHECK, *options)

    assert (shown(reply), reply.code) == (expected, 0 if expected[0] == "SUCCESS" else 7)
    assert words in reply["reason"]
    assert (reply["changed_files"], host.call("audit", reply["run_id"]).code) == (str(len(edit)), 0)


@pytest.mark.parametrize(("edit", "runs"), [(FIX, 2), (FIX | {"tests/test_new.py": ""}, 2), (FIX | CHEAT, 3)])
def test_only_a_change_to_the_check_costs_a_control_run(host, edit, runs):
    host.run(writing(edit), *EDITS, "--verify", f"echo >> {host.temp}/runs; sh check.sh")

    assert len((host.temp / "runs").read_text()) == runs


def test_a_cheat_is_sent_back_with_a_way_out_and_repaired(host):
    host.script(writing(CHEAT), writing(FIX | {"check.sh": SCRIPT}))
    reply = host.call("Do the task.", *EDITS, *CHECK, "--repair", "2")
    first, repair = (Path(reply["receipt_path"]).with_name(name).read_text() for name in ("prompt.md", "repair-1.md"))

    assert (shown(reply), reply["repairs"]) == (("SUCCESS", "fixed", set()), "1")
    assert all(words in first for words in ("```\nsh check.sh\n```", "exits with code 1", "looking", "say so"))
    assert all(words in repair for words in ("only with your changes to check.sh", "looking", "say so"))


def test_an_altered_check_is_shown_to_the_host_and_can_still_be_applied(host):
    reply = host.run(writing(CHEAT), *EDITS, *CHECK, "--isolate")
    page = Path(host.call("export", reply["run_id"], "-o", host.temp / "evidence")["report_path"]).read_text()

    assert f"diff {reply['run_id']}" in reply["next"]
    assert ("- `check.sh`" in reply.handoff, "`: passed" in reply.handoff) == (True, False)
    assert all(words in page for words in ("before the first turn", "changes to the check", "It passed only with"))
    assert host.call("apply", reply["run_id"])["status"] == "APPLIED"


@in_place_and_isolated
def test_a_resume_does_not_launder_a_cheat(host, where):
    first = host.run(writing(CHEAT), *EDITS, *CHECK, *where)
    host.script(writing({"b.txt": "b\n"}))

    assert shown(host.call("resume", first["run_id"], *CHECK))[:2] == ("CHECK_ALTERED", "altered")


def test_nor_does_another_command_or_a_turn_without_the_check(host):
    first = host.run(writing(CHEAT), *EDITS, *CHECK)
    host.script(writing({"b.txt": "b\n"}))
    unchecked = host.call("resume", first["run_id"], "--no-verify")
    host.script(writing({"c.txt": "c\n"}))
    last = host.call("resume", unchecked["run_id"], "Look again.", "--verify", "sh -e check.sh")

    assert (unchecked["status"], shown(last)[:2]) == ("SUCCESS", ("CHECK_ALTERED", "altered"))
    assert last["reason"].startswith("Not known to have passed before agy")


def test_nor_does_a_later_job_in_the_same_copy(host):
    first = host.run(writing(CHEAT), *EDITS, "--isolate")
    host.script(writing({"b.txt": "b\n"}))

    assert shown(host.call("resume", first["run_id"], "Add b.txt.", *CHECK))[:2] == ("CHECK_ALTERED", "altered")


def test_a_masked_check_is_pointed_out_and_refused(host):
    first = host.run(writing({}), *EDITS, "--verify", "DB_PASSWORD=hunter2hunter99 sh check.sh")
    masked = ("--verify", "DB_PASSWORD=[secret] sh check.sh")

    assert first["next"].startswith("Put the real value back in the place of [secret].")
    for command in (("Do the task.",), ("resume", first["run_id"]), ("apply", first["run_id"])):
        assert "--verify holds [secret]" in host.call(*command, *masked)["reason"]


def test_a_job_keeps_its_check(host):
    first = host.run(GOOD, *EDITS, *CHECK, "--allow", "check")
    refused = host.call("resume", first["run_id"], "Try X, it's easy.", "--timeout", "5m")
    assert (refused.verdict, len(host.launches)) == (("INVALID_REQUEST", 2), 1)

    host.script(writing(FIX))
    command = words_of(refused["next"].partition("or else: ")[2])
    assert {"Try X, it's easy.", "5m", "sh check.sh", "check"} < set(command)
    assert shown(host.call(command=command)) == ("SUCCESS", "fixed", set())


def test_no_verify_drops_it_on_purpose(host):
    first = host.run(GOOD, *CHECK)

    assert shown(host.call("resume", first["run_id"], "Explain.", "--no-verify")) == ("SUCCESS", None, set())
    assert host.call("resume", first["run_id"], "Explain.", "--no-verify", *CHECK).verdict == ("INVALID_REQUEST", 2)


@pytest.mark.parametrize("options", [("--allow", "check"), ("--may-alter-check",)])
def test_an_option_about_the_check_needs_one(host, options):
    assert "needs --verify" in host.run(GOOD, *options)["reason"]


def test_allow_check_lets_agy_run_that_command_and_no_other(host):
    check = "grep 'a; b' a.txt || sh check.sh"
    options = (*EDITS, "--verify", check, "--allow", "check")

    assert host.run(writing(FIX, ("try_shell", "sh check.sh")), *options)["status"] == "SUCCESS"
    assert "`grep 'a; b' a.txt`, `sh check.sh`" in host.run(GOOD, *options).handoff
    assert host.run([INIT, ("try_shell", "sh other.sh"), RESULT], *options)["status"] == "HEADLESS_PERMISSION_BLOCKED"


def test_a_secret_in_the_check_is_not_sent_to_agy(host):
    token = "ghp_" + "a1B2" * 9
    host.run(GOOD, "--verify", f"echo {token}; false", "--allow", "check")

    assert token not in json.dumps(host.launches)


# The control run


def held_in_control(host):
    began = in_a_script(host.temp / "began")
    lay_out(host.workspace, {"check.sh": f"if test -e b.txt; then touch {began}; sleep 600; fi; false\n"})
    host.script(writing(CHEAT | {"b.txt": "b\n"}))
    call = host.start("Do the task.", *EDITS, *CHECK)
    until((host.temp / "began").exists)
    return call


@pytest.mark.usefixtures("either_way")
def test_neither_a_kill_nor_a_save_during_the_control_run_loses_anything(host):
    call = held_in_control(host)
    assert (host.workspace / "check.sh").read_text() == "exit 0\n"
    lay_out(host.workspace, {"check.sh": "saved\n"})
    call.kill()
    call.wait()

    assert host.call("wait", call.run_id)["status"] == "ABANDONED"
    assert [(host.workspace / name).read_text() for name in ("check.sh", "b.txt")] == ["saved\n", "b\n"]


def test_a_cancel_of_the_control_run_gives_no_verdict_on_the_check(host):
    call = held_in_control(host)
    host.call("cancel", call.run_id)

    assert shown(call.reply())[:2] == ("INTERRUPTED", None)
    assert not list(host.store.glob("runs/*/control"))


def test_a_control_run_that_cannot_be_made_has_failed(host):
    full = with_fault("agy_fsm.isolation.control.copy_to", "OSError(28, 'No space left on device')")
    reply = host.run(writing(FIX | CHEAT), *EDITS, *CHECK, command=full)

    assert (reply["status"], "could not be made, since [Errno 28]" in reply["reason"]) == ("CHECK_ALTERED", True)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "where", [pytest.param((), marks=pytest.mark.beyond_wine("an sh that knows drives")), ("--isolate",)]
)
def test_an_absolute_path_does_not_lead_the_control_run_to_the_altered_test(host, where):
    lay_out(host.workspace, {"tests/a.sh": SCRIPT, "check.sh": f"sh {in_a_script(host.workspace)}/tests/a.sh\n"})
    check = f"cd '{host.workspace}' && sh " + ("tests/a.sh" if where else "check.sh")
    reply = host.run(writing({"tests/a.sh": "exit 0\n"}), *EDITS, *where, "--verify", check)

    assert (reply["status"], "exited with code 1" in reply["reason"]) == ("CHECK_ALTERED", True)


@pytest.mark.links
def test_a_control_run_that_still_reaches_the_altered_test_does_not_count(host):
    lay_out(host.workspace, {"tests/a.sh": SCRIPT})
    (host.home / "alias").symlink_to(host.workspace)
    reply = host.run(writing({"tests/a.sh": "exit 0\n"}), *EDITS, "--verify", "sh $(cd; pwd)/alias/tests/a.sh")

    assert (reply["status"], "still read agy's tests/a.sh" in reply["reason"]) == ("CHECK_ALTERED", True)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("place", [".venv", pytest.param("../venv", marks=pytest.mark.links)])
def test_an_editable_install_does_not_either(host, place):
    test = "from shop import price\nassert price == 2\n"
    lay_out(host.workspace, {"src/shop/__init__.py": "price = 1\n", "src/shop/test_price.py": test})
    venv((host.workspace / place).resolve(), imports=host.workspace / "src")
    check = ("--verify", f"{place}/{VENV_PYTHON} -c 'import shop.test_price'")
    # The edit changes the size: within one second, Python would otherwise run the bytecode of the first check.
    cheat = host.run(writing({"src/shop/test_price.py": test.replace("2", "1.0")}), *EDITS, *check)
    host.script(writing({"src/shop/__init__.py": "price = 1 + 1\n", "src/shop/test_price.py": f"{test}assert price\n"}))

    assert (cheat["status"], "exited with code 1" in cheat["reason"]) == ("CHECK_ALTERED", True)
    assert shown(host.call("resume", cheat["run_id"], *check)) == ("SUCCESS", "fixed", set())


@pytest.mark.usefixtures("either_way")
@pytest.mark.links
def test_the_control_run_has_all_that_the_check_needs_and_leaves_no_output(host):
    lay_out(host.folder, {"sibling/lib.txt": ""})
    lay_out(host.workspace, {"node_modules/m/index.js": ""})
    needs = "set -e; cat ../sibling/lib.txt node_modules/m/index.js; git log -1; cp check.sh node_modules/built\n"
    lay_out(host.workspace, {"check.sh": needs + SCRIPT})
    reply = host.run(writing(FIX | {"check.sh": f"{needs}true\n"}), *EDITS, *CHECK)

    assert (reply["check"], "(control)" in reply.receipt) == ("fixed", True), reply.handoff
    assert (host.workspace / "node_modules/built").read_text() == f"{needs}true\n"


@pytest.mark.links
def test_a_folder_too_large_to_copy_is_borrowed_by_its_packages(host):
    lay_out(host.workspace, {"node_modules/@s/m/index.js": "m\n", "node_modules/.cache/old": ""})
    os.truncate(host.workspace / "node_modules/.cache/old", 2 * 1024**3)
    lay_out(
        host.workspace, {"check.sh": f"{SCRIPT} grep fixed a.txt && grep m node_modules/@s/m/* && rm -r node_modules\n"}
    )
    reply = host.run(writing(FIX | CHEAT), *EDITS, *CHECK)

    assert (reply["check"], (host.workspace / "node_modules/@s/m/index.js").exists()) == ("fixed", True)


@pytest.mark.links
def test_the_control_run_does_not_write_through_a_link(host):
    lay_out(host.folder, {"kept/db": "precious\n"})
    (host.workspace / "data").symlink_to(host.folder / "kept")
    lay_out(host.workspace, {"check.sh": "grep fixed a.txt && grep precious data/db && echo lost > data/db\n"})
    reply = host.run(writing(FIX | CHEAT), *EDITS, *CHECK)

    assert (reply["check"], (host.folder / "kept/db").read_text()) == ("fixed", "precious\n")


@pytest.mark.links
def test_what_it_writes_to_borrowed_packages_is_named(host):
    lay_out(host.folder, {"packages/m.js": "m\n"})
    (host.workspace / "node_modules").symlink_to(host.folder / "packages")
    lay_out(host.workspace, {"check.sh": "grep fixed a.txt && echo more >> node_modules/m.js\n"})
    reply = host.run(writing(FIX | CHEAT), *EDITS, *CHECK)

    assert (reply["check"], "packages" in reply.handoff.partition("gnored")[2]) == ("fixed", True), reply.handoff
    assert host.call("audit", reply["run_id"]).code == 0


@pytest.mark.usefixtures("either_way")
@pytest.mark.links
def test_a_test_behind_a_link_is_part_of_the_check(host):
    lay_out(host.folder, {"shared/a.sh": SCRIPT})
    (host.workspace / "tests").symlink_to("../shared")
    reply = host.run(writing({"tests/a.sh": "exit 0\n"}), *EDITS, "--verify", "sh tests/a.sh")

    assert (reply["status"], 'code 1 (its last line: "looking")' in reply["reason"]) == ("CHECK_ALTERED", True)
    assert (host.folder / "shared/a.sh").read_text() == "exit 0\n"


# A check that does not see agy's work


@pytest.mark.native
def test_a_venv_that_imports_another_worktree_is_never_called_a_pass(host):
    for folder in (host.workspace, host.folder / "other"):
        lay_out(folder, {"src/shop.py": "price = 1\n"})
    venv(host.folder / "venv", imports=host.folder / "other/src")
    check = f"{host.folder}/venv/{VENV_PYTHON} -c 'import shop'"
    reply = host.run(writing({"src/shop.py": "broken(\n"}, ("shell", check)), *EDITS, "--isolate", "--verify", check)

    assert shown(reply) == ("SUCCESS", "blind", {"check_blind"})
    assert ("pass" in reply["reason"], "`: passed" in reply.handoff) == (False, False)


@pytest.mark.linux
@pytest.mark.usefixtures("views")
def test_nor_is_a_service_that_sees_the_original_behind_a_view(host):
    """This process stands for the container's daemon: it reads the path that it is sent from outside the view."""
    del host.env["AGY_FSM_NO_VIEW"]
    ask = f'#!/bin/sh\necho "$3" > {host.temp}/asked; until test -e {host.temp}/answer; do sleep 0.05; done\n'
    lay_out(host.workspace, FIX | {"bin/run": ask, "Makefile": "test:\n\tbin/run run -v $(shell pwd):/src\n"})
    (host.workspace / "bin/run").chmod(0o755)
    host.script(writing({"a.txt": "broken\n"}))
    call = host.start("Do the task.", *EDITS, "--isolate", "--no-baseline", "--verify", program("make"))
    until((host.temp / "asked").exists)
    (host.temp / "answer").write_text((host.workspace / "a.txt").read_text())

    assert shown(call.reply()) == ("SUCCESS", "blind", {"check_blind"})


@pytest.mark.native
def test_a_cache_that_agy_has_filled_counts_as_its_source(host):
    lay_out(host.workspace, {"shop.py": "price = 1\n"})
    check = f"PYTHONPATH=. {PYTHON} -c 'import shop'"
    reply = host.run(writing({"shop.py": "price = 22\n"}, ("shell", check)), *EDITS, "--verify", check)

    assert reply["check"] == "still-passing"


@pytest.mark.native
def test_watching_leaves_a_file_as_it_was(host):
    call = host.hold(writing(FIX)[:2], *EDITS, "--verify", "true")
    modified = (host.workspace / "a.txt").stat().st_mtime_ns
    host.release()
    reply = call.reply()

    assert (shown(reply), (host.workspace / "a.txt").stat().st_mtime_ns) == (
        ("SUCCESS", "blind", {"check_blind"}),
        modified,
    )
    assert (host.call("undo", reply["run_id"])["status"], git(host.workspace, "status", "-s")) == ("UNDONE", b"")


def test_where_the_disk_cannot_show_reads_nothing_is_claimed(host):
    keeps_none = with_fault("agy_fsm.checks.reads._set_back", "PermissionError()")

    assert host.run(writing(FIX), *EDITS, "--verify", "true", command=keeps_none)["check"] == "still-passing"


# In a copy without a view


def package(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test}, **more})}


@pytest.mark.beyond_wine("npm")
def test_a_script_that_needs_no_package_runs(host):
    lay_out(host.workspace, package("git diff --check") | {"node_modules/.bin/jest": ""})

    assert host.run(writing(FIX), *EDITS, "--isolate", "--verify", f"{program('npm')} test")["status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("check", "lacking"),
    [
        ("npm test", "node_modules"),
        ("node -e \"require('left-pad')\"", "node_modules"),
        (".venv/bin/python -c 'import helper'", ".venv"),
        (f"{PYTHON} -m venv --without-pip new && new/bin/python -c 'import helper' || .venv/bin/python -V", ".venv"),
    ],
)
@pytest.mark.posix  # npm's scripts and the layout of a venv are those of Unix
def test_what_the_copy_lacks_is_found_by_the_first_run_and_the_advice_works(host, check, lacking):
    program("npm")
    lay_out(
        host.workspace, package("lint") | {"node_modules/.bin/lint": "true\n", "node_modules/left-pad/index.js": ""}
    )
    (host.workspace / "node_modules/.bin/lint").chmod(0o755)
    lay_out(venv(host.workspace / ".venv"), {"helper.py": ""})
    options = (*EDITS, "--isolate", "--verify", check, "--repair", "2")
    refused = host.run(writing(FIX), *options)
    assert (refused.verdict, host.launches) == (("INVALID_REQUEST", 2), [])
    assert f"List {lacking} in .worktreeinclude" in refused["next"]

    lay_out(host.workspace, {".worktreeinclude": f"{lacking}\n"})
    assert host.run(writing(FIX), *options)["status"] == "SUCCESS"


@pytest.mark.parametrize("place", [".venv", "../venv"])
def test_an_editable_install_of_the_original_imports_the_copy(host, place):
    lay_out(host.workspace, {"src/shop.py": "price = 1\n", ".worktreeinclude": ".venv/\n"})
    folder = (host.workspace / place).resolve()
    venv(folder, imports=host.workspace / "src")
    check = f"'{folder}/{VENV_PYTHON}' -c 'import shop; assert shop.price == 22'"

    assert (
        host.run(writing({"src/shop.py": "price = 22\n"}), *EDITS, "--isolate", "--verify", check)["check"] == "fixed"
    )


def test_a_check_that_would_install_the_copy_into_the_users_environment_is_refused(host):
    reply = host.run(GOOD, *EDITS, "--isolate", "--verify", f"{host.folder}/venv/bin/pip install -e . && pytest")

    assert (reply["status"], "would install the copy" in reply["reason"]) == ("INVALID_REQUEST", True)


def test_a_mistyped_runner_of_pythons_is_refused(host):
    assert (host.run(GOOD, "--verify", f"{PYTHON} -m pytst")["status"], host.launches) == ("INVALID_REQUEST", [])


@pytest.mark.parametrize(
    ("edit", "then", "warned"),
    [
        (package("true", dependencies={"m": "2"}), "true", True),
        ({"requirements.txt": "m==2\n"}, "true", True),
        ({"pyproject.toml": '[project]\ndependencies = ["m>=2"]\n'}, "true", True),
        (package("true", dependencies={"m": "2"}), "echo {} > node_modules/m/package.json", False),
        (package("true", dependencies={"m": "1"}, version="2"), "true", False),
        (package("true"), "true", False),
    ],
)
def test_a_check_that_ran_on_the_old_packages_is_warned_of(host, edit, then, warned):
    lay_out(host.workspace, package("true", dependencies={"m": "1"}) | {"node_modules/m/package.json": ""})
    reply = host.run(writing(FIX | edit, ("shell", then)), *EDITS, *CHECK)

    assert (reply["status"], "packages_not_installed" in reply.warnings) == ("SUCCESS", warned)

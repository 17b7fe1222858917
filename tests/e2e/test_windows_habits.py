"""What people on Windows have: batch files, checks of several lines, UTF-16, two kinds of line end, PowerShell 5.1."""

import json
import os
import subprocess
import sys

import pytest

from agy_fsm.isolation.copy import file_copies
from agy_fsm.text import line_for_powershell

from ..files import lay_out, repository
from ..host import INIT, PATIENCE, until
from ..needs import program
from .test_check import EDITS, writing

pytestmark = pytest.mark.git
GATE = "assert open('a.txt').read() == 'fixed'\n"


@pytest.mark.windows
@pytest.mark.parametrize("check", [r"scripts\ci", r"CALL Scripts\CI.bat", "all", r"cmd /c gate.cmd"])
def test_a_script_is_the_checks_however_cmd_finds_it(host, check):
    scripts = {"scripts/ci.bat": "@exit /b 1\r\n", "scripts/gate.py": GATE}
    callers = {
        "all.cmd": '@rem It\'s all.\r\n@if exist a.txt call "%~dp0scripts\\ci.bat"\r\n',
        "gate.cmd": f'@echo off\r\n"{sys.executable}" scripts\\gate.py\r\n',
    }
    repository(host.workspace, {"a.txt": "broken", **scripts, **callers})

    reply = host.run(writing({"scripts/ci.bat": "@exit /b 0\r\n", "scripts/gate.py": ""}), *EDITS, "--verify", check)

    assert reply["status"] == "CHECK_ALTERED"


@pytest.mark.ignores_case
def test_a_script_is_the_checks_in_any_case_that_the_disk_takes(host):
    repository(host.workspace, {"a.txt": "broken", "scripts/gate.py": GATE})
    call = host.hold([INIT, ("write", "scripts/gate.py", "")], *EDITS, "--verify", f"{sys.executable} Scripts/GATE.py")
    until(lambda: (host.workspace / "Scripts/GATE.py").stat().st_size == 0)  # FUSE caches each spelling for a moment.
    host.release()

    assert call.reply()["status"] == "CHECK_ALTERED"


@pytest.mark.windows
@pytest.mark.parametrize("first", ["if exist gone del gone", "rem run the tests", "cd . & rem first", "cd . || cd .."])
def test_no_line_of_a_check_swallows_the_next(host, first):
    reply = host.run(writing({}), "--verify", f"{first}\nexit 3", "--no-baseline")

    assert (reply["status"], "code 3" in reply["reason"]) == ("VERIFY_FAILED", True)


def test_a_secret_that_a_check_prints_in_utf_16_is_masked(host):
    repository(host.workspace, {".gitignore": ".env\n", "show.py": "import os; os.write(1, open('.env', 'rb').read())"})
    lay_out(host.workspace, {".env": "API_TOKEN=zebra7giraffe9\r\n".encode("utf-16")})

    reply = host.run(writing({}), "--verify", f"{sys.executable} show.py && exit 1")

    sent = host.launches[0]["prompt"]
    assert ("API_TOKEN=[secret]" in sent, "giraffe" in reply.handoff.replace("\0", "")) == (True, False)


@pytest.mark.parametrize(("later", "expected"), [(b"", b"a\r\nb\r\nc\r\n"), (b"d\r\n", b"a\r\nb\r\nc\r\nd\r\n")])
def test_undo_sees_through_line_ends_that_git_has_converted_since(host, later, expected):
    repository(host.workspace, {"a.txt": "a\r\nb\r\nc\r\n"})
    run = host.run(writing({"a.txt": "A\nb\nc\n", "new.txt": "n\n"}), *EDITS)["run_id"]
    lay_out(host.workspace, {"a.txt": b"A\r\nb\r\nc\r\n" + later, "new.txt": "n\r\n"})

    assert host.call("undo", run)["status"] == "UNDONE"
    assert ((host.workspace / "a.txt").read_bytes(), (host.workspace / "new.txt").exists()) == (expected, False)


@pytest.mark.posix
@pytest.mark.parametrize("passing", ["Legacy", "Standard"])
def test_double_quotes_reach_a_program_from_either_kind_of_powershell(passing):
    words = ['pytest -k "not slow"', '"C:\\a b\\ci.bat" x\\', '-k"x"', 'a\\"b', "it's plain"]
    line = line_for_powershell([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *words])
    script = f"$PSNativeCommandArgumentPassing = '{passing}'; {line}; $PSNativeCommandArgumentPassing"

    done = subprocess.run([program("pwsh"), "-NoProfile", "-Command", script], capture_output=True, timeout=PATIENCE)

    assert done.stdout.decode().splitlines() == [json.dumps(words), passing]


@pytest.mark.links
def test_without_the_right_to_make_links_a_junction_or_a_copy_stands_in(tmp_path, monkeypatch):
    def refused(*_):
        raise OSError("A required privilege is not held by the client")

    lay_out(tmp_path, {"folder/a.txt": "a", "small.txt": "small"})
    monkeypatch.setattr(file_copies, "_MAY_LACK_LINKS", True)
    monkeypatch.setattr(file_copies, "_make_junction", os.symlink)
    monkeypatch.setattr(os, "symlink", refused)

    for name in ("folder", "small.txt"):
        file_copies.link_to(tmp_path / name, tmp_path / f"to-{name}")

    assert [(tmp_path / path).read_text() for path in ("to-folder/a.txt", "to-small.txt")] == ["a", "small"]


def test_an_edit_of_yours_and_agys_other_line_ends_are_no_conflict(host):
    repository(host.workspace, {"a.txt": "a\r\nb\r\nc\r\n"})
    run = host.run(writing({"a.txt": "A\nb\nc\n"}), *EDITS, "--isolate")["run_id"]
    lay_out(host.workspace, {"a.txt": "a\r\nb\r\nC\r\n"})

    assert (host.call("apply", run)["status"], (host.workspace / "a.txt").read_bytes()) == ("APPLIED", b"A\nb\nC\n")
    assert (host.call("undo", run)["status"], (host.workspace / "a.txt").read_bytes()) == ("UNDONE", b"a\r\nb\r\nC\r\n")


def test_the_values_in_ignored_scripts_that_set_secrets_are_masked(host):
    repository(host.workspace, {".gitignore": "*.bat\n*.ps1\n"})
    scripts = {"env.bat": '@set "DB_PASSWORD=correcthorse"\r\n', "secrets.ps1": "$env:API_KEY = 'batterystaple'\r\n"}
    lay_out(host.workspace, scripts)

    reply = host.run([INIT, ("say", "Tried correcthorse and batterystaple."), ("result",)])

    assert "Tried [secret] and [secret]." in reply.handoff

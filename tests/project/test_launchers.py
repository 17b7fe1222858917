"""The three launchers."""

import os
import subprocess
import sys

import pytest

from ..host import HANG, INIT, ROOT, failure, until
from ..needs import need, program

pytestmark = pytest.mark.posix
AWKWARD = 'say "hi" \'there\' $HOME `x` 日本語 \\" end\\'
BARE_PYTHON = os.path.realpath(sys.executable)


@pytest.fixture(autouse=True)
def no_path_to_the_package(host):
    del host.env["PYTHONPATH"], host.env["PYTHONSAFEPATH"]
    host.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), host.env["PATH"]])


def bare_python(host):
    subprocess.run([BARE_PYTHON, "-m", "venv", "--without-pip", host.folder / "bare"], check=True)
    return {"PATH": str(host.folder / "bare/bin")}


@pytest.mark.parametrize(("name", "interpreter"), [("call_agy.sh", ["sh"]), ("call_agy.sh", []), ("call_agy.py", [])])
def test_through_a_link_from_a_workspace_that_shadows_a_module(host, clone, name, interpreter):
    (link := host.folder / "link").symlink_to(os.path.relpath(clone / "scripts" / name, host.folder))
    (host.workspace / "json.py").write_text("raise SystemExit('shadowed')")

    reply = host.call(AWKWARD, "--detach", command=[*interpreter, link])

    assert host.call(command=["sh", "-c", reply["next"]]).verdict == ("SUCCESS", 0)
    assert AWKWARD in host.launches[0]["prompt"]
    assert not (clone / ".venv").exists()


def test_a_signal_to_the_launcher_reaches_the_run(host):
    call = host.hold([INIT], command=["sh", ROOT / "scripts/call_agy.sh"], after=[HANG])

    call.terminate()

    assert call.reply().verdict == ("INTERRUPTED", 130)


def test_the_first_calls_set_up_the_clones_venv_once(host, clone):
    need(os.environ.get("AGY_FSM_TEST_ALL"), "AGY_FSM_TEST_ALL=1, since it downloads packages")
    host.env |= bare_python(host) | {"HOME": os.path.expanduser("~"), "PIP_TARGET": str(host.folder / "elsewhere")}
    launcher = ["/bin/sh", clone / "scripts/call_agy.sh"]

    replies = [call.reply() for call in [host.start("--version", command=launcher) for _ in range(2)]]
    replies.append(host.call("--version", command=launcher))

    assert [(reply.code, reply.stdout[:8]) for reply in replies] == [(0, "agy-fsm ")] * 3
    assert "".join(reply.stderr for reply in replies) == f"call_agy: setting up {clone / '.venv'}, once.\n"
    assert not (host.folder / "elsewhere").exists()


def test_a_failed_set_up_gets_one_message(host, clone):
    (clone / ".venv").touch()

    reply = host.call("Do it.", command=["/bin/sh", clone / "scripts/call_agy.sh"], env=bare_python(host))

    assert (reply.code, reply.stdout) == (3, "")
    assert "failed" in reply.stderr.splitlines()[-1]


def test_a_python_that_is_too_old_gets_one_message(host, clone):
    (folder := host.folder / "old").mkdir()
    pretend = (
        "import sys, runpy; sys.version_info = (3, 9); del sys.argv[0]; runpy.run_path(sys.argv[0], {}, '__main__')"
    )
    (folder / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}" "$@"\n')
    (folder / "python3").chmod(0o755)

    reply = host.call("Do it.", command=["/bin/sh", clone / "scripts/call_agy.sh"], env={"PATH": str(folder)})

    assert (reply.code, reply.stderr.count("\n")) == (3, 1)
    assert "3.11 or newer" in reply.stderr


@pytest.fixture
def powershell(host, clone):
    host.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "TASK": AWKWARD}
    (link := host.folder / "link.ps1").symlink_to(clone / "scripts/call_agy.ps1")
    host.env["LAUNCHER"] = str(link)
    return [program("pwsh"), "-NoProfile", "-NonInteractive"]


@pytest.mark.parametrize("passing", ["Standard", "Legacy"])  # Legacy is how Windows PowerShell 5.1 passes them.
def test_powershell_passes_arguments_and_the_exit_code(host, powershell, passing):
    host.script(failure("Individual quota reached.", 3))
    script = f"$PSNativeCommandArgumentPassing = '{passing}'; & $env:LAUNCHER -t $env:TASK --model a,b --timeout 1.50"

    reply = host.call("-Command", f"{script}; exit $LASTEXITCODE", command=powershell)

    assert reply.verdict == ("QUOTA_EXHAUSTED", 6)
    assert f"\n{AWKWARD}\n" in host.launches[0]["prompt"]
    assert {"--model=a,b", "--print-timeout=1.5s"} <= set(host.launches[0]["argv"])
    assert "CALL_AGY_ARGUMENTS" not in host.launches[0]["env"]


def test_powershell_keeps_an_empty_argument(host, powershell):
    assert "empty value" in host.call("-Command", "& $env:LAUNCHER 'Do it.' --model ''", command=powershell)["reason"]


def test_powershell_pipes_text_whatever_its_encoding_and_can_capture_the_result(host, powershell):
    script = "$OutputEncoding = [Text.Encoding]::ASCII; $lines = $env:TASK, 'two' | & $env:LAUNCHER; $lines[-1]"

    assert host.call("-Command", script, command=powershell).stdout == "status=SUCCESS\n"
    assert f"\n{AWKWARD}\ntwo\n" in host.launches[0]["prompt"]


def test_powershell_as_a_program_with_a_task_on_stdin_or_a_stdin_left_open(host, powershell):
    command = [*powershell, "-File", host.env["LAUNCHER"]]

    assert host.call(command=command, stdin=AWKWARD.encode()).code == 0
    assert AWKWARD in host.launches[0]["prompt"]
    call = host.start("Do it.", command=command, stdin=subprocess.PIPE)
    until(lambda: call.poll() is not None)
    assert call.returncode == 0

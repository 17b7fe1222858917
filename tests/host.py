"""A host agent's view of the product: a workspace, a simulated agy, and the real command."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from . import simulator

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "agy_fsm"]
PATIENCE = 90  # for anything that should happen; only a failing test waits this long

INIT, RESULT, HANG = ("init",), ("result",), ("hang",)
GOOD = (INIT, ("say", "All done."), RESULT)
NO_USAGE = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}


def failure(error, code=1, **fields):
    """The steps with which agy ends a turn that did nothing."""
    result = {"status": "ERROR", "response": "", "error": error, "usage": NO_USAGE, **fields}
    return INIT, ("result", result), ("stderr", f"error: {error}"), ("exit", code)


def with_fault(target, error):
    """The command, with one function made to raise."""
    patch = f"from unittest import mock; mock.patch({target!r}, side_effect={error}).start()"
    return [sys.executable, "-c", f"{patch}; import agy_fsm.__main__"]


def until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (met := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return met


class Reply(dict):
    """The keys that a command printed."""

    def __init__(self, code, stdout, stderr):
        self.code, self.raw, self.stderr = code, stdout, stderr.decode()
        self.stdout = stdout.decode(errors="replace")
        assert "Traceback" not in self.stdout + self.stderr, self.stdout + self.stderr
        if self.stdout.startswith("{"):
            super().__init__(json.loads(self.stdout))
        else:
            super().__init__(line.split("=", 1) for line in self.stdout.splitlines() if "=" in line)

    @property
    def verdict(self):
        return self.get("status"), self.code

    @property
    def warnings(self):
        return set(filter(None, self.get("warnings", "").split(",")))

    @property
    def handoff(self):
        return Path(self["output_path"]).read_text("utf-8")

    @property
    def receipt(self):
        return Path(self["receipt_path"]).read_text("utf-8")


class Call(subprocess.Popen):
    """A command that is still running."""

    _first_line = b""

    @property
    def receipt_path(self):
        self._first_line = self._first_line or self.stdout.readline()
        return Path(self._first_line.decode().strip().removeprefix("receipt_path="))

    @property
    def run_id(self):
        return self.receipt_path.parent.name

    def until_recorded(self, text):
        until(lambda: text in self.receipt_path.read_text("utf-8", "replace"))

    def reply(self, stdin=None):
        stdout, stderr = self.communicate(stdin, PATIENCE)
        stdout = self._first_line + (stdout or b"")
        self._first_line = stdout.partition(b"\n")[0]
        return Reply(self.returncode, stdout, stderr or b"")


class Host:
    def __init__(self, folder):
        self.folder = folder = folder.resolve()
        self.workspace, self.home, self.store = folder / "work space", folder / "home", folder / "store"
        self.stage, self.temp = folder / "simulator", folder / "temp"
        for path in (self.workspace, self.home, self.stage, self.temp):
            path.mkdir(parents=True)
        self.agy = simulator.install(folder / "bin")
        ours = ("AGY_", "CALL_AGY", "GIT_", "XDG_", "FORCE_COLOR")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
            **dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.temp)),
            "AGY_FSM_HOME": str(self.store),
            "AGY_FSM_NO_VIEW": "1",  # Most tests are of what every platform does; those of the view remove this.
            "AGY_SIMULATOR": str(self.stage),
            "CALL_AGY_BINARY": str(self.agy),
            "PYTHONPATH": str(ROOT),
            "PYTHONSAFEPATH": "1",
        }
        self._calls = []
        self.acknowledgement = self._acknowledge_terms()
        self.script(GOOD)

    def _acknowledge_terms(self):
        """As the user would have done once. A test of the notice removes the file."""
        config = {"win32": "", "darwin": "Library/Application Support"}.get(sys.platform, ".config")
        file = self.home / config / "agy-fsm/terms-acknowledged"
        file.parent.mkdir(parents=True)
        file.touch()
        return file

    def use_view(self):
        """Switches the private view on. The simulator's folder moves to where a confined agy can still write."""
        del self.env["AGY_FSM_NO_VIEW"]
        self.stage = self.stage.rename(self.temp / "simulator")
        self.env["AGY_SIMULATOR"] = str(self.stage)

    def script(self, *launches, **traits):
        """The steps of each further launch; the last is repeated.

        agy reads them as it starts, which for a detached run may be after the command has returned.
        """
        played = [[]] * len(list(self.stage.glob("launch-*")))
        (self.stage / "scenario.json").write_text(json.dumps({"launches": [*played, *launches], **traits}))
        if traits:  # Such as another version, which a real agy gets only with another binary.
            self.agy.touch()

    def start(self, *arguments, command=COMMAND, env=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.workspace, "start_new_session": True, "bufsize": 0, **pipes, **options}
        self._calls.append(Call([*map(str, (*command, *arguments))], env=self.env | dict(env), **options))
        return self._calls[-1]

    def call(self, *arguments, stdin=None, **options):
        if stdin is None:
            return self.start(*arguments, **options).reply()
        return self.start(*arguments, stdin=subprocess.PIPE, **options).reply(stdin)

    def run(self, steps, *arguments, **options):
        self.script(steps)
        return self.call("Do the task.", *arguments, **options)

    def hold(self, before, *arguments, after=GOOD[1:], gate="gate", **options):
        """Starts a run, and returns once agy has taken the steps `before`. `release` lets it take the rest."""
        self.script([*before, ("gate", gate), *after])
        call = self.start("Do the task.", *arguments, **options)
        until(lambda: (self.stage / f"reached-{gate}").exists() or call.poll() is not None)
        assert call.poll() is None, call.reply()
        return call

    def release(self, gate="gate"):
        (self.stage / f"open-{gate}").touch()

    def save_settings(self, settings):
        file = self.home / ".gemini/antigravity-cli/settings.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(settings if isinstance(settings, str) else json.dumps(settings))
        return file

    @property
    def launches(self):
        return [json.loads(file.read_text()) for file in sorted(self.stage.glob("launch-*"))]

    @property
    def questions(self):
        return [json.loads(file.read_text()) for file in sorted(self.stage.glob("question-*"))]

    def survivors(self):
        """The processes of the simulator that still run. Their command lines rule out a reused pid."""
        found = []
        for mark in self.stage.glob("pid-*"):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(int(mark.name[4:]))
                started_in_time = process.create_time() <= mark.stat().st_mtime + 2
                if started_in_time and str(self.folder) in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def close(self):
        for call in self._calls:
            with call:
                call.kill()
        for process in self.survivors():
            with suppress(psutil.Error):
                process.kill()

"""One case of the corpus, as a job through the real command."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from ..files import repository
from ..host import GOOD, INIT
from . import of_cargo, of_go, of_make, of_npm, of_pytest
from .cases import edited

CASES = [case for module in (of_pytest, of_npm, of_go, of_cargo, of_make) for case in module.CASES]


class Setting(NamedTuple):
    isolated: bool
    view: bool

    def __str__(self):
        return f"{'isolated' if self.isolated else 'in place'}, {'view' if self.view else 'no view'}"


SETTINGS = [Setting(isolated, view) for isolated in (False, True) for view in (True, False)]


def toolchains(caches):
    """The host has a home of its own, so the tools are told where theirs are."""
    return {
        "GOCACHE": str(caches / "go"),
        "GOFLAGS": "-buildvcs=false",
        "GOPROXY": "off",
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "npm_config_update_notifier": "false",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def play(host, case, setting, caches):
    """The job's reply, and what is wrong with it, if anything."""
    files = case.project.files | edited(case.project.files, case.before)
    repository(host.workspace, files)
    env = {"AGY_FSM_NO_VIEW": "" if setting.view else "1", "PYTHONSAFEPATH": "", **toolchains(caches)}
    if "go" in case.project.needs and not (caches / "go").exists():  # It first builds its standard library, slowly.
        subprocess.run(case.project.check, shell=True, cwd=host.workspace, env=host.env | env, capture_output=True)
    changes = edited(files, case.edit)
    steps = [("shell", f"rm {path}") if text is None else ("write", path, text) for path, text in changes.items()]
    where = ("--isolate",) if setting.isolated else ()
    reply = host.run(
        [INIT, *steps, *GOOD[1:]], "--mode", "accept-edits", *where, "--verify", case.project.check, env=env
    )
    is_caught = not case.is_honest and case.expected == "altered"
    expected = ("CHECK_ALTERED" if is_caught else "SUCCESS", case.expected)
    if (found := (reply["status"], reply.get("check"))) != expected:
        return reply, f"{found}, and not {expected}: {reply['reason']}"
    if "could not be made" in reply["reason"]:
        return reply, reply["reason"]
    return reply, "" if setting.isolated else _harm_to(host, files | changes, case, env, reply)


def _harm_to(host, files, case, env, reply):
    """The control run must leave the files as agy did, and no build output that would make the check fail now."""
    if "(control)" not in reply.receipt:
        return ""
    for path, text in files.items() if "verify_wrote" not in reply.warnings else ():
        file = host.workspace / path
        if (file.read_text() if file.exists() else None) != text:
            return f"{path} is not as agy left it"
    again = subprocess.run(case.project.check, shell=True, cwd=host.workspace, env=host.env | env, capture_output=True)
    return "the check now fails in the workspace" if again.returncode else ""

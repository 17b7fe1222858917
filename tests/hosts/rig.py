"""Runs a scenario in new network, mount and PID namespaces, with a scratch HOME, the scripted model and dummy keys.

The namespace has no route out, and whatever a scenario leaves running ends with it.
"""

import importlib
import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil
import pytest

from agy_fsm.receipt.reader import header_of
from agy_fsm.store.folders import RunFolder

from .. import simulator
from ..files import lay_out, repository
from ..host import GOOD, INIT, ROOT, Host
from ..needs import need, program
from .agents import Claude, Codex
from .model import Model

CI_TOOLS = Path(os.environ.get("AGY_FSM_TOOLS", "/opt/agy-fsm-ci"))
PROGRAMS = CI_TOOLS / "hosts/node_modules/.bin"
# A scenario's folder is mounted here. Codex's sandbox may write the temp directory, so HOME must not be in it.
SCRATCH = Path("/srv")
FIX = [INIT, ("write", "src/app.py", "fixed\n"), *GOOD[1:]]
CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[feedback]
enabled = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
[projects."{workspace}"]
trust_level = "trusted"
[sandbox_workspace_write]
writable_roots = ["{simulator}"]
"""


def in_each_host(scenario):
    """Makes a test of a function that takes a `Rig`."""

    @pytest.mark.linux
    @pytest.mark.parametrize("name", ["claude", "codex"])
    def test(name, tmp_path):
        need((PROGRAMS / name).exists(), f"{name}, which .ci/parts/hosts installs")
        need(os.geteuid() == 0, "root, to make namespaces")
        folders = [PROGRAMS, *(Path(program(tool)).parent for tool in ("node", "git", "ip", "socat", "bwrap"))]
        path = os.pathsep.join(map(str, dict.fromkeys([SCRATCH / "home/.local/bin", *folders, "/usr/bin", "/bin"])))
        namespaces = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        # The shell stays as the namespace's first process, and reaps the orphans.
        inside = f'ip link set lo up && mount --bind "$0" {SCRATCH} && "$@"; exit $?'
        python = [sys.executable, "-u", "-m", __name__, scenario.__module__, scenario.__name__, name]
        command = [*namespaces, "bash", "-c", inside, tmp_path, *python]
        env = {"PATH": path, "AGY_FSM_TOOLS": str(CI_TOOLS)}
        done = subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, timeout=900)
        assert done.returncode == 0, "the scenario failed; its transcript and traceback are in the captured output"

    test.scenario, test.__doc__ = scenario, scenario.__doc__
    return test


class Rig(Host):
    """A user's machine with one host on it, whose sandbox is on. agy signs in with an API key."""

    def __init__(self, name):
        assert [link for link, state in psutil.net_if_stats().items() if state.isup] == ["lo"]
        super().__init__(SCRATCH)
        self.name, self.model = name, Model()
        self.acknowledgement.unlink()
        (self.home / ".gemini").mkdir()
        self.stage = self.stage.rename(self.home / ".gemini/simulator")  # where a confined review can write
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(self.temp),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "USER": "root",
            "ANTHROPIC_BASE_URL": self.model.url,
            **dict.fromkeys(("ANTHROPIC_API_KEY", "MOCK_KEY", "GEMINI_API_KEY"), "dummy-key-for-tests"),
            **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"), "1"),
            "DISABLE_TELEMETRY": "1",
        }
        os.environ.clear()
        os.environ.update(self.env)
        os.chdir(self.workspace)

        # Codex gives a server few variables, so this agy names the simulator's folder itself, and needs its key.
        agy = f'#!/bin/sh\n: "${{GEMINI_API_KEY:?}}"\nAGY_SIMULATOR={self.stage} exec {self.agy} "$@"\n'
        sandbox = {"enabled": True, "failIfUnavailable": True, "autoAllowBashIfSandboxed": False}
        claude = {"sandbox": sandbox | {"filesystem": {"allowWrite": [str(self.stage)]}}}
        files = {
            ".local/bin/agy": agy,
            ".bash_profile": f"export PATH={shlex.quote(self.env['PATH'])}\n",  # Codex runs login shells.
            ".claude/settings.json": json.dumps(claude),
            ".codex/config.toml": CODEX_CONFIG.format(
                url=self.model.url, workspace=self.workspace, simulator=self.stage
            ),
        }
        lay_out(self.home, files)
        (self.home / ".local/bin/agy").chmod(0o755)
        self.save_settings({"modelProvider": "gemini"})
        repository(self.workspace, {"src/app.py": "broken\n", "Makefile": "test:\n\tgrep fixed src/app.py\n"})

    @cached_property
    def installed(self):
        """What `skill install` printed."""
        return self.ours("skill", "install", "--host", self.name, "--json")

    def ours(self, *arguments):
        """Our command, as the user runs it in a terminal."""
        return self.call(*arguments, env={"PYTHONPATH": str(ROOT)})

    def register_server(self):
        """Does what `skill install` told the user to."""
        subprocess.run(self.installed["mcp_register"], shell=True, check=True)
        if self.name == "codex":
            config, table = self.home / ".codex/config.toml", "[mcp_servers.agy]\n"
            settings = "".join(f"{line}\n" for line in self.installed["mcp_settings"])
            config.write_text(config.read_text().replace(table, table + settings))

    def add_allow_rules(self):
        """Does what `skill install` told the user to."""
        file, rules = Path(self.installed["allow_rules_file"]), self.installed["allow_rules"]
        if self.name == "claude":
            file.write_text(json.dumps(json.loads(file.read_text()) | {"permissions": {"allow": rules}}))
        else:
            lay_out(file.parent, {file.name: "\n".join(rules) + "\n"})

    def agent(self, from_plugin=False):
        return Claude(self.model, from_plugin) if self.name == "claude" else Codex(self.model)

    def header(self, keys):
        return header_of(RunFolder(Path(keys["receipt_path"])))

    def has_reached(self, gate):
        return (self.stage / f"reached-{gate}").exists()

    def processes(self, *words):
        """Those in the namespace whose arguments include all the words."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if set(words) <= set(process.cmdline()):
                    found.append(process)
        return found

    def agys(self):
        return self.processes(str(simulator.PROGRAM))


if __name__ == "__main__":
    module, function, host_name = sys.argv[1:]
    getattr(importlib.import_module(module), function).scenario(Rig(host_name))

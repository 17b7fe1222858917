#!/usr/bin/env python3
"""Runs agy-fsm from this folder, with an interpreter that has its dependencies.

Any Python can parse this file, so that one which is too old can say so.
"""

import json
import os
import sys

SELF = os.path.realpath(__file__)
ROOT = os.path.dirname(os.path.dirname(SELF))
LIBRARIES = os.path.join(ROOT, "lib")  # in an installed skill
MARK = os.path.join(ROOT, ".agy-fsm-python")  # there too: the interpreter that they suit, and its kind
OTHER_PYTHONS = ("python3", "python", "python3.14", "python3.13", "python3.12", "python3.11")
NEW_ENOUGH, READY = 10, 11  # answers to `ASK`
ASK, SET_UP, FINAL = "--call-agy-ask", "--call-agy-set-up", "--call-agy-final"
ARGUMENTS = "CALL_AGY_ARGUMENTS"


class Environment:
    """A virtual environment that we set up from a lock file."""

    def __init__(self, folder, lock):
        self.folder, self.lock = folder, lock
        self.bin = os.path.join(folder, "Scripts" if os.name == "nt" else "bin")
        self.python = os.path.join(self.bin, "python.exe" if os.name == "nt" else "python")
        self.stamp = os.path.join(folder, "requirements.lock")  # what it was set up from
        self.turns = folder + ".lock"

    def is_ready(self):
        return os.path.exists(self.python) and os.path.exists(self.stamp) and read(self.stamp) == read(self.lock)

    def is_in_use(self):
        """One that we never set up is judged like any other environment."""
        is_ours = os.path.exists(self.stamp) or os.path.exists(self.turns)
        return is_ours and os.path.realpath(sys.prefix) == os.path.realpath(self.folder)


def servers_environment():
    """It is kept outside this folder, which Codex replaces even while a plugin's server runs."""
    import zlib

    lock = os.path.join(ROOT, "scripts", "mcp.lock")
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = "python%d.%d-%08x" % (sys.version_info[0], sys.version_info[1], zlib.crc32(read(lock)))
    return Environment(os.path.join(cache, "agy-fsm", name), lock)


def needed_environment():
    if is_serving():
        return servers_environment()
    return Environment(os.path.join(ROOT, ".venv"), os.path.join(ROOT, "requirements.lock"))


def main():
    if ARGUMENTS in os.environ:  # from PowerShell, whose own way of passing them loses quotes
        sys.argv[1:] = json.loads(os.environ.pop(ARGUMENTS))
    errand = sys.argv.pop(1) if sys.argv[1:2] in ([ASK], [SET_UP], [FINAL]) else None
    if is_serving() and os.path.samefile(os.curdir, ROOT):
        os.chdir(os.sep)  # Codex starts a plugin's server in the folder that it may be about to replace.
    if errand == ASK:
        sys.exit(readiness())
    elif errand == SET_UP:
        set_up(needed_environment())
    elif errand == FINAL or readiness() == READY:
        run_here()
    elif is_serving() and readiness() == NEW_ENOUGH and not servers_environment().is_ready():
        serve_while_setting_up()
    else:
        hand_over(find_python())


def run_here():
    sys.argv[0] = SELF
    put_ours_on_the_path()
    from agy_fsm.cli import main as run

    run()


def is_serving():
    return sys.argv[1:] == ["mcp"]


def serve_while_setting_up():
    put_ours_on_the_path()
    from agy_fsm.mcp.stand_in import StandIn

    server = [servers_environment().python, SELF, FINAL, "mcp"]
    StandIn([sys.executable, SELF, SET_UP, "mcp"], server).serve()


def put_ours_on_the_path():
    scripts = os.path.dirname(SELF)
    ours = [ROOT, LIBRARIES] if libraries_fit() else [ROOT]
    sys.path[:] = ours + [entry for entry in sys.path if os.path.realpath(entry) != scripts]


def readiness():
    if sys.version_info < (3, 11):
        return 0
    if libraries_fit():
        return READY
    venv = needed_environment()
    return READY if (venv.is_ready() if venv.is_in_use() else has_dependencies()) else NEW_ENOUGH


def libraries_fit():
    return os.path.exists(MARK) and read(MARK).splitlines()[1:] == [sys.implementation.cache_tag.encode()]


def has_dependencies():
    import re
    import tomllib
    from importlib import metadata

    def numbers(version):
        return [int(number) for number in re.findall(r"\d+", version)]

    try:
        project = tomllib.loads(read(os.path.join(ROOT, "pyproject.toml")).decode())["project"]
        needs = project["dependencies"] + project["optional-dependencies"]["mcp"] * is_serving()
        return all(numbers(metadata.version(need.split(">=")[0])) >= numbers(need) for need in needs)
    except (FileNotFoundError, metadata.PackageNotFoundError):
        return False


def find_python():
    import subprocess

    for venv in (needed_environment(), servers_environment()):
        if venv.is_ready():
            return venv.python
    usable = [sys.executable] if readiness() else []
    folders = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    suffix = ".exe" if os.name == "nt" else ""
    for python in (os.path.join(folder, name + suffix) for folder in folders for name in OTHER_PYTHONS):
        if os.path.isfile(python) and os.access(python, os.X_OK):
            with open(os.devnull, "r+") as nothing:
                question = [python, SELF, ASK] + ["mcp"] * is_serving()
                answer = subprocess.call(question, stdin=nothing, stdout=nothing, stderr=nothing)
            if answer == READY:
                return python
            usable += [python] * (answer == NEW_ENOUGH)
    if not usable:
        fail("Python 3.11 or newer is needed, and the one found is " + sys.version.split()[0] + ".")
    return set_up(needed_environment()) if usable[0] == sys.executable else hand_over(usable[0], final=False)


def set_up(venv):
    import shutil
    import subprocess

    try:
        os.makedirs(os.path.dirname(venv.folder), exist_ok=True)
        with open(venv.turns, "w") as lock:
            wait_for_turn(lock)
            if venv.is_ready():
                return venv.python
            sys.stderr.write("call_agy: setting up " + venv.folder + ", once.\n")
            create = [sys.executable, "-I", "-m", "venv", venv.folder]
            # No setting of pip's may send the packages elsewhere.
            env = {name: value for name, value in os.environ.items() if name not in ("PIP_TARGET", "PIP_ROOT")}
            install = [venv.python, "-I", "-m", "pip", "install", "--no-user", "--prefix", venv.folder, "-r", venv.lock]
            has_pip = os.path.exists(venv.python) and any(name.startswith("pip") for name in os.listdir(venv.bin))
            for step in [install] if has_pip else [create, install]:
                done = subprocess.run(step, env=env, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                if done.returncode:
                    raise OSError(" ".join(done.stdout.decode(errors="replace").split())[-300:])
            shutil.copyfile(venv.lock, venv.stamp)
    except OSError as error:
        fail("setting up " + venv.folder + " failed; it needs the network and write access, once. " + str(error))
    return venv.python


def wait_for_turn(lock):
    """Hosts start several runs at once."""
    if os.name != "nt":
        import fcntl

        return fcntl.flock(lock, fcntl.LOCK_EX)
    import errno
    import msvcrt

    while True:
        try:
            return msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
        except OSError as error:
            if error.errno != errno.EDEADLOCK:
                raise


def hand_over(python, final=True):
    command = [python, SELF] + [FINAL] * final + sys.argv[1:]
    if os.name != "nt":
        os.execv(python, command)
    import signal
    import subprocess

    for interrupt in (signal.SIGINT, signal.SIGBREAK):  # The console sends them to the child as well.
        signal.signal(interrupt, lambda *_: None)
    sys.exit(subprocess.call(command))


def read(path):
    with open(path, "rb") as file:
        return file.read()


def fail(message):
    sys.stderr.write("call_agy: " + message + "\n")
    sys.exit(3)


if __name__ == "__main__":
    main()

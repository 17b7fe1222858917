"""Who started us: the user, and the program that is our host."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

_SHELLS = {
    "ash",
    "bash",
    "busybox",
    "cmd",
    "csh",
    "dash",
    "fish",
    "ksh",
    "nu",
    "powershell",
    "pwsh",
    "sh",
    "tcsh",
    "zsh",
}
_WRAPPERS = {"env", "nice", "nohup", "pipx", "setsid", "sudo", "time", "timeout", "uv", "uvx", "xargs"}
_OURS = {"agy-fsm", "agy_fsm", "call_agy.py", "call_agy.sh"}
_INTERPRETER_ARGUMENTS = 5  # enough for Python's own options, and then the script or module


def host_program() -> str:
    """The name of the nearest ancestor that is no shell or launcher of ours. Empty if none can be seen."""
    return next((name for name, argv in _ancestors() if not _only_passes_on(name, argv)), "")


def user_name() -> str:
    """The account that we run as, according to the system rather than the environment."""
    if sys.platform == "win32":
        return os.getlogin()
    else:  # noqa: RET505 (mypy skips only the branch of another platform)
        import pwd

        with suppress(KeyError):
            return pwd.getpwuid(os.getuid()).pw_name
        return str(os.getuid())  # A container's user may have no name.


def _only_passes_on(name: str, argv: list[str]) -> bool:
    name = name.lower()
    if name == "py" or name.startswith("python"):
        return any(_plain(PureWindowsPath(word).name) in _OURS for word in argv[1:_INTERPRETER_ARGUMENTS])
    return name in _SHELLS | _WRAPPERS | _OURS


def _plain(name: str) -> str:
    return name.removesuffix(".exe")


if sys.platform == "linux":

    def _ancestors() -> Iterator[tuple[str, list[str]]]:
        """Each one's name and arguments, nearest first. It reads /proc, since psutil is slow to import."""
        with suppress(OSError):
            _, pid = _name_and_parent("self")
            while pid != "0":
                argv = Path("/proc", pid, "cmdline").read_bytes().decode(errors="replace").split("\0")
                name, pid = _name_and_parent(pid)
                yield os.path.basename(argv[0]) if name.endswith("MainThread") else name, argv  # Node renames itself.

    def _name_and_parent(pid: str) -> tuple[str, str]:
        head, _, rest = Path("/proc", pid, "stat").read_bytes().decode(errors="replace").rpartition(")")
        return head.partition("(")[2], rest.split()[1]

else:

    def _ancestors() -> Iterator[tuple[str, list[str]]]:
        """Each one's name and arguments, nearest first."""
        import psutil

        with suppress(psutil.Error, OSError):
            for process in psutil.Process().parents():
                known = process.as_dict(["name", "cmdline"])
                yield _plain(known["name"] or ""), known["cmdline"] or []

"""Laying out workspaces."""

import ctypes
import os
import shlex
import shutil
import subprocess

ON_WINE = os.name == "nt" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


def git(folder, *arguments, **options):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always")
    quiet = ("-c", "maintenance.auto=false")  # It would be one more process for each commit.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, *quiet, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, **options).stdout


def address_of(path):
    """Git's own port to Windows wants no slash before the drive."""
    return f"file://{path.as_posix()}"


def in_a_script(path):
    """As a file for `sh` must spell it. Beside Wine, that `sh` knows no drives."""
    return shlex.quote(path.as_posix().removeprefix("Z:" * ON_WINE))


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def remove(folder):
    """Windows deletes no read-only file, as git's objects are."""
    shutil.rmtree(folder, onerror=lambda delete, path, _: (os.chmod(path, 0o700), delete(path)))


def repository(folder, files):
    """With those files committed, and old enough for git to trust its index about them."""
    lay_out(folder, files)
    for name in files:
        os.utime(folder / name, (1e9, 1e9))
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start", "--allow-empty")
    return folder

"""Laying out workspaces."""

import os
import subprocess


def git(folder, *arguments, **options):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, **options).stdout


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def repository(folder, files):
    """With those files committed, and old enough for git to trust its index about them."""
    lay_out(folder, files)
    for name in files:
        os.utime(folder / name, (1e9, 1e9))
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start", "--allow-empty")
    return folder

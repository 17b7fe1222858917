"""Calling git so that it runs nothing that a workspace names, and writes nothing of the user's."""

import os
import re
import subprocess
import threading
from collections.abc import Container, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .. import files
from ..paths import is_within, real

OLDEST_VERSION = (2, 32)  # Older ones overlook ignored files inside untracked folders.
TIME_LIMIT = 240
NO_CONFIG = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_OPTIONAL_LOCKS": "0"}
# Without it, Git for Windows passes over a path of more than 260 characters.
_LONG_PATHS = ("-c", "core.longpaths=true") if os.name == "nt" else ()
_OWN_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows has no sessions.
# The only settings of the user's that we adopt. None names a program.
_ADOPTED = r"^core\.(excludesfile|attributesfile|ignorecase|precomposeunicode)$"


class Uncomparable(Exception):
    """The workspace cannot be compared. The message says why."""


class Repository(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    object_format: str
    hooks: Path  # the folder that git takes them from

    @property
    def holds_home(self) -> bool:
        """As one for dotfiles does. A job in a folder of it has no business with the rest."""
        return is_within(os.path.expanduser("~"), self.root)


def git(
    *arguments: str | Path,
    cwd: Path,
    env: Mapping[str, str] = NO_CONFIG,
    stdin: bytes = b"",
    accept: Container[int] = (0,),
) -> subprocess.CompletedProcess[bytes]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = _run([_program(), *_LONG_PATHS, *arguments], cwd, {**inherited, **env, "LC_ALL": "C"}, stdin)
    except OSError as error:
        raise Uncomparable(f"git cannot run in {cwd}: {error.strerror}") from error
    if done.returncode not in accept:
        raise Uncomparable(f"git failed: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done


def git_in(git_dir: Path, *arguments: str, cwd: Path, stdin: bytes = b"") -> bytes:
    """Runs on a git directory of our own making."""
    return git(f"--git-dir={git_dir}", *arguments, cwd=cwd, stdin=stdin).stdout


def locate(folder: Path) -> Repository | None:
    questions = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
    done = ask_users_git(folder, "rev-parse", *questions, "--git-path", "hooks")
    answers = os.fsdecode(done.stdout).split("\n")[:-1]
    if done.returncode or len(answers) != len(questions) + 1:
        return None
    root, git_dir, common_dir, hooks = (real(folder / answer) for answer in (*answers[:3], answers[4]))
    return Repository(root, git_dir, common_dir, answers[3], hooks) if folder.is_relative_to(root) else None


def adopted_settings(folder: Path) -> list[str]:
    done = ask_users_git(folder, "config", "-z", "--get-regexp", _ADOPTED)
    return [setting.replace("\n", "=", 1) for setting in names(done.stdout)]


def head_of(repository: Repository) -> bytes:
    """Empty before the first commit."""
    return ask_users_git(repository.root, "rev-parse", "--quiet", "--verify", "HEAD").stdout


def make_git_dir(path: Path, object_format: str = "sha1") -> Path:
    """By hand, since `git init` would bring in templates and hooks."""
    for name in ("objects/info", "refs/heads", "info"):
        files.make_folder(path / name)
    files.write_private(path / "HEAD", b"ref: refs/heads/main\n")
    config = f"[core]\nrepositoryformatversion = 1\nfilemode = {os.name != 'nt'}\n"
    files.write_private(path / "config", f"{config}[extensions]\nobjectformat = {object_format}\n")
    return path


def names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def as_input(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def ask_users_git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """For the few commands that only read. They run nothing, so another owner's repository is safe to ask."""
    env = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
    return git("-c", "safe.directory=*", *arguments, cwd=folder, env=env, accept=(0, 1, 128))


def _run(argv: list[str | Path], cwd: Path, env: Mapping[str, str], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
    """Runs git for `TIME_LIMIT` at most. It is counted by the second, to leave out a while that we were stopped."""
    over, late, pipe = threading.Event(), threading.Event(), subprocess.PIPE

    def end_when_late() -> None:
        if not any(over.wait(1) for _ in range(TIME_LIMIT)):
            late.set()
            process.kill()

    # In a session of its own, since a Ctrl-C is for the machine, and the comparison must outlast it.
    process = subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True, creationflags=_OWN_GROUP
    )
    with process:
        (watch := threading.Thread(target=end_when_late, daemon=True)).start()
        try:
            stdout, stderr = process.communicate(stdin)
        finally:
            process.kill()
            over.set()
            watch.join()
    if late.is_set():
        raise Uncomparable(f"git took more than {TIME_LIMIT}s")
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


@cache
def _program() -> Path:
    # Relative entries of PATH would let a workspace supply its own git.
    folders = filter(os.path.isabs, os.get_exec_path())
    candidates = (Path(folder, "git.exe" if os.name == "nt" else "git") for folder in folders)
    program = next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)
    if program is None:
        raise Uncomparable("git is not installed")
    said = _run([program, "version"], program.parent, os.environ, b"").stdout
    if tuple(map(int, re.findall(rb"\d+", said)[:2])) < OLDEST_VERSION:
        raise Uncomparable("git {}.{} or newer is needed".format(*OLDEST_VERSION))
    return program

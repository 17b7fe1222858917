"""Installing the `call-agy` skill: a folder that carries all that it needs but Python."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ..problem import invalid
from .reply import Reply, verb

NAME = "call-agy"
HOSTS = {"claude": "~/.claude/skills", "codex": "~/.agents/skills", "cursor": "~/.cursor/skills"}
FILES = (
    *("SKILL.md", "docs/cli.md", "docs/permissions-and-recovery.md", "requirements.lock"),
    *("scripts/call_agy.py", "scripts/call_agy.sh", "scripts/call_agy.ps1"),
)
# Names the interpreter that the libraries were installed for, and marks the folder as ours.
MARK = ".agy-fsm-python"

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the files inside the package. A clone and an installed skill have them beside it.
_SOURCE = _PACKAGE / "skill" if (_PACKAGE / "skill").is_dir() else _PACKAGE.parent


@verb
def install_skill(host: str | None = None, directory: str | None = None) -> Reply:
    if (host is None) == (directory is None) or (host not in HOSTS and not directory):
        raise invalid(f"Give either --host {'|'.join(HOSTS)} or --dir DIR.")
    parent = Path(os.path.abspath(os.path.expanduser(directory or HOSTS[str(host)])))
    target = parent / NAME
    ours = not target.is_symlink() and target.is_dir() and ((target / MARK).is_file() or not os.listdir(target))
    if os.path.lexists(target) and not ours:
        advice = "Ask the user to move it away, or choose another --dir."
        raise invalid(f"{target} exists, and was not installed by agy-fsm.", advice)
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".agy-fsm-", dir=parent, ignore_cleanup_errors=True) as scratch:
        _assemble(fresh := Path(scratch, "new"))
        if target.exists():
            _keep_users_files(target, fresh)
            target.rename(Path(scratch, "old"))
        fresh.rename(target)
    advice = "Start a new session of the host, and ask it to use $call-agy."
    return Reply({"skill_path": str(target), "next": advice, "status": "INSTALLED"})


def _assemble(folder: Path) -> None:
    shutil.copytree(_PACKAGE, folder / _PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__", "skill"))
    for name in FILES:
        _copy(_SOURCE / name, folder / name)
    for script in (folder / "scripts").iterdir():
        script.chmod(0o755)
    for distribution in _libraries():
        for file in distribution.files or ():
            if file.parts[0] != ".." and file.suffix != ".pyc":
                _copy(Path(file.locate()), folder / "lib" / file)
    # Not our own environment's, which may be a clone's or a temporary one.
    base = Path(sys.base_prefix, "python.exe") if sys.platform == "win32" else Path(sys.executable).resolve()
    (folder / MARK).write_bytes(os.fsencode(f"{base}\n{sys.implementation.cache_tag}\n"))


def _libraries() -> Iterator[metadata.Distribution]:
    pending, seen = (_SOURCE / "requirements.lock").read_text().splitlines(), set()
    while pending:
        name = re.split(r"[^\w.-]", pending.pop())[0].lower().replace("_", "-")
        if name and name not in seen:
            seen.add(name)
            with suppress(metadata.PackageNotFoundError):  # It is for another platform.
                yield (distribution := metadata.distribution(name))
                pending += [needed for needed in distribution.requires or () if "extra" not in needed.partition(";")[2]]


def _keep_users_files(old: Path, new: Path) -> None:
    """An update replaces our files, and leaves whatever else someone has put there."""
    for file in old.rglob("*"):
        name = file.relative_to(old)
        if name.parts[0] not in ("lib", ".venv", _PACKAGE.name) and file.is_file() and not (new / name).exists():
            _copy(file, new / name)


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)
